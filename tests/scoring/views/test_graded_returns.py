import csv

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from pytest import approx

from btd_site.core.models import Job
from design.assembly.specification import DesignSpecification
from design.planning.groups import Group
from design.planning.plans import Precision
from design.planning.target import Target
from design.services.assembly import build_proposals, issue_proposals
from itembank.graded_items import replace_parameters
from itembank.irt.base import Estimator
from itembank.irt.graded.links import LinkFunction
from itembank.records import ItemRecord
from scoring.analysis.mark_scheme import MarkScheme
from scoring.analysis.observations import Observation
from scoring.analysis.person_fit import compute_person_fit
from scoring.analysis.row_text import EntryMode, format_row, parse_row
from scoring.models import Return
from scoring.services.recalibration import start_recalibration
from scoring.tasks import adopt_edition
from tests.support.errors import raises_input_error
from tests.support.graded_banks import MODEL, build_bank_csv, build_responses_csv


@pytest.fixture
def graded_booklet(graded_bank, owner):
    groups = [Group(Target(0, 1))]
    proposals = build_proposals(
        graded_bank, DesignSpecification(groups, Precision(length=6), graded_bank.scale)
    )
    return issue_proposals(owner, graded_bank, "Why", proposals)[0]


@pytest.fixture
def graded_sitting(graded_booklet, make_sitting):
    scores = graded_booklet.edition.model.simulate_scores(
        np.linspace(-2, 2, 11), np.random.default_rng(1)
    )
    return make_sitting(
        graded_booklet, [Observation.from_item_scores(1, row) for row in scores.tolist()]
    )


@pytest.fixture
def post_scores(authenticated_client, graded_sitting, school_class):
    def post_row(text, mode="marks"):
        url = reverse("return", args=[graded_sitting.pk, school_class.pupils.last().pk]) + "save/"
        last = graded_sitting.returns.filter(pupil=school_class.pupils.last()).first()
        data = {"items": text, "score": "4", "mode": mode, "revision": last.revision if last else 0}
        return authenticated_client.post(url, data).json()

    return post_row


def test_the_same_total_gives_different_measures(graded_booklet, make_sitting):
    patterns = [[3, 3, 2, 1, 0, 0], [2, 2, 2, 1, 1, 1]]
    sitting = make_sitting(
        graded_booklet, [Observation.from_item_scores(1, pattern) for pattern in patterns]
    )
    abilities = list(sitting.returns.order_by("pupil__name").values_list("ability", flat=True))
    assert abilities == approx(
        graded_booklet.edition.model.estimate_abilities(np.array(patterns)).abilities
    )
    assert abs(abilities[0] - abilities[1]) > 0.02


@pytest.mark.parametrize(
    ("observation", "code", "values"),
    [
        (Observation(1, 6, 4), "item_scores_required", []),
        (Observation.from_item_scores(1, [4, 0, 0, 0, 0, 0]), "score_out_of_range", ["0 to 3"]),
    ],
)
def test_triple_or_score_above_maximum_is_rejected(
    graded_booklet, make_sitting, observation, code, values
):
    with raises_input_error(code, *values, field="items"):
        make_sitting(graded_booklet, [observation])


def test_grid_uses_marks_mode_regardless_of_request(post_scores):
    assert "from 0 to 3, not “4”" in post_scores("332140")["error"]
    assert post_scores("3 3 2,1 x -", mode="totals")["cells"] == {"items": "33210 0"}
    assert "Perfect score" not in post_scores("111111")["result"]
    assert "Perfect score" in post_scores("333333")["result"]
    assert "Odd pattern" in post_scores("000333")["result"]


def test_multidigit_scores_are_space_separated():
    scheme = MarkScheme(
        [replace_parameters(ItemRecord(c), 1, range(12), LinkFunction.NORMAL) for c in "ab"], True
    )
    observation = parse_row(scheme, EntryMode.MARKS, {"items": "11 2"})
    assert (observation.item_scores, format_row(scheme, EntryMode.MARKS, observation)) == (
        [11, 2],
        {"items": "11 2"},
    )


def test_misfit_rate_is_low_for_model_fitting_pupils():
    rng = np.random.default_rng(1)
    scores = MODEL.simulate_scores(rng.normal(0, 0.8, 600), rng)
    fits = list(
        map(
            compute_person_fit,
            [MODEL] * 600,
            scores,
            MODEL.estimate_abilities(scores).abilities,
            strict=False,
        )
    )
    assert np.std([fit.likelihood_z for fit in fits]) == approx(1, abs=0.1)
    assert np.mean([fit.is_misfit for fit in fits]) < 0.035


