"""The columns and rows of Moodle's Grades and Responses reports, recognised in any language."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from btd_site.core.numerals import is_number, parse_number
from btd_site.core.tables.table import Table

NO_ENTRY = "-"
_MAXIMUM = r" ?/ ?(?P<maximum>[0-9]{1,9}(?:[.,](?P<decimals>[0-9]{1,9}))?)"
_GRADE_HEADER = re.compile(rf"[^\d/]+?{_MAXIMUM}")  # "Grade/10.00"
_MARK_HEADER = re.compile(rf"[^\W\d]+(?:\.? ?\d[\w.]{{0,15}}|\. [\w.]{{1,16}}){_MAXIMUM}")
_SLOT_NUMBER = re.compile(r"[0-9][0-9A-Za-z.]*|(?<= )[A-Za-z]{1,4}[0-9.]*$")  # 1, 1a, 1.2, iv
_FORMULA_ESCAPE = re.compile(r"^'(?=[-+=@])")
_TIMESTAMP = re.compile(r"\d{4}.*\d[:.]\d\d")
# For a report whose other columns were deleted, so that its rows have no distinctive shape.
_UNFINISHED = ("in progress", "overdue", "never submitted")
_AVERAGES = ("overall average", "group average", "gesamtdurchschnitt", "moyenne globale")


@dataclass(frozen=True)
class GradeColumn:
    column: int
    maximum: float
    rounding_error: float


@dataclass(frozen=True)
class MoodleReportLayout:
    """A slot is a position in the quiz. With random questions, its item varies by attempt."""

    grade: GradeColumn | None
    mark_columns: Mapping[int, float]  # Grades: each slot's column and maximum mark
    # Responses: a column per slot for each of question, response and right answer that it has.
    text_columns: Sequence[Sequence[int]]
    finished_rows: Sequence[int]
    unfinished_rows: Sequence[int]
    average_rows: Sequence[int]


def parse_report(table: Table) -> MoodleReportLayout | None:
    """Return the layout of `table`, or None if it is neither report."""
    grade, state_column = _find_grade(table), table.find_column("state", "status")
    mark_columns = {
        column: parse_number(match["maximum"])
        for column, header in enumerate(table.headers)
        if (match := _MARK_HEADER.fullmatch(header))
    }
    text_columns: list[list[int]] = []
    if not mark_columns:
        if grade:
            text_columns = _group_text_columns(table, grade.column + 1)
        elif state_column is not None and table.find_column("response_1") is not None:
            text_columns = _group_text_columns(table, state_column + 1)
        if not text_columns:
            return None
    mark_columns = {column: mark_columns[column] for column in _sort_slots(table, [*mark_columns])}
    first_result = grade.column if grade else min(mark_columns or text_columns[0])
    # The state precedes the start, the end and the duration, unless those were deleted.
    has_times = _has_times_before(table, first_result)
    if state_column is None and (has_times or (grade and first_result > 2)):
        state_column = first_result - (4 if has_times else 1)
    states = table.get_texts(state_column)
    results = table.get_texts(grade.column if grade else first_result - 1 if has_times else None)
    finished_rows, unfinished_rows, average_rows = [], [], []
    leading_cells = zip(*map(table.get_texts, range(max(first_result, 1))), strict=True)
    filled_counts = [sum(map(bool, cells)) for cells in leading_cells]
    names = table.get_texts(0)
    for row, (name, state, result) in enumerate(zip(names, states, results, strict=True)):
        # An average row has a label, and no other name, state or time.
        is_label_only = not state and filled_counts[row] <= 1 < filled_counts[0]
        # With no state column, that is also the shape of a pupil who has one name.
        is_last = row == len(table) - 1
        is_average = is_label_only and (states[0] or (is_last and _is_mean(grade, results)))
        if is_average or name.casefold() in _AVERAGES:
            average_rows.append(row)
        elif state == NO_ENTRY:  # an enrolled user with no attempt
            continue
        elif result == NO_ENTRY or state.casefold() in _UNFINISHED:
            unfinished_rows.append(row)
        else:
            finished_rows.append(row)
    return MoodleReportLayout(
        grade, mark_columns, text_columns, finished_rows, unfinished_rows, average_rows
    )


def read_cells(table: Table, column: int) -> list[str]:
    """Return the cells of `column`, without Moodle's apostrophe before a leading -, +, = or @."""
    return [_FORMULA_ESCAPE.sub("", cell) for cell in table.get_texts(column)]


def _is_mean(grade: GradeColumn | None, cells: Sequence[str]) -> bool:
    """Return True if the last of `cells` is the mean of the others."""
    *cells_above, cell = cells
    values = [parse_number(text) for text in cells_above if is_number(text)]
    if not (grade and values and is_number(cell)):
        return False
    return abs(parse_number(cell) - fmean(values)) <= 2 * grade.rounding_error


def _find_grade(table: Table) -> GradeColumn | None:
    """Return Moodle's grade column. A teacher's "Total/20" has no decimals or times before it."""
    for column, header in enumerate(table.headers):
        if (match := _GRADE_HEADER.fullmatch(header)) and not _MARK_HEADER.fullmatch(header):
            decimals = match["decimals"] or ""
            if (
                decimals
                or _has_times_before(table, column)
                or table.find_column("response_1") is not None
            ):
                rounding_error = 0.5 / 10 ** len(decimals)
                return GradeColumn(column, parse_number(match["maximum"]), rounding_error)
    return None


def _has_times_before(table: Table, column: int) -> bool:
    return column > 4 and any(_TIMESTAMP.search(cell[:80]) for cell in table.get_texts(column - 3))


def _group_text_columns(table: Table, first_column: int) -> list[list[int]]:
    """Group the numbered headers from `first_column` on by their text without the number."""
    groups: dict[str, list[int]] = {}
    for column, header in enumerate(table.headers[first_column:], first_column):
        template, match_count = _SLOT_NUMBER.subn("", header)
        if match_count and len(template.strip()) > 1:  # "Q1" and "1" head a plain table's items
            groups.setdefault(template, []).append(column)
    slot_count = max(map(len, groups.values()), default=0)
    return [_sort_slots(table, group) for group in groups.values() if len(group) == slot_count][:3]


def _sort_slots(table: Table, columns: list[int]) -> list[int]:
    """Undo a reordering of columns numbered 1 to n. Custom numbers keep the file's order."""
    matches = (_SLOT_NUMBER.search(table.headers[column]) for column in columns)
    by_number = {match[0]: column for match, column in zip(matches, columns, strict=True) if match}
    numbers = [str(number) for number in range(1, len(columns) + 1)]
    return [by_number[number] for number in numbers] if set(by_number) == set(numbers) else columns
