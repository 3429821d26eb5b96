"""A table of the user's own, with a column for each item, under its id, wording or number."""

import re
from collections import Counter

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.aggregates import find_aggregate_rows
from btd_site.core.tables.table import Table, normalize_header
from itembank.formats.responses.reading import GROUPING_HEADERS, IGNORED_HEADERS, SUMMARY_ROWS
from scoring.analysis.mark_scheme import MarkScheme
from scoring.formats import people
from scoring.formats.questions import QuestionColumn, QuizExport, match_by_text

TOTAL_HEADERS = {
    "easiest": ("easiest", "easiest_item", "easiest_tried", "lowest"),
    "hardest": ("hardest", "hardest_item", "hardest_tried", "highest"),
    "score": ("score", "number_right", "right", "num_correct", "number_correct", "raw_score"),
    "start": ("start", "starting_item", "start_item"),
}
HEADERS = people.HEADERS | {name for names in TOTAL_HEADERS.values() for name in names}
_NON_ITEM_HEADERS = HEADERS | GROUPING_HEADERS | IGNORED_HEADERS
_NUMBERED = re.compile(r"(?:(?:q|i|item|question|response|answer)_?)?0*([0-9]{1,5}|[a-z]{1,2})")


def read_plain_table(table: Table, scheme: MarkScheme) -> QuizExport:
    codes = {item.code for item in scheme.items_by_label.values()}
    headers = {
        column: header
        for column, header in enumerate(table.headers)
        if header in codes or (header and normalize_header(header) not in _NON_ITEM_HEADERS)
    }
    named, numbered = match_by_text(scheme, headers), _match_by_number(scheme, headers)
    # An id such as Q7 looks like a number too. Prefer the match that covers the booklet.
    if len(named) >= len(scheme) or set(numbered.values()) <= set(named.values()):
        columns = named
    elif len(numbered) >= len(scheme) or named.items() <= numbered.items():
        columns = numbered
    elif not set(numbered.values()) & set(named.values()) and len(named) > len(numbered):
        columns = named
    else:
        message = _(
            "The columns of {file} could be items' ids or their numbers in the booklet. Give "
            "every item of the booklet a column, and name them all in one way."
        ).format(file=table.name)
        raise InputError(message, code="ambiguous_columns")
    counts = Counter(header.casefold() for header in headers.values() if header not in codes)
    counts.update(header for header in headers.values() if header in codes)
    matched = [headers[column] for column in columns.values()]
    if duplicates := [name for name in matched if max(counts[name], counts[name.casefold()]) > 1]:
        message = _("{file} has more than one column called {names}. Keep one.")
        message = message.format(file=table.name, names=format_truncated_list(duplicates))
        raise InputError(message, code="duplicate_column")
    used = set(columns.values())
    has_person_header = bool(people.HEADERS & set(map(normalize_header, table.headers)))
    is_first_used = 0 in used or normalize_header(table.headers[0]) in HEADERS
    name_column = None if has_person_header or is_first_used else 0
    unmatched = [
        header for column, header in headers.items() if used and column not in used | {name_column}
    ]
    questions = {label: QuestionColumn(column) for label, column in columns.items()}
    return QuizExport("", questions, unmatched, name_column, _find_summary_rows(table))


def _find_summary_rows(table: Table) -> list[int]:
    """Rows of means or sums, and rows labelled "Average" or "Total" that name nobody else."""
    rows = [row for row, cell in enumerate(table.get_texts(0)) if cell.casefold() in SUMMARY_ROWS]
    labels = (person.label.casefold() for person in people.read_people(table.select_rows(rows)))
    rows = [row for row, label in zip(rows, labels, strict=True) if label in {"", *SUMMARY_ROWS}]
    return sorted({*rows, *find_aggregate_rows(table)})


def _match_by_number(scheme: MarkScheme, headers: dict[int, str]) -> dict[str, int]:
    """Of Moodle's "Question 3" and "Response 3", the later one holds the answers."""
    matches = {
        column: _NUMBERED.fullmatch(normalize_header(header)) for column, header in headers.items()
    }
    labels = {match[1].upper(): column for column, match in matches.items() if match}
    return {label: column for label, column in labels.items() if label in scheme.items_by_label}


def ensure_header(pasted: str, scheme: MarkScheme) -> str:
    """Return `pasted` with a header. Without one, its columns are a name, then the totals."""
    codes = {normalize_header(item.code) for item in scheme.items} - {""}
    if people.has_header(pasted, HEADERS | codes):
        return pasted
    delimiter = next((sign for sign in "\t;" if sign in pasted), ",")
    return delimiter.join(["name", *(["score"] if scheme.fixed else TOTAL_HEADERS)]) + "\n" + pasted
