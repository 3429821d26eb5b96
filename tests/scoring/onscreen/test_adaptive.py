import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from django.urls import reverse
from pytest import approx
from rest_framework.test import APIClient
from scipy.optimize import brentq

from design.adaptive.selection import SelectionStep
from design.adaptive.simulation import BatchItemSelector, replay_responses
from design.models import Booklet
from itembank.irt.base import NOT_TAKEN, Estimator
from itembank.irt.graded.links import LinkFunction
from itembank.irt.graded.model import as_graded
from itembank.irt.rasch.model import compute_logistic
from itembank.irt.responses import AdministrationDesign
from itembank.records import ItemRecord, Kind
from itembank.services.item_store import store_records
from scoring.analysis.observations import Observation
from scoring.models import TestAttempt
from scoring.onscreen import actions, pools
from scoring.onscreen.adaptive import build_item_selector, select_initial_items
from scoring.onscreen.administration import reset_attempt
from scoring.onscreen.form_cache import get_test_form
from scoring.services.privacy import erase_pupil, export_pupil
from scoring.services.recalibration import build_responses, get_usable_returns
from scoring.services.rescoring import adopt_edition, build_key_edition
from scoring.services.returns import save_return
from scoring.services.sittings import delete_sitting, update_sitting
from tests.support.errors import raises_input_error


@pytest.fixture
def mixed_sitting(open_screen_test, fixed_booklet, make_pupil_client, owner):
    """The first three pupils took an adaptive test, and the fourth the paper booklet."""
    sitting, attempts = open_screen_test(fixed_booklet, adaptive=True)
    for attempt, ability in zip(attempts, (4.05, 0.05, -3.05), strict=False):
        make_pupil_client(attempt).complete_test(ability)
    save_return(sitting, attempts[3].pupil, Observation.from_item_scores(1, [1, 0] * 10), owner)
    return sitting


def get_first_return(sitting):
    return sitting.returns.get(pupil__code="00")


def build_numeric_items(difficulties):
    return [
        ItemRecord(
            f"R{n}", Kind.NUMBER, "1?", answers=("1",), topic=f"T{n % 4}", difficulty=difficulty
        )
        for n, difficulty in enumerate(difficulties)
    ]


def test_large_pool_reaches_sem_in_two_fifths_of_uniform_test_length(
    open_screen_test, issue_records, owner, monkeypatch
):
    """With the default settings. The best uniform test for this range has 54 items."""
    rng = np.random.default_rng(7)
    monkeypatch.setattr(np.random, "default_rng", lambda: rng)
    attempt = open_screen_test(
        issue_records(build_numeric_items(np.linspace(-6, 6, 401).tolist())), adaptive=True
    )[1][0]
    test_form, lengths, errors = get_test_form(attempt.test), [], []
    for ability in np.repeat(np.arange(-4, 5), 8):
        reset_attempt(owner, attempt)
        attempt = actions.begin_attempt(TestAttempt.objects.get(pk=attempt.pk))
        while attempt.is_open:
            items = {
                label: test_form.scheme.items_by_label[label]
                for label in actions.get_pending_labels(attempt)
            }
            probabilities = {
                label: compute_logistic(ability - item.difficulty) for label, item in items.items()
            }
            answers = {
                label: str(int(rng.random() < probability))
                for label, probability in probabilities.items()
            }
            attempt = actions.save_answers(attempt, test_form, answers)
        saved = attempt.test.sitting.returns.get()
        assert saved.standard_error <= 0.5 + 1e-4  # the stored measure is interpolated
        lengths.append(saved.item_count)
        errors.append(saved.ability - ability)
    print(f"mean length {np.mean(lengths):.2f}", np.reshape(lengths, (9, -1)).mean(axis=1))
    assert np.mean(lengths) <= 21.6
    assert np.sqrt(np.mean(np.square(errors))) == approx(0.5, abs=0.13)  # three sampling errors


