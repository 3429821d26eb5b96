import re
from datetime import date, timedelta

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone

from btd_site.core.jobs import run_periodic_tasks
from design.planning.stopping import StoppingRule
from itembank.irt.graded.links import LinkFunction
from itembank.records import ItemRecord, Kind, Provenance
from scoring.analysis.mark_scheme import MarkScheme
from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.models import TestAttempt
from scoring.onscreen import actions
from scoring.onscreen.administration import ScreenTestSettings, open_test
from scoring.onscreen.form_cache import get_test_form
from scoring.onscreen.navigation import compute_navigation
from scoring.services.classes import create_class
from scoring.services.rescoring import adopt_edition, build_key_edition
from scoring.services.returns import save_return
from scoring.services.sittings import create_sitting

MIXED_ITEMS = [
    ItemRecord("half", Kind.NUMBER, "Half of one?", answers=("0.5",), difficulty=-1),
    ItemRecord("word", Kind.TEXT, "Striped horse?", answers=("zebra",), difficulty=-0.5),
    ItemRecord("one", Kind.SINGLE, "Even?", ("1", "2", "3"), ("B",), difficulty=0),
    ItemRecord("some", Kind.MULTIPLE, "Odd?", ("1", "2", "3"), ("A", "C"), difficulty=0.5),
    ItemRecord("true", Kind.TRUE_FALSE, "Is 7 prime?", answers=("true",), difficulty=1),
    ItemRecord("why", Kind.MARKED, "Why?", answers=("Look for symmetry",), difficulty=1.5),
]


def build_attempt_url(attempt):
    return reverse("screen-seat", args=[attempt.test.sitting_id, attempt.pupil_id])


def test_navigation_yields_segment_of_stopping_rule():
    rule, rng = StoppingRule(12, 4), np.random.default_rng(1)
    scheme = MarkScheme([ItemRecord(str(n)) for n in range(30)], False, rule)
    crossed = rng.random((300, 30)) < rng.random((300, 1))
    starts = rng.integers(1, 31, 300)
    for row, start, *bounds in zip(
        crossed, starts, *rule.compute_segments(crossed, starts), strict=True
    ):
        answers, label = {}, str(start)
        while label:
            answers[label] = "" if row[int(label) - 1] else "an answer"
            label = compute_navigation(scheme, list(answers), answers).next_label
        assert sorted(map(int, answers)) == list(range(bounds[0], bounds[1] + 1))


def test_self_tailored_attempt_matches_paper_return(
    open_screen_test, booklet, make_pupil_client, owner
):
    sitting, attempts = open_screen_test(booklet)
    pupil = make_pupil_client(attempts[0]).complete_test(0.0, start="25")
    saved = sitting.returns.get()
    assert "All done" in pupil.response.text
    assert (saved.start, saved.item_count, saved.author, saved.positions) == (25, 24, None, None)
    easy = sum(
        pupil.items[str(position)].difficulty < 0
        for position in saved.observation.attempted_positions
    )
    paper = save_return(
        sitting, attempts[1].pupil, Observation(saved.easiest, saved.hardest, easy), owner
    )
    assert (saved.score, saved.ability) == (easy, paper.ability)


def test_navigation_allows_backward_moves_and_rejects_gaps(
    open_screen_test, booklet, make_pupil_client
):
    pupil = (
        make_pupil_client(open_screen_test(booklet)[1][0])
        .begin_test()
        .answer_with_ability(9, ["30"])
    )
    assert pupil.visible_labels == ["31"]
    assert pupil.answer_with_ability(9, ["29"]).visible_labels == ["28"]
    assert pupil.answer_with_ability(9, ["40"]).error_code == "item_unreachable"
    assert pupil.attempt.administered_items == ["30", "29"]


@pytest.mark.parametrize("half", ["0,5", "1/2", ".50", " ½ "])
def test_every_kind_is_marked_on_the_server(
    open_screen_test, issue_records, make_pupil_client, half
):
    trial = ItemRecord("new", Kind.NUMBER, "Twice 4?", answers=("8",))
    sitting, attempts = open_screen_test(issue_records(MIXED_ITEMS, [(trial, 2)]))
    pupil, raw_answers = (
        make_pupil_client(attempts[0]).begin_test(),
        [half, "Zebra\0", "8", "B", ["A", "C"], "false"],
    )
    for text in raw_answers:
        pupil.send_answers({pupil.visible_labels[0]: text})
    pupil.post_form(action="finish")
    saved = sitting.returns.get()
    assert (saved.item_scores, saved.trial_scores) == ([1, 1, 1, 1, 0, 0], {"A": 1})
    assert saved.answers == [half.strip(), "Zebra", "B", "A, C", "false", ""]


