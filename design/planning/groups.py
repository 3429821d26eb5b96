"""Several targets: one test for all, or a test for each (the paper's Example 2 and Table 6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from design.planning.plans import MIN_LENGTH, Plan, build_plan
from design.planning.target import Target
from design.planning.uniform import compute_length
from itembank.irt.base import Floats, compute_standard_errors
from itembank.irt.rasch.model import Rasch

MAX_GROUPS = 6


@dataclass(frozen=True)
class Group:
    target: Target
    name: str = ""


@dataclass(frozen=True)
class Prediction:
    """Expected scores and SEMs on a fixed test, one per ability."""

    scores: Floats
    standard_errors: Floats


@dataclass(frozen=True)
class GroupResult:
    plan: Plan  # the group's own test
    abilities: Floats  # M − 2S to M + 2S in steps of S
    compound_prediction: Prediction
    group_predictions: tuple[Prediction, ...]  # one per group's test, including this group's
    saved_item_count: int


@dataclass(frozen=True)
class StrategyComparison:
    compound: Plan
    groups: tuple[GroupResult, ...]


def combine_targets(targets: Sequence[Target]) -> Target:
    if len(targets) == 1:
        return targets[0]
    lowest = min(target.lowest for target in targets)
    highest = max(target.highest for target in targets)
    return Target.from_bounds(lowest, highest, targets[0].shape, targets[0].scale)


def predict_scores(difficulties: Floats, abilities: Floats) -> Prediction:
    model = Rasch(difficulties)
    scores = model.compute_expected_scores(abilities).sum(axis=1)
    return Prediction(scores, compute_standard_errors(model, abilities))


def compare_strategies(
    targets: Sequence[Target], sem: float | None = None, length: int | None = None
) -> StrategyComparison:
    """Fixed tests, all of the same length or all of the same SEM."""
    compound = build_plan(combine_targets(targets), sem, length)
    plans = [build_plan(target, sem, length) for target in targets]
    groups = []
    for plan in plans:
        abilities = plan.target.mean + plan.target.sd * np.arange(-2.0, 3)
        # The length at which the group's plan matches the compound test's SEM for this group.
        compound_sem = plan.compute_sem(compound.model)
        equivalent_length = max(compute_length(plan.error_coefficient, compound_sem), MIN_LENGTH)
        saved_count = compound.length - (equivalent_length if sem is None else plan.length)
        shared = predict_scores(compound.difficulties, abilities)
        separate = tuple(predict_scores(test.difficulties, abilities) for test in plans)
        groups.append(GroupResult(plan, abilities, shared, separate, saved_count))
    return StrategyComparison(compound, tuple(groups))
