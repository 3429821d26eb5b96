"""Rewrite a CSV file or a workbook with some rows blank, so that row numbers do not change."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence

from btd_site.core.tables.table import Table
from btd_site.core.tables.writing import encode_xlsx

_VALID_SHEET_NAME = re.compile(r"[^\[\]:*?/\\'#]{1,31}")


def write_redacted(
    sheets: Sequence[Table], select_rows: Callable[[Table], Collection[int]]
) -> bytes:
    """`sheets` come from `read_sheets`. `select_rows` returns the row indexes to blank."""
    if sheets[0].is_delimited:
        output = io.StringIO()
        writer = csv.writer(output, delimiter=sheets[0].delimiter)
        writer.writerows(_iter_redacted_rows(sheets[0], select_rows(sheets[0])))
        return output.getvalue().encode()
    workbook = {}
    for number, sheet in enumerate(sheets, 1):
        name = sheet.name if _VALID_SHEET_NAME.fullmatch(sheet.name) else f"#{number}"
        rows = _iter_redacted_rows(sheet, select_rows(sheet))
        workbook[name] = [[sheet.dates.get(cell, cell) for cell in row] for row in rows]
    return encode_xlsx(workbook)


def _iter_redacted_rows(table: Table, indexes: Collection[int]) -> Iterator[Sequence[str]]:
    for index in range(len(table)):
        yield [""] * len(table.headers) if index in indexes else table.get_row(index)
