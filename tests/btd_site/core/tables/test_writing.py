import csv
import io
import zipfile

import pytest

from btd_site.core.files import UserFile
from btd_site.core.tables.reading import read_table
from btd_site.core.tables.writing import encode_csv, encode_xlsx, format_csv

TEXTS = ["=1+1", "+A1", "-x", "@SUM(A1)", "'=1", "'-ing'", "{=1}", '="7"', "-2", "<r><f>1</f></r>"]


def test_no_csv_cell_can_become_a_formula():
    written = format_csv([[text] for text in [*TEXTS, "a\r=1", "\r=1"]])
    cells = [row[0] for row in csv.reader(io.StringIO(written, newline=None))]
    assert [cell for cell in cells if cell.lstrip()[0] in "=+-@"] == ["-2"]


def test_no_xlsx_cell_can_become_a_formula():
    archive = zipfile.ZipFile(io.BytesIO(encode_xlsx({"Bank": [[text] for text in TEXTS]})))
    assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("write", [encode_csv, lambda rows: encode_xlsx({"Bank": rows})])
def test_escaped_text_round_trips_and_nan_reads_as_empty(write):
    rows = [["text", "figure"], *([text, float("nan")] for text in TEXTS)]
    table = read_table(UserFile("bank", write(rows)), {"text"})
    assert table.get_texts(0) == TEXTS
    assert set(table.get_texts(1)) == {""}
