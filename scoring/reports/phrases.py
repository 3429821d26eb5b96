"""Text, notices and table cells that all reports share."""

import math
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import compress

import numpy as np
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from btd_site.core.charts.axis import Axis, Color
from btd_site.core.numerals import format_number
from itembank.irt.base import ExtremeScore, Measures
from itembank.irt.scale import Scale
from scoring.analysis.bands import Z_95, compute_confidence_intervals, select_measures
from scoring.analysis.change import Significance
from scoring.models import Sitting
from scoring.reports.difficulties import build_revision_notice
from scoring.reports.document import Cell, Column, ColumnCells, IntervalBar, TextBlock
from scoring.reports.results import SittingResults

BAR_LEFT, BAR_RIGHT = 6.0, 94.0  # per cent


def format_date(value: date) -> str:
    return date_format(value, "j F Y")


def format_sitting(sitting: Sitting) -> str:
    return f"{sitting.booklet.title}, {date_format(sitting.date, 'j M Y')}"


def build_report_url(pupil_id: int, sitting_id: int) -> str:
    return reverse("pupil", args=[pupil_id], query={"sitting": sitting_id})


def format_measure(scale: Scale, position: float, error: float) -> str:
    return f"{scale.format_position(position)}\u00a0±\u00a0{scale.format_distance(error)}"


def format_error(scale: Scale, error: float) -> str:
    return f"± {scale.format_distance(error)} {scale.unit.plural}"


def format_difference(scale: Scale, amount: float, reference: float | None = None) -> str:
    """`reference` is a distance in logits from which the magnitude must be distinguishable."""
    other = abs(amount) if reference is None else reference
    decimals = scale.choose_decimals(scale.to_distance(abs(amount)), scale.to_distance(other))
    return format_number(scale.to_distance(amount), decimals, signed=True)


def format_interval(scale: Scale, low: float, high: float) -> str:
    if math.isinf(high):
        return _("{low} or higher").format(low=scale.format_position(low))
    if math.isinf(low):
        return _("{high} or lower").format(high=scale.format_position(high))
    return format_range(scale.format_position(low), scale.format_position(high))


def format_range(low: object, high: object) -> str:
    return _("{low} to {high}").format(low=low, high=high)


def format_probability(probability: float) -> str:
    """Return a percentage, but never 0% or 100%, which would overstate the certainty."""
    if probability > 0.99:
        return _("over 99%")
    return _("under 1%") if probability < 0.01 else f"{probability:.0%}"


def format_significance(significance: int) -> str:
    return {
        Significance.HIGHER: _("Real gain"),
        Significance.LOWER: _("Real fall"),
        Significance.NOT_SIGNIFICANT: _("No clear change"),
    }[Significance(significance)]


def build_provisional_notice(is_provisional: bool) -> list[TextBlock]:
    text = _(
        "Provisional: some questions' difficulties are still guesses. Once they have been measured "
        "on pupils, these results may move by more than the errors shown."
    )
    return [TextBlock(text, "warning")] if is_provisional else []


def build_recheck_notice(return_count: int) -> list[TextBlock]:
    """Return a warning for `return_count` returns with pending `recheck`, or nothing for 0."""
    text = ngettext(
        "{count} sheet was marked by a key that has been mended since. Its row says “Mark again”.",
        "{count} sheets were marked by a key that has been mended since. Their rows say "
        "“Mark again”.",
        return_count,
    )
    return [TextBlock(text.format(count=return_count), "warning")] if return_count else []


def build_notices(first: SittingResults, second: SittingResults) -> list[TextBlock]:
    """Return the provisional, recheck and revision warnings for a comparison of two sittings."""
    notices = build_provisional_notice(first.is_provisional or second.is_provisional)
    notices += build_recheck_notice(first.recheck_count + second.recheck_count)
    return notices + build_revision_notice(first.edition_ids | second.edition_ids)


def build_measure_cells(scale: Scale, measures: Measures, rechecks: Iterable[object]) -> list[Cell]:
    """`rechecks` has one value per measure, true if it depends on a pending `recheck`."""
    tags = (_("bound"), _("mark again"))
    columns = (measures.abilities.tolist(), measures.standard_errors.tolist())
    return [
        Cell(format_measure(scale, ability, error), tag=", ".join(compress(tags, flags)))
        for ability, error, *flags in zip(*columns, measures.extremes, rechecks, strict=True)
    ]


def build_results_cells(results: SittingResults, rows: list[int]) -> list[Cell]:
    measures = select_measures(results.measures, rows)
    return build_measure_cells(results.scale, measures, results.needs_recheck[rows])


def build_interval_column(
    scale: Scale, measures: Measures, rows: Sequence[int], reference: float | None = None
) -> ColumnCells:
    """Return 95% interval bars for `rows`. The axis spans all `measures`, so pages share it."""
    margins = Z_95 * measures.standard_errors
    # An extreme score's interval is wide and would compress the others, so it is clipped.
    margins = np.where(measures.extremes == ExtremeScore.NONE, margins, margins / 4)
    limits = np.concatenate([measures.abilities - margins, measures.abilities + margins])
    axis = Axis.from_values(scale.to_position(limits), BAR_LEFT, BAR_RIGHT, 6)
    selected = select_measures(measures, rows)
    intervals = compute_confidence_intervals(selected)
    logits = np.column_stack([intervals.lower_bounds, selected.abilities, intervals.upper_bounds])
    coordinates = axis.to_coordinates(scale.to_position(logits)).clip(1, 99).tolist()
    cells = []
    for (low, _ability, high), (start, x, end) in zip(logits.tolist(), coordinates, strict=True):
        color = Color.ACCENT if math.isinf(high - low) else Color.MAIN
        bar = IntervalBar(start, x, end, math.isinf(low), math.isinf(high), color)
        cells.append(Cell(format_interval(scale, low, high), bar=bar))
    line = None if reference is None else axis.to_clamped_coordinate(scale.to_position(reference))
    return Column(_("95% band"), ticks=axis.ticks, reference_line=line), cells
