import pytest

from btd_site.core.files import UserFile
from itembank.formats.responses.reading import read_answers
from itembank.records import ItemRecord
from scoring.analysis.mark_scheme import MarkScheme
from scoring.formats.returns import read_returns

SCORES = "name;q1;q2;q3\nAnn;1;1;0\nBo;1;0;1\nCy;1;1;1\nDi;0;1;1\n"
MEAN, SUM = "Mittelwert;0,75;0,8;0,75\n", "Summe;3;3;3\n"


def read_names(text):
    mark_scheme = MarkScheme(
        [ItemRecord(f"q{number}", difficulty=0.0) for number in (1, 2, 3)], True
    )
    returns = read_returns(UserFile("a.csv", text.encode()), mark_scheme)
    return [returns.people[row].name for row in returns.rows]


@pytest.mark.parametrize("footer", [MEAN, SUM, SUM + MEAN, MEAN + "Total;3;3;3\n"])
def test_mean_and_sum_rows_are_excluded_in_any_language(footer):
    answers = read_answers(UserFile("a.csv", (SCORES + footer).encode()))
    assert list(answers.persons) == read_names(SCORES + footer) == ["Ann", "Bo", "Cy", "Di"]
    assert footer.partition(";")[0] in answers.messages[0]


@pytest.mark.parametrize(
    "text",
    [
        SCORES + "Ed;1;1;1\n",
        "name;score\nAnn;3\nBo;1\nCy;2\nEd;2\n",
        "name;score\nAnn;1\nBo;1\nCy;1\nEd;3\n",
        "name;q1;q2;q3\nAnn;1;0;0\nBo;0;1;0\nCy;0;0;1\nEd;1;1;1\n",
    ],
)
def test_pupil_who_equals_the_mean_or_sum_is_retained(text):
    assert read_names(text)[-1] == "Ed"
