import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from pytest import approx

from itembank.services.item_pool import get_pool
from itembank.services.item_store import load_records
from itembank.services.items import load_record
from tests.support.graded_banks import MODEL, build_responses_csv


@pytest.fixture
def calibrate_bank(authenticated_client, run_jobs):
    def run_calibration(bank, text, **options):
        file = SimpleUploadedFile("scores.csv", text.encode())
        authenticated_client.post(reverse("calibration-new", args=[bank.pk]), {"responses": file})
        run_jobs()
        run = bank.runs.first()
        defaults = {"stance": "afresh", "design": "fixed", "method": "marginal", "link": "normal"}
        authenticated_client.post(
            reverse("calibration-questions", args=[run.pk]), defaults | options
        )
        run_jobs()
        run.refresh_from_db()
        if not run.error_message:
            for url in (run.get_absolute_url(), reverse("calibration-item", args=[run.pk, 1])):
                assert "bryte" not in authenticated_client.get(url).text
            authenticated_client.post(
                reverse("calibration-adopt", args=[run.pk]), {"add_new": "on"}
            )
        bank.refresh_from_db()
        return run

    return run_calibration


def load_thresholds(bank):
    return np.array([item.thresholds for item in load_records(bank.items.order_by("pk"))])


def test_a_new_bank_gets_its_items_from_responses(authenticated_client, owner, calibrate_bank):
    authenticated_client.post(reverse("bank-new"), {"name": "Essays", "model": "graded"})
    bank = owner.workspace.banks.get()
    calibrate_bank(bank, build_responses_csv(3000, item_slice=slice(12, None)))
    assert get_pool(bank).model.link == "normal"
    assert load_thresholds(bank) == approx(MODEL.thresholds[12:], abs=0.2)


@pytest.mark.parametrize("prior_mode", ["afresh", "refine"])
def test_calibration_on_shifted_population_preserves_scale(graded_bank, calibrate_bank, prior_mode):
    run = calibrate_bank(
        graded_bank, build_responses_csv(3000, mean=0.7, sd=0.8), stance=prior_mode
    )
    shifts = (load_thresholds(graded_bank) - MODEL.thresholds)[10:]
    assert 0 < np.abs(shifts).mean() < 0.06
    assert (
        "mean of 0.7" in run.result["messages"][-1] or "mean of 0.6" in run.result["messages"][-1]
    )


def test_anchors_are_fixed_and_undo_restores_thresholds(
    authenticated_client, graded_bank, calibrate_bank
):
    calibrate_bank(graded_bank, build_responses_csv(200), stance="anchor")
    assert load_thresholds(graded_bank) == approx(MODEL.thresholds)
    run = calibrate_bank(graded_bank, build_responses_csv(200), method="factor")
    assert load_thresholds(graded_bank) != approx(MODEL.thresholds)
    authenticated_client.post(reverse("calibration-undo", args=[run.pk]))
    assert load_thresholds(graded_bank) == approx(MODEL.thresholds)


def test_merging_sparse_categories_preserves_threshold_count(graded_bank, calibrate_bank):
    run = calibrate_bank(graded_bank, build_responses_csv(150), merge_thin="on")
    assert min(len(item["borders"]) for item in run.result["items"]) == 1
    assert load_thresholds(graded_bank).shape == (24, 3)
    assert np.abs(load_thresholds(graded_bank) - MODEL.thresholds)[10:].mean() < 0.2


def test_score_above_rubric_maximum_is_rejected(graded_bank, calibrate_bank):
    run = calibrate_bank(graded_bank, build_responses_csv(50) + "\nAl,4" + ",1" * 23)
    assert "row 52 has 4 for H1" in run.error_message


def test_information_page_matches_published_dichotomizations(authenticated_client, graded_bank):
    url = reverse("bank-map", args=[graded_bank.pk])
    page = authenticated_client.get(url, {"low": "−0,3"}).text
    assert all(error in page for error in ("0.2128", "0.2407", "0.3685"))
    assert f"of {3**24:,} ways to split" in page
    assert authenticated_client.get(url, {"low": "1e300", "high": "2"}).context["form"].errors


def test_graded_bank_pages_omit_brytes(authenticated_client, graded_bank):
    names = ("bank", "bank-map", "bank-settings", "bank-export", "bank-calibration", "item-new")
    urls = [reverse(name, args=[graded_bank.pk]) for name in (*names, "bank-tailoring")]
    item = graded_bank.items.first()
    urls += [reverse(name, args=[item.pk]) for name in ("item", "item-edit")]
    for url in urls:
        response = authenticated_client.get(url)
        assert response.status_code == 200
        assert "bryte" not in response.text.lower(), url


def test_editor_preserves_unedited_fields_and_validates_threshold_count(
    authenticated_client, graded_bank
):
    item = graded_bank.items.get(code="H3")
    before, url = load_record(item), reverse("item-edit", args=[item.pk])
    initial = authenticated_client.get(url).context["form"].initial | {"holds": "yes"}
    authenticated_client.post(url, initial | {"topic": "Other"})
    assert (load_record(item).thresholds, load_record(item).rubric) == (
        before.thresholds,
        before.rubric,
    )
    initial = authenticated_client.get(url).context["form"].initial | {
        "holds": "yes",
        "guide": "No\r\nSome\r\nAll",
    }
    form = authenticated_client.post(url, initial).context["form"]
    assert form.has_error("thresholds", "invalid_item")
    assert "2 borders" in form.errors["thresholds"][0]
    guessed = {"thresholds": "1", "provenance": "guessed"}
    form = authenticated_client.post(url, initial | guessed).context["form"]
    assert form.has_error("thresholds", "invalid_item")
    assert "2 borders" in form.errors["thresholds"][0]
    form = authenticated_client.post(url, initial | {"thresholds": "low high"}).context["form"]
    assert form.has_error("thresholds", "invalid")
    authenticated_client.post(url, initial | {"thresholds": "−0,5 1"})
    after = load_record(item)
    assert (after.rubric, after.thresholds, after.difficulty) == (
        ("No", "Some", "All"),
        (-0.5, 1),
        0.25,
    )
