import numpy as np
import pytest

from itembank.irt.rasch.calibration import ItemPriors, calibrate_rasch
from itembank.irt.rasch.linking import calibrate_with_drift_check, estimate_link
from itembank.irt.responses import AdministrationDesign, Responses
from tests.support import simulated_responses as simulated
from tests.support.errors import raises_input_error


def build_anchors(values, indexes):
    is_anchored = np.isin(np.arange(len(values)), indexes)
    return ItemPriors(
        np.where(is_anchored, values, np.nan), np.full(len(values), np.nan), is_anchored
    )


def build_priors(values, error):
    return ItemPriors(values, np.full(len(values), error), np.zeros(len(values), dtype=bool))


@pytest.mark.parametrize("design", list(AdministrationDesign))
def test_new_items_are_estimated_on_anchor_scale(design):
    rng = np.random.default_rng(1)
    scores, starts, true_difficulties = simulated.simulate_self_tailored(
        rng, 3000, "printed", item_count=24, width=5
    )
    if design is not AdministrationDesign.SELF_TAILORED:
        scores = simulated.draw_scores(rng, rng.normal(0, 1.5, 3000), true_difficulties)
    calibration = calibrate_rasch(
        scores, design, starts, build_anchors(true_difficulties + 9, range(0, 24, 4))
    )
    assert calibration.difficulties[::4].tolist() == (true_difficulties + 9)[::4].tolist()
    assert (
        np.abs(
            (calibration.difficulties - true_difficulties - 9) / calibration.standard_errors
        ).max()
        < 3.5
    )


def test_anchors_link_disjoint_booklets():
    scores, true_difficulties = simulated.simulate_complete(np.random.default_rng(2), 4000, 12)
    scores[:2000, 6:] = scores[2000:, :6] = -1
    assert len(calibrate_rasch(scores).unlinked_groups) == 1
    calibration = calibrate_rasch(scores, priors=build_anchors(true_difficulties, [2, 3, 8, 9]))
    np.testing.assert_allclose(calibration.difficulties, true_difficulties, atol=0.25)


def test_drifted_anchor_is_detected_and_does_not_bias_new_items():
    scores, true_difficulties = simulated.simulate_complete(np.random.default_rng(3), 5000, 20)
    bank = true_difficulties - 1.5 * (np.arange(20) == 8)
    responses = Responses([""] * 5000, [""] * 20, scores)
    calibration, drift = calibrate_with_drift_check(responses, build_anchors(bank, range(0, 20, 4)))
    assert np.flatnonzero(~np.isnan(drift)).tolist() == [8]
    assert drift[8] == pytest.approx(1.5, abs=0.15)
    assert calibration.difficulties[8] == bank[8]
    assert abs((calibration.difficulties - bank).mean()) < 0.06  # 0.3 without the drift check


def test_30_persons_reduce_error_of_guessed_difficulties():
    rng, before, after = np.random.default_rng(4), [], []
    for _ in range(8):
        scores, starts, true_difficulties = simulated.simulate_self_tailored(rng, 30, "printed")
        guesses = true_difficulties + rng.normal(0, 1, 40)
        calibration = calibrate_rasch(
            scores, AdministrationDesign.SELF_TAILORED, starts, build_priors(guesses, 1.0)
        )
        before += list(guesses - true_difficulties)
        after += list((calibration.difficulties - true_difficulties)[calibration.has_estimate])
    assert np.std(after) < 0.7 * np.std(before)


def test_prior_bounds_change_of_all_incorrect_item():
    scores, true_difficulties = simulated.simulate_complete(np.random.default_rng(5), 30, 20)
    scores[:, 2] = 0
    responses = Responses([""] * 30, [""] * 20, scores)
    calibration, drift = calibrate_with_drift_check(responses, build_priors(true_difficulties, 0.1))
    assert np.abs(calibration.difficulties - true_difficulties).max() < 0.25
    assert (calibration.standard_errors < 0.1).all()
    assert drift[2] > 2


def test_link_excludes_outlier_from_shift_and_error():
    rng, z = np.random.default_rng(6), []
    errors = np.full(15, 0.1)
    for _ in range(200):
        difficulties, other_difficulties = rng.normal(np.linspace(-2, 2, 15), 0.1, size=(2, 15))
        other_difficulties[3] += 2
        result = estimate_link(difficulties, errors, other_difficulties - 1.2, errors)
        assert not result.is_used[3]
        z.append((result.shift - 1.2) / result.error)
    assert 0.8 < np.std(z) < 1.15


def test_link_requires_three_items():
    with raises_input_error("too_few_common_items", 3, 2):
        estimate_link(*np.ones((4, 2)))
