"""Read CSV, TSV, XLSX and ODS files."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, time, timedelta
from functools import cache
from itertools import chain, islice

lazy from python_calamine import CalamineError, CalamineSheet, CellError

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import serialize_number
from btd_site.core.tables.cell_styles import SheetFormats, read_number_formats
from btd_site.core.tables.memory_check import fits_in_memory, iter_visible_sheets
from btd_site.core.tables.number_formats import NumberFormat
from btd_site.core.tables.table import SheetSource, Table, normalize_header
from btd_site.core.tables.writing import Temporal

MAX_ROWS = 5_000_000  # long-format responses have a row for each answer
MAX_COLUMNS = 100_010  # a column for each item of the largest bank, and a few more
MAX_CELLS = 50_000_000
HEADER_SEARCH_ROWS = 30
DELIMITERS = ",;\t|"

Row = list[str]


def read_table(
    file: UserFile,
    expected: Collection[str],
    stop_at: int | None = None,
    *,
    reports_unread: bool = False,
) -> Table:
    """Return the rows under the header, which the normalized names `expected` help to locate.

    Reading stops at `stop_at` rows, for a caller that rejects that many.

    A workbook's sheets with the same headers are concatenated. A sheet with other headers that may
    hold the caller's data is an InputError, unless `reports_unread` is true: the caller then shows
    `Table.describe_unread_sheets()` to the user.
    """
    if is_workbook(file):
        return _read_workbook(file, expected, stop_at, reports_unread)
    rows, delimiter = _read_text(file, expected)
    return replace(_build_table(file.name, rows, expected, stop_at), delimiter=delimiter)


def read_sheets(file: UserFile, expected: Collection[str]) -> list[Table]:
    """Return each visible sheet whole: its titles, header and blank rows are rows too."""
    if not is_workbook(file):
        rows, delimiter = _read_text(file, expected)
        return [replace(_build_whole_table(file.name, list(rows), expected), delimiter=delimiter)]
    sheets = [sheet for sheet in _iter_sheets(file) if sheet.height]
    formats = read_number_formats(file, {sheet.name: sheet.end or (0, 0) for sheet in sheets})
    tables, dates = [], dict[str, Temporal]()
    for sheet in sheets:
        rows = _iter_sheet_rows(sheet, dates, formats.get(sheet.name, {}))
        table = _build_whole_table(sheet.name, list(rows), expected)
        tables.append(replace(table, is_delimited=False, dates=dates))
    return tables


def _build_whole_table(name: str, rows: Sequence[Row], expected: Collection[str]) -> Table:
    width = max([1, *map(len, rows)])
    if width * len(rows) > MAX_CELLS:
        raise _build_size_error(name)
    padded = [row + [""] * (width - len(row)) for row in rows]
    top = _get_top_rows(padded)
    header = top[_find_header_index(top, expected)] if top else [""] * width
    return Table(name, header, list(chain.from_iterable(padded)), range(1, len(rows) + 1))


def _read_text(file: UserFile, expected: Collection[str]) -> tuple[Iterator[Row], str]:
    """Return the rows and the delimiter."""
    text = file.decode_text()
    if text.startswith("```"):  # a Markdown code fence
        text = "\n" + text.partition("\n")[2].rstrip().removesuffix("```")
    sample = text[: csv.field_size_limit()]
    delimiter = max(DELIMITERS, key=lambda candidate: _score_delimiter(sample, candidate, expected))
    return _iter_text_rows(file.name, text, delimiter), delimiter


def is_workbook(file: UserFile) -> bool:
    return file.is_zip or file.data.startswith(b"\xd0\xcf\x11\xe0")  # the second is XLS


def _build_table(
    name: str, rows: Iterator[Row], expected: Collection[str], stop_at: int | None
) -> Table:
    numbered = enumerate(rows, start=1)
    top = list(islice((pair for pair in numbered if _count_filled(pair[1])), HEADER_SEARCH_ROWS))
    if not top:
        raise InputError(_("{name} is empty.").format(name=name), code="empty_file")
    header_index = _find_header_index([row for _number, row in top], expected)
    header = top[header_index][1]
    width = max(index for index, cell in enumerate(header) if cell.strip()) + 1
    if width > MAX_COLUMNS:
        raise _build_size_error(name)
    header = header[:width]
    cells: list[str] = []
    row_numbers: list[int] = []
    max_rows = min(MAX_ROWS, MAX_CELLS // width)
    for number, row in chain(top[header_index + 1 :], numbered):
        if not any(map(str.strip, row)):
            continue
        if len(row) != width:
            if _count_filled(row[width:]):
                message = _(
                    "{name}, row {row} has more cells than the header has names. Name every "
                    "column, and put quotes around a cell that holds a comma."
                )
                raise InputError(message.format(name=name, row=number), code="too_many_cells")
            row = row[:width] + [""] * (width - len(row))
        # Concatenated files repeat the header, possibly after a byte-order mark.
        if row[-1] == header[-1] and [row[0].lstrip("\ufeff"), *row[1:]] == header:
            continue
        if len(row_numbers) == max_rows:
            raise _build_size_error(name)
        cells += row
        row_numbers.append(number)
        if len(row_numbers) == stop_at:
            break
    return Table(name, [cell.strip() for cell in header], cells, row_numbers)


def _count_filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _count_expected(row: Row, expected: Collection[str]) -> int:
    return len({key for cell in set(row) if (key := normalize_header(cell)) in expected})


def _find_header_index(top: Sequence[Row], expected: Collection[str]) -> int:
    """Return the row with the most `expected` headers, or the first too wide to be a title."""
    widths = [_count_filled(row) for row in top]
    matches, max_width = [_count_expected(row, expected) for row in top], max(widths)
    for index, width in enumerate(widths):
        # A single match is ignored in a title, and in a row no wider than an earlier one.
        is_narrow = 2 * width < max_width or width <= max(widths[:index], default=0)
        if matches[index] == 1 and is_narrow:
            matches[index] = 0
    if any(matches):
        return max(range(len(top)), key=lambda index: (matches[index], widths[index]))
    return next(index for index, width in enumerate(widths) if width > max_width / 2 - (width > 1))


def _get_top_rows(rows: Iterable[Row]) -> list[Row]:
    top: list[Row] = []
    with suppress(csv.Error):
        top.extend(islice(filter(_count_filled, rows), HEADER_SEARCH_ROWS))
    return top


def _score_delimiter(text: str, delimiter: str, expected: Collection[str]) -> tuple[int, ...]:
    """Return a sort key that is larger if `delimiter` gives a table with `expected` headers."""
    if not (top := _get_top_rows(_parse_csv(text, delimiter, strict=False))):
        return 0, False, 0, 0
    rows = top[_find_header_index(top, expected) :]
    width, aligned_count = _count_filled(rows[0]), sum(len(row) == len(rows[0]) for row in rows)
    return _count_expected(rows[0], expected), width > 1, aligned_count, width


def _build_size_error(name: str) -> InputError:
    message = _("{name} has over {rows:,} rows, {columns:,} columns or {cells:,} cells. Split it.")
    message = message.format(name=name, rows=MAX_ROWS, columns=MAX_COLUMNS, cells=MAX_CELLS)
    return InputError(message, code="table_too_large")


def _parse_csv(text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    # A StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _iter_text_rows(name: str, text: str, delimiter: str) -> Iterator[Row]:
    if not text.strip(DELIMITERS + " \r\n"):
        return
    if text.count(delimiter) > MAX_CELLS or text.count("\n") > 2 * MAX_ROWS:
        raise _build_size_error(name)
    row_count = 0
    try:
        for row in _parse_csv(text, delimiter, strict=True):
            row_count += 1
            yield row
    except csv.Error:
        message = _(
            "{name}, row {row}: a cell is too long, or its quotation marks do not pair up. "
            "Open the file in a spreadsheet and save it again."
        )
        raise InputError(message.format(name=name, row=row_count + 1), code="invalid_csv") from None


def _read_workbook(
    file: UserFile, expected: Collection[str], stop_at: int | None, reports_unread: bool
) -> Table:
    """Read the first sheet with the most `expected` headers, and all with the same headers."""
    sheets: list[tuple[CalamineSheet, list[Row]]] = []
    cell_count = 0
    for sheet in _iter_sheets(file):
        cell_count += sheet.total_height * sheet.total_width
        if cell_count > MAX_CELLS:
            raise _build_size_error(file.name)
        if sheet.height and (top := _get_top_rows(_iter_sheet_rows(sheet, {}, {}))):
            sheets.append((sheet, top[_find_header_index(top, expected) :]))
    if not sheets:
        raise InputError(_("{name} is empty.").format(name=file.name), code="empty_file")
    main_sheet, main_top = max(sheets, key=lambda pair: _count_expected(pair[1][0], expected))
    header_keys = _sort_header_keys(main_top[0])
    formats = read_number_formats(file, {sheet.name: sheet.end or (0, 0) for sheet, _top in sheets})
    tables, unread, dates = dict[str, Table](), [], dict[str, Temporal]()
    for sheet, top in sheets:
        if _sort_header_keys(top[0]) == header_keys:
            name = file.name
            if len(sheets) > 1:
                name = _("{file}, sheet “{sheet}”").format(file=name, sheet=sheet.name)
            rows = _iter_sheet_rows(sheet, dates, formats.get(sheet.name, {}))
            tables[sheet.name] = _build_table(name, rows, expected, stop_at)
        elif reports_unread or not _is_data_sheet(top, main_top[0], expected):
            unread.append(sheet.name)
        else:
            message = _(
                "{file}: the sheets “{first}” and “{second}” have different columns, so they "
                "cannot be read together. Give them the same headers, or hide the sheet that "
                "should not be read."
            ).format(file=file.name, first=main_sheet.name, second=sheet.name)
            raise InputError(message, code="incompatible_sheets")
    table = replace(_join_tables(tables), name=file.name, is_delimited=False, dates=dates)
    if stop_at is not None and len(table) > stop_at:
        table = table.select_rows(range(stop_at))
    return replace(table, unread_sheets=tuple(unread), lacks_number_formats=not formats)


def _sort_header_keys(header: Row) -> list[str]:
    return sorted(normalize_header(cell) for cell in header if cell.strip())


def _is_data_sheet(top: Sequence[Row], header: Row, expected: Collection[str]) -> bool:
    """Whether `top` starts with an expected header, or could be more rows under `header`."""
    if _count_expected(top[0], expected):
        return len(top) > 1
    return _count_filled(top[0]) == _count_filled(header) and sum(map(_count_filled, top)) > 1


def _join_tables(tables: Mapping[str, Table]) -> Table:
    """Concatenate `tables`, which are keyed by sheet name, aligning their columns by header."""
    filled = {name: table for name, table in tables.items() if len(table)}
    if len(filled) < 2:
        return next(iter((filled or tables).values()))
    sheet_columns = [_index_columns(table.headers) for table in filled.values()]
    headers: dict[tuple[str, int], str] = {}
    for table, columns in zip(filled.values(), sheet_columns, strict=True):
        for key, index in columns.items():
            headers.setdefault(key, table.headers[index])
    cells: list[str] = []
    row_numbers: list[int] = []
    row_sheets: list[SheetSource] = []
    for (name, table), columns in zip(filled.items(), sheet_columns, strict=True):
        aligned = [""] * (len(table) * len(headers))
        for index, key in enumerate(headers):
            if key in columns:  # only a column with no header can be absent
                aligned[index :: len(headers)] = table.cells[columns[key] :: len(columns)]
        cells += aligned
        source = SheetSource(name, row_numbers[-1] if row_numbers else 0)
        row_numbers += [source.row_offset + number for number in table.row_numbers]
        row_sheets += [source] * len(table)
    return Table("", list(headers.values()), cells, row_numbers, row_sheets=row_sheets)


def _index_columns(headers: Sequence[str]) -> dict[tuple[str, int], int]:
    """Map (header key, occurrence of that key) to the column index."""
    occurrences = Counter[str]()
    columns = {}
    for index, key in enumerate(map(normalize_header, headers)):
        occurrences[key] += 1
        columns[key, occurrences[key]] = index
    return columns


def _iter_sheets(file: UserFile) -> Iterator[CalamineSheet]:
    if file.is_zip:
        file.open_archive()  # rejects a zip bomb
    if not fits_in_memory(file.data):
        message = _("{name} unpacks to far more than its size suggests. Save it as CSV.")
        raise InputError(message.format(name=file.name), code="file_too_large")
    try:
        yield from iter_visible_sheets(file.data)
    except BaseException as error:  # a Rust panic is not an Exception
        is_unreadable = isinstance(error, CalamineError | OSError)
        if not is_unreadable and type(error).__name__ != "PanicException":
            raise
        if "limit exceeded" in str(error):
            raise _build_size_error(file.name) from None
        message = _(
            "{name} is not a spreadsheet that can be read. Save it as XLSX or CSV, with no "
            "password."
        )
        raise InputError(message.format(name=file.name), code="invalid_spreadsheet") from None


def _iter_sheet_rows(
    sheet: CalamineSheet, dates: dict[str, Temporal], formats: SheetFormats
) -> Iterator[Row]:
    """The cells that are dates or times are also added to `dates`."""
    numbers: dict[float, str] = {}  # a cache: responses have few distinct values

    def format_cell(cell: object) -> str:
        if isinstance(cell, float):
            return numbers.get(cell) or numbers.setdefault(cell, serialize_number(cell))
        if isinstance(cell, CellError):
            return cell.value  # #REF! is not an empty cell
        if isinstance(cell, (date, time, timedelta)):
            dates[str(cell)] = cell
        return str(cell).replace("\0", "")  # which PostgreSQL cannot store

    format_value = cache(NumberFormat.format_value)
    first_column = sheet.start[1] if sheet.start else 0  # iter_rows omits empty columns, not rows
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for row_index, row in enumerate(rows):
        cells = list(map(format_cell, row))
        for index, number_format in enumerate(formats.get(row_index, [])[first_column:]):
            value = row[index]
            if number_format and isinstance(value, int | float) and not isinstance(value, bool):
                cells[index] = format_value(number_format, value)
        yield cells
