"""One pupil's responses to one booklet: their validation, and ability estimation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Self

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt.base import NOT_TAKEN, Estimator, Integers, Mask, Measures, ResponseModel

TOTAL_FIELDS = ("easiest", "hardest", "score")


@dataclass(frozen=True)
class Observation:
    """Positions count from 1, and both ends are included."""

    easiest: int
    hardest: int
    score: int
    start: int | None = None
    item_scores: list[int] | None = None  # from easiest to hardest
    answers: list[str | None] | None = None  # likewise; "" is a blank, None a mark made by hand
    # By letter, for the trial items that were tried. They never count in the score.
    trial_scores: Mapping[str, int] = field(default_factory=dict)
    trial_answers: Mapping[str, str] = field(default_factory=dict)
    # An adaptive test has no segment. These are the pool positions of the administered items, in
    # the order of administration, which `item_scores` and `answers` follow.
    positions: list[int] | None = None
    pool_id: int | None = None

    @classmethod
    def from_item_scores(cls, easiest: int, item_scores: Sequence[int], **fields: Any) -> Self:
        hardest = easiest + len(item_scores) - 1
        return cls(easiest, hardest, sum(item_scores), item_scores=list(item_scores), **fields)

    @property
    def attempted_positions(self) -> Sequence[int]:
        return self.positions or range(self.easiest, self.hardest + 1)

    @property
    def item_count(self) -> int:
        return len(self.attempted_positions)

    @property
    def item_indices(self) -> slice | list[int]:
        """Selects the attempted items from an array with an entry per booklet item."""
        if self.positions:
            return [position - 1 for position in self.positions]
        return slice(self.easiest - 1, self.hardest)


def validate_segment(easiest: int, hardest: int, item_count: int) -> None:
    for name, label, position in (
        ("easiest", _("The easiest item"), easiest),
        ("hardest", _("The hardest item"), hardest),
    ):
        if not 1 <= position <= item_count:
            message = _("{field} cannot be {position}: the booklet runs from 1 to {maximum}.")
            message = message.format(field=label, position=position, maximum=item_count)
            raise InputError(message, name, code="position_out_of_range")
    if hardest < easiest:
        message = _(
            "The hardest item, {hardest}, comes before the easiest, {easiest}. Are they swapped?"
        ).format(easiest=easiest, hardest=hardest)
        raise InputError(message, "hardest", code="segment_reversed")


def validate_observation(observation: Observation, model: ResponseModel) -> None:
    """Raise InputError, naming the field, if `observation` is impossible under `model`."""
    if not model.has_sufficient_total:
        _validate_item_scores(observation, model.max_scores)
    validate_totals(observation, model.max_scores)


def find_invalid_totals(totals: Integers, max_scores: Integers) -> Mask:
    """Return which columns of `totals` (easiest, hardest, score) `validate_totals` rejects."""
    easiest, hardest, scores = totals
    is_segment = (easiest >= 1) & (easiest <= hardest) & (hardest <= len(max_scores))
    # The cast admits object arrays, which hold integers above 64 bits.
    start, stop = np.where(is_segment, (easiest - 1, hardest), 0).astype(np.intp)
    cumulative = np.append(0, max_scores.cumsum())
    return ~is_segment | (scores < 0) | (scores > cumulative[stop] - cumulative[start])


def validate_totals(observation: Observation, max_scores: Integers) -> None:
    easiest, hardest, start = observation.easiest, observation.hardest, observation.start
    validate_segment(easiest, hardest, len(max_scores))
    max_total = int(max_scores[observation.item_indices].sum())
    if not 0 <= observation.score <= max_total:
        message = _(
            "The number right cannot be {score}: items {easiest} to {hardest} allow 0 to {maximum}."
        ).format(score=observation.score, easiest=easiest, hardest=hardest, maximum=max_total)
        raise InputError(message, "score", code="score_out_of_range")
    if start is not None and not easiest <= start <= hardest:
        message = _("The starting item cannot be {start}: it must be from {easiest} to {hardest}.")
        message = message.format(start=start, easiest=easiest, hardest=hardest)
        raise InputError(message, "start", code="start_out_of_range")


def _validate_item_scores(observation: Observation, max_scores: Integers) -> None:
    validate_segment(observation.easiest, observation.hardest, len(max_scores))
    scores = observation.item_scores
    if scores is None or len(scores) != observation.item_count:
        message = _("Graded items need a score each: their total does not give a measure.")
        raise InputError(message, "items", code="item_scores_required")
    for position, score in zip(observation.attempted_positions, scores, strict=True):
        if not 0 <= score <= (maximum := max_scores[position - 1]):
            message = _("Item {position} is scored from 0 to {maximum}, so it cannot have {score}.")
            message = message.format(position=position, maximum=maximum, score=score)
            raise InputError(message, "items", code="score_out_of_range")


def estimate_returns(
    model: ResponseModel,
    totals: Integers,
    has_gaps: Mask,
    get_item_scores: Callable[[Integers], Integers],
    estimator: Estimator,
) -> Measures:
    """Return a measure for each column (easiest, hardest, score) of `totals`, which are valid.

    Totals are used where they are sufficient, except for returns that `has_gaps` marks as not
    contiguous. The rest use `get_item_scores(indices)`, of shape (len(indices), items).
    """
    needs_pattern = has_gaps | (not model.has_sufficient_total)
    by_pattern, by_total = np.flatnonzero(needs_pattern), np.flatnonzero(~needs_pattern)
    parts = []
    if len(by_pattern):
        parts.append((by_pattern, model.estimate_abilities(get_item_scores(by_pattern), estimator)))
    if len(by_total):
        easiest, hardest, scores = totals.take(by_total, axis=1)
        parts.append((by_total, model.estimate_from_totals(easiest, hardest, scores, estimator)))
    abilities, errors = np.empty((2, len(has_gaps)))
    extremes = np.empty(len(has_gaps), dtype=np.int8)
    for indices, part in parts:
        abilities[indices], errors[indices] = part.abilities, part.standard_errors
        extremes[indices] = part.extremes
    return Measures(abilities, errors, extremes)


def estimate_measures(
    model: ResponseModel, observations: Sequence[Observation], estimator: Estimator
) -> Measures:
    def build_item_scores(indices: Integers) -> Integers:
        item_scores = np.full((len(indices), len(model)), NOT_TAKEN, dtype=np.int8)
        for row, index in zip(item_scores, indices.tolist(), strict=True):
            row[observations[index].item_indices] = np.array(observations[index].item_scores)
        return item_scores

    totals = np.array(list(map(attrgetter(*TOTAL_FIELDS), observations))).T
    has_gaps = np.array([bool(observation.positions) for observation in observations], dtype=bool)
    return estimate_returns(model, totals, has_gaps, build_item_scores, estimator)


@dataclass(frozen=True)
class AbilityEstimate:
    """One measure, with the same attribute names as Return."""

    ability: float
    standard_error: float
    extreme: int
    estimator: str


def compute_ability_estimates(
    model: ResponseModel, observations: Sequence[Observation], estimator: Estimator
) -> list[AbilityEstimate]:
    measures = estimate_measures(model, observations, estimator)
    rows = zip(measures.abilities, measures.standard_errors, measures.extremes, strict=True)
    return [
        AbilityEstimate(float(ability), float(error), int(extreme), estimator.value)
        for ability, error, extreme in rows
    ]
