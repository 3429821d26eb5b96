"""Write CSV and XLSX whose text cells cannot become formulas."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time, timedelta

lazy import xlsxwriter

from btd_site.core.numerals import is_number

Cell = str | int | float | None
Temporal = date | time | timedelta
Rows = Iterable[Sequence[Cell]]  # the header first
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\n")
DECIMALS = 6
MAX_CELL_LENGTH = 32_767  # characters, in XLSX


def format_csv(rows: Rows) -> str:
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(_format_csv_cell, row) for row in rows)
    return output.getvalue()


def encode_csv(rows: Rows) -> bytes:
    """For download: without the byte-order mark, Excel garbles accents."""
    return format_csv(rows).encode("utf-8-sig")


def encode_xlsx(sheets: Mapping[str, Iterable[Sequence[Cell | Temporal]]]) -> bytes:
    output = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    with xlsxwriter.Workbook(output, options | {"default_date_format": "yyyy-mm-dd"}) as book:
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for index, row in enumerate(rows):
                if index == 0:
                    sheet.set_column(0, len(row) - 1, 16)
                for column, cell in enumerate(row):
                    # write() would take "{=…}" for an array formula, whatever the options say.
                    write = sheet.write_string if isinstance(cell, str) else sheet.write
                    if isinstance(cell, str) and cell.endswith("</r>"):
                        cell += " "  # or the library would copy <r>…</r> into the file as XML
                    if not _is_blank(cell):
                        write(index, column, cell, bold if index == 0 else None)
    return output.getvalue()


def could_be_formula(text: str) -> bool:
    """Return True if CSV needs a leading apostrophe for a spreadsheet to read `text` as text."""
    unescaped = text.lstrip("'")
    return unescaped.startswith(FORMULA_PREFIXES) and not is_number(unescaped)


def _is_blank(cell: Cell | Temporal) -> bool:
    return not math.isfinite(cell) if isinstance(cell, float) else cell in ("", None)


def _format_csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, float):
        return f"{cell:z.{DECIMALS}f}" if math.isfinite(cell) else None
    if not isinstance(cell, str):
        return cell
    # csv leaves a lone CR unquoted, and a spreadsheet would start a row there.
    text = cell.replace("\r\n", "\n").replace("\r", "\n") if "\r" in cell else cell
    return "'" + text if could_be_formula(text) else text
