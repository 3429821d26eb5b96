import numpy as np
import pytest

from btd_site.core.files import UserFile
from itembank.formats.responses.preparation import PreparationOptions, prepare_responses
from itembank.formats.responses.reading import read_answers
from itembank.formats.responses.winsteps import write_winsteps
from itembank.irt.rasch.calibration import ItemPriors
from itembank.irt.responses import AdministrationDesign, CategoricalColumn, Responses
from tests.support.errors import raises_input_error


def read_control(control, data=None):
    data_file = UserFile("data.txt", data.encode()) if data else None
    answers = read_answers(UserFile("control.txt", control.encode()), data_file=data_file)
    return prepare_responses(answers, PreparationOptions())


def test_control_file_round_trips():
    scores = np.array([[1, 0, -1], [-1, 1, 0]], dtype=np.int8)
    grouping = CategoricalColumn(["girls", "boys"], np.array([0, 1]))
    original = Responses(
        ["Zoë Ng", ";007"],
        ["a b", "END NAMES", "c"],
        scores,
        AdministrationDesign.SELF_TAILORED,
        np.array([1, 3]),
        groupings={"set": grouping},
    )
    priors = ItemPriors(np.array([np.nan, np.nan, -1.25]), np.full(3, np.nan), np.arange(3) == 2)
    text = write_winsteps(original, priors, 'A "title"\n&END').decode()
    assert "IAFILE = *\r\n3 -1.2500\r\n*" in text
    restored = read_control(text)
    assert (restored.persons, restored.items) == (original.persons, ["a b", "_END NAMES", "c"])
    assert restored.item_scores.tolist() == scores.tolist()
    assert (restored.design, restored.starts.tolist()) == (
        AdministrationDesign.SELF_TAILORED,
        [1, 3],
    )
    assert restored.groupings["set"].labels == ["girls", "boys"]


@pytest.mark.parametrize(
    ("settings", "row", "expected"),
    [
        ("", "Al 10 ", [1, 0, -1]),
        ("MISS = 0 ; cut short", "Al 1x", [1, 0, 0]),
        ("MISSING=0", "Al 1.", [1, 0, 0]),
        ("MISSING-SCORED = 0", "Al 1.", [1, 0, 0]),
        ("MISSCORE=1", "Al 0.", [0, 1, 1]),
        ("MISSCORE=255", "Al 0.", [0, -1, -1]),
        ("MISSCORE=-1", "Al 0.", [0, -1, -1]),
        ("MISSCORE=0\nCODES=01X", "Al 1X", [1, -1, 0]),
        ("MISSCORE=1\nCODES=RWX\nNEWSCORE=10*", "Al WX.", [0, -1, 1]),
        ('CODES = "ABC "\nKEY1 = A+\n  +BC', "Al A x", [1, 0, -1]),
        ("codes=RW,\nNEWSCORE='10'", "Al WR9", [0, 1, -1]),
        ('XWIDE=2\nCODES=" 0 1"', "Al  1 099", [1, 0, -1]),
    ],
)
def test_code_key_and_width_settings_are_applied(settings, row, expected):
    responses = read_control(
        f"&INST\nITEM=Task\nNI=3\nITEM1=4\n{settings}\n&END\nx\ny\nEND LABELS\n{row}\n"
    )
    assert (responses.persons, responses.items) == (["Al"], ["x", "y", "3"])
    assert responses.item_scores.tolist() == [expected]


@pytest.mark.parametrize("value", ["2", "x", "0.5"])
def test_unsupported_missing_score_is_rejected(value):
    with raises_input_error("invalid_setting", "MISSCORE=", f" {value}."):
        read_control(f"NI=2\nITEM1=1\nMISSING={value}\n&END\nEND NAMES\n1.\n01\n")


def test_data_setting_requires_explicit_data_file():
    control = "NI=2\nITEM1=1\nNAME1=4\nDATA=class.txt\n&END\nx\ny\n"
    with raises_input_error("missing_data_file", "class.txt", field="data_file"):
        read_control(control)
    assert read_control(control, "10 Al\r\n01 Bo\r\n").persons == ["Al", "Bo"]


@pytest.mark.parametrize(
    ("settings", "code", "cause"),
    [
        ("DELIMITER=TAB", "unsupported_setting", "DELIMITER"),
        ("KEY1=A", "invalid_setting", "KEY1"),
        ("CODES=012", "unknown_codes", "“2”"),
        ("NI=x", "invalid_setting", "NI="),
    ],
)
def test_unsupported_settings_are_rejected(settings, code, cause):
    with raises_input_error(code, cause):
        read_control(f"NI=2\nITEM1=1\n{settings}\n&END\nEND NAMES\n12\n01\n")


def test_knox_cube_control_file_matches_published_responses(shared_directory):
    responses = read_control(
        (shared_directory / "samples/winsteps/made_kct_control.txt").read_text()
    )
    table = UserFile.from_path(shared_directory / "reference/responses/knox_cube/responses.csv")
    assert (
        responses.item_scores
        == prepare_responses(read_answers(table), PreparationOptions()).item_scores
    ).all()
