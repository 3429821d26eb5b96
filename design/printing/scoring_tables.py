"""Wright & Douglas's "small family of tables", computed from one booklet's difficulties.

Values are in the scale's unit and rounded as printed, so the error bounds include rounding.
"""

from dataclasses import dataclass

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt.base import Estimator, Floats, ResponseModel
from itembank.irt.scale import Scale

MIN_LENGTH = 5  # items in a segment
MIN_ERROR_BOUND_LENGTH = 10  # the stated error is for segments of this length or more
LENGTH_GROUP_SIZE = 5  # lengths that share a row of SEMs
# The capacity of two pages at a legible font size.
MAX_ITEMS = 400
MAX_DIRECT_ROWS, MAX_DIRECT_COLUMNS = 44, 27
MAX_PORTRAIT_LENGTH = 59
MAX_LANDSCAPE_LENGTH, LANDSCAPE_ROW_COUNT = 89, 35


@dataclass(frozen=True)
class ScoreTable:
    """Measures of equal-length segments, shape (easiest − 1, score). A fixed test has one row."""

    scores: range
    measures: Floats
    sems: Floats


@dataclass(frozen=True)
class LengthGroup:
    """Segment lengths that share SEMs. The column index is min(score, length − score)."""

    offsets: dict[int, Floats]  # by length: from the segment's mean difficulty to the measure
    sems: Floats


@dataclass(frozen=True)
class SegmentTables:
    direct: ScoreTable | None  # at the designed length, with one row of SEMs, where it fits
    totals: Floats  # cumulative difficulties from 0 items, shifted to be non-negative
    length_groups: tuple[LengthGroup, ...]
    lengths: range
    max_error: float
    max_sem_error: float


def compute_score_table(model: ResponseModel, scale: Scale, estimator: Estimator) -> ScoreTable:
    _validate_item_count(MAX_ITEMS, len(model))
    measures, sems = _estimate_segments(model, len(model), scale, estimator)
    decimals = scale.decimals
    return ScoreTable(range(measures.size), measures.round(decimals), sems.round(decimals))


def compute_segment_tables(
    model: ResponseModel, design_length: int, scale: Scale, estimator: Estimator
) -> SegmentTables:
    """`model` has dichotomous items, as every booklet with a stopping rule does."""
    _validate_item_count(MAX_ITEMS, len(model))
    design_length = min(design_length, len(model))
    _validate_item_count(MAX_LANDSCAPE_LENGTH, design_length)
    decimals = scale.decimals
    totals = np.append(0, scale.to_position(model.locations).cumsum())
    totals = (totals - min(np.floor(totals.min()), 0)).round(decimals)
    lengths = _select_lengths(len(model), design_length)
    mean_rounding_error = 10.0**-decimals / 2
    min_bound_length = min(MIN_ERROR_BOUND_LENGTH, lengths[-1])
    groups, errors, sem_errors = [], [0.0], [0.0]
    for group_index in np.unique(np.array(lengths) // LENGTH_GROUP_SIZE):
        exact = {
            length: _estimate_segments(model, length, scale, estimator)
            for length in lengths
            if length // LENGTH_GROUP_SIZE == group_index
        }
        offsets, folded_sems = {}, []
        for length, (measures, sems) in exact.items():
            means = (totals[length:] - totals[:-length]) / length
            signs = np.sign(2 * np.arange(length + 1) - length)
            exact_offsets = measures - means[:, None]
            offsets[length] = _compute_midrange(_fold_scores(exact_offsets * signs)).round(decimals)
            folded_sems.append(_fold_scores(sems, column_count=max(exact) // 2 + 1))
            if length >= min_bound_length:
                columns = [min(score, length - score) for score in range(length + 1)]
                table_offsets = signs * offsets[length][columns]
                errors.append(np.abs(table_offsets - exact_offsets).max() + mean_rounding_error)
        group_sems = _compute_midrange(np.vstack(folded_sems)).round(decimals)
        if max(exact) >= min_bound_length:
            sem_errors.append(np.nanmax(np.abs(np.vstack(folded_sems) - group_sems)))
        groups.append(LengthGroup(offsets, group_sems))

    direct = None
    if len(model) - design_length < MAX_DIRECT_ROWS:
        trim = max(0, (design_length + 2 - MAX_DIRECT_COLUMNS) // 2)
        scores = range(trim, design_length + 1 - trim)
        measures, sems = _estimate_segments(model, design_length, scale, estimator)
        measures, sems = measures[:, scores], sems[:, scores]
        sem_row = _compute_midrange(sems).round(decimals)[None]
        direct = ScoreTable(scores, measures.round(decimals), sem_row)
        errors.append(np.abs(direct.measures - measures).max())
        sem_errors.append(np.abs(direct.sems - sems).max())
    return SegmentTables(direct, totals, tuple(groups), lengths, max(errors), max(sem_errors))


def _validate_item_count(limit: int, item_count: int) -> None:
    if item_count > limit:
        message = _(
            "Scoring tables for {count} questions do not fit on two pages: the maximum is "
            "{limit}. Score this booklet on the computer."
        )
        raise InputError(message.format(count=item_count, limit=limit), code="too_many_items")


def _select_lengths(item_count: int, design_length: int) -> range:
    """Return the segment lengths to tabulate. Pupils attempt `design_length` items or more."""
    if item_count <= MAX_PORTRAIT_LENGTH or design_length + 10 <= MAX_PORTRAIT_LENGTH:
        return range(min(MIN_LENGTH, design_length), min(item_count, MAX_PORTRAIT_LENGTH) + 1)
    max_length = min(item_count, design_length + 20, MAX_LANDSCAPE_LENGTH)
    return range(max_length - LANDSCAPE_ROW_COUNT + 1, max_length + 1)


def _estimate_segments(
    model: ResponseModel, length: int, scale: Scale, estimator: Estimator
) -> tuple[Floats, Floats]:
    """Return the measures and SEMs of all segments of `length`, shape (easiest − 1, score)."""
    max_total = int(model.max_scores[:length].sum())
    start_indices, scores = np.indices((len(model) - length + 1, max_total + 1))
    easiest, hardest = start_indices.ravel() + 1, start_indices.ravel() + length
    estimates = model.estimate_from_totals(easiest, hardest, scores.ravel(), estimator)
    return (
        scale.to_position(estimates.abilities).reshape(scores.shape),
        scale.to_distance(estimates.standard_errors).reshape(scores.shape),
    )


def _fold_scores(by_score: Floats, column_count: int = 0) -> Floats:
    """Stack scores r and length − r in one column, and pad with NaN to `column_count`."""
    half = (by_score.shape[1] + 1) // 2
    folded = np.vstack([by_score[:, :half], by_score[:, ::-1][:, :half]])
    return np.pad(folded, ((0, 0), (0, max(column_count - half, 0))), constant_values=np.nan)


def _compute_midrange(values: Floats) -> Floats:
    """Return, per column, the value that minimizes the maximum absolute error."""
    return (np.nanmin(values, axis=0) + np.nanmax(values, axis=0)) / 2