def test_pupil_pages_are_independent_of_keys(
    open_screen_test, issue_records, make_pupil_client, client, owner
):
    booklet = issue_records(MIXED_ITEMS)
    pupil = (
        make_pupil_client(open_screen_test(booklet)[1][0]).begin_test().send_answers({"1": "0.5"})
    )

    def fetch_pages():
        return [
            client.get(pupil.url, {"q": position}).text for position in [*"123456", "all", "end"]
        ]

    before = fetch_pages()
    for position, key in enumerate(["7", "okapi", "C", "B", "false", "Other notes"], 1):
        booklet = type(booklet).objects.get(pk=booklet.pk)
        adopt_edition(owner, build_key_edition(booklet, position, key))
    assert fetch_pages() == before


def test_blank_or_overlong_answer_is_rejected_and_redisplayed(
    open_screen_test, fixed_booklet, make_pupil_client
):
    pupil = make_pupil_client(open_screen_test(fixed_booklet)[1][0]).begin_test()
    assert pupil.send_answers({"1": " "}).error_code == "empty_answer"
    assert "9" * 201 in pupil.send_answers({"1": "9" * 201}).response.text
    assert pupil.post_form(action="finish").attempt.state == "working"
    assert pupil.attempt.answers == {}


def test_concurrent_answers_are_merged(open_screen_test, fixed_booklet):
    attempt = actions.begin_attempt(open_screen_test(fixed_booklet)[1][0])
    other, test_form = TestAttempt.objects.get(pk=attempt.pk), get_test_form(attempt.test)
    actions.save_answers(attempt, test_form, {"1": "5"})
    assert actions.save_answers(other, test_form, {"2": "6"}).answers == {"1": "5", "2": "6"}


def test_essay_answers_require_manual_marking(
    open_screen_test, issue_records, make_pupil_client, authenticated_client
):
    sitting, attempts = open_screen_test(issue_records(MIXED_ITEMS))
    make_pupil_client(attempts[0]).begin_test().send_answers({"6": "<b>It folds</b>"}).post_form(
        action="finish"
    )
    assert not sitting.returns.exists()
    make_pupil_client(attempts[1]).begin_test().send_answers({"1": "7"}).post_form(action="finish")
    assert (
        "not yet handed in or marked"
        in authenticated_client.get(reverse("sitting-report", args=[sitting.pk])).text
    )
    sitting.returns.all().delete()
    url = reverse("screen-marking", args=[sitting.pk])
    page = authenticated_client.get(url)
    assert "&lt;b&gt;It folds" in page.text
    assert attempts[0].pupil.name not in page.text
    field = page.context["page"][0][0]
    for mark in (1, 0):
        authenticated_client.post(url, {"item": "6", field: mark})
        assert sitting.returns.get().item_scores == [0, 0, 0, 0, 0, mark]
    authenticated_client.post(build_attempt_url(attempts[0]), {"action": "reopen"})
    pupil = make_pupil_client(attempts[0]).send_answers({"6": "Changed"}).post_form(action="finish")
    authenticated_client.post(url, {"item": "6", field: 1})
    assert (pupil.attempt.state, pupil.attempt.marks) == ("marking", {})


def test_conflicting_paper_return_is_replaced_only_on_confirmation(
    open_screen_test, fixed_booklet, make_pupil_client, authenticated_client, owner
):
    sitting, (attempt, *_others) = open_screen_test(fixed_booklet)
    save_return(sitting, attempt.pupil, Observation(1, 20, 3), owner)
    assert make_pupil_client(attempt).complete_test(9).attempt.state == "clash"
    assert (
        "already had a return"
        in authenticated_client.get(reverse("sitting-screen", args=[sitting.pk])).text
    )
    for action, revision, score in (("keep", 1, 3), ("use", 7, 3), ("use", 1, 20)):
        authenticated_client.post(
            build_attempt_url(attempt), {"action": action, "revision": revision}
        )
        assert sitting.returns.get().score == score
    assert sitting.return_revisions.get().score == 3


