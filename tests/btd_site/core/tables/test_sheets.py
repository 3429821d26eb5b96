"""A workbook with several sheets, through each reader of tables."""

import pytest

from btd_site.cli import main
from btd_site.core.files import UserFile
from btd_site.core.tables.reading import read_table
from btd_site.core.tables.writing import encode_xlsx
from itembank.formats.responses.reading import read_answers, read_key
from itembank.formats.spreadsheet.reading import read_bank_table, read_booklet_table
from itembank.irt.scale import Unit
from scoring.formats.people import read_class_list
from tests.support.errors import raises_input_error


def make_workbook(sheets):
    return UserFile("book.xlsx", encode_xlsx(sheets))


def test_returns_are_read_from_every_sheet(tmp_path, capsys):
    header = ["person", "easiest", "hardest", "score"]
    sheets = {"7B": [header, ["Ann", 1, 4, 2]], "7C": [header, ["Cy", 1, 4, 3]]}
    booklet, returns = tmp_path / "booklet.csv", tmp_path / "returns.xlsx"
    booklet.write_text("item,difficulty_logits\nq1,-1\nq2,-0.3\nq3,0.3\nq4,1\n")
    returns.write_bytes(encode_xlsx(sheets))
    main(["score", str(booklet), str(returns)])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == ["Ann", "Cy"]


def test_responses_are_joined_by_header_whatever_the_column_order():
    answers = read_answers(
        make_workbook(
            {
                "7B": [["person", "q1", "q2"], ["Ann", 1, 0]],
                "Notes": [["Sat on Monday"]],
                "7C": [["Class 7C"], [], ["Q2", "Person", "Q1"], [1, "Cy", 0]],
            }
        )
    )
    assert list(answers.persons) == ["Ann", "Cy"]
    column = answers.columns["q1"]
    assert [column.labels[code] for code in column.codes] == ["1", "0"]


def test_class_lists_keys_and_banks_are_read_from_every_sheet():
    roster = make_workbook({"7B": [["name"], ["Ann"]], "7C": [["Name"], ["Cy"]], "7D": [["name"]]})
    assert [person.name for person in read_class_list(roster)] == ["Ann", "Cy"]
    header = ["item", "text", "answer"]
    bank = make_workbook({"A": [header, ["q1", "1+1", 2]], "B": [header, ["q2", "1+2", 3]]})
    assert list(read_key(bank)) == ["q1", "q2"]
    assert [item.code for item in read_bank_table(bank).items] == ["q1", "q2"]


def test_an_error_names_the_sheet_and_its_own_row_number():
    sheets = {"A": [["score"], [1], [2]], "B": [["score"], ["x"]]}
    table = read_table(make_workbook(sheets), {"score"})
    assert len(set(table.row_numbers)) == 3  # an upload's preview keys its lines by them
    for subset in (table, table.select_rows([2])):
        with raises_input_error("invalid_number", "row 2 of sheet “B”, score"):
            subset.parse_numbers(0)


def test_stop_at_counts_the_rows_of_all_sheets():
    sheets = {name: [["name"], ["Ann"], ["Bo"]] for name in "ABC"}
    assert len(read_table(make_workbook(sheets), {"name"}, stop_at=3)) == 3


@pytest.mark.parametrize(
    "rows",
    [[["name"], ["Cy"]], [["first name", "surname"], ["Cy", "Oh"]], [["Cy", "s3"]]],
    ids=["fewer columns", "other headers", "no header"],
)
def test_incompatible_roster_sheet_error_names_the_sheet(rows):
    with raises_input_error("incompatible_sheets", "“7C”"):
        read_class_list(make_workbook({"7B": [["name", "id"], ["Ann", "s1"]], "7C": rows}))


def test_a_bank_lists_a_sheet_with_other_columns():
    sheets = {"Bank": [["item", "text"], ["q1", "1+1"]], "DIF": [["item", "t"], ["q1", 2]]}
    bank = read_bank_table(make_workbook(sheets))
    assert len(bank.items) == 1
    assert "“DIF”" in bank.warnings[0]


def test_a_booklet_on_two_sheets_needs_positions():
    header = ["item", "difficulty"]
    sheets = {"A": [header, ["q1", 0]], "B": [header, ["q2", 1]]}
    with raises_input_error("multiple_sheets", "A, B"):
        read_booklet_table(make_workbook(sheets), Unit.LOGIT)
