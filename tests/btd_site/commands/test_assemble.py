import csv
import ctypes
import subprocess
import sys
import zipfile
from collections import Counter

import pytest
from pypdf import PdfReader

from btd_site.commands.assemble import suppress_solver_output

TARGET = ("--unit", "logit", "--mean", "0", "--sd", "1.5")


@pytest.fixture
def bank_file(tmp_path):
    path = tmp_path / "bank.csv"
    rows = (f"{n:03},{n / 20 - 6},{'ABC'[n % 3]},Add {n} and 1.,{n + 1}\n" for n in range(241))
    path.write_text("item,difficulty_logits,topic,text,answer\n" + "".join(rows) + "new,,A,Why?,\n")
    return path


def parse_rows(outcome):
    assert outcome.exit_code == 0, outcome.err
    return list(csv.DictReader(outcome.out.splitlines()))


@pytest.mark.parametrize("method", ["match", "optimal"])
def test_output_satisfies_quotas_in_ascending_difficulty(btd, bank_file, method):
    outcome = btd(
        *("assemble", bank_file, *TARGET, "--length", 20, "--method", method),
        *("--quota", "A=12", "--quota", "B=-10%", "--include", "002"),
    )
    rows = parse_rows(outcome)
    assert list(rows[0]) == ["position", "item", "difficulty_logits"]
    assert [row["position"] for row in rows] == [str(n) for n in range(1, 21)]
    assert [row["item"] for row in rows] == sorted(row["item"] for row in rows)
    assert rows[0]["item"] == "002"
    topics = Counter("ABC"[int(row["item"]) % 3] for row in rows)
    assert topics["A"] == 12
    assert topics["B"] <= 2
    assert "having no difficulty: new" in outcome.err


def test_pass_mark_selects_minimum_items_near_it(btd, bank_file):
    options = ("--sem", 0.5, "--method", "optimal", "--pass-mark", 2)
    rows = parse_rows(btd("assemble", bank_file, *TARGET, *options))
    assert len(rows) == 17  # 16 would all have to stand exactly at the mark
    assert all(abs(float(row["difficulty_logits"]) - 2) < 0.41 for row in rows)


def test_parallel_forms_add_form_column_and_separate_pdfs(btd, bank_file, tmp_path):
    options = ("--length", 10, "--forms", 2, "--overlap", 2, "--pdf", tmp_path / "spring.pdf")
    rows = parse_rows(btd("assemble", bank_file, *TARGET, *options))
    assert len({row["item"] for row in rows}) == 18
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "spring-B.pdf").pages)
    assert all(f"Add {int(row['item'])} and" in text for row in rows if row["form"] == "B")


@pytest.mark.parametrize(
    ("options", "code", "value"),
    [
        (("--quota", "A"), "invalid_quota", "“A”"),
        (("--quota", "A=lots"), "invalid_quota", "A=lots"),
        (("--quota", "A=2.5"), "invalid_quota", "2.5"),
        (("--quota", "A=15", "--quota", "B=15"), "infeasible_constraints", "30 items"),
        (("--exclude", "2"), "unknown_item", "exclude 2"),
        (("--include", "new"), "unusable_item", "new"),
        (("--pass-mark", "1"), "pass_mark_requires_optimal", "optimal"),
        (("--method", "optimal", "--pass-mark", "9999"), "pass_mark_out_of_range", "9999"),
        (("--forms", "99"), "form_count_out_of_range", "1 to 6"),
    ],
)
def test_invalid_options_report_cause(btd, bank_file, options, code, value):
    outcome = btd("assemble", bank_file, *TARGET, "--length", 20, *options)
    assert (outcome.exit_code, outcome.out, outcome.error_code) == (1, "", code)
    assert value in outcome.err


