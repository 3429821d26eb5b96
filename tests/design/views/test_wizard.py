import re
from dataclasses import replace

import pytest
from django.urls import reverse
from pytest import approx

from design.models import Booklet, Design
from design.planning.target import Target
from design.services import drafts, item_overrides
from itembank.services.item_store import load_records, store_records

HTMX = {"HX-Request": "true"}


@pytest.fixture
def design(bank, owner):
    return drafts.create_design(bank, owner)


def post_answers(client, design, step, **answers):
    response = client.post(reverse(f"design-{step}", args=[design.pk]), answers, headers=HTMX)
    design.refresh_from_db()
    return response.text


def prepare_issue_request(client, design, title="Spring"):
    page = client.get(reverse("design-items", args=[design.pk])).text
    fingerprint = re.search(r'name="seen" value="(\w+)"', page)[1]
    return lambda: client.post(
        reverse("design-issue", args=[design.pk]),
        {"title": title, "seen": fingerprint},
        follow=True,
    )


@pytest.mark.parametrize(
    "answers",
    [
        {"way": "items", "pair": "easy hard", "easy": 40, "hard": 120},
        {"way": "items", "pair": "easy just_right", "easy": 40, "just_right": 80},
        {"way": "items", "pair": "just_right hard", "just_right": 80, "hard": 120},
        {"way": "bounds", "lowest": "−13,654", "highest": "22.756", "mean": "ignored"},
        {"way": "moments", "mean": "4.551", "sd": "9,102"},
    ],
)
def test_input_methods_yield_same_target(authenticated_client, design, answers):
    preview = post_answers(authenticated_client, design, "target", **answers)
    target = drafts.parse_groups(design)[0].target

    assert (target.mean, target.sd) == approx((1, 2), abs=0.001)
    assert "<b>−13.7</b> to <b>22.8</b> brytes" in preview


def test_invalid_answer_is_reported_and_stored(authenticated_client, design):
    preview = post_answers(authenticated_client, design, "target", way="moments", sd="wide")

    assert "Spread (S): Type a number" in preview
    assert 'value="wide"' in authenticated_client.get(design.get_absolute_url()).text
    for step in ("precision", "items"):
        assert (
            "Spread (S)"
            in authenticated_client.get(reverse(f"design-{step}", args=[design.pk])).text
        )


def test_precision_preview_matches_example_1(authenticated_client, design):
    post_answers(authenticated_client, design, "target", way="moments", mean="0", sd="9.1024")
    preview = post_answers(authenticated_client, design, "precision", use="fixed", sem="2.2756")

    for value in ("50.1", "54", "13.46", "1.1", "6.4", "84%"):  # W, L, C, LOD, LSD, efficiency
        assert f">{value}<" in preview


def test_draft_target_is_invariant_to_bank_scale_change(authenticated_client, design, bank):
    post_answers(authenticated_client, design, "target", way="moments", mean="4.5512", sd="4.5512")
    bank.unit, bank.origin = "logit", 50
    bank.save()

    assert drafts.parse_groups(Design.objects.get())[0].target.mean == approx(1, abs=1e-4)


def test_posted_mean_and_sd_initialize_target(authenticated_client, bank):
    authenticated_client.post(reverse("design-new", args=[bank.pk]), {"mean": "2", "sd": "1.5"})
    target = drafts.parse_groups(Design.objects.get())[0].target

    assert (target.mean, target.sd) == approx((2, 1.5), abs=0.011)  # typed to a tenth of a bryte


def test_small_bank_initial_draft_is_feasible(bank, owner):
    bank.items.filter(pk__in=bank.items.order_by("pk").values("pk")[12:]).update(status="retired")
    bank.invalidate_caches()

    assert len(drafts.build_proposals(drafts.create_design(bank, owner))[0].item_ids) == 12


def test_empty_bank_reports_minimum_item_count(authenticated_client, owner):
    empty = owner.workspace.banks.create(name="Empty")
    response = authenticated_client.post(reverse("design-new", args=[empty.pk]), follow=True)

    assert "needs at least 3 active items" in response.text
    assert not Design.objects.exists()


def test_swapping_pinning_and_excluding_keep_the_length(authenticated_client, design, bank):
    before = drafts.build_proposals(design)[0].item_ids
    other, far = (
        item_overrides.find_alternatives(design, drafts.build_proposals(design), 0, before[20])[0],
        bank.items.get(code="Q140").pk,
    )

    post_answers(authenticated_client, design, "items", pin=other, exclude=before[20])
    post_answers(authenticated_client, design, "items", pin=far)
    after = drafts.build_proposals(design)[0].item_ids

    assert len(after) == len(before)
    assert {other, far} <= set(after)
    assert before[20] not in after
    for item_id in (other, far, before[20]):
        post_answers(authenticated_client, design, "items", free=item_id)
    assert drafts.build_proposals(design)[0].item_ids == before


def test_a_double_click_issues_one_booklet(authenticated_client, design):
    submit = prepare_issue_request(authenticated_client, design)
    submit(), submit()

    entries = Booklet.objects.get().entries
    assert [entry.version.item_id for entry in entries.all()] == drafts.build_proposals(design)[
        0
    ].item_ids


def test_stale_fingerprint_prevents_issue(authenticated_client, design, bank, owner):
    submit = prepare_issue_request(authenticated_client, design)
    moved = [
        replace(item, difficulty=item.difficulty + 1) for item in load_records(bank.items.all())
    ]
    store_records(bank, moved, owner, "Meanwhile")

    assert "has changed" in submit().text
    assert not Booklet.objects.exists()


def test_item_taller_than_page_prevents_issue(authenticated_client, bank, owner):
    design = drafts.create_design(bank, owner, Target(0, 1))
    (record,) = load_records(bank.items.filter(pk=drafts.build_proposals(design)[0].item_ids[0]))
    store_records(bank, [replace(record, text="line\n\n" * 200)], owner, "Too tall")

    page = prepare_issue_request(authenticated_client, design)().text
    assert re.search(rf'notice warning"[^<]*{record.code}[^<]*Shorten it[^<]*exclude it', page)
    assert not Booklet.objects.exists()
