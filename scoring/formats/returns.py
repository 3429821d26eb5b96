"""Read a file of returns, as totals or item by item, in any supported format."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile, read_zip_member
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import parse_integer
from btd_site.core.tables.reading import read_table
from btd_site.core.tables.table import MISSING_VALUES, Table, normalize_header
from itembank.formats.responses import blanks
from itembank.formats.responses.blanks import BLANK, UNSTATED, BlankPolicy, ResolvedBlanks
from itembank.formats.responses.reading import encode_column
from itembank.irt.base import NOT_TAKEN, Integers, Mask
from scoring.analysis import observations
from scoring.analysis.mark_scheme import MarkScheme, read_answer
from scoring.analysis.observations import TOTAL_FIELDS, Observation
from scoring.analysis.row_text import EntryMode, get_required_fields, strip_denominator
from scoring.formats.google_forms import read_google_forms
from scoring.formats.marking import MarkedQuestions, mark_questions
from scoring.formats.moodle_quiz import read_moodle_quiz
from scoring.formats.people import Person, read_people
from scoring.formats.plain import HEADERS, TOTAL_HEADERS, read_plain_table
from scoring.formats.questions import QuizExport
from scoring.formats.zipgrade import read_zipgrade

EMPTY, ABSENT, NOT_INTEGER = -(2**40), -(2**41), -(2**42)  # in a column of whole numbers
_ABSENCE_CODES = ("a", "ab", "abs", "absent")
Totals = dict[str, Integers]  # by key of TOTAL_HEADERS
Columns = Mapping[str, int | None]  # the table's column index, likewise


@dataclass(frozen=True)
class ParsedReturns:
    """Arrays have an entry per table row, which is valid only where `has_return`."""

    table: Table
    program: str
    rows: Sequence[int]  # those that are about a pupil
    people: Sequence[Person]
    has_return: Mask  # false for empty, absent and invalid rows
    is_absent: Mask  # explicitly marked absent, unlike an empty row
    errors: Mapping[int, str]  # by row
    totals: Totals  # easiest, hardest, score and start
    has_item_scores: Mask  # true where the totals come from `resolved`
    resolved: ResolvedBlanks | None
    marked: MarkedQuestions
    messages: Sequence[str]
    assumes_order: bool  # the user must confirm that everyone had the booklet's order

    def build_observation(self, row: int, scheme: MarkScheme) -> Observation:
        """Raise InputError if the segment of `row` has items that were not taken."""
        easiest, hardest, score, start = (int(self.totals[name][row]) for name in TOTAL_HEADERS)
        item_scores = answers = None
        get_answer = partial(self._get_answer, row, scheme)
        if self.resolved and self.has_item_scores[row]:
            item_scores = self.resolved.item_scores[row, easiest - 1 : hardest].tolist()
            if NOT_TAKEN in item_scores:
                gap = easiest + item_scores.index(NOT_TAKEN)
                message = _("item {} lies among those tried, but has no column in this row.")
                message = self.table.format_row_error(row, message.format(gap))
                raise InputError(message, code="segment_gap")
            if self.marked.answers:
                answers = [get_answer(str(position)) for position in range(easiest, hardest + 1)]
        trials = {
            trial.letter: int(marks[row])
            for trial in scheme.trials
            if (marks := self.marked.marks.get(trial.letter)) is not None and marks[row] >= 0
        }
        trial_answers = {letter: text for letter in trials if (text := get_answer(letter))}
        start_position = None if start == EMPTY else start
        return Observation(
            easiest, hardest, score, start_position, item_scores, answers, trials, trial_answers
        )

    def _get_answer(self, row: int, scheme: MarkScheme, label: str) -> str | None:
        if (column := self.marked.answers.get(label)) is None:
            return None
        cell = column.labels[column.codes[row]]
        return cell if len(cell) > 3 else read_answer(scheme.items_by_label[label], cell)[1]


def read_returns(
    file: UserFile,
    scheme: MarkScheme,
    policy: BlankPolicy | None = None,
    missing_codes: Collection[str] = (),
    max_rows: int | None = None,
    is_raw: bool = False,
) -> ParsedReturns:
    """Invalid rows are listed in the result's `errors`. An invalid file raises InputError."""
    expected = HEADERS | {normalize_header(item.code) for item in scheme.items} | {"timestamp"}
    table = read_table(
        unpack_csv(file), expected - {""}, max_rows and max_rows + 1, reports_unread=True
    )
    if max_rows and len(table) > max_rows:
        message = _("{name} has over {maximum:,} rows, the limit for a sitting.")
        raise InputError(message.format(name=table.name, maximum=max_rows), code="too_many_rows")
    if not len(table):
        raise InputError(_("{} has a header but no returns.").format(table.name), code="no_rows")
    export = (
        read_zipgrade(table, scheme)
        or read_moodle_quiz(table, scheme)
        or read_google_forms(table, scheme)
        or read_plain_table(table, scheme)
    )
    item_columns = {question.column for question in export.questions.values()}
    columns = {name: table.find_column(*names) for name, names in TOTAL_HEADERS.items()}
    columns = {name: None if column in item_columns else column for name, column in columns.items()}
    totals = {name: _read_integers(table, column, len(scheme)) for name, column in columns.items()}
    is_absent = np.any([values == ABSENT for values in totals.values()], axis=0)
    marked = mark_questions(table, scheme, export, missing_codes, is_raw)
    messages = [*table.describe_unread_sheets(), *export.messages, *marked.messages]
    if export.footer_rows:
        first_cells = table.get_texts(0)
        names = (first_cells[row] or table.get_row_label(row) for row in export.footer_rows)
        messages.append(_("Not read as pupils: {}.").format(format_truncated_list(names)))
    mismatches: dict[int, str] = {}
    resolved, has_item_scores = None, np.zeros(len(table), dtype=bool)
    if any(label.isdigit() for label in marked.marks):
        messages += _describe_unmatched(scheme, export)
        stated = totals["score"]
        resolved, has_item_scores = _derive_totals(
            scheme, marked, totals, policy, export.submitted_rows
        )
        if not export.program:  # a program's total is of its own points
            differs = (stated >= 0) & (stated != totals["score"])
            if marked.answers:
                mismatches = _describe_mismatches(table, differs, stated, totals["score"])
            else:
                messages += _describe_overridden_scores(table, differs)
    else:
        _require_totals(table, scheme, columns)
    is_empty = np.all([totals[name] == EMPTY for name in TOTAL_FIELDS], axis=0)
    if scheme.fixed:
        for name, end in (("easiest", 1), ("hardest", len(scheme))):
            totals[name][totals[name] == EMPTY] = end
    has_return = ~(is_empty | is_absent)
    errors = _describe_invalid_rows(table, columns, totals, has_return, scheme.model.max_scores)
    if not scheme.model.has_sufficient_total:
        message = _("graded items need a score each, not a total.")
        for row in np.flatnonzero(has_return & ~has_item_scores).tolist():
            errors[row] = table.format_row_error(row, message)
    errors |= {row: message for row, message in marked.errors.items() if not is_absent[row]}
    errors = mismatches | errors | dict(export.errors)
    footer = set(export.footer_rows)
    has_return[[*errors, *footer]] = False
    return ParsedReturns(
        table,
        export.program,
        [row for row in range(len(table)) if row not in footer],
        read_people(table, export.name_column, item_columns),
        has_return,
        is_absent,
        {row: errors[row] for row in sorted(errors) if row not in footer},
        totals,
        has_item_scores,
        resolved,
        marked,
        messages,
        export.assumes_order,
    )


