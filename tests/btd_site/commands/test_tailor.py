import csv
from importlib.resources import files

import pytest
from pytest import approx

ITEMS = files("itembank.examples") / "hypothetical.csv"


def parse_rows(result):
    assert result.exit_code == 0, result.err
    return list(csv.DictReader(result.out.splitlines()))


def test_prints_accuracy_of_finite_estimates_per_test_length(btd):
    options = ("--link", "normal", "--theta", "-0.3", "--persons", 600, "--first", "H23:2")
    rows = parse_rows(btd("tailor", ITEMS, *options))
    assert rows[0] == {"items": "1", "rmse": "", "bias": ""}
    assert rows[-1]["items"] == "24"
    assert float(rows[-1]["rmse"]) == approx(0.259, abs=0.025)
    assert parse_rows(btd("tailor", ITEMS, *options, "--seed", 2)) != rows


def test_graded_replay_ends_at_full_test_estimate(btd, tmp_path):
    (tmp_path / "i.csv").write_text("item;a;b1;b2;link\nx;1,2;-1;1;logistic\ny;0,8;0;;logistic\n")
    (tmp_path / "r.csv").write_text("person,y,x\nAl,0,1\nBo,1,1\nCy,,2\n")
    result = btd("tailor", tmp_path / "i.csv", "--responses", tmp_path / "r.csv", "--graded")
    first, last = parse_rows(result)
    assert float(first["rmse"]) > 0.1
    assert float(last["rmse"]) == approx(0, abs=1e-5)
    assert "Cy" in result.err


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ((), "missing_link", "link"),
        (("--link", "normal", "--first", "H99"), "unknown_item", "H99"),
        (("--link", "normal", "--first", "H3:4"), "unknown_threshold", "from 1 to 3"),
        (("--link", "normal", "--first", "H3:0"), "unknown_threshold", "from 1 to 3"),
        (("--link", "normal", "--persons", "0"), "out_of_range", "--persons"),
        (("--link", "normal", "--seed", "-1"), "out_of_range", "--seed"),
        (("--link", "normal", "--theta", "nan"), None, "--theta"),
    ],
)
def test_invalid_options_are_rejected(btd, options, code, cause):
    result = btd("tailor", ITEMS, *options)
    assert result.exit_code in (1, 2)
    assert (result.error_code, cause in result.err) == (code, True)


def test_a_negative_number_may_have_a_decimal_comma(btd):
    options = ("tailor", ITEMS, "--link", "normal", "--persons", 20, "--theta")
    assert parse_rows(btd(*options, "-0,3")) == parse_rows(btd(*options, "-0.3"))


@pytest.mark.parametrize("link", ["logistic", "normal"])
def test_item_with_fewer_thresholds_is_selected_when_most_informative(btd, tmp_path, link):
    """After a middle score on w the estimate is 0, where y tells much and x nothing."""
    (tmp_path / "r.csv").write_text("person,w,x,y\nAl,1,0,1\n")
    (tmp_path / "i.csv").write_text("item,a,b1,b2\nw,1,-1,1\nx,1,20,21\ny,2,0,\n")
    options = ("--link", link, "--first", "w", "--responses", tmp_path / "r.csv")
    errors = [float(row["rmse"]) for row in parse_rows(btd("tailor", tmp_path / "i.csv", *options))]
    assert errors[0] > 0.3
    assert errors[1:] == approx([0, 0], abs=1e-4)


def test_lists_item_ids_and_explains_dichotomization_loss(btd):
    options = ("tailor", ITEMS, "--link", "normal", "--persons", 20)
    messages = btd(*options).err
    assert all(f"H{number} (0–3)" in messages for number in range(1, 25))
    assert "Add --graded" in messages
    assert btd(*options, "--graded", "--first", "H1").err == ""
