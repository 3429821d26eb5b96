import csv
import io
from pathlib import Path

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from itembank.formats.responses.example import load_knox_cube_responses
from tests.support import simulated_responses as simulated

SCORES, TRUE_DIFFICULTIES = simulated.simulate_complete(
    np.random.default_rng(1), 80, 6, half_width=1
)
SCORES[::7, 2] = -1
CLEAN_CSV = simulated.format_csv(SCORES)


@pytest.fixture
def run_calibrate(btd, tmp_path):
    """Keyword arguments are the texts of files, by option."""

    def run_command(text, *options, **files):
        for name, content in {"responses": text, **files}.items():
            (tmp_path / f"{name}.csv").write_text(content, encoding="utf-8")
        file_options = [part for name in files for part in (f"--{name}", tmp_path / f"{name}.csv")]
        return btd("calibrate", tmp_path / "responses.csv", *options, *file_options)

    return run_command


def read_column(result, name):
    assert result.exit_code == 0, result.err
    return [row[name] for row in csv.DictReader(io.StringIO(result.out))]


def read_numbers(result, name="difficulty_logits"):
    return np.array([float(cell or "nan") for cell in read_column(result, name)])


def build_coded_csv(blank, incorrect, correct):
    rows = (
        ",".join([f"P{n}", *np.array([blank, incorrect, correct])[row + 1]])
        for n, row in enumerate(SCORES)
    )
    return "\n".join([CLEAN_CSV.split("\n")[0], *rows])


def build_long_csv(scores, **columns):
    rows = [
        [
            f"P{person}",
            f"I{item + 1}",
            scores[person, item],
            *(values[person] for values in columns.values()),
        ]
        for person, item in zip(*np.nonzero(scores >= 0), strict=True)
    ]
    return "\n".join(
        ",".join(map(str, row)) for row in [["person", "item", "response", *columns], *rows]
    )


def test_knox_cube_output_flags_extreme_items_and_persons(run_calibrate):
    result = run_calibrate(load_knox_cube_responses().data.decode())
    assert result.out.startswith("item,difficulty_brytes,se_brytes,infit,outfit,note\nI01,,,,,")
    assert [index + 1 for index, note in enumerate(read_column(result, "note")) if note] == [
        1,
        2,
        3,
        18,
    ]
    assert np.nanmean(read_numbers(result, "difficulty_brytes")) == pytest.approx(0, abs=1e-5)
    assert "P35" in result.err
    assert "nan" not in result.out.lower()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (build_coded_csv("NA", "0.0", "1.0"), []),
        (build_coded_csv(" ", "FALSE", "TRUE"), []),
        (build_coded_csv("9.0", "x", "1"), ["--missing", "9", "--wrong", "X"]),
        (build_coded_csv(".", "W", "R"), ["--missing", ".", "--wrong", "w", "--right", "r"]),
        (
            simulated.format_csv(
                SCORES, Gender=[0, 1] * 40, Total=SCORES.sum(1), town=["Ely"] * 80
            ),
            [],
        ),
        ("\n".join(line.partition(",")[2] for line in CLEAN_CSV.split("\n")), []),
        (CLEAN_CSV.replace("person", ""), []),
    ],
    ids=["NA", "truths", "codes", "letters", "other columns", "no ids", "unnamed ids"],
)
def test_equivalent_encodings_give_same_output(run_calibrate, text, options):
    assert run_calibrate(text, *options).out == run_calibrate(CLEAN_CSV).out != ""


def test_long_format_matches_wide_format(run_calibrate):
    actual, expected = run_calibrate(build_long_csv(SCORES)), run_calibrate(CLEAN_CSV)
    assert sorted(actual.out.splitlines()) == sorted(expected.out.splitlines())


def test_unkeyed_answer_is_incorrect_unless_declared_missing(run_calibrate):
    key = "item,key\n" + "".join(f"I{item},B\n" for item in range(1, 7))
    raw = build_coded_csv("9", "A", " b")
    assert run_calibrate(raw, "--missing", "9", key=key).out == run_calibrate(CLEAN_CSV).out
    assert (
        run_calibrate(raw, key=key).out
        == run_calibrate(CLEAN_CSV, "--blanks", "wrong").out
        != run_calibrate(CLEAN_CSV).out
    )


@pytest.mark.parametrize(
    ("text", "files", "code", "values"),
    [
        (build_coded_csv("9", "0", "1"), {}, "unknown_codes", ["“9”", "I3", "--missing"]),
        (build_coded_csv("", "A", "B"), {}, "unknown_codes", ["--key"]),
        (CLEAN_CSV, {"key": "item,key\nQ1,A\n"}, "key_mismatch", []),
        (CLEAN_CSV, {"key": "item,key\nI1,A\nI1,B\n"}, "invalid_key", ["I1"]),
        (CLEAN_CSV, {"anchors": "item,difficulty_logits\nQ1,0\n"}, "no_common_items", []),
        (CLEAN_CSV, {"anchors": "item,difficulty\nI1,0\n"}, "missing_unit", []),
        (CLEAN_CSV.replace("I2", "I1"), {}, "duplicate_column", ["I1"]),
        ("person,I1,I2\n", {}, "no_responses", []),
        ("person,a,b,start\nAl,1,0,3\n", {}, "invalid_position", ["Al", "1 to 2"]),
        ("person,a,b,easiest,hardest\nAl,1,0,2,1\n", {}, "invalid_position", ["Al", "hardest"]),
        ("person,item,response\nAl,a,1\nAl,a,0\n", {}, "invalid_rows", ["row 2"]),
    ],
)
def test_invalid_input_is_rejected(run_calibrate, text, files, code, values):
    result = run_calibrate(text, **files)
    assert (result.exit_code, result.out, result.error_code) == (1, "", code)
    assert all(value in result.err for value in values), result.err


