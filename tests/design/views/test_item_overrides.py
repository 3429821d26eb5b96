import re

import pytest
from django.urls import reverse

from design.planning.target import Target
from design.services import drafts

FORMS = {"forms": "3", "overlap": "4"}
SERIES = {"who": "several", "links": "4", "mean1": "-4", "sd1": "4", "mean2": "4", "sd2": "4"}


@pytest.fixture
def design(bank, owner):
    design = drafts.create_design(bank, owner, Target(0, 1))
    drafts.save_answers(design, {"use": "fixed", "by": "length", "length": "12"})
    return design


def get_item_ids(design):
    design.refresh_from_db()
    return [set(proposal.item_ids) for proposal in drafts.build_proposals(design)]


def swap_item(client, design, test, old):
    """Swap `old` for the last alternative, using the URLs in the page's buttons."""
    page = client.get(reverse("design-items", args=[design.pk]), {"test": test}).text
    url = reverse("design-swap", args=[design.pk, old])
    alternatives_html = client.get(re.search(rf'hx-get="({url}.*?)"', page)[1]).text
    target, new = re.findall(r'hx-post="(.*?)" hx-vals=\'{"pin": (\d+)', alternatives_html)[-1]
    client.post(target, {"pin": new, "exclude": old})
    return int(new)


@pytest.mark.parametrize("answers", [FORMS, FORMS | {"aim": "optimal"}, SERIES])
def test_swap_applies_to_displayed_test(authenticated_client, design, answers):
    drafts.save_answers(design, answers)
    before = get_item_ids(design)
    old = max(before[1] - before[0])
    new = swap_item(authenticated_client, design, 1, old)

    after = get_item_ids(design)
    assert new not in set.union(*before)
    assert old not in set.union(*after)
    assert [number for number, test in enumerate(after) if new in test] == [1]
    assert {len(test) for test in after} == {12}
    assert len(set.intersection(*after)) >= 4


def test_a_common_item_is_swapped_in_every_form(authenticated_client, design):
    drafts.save_answers(design, FORMS)
    new = swap_item(authenticated_client, design, 2, min(set.intersection(*get_item_ids(design))))
    common = set.intersection(*get_item_ids(design))
    assert new in common
    assert len(common) == 4


def test_pinned_items_stay_in_form_after_design_changes(authenticated_client, design):
    drafts.save_answers(design, FORMS)
    first, _, last = get_item_ids(design)
    url, pinned = reverse("design-items", args=[design.pk]), sorted(last - first)[:3]
    for pk in pinned:
        authenticated_client.post(f"{url}?test=2", {"pin": pk})
    design.refresh_from_db()
    for change in ({"mean": "9", "overlap": "8"}, {"forms": "2"}, {"forms": "1"}):
        drafts.save_answers(design, change)
        *others, last = get_item_ids(design)
        assert last >= set(pinned)
        assert not any(other.intersection(pinned) for other in others)

    authenticated_client.post(url, {"free": pinned[0]})
    assert pinned[0] in get_item_ids(design)[0]
    drafts.save_answers(design, {"mean": "12"})
    assert pinned[0] not in get_item_ids(design)[0]