@pytest.mark.parametrize("target_sd", [1, 2])
def test_mean_length_bound_holds_at_each_ability(open_screen_test, issue_records, target_sd):
    """Simulate the on-screen initial items and rule. Each mean's standard error is about 0.1."""
    booklet = issue_records(build_numeric_items(np.linspace(-6, 6, 401).tolist()))
    test = open_screen_test(booklet, adaptive=True)[1][0].test
    test.sitting.booklet.target_sd = target_sd
    test_form, rng, lengths = get_test_form(test), np.random.default_rng(7), []
    selector, true_abilities = (
        build_item_selector(test, test_form),
        np.repeat(np.arange(-4.0, 5), 20),
    )
    model = as_graded(selector.model)
    for _replication in range(15):
        initial_items = tuple(
            SelectionStep(int(label) - 1) for label in select_initial_items(test, test_form, rng)
        )
        simulator = BatchItemSelector(
            model, replace(selector.rule, initial_items=initial_items), selector.topics
        )
        lengths.append(
            replay_responses(simulator, model.simulate_scores(true_abilities, rng), rng).lengths
        )
    means = np.reshape(lengths, (15, 9, 20)).mean(axis=(0, 2))
    print(f"mean lengths from -4 to 4: {means.round(1)}")
    assert means.max() <= 21.6
    assert np.max(lengths) < test.length  # so every test ended by reaching its SEM


def test_measure_is_estimated_from_administered_pool_items(mixed_sitting):
    saved = get_first_return(mixed_sitting)
    difficulties = np.array(saved.edition.difficulties)[saved.observation.item_indices]
    exact = brentq(
        lambda ability: compute_logistic(ability - difficulties).sum() - saved.score, -9, 9
    )
    assert saved.ability == approx(exact, abs=1e-4)
    assert saved.ability > max(mixed_sitting.booklet.edition.difficulties)
    assert saved.item_scores == (difficulties < 4.05).tolist()
    assert len(set(saved.positions)) == saved.item_count


def test_a_repeated_or_late_answer_changes_nothing(
    open_screen_test, fixed_booklet, make_pupil_client
):
    pupil = make_pupil_client(open_screen_test(fixed_booklet, adaptive=True)[1][0]).begin_test()
    initial_items = pupil.visible_labels
    assert len(initial_items) == 3
    assert pupil.begin_test().visible_labels == initial_items
    next_labels = pupil.answer_with_ability(0).visible_labels
    before = pupil.attempt
    assert pupil.answer_with_ability(0, initial_items).visible_labels == next_labels
    assert pupil.send_answers(dict.fromkeys(initial_items, "999")).error_code == "answer_locked"
    assert pupil.post_form(action="finish").visible_labels == next_labels
    assert (pupil.attempt.answers, pupil.attempt.administered_items) == (
        before.answers,
        before.administered_items,
    )


def test_an_answer_takes_three_queries(
    open_screen_test, fixed_booklet, make_pupil_client, client, django_assert_num_queries
):
    pupil = make_pupil_client(open_screen_test(fixed_booklet, adaptive=True)[1][0]).begin_test()
    with django_assert_num_queries(3):
        client.post(
            pupil.url,
            {"action": "cross", "q": pupil.visible_labels},
            headers={"HX-Request": "true"},
        )
    assert len(pupil.attempt.answers) == 3


def test_item_selection_is_randomized_and_topic_balanced(
    open_screen_test, fixed_booklet, make_pupil_client
):
    attempts = open_screen_test(fixed_booklet, adaptive=True, sem=None, length=12)[1]
    pupils = [make_pupil_client(attempt).complete_test(0.05) for attempt in attempts[:3]]
    assert len({tuple(pupil.attempt.administered_items) for pupil in pupils}) > 1
    for pupil in pupils:
        topics = [pupil.items[label].topic for label in pupil.attempt.administered_items]
        assert sorted(map(topics.count, set(topics))) in ([4, 4, 4], [3, 4, 5])


def test_selection_excludes_enemies_and_manually_marked_items(
    open_screen_test, issue_records, make_pupil_client
):
    records = build_numeric_items([-1, -0.5, 0, 0.1, 0.5, 1])
    records[2] = replace(records[2], enemies=("R3",))
    records.append(ItemRecord("essay", Kind.MARKED, "Why?", answers=("Notes",), difficulty=0))
    pupil = make_pupil_client(
        open_screen_test(issue_records(records), adaptive=True)[1][0]
    ).complete_test(0.3)
    codes = {pupil.items[label].code for label in pupil.attempt.administered_items}
    assert codes - {"R0", "R1", "R4", "R5"} in ({"R2"}, {"R3"})
    assert pupil.attempt.state == "done"
    with raises_input_error("too_few_items", "has 3", field="kind"):
        open_screen_test(issue_records(records[-4:]), adaptive=True)


