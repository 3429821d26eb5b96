import io
from datetime import date, time, timedelta

import pytest
import xlsxwriter

from btd_site.core.files import UserFile
from btd_site.core.tables.writing import encode_xlsx
from itembank.formats.spreadsheet.reading import read_bank_table, read_booklet_table
from itembank.irt.scale import BRYTES_PER_LOGIT, Unit
from itembank.records import ItemRecord, Kind
from tests.support.errors import raises_input_error


def make_csv(text):
    return UserFile("bank.csv", text.encode())


def read_csv(text, unit=None, roles=None):
    return read_bank_table(make_csv(text), unit, roles)


def test_reads_the_bank_columns():
    contents = read_csv(
        "item,difficulty_logits,se_logits,topic,text,answer\n007,-1.5,.2,Sums,$1+1$,2\nb,,,,,\n"
    )
    assert contents.items == (
        ItemRecord(
            "007", Kind.NUMBER, "$1+1$", (), ("2",), topic="Sums", difficulty=-1.5,
            standard_error=0.2,
        ),
        ItemRecord("b"),
    )  # fmt: skip
    assert contents.warnings == ()
    assert "tags" not in contents.provided_fields


@pytest.mark.parametrize(
    "header", ["Difficulty (brytes)", "measure_in_brytes", "Brytes", "BRYTE DIFFICULTY"]
)
def test_header_unit_overrides_unit_argument(header):
    (item,) = read_csv(f"item,{header},SE\na,5,1\n", Unit.LOGIT).items
    assert item.difficulty == pytest.approx(5 / BRYTES_PER_LOGIT)
    assert item.standard_error == pytest.approx(1 / BRYTES_PER_LOGIT)


def test_difficulty_without_unit_is_rejected():
    with raises_input_error("missing_unit", field="unit"):
        read_csv("item,difficulty\na,1\n")
    assert read_csv("item,difficulty\na,1\n", Unit.LOGIT).items[0].difficulty == 1


@pytest.mark.parametrize(
    "table",
    [
        "text,choice_a,choice_b,choice_c,answer\nPick,x,y,z,B",
        "Question,A,B,C,Correct answer\nPick,x,y,z,b)",
        "stem,Option 1,Option 2,Option 3,key\nPick,x,y,z,2",
        "text,choices,answer\nPick,x | y | z,Y",
        "text,choices,answer\nPick,x;y;z,B",
        'text,options,answer\nPick,"A) x\nB) y\nC) z",B',
    ],
)
def test_choices_are_read_in_common_layouts(table):
    (item,) = read_csv(table).items
    assert (item.kind, item.choices, item.answers) == (Kind.SINGLE, ("x", "y", "z"), ("B",))


def test_numeric_key_matches_choice_text_before_position():
    assert read_csv("text,A,B,C,answer\n1+1,2,3,4,2").items[0].answers == ("A",)


@pytest.mark.parametrize(
    ("answer", "kind", "answers"),
    [
        ('"−1,50"', Kind.NUMBER, ("-1.50",)),
        ('"1,000"', Kind.TEXT, ("1,000",)),
        ("1/2 | 0.5", Kind.TEXT, ("1/2", "0.5")),
        ("|x|", Kind.TEXT, ("|x|",)),
        ("TRUE", Kind.TRUE_FALSE, ("true",)),
        ("", Kind.TEXT, ()),
    ],
)
def test_kind_is_inferred_from_answer(answer, kind, answers):
    (item,) = read_csv(f"text,answer\nWhat?,{answer}").items
    assert (item.kind, item.answers) == (kind, answers)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("item,difficulty_logits\na,1\na,2", "row 3, item: “a” is already in row 2"),
        ("item,difficulty_logits\na,1\n,2", "row 3, item: the item has no id"),
        ("item,difficulty_logits\na,9999", "row 2, difficulty_logits: 9999 is beyond"),
        ("item,difficulty_logits,se\na,1,-1", "row 2: the standard error"),
        ("text,A,B,answer\nPick,x,y,C", "row 2, answer: “C” names none of the choices"),
        ("text,A,B,C,answer\nPick,x,,z,A", "row 2, B: this choice is empty"),
        ("text,kind,answer\nWhat?,number,two", "row 2: the answer must be a number"),
        ("text,status\nWhat?,rejected", "row 2, status: “rejected” is not one of"),
    ],
)
def test_invalid_row_error_names_row_and_cause(table, message):
    with raises_input_error("invalid_rows", message):
        read_csv(table)


@pytest.mark.parametrize(
    ("table", "code", "value"),
    [
        ("item,text,text\na,b,c", "duplicate_column", "“text”"),
        ("item,difficulty_logits\na,hard", "invalid_number", "row 2, difficulty_logits: “hard”"),
        ("item,difficulty_logits\n", "no_items", "bank.csv"),
        ("Frage,Antwort\nWas?,2", "missing_column", "“text”"),
    ],
)
def test_unreadable_table_is_rejected(table, code, value):
    with raises_input_error(code, value):
        read_csv(table)


@pytest.mark.parametrize(
    "table",
    [
        "item,a,b\nq,1.2,0.5",
        "item,text,answer,a,b,c\nq,What?,2,1.213,0.514,0.201",
        "item,difficulty_logits,discrimination\nq,0.5,1.2",
        "item,difficulty_logits,guessing\nq,0.5,0.2",
        "ID,MODEL,PAR1,PAR2\nq,2PL,1.2,0.5",
    ],
)
def test_non_rasch_parameters_are_rejected(table):
    with raises_input_error("unsupported_model", field="columns"):
        read_csv(table, Unit.LOGIT)


