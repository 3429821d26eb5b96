import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pytest import approx

from btd_site.core.models import AuditLogEntry
from tests.support import simulated_responses as simulated


def build_upload(text, name="bank.csv"):
    return SimpleUploadedFile(name, text.encode())


def test_an_import_can_be_previewed_and_repeated(api):
    bank = api.request_json("post", "banks/", {"name": "New"})["id"]

    def post_import(header="difficulty_logits", **fields):
        body = {"file": build_upload(f"item,{header}\n007,1.5\nb,-1"), **fields}
        return api.post(f"/api/banks/{bank}/import/", body, format="multipart").json()

    assert "unit" in post_import("difficulty")
    assert post_import(preview=True)["added"] == 2
    assert api.request_json("get", "items/")["count"] == 0
    assert (post_import()["added"], post_import("difficulty", unit="logit")["unchanged"]) == (2, 2)
    (item,) = api.request_json("get", "items/", {"code": "007"})["results"]
    assert item["difficulty_logits"] == 1.5


def test_export_reports_omissions(api, bank):
    response = api.get(
        f"/api/banks/{bank.pk}/export/?format=csv&unit=logit", HTTP_ACCEPT="text/csv"
    )
    assert b"difficulty_logits" in response.getvalue()
    api.request_json("post", "items/", {"bank": bank.pk, "code": "unplaced", "text": "Why?"})
    assert "unplaced" in str(
        api.request_json("get", f"banks/{bank.pk}/export/left-out/?format=winsteps")
    )


def test_item_validation_matches_editor(api, bank):
    def get_errors(error_code, **fields):
        return api.request_error("post", "items/", {"bank": bank.pk, **fields}, code=error_code)

    assert "fraq" in get_errors("invalid_content", text=r"$\fraq12$")["text"][0]
    assert "code" in get_errors("duplicate_item", code="Q1")
    assert "difficulty" in get_errors(None, difficulty=4)
    assert "difficulty_logits" in get_errors(None, difficulty_logits="nan")


def test_content_edit_requires_holds_and_detects_conflict(api, bank):
    route = f"items/{bank.items.get(code='Q80').pk}/"
    original = api.request_json("get", route)
    assert "holds" in api.request_error("patch", route, {"text": "Theirs"}, code="required")
    updated = api.request_json("patch", route, {"text": "Theirs", "holds": "roughly"})
    assert (updated["version"], updated["provenance"]) == (2, "guessed")
    stale_body = {"text": "Mine", "holds": "yes", "revision": original["revision"]}
    api.request_error("patch", route, stale_body, 409, "conflict")
    assert (
        api.request_json("patch", route, {"topic": "New", "revision": original["revision"]})["text"]
        == "Theirs"
    )
    assert AuditLogEntry.objects.filter(subject="items").count() == 2


def test_new_difficulty_clears_standard_error(api, bank):
    route = f"items/{bank.items.get(code='Q80').pk}/"
    assert api.request_json("patch", route, {"difficulty_logits": 2})["se_logits"] is None


def test_item_round_trips_through_patch(api, bank):
    route = f"items/{bank.items.get(code='Q80').pk}/"
    original = api.request_json("get", route)
    assert api.request_json("patch", route, original) == original


def test_graded_parameters_make_a_graded_bank(api):
    bank = api.request_json("post", "banks/", {"name": "Essays"})["id"]
    item = api.request_json(
        "post", "items/", {"bank": bank, "a": 1.2, "b": [-1, 2], "link": "normal"}
    )
    assert (item["a"], item["b"], item["difficulty_logits"]) == (1.2, [-1, 2], 0.5)
    assert api.request_json("get", f"banks/{bank}/")["model"] != "rasch"


def test_lists_page_and_filter_in_a_fixed_number_of_queries(
    api, bank, django_assert_max_num_queries
):
    with django_assert_max_num_queries(6):
        page = api.request_json("get", "items/", {"bank": bank.pk})
    assert (page["count"], len(page["results"])) == (141, 100)
    assert len(api.get(page["next"]).json()["results"]) == 41
    filtered = api.request_json(
        "get", "items/", {"topic": "Shape", "from_logits": 0, "to_logits": 0.35}
    )
    assert [item["code"] for item in filtered["results"]] == ["Q70", "Q73"]
    assert "bnak" in api.request_error("get", "items/", {"bnak": bank.pk})


@pytest.fixture
def calibrate(api, run_jobs):
    bank = api.request_json("post", "banks/", {"name": "New"})["id"]

    def run_calibration(text, **fields):
        body = {"bank": bank, "responses": build_upload(text), **fields}
        started = api.request_json("post", "calibrations/", body, format="multipart")
        assert (started["state"], started["items"]) == ("working", [])
        run_jobs()
        return api.request_json("get", f"calibrations/{started['id']}/")

    return run_calibration


def test_a_calibration_changes_the_bank_only_while_adopted(api, calibrate):
    scores, true_difficulties = simulated.simulate_complete(np.random.default_rng(1), 2000, 10)
    report = calibrate(simulated.format_csv(scores))
    estimates = [item["difficulty_logits"] for item in report["items"]]
    assert estimates == approx(
        true_difficulties - true_difficulties.mean(), abs=0.25
    )  # about four standard errors
    pupils = report["pupil_measures"]  # simulated as N(0, 1.2)
    assert (pupils["mean_logits"], pupils["sd_logits"]) == approx((0, 1.2), abs=0.15)
    assert (report["state"], api.request_json("get", "items/")["count"]) == ("ready", 0)
    route = f"calibrations/{report['id']}/"
    assert api.get(f"/api/{route}workbook/").getvalue().startswith(b"PK")
    assert api.request_json("post", route + "adopt/", {})["state"] == "adopted"
    assert [
        item["difficulty_logits"] for item in api.request_json("get", "items/")["results"]
    ] == estimates
    api.request_json("post", route + "undo/")
    assert api.request_json("get", "items/")["count"] == 0


def test_unknown_response_code_fails_calibration_until_mapped(calibrate, authenticated_client):
    text = "person,a,b,c\n" + "".join(f"{n},{n % 2},{n // 2 % 2},{n % 3 or 9}\n" for n in range(40))
    text = text.replace(",2\n", ",0\n")
    failed = calibrate(text)
    assert failed["state"] == "failed"
    assert "9" in failed["problem"]
    assert (
        authenticated_client.get(f"/calibrations/{failed['id']}/", follow=True).status_code == 200
    )
    assert calibrate(text, missing=["9"])["state"] == "ready"


def test_ambiguous_column_fails_the_calibration_until_classified(calibrate):
    scores, _difficulties = simulated.simulate_complete(np.random.default_rng(1), 80, 6)
    text = simulated.format_csv(scores, support=[0, 1] * 40)
    assert "support" in calibrate(text)["problem"]
    assert len(calibrate(text, not_items=["support"])["items"]) == 6
    assert len(calibrate(text, items=["support"])["items"]) == 7


def test_calibration_reports_dif(calibrate):
    scores, _difficulties = simulated.simulate_complete(np.random.default_rng(2), 600, 10)
    scores[:150, 5] = 1
    rows = [",".join(map(str, [n, "AB"[n >= 250], *row])) for n, row in enumerate(scores)]
    report = calibrate("\n".join(["person,class," + ",".join("abcdefghij"), *rows]))
    worst = min(report["dif"], key=lambda dif: dif["p_value"])
    assert (worst["item"], worst["reference"], worst["ets_class"]) == (5, "B", "C")
    assert worst["odds_ratio"] < 1