def test_graded_pool_starts_with_polytomous_item(
    open_screen_test, issue_records, make_pupil_client, authenticated_client
):
    graded = {"discrimination": 1.5, "link": LinkFunction.LOGISTIC}
    records = [
        replace(record, thresholds=(record.difficulty,), **graded)
        for record in build_numeric_items(range(-3, 4))
    ]
    keys, thresholds = ("0.5", "4", "cat"), (-1.0, 0.0, 1.0)
    records.append(
        ItemRecord(
            "parts",
            Kind.PARTS,
            "Three",
            answers=keys,
            thresholds=thresholds,
            difficulty=0,
            **graded,
        )
    )
    sitting, attempts = open_screen_test(issue_records(records), adaptive=True, length=3)
    pupil = make_pupil_client(attempts[0]).begin_test()
    pupil.send_answers({pupil.visible_labels[0]: ["1/2", "4", "dog;cat"]}).answer_with_ability(
        9
    ).answer_with_ability(9)
    saved = sitting.returns.get()
    assert (saved.item_scores, saved.score, saved.extreme) == ([2, 1, 1], 4, 0)
    make_pupil_client(attempts[1]).begin_test().post_form(
        action="cross", q=str(saved.positions[0])
    ).answer_with_ability(9).answer_with_ability(-9)
    assert "adaptive, 3 items" in authenticated_client.get(sitting.get_absolute_url()).text
    page = authenticated_client.get(reverse("return", args=[sitting.pk, saved.pupil_id]))
    assert [mark[1:3] for mark in page.context["result"].marks] == [(2, 3), (1, 1), (1, 1)]
    assert (
        "chose 3 questions"
        in authenticated_client.get(reverse("pupil", args=[saved.pupil_id])).text
    )
    assert (
        "same bank: 2"
        in authenticated_client.get(reverse("sitting-report", args=[sitting.pk])).text
    )


def test_the_pool_is_frozen_shared_and_unlisted(
    open_screen_test, fixed_booklet, bank, owner, monkeypatch
):
    first_sitting, second_sitting = (
        open_screen_test(fixed_booklet, adaptive=True)[0] for _class in range(2)
    )
    assert first_sitting.pool == second_sitting.pool
    store_records(
        bank, [ItemRecord("Q0", Kind.NUMBER, "New?", answers=("5",), difficulty=-7)], owner, "Edit"
    )
    monkeypatch.setattr(pools, "MAX_POOL_SIZE", 15)
    later = open_screen_test(fixed_booklet, adaptive=True)[0]
    assert later.pool.edition.difficulties == approx(range(-7, 8))
    texts = [
        get_test_form(sitting.screen_test).scheme.items[0].text
        for sitting in (first_sitting, later)
    ]
    assert texts == ["What is $0 + 1$?", "New?"]
    assert list(Booklet.filter_visible(owner)) == [fixed_booklet]
    for sitting, expected_count in ((first_sitting, 3), (second_sitting, 2), (later, 1)):
        delete_sitting(owner, sitting)
        assert Booklet.objects.count() == expected_count


def test_adaptive_and_paper_returns_appear_in_grid_reports_and_export(
    mixed_sitting, authenticated_client, page_text
):
    saved = get_first_return(mixed_sitting)
    for mode in ("totals", "marks", "answers"):
        grid = authenticated_client.get(mixed_sitting.get_absolute_url(), {"mode": mode})
        assert f"adaptive, {saved.item_count} items" in grid.text
        assert not any(grid.context["rows"][0][0].cells.values())
    page = authenticated_client.get(reverse("return", args=[mixed_sitting.pk, saved.pupil_id]))
    assert page.context["result"].ability == approx(saved.ability)
    assert [mark[0] for mark in page.context["result"].marks] == saved.positions
    report = page_text(authenticated_client.get(reverse("sitting-report", args=[mixed_sitting.pk])))
    assert "Pupils measured 4" in report
    assert "adaptive tests on the same bank: 3" in report
    pupil_page = page_text(authenticated_client.get(reverse("pupil", args=[saved.pupil_id])))
    assert f"chose {saved.item_count} questions from 141" in pupil_page
    sheet = authenticated_client.get(
        reverse("sitting-export", args=[mixed_sitting.pk]), {"format": "csv"}
    )
    rows = list(csv.DictReader(io.StringIO(sheet.getvalue().decode("utf-8-sig"))))
    assert (rows[0]["note"], rows[0]["easiest"]) == (f"adaptive, {saved.item_count} items", "")
    assert (rows[3]["note"], rows[3]["easiest"]) == ("", "1")


