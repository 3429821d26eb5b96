"""A class's measures must not reach other teachers through a draft or a booklet."""

import json
import lzma
import sqlite3
from contextlib import closing

import pytest
from django.urls import reverse

from design.models import Design
from design.services import drafts
from tests.support.live_server import ROOT

DRAFT_ROUTES = ("design-target", "design-precision", "design-items", "design-delete")


@pytest.fixture
def next_test(authenticated_client, sitting):
    authenticated_client.post(reverse("sitting-next-test", args=[sitting.pk]))
    return Design.objects.get()


def get_statuses(client, design):
    routes = (*DRAFT_ROUTES, "api-designs-detail")
    return {client.get(reverse(route, args=[design.pk])).status_code for route in routes}


def test_the_next_test_is_hidden_from_other_teachers(
    authenticated_client, colleague_client, next_test
):
    assert get_statuses(authenticated_client, next_test) == {200}
    assert get_statuses(colleague_client, next_test) == {404}
    for route in ("home", "designs"):
        assert next_test.get_absolute_url() in authenticated_client.get(reverse(route)).text
        assert next_test.get_absolute_url() not in colleague_client.get(reverse(route)).text
    assert colleague_client.get(reverse("api-designs-list")).json()["results"] == []


def test_a_teacher_sees_their_own_next_test(colleague_client, sitting):
    sitting.school_class.teachers.add(colleague_client.user)
    colleague_client.post(reverse("sitting-next-test", args=[sitting.pk]))
    assert get_statuses(colleague_client, Design.objects.get()) == {200}


def test_a_booklet_from_the_next_test_does_not_name_the_class(
    authenticated_client, colleague_client, owner, next_test, page_text
):
    (booklet,) = drafts.issue_design(
        next_test, drafts.compute_fingerprint(drafts.build_proposals(next_test)), owner
    )
    assert booklet.title == "Sums: next test"
    assert "Open its draft" in page_text(authenticated_client.get(booklet.get_absolute_url()))
    assert "Open its draft" not in page_text(colleague_client.get(booklet.get_absolute_url()))


def test_a_draft_is_shared_until_earlier_measures_fill_it(
    authenticated_client, colleague_client, owner, bank, sitting
):
    design = drafts.create_design(bank, owner)
    url = reverse("earlier-measures", args=[design.pk])
    ((_results, fill),) = authenticated_client.get(url).context["options"]
    assert "7B" not in fill  # a group's name becomes part of the booklet's title
    assert get_statuses(colleague_client, design) == {200}
    assert authenticated_client.post(url).status_code == 204
    assert get_statuses(colleague_client, design) == {404}


def test_earlier_measures_are_not_offered_in_a_colleagues_draft(
    authenticated_client, colleague_client, bank, sitting
):
    design = drafts.create_design(bank, colleague_client.user)
    url = reverse("earlier-measures", args=[design.pk])
    assert "data-fill" not in authenticated_client.get(url).text
    assert "data-fill" not in authenticated_client.get(url, {"sitting": sitting.pk}).text


def test_an_upgrade_hides_stored_drafts_and_removes_class_names_from_titles(make_site):
    site = make_site(postgresql=False)
    site.data_directory.mkdir()
    path, released = (
        site.data_directory / "btd.sqlite3",
        ROOT / "tests/released/0.1.0/btd.sqlite3.xz",
    )
    path.write_bytes(lzma.decompress(released.read_bytes()))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE scoring_schoolclass SET name = '7B'")
        titles = ["Next test for 7B", "Next test for 7B (Form A)", "Next test for 7B's friends"]
        for pk, title in enumerate(titles, start=1):
            database.execute("UPDATE design_booklet SET title = ? WHERE id = ?", [title, pk])
        database.execute("DELETE FROM design_design")
        database.execute("UPDATE design_booklet SET design_id = NULL")
        database.execute(
            "INSERT INTO design_design (bank_id, answers, unit, origin, pinned, excluded, updated)"
            " SELECT MIN(id), ?, 'logit', 0, '[]', '[]', '2026-01-01' FROM itembank_bank",
            [json.dumps({"title": titles[0]})],
        )
    site.start_server("--no-worker").kill_group()
    report = """
import json
design = Design.objects.get()
titles = [booklet.title for booklet in Booklet.objects.order_by("pk")[:3]]
print(json.dumps([design.is_private, str(design), titles]))
"""
    expected_titles = ["Next test", "Next test (Form A)", titles[2]]
    assert json.loads(site.run_python(report)) == [True, "Next test", expected_titles]
