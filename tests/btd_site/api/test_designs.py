import io
import json
from dataclasses import replace

import pytest
from pypdf import PdfReader
from pytest import approx

from design.forms.wizard import AnswersForm
from design.models import Design
from design.services import drafts


def test_stateless_design_equals_the_command(api, btd):
    stdout = btd("design", "--mean", 3, "--sd", 9, "--sem", 2.3, "--segment", 24).out
    plan = api.request_json("post", "design/", {"mean": 3, "sd": 9, "sem": 2.3, "segment": 24})
    assert plan == json.loads(stdout) | {"notes": []}


def test_stateless_scores_have_their_closed_form_on_equal_items(api):
    body = {"unit": "bryte", "difficulties": [10] * 4, "returns": [[1, 4, 3], [1, 2, 0], [1, 4, 3]]}
    first, zero, repeated = api.request_json("post", "score/", body)
    assert first == repeated
    assert (first["measure"], first["sem"]) == approx((15, 4.5512 / 0.75**0.5), abs=1e-3)
    assert (first["extreme"], zero["extreme"]) == (None, "zero")
    body["returns"].append([2, 3, 3])
    (message,) = api.request_error("post", "score/", body, code=None)["returns"]["3"]
    assert "cannot be 3" in message  # errors that are listed by row have no code


def test_a_design_opens_in_the_wizard_and_issues_once(api, bank, authenticated_client):
    bank.origin = 50
    bank.save()
    body = {"bank": bank.pk, "title": "Spring", "mean": 55, "sd": 4, "length": 20}
    design = api.request_json("post", "designs/", body | {"include": ["Q100"], "exclude": ["Q81"]})
    assert design["tests"][0]["plan"]["height"] == approx(55)
    assert api.request_json("get", f"designs/{design['id']}/") == design
    assert authenticated_client.get(f"/designs/{design['id']}/items/").status_code == 200
    (booklet,) = api.request_json("post", "booklets/", {"design": design["id"]})
    assert api.request_json("post", "booklets/", {"design": design["id"]}) == [booklet]
    codes = [item["code"] for item in booklet["items"]]
    assert (len(codes), "Q100" in codes, "Q81" in codes) == (20, True, False)
    response = api.get(f"/api/booklets/{booklet['id']}/booklet/?paper=letter")
    cover = PdfReader(io.BytesIO(response.getvalue())).pages[0]
    assert (cover.mediabox.width, booklet["code"] in cover.extract_text()) == (612, True)


def test_parallel_forms_keep_their_quota_and_overlap(api, bank):
    body = {"bank": bank.pk, "unit": "logit", "mean": 0, "sd": 1, "length": 12, "forms": 2}
    body |= {"overlap": 3, "method": "optimal", "quotas": [{"name": "Data", "least": 7}]}
    first, second = (
        set(test["items"]) for test in api.request_json("post", "designs/", body)["tests"]
    )
    data = set(bank.items.filter(topic="Data").values_list("pk", flat=True))
    assert len(first & second) == 3
    assert min(len(first & data), len(second & data)) >= 7


def test_design_has_one_test_per_group(api, bank):
    groups = [{"name": "Young", "mean": -10, "sd": 3}, {"name": "Old", "mean": 10, "sd": 3}]
    tests = api.request_json("post", "designs/", {"bank": bank.pk, "groups": groups, "length": 10})[
        "tests"
    ]
    assert [(test["name"], round(test["plan"]["height"])) for test in tests] == [
        ("Young", -10),
        ("Old", 10),
    ]


@pytest.mark.parametrize(
    ("fields", "field", "code"),
    [
        ({"length": 1_000_000}, "length", "item_count_out_of_range"),
        ({"length": 20, "sem": 2}, "sem", "invalid_precision"),
        (
            {"length": 40, "segment": 20, "method": "optimal"},
            "segment",
            "optimal_requires_fixed_test",
        ),
        ({"length": 20, "include": ["nothing"]}, "include", "unknown_item"),
        ({"lenght": 20}, "lenght", None),
    ],
)
def test_invalid_design_names_field_and_is_not_saved(api, bank, fields, field, code):
    body = {"bank": bank.pk, "mean": 0, "sd": 9, **fields}
    assert field in api.request_error("post", "designs/", body, code=code)
    assert not Design.objects.exists()


def test_rules_on_items_and_earlier_booklets_hold(api, bank):
    body = {"bank": bank.pk, "mean": 0, "sd": 5, "length": 10}

    def issue_booklet(**rules):
        design = api.request_json("post", "designs/", body | rules)
        return api.request_json("post", "booklets/", {"design": design["id"]})[0]

    def get_codes(booklet):
        return {item["code"] for item in booklet["items"]}

    first = issue_booklet()
    assert not get_codes(issue_booklet(without=[first["id"]])) & get_codes(first)
    assert len(get_codes(issue_booklet(apart=[sorted(get_codes(first))])) & get_codes(first)) <= 1
    assert "Q1" in get_codes(issue_booklet(include=["Q100"], together=[["Q100", "Q1"]]))
    body["apart"] = [["Q1", "Z"]]
    assert "Z" in api.request_error("post", "designs/", body, code="unknown_item")["apart"][0]


@pytest.mark.parametrize(
    "options",
    [
        {"mean": 2, "sd": 6, "sem": 3, "segment": 14, "mix_topics": False},
        {"mean": 2, "sd": 6, "length": 12, "pass_mark": 0, "trials": ["Q3"], "shape": "normal"},
        {"mean": 2, "sd": 6, "length": 12, "forms": 2, "overlap": 3, "whole_passages": False},
        {
            "mean": 0,
            "sd": 1,
            "length": 12,
            "unit": "logit",
            "quotas": [{"name": "Data", "most": 2}],
        },
        {
            "groups": [{"name": "A", "mean": -4, "sd": 3}, {"name": "B", "mean": 4, "sd": 3}],
            "length": 12,
            "overlap": 2,
        },
    ],
)
def test_wizard_builds_the_same_specification_as_the_api(api, bank, monkeypatch, options):
    specifications, propose = [], drafts.assembly.build_proposals

    def record_specification(bank, specification):
        specifications.append(specification)
        return propose(bank, specification)

    monkeypatch.setattr(drafts.assembly, "build_proposals", record_specification)
    created = api.request_json("post", "designs/", {"bank": bank.pk, **options})

    assert api.request_json("get", f"designs/{created['id']}/") == created
    from_api, from_wizard = specifications
    precision = replace(from_wizard.precision, bank=None)  # assembly sets `bank`
    assert from_api == replace(from_wizard, precision=precision)


def test_request_body_is_not_parsed_by_wizard_forms(api, bank, monkeypatch):
    parsed_lengths, full_clean = [], AnswersForm.full_clean

    def record_length(form):
        parsed_lengths.append(str(form.data["length"]))
        full_clean(form)

    monkeypatch.setattr(AnswersForm, "full_clean", record_length)
    design = api.request_json(
        "post", "designs/", {"bank": bank.pk, "mean": 0, "sd": 5, "length": 17}
    )
    assert "17" not in parsed_lengths
    api.request_json("get", f"designs/{design['id']}/")
    assert "17" in parsed_lengths


def test_graded_bank_is_assembled_without_an_explicit_method(api, graded_bank):
    design = api.request_json(
        "post", "designs/", {"bank": graded_bank.pk, "mean": 0, "sd": 1, "length": 5}
    )
    assert len(design["tests"][0]["items"]) == 5
    assert api.request_json("get", f"designs/{design['id']}/") == design