def test_anchors_are_fixed_and_refined_items_are_updated(run_calibrate):
    bank = "item,difficulty_brytes,se_brytes\nI1,5,2\nI6,15,2\nOther,0,1\n"
    assert read_numbers(run_calibrate(CLEAN_CSV, anchors=bank), "difficulty_brytes")[
        [0, 5]
    ].tolist() == [5, 15]
    refined = run_calibrate(CLEAN_CSV, refine=bank)
    assert read_numbers(refined, "difficulty_brytes")[[0, 5]].mean() == pytest.approx(10, abs=1e-4)
    assert read_numbers(refined, "se_brytes")[0] < 2


def test_unlinked_groups_are_reported_without_estimates(run_calibrate):
    scores = SCORES.copy()
    scores[:40, 4:] = scores[40:, :4] = -1
    result = run_calibrate(simulated.format_csv(scores), "--unit", "logit")
    assert "not linked to the rest, so they have no estimates: (I5, I6)" in result.err
    assert np.isnan(read_numbers(result)).tolist() == [False] * 4 + [True] * 2


def test_self_tailored_design_requires_start_column(run_calibrate):
    scores, starts, true_difficulties = simulated.simulate_self_tailored(
        np.random.default_rng(2), 1500, "three", 20, 5
    )
    result = run_calibrate(simulated.format_csv(scores, start=starts), "--unit", "logit")
    assert "regressed on the starting item" in result.err
    assert np.polyfit(true_difficulties, read_numbers(result), 1)[0] == pytest.approx(1, abs=0.1)
    assert run_calibrate(build_long_csv(scores, start=starts), "--unit", "logit").out == result.out

    taken = scores >= 0
    ends = {"easiest": taken.argmax(axis=1) + 1, "hardest": 20 - taken[:, ::-1].argmax(axis=1)}
    failures_blank = simulated.format_csv(np.where(scores == 0, -1, scores), start=starts, **ends)
    assert run_calibrate(failures_blank, "--unit", "logit").out == result.out

    unstated = simulated.format_csv(scores)
    for options, code in (
        ([], "ambiguous_design"),
        (["--design", "self-tailored"], "missing_start"),
    ):
        rejected = run_calibrate(unstated, *options)
        assert (rejected.exit_code, rejected.error_code) == (1, code)
        assert all(value in rejected.err for value in ("“start”", "--design"))
    assert run_calibrate(unstated, "--design", "fixed").exit_code == 0


def test_exports_contain_report_and_responses(run_calibrate, btd, tmp_path):
    text = simulated.format_csv(SCORES, stream=["=a", "b"] * 40)
    workbook_path, control_path = tmp_path / "report.xlsx", tmp_path / "control.txt"
    result = run_calibrate(
        text, "--group", "stream", "--report", workbook_path, "--winsteps", control_path
    )
    assert btd("calibrate", control_path).out == result.out
    sheets = CalamineWorkbook.from_path(workbook_path)
    written = [
        row[1] for row in sheets.get_sheet_by_name("Items", load_merged_cells=False).to_python()[1:]
    ]
    np.testing.assert_allclose(written, read_numbers(result, "difficulty_brytes"), atol=1e-6)
    assert sheets.get_sheet_by_name("DIF", load_merged_cells=False).to_python()[1][:4] == [
        "stream",
        "I1",
        "=a",
        "b",
    ]


def test_totals_row_is_excluded(run_calibrate):
    result = run_calibrate(CLEAN_CSV + "Total,60,51,40,33,20,1\n")
    assert result.out == run_calibrate(CLEAN_CSV).out
    assert "Not read as pupils: Total." in result.err


def test_keys_and_anchors_match_case_insensitively(run_calibrate):
    key = "item,key\n" + "".join(f"i{n},B\n" for n in range(1, 7))
    assert read_numbers(
        run_calibrate(build_coded_csv("", "A", "B"), "--unit", "logit", key=key)
    ) == pytest.approx(read_numbers(run_calibrate(CLEAN_CSV, "--unit", "logit")))
    anchored = run_calibrate(CLEAN_CSV, "--unit", "logit", anchors="item,difficulty_logits\ni1,2\n")
    assert read_numbers(anchored)[0] == 2
    assert run_calibrate(CLEAN_CSV, key="item,key\n").error_code == "invalid_key"