def test_closing_submits_attempts_and_single_attempt_can_reopen(
    open_screen_test, booklet, make_pupil_client, authenticated_client, owner
):
    sitting, attempts = open_screen_test(booklet)
    first, second = (
        make_pupil_client(attempt).begin_test().answer_with_ability(9, ["10"])
        for attempt in attempts[:2]
    )
    authenticated_client.post(reverse("screen-close", args=[sitting.pk]))
    assert [saved.item_count for saved in sitting.returns.all()] == [1, 1]
    assert first.answer_with_ability(9).error_code == "test_ended"
    assert "is closed" in make_pupil_client(attempts[2]).begin_test().response.text
    adopt_edition(
        owner, build_key_edition(booklet, 60, "1")
    )  # a rescored return is still the pupil's own
    authenticated_client.post(build_attempt_url(attempts[0]), {"action": "reopen"})
    for pupil in (first, second):
        pupil.answer_with_ability(9, ["11"]).post_form(action="finish")
    assert [saved.item_count for saved in sitting.returns.order_by("pupil__name")] == [2, 1]


def test_resubmission_does_not_overwrite_edited_return(
    open_screen_test, fixed_booklet, make_pupil_client, authenticated_client, owner
):
    sitting, (attempt, *_others) = open_screen_test(fixed_booklet)
    pupil = make_pupil_client(attempt).complete_test(9)
    save_return(sitting, attempt.pupil, Observation(1, 20, 3), owner)
    authenticated_client.post(build_attempt_url(attempt), {"action": "reopen"})
    assert pupil.post_form(action="finish").attempt.state == "clash"
    assert sitting.returns.get().score == 3


def test_progress_page_submits_expired_attempt(
    open_screen_test, booklet, make_pupil_client, authenticated_client
):
    sitting, attempts = open_screen_test(booklet, minutes=10)
    pupil, url = (
        make_pupil_client(attempts[0]).begin_test().answer_with_ability(9, ["10"]),
        reverse("sitting-screen", args=[sitting.pk]),
    )
    assert "1 answered" in authenticated_client.get(url).text
    assert not sitting.returns.exists()
    TestAttempt.objects.update(deadline=pupil.attempt.deadline - timedelta(minutes=11))
    assert pupil.attempt.deadline < timezone.now()
    authenticated_client.get(url, headers={"HX-Request": "true"})
    assert sitting.returns.get().score == 1


def test_periodic_task_submits_only_expired_attempts(open_screen_test, booklet, make_pupil_client):
    sitting, attempts = open_screen_test(booklet, minutes=10)
    late, in_time = (
        make_pupil_client(attempt).begin_test().answer_with_ability(9, ["10"])
        for attempt in attempts[:2]
    )
    TestAttempt.objects.filter(pk=late.attempt.pk).update(
        deadline=timezone.now() - timedelta(minutes=1)
    )
    run_periodic_tasks()
    assert (sitting.returns.get().pupil, in_time.attempt.state) == (late.attempt.pupil, "working")


def test_graded_booklet_scores_parts_and_rubric_marks(
    open_screen_test, issue_records, make_pupil_client, authenticated_client
):
    graded = {
        "discrimination": 1.2,
        "thresholds": (-1.0, 1.0),
        "difficulty": 0,
        "link": LinkFunction.NORMAL,
    }
    records = [
        ItemRecord("parts", Kind.PARTS, "Two sums", answers=("3", "4"), **graded),
        ItemRecord("essay", Kind.MARKED, "Why?", rubric=("None", "Some", "Full reasons"), **graded),
    ]
    sitting, attempts = open_screen_test(issue_records(records))
    pupil = make_pupil_client(attempts[0]).begin_test().send_answers({"1": ["", "4"]})
    assert "Full reasons" not in pupil.response.text
    pupil.send_answers({"2": "Because"}).post_form(action="finish")
    page = authenticated_client.get(url := reverse("screen-marking", args=[sitting.pk]))
    assert "Full reasons" in page.text
    authenticated_client.post(url, {"item": "2", page.context["page"][0][0]: 2})
    saved = sitting.returns.get()
    assert (saved.item_scores, saved.answers, saved.extreme) == ([1, 2], ["; 4", None], 0)