def unpack_csv(file: UserFile) -> UserFile:
    """Google Forms zips its one CSV."""
    if file.is_zip:
        names = (archive := file.open_archive()).namelist()
        if len(names) == 1 and names[0].lower().endswith(".csv"):
            return UserFile(names[0], read_zip_member(archive, names[0]))
    return file


def _read_integers(table: Table, column: int | None, item_count: int) -> Integers:
    if column is None:
        return np.full(len(table), EMPTY)

    def parse_cell(cell: str) -> int:
        if (text := cell.casefold()) in MISSING_VALUES or text in _ABSENCE_CODES:
            return ABSENT if text in _ABSENCE_CODES else EMPTY
        try:
            return parse_integer(strip_denominator(cell, item_count))
        except ValueError:
            return NOT_INTEGER

    cells = encode_column(table, column)
    return np.array([parse_cell(label) for label in cells.labels], dtype=np.int64).take(cells.codes)


def _require_totals(table: Table, scheme: MarkScheme, columns: Columns) -> None:
    headers = format_truncated_list(table.headers)
    if not scheme.model.has_sufficient_total:
        message = _(
            "{file} needs a column for each item, named by its id or number in the booklet: a "
            "total of graded items gives no measure. It has: {headers}."
        ).format(file=table.name, headers=headers)
        raise InputError(message, code="item_scores_required")
    required = get_required_fields(scheme, EntryMode.TOTALS)
    if missing := [name for name in required if columns[name] is None]:
        message = _(
            "{file} needs a column for each item, named by its id or number in the booklet, or "
            "else these columns: {missing}. It has: {headers}."
        ).format(file=table.name, missing=format_truncated_list(missing), headers=headers)
        raise InputError(message, missing[0], code="missing_column")


