import pytest

from btd_site.core.files import UserFile
from itembank.formats.registry import read_bank
from tests.support.errors import raises_input_error


def read_items(text):
    return read_bank(UserFile("bank.csv", text.encode())).items


@pytest.mark.parametrize("headers", ["choice_b,choice_a", "Option 2,Option 1", "B,A"])
def test_choices_are_ordered_by_header(headers):
    (item,) = read_items(f"text,{headers},answer\nThree sides?,triangle,square,B")
    assert (item.choices, item.answers) == (("square", "triangle"), ("B",))


def test_missing_choice_column_is_rejected():
    with raises_input_error("column_numbering", "choice_c", field="columns"):
        read_items("text,choice_a,choice_c,choice_d,answer\nWhich?,x,y,z,C")


def test_summary_row_is_rejected():
    with raises_input_error("invalid_rows", "row 4: “Total”"):
        read_items("item,difficulty_logits\na,1\nb,2\nTotal,3")
    assert len(read_items("item,text\na,Add them.\nmean,Find the mean.")) == 2


def test_markdown_code_fence_is_ignored():
    assert [item.code for item in read_items("```csv\nitem,text\na,One?\n```\n")] == ["a"]


def test_reading_stops_at_item_limit():
    with raises_input_error("too_many_items", "100,000"):
        read_items("item,text\n" + "a,b\n" * 100_001 + "this,row,would,be,refused")
