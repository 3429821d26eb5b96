import pytest
from pytest import approx

from scoring.analysis.row_text import build_observation
from scoring.models import Return, ReturnRevision
from scoring.services.rescoring import adopt_edition, build_key_edition


@pytest.fixture
def sitting_and_pupils(api, booklet):
    """A sitting's id, and the ids of its three pupils."""
    class_id = api.request_json("post", "classes/", {"name": "7B"})["id"]
    body = {"school_class": class_id, "pupils": [{"name": "Pupil", "code": c} for c in "123"]}
    pupils = api.request_json("post", "pupils/", body)
    assert api.request_json("post", "pupils/", body) == pupils
    sitting = api.request_json(
        "post", "sittings/", {"school_class": class_id, "booklet": booklet.pk}
    )
    return sitting["id"], [pupil["id"] for pupil in pupils]


def build_row(pupil, score=12, **fields):
    return {"pupil": pupil, "easiest": 19, "hardest": 42, "score": score, **fields}


def test_retry_is_idempotent_and_correction_requires_revision(api, sitting_and_pupils):
    sitting, (first, second, third) = sitting_and_pupils

    def build_body(*rows, **fields):
        return {"sitting": sitting, "returns": rows, **fields}

    rows = build_row(first), build_row(second, 20), {"pupil": third, "absent": True}
    assert api.request_json("post", "returns/", build_body(*rows)) == {
        "saved": 2,
        "unchanged": 0,
        "absent": 1,
    }
    assert api.request_json("post", "returns/", build_body(*rows)) == {
        "saved": 0,
        "unchanged": 2,
        "absent": 1,
    }
    api.request_error("post", "returns/", build_body(build_row(first, 13)), 409, "conflict")
    api.request_error(
        "post", "returns/", build_body({"pupil": first, "absent": True}), 409, "conflict"
    )
    assert (
        api.request_json("post", "returns/", build_body(build_row(first, 13, revision=1)))["saved"]
        == 1
    )
    assert (
        api.request_json("post", "returns/", build_body(build_row(first, 14), replace=True))[
            "saved"
        ]
        == 1
    )
    assert sorted(ReturnRevision.objects.values_list("score", flat=True)) == [12, 13]


def test_invalid_row_is_reported_by_index_and_nothing_is_saved(api, sitting_and_pupils):
    sitting, (first, second, third) = sitting_and_pupils
    rows = [build_row(first), build_row(second, 25), build_row(third, item_scores=[1, 0])]
    errors = api.request_error("post", "returns/", {"sitting": sitting, "returns": rows})["returns"]
    assert errors.keys() == {"1", "2"}
    assert "score" in errors["1"]
    api.request_error(
        "post",
        "returns/",
        {"sitting": sitting, "returns": [build_row(first)] * 2},
        code="duplicate_pupil",
    )
    api.request_error(
        "post",
        "returns/",
        {"sitting": sitting, "returns": [build_row(third + 99)]},
        code="unknown_pupil",
    )
    assert not Return.objects.exists()


def test_totals_item_scores_and_answers_give_equal_measures(
    api, sitting_and_pupils, booklet, django_assert_max_num_queries
):
    sitting, (first, second, third) = sitting_and_pupils
    items = api.request_json("get", f"booklets/{booklet.pk}/")["items"]
    keys = [item["answers"][0] for item in items]
    rows = [
        {"pupil": first, "easiest": 5, "hardest": 8, "score": 2},
        {"pupil": second, "easiest": 5, "item_scores": [1, 1, 0, 0]},
        {"pupil": third, "easiest": 5, "answers": ["", keys[5], "1; 2", keys[7] + ".0"]},
    ]
    api.request_json("post", "returns/", {"sitting": sitting, "returns": rows})
    assert api.request_json("get", "returns/", {"pupil": third})["results"][0]["item_scores"] == [
        0,
        1,
        0,
        1,
    ]
    with django_assert_max_num_queries(7):
        measures = api.request_json("get", "measures/", {"sitting": sitting})["results"]
    middle = sum(item["difficulty_logits"] for item in items[4:8]) / 4 * 4.5512
    assert [measure["measure"] for measure in measures] == approx([middle] * 3, abs=0.01)
    assert {(measure["unit"], measure["provisional"]) for measure in measures} == {("bryte", False)}


def test_changing_estimator_recomputes_measures(api, sitting_and_pupils):
    sitting, (first, *_) = sitting_and_pupils
    api.request_json("post", "returns/", {"sitting": sitting, "returns": [build_row(first, 22)]})
    before = api.request_json("get", "measures/")["results"][0]["measure"]
    api.request_json("patch", f"sittings/{sitting}/", {"estimator": "wle"})
    assert api.request_json("get", "measures/")["results"][0]["measure"] < before
    assert "estimator" in api.request_error(
        "patch", f"sittings/{sitting}/", {"estimator": "eap"}, code="unsupported_estimator"
    )


def test_rows_referenced_by_sitting_cannot_be_deleted(api, sitting_and_pupils, booklet):
    class_id = api.request_json("get", f"sittings/{sitting_and_pupils[0]}/")["school_class"]
    for route, code in {
        f"booklets/{booklet.pk}/": "booklet_in_use",
        f"banks/{booklet.bank_id}/": "bank_in_use",
        f"classes/{class_id}/": "class_has_sittings",
    }.items():
        assert api.request_error("delete", route, code=code)["non_field_errors"]


def test_concurrent_key_correction_rejects_stale_marking(
    api, sitting_and_pupils, owner, booklet, monkeypatch
):
    sitting, (pupil, *_others) = sitting_and_pupils
    row = {"pupil": pupil, "easiest": 1, "answers": ["999", "0"]}
    body = {"sitting": sitting, "returns": [row]}

    def mark_then_correct_key(*arguments, **values):
        observation = build_observation(*arguments, **values)
        adopt_edition(owner, build_key_edition(booklet, 1, "999"))
        return observation

    with monkeypatch.context() as patch:
        patch.setattr("btd_site.api.returns.build_observation", mark_then_correct_key)
        api.request_error("post", "returns/", body, 409, "conflict")
    api.request_json("post", "returns/", body)
    assert Return.objects.get().item_scores == [1, 0]


@pytest.mark.parametrize("sends_values", [True, False])
def test_checked_clears_mark_again(api, sitting_and_pupils, booklet, owner, sends_values):
    sitting, (first, second, third) = sitting_and_pupils
    api.request_json(
        "post", "returns/", {"sitting": sitting, "returns": [build_row(first), build_row(second)]}
    )
    adopt_edition(owner, build_key_edition(booklet, 20, "999"))
    row = (build_row(first) if sends_values else {"pupil": first}) | {"checked": True}
    api.request_error(
        "post",
        "returns/",
        {"sitting": sitting, "returns": [row | {"revision": 1}]},
        409,
        "conflict",
    )
    body = {"sitting": sitting, "returns": [row | {"revision": 2}, build_row(second)]}
    assert [api.request_json("post", "returns/", body)["saved"] for _attempt in range(2)] == [1, 0]
    rows = Return.objects.order_by("pupil").values_list("score", "recheck")
    assert list(rows) == [(12, []), (12, [20])]
    unsaved = {"pupil": third, "checked": True}
    api.request_error("post", "returns/", {"sitting": sitting, "returns": [unsaved]})
