from pathlib import Path

import pytest

from btd_site.core.files import UserFile
from itembank.formats.responses.reading import read_answers, read_key
from tests.support.errors import raises_input_error


def make_csv(text):
    return UserFile("answers.csv", text.encode())


@pytest.mark.parametrize(
    "text", ["person,Q1,Q2\np,2,1\nq,04-Mar,1", "person,item,response\np,Q1,2\nq,Q1,04-Mar"]
)
def test_answer_converted_to_date_is_rejected(text):
    with raises_input_error("date_cell", "row 3", "04-Mar"):
        read_answers(make_csv(text), items={"Q1", "Q2"})


def test_key_converted_to_date_is_rejected():
    with raises_input_error("invalid_key", "row 2", "“Jan-16” is a date"):
        read_key(make_csv("item,key\nQ1,Jan-16"))


def test_date_in_non_item_column_is_accepted():
    assert read_answers(make_csv("person,sat,Q1\np,04-Mar,1"), items={"Q1"}).persons == ["p"]


@pytest.mark.parametrize("name", ["moodle-responses.csv", "moodle-grades-spanish.csv"])
def test_moodle_report_is_rejected(name):
    path = Path(__file__).parents[3] / "scoring/formats/exports" / name
    with raises_input_error("moodle_report"):
        read_answers(UserFile.from_path(path))


def test_numbered_question_headers_are_not_a_moodle_report():
    answers = read_answers(make_csv("name,status,Q. 1,Q. 2,Grade\nAl,done,1,0,7\nBo,done,0,1,7"))
    assert {"Q. 1", "Q. 2"} <= answers.columns.keys()
