"""The paper's robustness study, applied to an actual booklet."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from design.planning.plans import Plan
from design.planning.stopping import ExamineeBehaviour, StoppingRule, simulate_pupils
from design.planning.target import Shape, Target
from design.planning.uniform import describe_test
from itembank.irt.base import Floats, Measures
from itembank.irt.rasch.model import Rasch

OFF_TARGET_OFFSETS = (1.0, 2.0)  # logits beyond each edge of the target
SIMULATED_PUPIL_COUNT = 2000  # simulated at each ability, and in a class
CALIBRATION_DRAW_COUNT = 20  # draws of the items' true difficulties
SIMULATED_BEHAVIOUR = ExamineeBehaviour(cross_probability=0.8)


@dataclass(frozen=True)
class MeasurementAccuracy:
    """Statistics of the measures at one ability. Extreme scores count at their reported bounds."""

    ability: float
    bias: float  # the paper's BIAS
    sd: float  # SA: the SD of the measures
    mean_sem: float  # ME
    extreme_proportion: float

    @property
    def sem_accuracy(self) -> float:
        """SA/ME. Above 1, the reported SEM is too small."""
        return self.sd / self.mean_sem


@dataclass(frozen=True)
class SimulatedClass:
    mean_item_count: float
    p95_item_count: int
    mean_sem: float
    p95_sem: float
    rmse: float
    extreme_proportion: float


@dataclass(frozen=True)
class Robustness:
    """The parameters of the paper's "robust region", in which its table method is validated."""

    max_offset: float  # the maximum |H − β|
    width: float
    length: int
    discrepancy: float  # the largest

    @property
    def bias_limit(self) -> float | None:
        """None outside the region, where the paper makes no claim."""
        if self.width >= 8 or self.length <= 10 or self.discrepancy > 1 or self.max_offset >= 2:
            return None
        conditions = (self.max_offset < 1, self.length > 30, self.discrepancy <= 0.5)
        return 0.1 if sum(map(bool, conditions)) >= 2 else 0.2


def build_ability_grid(target: Target) -> Floats:
    offsets = np.array(OFF_TARGET_OFFSETS)
    interior = np.linspace(target.lowest, target.highest, 5)
    return np.unique(np.concatenate([target.lowest - offsets, interior, target.highest + offsets]))


def compute_score_distribution(probabilities: Floats) -> Floats:
    """Convert success `probabilities` (…, items) to score probabilities (…, items + 1)."""
    item_count = probabilities.shape[-1]
    distribution = np.zeros((*probabilities.shape[:-1], item_count + 1))
    distribution[..., 0] = 1
    for item in range(item_count):
        success_mass = distribution[..., : item + 1] * probabilities[..., item, None]
        distribution[..., : item + 1] -= success_mass
        distribution[..., 1 : item + 2] += success_mass
    return distribution


def compute_accuracy(
    difficulties: Floats, rule: StoppingRule | None, abilities: Floats, calibration_error: float = 0
) -> list[MeasurementAccuracy]:
    """Return the accuracy at each of `abilities`, from seeded draws.

    `calibration_error` is the SD of a normal error between true and scoring difficulties. If it
    is 0 and `rule` is None, the result is exact.
    """
    rng, model, length = np.random.default_rng(0), Rasch(difficulties), len(difficulties)
    errors = rng.normal(0, calibration_error, (CALIBRATION_DRAW_COUNT // 2, length))
    # Antithetic draws, so that sampling adds no bias.
    draws = difficulties + (np.vstack([errors, -errors]) if calibration_error else errors[:1])
    if rule is None:
        measures = model.estimate_from_totals(1, length, np.arange(length + 1))
        probabilities = np.array([Rasch(draw).compute_expected_scores(abilities) for draw in draws])
        weights = compute_score_distribution(probabilities).mean(axis=0)
        return list(map(partial(_summarize_measures, measures), abilities, weights, strict=True))
    repeated = np.repeat(abilities, SIMULATED_PUPIL_COUNT // len(draws))
    runs = [simulate_pupils(draw, rule, repeated, rng, SIMULATED_BEHAVIOUR) for draw in draws]
    observations = np.hstack([(run.easiest, run.hardest, run.scores) for run in runs])
    measures, actual = model.estimate_from_totals(*observations), np.tile(repeated, len(draws))
    return [_summarize_measures(measures, value, 1.0 * (actual == value)) for value in abilities]


def simulate_class(difficulties: Floats, rule: StoppingRule, target: Target) -> SimulatedClass:
    """Simulate pupils from `target` who follow `rule` and cross 80% of their errors."""
    rng = np.random.default_rng(0)
    if target.shape is Shape.NORMAL:
        abilities = rng.normal(target.mean, target.sd, SIMULATED_PUPIL_COUNT)
    else:
        abilities = np.linspace(target.lowest, target.highest, SIMULATED_PUPIL_COUNT)
    run = simulate_pupils(difficulties, rule, abilities, rng, SIMULATED_BEHAVIOUR)
    measures = Rasch(difficulties).estimate_from_totals(run.easiest, run.hardest, run.scores)
    return SimulatedClass(
        mean_item_count=float(run.lengths.mean()),
        p95_item_count=int(np.quantile(run.lengths, 0.95, method="higher")),
        mean_sem=float(measures.standard_errors.mean()),
        p95_sem=float(np.quantile(measures.standard_errors, 0.95)),
        rmse=float(np.sqrt(np.mean((measures.abilities - abilities) ** 2))),
        extreme_proportion=float(np.mean(measures.extremes != 0)),
    )


def compute_robustness(plan: Plan, difficulties: Floats) -> Robustness:
    """Evaluate a fixed test over its target, or the central segment of a tailored booklet."""
    ordered, target = np.sort(difficulties), plan.target
    if plan.rule:
        first = (len(ordered) - plan.rule.item_count) // 2
        ordered = ordered[first : first + plan.rule.item_count]
    actual = describe_test(ordered)
    uniform = Plan(Target(actual.height, 0), actual.width or 0, len(ordered), plan.sem).difficulties
    # A pupil who follows the rule is near the centre of their segment.
    edges = (actual.height,) if plan.rule else (target.lowest, target.highest)
    return Robustness(
        max_offset=max(abs(edge - actual.height) for edge in edges),
        width=actual.width or 0,
        length=len(ordered),
        discrepancy=float(abs(ordered - uniform).max()),
    )


def _summarize_measures(measures: Measures, ability: float, weights: Floats) -> MeasurementAccuracy:
    def compute_mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    mean_measure = compute_mean(measures.abilities)
    return MeasurementAccuracy(
        float(ability),
        mean_measure - ability,
        compute_mean((measures.abilities - mean_measure) ** 2) ** 0.5,
        compute_mean(measures.standard_errors),
        compute_mean(1.0 * (measures.extremes != 0)),
    )
