import csv
import io

import numpy as np
import pytest
from pytest import approx

from itembank.irt.scale import BRYTES_PER_LOGIT

TEN_ITEM_BOOKLET = "position,item,difficulty_logits\n" + "".join(
    f"{n},i{n},{n - 5.5}\n" for n in range(1, 11)
)
ITEM_HEADER = "person," + ",".join(f"i{n}" for n in range(1, 11))
TRIPLE_HEADER = "person,easiest,hardest,score\n"
REFERENCES = ["icar_ability", "lsat6", "lsat7", "mathexam14w", "timss2011_g4_austria"]


@pytest.fixture
def run_score(btd, tmp_path):
    def run_command(returns, *options, booklet=TEN_ITEM_BOOKLET):
        (tmp_path / "booklet.csv").write_text(booklet, encoding="utf-8")
        if isinstance(returns, str):
            (tmp_path / "returns.csv").write_text(returns, encoding="utf-8")
            returns = tmp_path / "returns.csv"
        result = btd("score", tmp_path / "booklet.csv", returns, *options)
        result.rows = parse_rows(result.out)
        return result

    return run_command


def parse_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def get_measures(result):
    return [row["measure_brytes"] for row in result.rows]


def measure_triples(run_score, *triples, **booklet):
    return get_measures(
        run_score(TRIPLE_HEADER + "".join(f"p,{e},{h},{r}\n" for e, h, r in triples), **booklet)
    )


def build_uniform_booklet(item_count):
    return "item,difficulty_logits\n" + "".join(f"i{n},{n / 2}\n" for n in range(item_count))


@pytest.mark.parametrize("estimator", ["ml", "wle"])
@pytest.mark.parametrize("name", REFERENCES)
def test_measures_and_errors_agree_with_tam(run_score, shared_directory, name, estimator):
    directory = shared_directory / "reference/responses" / name
    items = parse_rows((directory / "ref_items_cml.csv").read_text())
    booklet = "item,difficulty\n" + "".join(f"{row['item']},{row['difficulty']}\n" for row in items)
    options = ("--unit=logit", f"--estimator={estimator}", "--blanks=not-taken")
    result = run_score(directory / "responses.csv", *options, booklet=booklet)
    actual = {row["person"]: (row["measure_logits"], row["sem_logits"]) for row in result.rows}
    reference = [
        row for row in parse_rows((directory / "ref_persons.csv").read_text()) if row[estimator]
    ]
    expected = np.array(
        [(row[estimator], row[f"{estimator}_se"]) for row in reference], dtype=float
    )
    assert len(reference) > 600
    assert (
        np.abs(np.array([actual[row["person"]] for row in reference], dtype=float) - expected).max()
        < 1e-3
    )


def test_rows_keep_their_order_and_ids_and_come_in_brytes(run_score):
    result = run_score(f"{TRIPLE_HEADER}007,7,10,2\n003,1,４,2\n")
    assert result.out.splitlines()[0] == "person,measure_brytes,sem_brytes,note"
    assert [row["person"] for row in result.rows] == ["007", "003"]
    # Half right on evenly spaced items is their middle.
    assert list(map(float, get_measures(result))) == approx(
        np.array([3, -3]) * BRYTES_PER_LOGIT, abs=1e-3
    )


def test_extremes_are_bounds_with_a_next_step(run_score):
    notes = [row["note"] for row in run_score(f"{TRIPLE_HEADER}a,3,6,4\nb,3,6,0\nc,7,10,4\n").rows]
    assert "lower bound; continue from item 7" in notes[0]
    assert "upper bound; continue from item 2" in notes[1]
    assert "harder booklet" in notes[2]


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ("0,4,2", "easiest"),
        ("6,4,1", "hardest"),
        ("1,4,5", "score"),
        ("1,4,", "score"),
        ("1,z,2", "hardest"),
    ],
)
def test_an_impossible_row_fails_the_run_and_names_its_cell(run_score, row, field):
    result = run_score(f"{TRIPLE_HEADER}good,1,4,2\nbad,{row}\n")
    assert result.exit_code == 1
    assert result.error_code == "invalid_rows"
    assert f"row 3, {field}" in result.err
    assert [bool(measure) for measure in get_measures(result)] == [True, False]


