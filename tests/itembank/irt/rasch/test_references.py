"""Against psychotools, eRm and R's mantelhaen.test, on real responses."""

import csv
import math
from dataclasses import replace

import pytest

from btd_site.core.files import UserFile
from itembank.formats.responses.answers import encode_cells
from itembank.formats.responses.preparation import PreparationOptions, prepare_responses
from itembank.formats.responses.reading import read_answers, read_key
from itembank.irt.rasch.dif import assign_strata, compute_mantel_haenszel
from itembank.irt.rasch.report import build_rasch_report

TIMSS = "timss2011_g4_austria"


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def read_responses(path, **options):
    return prepare_responses(read_answers(UserFile.from_path(path)), PreparationOptions(**options))


@pytest.mark.parametrize("name", ["lsat6", "lsat7", "icar_ability", "mathexam14w", TIMSS])
def test_difficulties_errors_and_fit_agree(shared_directory, name):
    directory = shared_directory / "reference/responses" / name
    report = build_rasch_report(read_responses(directory / "responses.csv"))
    references = (
        read_rows(directory / "ref_items_cml.csv"),
        read_rows(directory / "ref_item_fit.csv"),
    )
    for item, estimate, fit in zip(report.items, *references, strict=True):
        assert item.difficulty == pytest.approx(float(estimate["difficulty"]), abs=0.001)
        assert item.standard_error == pytest.approx(float(estimate["se"]), abs=0.001)
        for kind, actual in (("infit", item.infit), ("outfit", item.outfit)):
            assert actual.value == pytest.approx(float(fit[f"{kind}_ms"]), abs=0.005)
            assert actual.z == pytest.approx(float(fit[f"{kind}_z"]), abs=0.01)
        assert "key" not in item.flag_text


@pytest.mark.parametrize(
    ("name", "column"), [("mathexam14w", "gender"), ("mathexam14w", "batch"), (TIMSS, "gender")]
)
def test_dif_agrees(shared_directory, name, column):
    directory = shared_directory / "reference/responses" / name
    responses = read_responses(directory / "responses.csv")
    grouping = encode_cells([row[column] for row in read_rows(directory / "persons.csv")])
    expected = read_rows(directory / f"ref_dif_mh_{column}.csv")
    strata = assign_strata(responses, build_rasch_report(responses).persons)
    results = compute_mantel_haenszel(
        responses.item_scores, strata, grouping, expected[0]["reference"]
    )
    for dif, row in zip(results, expected, strict=True):
        assert dif.odds_ratio == pytest.approx(float(row["odds_ratio"]), abs=0.001)
        assert dif.chi_square == pytest.approx(float(row["chisq"]), abs=0.001)
        # The class, worked out from R's confidence interval
        size, significant = abs(float(row["ets_delta"])), float(row["p_value"]) < 0.05
        error = 2.35 * math.log(float(row["ci95_high"]) / float(row["odds_ratio"])) / 1.96
        large = size >= 1.5 and size - 1 > 1.645 * error
        assert dif.ets_class == ("A" if size < 1 or not significant else "C" if large else "B")


def test_only_item_with_changed_key_is_flagged(shared_directory):
    directory = shared_directory / "reference/responses/icar_ability"
    key = read_key(UserFile.from_path(directory / "key.csv"))
    answers = read_answers(UserFile.from_path(directory / "responses_raw.csv"))
    scored = read_responses(directory / "responses.csv").item_scores
    assert (prepare_responses(answers, PreparationOptions(key)).item_scores == scored).all()
    for code, item in key.items():
        changed = replace(item, answers=(str(int(item.answers[0]) % 6 + 1),))
        report = build_rasch_report(
            prepare_responses(answers, PreparationOptions(key | {code: changed}))
        )
        assert [item.code for item in report.items if "key" in item.flag_text] == [code]
