import re

import numpy as np
import pytest
from django.urls import reverse

from design.assembly.candidates import CandidateItems
from design.assembly.single_form import AssemblySpecification, assemble_form
from design.planning.plans import build_plan
from design.planning.target import Target
from design.services import drafts
from itembank.irt.scale import Scale
from itembank.records import ItemRecord, Provenance
from itembank.services.item_store import store_records
from tests.design.views.test_wizard import prepare_issue_request


@pytest.fixture
def worksheet_design(owner):
    """20 items with difficulties guessed from 80% and 40% correct."""
    bank = owner.workspace.banks.create(name="Worksheet")
    difficulties = np.linspace(np.log(0.2 / 0.8), np.log(0.6 / 0.4), 20).tolist()
    records = [
        ItemRecord(f"Q{n}", text=f"Sum {n}", difficulty=difficulty, provenance=Provenance.GUESSED)
        for n, difficulty in enumerate(difficulties, 1)
    ]
    store_records(bank, records, owner, "Pasted")
    return drafts.create_design(bank, owner)


def get_headline_sem(page):
    return re.search(r"<dd>± ([\d.]+)", page)[1]


def test_a_worksheet_draft_starts_with_every_item(worksheet_design):
    (proposal,) = drafts.build_proposals(worksheet_design)
    assert len(proposal.item_ids) == 20
    assert proposal.plan.rule is None


def test_items_omitted_from_a_worksheet_are_named(authenticated_client, worksheet_design):
    drafts.save_answers(worksheet_design, {"by": "sem"})
    (proposal,) = drafts.build_proposals(worksheet_design)
    omitted = worksheet_design.bank.items.exclude(pk__in=proposal.item_ids).order_by("pk")

    page = authenticated_client.get(reverse("design-items", args=[worksheet_design.pk])).text
    assert f"Not in this test: {', '.join(item.code for item in omitted)}." in page
    assert "Make it a fixed test of 20 items" in page


@pytest.mark.parametrize(
    ("length", "heading"),
    [("19", "Less precise than planned"), ("20", "The best that this bank can do")],
)
def test_only_a_test_of_every_item_is_called_the_best(
    authenticated_client, worksheet_design, length, heading
):
    drafts.save_answers(worksheet_design, {"way": "moments", "mean": "3", "length": length})
    page = authenticated_client.get(reverse("design-items", args=[worksheet_design.pk])).text
    assert f"<h2>{heading}</h2>" in page


@pytest.mark.parametrize("pass_mark", ["0", "6"])
def test_a_pass_mark_test_reports_the_same_sem_once_issued(
    authenticated_client, bank, owner, pass_mark
):
    design = drafts.create_design(bank, owner, Target(0, 1.5))
    drafts.save_answers(design, {"use": "fixed", "aim": "pass", "pass_mark": pass_mark})
    draft_page = authenticated_client.get(reverse("design-items", args=[design.pk])).text
    booklet_page = prepare_issue_request(authenticated_client, design)().text

    assert get_headline_sem(booklet_page) == get_headline_sem(draft_page)
    assert float(get_headline_sem(booklet_page)) <= 2.3


def test_a_shortfall_note_shows_two_different_sems():
    plan = build_plan(Target(0, 1), length=33)
    difficulties = (plan.difficulties + 0.115).tolist()
    candidates = CandidateItems.from_records(
        [ItemRecord(f"Q{n}", difficulty=value) for n, value in enumerate(difficulties)]
    )
    test, scale = assemble_form(candidates, AssemblySpecification(plan), Scale()), Scale()
    assert scale.format_distance(test.sem) == scale.format_distance(plan.sem)

    achieved, planned = re.findall(r"\d+\.\d+", test.build_notes(scale)[0])
    assert float(achieved) > float(planned)
    assert float(achieved) == pytest.approx(scale.to_distance(test.sem), abs=0.005)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [(2.2, 2.4, 1), (2.26, 2.33, 2), (2.301, 2.304, 3), (2.3, 2.3, 1), (-0.01, 0.01, 2)],
)
def test_decimals_are_added_until_unequal_values_differ(first, second, expected):
    assert Scale().choose_decimals(first, second) == expected