def test_api_lists_administered_item_codes(mixed_sitting, owner):
    client = APIClient()
    client.force_authenticate(owner)
    rows = client.get("/api/returns/").json()["results"]
    codes = {row["pupil"]: row["adaptive_items"] for row in rows}
    assert codes[get_first_return(mixed_sitting).pupil_id] == [
        f"Q{position - 1}" for position in get_first_return(mixed_sitting).positions
    ]
    assert list(codes.values()).count(None) == 1


def test_overwritten_adaptive_return_can_be_restored(mixed_sitting, authenticated_client):
    before = get_first_return(mixed_sitting)
    url = reverse("return-save", args=[mixed_sitting.pk, before.pupil_id])
    assert authenticated_client.post(url, {"score": "5", "revision": 0}).status_code == 409
    authenticated_client.post(url, {"score": "5", "revision": 1})
    assert get_first_return(mixed_sitting).observation == Observation(1, 20, 5)
    authenticated_client.post(url, {"restore": 1, "revision": 2})
    assert (
        get_first_return(mixed_sitting).observation,
        get_first_return(mixed_sitting).ability,
    ) == (before.observation, before.ability)


def test_return_is_rescored_by_edition_of_its_booklet_or_pool(
    mixed_sitting, owner, authenticated_client
):
    before = get_first_return(mixed_sitting)
    assert adopt_edition(owner, build_key_edition(mixed_sitting.booklet, 1, "999")) == 4
    assert (
        get_first_return(mixed_sitting).edition.booklet,
        get_first_return(mixed_sitting).score,
    ) == (mixed_sitting.pool, before.score)
    position = before.positions[before.item_scores.index(1)]
    url = f"{mixed_sitting.pool.get_absolute_url()}?position={position}&key=999"
    assert "Pupil 00" in authenticated_client.get(url).text
    authenticated_client.post(url, {"number": 3})
    assert get_first_return(mixed_sitting).score == before.score - 1
    update_sitting(owner, mixed_sitting, mixed_sitting.date, Estimator.WARM)
    assert (
        get_first_return(mixed_sitting).estimator,
        get_first_return(mixed_sitting).edition.booklet,
    ) == ("wle", mixed_sitting.pool)
    assert get_first_return(mixed_sitting).ability == approx(before.ability - 0.25, abs=0.2)


def test_pool_returns_are_calibrated_with_adaptive_design(
    mixed_sitting, authenticated_client, bank
):
    assert get_usable_returns(mixed_sitting.booklet).count() == 1
    returns = list(get_usable_returns(mixed_sitting.pool).order_by("pupil__code"))
    responses = build_responses(mixed_sitting.pool, returns)
    assert responses.design is AdministrationDesign.ADAPTIVE
    scores = dict(zip(responses.items, responses.item_scores[0].tolist(), strict=True))
    administered = zip(returns[0].positions, returns[0].item_scores, strict=True)
    taken = {code: score for code, score in scores.items() if score != NOT_TAKEN}
    assert taken == {f"Q{position - 1}": score for position, score in administered}
    authenticated_client.post(
        reverse("booklet-improve", args=[mixed_sitting.pool_id]), {"sittings": mixed_sitting.pk}
    )
    assert bank.runs.get().sources == [f"sitting:{mixed_sitting.pk}:adaptive"]


def test_attempt_is_exported_and_erased_with_pupil(mixed_sitting, owner):
    saved = get_first_return(mixed_sitting)
    attempt, data = saved.pupil.attempts.get(), export_pupil(owner, saved.pupil).data
    record = json.loads(data)
    assert record["returns"][0]["adaptive_items"] == [
        f"Q{position - 1}" for position in saved.positions
    ]
    assert record["on_screen"][0]["answers"] == attempt.answers
    assert attempt.token.encode() not in data
    erase_pupil(owner, saved.pupil)
    assert (TestAttempt.objects.count(), mixed_sitting.returns.count()) == (11, 3)
    delete_sitting(owner, mixed_sitting)
    assert (TestAttempt.objects.count(), Booklet.objects.count()) == (0, 1)


def test_cannot_do_on_initial_testlet_preserves_entered_answers(
    open_screen_test, booklet, make_pupil_client
):
    pupil = make_pupil_client(open_screen_test(booklet, adaptive=True)[1][0]).begin_test()
    easy, *others = labels = pupil.visible_labels
    pupil.post_form(action="cross", q=labels, **{f"answer-{easy}": "7"})
    assert pupil.attempt.answers == {easy: "7", **dict.fromkeys(others, "")}