def test_pass_mark_range_error_uses_input_unit(btd, bank_file):
    options = ("--unit", "bryte", "--length", 20, "--method", "optimal", "--pass-mark", 500)
    outcome = btd("assemble", bank_file, *TARGET, *options)
    assert "from -182.04 to 182.04 brytes; got 500." in outcome.err


def test_unconstrained_assembly_imports_neither_scipy_nor_django(bank_file):
    arguments = ["assemble", bank_file, *TARGET, "--sem", "0.5", "--segment", "24"]
    command = [sys.executable, "-X", "importtime", "-m", "btd_site", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " numpy" in imports
    assert " scipy" not in imports
    assert " django" not in imports


def test_solver_output_is_excluded_from_stdout(capfd):
    library = ctypes.CDLL(None)
    with suppress_solver_output():
        library.puts(b"noise")
    library.puts(b"result")
    library.fflush(None)

    assert capfd.readouterr().out == "result\n"


def test_item_constraints_are_satisfied(btd, bank_file, tmp_path):
    arguments = ("assemble", bank_file, *TARGET, "--length", 12)
    first = btd(*arguments)
    (tmp_path / "first.csv").write_text(first.out)
    used = [row["item"] for row in parse_rows(first)]

    def assemble_codes(*rules):
        return {row["item"] for row in parse_rows(btd(*arguments, *rules))}

    assert not assemble_codes("--without", tmp_path / "first.csv") & set(used)
    assert len(assemble_codes("--apart", *used[:3]) & set(used[:3])) == 1
    assert "000" in assemble_codes("--include", "240", "--together", "240", "000")
    rejected = btd(*arguments, "--apart", "001", "9999")
    assert rejected.error_code == "unknown_item"
    assert "9999" in rejected.err


def test_linked_series_is_scored_per_form(btd, bank_file, tmp_path):
    groups = ("--group", "Old", "1", "1", "--group", "Young", "-1", "1")
    outcome = btd(
        "assemble", bank_file, "--unit", "logits", *groups, "--length", 10, "--overlap", 3
    )
    young, old = (
        {row["item"] for row in parse_rows(outcome) if row["form"] == name}
        for name in ("Young", "Old")
    )
    assert (len(young), len(old)) == (10, 10)
    assert len(young & old) >= 3

    series, returns = tmp_path / "series.csv", tmp_path / "returns.csv"
    series.write_text(outcome.out)
    returns.write_text("person,easiest,hardest,score\nP,1,10,5\n")
    assert "are: Young, Old.\nUse --form" in btd("score", series, returns).err
    for name, mean in (("young", -1), ("Old", 1)):
        (row,) = parse_rows(btd("score", series, returns, "--form", name, "--unit", "logit"))
        assert float(row["measure_logits"]) == pytest.approx(mean, abs=0.3)


@pytest.mark.parametrize("target", [("--mean", "0"), (*TARGET, "--group", "A", "0", "1")])
def test_incomplete_or_duplicate_target_is_rejected(btd, bank_file, target):
    assert btd("assemble", bank_file, *target, "--length", 9).error_code == "invalid_target_options"


def test_kit_applies_layout_and_prints_unscored_trial_item(btd, bank_file, tmp_path):
    outcome = btd(
        *("assemble", bank_file, *TARGET, "--length", 8, "--trial", "new", "--title", "Spring"),
        *("--kit", tmp_path / "kit.zip", "--paper", "letter", "--write-in", "--school", "Hill"),
    )
    assert "new" not in [row["item"] for row in parse_rows(outcome)]
    assert "Trial item new follows position 4." in outcome.err
    kit = zipfile.ZipFile(tmp_path / "kit.zip")
    assert "scoring-tables.pdf" in kit.namelist()
    assert "answer-sheet.pdf" not in kit.namelist()
    pages = PdfReader(kit.open("booklet.pdf")).pages
    text = " ".join(page.extract_text() for page in pages)
    assert pages[0].mediabox.width == 612
    assert all(word in text for word in ("Spring", "Hill", "Why?"))
