"""Read responses, wide or long, and keys."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.aggregates import find_aggregate_rows
from btd_site.core.tables.reading import MAX_CELLS, read_table
from btd_site.core.tables.table import Table, normalize_header
from itembank.formats import keys
from itembank.formats.moodle_reports import parse_report
from itembank.formats.number_keys import find_rounded_keys, read_key_column
from itembank.formats.responses import winsteps
from itembank.formats.responses.answers import (
    ABSENT,
    RawResponses,
    compute_natural_order,
    drop_unused_labels,
    encode_cells,
    relabel_codes,
)
from itembank.formats.responses.blanks import UNSTATED
from itembank.irt.base import Integers, Mask
from itembank.irt.responses import CategoricalColumn
from itembank.records import ItemRecord, Kind

PERSON_HEADERS = (
    *("person", "person_id", "pupil", "pupil_id", "student", "student_id", "studentid"),
    *("candidate", "examinee", "respondent", "id", "name"),
)
ITEM_HEADERS = ("item", "item_id", "question", "question_id")
RESPONSE_HEADERS = ("response", "resp", "answer", "score", "correct", "mark", "value")
POSITION_HEADERS = ("easiest", "hardest", "start")
# Columns that are not items even when they hold only 0 and 1.
GROUPING_HEADERS = {
    *("gender", "sex", "male", "female", "group", "class", "classroom", "school", "year", "grade"),
    *("age", "form", "booklet", "batch", "version", "language", "teacher", "cohort", "country"),
    *("geschlecht", "klasse", "gruppe", "sexe", "classe", "groupe", "sexo", "género", "grupo"),
}
IGNORED_HEADERS = {
    *("total", "score", "total_score", "raw_score", "sum", "percent", "percentage", "first_name"),
    *("last_name", "surname", "email", "date", "timestamp", "note", "notes", "comment"),
    *("comments", "absent", *PERSON_HEADERS),
}
SUMMARY_ROWS = frozenset({"total", "totals", "total:", "average", "mean", "answer key"})
MAX_ROWS_PER_PERSON = 3  # an id on more rows is a placeholder, such as "anonymous"
_MULTIPLE_LETTERS = re.compile(r"[A-H]([ ,;]*[A-H])+")


def read_answers(
    file: UserFile,
    *,
    items: Collection[str] = (),
    groupings: Collection[str] = (),
    data_file: UserFile | None = None,
) -> RawResponses:
    """Return the raw responses in `file`. `items` and `groupings` override header detection.

    `data_file` holds the data of a Winsteps control file that has none inline.
    """
    if winsteps.is_control_file(file):
        return winsteps.read_winsteps(file, data_file)
    expected = {*PERSON_HEADERS, *ITEM_HEADERS, *POSITION_HEADERS, *map(normalize_header, items)}
    table = read_table(file, expected - {""}, reports_unread=True)
    if not len(table):
        raise InputError(
            _("{name} has a header but no responses.").format(name=file.name), code="no_responses"
        )
    if parse_report(table):
        message = _(
            "{name} is a Moodle quiz report, whose columns do not name their items. Upload it to a "
            "sitting of the booklet, and calibrate from that sitting's returns."
        )
        raise InputError(message.format(name=file.name), code="moodle_report")
    group_columns = {table.require_column(normalize_header(name)) for name in groupings}
    if table.find_column(*ITEM_HEADERS) is None or table.find_column(*RESPONSE_HEADERS) is None:
        answers = _read_wide_table(table, items, group_columns)
    else:
        answers = _read_long_table(table, group_columns)
    return replace(answers, messages=[*table.describe_unread_sheets(), *answers.messages])


def read_key(file: UserFile) -> dict[str, ItemRecord]:
    """Return the items of an `item,key` table. " | " separates alternatives; "A, C" needs both."""
    names = ("key", "answer", "correct_answer", "correct", "answer_key")
    table = read_table(file, {*ITEM_HEADERS, *names})
    codes = table.get_texts(table.require_column(*ITEM_HEADERS, "id"))
    column = table.require_column(*names)
    key: dict[str, ItemRecord] = {}
    errors = table.find_date_errors(column) + find_rounded_keys(table, column)
    cells = read_key_column(table, column, errors)
    for row, (code, cell) in enumerate(zip(codes, cells, strict=True)):
        record = build_keyed_item(code, cell)
        if not cell:
            errors.append(table.format_cell_error(row, column, _("{} has no key.").format(code)))
        elif key.setdefault(code, record) != record:
            errors.append(table.format_cell_error(row, column, _("{} has two keys.").format(code)))
    raise_if_errors(
        errors if key else [_("{name} holds no keys.").format(name=file.name)], code="invalid_key"
    )
    return key


def build_keyed_item(code: str, cell: str) -> ItemRecord:
    letters = re.findall("[A-H]", cell)
    if _MULTIPLE_LETTERS.fullmatch(cell) and letters == sorted(set(letters)):
        return ItemRecord(code, Kind.MULTIPLE, answers=tuple(letters))
    answers = keys.split_parts(cell)
    if all(re.fullmatch("[A-H]", answer) for answer in answers):
        return ItemRecord(code, Kind.SINGLE, answers=answers)
    kind = keys.infer_open_kind(answers)
    return ItemRecord(code, kind, answers=(cell.lower(),) if kind is Kind.TRUE_FALSE else answers)


def encode_column(table: Table, column: int) -> CategoricalColumn:
    return encode_cells(table.cells[column :: len(table.headers)])


def _read_wide_table(
    table: Table, items: Collection[str], group_columns: Collection[int]
) -> RawResponses:
    person_column = table.find_column(*(name for name in PERSON_HEADERS if name not in items))
    if person_column is None and len(encode_column(table, 0).labels) > max(len(table) / 2, 9):
        person_column = 0
    table, summaries = _remove_summary_rows(table, person_column)
    table, duplicates = _remove_duplicate_rows(table, person_column)
    position_columns = [table.find_column(name) for name in POSITION_HEADERS]
    columns, groupings, date_errors = {}, {}, {}
    ignored = []
    for column, header in enumerate(table.headers):
        key = "" if header in items else normalize_header(header)
        if column == person_column or column in position_columns:
            continue
        if column in group_columns or key in GROUPING_HEADERS:
            groupings[header] = encode_column(table, column)
        elif key in IGNORED_HEADERS:
            ignored.append(header)
        elif header:
            columns[header] = encode_column(table, column)
            if errors := table.find_date_errors(column, columns[header].labels):
                date_errors[header] = errors[0]
                raise_if_errors(errors if header in items else [], code="date_cell")
        elif column and any(table.get_texts(column)):  # column 0 may be an R or pandas row index
            message = _("{file}: column {number} has no name. Name it, or delete it.")
            raise InputError(
                message.format(file=table.name, number=column + 1), code="unnamed_column"
            )
    header_counts = Counter(table.headers)
    if repeated_headers := [name for name in columns if header_counts[name] > 1]:
        message = _(
            "{file} has more than one column called {names}. Its first row must give each "
            "column a name of its own."
        ).format(file=table.name, names=format_truncated_list(repeated_headers))
        raise InputError(message, code="duplicate_column")
    row_labels = _format_row_labels(table, range(len(table)))
    names = table.get_texts(person_column)
    persons = [name or label for name, label in zip(names, row_labels, strict=True)]
    row_counts = Counter(persons)
    repeated = [row_labels[row] for row, name in enumerate(persons) if row_counts[name] > 1]
    reports = (
        (ignored, _("Not read as items: {}.")),
        (summaries, _("Not read as pupils: {}.")),
        (duplicates, _("Counted once, since they repeat an earlier row exactly: {}.")),
        (repeated, _("These rows share a pupil with another row, and each counts: {}.")),
    )
    messages = [text.format(format_truncated_list(labels)) for labels, text in reports if labels]
    easiest, hardest, starts = (_read_positions(table, column) for column in position_columns)
    answers = RawResponses(table.name, persons, columns, groupings, easiest, hardest, starts)
    return replace(answers, messages=messages, row_labels=row_labels, date_errors=date_errors)


def _format_row_labels(table: Table, rows: Iterable[int]) -> list[str]:
    template = _("row {number}")
    return [template.format(number=table.get_row_label(row)) for row in rows]


def _remove_duplicate_rows(table: Table, person_column: int | None) -> tuple[Table, list[str]]:
    """Drop rows that equal an earlier row, id included. Also return the dropped rows' labels."""
    names = table.get_texts(person_column)
    row_counts = Counter(names)
    first_rows: dict[tuple[str, ...], int] = {}
    duplicates = []
    for row, name in enumerate(names):
        if name and 1 < row_counts[name] <= MAX_ROWS_PER_PERSON:
            cells = tuple(map(str.strip, table.get_row(row)))
            if first_rows.setdefault(cells, row) != row:
                duplicates.append(row)
    if not duplicates:
        return table, []
    retained = sorted(set(range(len(table))).difference(duplicates))
    return table.select_rows(retained), _format_row_labels(table, duplicates)


