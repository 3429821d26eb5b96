"""Keys and answers that are numbers: separators, cell formats and accidental dates."""

import io
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from btd_site.cli import main
from btd_site.core.files import UserFile
from btd_site.core.tables.reading import read_table
from itembank.formats.quiz.gift import write_gift
from itembank.formats.quiz.moodle_xml import write_moodle_xml
from itembank.formats.quiz.qti_package import write_qti
from itembank.formats.responses.reading import read_key
from itembank.formats.spreadsheet.reading import read_bank_table
from itembank.formats.worksheet.reading import read_worksheet
from itembank.irt.scale import Unit
from itembank.marking import is_correct_answer, score_answer
from itembank.records import BankContents, ItemRecord, Kind
from tests.support.errors import raises_input_error


def read_csv_bank(text):
    return read_bank_table(UserFile("bank.csv", text.encode())).items


def make_xlsx(rows):
    """A tuple is a value with its number format. The table starts at B3, on the second sheet."""
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Bank & key")
        for row_index, row in enumerate(rows, 2):
            for column_index, cell in enumerate(row, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(row_index, column_index, value, book.add_format({"num_format": code}))
    return UserFile("bank.xlsx", output.getvalue())


def make_ods(value_type, value, displayed):
    """Two equal rows of two equal cells, stored as repeats, after an empty row and column."""
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    header = "".join(
        f'<table:table-cell office:value-type="string"><text:p>{name}</text:p></table:table-cell>'
        for name in ("text", "answer")
    )
    content = f"""<office:document-content {namespaces}><office:body><office:spreadsheet>
        <table:table table:name="Bank"><table:table-row><table:table-cell/></table:table-row>
        <table:table-row><table:table-cell/>{header}</table:table-row>
        <table:table-row table:number-rows-repeated="2"><table:table-cell/><table:table-cell
        table:number-columns-repeated="2" office:value-type="{value_type}" office:value="{value}"
        ><office:annotation><text:p>See 1/7</text:p></office:annotation><text:p>{displayed}</text:p
        ></table:table-cell></table:table-row></table:table></office:spreadsheet></office:body>
        </office:document-content>"""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    return UserFile("bank.ods", output.getvalue())


@pytest.mark.parametrize(
    ("kind", "key", "correct", "incorrect"),
    [
        (Kind.TEXT, "1,250", ["1250", "1,250", "1 250"], ["1.25", "1.250", "1,25"]),
        (Kind.NUMBER, "-12,500", ["-12500", "−12,500"], ["-12.5"]),
        (Kind.TEXT, "0,125", ["0.125"], ["125"]),
        (Kind.TEXT, "$1,250", ["1250", "$1250", "$1,250.00"], ["1.25", "$1.25", "€1250"]),
        (Kind.TEXT, "-£5.00", ["-5", "-£5", "£-5"], ["5", "£5"]),
        (Kind.TEXT, "1,250 kg", ["1250 kg", "1,250kg"], ["1.25 kg", "1250", "1250 g"]),
        (Kind.TEXT, "25.0%", ["25%", "25 %", "25,0%"], ["0.25", "25", "2.5%"]),
        (Kind.TEXT, "7A", ["7a"], ["07A", "7.0A"]),
        (Kind.NUMBER, "3.5", ["£3.50", "3,50 €"], ["3.5%", "3.5 cm", "£35"]),
    ],
)
def test_a_number_is_marked_by_its_value_and_unit(kind, key, correct, incorrect):
    item = ItemRecord("Q", kind, answers=(key,))
    assert [
        answer for answer in [*correct, *incorrect] if is_correct_answer(item, answer)
    ] == correct


def test_a_part_may_have_a_thousands_separator():
    item = ItemRecord("Q", Kind.PARTS, answers=("1,250", "4"))
    assert [score_answer(item, answer) for answer in ("1250; 4", "1.25; 4")] == [2, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('text,answer\nA?,"1,250"', "1,250"),
        ('text,kind,answer\nA?,number,"1,250"', "1250"),
        ('text,kind,answer\nA?,number,"1,250,000.5"', "1250000.5"),
        ("text,kind,answer\nA?,number,£3.50", "3.50"),
        ("text;answer\nA?;3,142\nB?;0,5", "3.142"),
        ("text;answer\nA?;1,250 kg | 1250 g\nB?;2,5 kg", "1.250 kg"),
        ("text;answer\nA?;1,250\nB?;0.5", "1,250"),
        ("text;answer\nA?;3.142", "3.142"),
        ('text,answer,choices\nA?,"1,250",\nB?,"1,3",x | y | z', "1,250"),
    ],
)
def test_comma_is_resolved_by_file_convention(text, expected):
    assert read_csv_bank(text)[0].answers[0] == expected


