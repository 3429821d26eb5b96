from itertools import product

import numpy as np
import pytest

from design.planning.behaviour import (
    Robustness,
    compute_accuracy,
    compute_robustness,
    compute_score_distribution,
    simulate_class,
)
from design.planning.plans import build_plan
from design.planning.target import Target
from design.planning.uniform import compute_uniform_difficulties
from itembank.irt.rasch.model import Rasch


def test_score_distribution_equals_enumeration():
    probabilities, expected = np.array([0.1, 0.5, 0.7, 0.95]), np.zeros(5)
    for pattern in product((0, 1), repeat=4):
        expected[sum(pattern)] += np.where(pattern, probabilities, 1 - probabilities).prod()
    assert compute_score_distribution(probabilities) == pytest.approx(expected)


@pytest.mark.parametrize("calibration_error", [0, 0.8])
def test_fixed_test_accuracy_matches_simulation(calibration_error):
    """40,000 pupils put a mean within 0.015. Twenty calibrations add about 0.02 to a spread."""
    difficulties, rng = compute_uniform_difficulties(0, 5, 30), np.random.default_rng(5)
    true_difficulties = difficulties + rng.normal(0, calibration_error, (40_000, 30))
    scores = (rng.logistic(size=true_difficulties.shape) < 2 - true_difficulties).sum(axis=1)
    measures = Rasch(difficulties).estimate_from_totals(1, 30, scores)
    (result,) = compute_accuracy(difficulties, None, np.array([2.0]), calibration_error)
    assert result.bias == pytest.approx(measures.abilities.mean() - 2, abs=0.025)
    assert result.sd == pytest.approx(measures.abilities.std(), abs=0.035)
    assert result.mean_sem == pytest.approx(measures.standard_errors.mean(), abs=0.01)


def test_short_narrow_test_accuracy_matches_table_5():
    """The paper's 100 pupils leave its bias uncertain by 0.08, and its SA by 0.06."""
    (result,) = compute_accuracy(compute_uniform_difficulties(0, 2, 10), None, np.array([0.0]))
    assert result.bias == pytest.approx(-0.03, abs=0.08)
    assert result.sd == pytest.approx(0.77, abs=0.06)
    assert result.mean_sem == pytest.approx(0.70, abs=0.02)


def test_simulation_reaches_designed_sem_only_on_target():
    plan = build_plan(Target(0, 2), sem=0.5, segment=24)
    simulated_class = simulate_class(plan.difficulties, plan.rule, plan.target)
    assert 24 <= simulated_class.mean_item_count < 26
    assert simulated_class.mean_sem < 0.51
    assert simulated_class.extreme_proportion < 0.005
    centre, off_target = compute_accuracy(plan.difficulties, plan.rule, np.array([0.0, 8.0]))
    assert abs(centre.bias) < 0.05
    assert centre.sem_accuracy == pytest.approx(1, abs=0.1)
    assert off_target.extreme_proportion > 0.3


@pytest.mark.parametrize(
    ("off_centre", "width", "length", "discrepancy", "limit"),
    [
        (1.5, 5, 20, 0.9, 0.2),
        (0.5, 5, 40, 0.9, 0.1),
        (1.5, 5, 40, 0.4, 0.1),
        (0.5, 5, 20, 0.4, 0.1),
        (2.5, 5, 40, 0.1, None),
        (0.5, 9, 40, 0.1, None),
        (0.5, 5, 8, 0.1, None),
        (0.5, 5, 40, 1.2, None),
    ],
)
def test_bias_limit_matches_published_robust_region(off_centre, width, length, discrepancy, limit):
    assert Robustness(off_centre, width, length, discrepancy).bias_limit == limit


def test_robustness_is_evaluated_at_target_edge():
    plan = build_plan(Target(1, 0.8), length=40)
    result = compute_robustness(plan, plan.difficulties)
    assert (result.max_offset, result.discrepancy) == pytest.approx((1.6, 0))