@pytest.mark.parametrize("raw_answer", ["3 slices", "£3", "three", "3..0"])
def test_non_numeric_answer_is_rejected_without_scoring(
    open_screen_test, issue_records, make_pupil_client, raw_answer
):
    item = ItemRecord("n", Kind.NUMBER, "How many?", answers=("3",), difficulty=0)
    sitting, attempts = open_screen_test(issue_records([item]))
    pupil = make_pupil_client(attempts[0]).begin_test().send_answers({"1": raw_answer})
    assert pupil.error_code == "not_a_number"
    assert f'value="{raw_answer}"' in pupil.response.text
    assert pupil.attempt.answers == {}
    pupil.send_answers({"1": "3,0"}).post_form(action="finish")
    assert sitting.returns.get().score == 1


def test_slips_use_roster_order_and_disambiguate_duplicate_names(
    owner, booklet, authenticated_client
):
    people = [Person("Pupil 2"), Person("Pupil 10"), Person("Pupil 2")]
    sitting = create_sitting(create_class(owner, "4B", people), booklet, date(2026, 3, 2))
    open_test(owner, sitting, ScreenTestSettings())
    for name in ("screen-slips", "sitting-screen"):
        page = authenticated_client.get(reverse(name, args=[sitting.pk])).text
        assert re.findall(r">(Pupil \d[^<]*)<", page) == ["Pupil 2 (1)", "Pupil 10", "Pupil 2 (2)"]


@pytest.mark.parametrize(("text", "name"), [("(a) 1+2 (b) 2+2", "(b)"), ("f(a) 1+2, 2+2", "2")])
def test_part_labels_match_item_text_and_cannot_do_preserves_answered_parts(
    open_screen_test, issue_records, make_pupil_client, text, name
):
    graded = {
        "discrimination": 1.2,
        "thresholds": (-1.0, 1.0),
        "difficulty": 0,
        "link": LinkFunction.NORMAL,
    }
    item = ItemRecord("parts", Kind.PARTS, text, answers=("3", "4"), **graded)
    sitting, attempts = open_screen_test(issue_records([item]))
    pupil = make_pupil_client(attempts[0]).begin_test()
    assert f"Part {name}" in pupil.response.text
    pupil.post_form(action="cross", q="1", **{"answer-1": ["3", ""]}).post_form(action="finish")
    assert sitting.returns.get().item_scores == [1]


def test_non_numeric_answer_to_numeric_part_is_rejected(
    open_screen_test, issue_records, make_pupil_client
):
    guess = {"difficulty": 0, "provenance": Provenance.GUESSED}
    item = ItemRecord("p", Kind.PARTS, "(a) What? (b) How many?", (), ("pie", "3"), **guess)
    _sitting, attempts = open_screen_test(issue_records([item]))
    pupil = make_pupil_client(attempts[0]).begin_test().send_answers({"1": ["pie", "3 slices"]})
    assert pupil.error_code == "not_a_number"
    assert "“3 slices”" in pupil.response.text
    assert 'value="pie"' in pupil.response.text
    assert pupil.attempt.answers == {}
    assert pupil.send_answers({"1": ["pie", ""]}).attempt.answers == {"1": "pie; "}


@pytest.mark.parametrize(
    ("answers", "expected_score"), [(("1250", "25 %"), 2), (("1.25", "0.25"), 0)]
)
def test_thousands_and_percentage_keys_are_marked(
    open_screen_test, issue_records, make_pupil_client, answers, expected_score
):
    records = [
        ItemRecord("a", Kind.NUMBER, "5 times 250?", answers=("1,250",), difficulty=-1),
        ItemRecord("b", Kind.TEXT, "A quarter as a percentage?", answers=("25%",), difficulty=1),
    ]
    sitting, attempts = open_screen_test(issue_records(records))
    pupil = make_pupil_client(attempts[0]).begin_test()
    for label, answer in zip("12", answers, strict=True):
        pupil.send_answers({label: answer})
    pupil.post_form(action="finish")
    assert sitting.returns.get().score == expected_score
