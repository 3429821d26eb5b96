import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from btd_site.core.models import AuditLogEntry
from design.services.booklets import issue_booklet
from scoring.formats.people import Person
from scoring.services.classes import add_pupils, remove_pupil


@pytest.fixture
def pupil(school_class):
    return school_class.pupils.get(code="11")


@pytest.fixture
def post_row(authenticated_client, sitting, pupil):
    def post_cells(revision, triple=(), **extra):
        cells = dict(zip(("easiest", "hardest", "score"), triple, strict=False))
        url = reverse("return-save", args=[sitting.pk, pupil.pk])
        return authenticated_client.post(url, {"revision": revision, **cells, **extra})

    return post_cells


def test_row_save_is_idempotent(post_row, pupil):
    log_count = AuditLogEntry.objects.count()
    first, again = post_row(0, (5, 28, 12)).json(), post_row(0, (5, 28, 12)).json()
    assert first == again
    assert first["revision"] == 1
    assert "±" in first["result"]
    assert AuditLogEntry.objects.count() == log_count + 1
    assert pupil.name not in AuditLogEntry.objects.first().text


@pytest.mark.parametrize("data", [{"action": "absent"}, {"easiest": 1, "hardest": 24, "score": 3}])
def test_stale_revision_returns_conflict_with_current_row(post_row, pupil, data):
    post_row(0, (5, 28, 12))
    response = post_row(0, **data)
    assert response.status_code == 409
    assert "items 5 to 28, with 12 right" in response.json()["error"]
    assert pupil.returns.get().score == 12
    assert post_row(response.json()["revision"], **data).status_code == 200
    assert pupil.return_revisions.get().score == 12


def test_an_impossible_row_names_its_field(post_row, pupil):
    response = post_row(0, (5, 28, 25))
    assert (response.status_code, response.json()["field"]) == (422, "score")
    assert not pupil.returns.exists()


def test_undo_of_absence_restores_item_scores(post_row, pupil):
    post_row(0, mode="marks", easiest=5, items="11101 10x0-")
    assert post_row(1, action="absent").json()["absent"]
    restored = post_row(0, restore=1).json()
    assert (restored["absent"], restored["cells"]["hardest"]) == (False, "14")
    assert pupil.returns.get().item_scores == [1, 1, 1, 0, 1, 1, 0, 0, 0, 0]


def test_jump_from_previous_measure_is_flagged(
    authenticated_client, make_sitting, booklet, sitting
):
    later = make_sitting(booklet, [(37, 60, 14), (5, 28, 13)], month=3)
    rows = [row for row, *_ in authenticated_client.get(later.get_absolute_url()).context["rows"]]
    assert [[flag.kind for flag in row.flags] for row in rows[:2]] == [["jump"], []]


def test_the_grid_makes_no_more_queries_for_a_large_class(
    authenticated_client, sitting, school_class
):
    def count_queries():
        with CaptureQueriesContext(connection) as captured:
            authenticated_client.get(sitting.get_absolute_url())
        return len(captured)

    count_queries()
    baseline_count = count_queries()
    add_pupils(school_class, [Person(f"Zed {n}") for n in range(600)])
    assert count_queries() == baseline_count


def test_search_redirects_to_pupil_page_without_name_in_url(authenticated_client, sitting):
    *_, zed = add_pupils(sitting.school_class, [Person(f"Zed {n:03}") for n in range(100)])
    response = authenticated_client.post(
        reverse("sitting-find", args=[sitting.pk]), {"name": "zed 099"}
    )
    assert response.url.endswith(f"?mode=totals&page=3#pupil-{zed.pk}")


def test_a_pupil_who_has_left_keeps_a_row_that_can_be_corrected(
    authenticated_client, sitting, school_class
):
    removed = school_class.pupils.get(code="00")
    remove_pupil(school_class, removed)
    url = reverse("return", args=[sitting.pk, removed.pk])
    authenticated_client.post(
        url, {"revision": 1, "action": "save", "easiest": 1, "hardest": 24, "score": 5}
    )
    assert removed.returns.get().score == 5
    assert "12 right" in authenticated_client.get(url).text


def test_return_page_preserves_input_on_conflict(authenticated_client, post_row, sitting, pupil):
    post_row(0, (5, 28, 12))
    data = {"revision": 0, "action": "save", "easiest": 2, "hardest": 25, "score": 19}
    response = authenticated_client.post(reverse("return", args=[sitting.pk, pupil.pk]), data)
    assert "with 12 right" in response.text
    assert 'value="19"' in response.text
    assert response.context["revision"] == 1


def test_only_teachers_of_a_class_can_access_it(
    client, outsider_client, owner, make_user, sitting, pupil
):
    teacher, group = make_user("teacher", owner.workspace, "teacher"), sitting.school_class
    client.force_login(teacher)
    parts = ("", "-sheets", "-settings", "-delete")
    urls = [
        *(reverse(f"sitting{part}", args=[sitting.pk]) for part in parts),
        *(reverse(f"class{part}", args=[group.pk]) for part in ("", "-rename", "-delete")),
        reverse("class-pupil", args=[group.pk, pupil.pk]),
        reverse("return", args=[sitting.pk, pupil.pk]),
    ]
    posts = [*urls, f"{urls[-1]}save/", reverse("sitting-find", args=[sitting.pk])]
    for unauthorized_client in (client, outsider_client):
        assert {unauthorized_client.post(url).status_code for url in posts} == {404}
        assert not re.search(r"\b7B\b", unauthorized_client.get(reverse("sittings")).text)
    group.teachers.add(teacher)
    assert {client.get(url).status_code for url in urls} == {200}


def test_a_booklets_trial_items_have_their_own_box(
    authenticated_client, make_sitting, booklet, owner, pupil
):
    ids = list(booklet.entries.values_list("version__item", flat=True))
    spare = booklet.bank.items.get(code="Q0")
    trial_booklet = issue_booklet(
        booklet.bank, ids, booklet.plan, "Trial", owner, trials=[(spare.pk, 2)]
    )
    url = reverse("return-save", args=[make_sitting(trial_booklet, []).pk, pupil.pk])
    authenticated_client.post(
        url, {"revision": 0, "mode": "answers", "easiest": 1, "items": "x x", "trials": 1}
    )
    saved = pupil.returns.get()
    assert (saved.score, saved.item_count, saved.trial_scores) == (0, 2, {"A": 1})
