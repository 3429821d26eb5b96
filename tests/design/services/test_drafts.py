"""The literal keys here are those that 0.1.0 stored in `Design.answers`. They must not change."""

from hashlib import sha256

import pytest
from pytest import approx

from design.assembly.constraints import Exclude, MutualExclusion, Quota
from design.assembly.single_form import AssemblyMethod
from design.assembly.specification import DesignSpecification
from design.forms.constraints import serialize_quota
from design.forms.wizard import AnswersForm
from design.planning.groups import Group
from design.planning.plans import Precision
from design.planning.target import Shape, Target
from design.services.drafts import Draft, compute_fingerprint
from design.services.selection import ItemSelection, SlotEntry
from itembank.services.item_pool import get_pool

STORED_ANSWERS = {
    "who": "group",
    "way": "moments",
    "pair": "easy hard",
    "easy": -2.0,
    "just_right": 0.5,
    "hard": 1.0,
    "lowest": "−1",
    "highest": "3",
    "mean": "−0.5",
    "sd": "1,5",
    "shape": "interval",
    "use": "fixed",
    "by": "length",
    "sem": "0.6",
    "length": "12",
    "title": "Spring",
}
STORED_QUOTA = {"label": "Data", "least": 10.0, "most": 50.0, "percent": True, "tag": False}


@pytest.fixture
def load_design(bank):
    def create_design(**answers):
        design = bank.designs.create(answers=STORED_ANSWERS | answers, unit="logit", origin=0)
        design.refresh_from_db()
        return design

    return create_design


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({}, (-0.5, 1.5)),
        ({"way": "bounds"}, (1, 1)),
        ({"way": "items"}, (-0.5, 0.75)),
        ({"way": "items", "pair": "just_right hard"}, (0.5, 0.25)),
        ({"way": "items", "shape": "normal", "tail_share": "0.05"}, (-0.5, 1.5 / 1.644854)),
    ],
)
def test_stored_target_is_read(load_design, answers, expected):
    (group,) = Draft(load_design(**answers)).specification.groups
    assert (group.target.mean, group.target.sd) == approx(expected)


def test_stored_options_are_read(load_design, bank):
    ids = dict(bank.items.values_list("code", "pk"))
    design = load_design(
        aim="pass",
        pass_mark="1",
        forms="2",
        overlap="3",
        mix_topics=False,
        whole_passages=False,
        trials=[ids["Q5"]],
        rules=[
            {"kind": "quota", "quota": STORED_QUOTA},
            {"kind": "apart", "items": [ids["Q1"], ids["Q2"]]},
            {"kind": "exclude", "items": [ids["Q3"]], "source": "Autumn"},
        ],
    )
    assert Draft(design).specification == DesignSpecification(
        [Group(Target(-0.5, 1.5, Shape.INTERVAL))],
        Precision(length=12, bank=get_pool(bank).model),
        design.scale,
        (
            Quota("Data", 10, 50, is_percentage=True),
            MutualExclusion(("Q1", "Q2")),
            Exclude(("Q3",), "Autumn"),
        ),
        AssemblyMethod.OPTIMAL,
        pass_mark=1,
        mix_topics=False,
        whole_passages=False,
        form_count=2,
        overlap=3,
        trial_items=[bank.items.get(code="Q5").to_record()],
    )


def test_stored_groups_and_segment_are_read(load_design):
    answers = {"who": "several", "by": "sem", "use": "tailored", "segment": "15", "links": "4"}
    answers |= {"name1": "Old", "mean1": 2, "sd1": 1, "name3": "Young", "mean3": "-2", "sd3": "1"}
    specification = Draft(load_design(**answers)).specification

    assert specification.groups == [Group(Target(-2, 1), "Young"), Group(Target(2, 1), "Old")]
    assert (specification.precision.sem, specification.precision.segment) == (0.6, 15)
    assert specification.overlap == 4
    assert Draft(load_design(**answers, strategy="one")).groups == [Group(Target(0, 2))]


def test_quota_and_selection_are_written_with_their_stored_keys(load_design):
    quota = Quota("Data", 10, 50, is_percentage=True)
    assert serialize_quota(quota) == {"kind": "quota", "quota": STORED_QUOTA}

    stored = {"basis": "ab", "slots": [[[[1, None, None], [2, 2, 1]]]], "previous_ids": [[1]]}
    selection = ItemSelection.from_design(load_design(selection=stored))
    assert selection == ItemSelection(
        "ab", [[[SlotEntry(1), SlotEntry(2, pin=2, exclude=1)]]], [[1]]
    )
    selection.write_to_design(design := load_design())
    assert design.answers["selection"] == stored


def test_override_request_parses_each_form_once(load_design, authenticated_client, monkeypatch):
    design, parsed_forms, full_clean = load_design(), [], AnswersForm.full_clean
    item_id = Draft(design).build_proposals()[0].item_ids[0]

    def record_form(form):
        parsed_forms.append(type(form).__name__)
        full_clean(form)

    monkeypatch.setattr(AnswersForm, "full_clean", record_form)
    url = f"/designs/{design.pk}/items/"
    response = authenticated_client.post(url, {"exclude": item_id}, headers={"HX-Request": "true"})

    assert item_id not in response.context["proposal"].item_ids
    assert sorted(parsed_forms) == ["OptionsForm", "PrecisionForm", "TargetForm"]


def test_fingerprint_equals_that_stored_in_jobs_by_0_1_0(load_design):
    (proposal,) = Draft(load_design(use="tailored", length="40", segment="10")).build_proposals()
    contents = f"[({proposal.item_ids}, [], StoppingRule(items=10, crosses=3))]"
    assert compute_fingerprint([proposal]) == sha256(contents.encode()).hexdigest()
