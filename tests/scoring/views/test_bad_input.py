from contextlib import suppress

import pytest
from django.urls import reverse

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from scoring.formats.returns import read_returns
from scoring.services.mark_schemes import get_mark_scheme
from tests.support.errors import raises_input_error

INVALID_VALUES = [
    "",
    "\0",
    "9" * 40,
    "-1",
    "nan",
    "²",
    "0001-01-01",
    '"a\n\rb',
    "<script>x</script>",
    "é" * 30_000,
]


@pytest.mark.parametrize("invalid_value", INVALID_VALUES, ids=range(len(INVALID_VALUES)))
def test_no_field_of_an_entry_page_causes_a_server_error(
    authenticated_client, sitting, invalid_value
):
    school_class, booklet = sitting.school_class, sitting.booklet
    pupil, day = school_class.pupils.first(), {"date": "2026-01-01"}
    row = {"easiest": 1, "hardest": 24, "score": 3, "start": 2, "revision": 1, "restore": 0}
    answers = {"mode": "answers", "easiest": 1, "items": "1; 2", "revision": 0}
    new = {"booklet": booklet.pk, "school_class": "", "name": "8A", "pasted": "Ann", **day}
    forms = [
        ("classes", [], {"name": "7C", "pasted": "Ann"}),
        ("class-list-preview", [], {"pasted": "Ann"}),
        ("class", [school_class.pk], {"pasted": "Ann"}),
        ("class-pupil", [school_class.pk, pupil.pk], {"name": "Ann", "code": "A", "email": ""}),
        ("sitting-new", [], new),
        ("sitting-settings", [sitting.pk], {"estimator": "ml", **day}),
        ("sitting-find", [sitting.pk], {"name": "Ann", "mode": ""}),
        ("sitting-upload", [sitting.pk], {"pasted": ""}),
        ("return", [sitting.pk, pupil.pk], row | {"action": "save"}),
        ("return-save", [sitting.pk, school_class.pupils.last().pk], answers),
        ("booklet-score", [booklet.pk], row | {"name": "Bo", "sitting": sitting.pk}),
        ("booklet-editions", [booklet.pk], {"position": 1, "key": "5", "tolerance": 0}),
    ]
    for name, arguments, valid_data in forms:
        url = reverse(name, args=arguments)
        for field in valid_data:
            for send in (authenticated_client.get, authenticated_client.post):
                response = send(url, valid_data | {field: invalid_value})
                assert response.status_code < 500, (name, field)
                assert (
                    response.get("Content-Type") == "application/json"
                    or b"<script>x" not in response.content
                )


@pytest.mark.parametrize(
    "table",
    [
        "name,Q1,Q2\nPupil 00,{0},1\nPupil 01,1,0",
        "name,Q. 1 /{0}\nPupil 00,1",
        "name,Sum,Sum [Score]\nPupil 00,2,1 / {0}",
        "name,Sum,Sum [Score]\nPupil 00,2,{0} / 1",
    ],
    ids=["mark", "Moodle's header", "Google's maximum", "Google's score"],
)
def test_oversized_integer_is_not_a_mark(fixed_booklet, table):
    file = UserFile("marks.csv", table.format("9" * 5000).encode())
    with suppress(InputError):
        assert not read_returns(file, get_mark_scheme(fixed_booklet)).has_return[0]


def test_answer_converted_to_date_is_rejected(booklet):
    file = UserFile("answers.csv", b"person,1,2,3\nA,20,04-Mar,24\nB,20,22,24")
    with raises_input_error("date_cell", "row 2, 2", "“04-Mar”"):
        read_returns(file, get_mark_scheme(booklet))


def test_score_that_differs_from_marks_is_reported(booklet):
    file = UserFile("marks.csv", b"person,score,1,2,3\nA,2,1,1,0\nB,3,1,0,0\nC,,0,1,1")
    returns = read_returns(file, get_mark_scheme(booklet))
    assert returns.totals["score"].tolist() == [2, 1, 2]
    assert returns.messages[-1].endswith("which were used, in these rows: 3.")
