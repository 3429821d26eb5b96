from dataclasses import replace

import pytest
from django.urls import reverse
from pytest import approx

from itembank.services.item_store import load_records, store_records
from scoring.analysis.mark_scheme import SchemeTrialItem
from scoring.analysis.observations import Observation
from scoring.analysis.row_text import EntryMode, parse_row
from scoring.services.mark_schemes import get_mark_scheme
from scoring.services.rescoring import adopt_edition, build_difficulty_edition, build_key_edition
from scoring.services.returns import restore_return, save_return
from scoring.views import editions as views
from tests.support.errors import raises_input_error


@pytest.fixture
def marked_sitting(make_sitting, booklet):
    """On item 3: the old key, "999", a total, a mark by hand, and a pupil who never reached it."""
    scheme = get_mark_scheme(booklet)
    first, second, third = (item.answers[0] for item in scheme.items[:3])
    raw_answers = [f"{first}; {second}; {answer}; x" for answer in (third, "999")]
    answered = [
        parse_row(scheme, EntryMode.ANSWERS, {"easiest": "1", "items": value})
        for value in raw_answers
    ]
    return make_sitting(
        booklet, [*answered, (1, 24, 12), Observation.from_item_scores(2, [1, 0]), (10, 33, 12)]
    )


def get_scores_and_rechecks(sitting):
    return list(sitting.returns.order_by("pupil__name").values_list("score", "recheck"))


@pytest.fixture
def correction_url(booklet):
    return reverse("booklet-editions", args=[booklet.pk]) + "?position=3&key=999"


@pytest.mark.parametrize("inline_limit", [1000, 0])
def test_key_correction_rescores_answers_and_flags_manual_marks(
    authenticated_client,
    marked_sitting,
    booklet,
    bank,
    correction_url,
    run_jobs,
    monkeypatch,
    inline_limit,
):
    monkeypatch.setattr(views, "MAX_INLINE_RETURNS", inline_limit)
    before, response = (
        get_scores_and_rechecks(marked_sitting),
        authenticated_client.get(correction_url),
    )
    assert [response.context[name] for name in ("total", "moved", "recheck_count")] == [5, 2, 2]
    assert "Pupil 04" not in response.text
    assert get_scores_and_rechecks(marked_sitting) == before

    for _ in range(2):  # a double click
        authenticated_client.post(correction_url, {"number": 2, "correct_bank": "on"})
    run_jobs()
    assert get_scores_and_rechecks(marked_sitting) == [
        (2, []),
        (3, []),
        (12, [3]),
        (1, [3]),
        (12, []),
    ]
    assert set(marked_sitting.returns.values_list("edition__number", flat=True)) == {2}
    assert (
        marked_sitting.return_revisions.filter(change_type="rescored", edition__number=1).count()
        == 5
    )
    assert bank.items.get(code=booklet.entries.get(position=3).code).answers == ["999"]
    assert authenticated_client.get(marked_sitting.get_absolute_url()).text.count("Mark again") == 2


@pytest.mark.parametrize(
    ("code", "cells", "expected"),
    [
        ("02", {"easiest": 1, "hardest": 24, "score": 12}, [3]),
        ("02", {"easiest": 1, "hardest": 24, "score": 12, "start": 5}, [3]),
        ("02", {"easiest": 1, "hardest": 24, "score": 12, "action": "checked"}, []),
        ("02", {"easiest": 1, "hardest": 24, "score": 13}, []),
        ("02", {"easiest": 4, "hardest": 24, "score": 12}, []),
        ("03", {"mode": "marks", "easiest": 2, "items": "00"}, [3]),
        ("03", {"mode": "marks", "easiest": 2, "items": "11"}, []),
        ("03", {"mode": "answers", "easiest": 2, "items": "✓; 998"}, []),
    ],
)
def test_recheck_is_cleared_only_by_a_new_mark_or_a_confirmation(
    authenticated_client, marked_sitting, booklet, owner, code, cells, expected
):
    adopt_edition(owner, build_key_edition(booklet, 3, "999"))
    pupil = marked_sitting.get_roster().get(code=code)
    url = reverse(
        "return", args=[marked_sitting.pk, pupil.pk], query={"mode": cells.get("mode", "totals")}
    )
    assert (
        authenticated_client.post(url, {"revision": 2, "action": "save", **cells}).status_code
        == 302
    )
    assert pupil.returns.get().recheck == expected


