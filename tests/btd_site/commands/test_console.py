import pytest

BANK = "item,difficulty_logits\na,-1\nb,0\nc,1\n"
FILES = {
    "bank.csv": BANK,
    "other.csv": BANK,
    "bare.csv": BANK.replace("_logits", ""),
    "responses.csv": "person,a,b,c\np,1,0,0\nq,0,1,0\nr,1,0,1\n",
}
TARGET = "--mean 0 --sd 4 --length 3"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    "command_line",
    [
        "calibrate responses.csv --report ./responses.csv",
        "calibrate responses.csv --anchors bank.csv --winsteps bank.csv",
        f"assemble bank.csv {TARGET} --kit bank.csv",
        "convert bank.csv other.csv --difficulties other.csv",
    ],
)
def test_output_path_equal_to_an_input_path_is_rejected(btd, working_directory, command_line):
    outcome = btd(*command_line.split())
    assert (outcome.exit_code, outcome.error_code) == (1, "output_is_input")
    assert {name: (working_directory / name).read_text() for name in FILES} == FILES


@pytest.mark.parametrize(
    "command_line", [f"assemble bare.csv {TARGET}", "calibrate responses.csv --anchors bare.csv"]
)
def test_unitless_difficulty_error_names_the_unit_option(btd, command_line):
    outcome = btd(*command_line.split())
    assert (outcome.exit_code, "--unit logit" in outcome.err) == (1, True)
