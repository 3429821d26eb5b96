"""The stopping rule of a self-tailored booklet, and its simulation."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from itembank.irt.base import NOT_TAKEN, Floats, Integers
from itembank.irt.rasch.model import Rasch

# Half of a centred segment is failed, but some failures lie below the start and some go
# unnoticed. This proportion centres it best for pupils who notice 60 to 100% of their errors.
CROSS_PROPORTION = 0.3
_START_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / 11) for rank in range(11)])


@dataclass(frozen=True)
class StoppingRule:
    """Start where it looks easy and go forward, crossing what you cannot do. At `cross_count`
    crosses, or the last item, work backwards from the start until you have tried `item_count`
    in all. If you reach item 1 first, go forward again from where you stopped.
    """

    item_count: int
    cross_count: int

    @classmethod
    def from_segment(cls, item_count: int) -> Self:
        return cls(item_count, cross_count=max(1, round(item_count * CROSS_PROPORTION)))

    def compute_segments(self, crossed: Floats, starts: Integers) -> tuple[Integers, Integers]:
        """Return the easiest and hardest positions, each with the shape of `starts`.

        `crossed` is (pupils, items): 0, 1 or a probability. `starts` has a value or row per pupil.
        """
        (pupil_count, length), pupil_starts = crossed.shape, starts.reshape(len(starts), -1)
        # The cumulative sum over all pupils is monotone, so one search covers them all.
        cumulative = np.zeros(crossed.size + 1)
        crossed.cumsum(out=cumulative[1:])
        offsets = length * np.arange(pupil_count)[:, None]
        indices = cumulative.searchsorted(cumulative[offsets + pupil_starts - 1] + self.cross_count)
        turning_points = np.minimum(indices - offsets, length).reshape(starts.shape)
        easiest = np.minimum(np.maximum(turning_points - self.item_count + 1, 1), starts)
        return easiest, np.maximum(turning_points, min(self.item_count, length))


@dataclass(frozen=True)
class ExamineeBehaviour:
    """How simulated pupils choose a starting item and cross their errors."""

    start_offset: float = 1.0  # "looks easy": logits under the pupil's own ability
    start_sd: float = 1.0  # logits
    cross_probability: float = 1.0  # per error: pupils have no key, so may not notice one


@dataclass(frozen=True)
class SimulatedResponses:
    """One entry, or row, for each pupil. Positions count from 1."""

    starts: Integers
    easiest: Integers
    hardest: Integers
    item_scores: Integers

    @property
    def scores(self) -> Integers:
        return (self.item_scores == 1).sum(axis=1)

    @property
    def lengths(self) -> Integers:
        return self.hardest - self.easiest + 1


def simulate_pupils(
    difficulties: Floats,
    rule: StoppingRule,
    abilities: Floats,
    rng: np.random.Generator,
    behaviour: ExamineeBehaviour = ExamineeBehaviour(),
) -> SimulatedResponses:
    shape = (len(abilities), len(difficulties))
    is_correct = rng.random(shape) < Rasch(difficulties).compute_expected_scores(abilities)
    is_crossed = ~is_correct & (rng.random(shape) < behaviour.cross_probability)
    start_points = rng.normal(abilities - behaviour.start_offset, behaviour.start_sd)
    starts = _find_nearest_positions(difficulties, start_points)
    easiest, hardest = rule.compute_segments(is_crossed.astype(float), starts)
    positions = np.arange(1, len(difficulties) + 1)
    is_in_segment = (positions >= easiest[:, None]) & (positions <= hardest[:, None])
    item_scores = np.where(is_in_segment, is_correct, NOT_TAKEN)
    return SimulatedResponses(starts, easiest, hardest, item_scores)


def compute_segment_sems(difficulties: Floats, rule: StoppingRule, abilities: Floats) -> Floats:
    """Return the mean SEM at each of `abilities` under `rule`, without simulation.

    It averages over quantiles of the starting position, with crosses at their expected rate.
    """
    model, behaviour = Rasch(difficulties), ExamineeBehaviour()
    points = abilities[:, None] - behaviour.start_offset + behaviour.start_sd * _START_QUANTILES
    starts = _find_nearest_positions(difficulties, points)
    easiest, hardest = rule.compute_segments(1 - model.compute_expected_scores(abilities), starts)
    rows = np.arange(len(abilities))[:, None]
    cumulative = np.zeros((len(abilities), len(difficulties) + 1))
    np.cumsum(model.compute_information(abilities), axis=1, out=cumulative[:, 1:])
    information = np.maximum(cumulative[rows, hardest] - cumulative[rows, easiest - 1], 1e-12)
    errors: Floats = (information**-0.5).sum(axis=1) / len(_START_QUANTILES)
    # The reported SEM is evaluated at the estimate, which deviates from the information peak.
    # In simulations of 8 to 60 items, that increased it by a fraction of about 0.4/n.
    return errors * (1 + 0.4 / rule.item_count)


def _find_nearest_positions(difficulties: Floats, start_points: Floats) -> Integers:
    return np.searchsorted((difficulties[:-1] + difficulties[1:]) / 2, start_points) + 1
