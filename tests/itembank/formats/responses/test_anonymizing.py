import pytest

from btd_site.core.files import UserFile
from itembank.formats.responses.anonymization import anonymize_answers
from itembank.formats.responses.answers import REDACTED
from itembank.formats.responses.reading import read_answers


def anonymize_column(cells):
    text = "id,Nachname,q1\n" + "".join(f"{row},{cell},1\n" for row, cell in enumerate(cells))
    answers = read_answers(UserFile("a.csv", text.encode()))
    return set(anonymize_answers(answers, [], b"secret").columns["Nachname"].labels)


@pytest.mark.parametrize(
    "cells", [["0", "Kowalski", "Meier", "Okafor"], ["1", "1001", "2001", "3001"]]
)
def test_identifying_column_with_single_score_cell_is_redacted(cells):
    assert anonymize_column(cells) == {REDACTED}


@pytest.mark.parametrize("cells", [["1", "0", "absent", "about 1"], ["TRUE", "FALSE"]])
def test_score_column_with_other_values_is_retained(cells):
    assert anonymize_column(cells) == set(cells)
