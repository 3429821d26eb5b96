from dataclasses import replace

import pytest
from django.urls import reverse

from btd_site.core.exceptions import ConflictError
from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.models import Sitting
from scoring.services.answer_sheets import build_named_pupils
from scoring.services.classes import create_class
from scoring.services.returns import save_returns
from scoring.views import sittings as views
from tests.support.errors import raises_input_error

OBSERVATION = Observation(2, 25, 7)


@pytest.fixture
def pupil_ids(school_class):
    return list(school_class.pupils.values_list("pk", flat=True))


def test_a_bulk_save_can_be_retried(sitting, pupil_ids, owner):
    request = (
        {pupil_ids[0]: OBSERVATION, pupil_ids[10]: OBSERVATION},
        owner,
        {pupil_ids[0]: 1, pupil_ids[1]: 1},
        [pupil_ids[1]],
    )
    assert [saved.revision for saved in save_returns(sitting, *request)] == [2, 1]
    assert save_returns(sitting, *request) == []
    assert [pupil.pk for pupil in sitting.absent.all()] == [pupil_ids[1]]
    assert sitting.return_revisions.count() == 2


def test_bulk_save_is_atomic(sitting, pupil_ids, owner):
    other_pupil_id = create_class(owner, "Other", [Person("Ann")]).pupils.get().pk
    with raises_input_error("score_out_of_range", "Pupil 01", field="score"):
        save_returns(
            sitting,
            {pupil_ids[11]: OBSERVATION, pupil_ids[1]: replace(OBSERVATION, score=99)},
            owner,
        )
    with raises_input_error("unknown_pupil"):
        save_returns(sitting, {pupil_ids[11]: OBSERVATION, other_pupil_id: OBSERVATION}, owner)
    with pytest.raises(ConflictError):
        save_returns(
            sitting,
            {pupil_ids[11]: OBSERVATION, pupil_ids[1]: OBSERVATION},
            owner,
            {pupil_ids[1]: 0},
        )
    assert not sitting.returns.filter(score=7).exists()


def test_a_new_sitting_takes_only_the_users_own_classes(colleague_client, school_class, booklet):
    data = {"booklet": booklet.pk, "date": "2026-09-14"}
    for group in (school_class.pk, 10**30, ""):
        assert (
            colleague_client.post(
                reverse("sitting-new"), data | {"school_class": group}
            ).status_code
            == 200
        )
    assert not Sitting.objects.exists()
    response = colleague_client.post(
        reverse("sitting-new"), data | {"name": "7C", "pasted": "Ann"}, follow=True
    )
    assert "Easiest: Ann" in response.text


def test_estimator_change_rescores_all_returns(authenticated_client, make_sitting, booklet):
    sitting = make_sitting(booklet, [(1, 24, 23)])
    settings = {"date": "2026-02-01", "estimator": "wle"}
    authenticated_client.post(reverse("sitting-settings", args=[sitting.pk]), settings)
    now, before = sitting.returns.get(), sitting.return_revisions.get()
    assert (now.estimator, before.estimator) == ("wle", "ml")
    assert now.ability < before.ability - 0.1


def test_deletion_requires_confirmation_and_keeps_the_class(
    authenticated_client, sitting, school_class
):
    url = reverse("sitting-delete", args=[sitting.pk])
    assert "Its returns (10)" in authenticated_client.get(url).text
    authenticated_client.post(url)
    assert not Sitting.objects.exists()
    assert school_class.pupils.count() == 12


def test_the_suggested_start_is_a_logit_below_the_last_measure(
    owner, make_sitting, booklet, sitting
):
    later = make_sitting(booklet, [], month=3)
    named = build_named_pupils(owner, later, "https://school.example")
    last = sitting.returns.get(pupil__code="05")
    assert booklet.edition.difficulties[named[5].start - 1] == pytest.approx(
        last.ability - 1, abs=0.1
    )
    assert named[5].url == f"https://school.example/sittings/{later.pk}/returns/{last.pupil_id}/"
    assert named[11].start is None


@pytest.mark.parametrize("inline_limit", [60, 0])
def test_each_pupil_gets_a_named_sheet(
    authenticated_client, sitting, pdf_pages, run_jobs, monkeypatch, inline_limit
):
    monkeypatch.setattr(views, "MAX_INLINE_SHEETS", inline_limit)
    response = authenticated_client.post(
        reverse("sitting-sheets", args=[sitting.pk]), {"paper": "letter"}
    )
    if not inline_limit:
        run_jobs()
        response = authenticated_client.get(
            authenticated_client.get(response.url).context["job"].result_url
        )
    text = " ".join(pdf_pages(response))
    assert all(f"Pupil {n:02} ({n:02})" in text for n in range(12))