def _describe_unmatched(scheme: MarkScheme, export: QuizExport) -> list[str]:
    missing = [
        f"{label} ({item.code})"
        for label, item in scheme.items_by_label.items()
        if label not in export.questions
    ]
    notes = (
        (_("These columns are not items of the booklet, and were left out: {}."), export.unmatched),
        (_("These items have no column, and count as not taken: {}."), missing),
    )
    return [note.format(format_truncated_list(names, 20)) for note, names in notes if names]


def _describe_overridden_scores(table: Table, differs: Mask) -> list[str]:
    rows = [table.get_row_label(row) for row in np.flatnonzero(differs).tolist()]
    message = _("The score differs from the items' marks, which were used, in these rows: {}.")
    return [message.format(format_truncated_list(rows))] if rows else []


def _describe_mismatches(
    table: Table, differs: Mask, stated: Integers, scores: Integers
) -> dict[int, str]:
    message = _(
        "the file's score is {stated}, but the key marks {score} of its answers right. Check the "
        "key, or clear the score."
    )
    return {
        row: table.format_row_error(row, message.format(stated=stated[row], score=scores[row]))
        for row in np.flatnonzero(differs).tolist()
    }


def _derive_totals(
    scheme: MarkScheme,
    marked: MarkedQuestions,
    totals: Totals,
    policy: BlankPolicy | None,
    submitted_rows: Sequence[int],
) -> tuple[ResolvedBlanks, Mask]:
    """Fill in `totals` from the marks. A row with a score and no marks keeps its own."""
    by_position = np.full((len(scheme), len(totals["score"])), NOT_TAKEN, dtype=np.int8)
    for label, column in marked.marks.items():
        if label.isdigit():
            by_position[int(label) - 1] = column
    marks = np.ascontiguousarray(by_position.T)
    easiest, hardest = (np.maximum(totals[name], UNSTATED) for name in ("easiest", "hardest"))
    if scheme.fixed:
        policy = policy or BlankPolicy.WRONG
    if policy is BlankPolicy.WRONG:  # a submission with no answer scores 0
        rows = np.array(submitted_rows, dtype=np.intp)
        unanswered = rows[(marks[rows] < 0).all(axis=1) & (marks[rows] == BLANK).any(axis=1)]
        easiest[unanswered], hardest[unanswered] = 1, len(scheme)
    resolved = blanks.resolve_blanks(
        marks, easiest, hardest, has_segments=True, blank_policy=policy
    )
    has_ends = (easiest != UNSTATED) & (hardest != UNSTATED)
    has_item_scores = (marks >= 0).any(axis=1) | (has_ends & (totals["score"] == EMPTY))
    is_whole_test = scheme.fixed or policy is BlankPolicy.WRONG
    has_no_ends = (easiest == UNSTATED) & (hardest == UNSTATED)
    for name, inferred, end in (
        ("easiest", resolved.easiest, 1),
        ("hardest", resolved.hardest, len(scheme)),
    ):
        ends = np.where(has_no_ends & is_whole_test, end, inferred)
        totals[name] = np.where(has_item_scores & (totals[name] == EMPTY), ends, totals[name])
    scores = resolved.item_scores.clip(0).sum(axis=1)
    totals["score"] = np.where(has_item_scores, scores, totals["score"])
    return resolved, has_item_scores


def _describe_invalid_rows(
    table: Table, columns: Columns, totals: Totals, has_return: Mask, max_scores: Integers
) -> dict[int, str]:
    """Return a message by row. Only rows that fail the vectorised check are validated singly."""
    easiest, hardest, score, start = (totals[name] for name in TOTAL_HEADERS)
    is_valid = ~observations.find_invalid_totals(np.array([easiest, hardest, score]), max_scores)
    is_valid &= (start == EMPTY) | ((easiest <= start) & (start <= hardest))
    errors = {}
    for row in np.flatnonzero(has_return & ~is_valid).tolist():
        try:
            _validate_row({name: int(values[row]) for name, values in totals.items()}, max_scores)
        except InputError as error:
            if (column := columns[str(error.field)]) is None:
                errors[row] = table.format_row_error(row, f"{error.field}: {error}")
            else:
                errors[row] = table.format_cell_error(row, column, str(error))
    return errors


def _validate_row(values: Mapping[str, int], max_scores: Integers) -> None:
    for name, value in values.items():
        if value == NOT_INTEGER:
            raise InputError(_("This is not a whole number."), name, code="not_integer")
        if value == EMPTY and name != "start":
            raise InputError(_("This is empty, unlike the rest of the row."), name, code="required")
    easiest, hardest, score, start = values.values()
    observation = Observation(easiest, hardest, score, None if start == EMPTY else start)
    observations.validate_totals(observation, max_scores)
