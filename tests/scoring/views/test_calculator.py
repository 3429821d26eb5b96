from datetime import date

import pytest
from django.urls import reverse

from scoring.analysis.observations import Observation
from scoring.models import Pupil, Return, Sitting
from scoring.services import sittings

TRIPLE = {"easiest": 10, "hardest": 33, "score": 14}


@pytest.fixture
def url(booklet):
    return reverse("booklet-score", args=[booklet.pk])


def test_get_returns_measure_without_saving(authenticated_client, booklet, url):
    response = authenticated_client.get(url, TRIPLE, headers={"HX-Request": "true"})
    result, model = response.context["result"], booklet.edition.model
    assert model.compute_expected_scores(result.ability)[9:33].sum() == pytest.approx(14, abs=1e-3)
    assert result.table.ability == pytest.approx(result.ability, abs=0.05)
    assert f"<b>{booklet.bank.scale.format_position(result.ability)}</b>" in response.text
    assert "<html" not in response.text
    assert not Sitting.objects.exists()


@pytest.mark.parametrize(
    ("score", "bound", "step"),
    [(24, "at least", "continue from item 34"), (0, "at most", "continue from item 9")],
)
def test_an_extreme_score_is_a_bound_with_a_next_step(
    authenticated_client, url, score, bound, step
):
    text = authenticated_client.get(url, TRIPLE | {"score": score}).text
    assert bound in text
    assert step in text


@pytest.mark.parametrize(
    ("field", "raw_value"),
    [
        *[("easiest", raw_value) for raw_value in (0, "nan", "1\0")],
        *[("hardest", raw_value) for raw_value in (61, 9, "9" * 30)],
        *[("score", raw_value) for raw_value in (25, -1, "1.5", "")],
        ("start", 34),
    ],
)
def test_an_impossible_triple_names_its_field_and_makes_no_pupil(
    authenticated_client, url, field, raw_value
):
    response = authenticated_client.post(url, TRIPLE | {field: raw_value, "name": "Ann"})
    assert list(response.context["form"].errors) == [field]
    assert 'value="Ann"' in response.text
    assert not Pupil.objects.exists()


def test_saving_by_name_creates_class_and_sitting(client, owner, make_user, url):
    client.force_login(make_user("teacher", owner.workspace, "teacher"))
    for name in ("Ann Lee", "Ann Lee", "Bo"):  # the second is a double click
        response = client.post(url, TRIPLE | {"name": name}, follow=True)
    assert [saved.pupil.name for saved in response.context["latest"]] == ["Bo", "Ann Lee"]
    assert client.get(Sitting.objects.get().get_absolute_url()).status_code == 200


def test_repeated_name_does_not_replace_a_return(authenticated_client, url):
    authenticated_client.post(url, TRIPLE | {"name": "Ann"})
    response = authenticated_client.post(url, TRIPLE | {"name": "ann", "score": 3})
    assert response.context["save_form"].has_error("name", "return_exists")
    assert "ann already" in response.text
    assert Return.objects.get().score == 14


def test_old_sitting_is_not_preselected_but_its_pupil_is_reused(authenticated_client, url):
    authenticated_client.post(url, TRIPLE | {"name": "Ann"})
    Sitting.objects.update(date=date(2020, 1, 1))
    assert authenticated_client.get(url).context["sitting"] is None
    authenticated_client.post(url, TRIPLE | {"name": "Ann", "score": 3})
    assert sorted(Pupil.objects.get().returns.values_list("score", flat=True)) == [3, 14]


def test_another_teachers_sitting_cannot_be_saved_into(client, owner, make_user, sitting, url):
    client.force_login(make_user("teacher", owner.workspace, "teacher"))
    response = client.post(url, TRIPLE | {"name": "Ann", "sitting": sitting.pk})
    assert "sitting" in response.context["save_form"].errors
    assert "Pupil 01" not in response.text
    assert sitting.returns.count() == 10


def test_a_fixed_test_needs_only_the_number_right(authenticated_client, fixed_booklet):
    authenticated_client.post(
        reverse("booklet-score", args=[fixed_booklet.pk]), {"score": 7, "name": "Ann"}
    )
    assert list(Return.objects.values_list("easiest", "hardest", "score")) == [(1, 20, 7)]


def test_sitting_choices_are_latest_plus_requested(authenticated_client, sitting, url):
    for day in range(1, 26):
        sitting.school_class.sittings.create(booklet=sitting.booklet, date=date(2026, 5, day))
    page = authenticated_client.get(url, {"sitting": sitting.pk}).text
    assert f'<option value="{sitting.pk}" selected>7B, 15 Jan 2026' in page
    assert ("7B, 6 May" in page, "7B, 5 May" in page) == (True, False)


def test_default_class_is_reused_in_another_language(owner, booklet, monkeypatch):
    observation = Observation(1, 10, 5)
    first = sittings.save_named_return(owner, booklet, None, "Ann", observation)
    monkeypatch.setattr(sittings, "_", str.upper)  # stands in for a translation
    second = sittings.save_named_return(owner, booklet, None, "Ben", observation)
    assert second.sitting == first.sitting
    assert [school_class.name for school_class in owner.classes.all()] == ["My pupils"]