def test_editing_one_answer_keeps_another_that_contains_a_semicolon(booklet):
    saved = Observation.from_item_scores(1, [1, 0], answers=["2;3", "998"])
    cells = {"easiest": "1", "items": "2,3; 999"}
    edited = parse_row(get_mark_scheme(booklet), EntryMode.ANSWERS, cells, saved)
    assert (edited.item_scores, edited.answers) == ([1, 0], ["2;3", "999"])


def test_editing_one_trial_mark_keeps_the_other_trial_answers(booklet):
    scheme = get_mark_scheme(booklet)
    scheme = replace(
        scheme, trials=[SchemeTrialItem(letter, 1, scheme.items[0]) for letter in "AB"]
    )
    saved = Observation.from_item_scores(
        1, [1, 0], trial_scores={"A": 0, "B": 0}, trial_answers={"A": "998", "B": "999"}
    )
    edited = parse_row(
        scheme, EntryMode.MARKS, {"easiest": "1", "items": "10", "trials": "01"}, saved
    )
    assert (edited.trial_scores, edited.trial_answers) == ({"A": 0, "B": 1}, {"A": "998"})


def test_restored_return_is_marked_by_current_key(marked_sitting, booklet, owner):
    pupil = marked_sitting.get_roster().get(code="01")
    save_return(marked_sitting, pupil, Observation(1, 24, 5), owner)
    adopt_edition(owner, build_key_edition(booklet, 3, "999"))
    assert restore_return(marked_sitting, pupil, 1, owner).item_scores == [1, 1, 1, 0]


def test_measures_move_with_the_bank_only_once_it_is_adopted(
    authenticated_client, marked_sitting, booklet, owner
):
    with raises_input_error("difficulties_unchanged"):
        build_difficulty_edition(booklet)
    abilities = marked_sitting.returns.order_by("pupil").values_list("ability", flat=True)
    before, bank = list(abilities.all()), booklet.bank
    harder = [
        replace(value, difficulty=value.difficulty + 1) for value in load_records(bank.items.all())
    ]
    store_records(bank, harder, owner, "Harder")
    stale = reverse("booklet-editions", args=[booklet.pk]) + "?difficulties="
    url = f"{stale}{bank.cache_version}"
    assert "has changed again" in authenticated_client.post(stale, {"number": 2}).text
    assert authenticated_client.get(url).context["moved"] == 5
    assert list(abilities.all()) == before
    authenticated_client.post(url, {"number": 2})
    assert list(abilities.all()) == approx([value + 1 for value in before], abs=1e-4)


def test_stale_edition_preview_is_rejected(marked_sitting, booklet, owner):
    first, second = build_key_edition(booklet, 3, "999"), build_key_edition(booklet, 4, "998")
    adopt_edition(owner, first)
    with raises_input_error("stale_preview"):
        adopt_edition(owner, second)


@pytest.mark.parametrize(
    ("position", "key", "field", "code"),
    [
        (0, "1", "position", "position_out_of_range"),
        (61, "1", "position", "position_out_of_range"),
        (3, "ten", "key", "invalid_key"),
    ],
)
def test_invalid_key_correction_names_its_field(booklet, position, key, field, code):
    with raises_input_error(code, field=field):
        build_key_edition(booklet, position, key)


def test_a_teacher_neither_sees_nor_rescores_a_colleagues_class(
    colleague_client, marked_sitting, correction_url
):
    assert "Pupil 0" not in colleague_client.get(correction_url).text
    assert colleague_client.post(correction_url, {"number": 2}).status_code == 403
    marked_sitting.school_class.teachers.add(colleague_client.user)
    assert (
        colleague_client.post(correction_url, {"number": 2, "correct_bank": "on"}).status_code
        == 403
    )
    assert colleague_client.post(correction_url, {"number": 2}).status_code == 302
