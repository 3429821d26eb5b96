import pytest

from btd_site.core.files import UserFile
from itembank.formats.registry import read_bank
from itembank.irt.scale import Unit
from tests.support.errors import raises_input_error

FIXED_WIDTH_IFILE = """; ITEM  Sums  Jan  1 2020
;ENTRY MEASURE ST   COUNT    SCORE  ERROR G NAME
     1    -.81  1    30.0     20.0    .40 1 Add; then halve
     2     .56  2    30.0     10.0    .41   Take  away
;    3    5.20  0    30.0       .0   1.83 1 Too hard
;    4    9999 -3      .0       .0    .00 1 Deleted
"""
CSV_IFILE = """"; ITEM  Sums"
";","ENTRY","MEASURE","STATUS","COUNT","SCORE","MODLSE","DISCRIM","NAME"
" ",1,-.81,1,30,20,.40,1.2,"Add; then halve"
" ",2,.56,2,30,10,.41,.9,"Take  away"
";",3,5.20,0,30,0,1.83,1,"Too hard"
";",4,9999,-3,0,0,0,1,"Deleted"
"""


def read_item_file(text, unit=Unit.LOGIT):
    return read_bank(UserFile("items.txt", text.encode()), unit)


@pytest.mark.parametrize(
    "text",
    [FIXED_WIDTH_IFILE, CSV_IFILE, CSV_IFILE.replace(",", "\t")],
    ids=["fixed", "csv", "tab"],
)
def test_flagged_items_are_imported_without_difficulty(text):
    bank = read_item_file(text)
    assert [(item.code, item.difficulty, item.standard_error) for item in bank.items] == [
        ("Add; then halve", -0.81, 0.4),
        ("Take  away", 0.56, 0.41),
        ("Too hard", None, None),
        ("Deleted", None, None),
    ]
    assert "Too hard, Deleted" in bank.warnings[0]


def test_missing_unit_is_rejected():
    with raises_input_error("missing_unit", field="unit"):
        read_item_file(FIXED_WIDTH_IFILE, unit=None)


@pytest.mark.parametrize(
    ("text", "code", "values"),
    [
        (FIXED_WIDTH_IFILE.replace("ITEM", "PERSON"), "person_file", []),
        (FIXED_WIDTH_IFILE.replace("20.0", "80.0"), "unsupported_model", []),
        (FIXED_WIDTH_IFILE.split("NAME\n")[1], "missing_header", ["HLINES"]),
        (FIXED_WIDTH_IFILE.replace("Deleted", "Too hard"), "invalid_rows", ["row 6", "in row 5"]),
    ],
    ids=["persons", "rating scale", "no heading", "same name"],
)
def test_invalid_item_file_is_rejected(text, code, values):
    with raises_input_error(code, *values):
        read_item_file(text)
