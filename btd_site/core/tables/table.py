"""A table of text cells, independent of the file format."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import parse_integer, parse_number
from btd_site.core.tables.dates import is_short_date
from btd_site.core.tables.number_formats import RoundedCell
from btd_site.core.tables.writing import Temporal, could_be_formula

MISSING_VALUES = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "–", "—"})


def normalize_header(header: str) -> str:
    """'Difficulty (logits)' and 'difficulty_logits' are one header."""
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_")


def _unescape_cell(cell: str) -> str:
    """Undo our formula escape ('=…), and the ="007" that preserves leading zeros."""
    if cell.startswith("'") and could_be_formula(cell):
        return cell[1:]
    return cell[2:-1] if re.fullmatch(r'="[^"]*"', cell) else cell


class SheetSource(NamedTuple):
    name: str
    row_offset: int  # added to the sheet's row numbers to keep `Table.row_numbers` unique


@dataclass(frozen=True)
class Table:
    name: str
    headers: Sequence[str]
    cells: Sequence[str]  # row after row, untrimmed; flat, to hold ten million cells
    row_numbers: Sequence[int]  # unique; for display, use `get_row_label`
    is_delimited: bool = True  # CSV or TSV, whose cells may be escaped
    unread_sheets: Sequence[str] = ()  # not empty
    dates: Mapping[str, Temporal] = field(default_factory=dict)  # a workbook's, by cell text
    row_sheets: Sequence[SheetSource] = ()  # for each row, if several sheets were read
    delimiter: str = ""  # of a CSV or TSV file
    lacks_number_formats: bool = False  # XLS or XLSB, where 25% is read as 0.25

    def __len__(self) -> int:
        return len(self.row_numbers)

    def select_rows(self, rows: Sequence[int]) -> Table:
        cells = [cell for row in rows for cell in self.get_row(row)]
        row_numbers = [self.row_numbers[row] for row in rows]
        row_sheets = [self.row_sheets[row] for row in rows] if self.row_sheets else ()
        return replace(self, cells=cells, row_numbers=row_numbers, row_sheets=row_sheets)

    def get_row(self, index: int) -> Sequence[str]:
        width = len(self.headers)
        return self.cells[index * width : (index + 1) * width]

    def get_row_label(self, row: int) -> str:
        """The row's number as a spreadsheet shows it, with its sheet if several were read."""
        if not self.row_sheets:
            return str(self.row_numbers[row])
        sheet = self.row_sheets[row]
        number = self.row_numbers[row] - sheet.row_offset
        return _("{number} of sheet “{sheet}”").format(number=number, sheet=sheet.name)

    def describe_unread_sheets(self) -> list[str]:
        message = _(
            "The sheet “{name}” has other columns, and was not read. To read it, give it the same "
            "headers or save it as a file of its own."
        )
        return [message.format(name=name) for name in self.unread_sheets]

    def find_column(self, *names: str) -> int | None:
        """Return the index of the first of the normalized headers `names` that is present."""
        keys = [normalize_header(header) for header in self.headers]
        for name in names:
            if keys.count(name) > 1:
                message = _("{file} has two columns called “{name}”. Remove one.")
                raise InputError(message.format(file=self.name, name=name), code="duplicate_column")
            if name in keys:
                return keys.index(name)
        return None

    def require_column(self, *names: str) -> int:
        if (column := self.find_column(*names)) is not None:
            return column
        message = _("{file} needs a column called “{name}”. Its columns are: {headers}.")
        headers = format_truncated_list(self.headers)
        message = message.format(file=self.name, name=names[0], headers=headers)
        raise InputError(message, code="missing_column")

    def get_texts(self, column: int | None) -> list[str]:
        """Return the trimmed cells of `column`, or empty strings if it is None."""
        if column is None:
            return [""] * len(self)
        cells = map(str.strip, self.cells[column :: len(self.headers)])
        if not self.is_delimited:
            return list(cells)
        return [_unescape_cell(cell) if cell and cell[0] in "'=" else cell for cell in cells]

    def parse_numbers(self, column: int | None) -> list[float | None]:
        return self._parse_column(column, parse_number, _("“{cell}” is not a number."))

    def parse_integers(self, column: int | None) -> list[int | None]:
        return self._parse_column(column, parse_integer, _("“{cell}” is not a whole number."))

    def find_date_errors(
        self, column: int, distinct_cells: Iterable[str] | None = None
    ) -> list[str]:
        """Report answers that became dates. `distinct_cells` avoids a scan of `column`."""
        dates = {
            cell
            for cell in (set(self.get_texts(column)) if distinct_cells is None else distinct_cells)
            if cell in self.dates or (self.is_delimited and is_short_date(cell, self.delimiter))
        }
        message = _(
            "“{cell}” is a date or a time, which is what a spreadsheet makes of 3/4 or 3:4. Format "
            "the column as text and type it again. Write a real date out, as in 4 March."
        )
        return [
            self.format_cell_error(row, column, message.format(cell=cell))
            for row, cell in enumerate(self.get_texts(column) if dates else ())
            if cell in dates
        ]

    def find_rounded_cells(self, column: int) -> dict[int, RoundedCell]:
        """By row: the numbers that a workbook displays with fewer digits than it stores."""
        cells = enumerate(self.cells[column :: len(self.headers)])
        return {row: cell for row, cell in cells if isinstance(cell, RoundedCell)}

    def format_cell_error(self, row: int, column: int, message: str) -> str:
        text, label = _("{file}, row {row}, {column}: {message}"), self.get_row_label(row)
        return text.format(file=self.name, row=label, column=self.headers[column], message=message)

    def format_row_error(self, row: int, message: str) -> str:
        text, label = _("{file}, row {row}: {message}"), self.get_row_label(row)
        return text.format(file=self.name, row=label, message=message)

    def _parse_column[Value](
        self, column: int | None, parse: Callable[[str], Value], message: str
    ) -> list[Value | None]:
        if column is None:
            return [None] * len(self)
        cells = self.get_texts(column)
        values: dict[str, Value | None] = {}
        for cell in (distinct_cells := set(cells)):
            with suppress(ValueError):
                values[cell] = None if cell.casefold() in MISSING_VALUES else parse(cell)
        if invalid_cells := distinct_cells - values.keys():
            errors = [
                self.format_cell_error(row, column, message.format(cell=cell[:40]))
                for row, cell in enumerate(cells)
                if cell in invalid_cells
            ]
            raise_if_errors(errors, code="invalid_number")
        return [values[cell] for cell in cells]
