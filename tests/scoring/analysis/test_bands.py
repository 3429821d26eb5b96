"""Simulated pupils follow the booklet's rule, and are measured as their returns would be."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import ndtr

from design.planning.plans import build_plan
from design.planning.stopping import simulate_pupils
from design.planning.target import Target
from itembank.irt.base import Estimator, Measures
from itembank.irt.rasch.model import Rasch
from itembank.irt.summary import summarize_measures
from scoring.analysis.bands import compute_confidence_intervals, compute_probabilities_above
from scoring.analysis.change import compute_changes, compute_group_difference, compute_mean_change
from scoring.analysis.readiness import predict_scores

PUPIL_COUNT = 20_000  # a rate near 5% then has a standard error of 0.15 points
TARGET = Target(0, 2)


def draw_abilities(rng, pupil_count=PUPIL_COUNT):
    return rng.uniform(TARGET.lowest, TARGET.highest, pupil_count)


def simulate_measures(abilities, segment, rng, estimator=Estimator.ML, shift=0.0):
    plan = build_plan(Target(shift, TARGET.sd), length=round(2.5 * segment), segment=segment)
    simulated = simulate_pupils(plan.difficulties, plan.rule, abilities, rng)
    model = Rasch(plan.difficulties)
    return model.estimate_from_totals(
        simulated.easiest, simulated.hardest, simulated.scores, estimator
    )


@pytest.fixture
def rng():
    return np.random.default_rng(6)


@pytest.mark.parametrize("estimator", [Estimator.ML, Estimator.WARM])
@pytest.mark.parametrize("segment", [6, 10, 15, 20, 30, 50])
def test_95_percent_intervals_cover_true_ability(segment, estimator, rng):
    abilities = draw_abilities(rng)
    intervals = compute_confidence_intervals(simulate_measures(abilities, segment, rng, estimator))
    coverage = np.mean(
        (intervals.lower_bounds <= abilities) & (abilities <= intervals.upper_bounds)
    )
    print(f"covered: {coverage:.1%}")
    assert 0.93 <= coverage <= (0.97 if segment >= 20 else 1)


@pytest.mark.parametrize("estimator", [Estimator.ML, Estimator.WARM])
@pytest.mark.parametrize("segment", [6, 10, 20, 30, 50])
def test_change_false_positive_rate_is_at_most_5_percent(segment, estimator, rng):
    abilities = draw_abilities(rng)
    before = simulate_measures(abilities, segment, rng, estimator)
    after = simulate_measures(abilities, segment, rng, estimator, shift=0.7)  # another booklet
    changed = np.mean(compute_changes(before, after).significances != 0)
    print(f"reported as changed: {changed:.1%}")
    assert changed <= 0.05


def test_change_power_matches_normal_theory(rng):
    abilities = draw_abilities(rng)
    result = compute_changes(
        simulate_measures(abilities, 30, rng), simulate_measures(abilities + 2, 30, rng, shift=2)
    )
    power = ndtr(2 / result.standard_errors - 2).mean()
    assert np.mean(result.significances == 1) == approx(power, abs=0.02)
    assert not np.any(result.significances == -1)


def test_class_difference_false_positive_rate_is_near_5_percent(rng):
    abilities = rng.normal(0, 1.5, 25 * 1000)
    first, second = simulate_measures(abilities, 24, rng), simulate_measures(abilities, 24, rng)

    def select_class(measures, number):
        return Measures(*(part[25 * number : 25 * number + 25] for part in vars(measures).values()))

    mean_changes = [
        compute_mean_change(compute_changes(select_class(first, n), select_class(second, n)))
        for n in range(1000)
    ]
    group_differences = [
        compute_group_difference(
            summarize_measures(select_class(first, n)),
            summarize_measures(select_class(second, n - 1)),
        )
        for n in range(1, 1000)
    ]
    # Of 1,000 classes, a rate of 5% has a standard error of 0.7 points.
    assert 0.02 < np.mean([bool(difference.significance) for difference in mean_changes]) < 0.065
    assert (
        0.02 < np.mean([bool(difference.significance) for difference in group_differences]) < 0.065
    )


def test_error_corrected_sd_recovers_true_sd(rng):
    abilities = rng.normal(0, 1, PUPIL_COUNT)
    measures = simulate_measures(abilities, 24, rng, Estimator.WARM)
    summary = summarize_measures(measures)
    assert summary.observed_sd > 1.07
    assert summary.sd == approx(1, abs=0.03)
    assert summary.reliability == approx(
        np.corrcoef(abilities, measures.abilities)[0, 1] ** 2, 0.02
    )


def test_prediction_intervals_cover_scores_on_another_booklet(rng):
    abilities = draw_abilities(rng, 5000)
    other = Rasch(np.linspace(-2, 3, 30))
    predicted = predict_scores(other, simulate_measures(abilities, 24, rng))
    scores = (rng.random((5000, 30)) < other.compute_expected_scores(abilities)).sum(axis=1)
    assert (
        0.94
        < np.mean((predicted.lower_bounds <= scores) & (scores <= predicted.upper_bounds))
        < 0.99
    )
    assert np.mean(predicted.scores - scores) == approx(0, abs=0.2)


def test_probability_above_cut_is_normal_tail():
    measures = Measures(np.array([1.0]), np.array([0.5]), np.array([0]))
    assert compute_probabilities_above(measures, [0.5, 1, 1.98])[0] == approx(
        [0.8413, 0.5, 0.025], abs=1e-4
    )
