"""Pin, Swap, Exclude and their inverses change only the item named, unless a constraint fails."""

import re
from dataclasses import replace

import numpy as np
import pytest
from django.urls import reverse

from design.planning.target import Target
from design.services import drafts, item_overrides
from itembank.records import ItemRecord
from itembank.services.item_store import load_records, store_records
from tests.design.views.test_wizard import post_answers, prepare_issue_request

FIXED = {"use": "fixed", "by": "length", "length": "20"}
SERIES = {"who": "several", "links": "4", "mean1": "-4", "sd1": "4", "mean2": "4", "sd2": "4"}
DESIGNS = {
    "tailored": {},
    "fixed": FIXED,
    "optimal": FIXED | {"aim": "optimal"},
    "shortest": {"use": "fixed", "aim": "optimal"},
    "pass mark": FIXED | {"aim": "pass", "pass_mark": "2"},
    "forms": {"forms": "2", "overlap": "5"},
    "optimal forms": FIXED | {"aim": "optimal", "forms": "3", "overlap": "4"},
    "series": FIXED | SERIES,
}


@pytest.fixture
def design(owner):
    rng, bank = np.random.default_rng(1), owner.workspace.banks.create(name="Mixed")
    records = [
        ItemRecord(f"Q{n}", text=f"Sum {n}", topic=f"T{rng.integers(5)}", difficulty=difficulty)
        for n, difficulty in enumerate(rng.uniform(-5, 5, 240).tolist())
    ]
    store_records(bank, records, owner, "For tests")
    return drafts.create_design(bank, owner, Target(0, 1.3))


def get_item_ids(design):
    design.refresh_from_db()
    return [set(proposal.item_ids) for proposal in drafts.build_proposals(design)]


def update_items(design, item_ids, **fields):
    records = load_records(design.bank.items.filter(pk__in=item_ids))
    store_records(design.bank, [replace(item, **fields) for item in records], design.author, "Edit")


def get_marked_ids(page):
    rows = re.findall(r'<li id="row-\d+".*?name="exclude" value="\d+"', page, re.S)
    return {int(re.search(r'(\d+)"$', row)[1]) for row in rows if ">new</span>" in row}


@pytest.mark.parametrize("name", DESIGNS)
def test_each_action_and_its_inverse_changes_only_the_named_item(
    authenticated_client, design, name
):
    drafts.save_answers(design, DESIGNS[name])
    original = get_item_ids(design)

    for item_id in drafts.build_proposals(design)[0].item_ids[1::8]:
        for action in ("pin", "free"):
            post_answers(authenticated_client, design, "items", **{action: item_id})
            assert get_item_ids(design) == original

        page = post_answers(authenticated_client, design, "items", exclude=item_id)
        after = get_item_ids(design)
        assert [old - new for old, new in zip(original, after, strict=True)] == [
            old & {item_id} for old in original
        ]
        assert list(map(len, after)) == list(map(len, original))
        assert len(set.intersection(*after)) >= len(set.intersection(*original))
        assert get_marked_ids(page) == after[0] - original[0]
        post_answers(authenticated_client, design, "items", free=item_id)
        assert get_item_ids(design) == original

        new_id = item_overrides.find_alternatives(
            design, drafts.build_proposals(design), 0, item_id
        )[-1]
        post_answers(authenticated_client, design, "items", pin=new_id, exclude=item_id)
        expected = [old ^ {item_id, new_id} if item_id in old else old for old in original]
        assert get_item_ids(design) == expected
        post_answers(authenticated_client, design, "items", free=new_id)
        assert get_item_ids(design) == expected
        post_answers(authenticated_client, design, "items", free=item_id)
        assert get_item_ids(design) == original


def test_exclusions_can_be_undone_in_any_order(authenticated_client, design):
    (original,) = get_item_ids(design)
    first, second = drafts.build_proposals(design)[0].item_ids[10:12]
    post_answers(authenticated_client, design, "items", exclude=first)
    (replacement,) = get_item_ids(design)[0] - original
    for item_id in (second, replacement):
        post_answers(authenticated_client, design, "items", exclude=item_id)

    for item_id in (first, replacement, second):
        (before,) = get_item_ids(design)
        post_answers(authenticated_client, design, "items", free=item_id)
        assert get_item_ids(design)[0] - before == {item_id} & original
    assert get_item_ids(design) == [original]


def test_a_change_forced_by_a_quota_is_minimal_and_marked(authenticated_client, design):
    post_answers(
        authenticated_client,
        design,
        "items",
        do="add",
        kind="topic",
        topic="T0",
        least="9",
        most="9",
    )
    (before,) = get_item_ids(design)
    items = design.bank.items
    old = items.filter(pk__in=before, topic="T0").first()
    new = items.exclude(pk__in=before).filter(topic="T1").first()

    page = post_answers(authenticated_client, design, "items", pin=new.pk, exclude=old.pk)
    (after,) = get_item_ids(design)
    assert len(before - after) == 2
    assert items.filter(pk__in=after, topic="T0").count() == 9
    assert get_marked_ids(page) == after - before
    notice = re.search(r'id="changes".*?</p>', page, re.S)[0]
    assert set(re.findall(r"Q\d+", notice)) == {
        item.code for item in items.filter(pk__in=before ^ after)
    }

    for item_id in (old.pk, new.pk):
        post_answers(authenticated_client, design, "items", free=item_id)
    assert get_item_ids(design) == [before]


def test_excluding_an_item_of_a_passage_replaces_only_that_passage(authenticated_client, design):
    drafts.save_answers(design, FIXED)
    passage_ids = set(drafts.build_proposals(design)[0].item_ids[8:11])
    update_items(design, passage_ids, passage="A story")
    (before,) = get_item_ids(design)

    page = post_answers(authenticated_client, design, "items", exclude=min(passage_ids))
    (after,) = get_item_ids(design)
    assert before - after == passage_ids
    assert get_marked_ids(page) == after - before


def test_selection_persists_after_content_edit_and_is_issued(authenticated_client, design):
    post_answers(
        authenticated_client,
        design,
        "items",
        exclude=drafts.build_proposals(design)[0].item_ids[20],
    )
    (expected,) = get_item_ids(design)
    update_items(design, [min(expected)], text="Reworded")
    post_answers(authenticated_client, design, "items", do="apply")

    prepare_issue_request(authenticated_client, design)()
    entries = design.booklets.get().entries
    assert set(entries.values_list("version__item", flat=True)) == expected


def test_retiring_a_replacement_changes_only_that_item(authenticated_client, design):
    (original,) = get_item_ids(design)
    post_answers(
        authenticated_client,
        design,
        "items",
        exclude=drafts.build_proposals(design)[0].item_ids[20],
    )
    (before,) = get_item_ids(design)
    design.bank.items.filter(pk__in=before - original).update(status="retired")
    design.bank.invalidate_caches()

    assert before - get_item_ids(design)[0] == before - original


def test_a_new_target_is_assembled_again_and_its_new_items_are_marked(authenticated_client, design):
    post_answers(
        authenticated_client,
        design,
        "items",
        exclude=drafts.build_proposals(design)[0].item_ids[20],
    )
    (before,) = get_item_ids(design)
    post_answers(authenticated_client, design, "target", mean="6")

    page = authenticated_client.get(reverse("design-items", args=[design.pk])).text
    assert drafts.build_proposals(design)[0].assembly.difficulties.mean() == pytest.approx(
        1.32, abs=0.15
    )
    assert get_marked_ids(page) == get_item_ids(design)[0] - before
