import io
import zipfile

import pytest
import xlsxwriter

from btd_site.core import files
from btd_site.core.files import UserFile
from btd_site.core.tables import reading
from btd_site.core.tables.reading import read_table
from btd_site.core.tables.writing import encode_xlsx
from tests.support.errors import raises_input_error

EXPECTED_HEADERS = {"item", "difficulty_logits", "text"}
CLEAN = 'item,difficulty_logits,text\n007,-1.5,"12 ÷ 4, café"\n008,2,b\n'


def read_data(data, expected=EXPECTED_HEADERS):
    return read_table(UserFile("t.csv", data.encode() if isinstance(data, str) else data), expected)


def build_ods(rows):
    body = "".join(
        "<table:table-row>"
        + "".join(
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p>'
            "</table:table-cell>"
            for cell in row
        )
        + "</table:table-row>"
        for row in rows
    )
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Bank">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return output.getvalue()


ROWS = [["item", "difficulty_logits", "text"], ["007", -1.5, "12 ÷ 4, café"], ["008", 2, "b"]]
FILE_VARIANTS = {
    "clean": CLEAN,
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\nitem;difficulty_logits;text\n007;-1,5;12 ÷ 4, café\n008;2;b",
    "tabs": "Item\tDifficulty (logits)\t TEXT \r\n007\t−1.5\t12 ÷ 4, café\r\n008\t 2 \tb\r\n",
    "a title": "Item\nMade by, Year 7, on, Monday\n\n" + CLEAN,
    "many empty rows": ",,\n" * 50 + CLEAN + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "joined files": CLEAN.replace("008", "\ufeffitem,difficulty_logits,text\n008"),
    "protected zeros": CLEAN.replace("007", '="007"'),
    "xlsx": encode_xlsx({"Notes": [["Read me"]], "Bank": [["Bank"], [], *ROWS]}),
    "ods": build_ods(ROWS),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_give_the_same_table(variant):
    table = read_data(FILE_VARIANTS[variant])
    assert table.get_texts(table.require_column("item")) == ["007", "008"]
    assert table.parse_numbers(table.require_column("difficulty_logits")) == [-1.5, 2]
    assert table.get_texts(table.require_column("text")) == ["12 ÷ 4, café", "b"]


@pytest.mark.parametrize(
    ("text", "headers"),
    [
        (",Q1,Q2\nann,1,0\nbob,0,1", ["", "Q1", "Q2"]),
        ("Quiz\nFrage;Art\n1, 2, 3, 4?;text\n5, 6?;text", ["Frage", "Art"]),
        ("text\n1, 2, what?\n3, 4, what?", ["text"]),
    ],
)
def test_data_row_is_not_detected_as_the_header(text, headers):
    table = read_data(text)
    assert (table.headers, len(table)) == (headers, 2)


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert read_data("Title\n\nitem,text\na,b\n\nc,d").row_numbers == [4, 6]


def test_hidden_sheets_are_skipped():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        for name in ("Old", "Sums", "Shapes"):
            sheet = book.add_worksheet(name)
            sheet.write_column("A1", ["item", name])
        book.worksheets()[1].activate()
        book.worksheets()[0].hide()
    table = read_data(output.getvalue())
    assert (table.get_texts(0), table.unread_sheets) == (["Sums", "Shapes"], ())


def test_formula_error_is_not_read_as_an_empty_cell():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "difficulty_logits")
        sheet.write_formula("A2", "=1/0", value="#DIV/0!")
    with raises_input_error("invalid_number", "row 2", "#DIV/0!"):
        read_data(output.getvalue()).parse_numbers(0)


@pytest.mark.parametrize(
    ("data", "code", "value"),
    [
        ("", "empty_file", "t.csv"),
        (" ,\n,", "empty_file", "t.csv"),
        ("item,text\na,b,c", "too_many_cells", "row 2"),
        ('item,text\na,"b\nc,d', "invalid_csv", "row 2"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81", "invalid_encoding", "t.csv"),
        (FILE_VARIANTS["xlsx"][:900], "damaged_file", "t.csv"),
    ],
)
def test_unreadable_file_error_names_the_cause(data, code, value):
    with raises_input_error(code, value):
        read_data(data)


def test_huge_sparse_sheet_is_rejected_without_exhausting_memory():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "item")
        sheet.write("XFD1048576", "x")
    with raises_input_error("table_too_large"):
        read_data(output.getvalue())


@pytest.mark.parametrize(
    ("module", "limit", "data"),
    [
        (reading, "MAX_ROWS", CLEAN),
        (reading, "MAX_COLUMNS", CLEAN),
        (reading, "MAX_CELLS", CLEAN),
        (files, "MAX_FILE_BYTES", CLEAN),
        (files, "MAX_UNZIPPED_BYTES", FILE_VARIANTS["xlsx"]),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
def test_size_limits_are_enforced(monkeypatch, module, limit, data):
    monkeypatch.setattr(module, limit, 1)
    with raises_input_error("file_too_large" if module is files else "table_too_large"):
        read_data(data)
