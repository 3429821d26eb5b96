"""A sitting's booklet and its adaptive pool share items, and so share key corrections."""

from dataclasses import replace

import pytest
from django.urls import reverse

from design.models import Booklet
from itembank.records import Provenance
from itembank.services.item_store import load_records, store_records
from scoring.analysis.observations import Observation
from scoring.onscreen.administration import ScreenTestSettings, open_test
from scoring.reports.difficulties import find_uncalibratable_items
from scoring.services.rescoring import adopt_edition, build_key_edition
from scoring.services.returns import save_return
from scoring.views import editions as views


def get_pool_position(sitting, booklet_position):
    code = sitting.booklet.entries.get(position=booklet_position).code
    return sitting.pool.entries.get(code=code).position


def build_correction_url(booklet, position):
    return reverse("booklet-editions", args=[booklet.pk], query={"position": position, "key": 999})


def get_scores(sitting):
    return list(sitting.returns.order_by("pupil__name").values_list("score", flat=True))


@pytest.fixture
def mixed_sitting(open_screen_test, fixed_booklet, owner):
    """A paper return and an adaptive return, which both answer the booklet's item 3 with 999."""
    sitting, attempts = open_screen_test(fixed_booklet, adaptive=True)
    paper = Observation.from_item_scores(
        1, [1, 1] + [0] * 18, answers=[None, None, "999"] + [""] * 17
    )
    position = get_pool_position(sitting, 3)
    adaptive = Observation(1, position, 1, None, [0, 1], ["999", None])
    adaptive = replace(adaptive, positions=[position, 1], pool_id=sitting.pool_id)
    save_return(sitting, attempts[0].pupil, paper, owner)
    save_return(sitting, attempts[1].pupil, adaptive, None)
    return sitting


@pytest.mark.parametrize("job_threshold", [1000, 0])
@pytest.mark.parametrize("from_pool", [False, True])
def test_key_correction_rescores_paper_and_adaptive_returns(
    authenticated_client, mixed_sitting, from_pool, job_threshold, monkeypatch, run_jobs
):
    monkeypatch.setattr(views, "MAX_INLINE_RETURNS", job_threshold)
    url = build_correction_url(mixed_sitting.booklet, 3)
    if from_pool:
        url = build_correction_url(mixed_sitting.pool, get_pool_position(mixed_sitting, 3))
    preview = authenticated_client.get(url)
    assert (preview.context["total"], preview.context["moved"]) == (2, 2)
    assert get_scores(mixed_sitting) == [2, 1]
    authenticated_client.post(url, {"number": 2})
    run_jobs()
    assert get_scores(mixed_sitting) == [3, 2]


def test_reworded_pool_item_keeps_its_key(
    authenticated_client, open_screen_test, fixed_booklet, bank, owner
):
    code = fixed_booklet.entries.get(position=3).code
    (record,) = load_records(bank.items.filter(code=code))
    store_records(bank, [replace(record, text="Another question")], owner, "Reworded")
    sitting, _attempts = open_screen_test(fixed_booklet, adaptive=True)
    url = build_correction_url(fixed_booklet, 3)
    assert "does not ask this question" in authenticated_client.get(url).text
    authenticated_client.post(url, {"number": 2})
    assert (fixed_booklet.editions.count(), sitting.pool.editions.count()) == (2, 1)


def test_teacher_cannot_rescore_a_pool_shared_with_another_class(
    colleague_client, mixed_sitting, booklet, owner
):
    mixed_sitting.school_class.teachers.add(colleague_client.user)
    other_class = owner.workspace.classes.create(name="7C")
    open_test(
        owner, other_class.sittings.create(booklet=booklet), ScreenTestSettings(adaptive=True)
    )
    url = build_correction_url(mixed_sitting.booklet, 3)
    assert not colleague_client.get(url).context["allowed"]
    assert colleague_client.post(url, {"number": 2}).status_code == 403
    assert get_scores(mixed_sitting) == [2, 1]


def test_report_links_to_pool_keys_and_newer_difficulties(
    authenticated_client, mixed_sitting, bank, owner
):
    report = authenticated_client.get(reverse("sitting-report", args=[mixed_sitting.pk])).text
    notice_url = reverse("booklet-newer", args=[mixed_sitting.pool_id])
    assert reverse("booklet-editions", args=[mixed_sitting.pool_id]) in report
    assert notice_url in report
    records = [replace(record, difficulty=0.1) for record in load_records(bank.items.all())]
    store_records(bank, records, owner, "Revised")
    assert "newer difficulties" in authenticated_client.get(notice_url).text


def test_uncalibratable_items_include_adaptive_marks(mixed_sitting, bank, owner):
    booklet = mixed_sitting.booklet
    records = load_records(bank.items.filter(code=booklet.entries.get(position=3).code))
    guess = replace(records[0], provenance=Provenance.GUESSED, standard_error=None)
    store_records(bank, [guess], owner, "Guessed")
    assert find_uncalibratable_items(booklet).all_incorrect == [3]
    mixed_sitting.returns.exclude(pool=None).update(item_scores=[1, 0])
    assert find_uncalibratable_items(booklet) is None


def get_pool_key(sitting, booklet_position):
    return sitting.pool.edition.keys[get_pool_position(sitting, booklet_position) - 1]["answers"]


def test_new_pool_has_the_corrected_key(open_screen_test, booklet, fixed_booklet, owner):
    unrelated, _attempts = open_screen_test(booklet, adaptive=True)
    adopt_edition(owner, build_key_edition(fixed_booklet, 3, "999"))
    corrected = Booklet.objects.get(pk=fixed_booklet.pk)
    first, second = (open_screen_test(corrected, adaptive=True)[0] for _index in range(2))
    assert get_pool_key(first, 3) == ["999"]
    assert first.pool == second.pool
    assert unrelated.pool.editions.count() == 1


def test_pool_correction_survives_refreezing(open_screen_test, fixed_booklet, bank, owner):
    sitting, _attempts = open_screen_test(fixed_booklet, adaptive=True)
    adopt_edition(owner, build_key_edition(sitting.pool, 1, "999"))
    for _index in range(2):
        bank.invalidate_caches()
        open_test(owner, sitting, ScreenTestSettings(adaptive=True))
        assert Booklet.objects.get(pk=sitting.pool_id).edition.keys[0]["answers"] == ["999"]


def test_new_pool_prefers_a_later_key_in_the_bank(open_screen_test, fixed_booklet, bank, owner):
    adopt_edition(owner, build_key_edition(fixed_booklet, 3, "999"))
    (record,) = load_records(bank.items.filter(code=fixed_booklet.entries.get(position=3).code))
    store_records(bank, [replace(record, answers=("777",))], owner, "Corrected")
    assert get_pool_key(open_screen_test(fixed_booklet, adaptive=True)[0], 3) == ["777"]
