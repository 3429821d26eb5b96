import itertools

import numpy as np
import pytest

from itembank.irt.rasch import information as information_module
from itembank.irt.rasch.calibration import EstimationStatus, calibrate_rasch
from itembank.irt.rasch.cml import ConditionalLikelihood
from itembank.irt.rasch.sufficient_statistics import group_cases, pack_scores
from tests.support import simulated_responses as simulated
from tests.support.errors import raises_input_error


def build_likelihood(item_scores):
    patterns = pack_scores(item_scores)
    return ConditionalLikelihood(group_cases(patterns), patterns.correct_totals)


def enumerate_derivatives(item_scores, difficulties):
    """Return the log likelihood, gradient and information, by enumerating all patterns."""
    item_count = len(difficulties)
    total, gradient, information = 0.0, np.zeros(item_count), np.zeros((item_count, item_count))
    patterns = np.array(list(itertools.product((0, 1), repeat=item_count)))
    for row in item_scores:
        is_correct = row == 1
        equal_score_patterns = patterns[
            (patterns.sum(axis=1) == is_correct.sum()) & ~patterns[:, row < 0].any(axis=1)
        ]
        weights = np.exp(-equal_score_patterns @ difficulties)
        mean = weights @ equal_score_patterns / weights.sum()
        total += -is_correct.astype(int) @ difficulties - np.log(weights.sum())
        gradient += mean - is_correct
        information += (
            (equal_score_patterns - mean).T
            * weights
            @ (equal_score_patterns - mean)
            / weights.sum()
        )
    return total, gradient, information


@pytest.mark.parametrize("sd", [0.1, 2, 8])
@pytest.mark.parametrize("sparsity_ratio", [0, 99], ids=["by pairs", "by matrix products"])
def test_likelihood_agrees_with_enumeration(sd, sparsity_ratio, monkeypatch):
    monkeypatch.setattr(information_module, "SPARSITY_RATIO", sparsity_ratio)
    monkeypatch.setattr(information_module, "BLOCK_CELLS", 1000)
    rng = np.random.default_rng(1)
    item_scores = rng.integers(-1, 2, size=(60, 9))
    difficulties = rng.normal(0, sd, 9)
    derivatives = build_likelihood(item_scores)(difficulties)
    total, gradient, information = enumerate_derivatives(item_scores, difficulties)
    assert derivatives.log_likelihood == pytest.approx(total, abs=1e-8)
    np.testing.assert_allclose(derivatives.gradient, gradient, atol=1e-8)
    np.testing.assert_allclose(derivatives.information, information, atol=1e-7)


def test_long_test_agrees_with_summation_algorithm():
    rng = np.random.default_rng(2)
    item_scores = simulated.draw_scores(rng, rng.normal(0, 3, 200), np.zeros(1500))
    difficulties = rng.normal(0, 1.5, 1500)
    log_gammas = np.array([0.0, *[-np.inf] * 1500])
    for difficulty in difficulties:
        log_gammas[1:] = np.logaddexp(log_gammas[1:], log_gammas[:-1] - difficulty)
    expected = -(item_scores @ difficulties).sum() - log_gammas[item_scores.sum(axis=1)].sum()
    actual = build_likelihood(item_scores)(difficulties).log_likelihood
    assert actual == pytest.approx(expected, abs=1e-6)


def test_items_with_equal_totals_get_equal_estimates_and_exact_errors():
    item_scores = np.array([np.roll([1, 1, 0, 0, 0, 1], shift) for shift in range(6)] * 5)
    calibration = calibrate_rasch(item_scores)
    information = enumerate_derivatives(item_scores, np.zeros(6))[2]
    np.testing.assert_allclose(calibration.difficulties, 0, atol=1e-9)
    expected = np.sqrt(np.linalg.pinv(information, rcond=1e-9).diagonal())
    np.testing.assert_allclose(calibration.standard_errors, expected, atol=1e-6)


def test_two_items_give_log_odds_of_discordant_patterns():
    rows = [[1, 0]] * 6 + [[0, 1]] * 2 + [[1, -1], [-1, 0], [-1, -1], [1, 1]]
    calibration = calibrate_rasch(np.array(rows))
    assert np.diff(calibration.difficulties)[0] == pytest.approx(np.log(3), abs=1e-6)
    assert calibration.standard_errors[0] == pytest.approx(np.sqrt(1 / 6 + 1 / 2) / 2, abs=1e-3)


@pytest.mark.parametrize(
    "simulate",
    [
        lambda rng: simulated.simulate_sparse(rng, 2000, 600, 60),
        lambda rng: simulated.simulate_ring(rng, 4000, 300, 20, 45),
        lambda rng: simulated.simulate_segments(rng, 4000, 120, 20, 40),
        lambda rng: simulated.simulate_complete(rng, 300, 2000),
    ],
    ids=["600 items, 60 each", "ring", "runs", "2,000 items"],
)
def test_large_designs_recover_difficulties_within_errors(simulate):
    item_scores, true_difficulties = simulate(np.random.default_rng(3))
    calibration = calibrate_rasch(item_scores)
    z = (calibration.difficulties - true_difficulties) / calibration.standard_errors
    assert 0.8 < z.std() < 1.2


def test_extreme_items_are_excluded_transitively():
    rows = [[1, 1, 1, 0, 0], [1, 1, 0, 1, 0], [1, 0, 0, 0, 0], [1, 1, 1, 1, 1]]
    calibration = calibrate_rasch(np.array(rows))
    assert [EstimationStatus(status).name for status in calibration.statuses] == [
        *("ALL_CORRECT", "TOO_EASY", "ESTIMATED", "ESTIMATED", "TOO_HARD")
    ]


def test_weakly_connected_groups_are_unlinked():
    rows = [[1, 0, 1, 0, 0], [0, 1, 0, 0, 0], [1, 1, 0, 0, 0], [1, 1, 1, 1, 0], [1, 1, 1, 0, 1]]
    calibration = calibrate_rasch(np.array(rows))
    assert [group.tolist() for group in calibration.unlinked_groups] == [[3, 4]]
    assert calibration.has_estimate.tolist() == [True] * 3 + [False] * 2


def test_guttman_pattern_is_rejected():
    with raises_input_error("no_comparable_items"):
        calibrate_rasch(np.tri(6, 5, -1, dtype=int))
