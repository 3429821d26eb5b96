import re
from dataclasses import replace
from datetime import date

import pytest
from playwright.sync_api import expect

from design.services.booklets import issue_booklet
from itembank.records import ItemRecord, Kind
from itembank.services.item_store import store_records
from scoring.formats.people import Person
from scoring.models import TestAttempt
from scoring.onscreen.actions import begin_attempt
from scoring.onscreen.administration import ScreenTestSettings, close_test, open_test
from scoring.services.classes import create_class
from scoring.services.sittings import create_sitting


@pytest.fixture
def school_class(owner):
    return create_class(owner, "7B", [Person(f"Pupil {n}") for n in range(1, 6)])


@pytest.fixture
def pupil_page(browser):
    """An anonymous page in a second, phone-sized browser context."""
    context = browser.new_context(viewport={"width": 360, "height": 740})
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on(
        "console",
        lambda message: "Content Security" in message.text and errors.append(message.text),
    )
    yield page
    context.close()
    assert not errors


def press_button(page, name):
    page.get_by_role("button", name=name).press("Enter")


def answer_questions(pupil_page, correct_below):
    """Answer each question "n + 1" by keyboard, correctly if n < `correct_below`."""
    while fields := pupil_page.get_by_label("Your answer").all():
        heading = pupil_page.locator("h1").inner_text()
        addends = [
            int(text) for text in pupil_page.locator(".part mn:first-of-type").all_text_contents()
        ]
        if min(addends) >= correct_below:
            press_button(pupil_page, "Can’t do")
        else:
            for field, n in zip(fields, addends, strict=True):
                expect(field).to_be_focused()
                pupil_page.keyboard.press("ControlOrMeta+A")
                pupil_page.keyboard.type(f"{n + 1},0" if n < correct_below else "")
                pupil_page.keyboard.press("Enter")
        expect(pupil_page.locator("h1")).not_to_have_text(heading)


def test_self_tailored_attempt_is_saved_as_return(
    page, pupil_page, live_server, make_booklet, school_class, check_page
):
    booklet = make_booklet("Autumn sums", length=30, segment=10)
    sitting = create_sitting(school_class, booklet, date(2026, 3, 2))
    page.goto(live_server.url + sitting.get_absolute_url())
    page.get_by_role("link", name="On screen").click()
    press_button(page, "Open the test")
    page.get_by_role("link", name="Print the slips").click()
    check_page(page, "screen-slips")
    code = page.locator(".slip .code").first.inner_text()
    page.get_by_role("link", name="Watch the progress").click()

    pupil_page.goto(live_server.url + "/go")
    check_page(pupil_page, "take-code")
    pupil_page.get_by_label("Type the code").fill(code.lower())
    pupil_page.keyboard.press("Enter")
    expect(pupil_page.get_by_text("Choose where to start")).to_be_visible()
    check_page(pupil_page, "take-welcome")
    press_button(pupil_page, "Begin")
    expect(pupil_page.locator("h1")).to_contain_text("looks easy")
    check_page(pupil_page, "take-overview")
    pupil_page.get_by_role("link", name="Start at 12").click()
    pupil_page.get_by_label("Your answer").fill("1")
    pupil_page.reload()
    expect(pupil_page.get_by_label("Your answer")).to_have_value("1")
    press_button(pupil_page, "Next")
    expect(pupil_page.locator("h1")).to_have_text("Question 13")
    expect(page.get_by_text("1 answered")).to_be_visible()
    check_page(pupil_page, "take-question")
    pupil_page.go_back()
    expect(pupil_page.locator("h1")).to_have_text("Question 12")
    expect(pupil_page.get_by_label("Your answer")).to_be_focused()
    answer_questions(pupil_page, correct_below=70)
    check_page(pupil_page, "take-end")
    press_button(pupil_page, "Hand in")
    expect(pupil_page.locator("h1")).to_contain_text("All done")
    expect(page.get_by_text("finished")).to_be_visible()
    check_page(page, "screen-progress")
    saved = sitting.returns.get()
    assert (saved.start, saved.item_count) == (12, 10)
    assert saved.item_scores == [
        difficulty < 0
        for difficulty in booklet.edition.difficulties[saved.observation.item_indices]
    ]


