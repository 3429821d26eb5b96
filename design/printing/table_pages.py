"""Template data for the scoring tables: formatted values and instructions."""

import math
from collections.abc import Iterable

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import format_number
from design.printing import scoring_tables
from design.printing.printable import ScoringTableInput
from design.printing.scoring_tables import SegmentTables, compute_segment_tables
from itembank.irt.base import Estimator, Floats
from itembank.irt.scale import Scale


def build_fixed_table_data(scoring: ScoringTableInput) -> dict[str, object]:
    scale = scoring.scale
    table = scoring_tables.compute_score_table(scoring.model, scale, scoring.estimator)
    measures = _format_values(table.measures[0], scale)
    if scoring.estimator is Estimator.ML:
        measures[0], measures[-1] = f"≤ {measures[0]}", f"≥ {measures[-1]}"
    rows = zip(map(str, table.scores), measures, _format_values(table.sems[0], scale), strict=True)
    return {
        "rows": list(rows),
        "notes": [*_build_notes(scoring), _("The figures are exact, apart from rounding.")],
        "strings": _get_labels(),
    }


def build_segment_table_data(scoring: ScoringTableInput, design_length: int) -> dict[str, object]:
    scale = scoring.scale
    design_length = min(design_length, len(scoring.model))
    tables = compute_segment_tables(scoring.model, design_length, scale, scoring.estimator)
    direct, max_length = tables.direct, tables.lengths[-1]
    accuracy = _(
        "For {shortest} to {longest} questions tried, a measure read here is within {error} "
        "{units} of exact scoring, and an SEM within {sem_error}."
    ).format(
        shortest=max(min(scoring_tables.MIN_ERROR_BOUND_LENGTH, max_length), tables.lengths[0]),
        longest=max_length,
        error=_format_error_bound(tables.max_error),
        units=scale.unit.plural,
        sem_error=_format_error_bound(tables.max_sem_error),
    )
    notes = [_("Questions tried = hardest − easiest + 1."), *_build_notes(scoring), accuracy]
    if max_length < len(scoring.model):
        note = _(
            "If more than {longest} were tried, use the hardest {longest} and the number "
            "right among them."
        )
        notes.append(note.format(longest=max_length))
    return {
        "direct": direct
        and {
            "title": _("Quick table: exactly {count} questions tried").format(count=design_length),
            "how": _("The row is the easiest question, and the column the number right."),
            "scores": list(map(str, direct.scores)),
            "rows": _format_rows(enumerate(direct.measures, 1), scale),
            "sems": _format_values(direct.sems[0], scale),
        },
        "totals": _format_values(tables.totals, scale),
        "length-groups": [
            {
                "rows": _format_rows(group.offsets.items(), scale),
                "sems": _format_values(group.sems, scale),
            }
            for group in tables.length_groups
        ],
        "is-landscape": max_length > scoring_tables.MAX_PORTRAIT_LENGTH,
        "steps": [
            _(
                "In “Running totals”, take the figure at the hardest question, subtract the one "
                "just before the easiest, and divide by the questions tried. This is the level."
            ),
            _(
                "In “Adjustments”, find the row for the questions tried, and the column for the "
                "number right or the number wrong, whichever is smaller."
            ),
            _(
                "With more right than wrong, add the adjustment to the level. Otherwise subtract "
                "it. That is the measure; its SEM is in the next shaded row below."
            ),
        ],
        "example": _format_example(tables, design_length, scale),
        "notes": notes,
        "strings": _get_labels(),
    }


def _format_example(tables: SegmentTables, design_length: int, scale: Scale) -> str:
    item_count = len(tables.totals) - 1
    length = min(design_length + 2, tables.lengths[-1])
    start_index = (item_count - length) * 2 // 3
    hardest, wrong_count = start_index + length, length // 3
    group = next(group for group in tables.length_groups if length in group.offsets)
    high, low = tables.totals[hardest], tables.totals[start_index]
    level, offset = round((high - low) / length, scale.decimals), group.offsets[length][wrong_count]
    values = {"high": high, "low": low, "level": level, "offset": offset}
    values |= {"measure": level + offset, "sem": group.sems[wrong_count]}
    texts = {key: format_number(value, scale.decimals) for key, value in values.items()}
    counts = {"length": length, "right": length - wrong_count, "wrong": wrong_count}
    return _(
        "Example: easiest {easiest}, hardest {hardest}, {right} right. That is {length} tried and "
        "{wrong} wrong. The level is ({high} − {low}) ÷ {length} = {level}. Row {length}, column "
        "{wrong} gives {offset}. The measure is {level} + {offset} = {measure}, with SEM {sem}."
    ).format(easiest=start_index + 1, hardest=hardest, **counts, **texts)


def _build_notes(scoring: ScoringTableInput) -> list[str]:
    notes = [
        _(
            "Measures are in {units}. Always give one with its SEM: the true value is usually "
            "within two SEMs of it."
        ).format(units=scoring.scale.unit.plural),
        _("With none right or all right the figure is only a bound: test the pupil further.")
        if scoring.estimator is Estimator.ML
        else _("These are Warm’s estimates. With none right or all right, test the pupil further."),
    ]
    if scoring.is_provisional:
        notes.append(_("These measures are provisional: they rest on guessed difficulties."))
    return notes


def _get_labels() -> dict[str, str]:
    return {
        "document": _("Scoring tables"),
        "measure": _("Measure"),
        "sem": _("SEM"),
        "tried": _("Tried"),
        "any-length": _("Any number of questions tried"),
        "totals": _("Running totals"),
        "adjustments": _("Adjustments"),
        "columns": _("The column is the number right or the number wrong, whichever is smaller."),
    }


def _format_values(values: Iterable[float], scale: Scale) -> list[str]:
    return [format_number(value, scale.decimals) for value in values]


def _format_rows(rows: Iterable[tuple[int, Floats]], scale: Scale) -> list[list[str]]:
    return [[str(heading), *_format_values(values, scale)] for heading, values in rows]


def _format_error_bound(error: float) -> str:
    return format_number(math.ceil(error * 100) / 100, 2)