def _remove_summary_rows(table: Table, person_column: int | None) -> tuple[Table, list[str]]:
    """Return `table` without rows of totals or means, and the labels of those rows."""
    names = table.get_texts(person_column)
    summary_rows = [row for row, name in enumerate(names) if name.casefold() in SUMMARY_ROWS]
    if len(summary_rows) >= min(len(SUMMARY_ROWS), len(table)):
        summary_rows = []
    if not (summary_rows := sorted({*summary_rows, *find_aggregate_rows(table)})):
        return table, []
    person_rows = [row for row in range(len(table)) if row not in summary_rows]
    labels = [names[row] or table.get_row_label(row) for row in summary_rows]
    return table.select_rows(person_rows), labels


def _read_long_table(table: Table, group_columns: Collection[int]) -> RawResponses:
    """Read a table that has one row per response."""
    headers = (PERSON_HEADERS, ITEM_HEADERS, RESPONSE_HEADERS)
    indices = [table.require_column(*names) for names in headers]
    persons, items, answers = (encode_column(table, column) for column in indices)
    for column, id_column in zip(indices, (persons, items), strict=False):
        if "" in id_column.labels:
            row = int((id_column.codes == id_column.labels.index("")).argmax())
            message = table.format_cell_error(row, column, _("this cell must not be empty."))
            raise InputError(message, code="empty_cell")
    raise_if_errors(table.find_date_errors(indices[2], answers.labels), code="date_cell")
    item_count, person_count = shape = len(items.labels), len(persons.labels)
    if item_count * person_count > MAX_CELLS:
        message = _("{file} has {persons:,} pupils and {items:,} items: too many. Split it.")
        message = message.format(file=table.name, persons=person_count, items=item_count)
        raise InputError(message, code="too_many_cells")
    labels = [*answers.labels, ABSENT]
    grid = np.full(shape, len(answers.labels), dtype=np.min_scalar_type(len(labels)))
    grid[items.codes, persons.codes] = answers.codes
    message = _("another row gives this pupil a different answer to this item. Keep one.")
    _reject_rows(table, indices[2], grid[items.codes, persons.codes] != answers.codes, message)

    def reduce_rows(ids: CategoricalColumn, column: int, values: Integers, blank: int) -> Integers:
        """Return one of `values` per id. Non-blank rows with the same id must agree."""
        id_values = np.full(len(ids.labels), blank)
        is_filled = values != blank
        id_values[ids.codes[is_filled]] = values[is_filled]
        message = _("another row has a different value. Make them agree.")
        _reject_rows(table, column, is_filled & (id_values[ids.codes] != values), message)
        return id_values

    def collapse_positions(ids: CategoricalColumn, name: str) -> Integers | None:
        column = table.find_column(name)
        if column is None or (values := _read_positions(table, column)) is None:
            return None
        return reduce_rows(ids, column, values, UNSTATED)

    groupings = {}
    for column, header in enumerate(table.headers):
        if column in group_columns or normalize_header(header) in GROUPING_HEADERS:
            grouping = encode_column(table, column)
            blank = grouping.labels.index("") if "" in grouping.labels else len(grouping.labels)
            codes = reduce_rows(persons, column, grouping.codes, blank)
            groupings[header] = relabel_codes(codes, [*grouping.labels, ""])
    easiest, hardest, starts = (collapse_positions(persons, name) for name in POSITION_HEADERS)
    order: Sequence[int] = range(item_count)
    if (item_positions := collapse_positions(items, "position")) is not None:
        order = item_positions.argsort().tolist()
        if not np.array_equal(item_positions[order], np.arange(1, item_count + 1)):
            message = _("The positions in {file} must run from 1 to {last}, one for each item.")
            message = message.format(file=table.name, last=item_count)
            raise InputError(message, code="invalid_position")
    elif any(column is not None for column in (easiest, hardest, starts)):
        order = _infer_booklet_order(table.name, items.labels, grid != len(answers.labels))
    columns = {items.labels[item]: drop_unused_labels(grid[item], labels) for item in order}
    row_labels = _format_row_labels(table, np.unique(persons.codes, return_index=True)[1].tolist())
    result = RawResponses(table.name, persons.labels, columns, groupings, easiest, hardest, starts)
    return replace(result, row_labels=row_labels, declares_items=True)