@pytest.mark.parametrize(
    "text",
    [
        "text;answer\nA?;1,250",
        "text;answer\nA?;1.250\nB?;0,5",
        "text;answer\nA?;1,250\nB?;0,5\nC?;0.5",
        'text,answer\nA?,"1,250"\nB?,"0,5"',
    ],
)
def test_ambiguous_separator_is_rejected(text):
    with raises_input_error("invalid_rows", "row 2, answer:", "thousands", " 1250 "):
        read_csv_bank(text)


def test_key_file_validates_separators_and_rounding():
    assert read_key(UserFile("key.csv", b"item;key\nq1;3,142\nq2;0,5"))["q1"].answers == ("3.142",)
    with raises_input_error("invalid_key", "row 2, key:", "thousands"):
        read_key(UserFile("key.csv", b"item;key\nq1;1,250"))
    with raises_input_error("invalid_key", "shows 0.33"):
        read_key(make_xlsx([["item", "key"], ["q1", (1 / 3, "0.00")]]))


def test_btd_score_marks_thousands_by_a_key_file(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("booklet.csv").write_text("item,difficulty_logits\nq1,-1\nq2,-0.3\nq3,0.3\nq4,1\n")
    Path("key.csv").write_text('item,key\nq1,"1,250"\nq2,"12,500"\nq3,4\nq4,9\n')
    Path("answers.csv").write_text("person,q1,q2,q3,q4\nAnn,1250,12500,4,0\nBo,1.25,12.5,4,0\n")
    Path("totals.csv").write_text("person,score\nAnn,3\nBo,1\n")
    main(["score", "booklet.csv", "totals.csv", "--fixed"])
    expected = capsys.readouterr().out
    main(["score", "booklet.csv", "answers.csv", "--fixed", "--key", "key.csv"])
    assert capsys.readouterr().out == expected
    assert len(expected.splitlines()) == 3


@pytest.mark.parametrize("export", [write_gift, write_moodle_xml, write_qti])
def test_a_quiz_export_keeps_the_value_of_a_stored_thousands_key(export):
    bank = BankContents((ItemRecord("q1", Kind.NUMBER, "How many?", answers=("1,250",)),))
    data = export(bank).data
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        data = b"".join(map(archive.read, archive.namelist()))
    assert (b"1250" in data, b"1.250" in data) == (True, False)


def test_a_tolerance_applies_to_a_key_with_a_separator_or_a_currency_sign():
    first, second = read_csv_bank('text,answer,tolerance\nA?,"1,250",10\nB?,£3.50,0.05')
    assert (is_correct_answer(first, "1255"), is_correct_answer(first, "1261")) == (True, False)
    assert (is_correct_answer(second, "£3.55"), is_correct_answer(second, "3.6")) == (True, False)


def test_a_worksheet_with_decimal_commas_reports_an_ambiguous_key():
    questions = "1. What is pi?\n2. What is a half?\n\nAnswers\n"
    (error,) = read_worksheet(questions + "1. 3,142\n2. 0,5").errors
    assert error.startswith("Question 1: “3,142” could be thousands or a decimal")
    assert not read_worksheet(questions + "1. 3,142\n2. 0.5").errors


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (0.25, "0%", "25%"),
        (0.07, "0.00%", "7.00%"),
        (25, '0"%"', "25%"),
        (3.5, '"£"#,##0.00', "£3.50"),
        (-1250, "#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", "-€1250.00"),
        (3.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$3.50"),
        (0.75, "# ?/?", "3/4"),
        (-4 / 3, "# ??/??", "-1 1/3"),
        (1.5, "?/?", "3/2"),
        (0.5, "# ?/8", "4/8"),
        (2, "# ?/?", "2"),
        (2.5, "0.00", "2.50"),
        (2.5, "[$-409]0.0#", "2.5"),
        (7, "000", "007"),
        (1250, "#,##0", "1250"),
        (1250, "0.00E+00", "1250"),
        (5, '0" cm"', "5"),
        (15, '0"/20"', "15"),
        (0.1 + 0.2, "0.0", "0.3"),
    ],
)
def test_an_xlsx_key_is_read_as_its_cell_displays_it(value, code, expected):
    file = make_xlsx([["item", "text", "answer"], ["q1", "How much?", (value, code)]])
    assert read_bank_table(file).items[0].answers == (expected,)
    assert read_key(file)["q1"].answers == (expected,)