def test_item_columns_run_from_the_first_answer_or_cross_to_the_last(run_score):
    result = run_score(f"{ITEM_HEADER}\na,,,1,1,,0,x,,,\nb,,,,,,,,,,\n")
    assert get_measures(result) == [*measure_triples(run_score, (3, 7, 2)), ""]
    assert [row["note"] for row in result.rows] == ["blanks counted wrong: 1", "absent: no return"]


def test_explicit_segment_overrides_inferred_segment(run_score):
    result = run_score(f"{ITEM_HEADER},easiest,hardest\na,1,,1,1,,,,,,,2,8\n")
    assert get_measures(result) == measure_triples(run_score, (2, 8, 2))


def test_blanks_wrong_option_scores_the_whole_booklet(run_score):
    result = run_score(f"{ITEM_HEADER}\na,,,1,1,0,,,,,\n", "--blanks=wrong")
    assert get_measures(result) == measure_triples(run_score, (1, 10, 2))


def test_answers_are_marked_by_a_key(run_score, tmp_path):
    (key := tmp_path / "key.csv").write_text(
        "item,key\n" + "".join(f"i{n},B\n" for n in range(1, 11))
    )
    result = run_score(f"{ITEM_HEADER}\na,,B,b,C,B,A,,,,\n", "--key", key)
    assert get_measures(result) == measure_triples(run_score, (2, 6, 3))


def test_a_key_marks_answers_that_look_like_marks_and_must_name_the_booklets_items(
    run_score, tmp_path
):
    returns, key = "person,i1,i2,i3\na,0,0,1\n", tmp_path / "key.csv"
    key.write_text("item,key\nI1,0\nI2,0\nI3,7\n")
    assert get_measures(run_score(returns, "--key", key)) == measure_triples(run_score, (1, 3, 2))
    key.write_text("item,key\nx1,0\nx2,0\nx3,7\n")
    result = run_score(returns, "--key", key)
    assert (result.exit_code, result.out, result.error_code) == (1, "", "key_mismatch")


def test_a_bare_difficulty_column_needs_its_unit(run_score):
    result = run_score(
        f"{TRIPLE_HEADER}a,1,4,2\n",
        booklet=TEN_ITEM_BOOKLET.replace("difficulty_logits", "difficulty"),
    )
    assert (result.exit_code, result.out) == (1, "")
    assert "--unit logit" in result.err


def test_score_without_segment_requires_fixed_option(run_score):
    assert "--fixed" in run_score("person,score\na,4\n").err
    assert get_measures(run_score("person,score\na,4\n", "--fixed")) == measure_triples(
        run_score, (1, 10, 4)
    )


def test_zipgrade_export_is_scored(run_score, shared_directory):
    result = run_score(shared_directory / "samples/zipgrade/made_full_format.csv")
    assert [row["person"] for row in result.rows] == ["001", "002", "003"]
    assert get_measures(result) == measure_triples(run_score, (1, 5, 3), (4, 9, 4), (3, 8, 3))


def test_moodle_counts_only_full_marks_and_drops_the_average(run_score, shared_directory):
    result = run_score(
        shared_directory / "samples/moodle_quiz/grades_quiz1.csv",
        "--fixed",
        booklet=build_uniform_booklet(8),
    )
    assert len(result.rows) == 26
    assert get_measures(result)[:2] == measure_triples(
        run_score, (1, 8, 7), (1, 8, 7), booklet=build_uniform_booklet(8)
    )
    assert "Part credit counts as wrong" in result.err


def test_google_forms_export_is_scored(run_score, shared_directory):
    result = run_score(
        shared_directory / "samples/google_forms/made_quiz.csv",
        "--fixed",
        booklet=build_uniform_booklet(2),
    )
    assert [row["person"] for row in result.rows] == ["P01", "P02"]
    assert get_measures(result) == measure_triples(
        run_score, (1, 2, 2), (1, 2, 0), booklet=build_uniform_booklet(2)
    )


def test_an_export_of_another_test_is_refused(run_score, shared_directory):
    result = run_score(shared_directory / "samples/moodle_quiz/grades_quiz1.csv")
    assert (result.exit_code, result.out) == (1, "")
    assert result.error_code == "question_count_mismatch"
    assert "has 8 " in result.err