def test_adaptive_attempt_survives_lost_response_and_reload(
    page, pupil_page, live_server, booklet, school_class, check_page
):
    sitting = create_sitting(school_class, booklet, date(2026, 3, 2))
    page.goto(f"{live_server.url}/sittings/{sitting.pk}/screen/")
    page.get_by_label("The computer picks").check()
    page.get_by_label("Time limit").fill("30")
    page.get_by_text("How the adaptive test starts").click()
    check_page(page, "screen-set-up")
    press_button(page, "Open the test")
    page.get_by_role("link", name="Pupil 2").click()
    pupil_page.goto(page.locator(".hint .address").inner_text())
    press_button(pupil_page, "Begin")
    expect(pupil_page.get_by_role("timer")).to_have_text(re.compile(r"29:\d\d left"))
    check_page(pupil_page, "take-opening")

    def drop_response(route):
        route.fetch()
        route.abort()

    pupil_page.route("**/go/*/", drop_response, times=1)
    pupil_page.get_by_label("Your answer").first.fill("0")
    press_button(pupil_page, "Next")
    expect(pupil_page.get_by_text("has not arrived yet")).to_be_visible()
    expect(pupil_page.locator("h1")).to_have_text("Question 4")
    expect(pupil_page.get_by_text("has not arrived yet")).to_be_hidden()
    pupil_page.wait_for_timeout(500)
    pupil_page.get_by_role("button", name="Can’t do").dblclick()
    expect(pupil_page.locator("h1")).to_have_text("Question 5")
    pupil_page.reload()
    expect(pupil_page.locator("h1")).to_have_text("Question 5")
    with pupil_page.expect_event("load"):
        pupil_page.go_back()
    expect(pupil_page.locator("h1")).to_have_text("Question 5")
    answer_questions(pupil_page, correct_below=30)
    expect(pupil_page.locator("h1")).to_contain_text("All done")
    saved = sitting.returns.get()
    assert saved.answers[:4] == ["0", "", "", ""]
    assert saved.standard_error <= 0.5001
    assert saved.ability == pytest.approx(-4, abs=1.5)
    page.reload()
    check_page(page, "screen-seat")
    page.get_by_role("link", name="The return that counts").click()
    check_page(page, "screen-return")


def test_choice_and_written_answers_are_saved_and_marked(
    page, pupil_page, live_server, bank, booklet, school_class, owner, check_page
):
    records = [
        ItemRecord(
            "C", Kind.SINGLE, "Which is half?", ("$\\frac13$", "$\\frac24$"), ("B",), difficulty=0
        ),
        ItemRecord(
            "W",
            Kind.MARKED,
            "Why?",
            answers=("Equal parts",),
            passage="A cake is cut.",
            difficulty=1,
        ),
    ]
    store_records(bank, records, owner, "For tests")
    ids = list(bank.items.filter(code__in="CW").order_by("code").values_list("pk", flat=True))
    fixed = issue_booklet(bank, ids, replace(booklet.plan, rule=None), "Halves", owner)
    sitting = create_sitting(school_class, fixed, date(2026, 3, 2))
    pupil_page.goto(
        live_server.url
        + open_test(owner, sitting, ScreenTestSettings()).attempts.first().get_absolute_url()
    )
    press_button(pupil_page, "Begin")
    pupil_page.get_by_role("radio").last.press("Space")
    check_page(pupil_page, "take-choice")
    pupil_page.keyboard.press("Enter")
    with pupil_page.expect_response(lambda response: "equal" in (response.request.post_data or "")):
        pupil_page.get_by_label("Your answer").fill("Two of four equal parts.")
    assert TestAttempt.objects.get(state="working").answers["2"] == "Two of four equal parts."
    pupil_page.get_by_label("Your answer").fill("Two of four equal parts.\nSo it is half.")
    pupil_page.get_by_role("link", name="Finish").click()
    press_button(pupil_page, "Hand in")
    page.goto(f"{live_server.url}/sittings/{sitting.pk}/screen/")
    page.get_by_role("link", name="Mark them now").click()
    page.get_by_label("Right").check()
    check_page(page, "screen-marking")
    press_button(page, "Save the marks")
    expect(page.get_by_text("Nothing waits")).to_be_visible()
    assert sitting.returns.get().item_scores == [1, 1]
    assert TestAttempt.objects.get(state="done").answers["2"].endswith("So it is half.")


def test_input_is_saved_when_time_limit_expires(
    page, pupil_page, live_server, booklet, school_class, owner
):
    sitting = create_sitting(school_class, booklet, date(2026, 3, 2))
    attempt = begin_attempt(
        open_test(owner, sitting, ScreenTestSettings(minutes=10)).attempts.first()
    )
    pupil_page.clock.install()
    pupil_page.goto(f"{live_server.url}{attempt.get_absolute_url()}?q=5")
    pupil_page.get_by_label("Your answer").fill("17")
    with pupil_page.expect_response(lambda response: response.request.method == "POST"):
        pupil_page.clock.fast_forward("10:00")
    attempt.refresh_from_db()
    assert attempt.answers == {"5": "17"}


@pytest.mark.parametrize("adaptive", [False, True])
def test_closing_test_notifies_pupil_during_input(
    page, pupil_page, live_server, booklet, school_class, owner, check_page, adaptive
):
    sitting = create_sitting(school_class, booklet, date(2026, 3, 2))
    test = open_test(
        owner, sitting, ScreenTestSettings(adaptive=adaptive, has_initial_testlet=False)
    )
    pupil_page.goto(
        f"{live_server.url}{begin_attempt(test.attempts.first()).get_absolute_url()}?q=5"
    )
    heading = pupil_page.locator("h1").inner_text()
    pupil_page.get_by_label("Your answer").fill("17")
    press_button(pupil_page, "Next")
    expect(pupil_page.locator("h1")).not_to_have_text(heading)
    close_test(owner, test)
    pupil_page.get_by_label("Your answer").fill("3 sli")
    expect(pupil_page.locator("h1")).to_have_text("Your teacher has closed the test")
    expect(pupil_page.get_by_text("that last answer was not counted")).to_be_visible()
    check_page(pupil_page, "take-closed")
    assert sitting.returns.get().answers == ["17"]
