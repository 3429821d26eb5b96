from datetime import date

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.models import Return
from scoring.services.classes import create_class
from scoring.services.rescoring import adopt_edition, build_key_edition
from scoring.services.returns import save_return
from scoring.services.sittings import create_sitting

NAMES = [f"Pupil {n:02}" for n in range(30)]
PASTE = """text => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    document.activeElement.dispatchEvent(
        new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


def get_stored_totals():
    returns = Return.objects.order_by("pupil__name")
    return list(returns.values_list("easiest", "hardest", "score"))


def press_keys(page, text):
    """Press each key of `text`. `keyboard.type` would insert a tab as text."""
    for key in text:
        page.keyboard.press({"\t": "Tab", "\n": "Enter"}.get(key, key))


def wait_until_saved(page, row_count):
    expect(page.locator("#done")).to_have_text(str(row_count))
    expect(page.get_by_text("Everything is saved.")).to_be_visible()


@pytest.fixture
def sitting(page, live_server, owner, booklet):
    """Five pupils, with the grid open."""
    school_class = create_class(owner, "7B", [Person(name) for name in NAMES[:5]])
    sitting = create_sitting(school_class, booklet, date(2026, 9, 14))
    page.goto(live_server.url + sitting.get_absolute_url())
    return sitting


def test_single_sheet_is_scored_and_saved_without_class(page, live_server, booklet, check_page):
    page.goto(live_server.url + booklet.get_absolute_url())
    page.get_by_role("link", name="Score one sheet").click()
    expect(page.get_by_label("Easiest")).to_be_focused()
    press_keys(page, "10\t33\t25")
    expect(page.locator("#outcome")).to_contain_text("The number right cannot be 25")
    page.get_by_label("Number right").fill("14")
    expect(page.locator("#outcome")).to_contain_text("nearest to item")
    page.get_by_label("Pupil's name").fill("Pupil 00")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Easiest")).to_have_value("")
    expect(page.get_by_label("Easiest")).to_be_focused()
    press_keys(page, "20\t43\t11")
    page.get_by_text("The working").click()
    check_page(page, "score")
    assert get_stored_totals() == [(10, 33, 14)]


def test_thirty_pupils_are_entered_by_keyboard_alone(page, live_server, booklet, check_page):
    page.goto(f"{live_server.url}/sittings/new/")
    page.get_by_label("Name of the class").fill("7B")
    page.get_by_label("Pupils, one to a line").fill("\n".join(NAMES))
    expect(page.get_by_text("Read as 30 pupils")).to_be_visible()
    check_page(page, "sitting-new")
    page.get_by_label("Name of the class").press("Enter")
    expect(page.get_by_label("Easiest: Pupil 00")).to_be_focused()
    triples = [(1 + n, 24 + n, 24 if n == 2 else 8 + n % 9) for n in range(30)]
    for n, triple in enumerate(triples):
        press_keys(page, "a" if n == 7 else " \t\n"[n % 3].join(map(str, triple)) + "\n")
    wait_until_saved(page, 30)
    assert get_stored_totals() == triples[:7] + triples[8:]
    expect(page.locator("tbody tr").nth(2)).to_contain_text("continue from item 27")
    expect(page.locator("tbody tr").nth(7)).to_contain_text("absent")
    expect(page.get_by_role("link", name="See the report")).to_be_focused()
    check_page(page, "grid")
    for name in ("Named sheets", "Settings", "7B", "Classes", "Results"):
        page.get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()
        check_page(page, f"entry-{name}")


def test_paste_is_undone_atomically_and_invalid_row_stays_unsaved(page, sitting):
    page.keyboard.type("1 24 9\n")
    wait_until_saved(page, 1)
    page.keyboard.press("ArrowUp")
    page.evaluate(PASTE, "2\t25\t10\r\nabsent\t\t\r\n\t\t\r\n4\t27\t12\r\n")
    wait_until_saved(page, 3)
    assert get_stored_totals() == [(2, 25, 10), (4, 27, 12)]
    page.keyboard.press("Control+z")
    wait_until_saved(page, 1)
    assert get_stored_totals() == [(1, 24, 9)]
    page.keyboard.press("ArrowDown")
    page.keyboard.type("5 28 99\n")
    expect(page.get_by_text("The number right cannot be 99").first).to_be_visible()
    expect(page.get_by_text("Rows not saved: 1")).to_be_visible()
    page.get_by_label("Number right: Pupil 01").fill("9")
    page.keyboard.press("Enter")
    wait_until_saved(page, 2)


def test_input_survives_network_failure_and_session_expiry(page, sitting):
    page.context.set_offline(True)
    page.keyboard.type("1 24 9\n2 25 10\n")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    wait_until_saved(page, 2)

    Session.objects.all().delete()
    page.keyboard.type("3 26 11\n4 27")
    expect(page.get_by_text("You have been signed out")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.get_by_label("User name").fill("owner")
    page.get_by_label("Password", exact=True).fill("a long password")
    page.keyboard.press("Enter")
    expect(page.locator("#done")).to_have_text("3")
    expect(page.get_by_label("Hardest: Pupil 03")).to_have_value("27")
    assert get_stored_totals() == [(1, 24, 9), (2, 25, 10), (3, 26, 11)]


def test_conflicting_row_is_overwritten_only_after_confirmation(page, sitting, owner):
    for pupil in sitting.get_roster()[:2]:
        save_return(sitting, pupil, Observation(5, 28, 14), owner)
    page.keyboard.type("1 24 9\n2 25 10\n")
    expect(page.get_by_text("Rows not saved: 2")).to_be_visible()
    expect(page.locator("tbody tr").first).to_contain_text("items 5 to 28, with 14 right")
    assert get_stored_totals() == [(5, 28, 14)] * 2
    page.get_by_label("Easiest: Pupil 00").press("Enter")
    page.keyboard.press("Escape")
    wait_until_saved(page, 2)
    assert get_stored_totals() == [(1, 24, 9), (5, 28, 14)]


def test_item_scores_report_unexpected_responses(page, sitting, check_page):
    page.get_by_role("link", name="Each mark").click()
    expect(page.get_by_label("Marks: Pupil 00")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.type("5\n01111 11111 1010x 0x0x- xx11\n")
    wait_until_saved(page, 1)
    assert get_stored_totals() == [(5, 28, 13)]
    check_page(page, "grid-marks")
    page.get_by_role("link", name="Pupil 00").click()
    expect(page.get_by_text("Item 5 was wrong against the odds")).to_be_visible()
    expect(page.get_by_text("Item 28 was right against the odds")).to_be_visible()
    check_page(page, "return")


def test_named_paste_is_previewed_and_key_correction_flags_returns(page, sitting, check_page):
    page.evaluate(PASTE, "Pupil 03\t1\t24\t9\nP. Zero\t2\t25\t10\nPupil 01\t3\t26\t99\n")
    page.get_by_label("Row 3: P. Zero").select_option(label="Pupil 00")
    check_page(page, "upload-preview")
    page.get_by_role("button", name="Save these returns").click()
    wait_until_saved(page, 2)
    assert get_stored_totals() == [(2, 25, 10), (1, 24, 9)]
    page.get_by_role("link", name="Upload").click()
    check_page(page, "upload")
    page.get_by_role("navigation", name="This sitting").get_by_text("Settings").click()
    page.get_by_role("link", name="Mend a key").click()
    page.get_by_label("Item's number").fill("1")
    page.get_by_label("The right answer").fill("999")
    page.keyboard.press("Enter")
    expect(page.get_by_text("cannot be rescored")).to_be_visible()
    check_page(page, "edition-preview")
    page.get_by_role("button", name="Make the change").click()
    expect(page.get_by_text("Edition 2 now scores")).to_be_visible()
    check_page(page, "editions")


def test_a_fixed_tests_item_columns_are_pasted_as_one_string(
    page, live_server, sitting, fixed_booklet
):
    fixed = create_sitting(sitting.school_class, fixed_booklet, sitting.date)
    page.goto(f"{live_server.url}{fixed.get_absolute_url()}?mode=marks")
    page.evaluate(PASTE, "\t".join(["1"] * 8 + ["", "1"] + ["0"] * 9 + [""]) + "\n")
    wait_until_saved(page, 1)
    assert Return.objects.get().item_scores == [1] * 8 + [0, 1] + [0] * 10


def test_enter_after_absence_skips_no_row(page, sitting):
    press_keys(page, "a\n1 24 9\n")
    wait_until_saved(page, 2)
    assert Return.objects.get().pupil.name == "Pupil 01"


def test_glossary_dialog_preserves_input(page, sitting, check_page):
    page.keyboard.type("1 24")
    page.get_by_role("link", name="brytes").click()
    expect(page.get_by_role("dialog")).to_contain_text("3 chances in 4")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_label("Hardest: Pupil 00")).to_have_value("24")


def test_input_before_scripts_load_is_scored(page, live_server, fixed_booklet):
    pending_routes = []
    page.route("**/site.js", lambda route: pending_routes.append(route))
    with page.expect_request("**/site.js"):
        page.goto(f"{live_server.url}/booklets/{fixed_booklet.pk}/score/", wait_until="commit")
    page.fill("#id_score", "10")
    pending_routes[0].continue_()
    expect(page.locator("#outcome")).to_contain_text("±")


def test_enter_keeps_mark_again_and_confirmation_clears_it(page, sitting, owner, check_page):
    save_return(sitting, sitting.get_roster()[0], Observation(1, 24, 9), owner)
    adopt_edition(owner, build_key_edition(sitting.booklet, 3, "999"))
    page.reload()
    page.get_by_label("Easiest: Pupil 00").press("Enter")
    page.keyboard.type("10 33 12\n")
    wait_until_saved(page, 2)
    flagged = Return.objects.filter(recheck=[3])
    assert flagged.count() == 1
    check_page(page, "grid-mark-again")
    page.get_by_role("button", name="I have checked it").click()
    expect(page.get_by_text("Mark again", exact=True)).to_be_hidden()
    assert (flagged.count(), get_stored_totals()) == (0, [(1, 24, 9), (10, 33, 12)])
    page.keyboard.press("Control+z")
    expect(page.get_by_text("Mark again", exact=True)).to_be_visible()


def test_correcting_one_mark_keeps_the_other_answers(page, live_server, sitting, owner):
    observation = Observation.from_item_scores(5, [0, 0, 0], answers=["997", "998", "999"])
    save_return(sitting, sitting.get_roster()[0], observation, owner)
    page.goto(f"{live_server.url}{sitting.get_absolute_url()}?mode=marks")
    page.get_by_label("Marks: Pupil 00").fill("010")
    with page.expect_response("**/save/"):
        page.keyboard.press("Enter")
    saved = Return.objects.get()
    assert (saved.item_scores, saved.answers) == ([0, 1, 0], ["997", None, "999"])


@pytest.mark.parametrize("pending_row", ["2 25 10", "2 25 99"], ids=["valid", "rejected"])
def test_undo_during_a_save_reverts_only_that_row(page, sitting, pending_row):
    page.keyboard.type("1 24 9\n")
    wait_until_saved(page, 1)
    pending_routes = []
    page.route("**/save/", lambda route: pending_routes.append(route), times=1)
    with page.expect_request("**/save/"):
        page.keyboard.type(f"{pending_row}\n")
    page.keyboard.press("Control+z")
    page.get_by_label("Easiest: Pupil 03").click()
    page.keyboard.type("4 27 12\n")
    pending_routes[0].continue_()
    expect(page.get_by_label("Easiest: Pupil 01")).to_have_value("")
    wait_until_saved(page, 2)
    assert get_stored_totals() == [(1, 24, 9), (4, 27, 12)]


def test_each_mark_is_labelled_with_its_item_number(page, live_server, sitting, check_page):
    page.goto(f"{live_server.url}{sitting.get_absolute_url()}?mode=marks")
    page.keyboard.type("5\n11101 x")
    labels = page.locator(".item-numbers li")
    expect(labels).to_have_text(["5 1", "6 1", "7 1", "8 0", "9 1", "10 x", "11"])
    expect(page.locator(".item-numbers .current")).to_have_text("11")
    for _ in range(4):
        page.keyboard.press("ArrowLeft")
    expect(page.locator(".item-numbers .current")).to_have_text("8 0")
    page.keyboard.press("End")
    page.keyboard.type("1010 11010 00100 0xx")
    check_page(page, "grid-item-numbers")
    page.keyboard.press("Enter")
    wait_until_saved(page, 1)
    expect(labels).to_have_count(0)
    page.get_by_role("link", name="Pupil 00").click()
    page.get_by_label("Marks", exact=True).click()
    expect(labels.first).to_have_text("5 1")
    labels.nth(3).click()
    page.keyboard.type("1")
    check_page(page, "return-item-numbers")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert Return.objects.get().item_scores[:6] == [1, 1, 1, 1, 1, 0]


def test_item_numbers_stay_inside_their_row(page, live_server, sitting, owner):
    save_return(
        sitting, sitting.get_roster()[0], Observation.from_item_scores(5, [1, 0] * 12), owner
    )
    page.goto(f"{live_server.url}{sitting.get_absolute_url()}?mode=marks")
    page.get_by_label("Marks: Pupil 00").click()
    expect(page.locator(".item-numbers li")).to_have_count(25)
    labels = page.locator(".item-numbers").bounding_box()
    assert labels["y"] + labels["height"] <= page.locator("tbody tr").nth(1).bounding_box()["y"]
    page.get_by_role("link", name="Pupil 02").click(delay=100)  # a layout shift would miss it
    expect(page.get_by_role("heading", level=1)).to_have_text("Pupil 02")