def test_eap_measures_everyone_again_and_only_on_graded_banks(
    authenticated_client, graded_sitting, sitting
):
    data = {"date": "2026-01-15", "estimator": "eap"}
    assert (
        authenticated_client.post(reverse("sitting-settings", args=[sitting.pk]), data).status_code
        == 200
    )
    authenticated_client.post(reverse("sitting-settings", args=[graded_sitting.pk]), data)
    saved = graded_sitting.returns.last()
    expected = saved.edition.model.estimate_abilities(np.array([saved.item_scores]), Estimator.EAP)
    assert saved.ability == approx(expected.abilities[0])


def test_result_pages_use_theta_unit(authenticated_client, graded_sitting, graded_booklet):
    pupil = graded_sitting.returns.first().pupil_id
    for url in (
        graded_sitting.get_absolute_url(),
        graded_booklet.get_absolute_url(),
        reverse("return", args=[graded_sitting.pk, pupil]),
        reverse("sitting-report", args=[graded_sitting.pk]),
        reverse("class-growth", args=[graded_sitting.school_class_id]),
        reverse("pupil", args=[pupil]),
        reverse("booklet-score", args=[graded_booklet.pk]) + "?items=332100",
        reverse("booklet-editions", args=[graded_booklet.pk]),
    ):
        response = authenticated_client.get(url, follow=True)
        assert response.status_code == 200
        assert "bryte" not in response.text, url
    exported = authenticated_client.get(
        reverse("sitting-export", args=[graded_sitting.pk]), {"format": "csv"}
    )
    assert b"measure_theta" in exported.getvalue()


def test_upload_preview_reports_out_of_range_score(authenticated_client, graded_sitting, run_jobs):
    text = "name,1,2,3,4,5,6\nPupil 11,3,3,2,2,1,0\nPupil 10,3,7,0,0,0,0"
    file = SimpleUploadedFile("r.csv", text.encode())
    page = authenticated_client.post(
        reverse("sitting-upload", args=[graded_sitting.pk]), {"file": file}, follow=True
    )
    assert "“7” is not a score from 0 to 3" in page.text
    assert ">11<" in page.text


def test_graded_returns_are_recalibrated(graded_sitting, graded_booklet, owner, run_jobs):
    run = start_recalibration(owner, graded_booklet, [graded_sitting])
    run_jobs()
    run.refresh_from_db()
    assert (run.error_message, run.respondent_count) == ("", 11)


def test_the_commands_assemble_and_score_graded_items(btd, tmp_path):
    bank, booklet, returns = (tmp_path / name for name in ("bank.csv", "booklet.csv", "r.csv"))
    bank.write_text(build_bank_csv())
    returns.write_text(build_responses_csv(5))
    target = ("--mean", 0, "--sd", 1, "--length", 24)
    assert "logistic or the normal" in btd("assemble", bank, *target).err
    booklet.write_text(btd("assemble", bank, *target, "--link", "normal").out)
    rows = list(
        csv.DictReader(btd("score", booklet, returns, "--estimator", "eap").out.splitlines())
    )
    scores = np.loadtxt(returns, int, delimiter=",", skiprows=1, usecols=range(1, 25))
    expected = MODEL.estimate_abilities(scores, Estimator.EAP).abilities
    assert [float(row["measure_theta"]) for row in rows] == approx(expected, abs=1e-5)
    returns.write_text("person,easiest,hardest,score\nAl,1,24,20")
    assert btd("score", booklet, returns).error_code == "item_scores_required"


def test_a_rescoring_job_queued_by_0_1_0_keeps_the_model(graded_booklet, graded_sitting, owner):
    edition = graded_booklet.edition
    fields = {
        "number": 2,
        "reason": "Shifted",
        "difficulties": [difficulty + 1 for difficulty in edition.difficulties],
        "graded": [
            [a, *(b + 1 for b in thresholds)] for a, *thresholds in edition.polytomous_parameters
        ],
        "link": edition.link,
        "keys": edition.keys,
        "provisional": False,
    }
    returns = Return.objects.order_by("pk").values_list("ability", flat=True)
    expected = np.array(returns.all()) + 1
    arguments = {"booklet_id": graded_booklet.pk, "fields": fields, "mend_bank": False}
    adopt_edition(Job(user=owner, arguments=arguments))
    assert graded_booklet.editions.get(number=2).model_name == "graded"
    assert list(returns.all()) == approx(expected, abs=1e-5)