@pytest.mark.parametrize(
    ("value_type", "value", "displayed", "expected"),
    [
        ("percentage", 0.25, "25,00 %", "25.00%"),
        ("currency", 1250, "1.250 €", "€1250"),
        ("float", 1.25, "1,250", "1.250"),
        ("float", 1250, "1,250", "1250"),
        ("float", 1.75, "1 3/4", "1 3/4"),
        ("float", 7, "007", "007"),
        ("float", 0.1, "0,1", "0.1"),
        ("float", 1250, "1.25E+03", "1250"),
    ],
)
def test_an_ods_key_is_read_as_its_cell_displays_it(value_type, value, displayed, expected):
    items = read_bank_table(make_ods(value_type, value, displayed)).items
    assert [item.answers for item in items] == [(expected,)] * 2


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ((1 / 3, "0.00"), "shows 0.33 but holds 0.333333333333333"),
        ((0.125, "0%"), "shows 13% but holds 12.5%"),
        ((0.3, "# ?/?"), "shows 2/7 but holds 0.3"),
    ],
)
def test_key_rounded_by_cell_format_is_rejected(cell, message):
    with raises_input_error("invalid_rows", "row 4, answer:", message):
        read_bank_table(make_xlsx([["text", "answer"], ["How much?", cell]]))


def test_xls_decimal_key_with_unknown_format_is_rejected():
    file = UserFile.from_path(Path(__file__).with_name("percent_key.xls"))  # keys 4 and 25%
    with raises_input_error("invalid_rows", "XLSX") as raised:
        read_bank_table(file)
    assert str(raised.value).startswith("percent_key.xls, row 3, answer:")


def test_rounded_key_within_tolerance_is_accepted():
    rows = [["text", "answer", "tolerance"], ["A third?", (1 / 3, "0.00"), 0.01]]
    assert is_correct_answer(read_bank_table(make_xlsx(rows)).items[0], "0.33")


def test_difficulty_is_read_at_full_precision():
    file = make_xlsx([["item", "difficulty"], [(7, "000"), (-1.23456, "0.0")]])
    (item,) = read_bank_table(file, Unit.LOGIT).items
    assert (item.code, item.difficulty) == ("007", -1.23456)


def test_response_cells_preserve_percent_and_fraction_formats():
    row = ["Ann", (0.25, "0%"), (0.125, "0%"), (0.75, "# ?/?"), (1, "0")]
    table = read_table(make_xlsx([["name", "q1", "q2", "q3", "q4"], row]), {"name"})
    assert list(table.cells) == ["Ann", "25%", "12.5%", "3/4", "1"]


@pytest.mark.parametrize(
    "key",
    [
        *("03. Apr", "01-lut", "3月4日", "3월 4일", "04-févr.", "04.мар", "03/abr", "3.huhti"),
        *("sty.16", "janv-16", "Jan 16", "12. Dez", "4-MAR", "03-Nis", "03.IV", "04-มี.ค."),
    ],
)
def test_localized_date_key_is_rejected(key):
    with raises_input_error("invalid_rows", "row 2, answer:", "is a date"):
        read_csv_bank(f"text;answer\nHow much?;{key}")


@pytest.mark.parametrize(
    "key",
    [
        "4 March",
        "3. Mai",
        "12-bit",
        "3-fold",
        "carbon-14",
        "COVID-19",
        "3/day",
        "1-ii",
        "01. Add it",
    ],
)
def test_date_like_key_is_accepted(key):
    assert read_csv_bank(f"text;answer\nWhich?;{key}")[0].answers == (key,)
