import subprocess
import sys

import pytest

QUIZ = "::a::One? {#1}\n\n::b::Is $\\\\oops$ odd? {T}\n\n::c::Pair. {=x -> 1 =y -> 2}"


@pytest.fixture(autouse=True)
def write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quiz.gift").write_text(QUIZ)
    (tmp_path / "measures.csv").write_text("item,difficulty\na,1\nz,2\n")


def test_writes_bank_columns_and_prints_omissions(btd, tmp_path):
    result = btd("convert", "quiz.gift", "bank.csv")
    assert (tmp_path / "bank.csv").read_text().splitlines()[:2] == [
        "item,difficulty_brytes,se_brytes,topic,text,answer,kind",
        "a,,,,One?,1,number",
    ]
    matching, formula = result.out.splitlines()
    assert (result.exit_code, "matching" in matching, r"b: The formula $\oops$" in formula) == (
        0,
        True,
        True,
    )


def test_the_format_follows_the_extension_or_the_option(btd, tmp_path):
    btd("convert", "quiz.gift", "bank.xml")
    btd("convert", "quiz.gift", "bank.txt", "--to", "moodle")
    assert "<quiz>" in (tmp_path / "bank.xml").read_text() == (tmp_path / "bank.txt").read_text()


def test_joins_difficulties_and_lists_unmatched_ids(btd):
    result = btd("convert", "quiz.gift", "-", "--difficulties", "measures.csv", "--unit", "logit")
    assert "a,1.000000,,,One?" in result.out
    assert "match no item: z." in result.err
    assert "no difficulty: b." in result.err


def test_maps_unknown_headers(btd, tmp_path):
    (tmp_path / "de.csv").write_text("Nr.;Frage\n01;Was?")
    assert "--column" in btd("convert", "de.csv", "-").err
    assert "01,,,,Was?" in btd("convert", "de.csv", "-", "--column", "Frage=text").out


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("measures.csv", "out.csv"), "missing_unit", "--unit logit"),
        (("quiz.gift", "out.txt"), "unknown_format", "--to"),
        (("quiz.gift", "./quiz.gift"), "output_is_input", "quiz.gift"),
        (("absent.csv", "out.csv"), None, "absent.csv"),
    ],
)
def test_invalid_arguments_report_error_and_write_nothing(btd, tmp_path, arguments, code, message):
    result = btd("convert", *arguments)
    assert (result.exit_code, result.error_code, message in result.err) == (1, code, True)
    assert (
        list(tmp_path.glob("out.*")),
        (tmp_path / "quiz.gift").read_text(),
    ) == ([], QUIZ)


def test_runs_without_django(pytestconfig, tmp_path):
    script = (
        "import sys; from btd_site.cli import main; "
        f"main(['convert', {str(tmp_path / 'quiz.gift')!r}, {str(tmp_path / 'out.zip')!r}]); "
        "sys.exit('django' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True)
    assert (tmp_path / "out.zip").exists()
