"""Samejima's comparison of tailored tests, by initial item, with fixed tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from design.adaptive import simulation
from design.adaptive.selection import SelectionRule, SelectionStep
from design.adaptive.simulation import BatchItemSelector, EstimateAccuracy, compute_accuracy
from itembank.irt.base import Floats, Integers
from itembank.irt.graded.dichotomizing import compare_dichotomizations
from itembank.irt.graded.model import Graded


@dataclass(frozen=True)
class AdaptiveTestResult:
    initial_item: SelectionStep
    runs: simulation.SimulationRuns
    accuracy: EstimateAccuracy  # after each number of items


@dataclass(frozen=True)
class FixedTestResult:
    """Of the items that are most informative within one SD of the mean ability."""

    estimates: Floats
    accuracy: EstimateAccuracy  # of one column


@dataclass(frozen=True)
class SimulationStudy:
    full_estimates: Floats  # from the graded scores of all items
    mean: float
    sd: float  # of the normal curve that the full estimates should follow
    adaptive_results: Sequence[AdaptiveTestResult]
    graded: FixedTestResult
    best_split: FixedTestResult
    worst_split: FixedTestResult


def build_selector(model: Graded, initial_item: SelectionStep, length: int) -> BatchItemSelector:
    rule = SelectionRule((initial_item,), max_items=length)
    return BatchItemSelector(model, rule, is_dichotomized=True)


def run_study(
    model: Graded,
    initial_items: Sequence[SelectionStep],
    test_length: int,
    item_scores: Integers,
    true_abilities: Floats | None = None,
) -> SimulationStudy:
    """Without `true_abilities`, errors are relative to the estimates from all items."""
    full_estimates = model.build_patterns(item_scores).estimate_ml()
    reference = full_estimates if true_abilities is None else true_abilities
    finite = reference[np.isfinite(reference)]
    mean, sd = (float(finite.mean()), float(finite.std())) if len(finite) else (0.0, 1.0)
    ability_grid = np.linspace(mean - sd, mean + sd, 9)
    information = model.compute_information(ability_grid).mean(axis=0)
    items = (-information).argsort()[:test_length]
    fixed_model, scores = model.select_items(items), item_scores[:, items]
    splits = compare_dichotomizations(fixed_model, ability_grid[0], ability_grid[-1])

    def score_fixed_test(scoring_model: Graded, fixed_scores: Integers) -> FixedTestResult:
        estimates = scoring_model.build_patterns(fixed_scores).estimate_ml()
        return FixedTestResult(estimates, compute_accuracy(estimates[:, None], reference))

    def run_adaptive_test(initial_item: SelectionStep) -> AdaptiveTestResult:
        selector = build_selector(model, initial_item, test_length)
        runs = simulation.replay_responses(selector, item_scores, np.random.default_rng(0))
        return AdaptiveTestResult(initial_item, runs, compute_accuracy(runs.estimates, reference))

    sem = 0 if true_abilities is None else min(information.sum() ** -0.5, 100)
    return SimulationStudy(
        full_estimates,
        mean,
        float(np.hypot(sd, sem)),
        [run_adaptive_test(initial_item) for initial_item in initial_items],
        score_fixed_test(fixed_model, scores),
        *(
            score_fixed_test(split.model, (scores >= split.thresholds).astype(np.int8))
            for split in (splits.best, splits.worst)
        ),
    )
