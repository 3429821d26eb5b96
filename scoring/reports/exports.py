"""A sitting's results as a spreadsheet, or as a file for a gradebook."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.tables.writing import Cell, encode_csv, encode_xlsx
from itembank.irt.base import ExtremeScore, Measures
from itembank.irt.summary import summarize_measures
from scoring.analysis.bands import compute_confidence_intervals, compute_probabilities_above
from scoring.models import Sitting
from scoring.services.classes import build_roster
from scoring.services.levels import compute_level_indices, get_level_names

GRADEBOOK_ORIGIN, GRADEBOOK_MAX = 50, 100
# Canvas treats a column whose heading matches this as a computed total, and ignores it.
_CANVAS_TOTALS = re.compile(r"\b(Current|Final|Override) (?=Score|Grade|Points|Status)", re.I)


def export_sitting(sitting: Sitting, format_name: str) -> UserFile:
    if format_name not in SITTING_EXPORTERS:
        message = _("Choose one of these formats: {formats}.")
        formats = ", ".join(SITTING_EXPORTERS)
        raise InputError(message.format(formats=formats), code="unknown_format")
    suffix, write = SITTING_EXPORTERS[format_name]
    return UserFile(f"{sitting.file_stem}{suffix}", write(sitting))


def _export_csv(sitting: Sitting) -> bytes:
    return encode_csv(_SheetBuilder(sitting).iter_pupil_rows())


def _export_xlsx(sitting: Sitting) -> bytes:
    sheets = _SheetBuilder(sitting)
    return encode_xlsx({"Pupils": sheets.iter_pupil_rows(), "Summary": sheets.iter_summary_rows()})


class _SheetBuilder:
    """Headings are not translated, so that scripts and `btd score` can read the file."""

    def __init__(self, sitting: Sitting) -> None:
        self.sitting, self.scale = sitting, sitting.booklet.bank.scale
        returns = sitting.returns.values_list(
            *("ability", "standard_error", "extreme", "pupil", "edition__provisional", "positions"),
            *("recheck", "start", "easiest", "hardest", "score", "edition__number", "estimator"),
        )
        self.returns = list(returns)
        values = np.array([row[:3] for row in self.returns], dtype=float).reshape(-1, 3)
        self.measures = Measures(values[:, 0], values[:, 1], values[:, 2].astype(int))

    def iter_pupil_rows(self) -> Iterator[list[Cell]]:
        scale, measures = self.scale, self.measures
        intervals = compute_confidence_intervals(measures)
        headings = [f"{name}_{scale.unit.plural}" for name in ("measure", "sem", "low95", "high95")]
        columns = [
            scale.to_position(measures.abilities),
            scale.to_distance(measures.standard_errors),
            scale.to_position(intervals.lower_bounds),
            scale.to_position(intervals.upper_bounds),
        ]
        if levels := list(self.sitting.booklet.bank.levels.all()):
            headings += ["level", *(f"chance_above {level.name}" for level in levels)]
            columns.extend(compute_probabilities_above(measures, [level.cut for level in levels]).T)
        values: list[list[Cell]] = np.column_stack(columns).round(4).tolist()
        if levels:
            names = get_level_names(levels)
            indices = compute_level_indices(levels, measures.abilities)
            for row, index in zip(values, indices, strict=True):
                row.insert(4, names[index])
        observed = ["start", "easiest", "hardest", "score", "edition", "estimator"]
        yield ["id", "name", "note", *headings, *observed]

        extreme_notes = {
            ExtremeScore.ZERO.value: _("zero score: a bound"),
            ExtremeScore.PERFECT.value: _("perfect score: a bound"),
        }
        provisional, absent_note, missing_note = _("provisional"), _("absent"), _("no return")
        cells: dict[int, list[Cell]] = {}
        for saved, row in zip(self.returns, values, strict=True):
            extreme, pupil, is_provisional, positions, recheck, *rest = saved[2:]
            adaptive = positions and _("adaptive, {} items").format(len(positions))
            if adaptive:
                rest[:3] = None, None, None  # start, easiest and hardest do not apply
            pending = recheck and _("mark again: {}").format(", ".join(map(str, recheck)))
            notes = (extreme_notes.get(extreme), is_provisional and provisional, adaptive, pending)
            cells[pupil] = ["; ".join(filter(None, notes)), *row, *rest]
        absent_ids = set(self.sitting.absent.values_list("pk", flat=True))
        blanks: list[Cell] = [None] * (len(headings) + len(observed))
        roster = build_roster(self.sitting.get_roster())
        for pupil, person in roster.people.items():
            note = absent_note if pupil in absent_ids else missing_note
            rest = cells.get(pupil) or [note, *blanks]
            yield [person.code, roster.get_export_name(pupil), *rest]

    def iter_summary_rows(self) -> Iterator[list[Cell]]:
        sitting, scale = self.sitting, self.scale
        yield ["figure", "value"]
        yield ["class", sitting.school_class.name]
        yield ["booklet", sitting.booklet.title]
        yield ["booklet code", sitting.booklet.code]
        yield ["date", sitting.date.isoformat()]
        yield ["bank", sitting.booklet.bank.name]
        yield ["unit", scale.unit.plural]
        yield ["origin", scale.origin]
        yield ["pupils measured", len(self.returns)]
        if self.returns:
            summary = summarize_measures(self.measures)
            yield ["extreme scores", summary.extreme_count]
            yield ["mean", scale.to_position(summary.mean)]
            yield ["error of mean", scale.to_distance(summary.mean_error)]
            yield ["observed SD", scale.to_distance(summary.observed_sd)]
            yield ["typical SEM", scale.to_distance(summary.rms_error)]
            yield ["SD without error", scale.to_distance(summary.sd)]
            yield ["reliability", summary.reliability]
            yield ["returns to mark again", sitting.returns.exclude(recheck=[]).count()]


def _compute_grades(sitting: Sitting) -> tuple[str, dict[int, str]]:
    """Return the column heading, and grades from 0 to GRADEBOOK_MAX by pupil id.

    The shift depends on the bank alone, so that grades from its sittings can be compared.
    """
    # A gradebook import has no field for a per-pupil flag.
    if pending_ids := set(sitting.returns.exclude(recheck=[]).values_list("pupil", flat=True)):
        roster = build_roster(sitting.get_roster())
        message = _(
            "A gradebook cannot show “Mark again”, so these grades would look final. Check these "
            "pupils' rows first, or export a spreadsheet: {names}."
        )
        names = (roster.get_label(pk) for pk in roster.people if pk in pending_ids)
        raise InputError(message.format(names=format_truncated_list(names)), code="recheck_pending")
    scale = sitting.booklet.bank.scale
    if abs(scale.origin - GRADEBOOK_ORIGIN) > 20:
        scale = replace(scale, origin=GRADEBOOK_ORIGIN)
    rows = list(sitting.returns.values_list("pupil", "ability", "edition__provisional"))
    grades = {pupil: scale.to_position(ability) for pupil, ability, _is_provisional in rows}
    if not all(0 <= grade <= GRADEBOOK_MAX for grade in grades.values()):
        text = _("Some measures do not fit a gradebook's range of 0 to 100. Export a spreadsheet.")
        raise InputError(text, code="grade_out_of_range")
    unit = _("{unit}, origin {origin:g}").format(unit=scale.unit.plural, origin=scale.origin)
    if any(row[2] for row in rows):
        unit += ", " + _("provisional")
    heading = f"{sitting.booklet.title} {sitting.date} ({unit})"
    return heading, {pupil: f"{grade:.{scale.decimals}f}" for pupil, grade in grades.items()}


def _export_canvas(sitting: Sitting) -> bytes:
    heading, grades = _compute_grades(sitting)
    absent_ids = set(sitting.absent.values_list("pk", flat=True))
    heading = _CANVAS_TOTALS.sub(r"\1-", heading)
    rows: list[list[Cell]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", heading],
        ["Points Possible", "", "", "", "", GRADEBOOK_MAX],
    ]
    roster = build_roster(sitting.get_roster())
    # ID is Canvas's own number. The school's id there could match a different pupil.
    for pupil, (_name, code, email) in roster.people.items():
        grade = grades.get(pupil, "EX" if pupil in absent_ids else "")
        name = roster.get_export_name(pupil)
        rows.append([name, "", code, email, sitting.school_class.name, grade])
    return encode_csv(rows)


def _export_moodle(sitting: Sitting) -> bytes:
    """Moodle matches on one column, never on names, and one unknown pupil aborts the import."""
    heading, grades = _compute_grades(sitting)
    roster = build_roster(sitting.get_roster())
    people = roster.people
    keys = (
        ("ID number", {pk: person.code for pk, person in people.items() if person.code}),
        ("Email address", {pk: person.email for pk, person in people.items() if person.email}),
    )
    label, key = max(keys, key=lambda pair: len(pair[1].keys() & grades.keys()))
    if names := [roster.get_label(pk) for pk in people if pk in grades and pk not in key]:
        message = _(
            "Moodle finds pupils by id or by email, never by name. Give everyone an id, or "
            "everyone an email, in the class list. Still missing: {names}."
        ).format(names=format_truncated_list(names))
        raise InputError(message, code="missing_pupil_id")
    rows = [[identifier, grades.get(pk, "")] for pk, identifier in key.items()]
    return encode_csv([[label, heading], *rows])


SITTING_EXPORTERS: dict[str, tuple[str, Callable[[Sitting], bytes]]] = {
    "csv": (".csv", _export_csv),
    "xlsx": (".xlsx", _export_xlsx),
    "canvas": (" Canvas.csv", _export_canvas),
    "moodle": (" Moodle.csv", _export_moodle),
}