def test_b_with_unit_discrimination_is_rasch_difficulty():
    assert read_csv("item,a,b,g\nq,1,0.5,0", Unit.LOGIT).items[0].difficulty == 0.5


def test_unknown_headers_are_mapped_or_listed():
    contents = read_csv(
        "Frage,Lösung,Autor\nWas?,zwei,Kim", roles={"Frage": "text", "Lösung": "answer"}
    )
    assert (contents.items[0].text, contents.items[0].answers) == ("Was?", ("zwei",))
    assert contents.warnings == ("The column “Autor”: an item has no such field.",)


def test_item_column_with_sentences_is_read_as_text():
    (item,) = read_csv("ID,Item,Answer\n1,What is 2 + 2?,4").items
    assert (item.code, item.text) == ("1", "What is 2 + 2?")


def test_generated_codes_are_independent_of_order_and_key():
    first = read_csv("text,answer\nOne?,1\nTwo?,3\nTwo?,3").items
    second = read_csv("text,answer\nTwo?,2\nTwo?,2\nOne?,1").items
    assert len({item.code for item in first}) == 3
    assert {item.code: item.text for item in first} == {item.code: item.text for item in second}


def test_booklet_is_ordered_by_position_or_row():
    by_position = read_booklet_table(make_csv("position,item,difficulty_logits\n2,a,1\n1,b,0"))
    by_row = read_booklet_table(make_csv("item,difficulty_logits\na,1\nb,0"))
    assert [item.code for item in by_position] == ["b", "a"]
    assert [item.code for item in by_row] == ["a", "b"]


@pytest.mark.parametrize(
    ("table", "code", "value"),
    [
        ("position,item,difficulty_logits\n1,a,1\n3,b,2", "invalid_position", "1 to 2. Missing: 2"),
        ("position,item,difficulty_logits\n1,a,1\n2,b,", "missing_difficulty", "row 3"),
        ("position,item\n1,a", "missing_column", "“difficulty_brytes”"),
    ],
)
def test_incomplete_booklet_is_rejected(table, code, value):
    with raises_input_error(code, value):
        read_booklet_table(make_csv(table))


def test_reads_real_banks(shared_directory):
    def read_reference_bank(name):
        return read_bank_table(
            UserFile.from_path(shared_directory / "reference/banks" / name), Unit.LOGIT
        )

    gsed = read_reference_bank("gsed_139.csv").items
    assert (len(gsed), sum(item.difficulty is None for item in gsed)) == (139, 1)
    assert read_reference_bank("timss_174.csv").items[0] == ItemRecord(
        "M031346A", difficulty=-1.225, standard_error=0.107
    )
    with raises_input_error("unsupported_model"):
        read_reference_bank("itempool_science_1000.csv")


AMBIGUOUS_KEY_CSV = "text,choices,answer\nCarbon is,C | Ca | Co | Cu,C\n"


@pytest.mark.parametrize(("other", "key"), [("Iron is,I | Fe,Fe", "A"), ("Iron is,I | Fe,B", "C")])
def test_ambiguous_key_follows_convention_of_other_keys(other, key):
    assert read_csv(AMBIGUOUS_KEY_CSV + other).items[0].answers == (key,)


@pytest.mark.parametrize(
    "others", ["", "Iron is,I | Fe,Fe\nTin is,Ti | Sn,B", "Boron is,B | Bo,Option A"]
)
def test_ambiguous_key_without_convention_is_rejected(others):
    with raises_input_error("invalid_rows", "row 2", "“Option C”", "“Option A”"):
        read_csv(AMBIGUOUS_KEY_CSV + others)


@pytest.mark.parametrize("column", ["answer", "choice_a", "text"])
@pytest.mark.parametrize("cell", [date(2027, 3, 4), time(3, 4), timedelta(hours=30, minutes=4)])
def test_workbook_date_or_time_cell_is_rejected(column, cell):
    row = {"text": "Which?", "choice_a": "1", "choice_b": "2", "answer": "A"} | {column: cell}
    if column == "answer":
        del row["choice_a"], row["choice_b"]
    output = io.BytesIO()
    style = {date: "d-mmm", time: "h:mm", timedelta: "[h]:mm"}[type(cell)]
    with xlsxwriter.Workbook(output, {"default_date_format": style}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, row)
        sheet.write_row(1, 0, row.values())
    with raises_input_error("invalid_rows", f"row 2, {column}:", "date or a time"):
        read_bank_table(UserFile("bank.xlsx", output.getvalue()))


def test_csv_date_is_rejected_and_xlsx_text_date_is_accepted():
    with raises_input_error("invalid_rows", "“04-Mar” is a date"):
        read_csv("text,answer\nHalve 3/2,04-Mar")
    workbook = encode_xlsx({"Bank": [("text", "answer"), ("When?", "1969-07-20")]})
    assert read_bank_table(UserFile("bank.xlsx", workbook)).items[0].answers == ("1969-07-20",)


def test_key_may_equal_choice_header():
    (item,) = read_csv("Question,Option A,Option B,Correct option\nWhich?,x,y,Option B").items
    assert item.answers == ("B",)
