import csv

import numpy as np
import pytest
from pytest import approx

from itembank.examples import load_samejima_items
from itembank.graded_items import build_item_model


def parse_csv(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture
def write_responses(tmp_path):
    rng = np.random.default_rng(1)
    scores = build_item_model(load_samejima_items("numerical")).simulate_scores(
        rng.normal(size=300), rng
    )

    def write_file(cell=str, first=None):
        rows = [[f"p{index}", *map(cell, row)] for index, row in enumerate(scores.tolist())]
        rows[0][1] = rows[0][1] if first is None else first
        lines = [["person", *"stuvwxyz"], *rows]
        (tmp_path / "r.csv").write_text("\n".join(map(",".join, lines)))
        return tmp_path / "r.csv"

    return write_file


@pytest.mark.parametrize("name", ["science", "bfi_neuroticism"])
def test_parameters_and_errors_agree_with_mirt(btd, shared_directory, name):
    directory = shared_directory / "reference/responses" / name
    rows = parse_csv(btd("calibrate", directory / "responses.csv", "--model", "graded").out)
    for actual, expected in zip(
        rows, parse_csv((directory / "ref_grm_items.csv").read_text()), strict=True
    ):
        assert actual["item"] == expected.pop("item")
        assert [float(actual[key]) for key in expected] == approx(
            list(map(float, expected.values())), abs=0.001
        )


def test_one_based_decimal_scores_give_same_output(btd, write_responses):
    expected = btd("calibrate", write_responses(), "--model", "graded").out
    assert expected.startswith("item,a,b1,b2,b3,b4,a_se")
    assert (
        btd("calibrate", write_responses(lambda score: f"{score + 1}.0"), "--model", "graded").out
        == expected
    )


def test_missing_code_is_not_read_as_score(btd, write_responses):
    rejected = btd("calibrate", write_responses(first="9"), "--model", "graded")
    assert (rejected.error_code, "“9” for s" in rejected.err) == ("unknown_codes", True)
    result = btd("calibrate", write_responses(first="9"), "--model", "graded", "--missing", "9")
    assert result.out == btd("calibrate", write_responses(first=""), "--model", "graded").out != ""


@pytest.mark.parametrize("method", ["marginal", "factor"])
def test_output_is_valid_bank_for_tailor_command(btd, write_responses, tmp_path, method):
    options = ("--link", "normal", "--method", method, "--report", tmp_path / "r.xlsx")
    output = btd("calibrate", write_responses(), "--model", "graded", "--merge-thin", *options).out
    (tmp_path / "items.csv").write_text(output)
    assert len(parse_csv(btd("tailor", tmp_path / "items.csv", "--persons", 20).out)) == 8


def test_graded_input_is_rejected_under_rasch_model(btd, write_responses):
    for options, code in ((["--link", "normal"], "option_not_applicable"), ([], "unknown_codes")):
        rejected = btd("calibrate", write_responses(), *options)
        assert (rejected.error_code, "--model graded" in rejected.err) == (code, True)