def _infer_booklet_order(file_name: str, items: Sequence[str], has_row: Mask) -> Sequence[int]:
    """Return row order or natural id order, whichever makes each person's items contiguous."""
    for order in (list(range(len(items))), compute_natural_order(items)):
        if (np.diff(has_row[order], axis=0, prepend=False, append=False).sum(axis=0) <= 2).all():
            return order
    message = _(
        "{file} gives positions in a booklet, but not the booklet's order. Add a column "
        "called “position”, with each item's position."
    )
    raise InputError(message.format(file=file_name), code="unknown_item_order")


def _read_positions(table: Table, column: int | None) -> Integers | None:
    """Return the 1-based positions in `column`, or None if it is missing or empty."""
    if column is None:
        return None
    numbers = table.parse_integers(column)
    is_too_low = np.array([number is not None and number < 1 for number in numbers])
    _reject_rows(table, column, is_too_low, _("positions count from 1."))
    return np.array([number or UNSTATED for number in numbers]) if any(numbers) else None


def _reject_rows(table: Table, column: int, is_invalid: Mask, message: str) -> None:
    rows = is_invalid.nonzero()[0][:1000].tolist()
    errors = [table.format_cell_error(row, column, message) for row in rows]
    raise_if_errors(errors, code="invalid_rows")