@pytest.mark.parametrize("order", [lambda name: name, lambda name: -int(name[1:])])
def test_unordered_self_tailored_columns_are_rejected(run_calibrate, order):
    scores, starts, _ = simulated.simulate_self_tailored(np.random.default_rng(2), 200, "three")
    rows = list(csv.DictReader(io.StringIO(simulated.format_csv(scores, start=starts))))
    names = ["person", "start", *sorted((f"I{n}" for n in range(1, 41)), key=order)]
    lines = [names, *([row[name] for name in names] for row in rows)]
    assert run_calibrate("\n".join(map(",".join, lines))).error_code == "column_order"


def test_detected_stopping_rule_requires_design_option(run_calibrate):
    text = simulated.format_csv(simulated.simulate_discontinued(np.random.default_rng(2), 300)[0])
    rejected = run_calibrate(text)
    assert rejected.exit_code == 1
    assert rejected.error_code == "ambiguous_design"
    assert "stopped by a rule" in rejected.err  # one of three causes with this code
    assert "Marginal" in run_calibrate(text, "--design", "adaptive").err


def test_miskeyed_item_affects_others_only_with_keep_miskeyed(run_calibrate):
    scores, _truth = simulated.simulate_complete(np.random.default_rng(3), 500, 10)
    scores[:, 4] ^= 1
    text = simulated.format_csv(scores)
    excluded, included = (
        read_numbers(run_calibrate(text, "--unit", "logit", *options))
        for options in ([], ["--keep-miskeyed"])
    )
    assert excluded.mean() == pytest.approx(0, abs=1e-5)
    assert np.ptp(excluded) > 1.05 * np.ptp(included)


def test_winsteps_missing_setting_scores_invalid_codes(btd):
    path = Path(__file__).parents[2] / "itembank/formats/responses/winsteps-missing.txt"
    result = btd("calibrate", path, "--design", "fixed", "--unit", "logit")
    assert read_numbers(result)[5] == pytest.approx(1.41, abs=0.005)


def test_binary_gender_column_is_not_calibrated(run_calibrate):
    assert (
        run_calibrate(simulated.format_csv(SCORES, geschlecht=[0, 1] * 40)).out
        == run_calibrate(CLEAN_CSV).out
    )


@pytest.mark.parametrize("model", ["rasch", "graded"])
def test_unnumbered_score_column_among_numbered_items_must_be_classified(run_calibrate, model):
    text, options = simulated.format_csv(SCORES, Förderung=[0, 1] * 40), ("--model", model)
    result = run_calibrate(text, *options)
    assert (result.exit_code, result.out, result.error_code) == (1, "", "ambiguous_columns")
    assert all(part in result.err for part in ("Förderung", "--group", "--item"))
    assert (
        run_calibrate(text, *options, "--group", "Förderung").out
        == run_calibrate(CLEAN_CSV, *options).out
    )
    assert "Förderung" in read_column(run_calibrate(text, *options, "--item", "Förderung"), "item")


def test_item_missing_from_key_is_not_a_dif_grouping(run_calibrate, tmp_path):
    key = "item,key\n" + "".join(f"I{number},B\n" for number in (1, 2, 3, 5, 6))
    report_path = tmp_path / "report.xlsx"
    result = run_calibrate(build_coded_csv("", "A", "B"), "--report", report_path, key=key)
    assert "DIF" not in CalamineWorkbook.from_path(report_path).sheet_names
    assert read_column(result, "item") == ["I1", "I2", "I3", "I5", "I6"]
    assert "have no key and do not hold scores: I4." in result.err


def test_item_missing_from_key_is_rejected_when_positions_depend_on_it(run_calibrate):
    text = "person,start,I1,I2,I3\nAl,1,A,B,\nBo,2,,A,B\n"
    result = run_calibrate(text, key="item,key\nI2,B\nI3,B\n")
    assert (result.exit_code, result.error_code, "I1" in result.err) == (1, "missing_key", True)


def test_duplicated_rows_count_once(run_calibrate):
    result = run_calibrate(CLEAN_CSV + CLEAN_CSV.partition("\n")[2])
    assert result.out == run_calibrate(CLEAN_CSV).out
    assert "Counted once" in result.err


def test_placeholder_id_does_not_merge_rows(run_calibrate):
    header, *rows = CLEAN_CSV.splitlines()
    text = "\n".join([header, *("anonymous," + row.partition(",")[2] for row in rows)])
    assert run_calibrate(text).out == run_calibrate(CLEAN_CSV).out


@pytest.mark.parametrize(
    ("key", "incorrect", "correct"), [("1,250", "1.25", "1250"), ("25%", "0.25", "25 %")]
)
def test_thousands_and_percentage_keys_are_marked(run_calibrate, key, incorrect, correct):
    key_text = "item,key\n" + "".join(f'I{item},"{key}"\n' for item in range(1, 7))
    assert (
        run_calibrate(build_coded_csv("", incorrect, correct), key=key_text).out
        == run_calibrate(CLEAN_CSV).out
        != ""
    )
