import pytest
from playwright.sync_api import expect

from btd_site.demo.bank import load_demonstration_bank
from design.models import Booklet
from design.services.drafts import create_design


@pytest.fixture
def items_page(page, live_server, owner):
    design = create_design(load_demonstration_bank(owner), owner)
    page.goto(f"{live_server.url}/designs/{design.pk}/items/")
    return page


def press_and_wait(page, button):
    with page.expect_response(lambda response: response.request.method == "POST"):
        button.press("Enter")
    page.wait_for_function("() => !document.querySelector('.htmx-request, .htmx-settling')")


def get_viewport_top(locator):
    return locator.evaluate("element => element.getBoundingClientRect().top")


def test_item_actions_preserve_scroll_position_and_focus(items_page, check_page):
    page = items_page
    page.get_by_text("How will this test behave?").click()  # collapses in the next response
    expect(page.locator(".behaviour table")).to_be_visible()
    row = page.locator(".matched > li").nth(15)
    row.evaluate("element => element.scrollIntoView({block: 'center', behavior: 'instant'})")
    expected_top = pytest.approx(get_viewport_top(row), abs=2)

    for pressed, focused in (("Pin", "Unpin"), ("Unpin", "Pin"), ("Exclude", "Exclude")):
        press_and_wait(page, row.get_by_role("button", name=pressed, exact=True))
        assert get_viewport_top(row) == expected_top
        expect(row.get_by_role("button", name=focused, exact=True)).to_be_focused()

    swap = row.get_by_role("button", name="Swap")
    swap.press("Enter")
    row.get_by_role("button", name="Keep the item").press("Enter")
    expect(swap).to_be_focused()
    swap.press("Enter")
    replacement = row.get_by_role("button", name="Use this one").first
    replacement.focus()
    expected_top = pytest.approx(get_viewport_top(row), abs=2)
    press_and_wait(page, replacement)
    assert get_viewport_top(row) == expected_top
    expect(swap).to_be_focused()
    expect(page.get_by_text("new", exact=True)).to_have_count(1)
    check_page(page, "wizard-swapped")

    allow = page.get_by_role("button", name="Allow again")
    press_and_wait(page, allow.last)
    expect(allow).to_be_focused()
    press_and_wait(page, allow)
    expect(page.get_by_role("button", name="Exclude").last).to_be_focused()
    expect(page.get_by_role("button", name="Exclude").last).to_be_in_viewport()


def test_issue_applies_pending_options_first(items_page):
    page = items_page
    page.get_by_text("More options").click()
    page.get_by_label("Parallel forms").fill("2")
    page.get_by_label("At least").fill("12")
    press_and_wait(page, page.get_by_role("button", name="Pin", exact=True).first)
    page.get_by_label("Items in common").fill("1")
    page.get_by_label("Title on the cover").fill("Autumn")
    page.get_by_role("button", name="Issue the booklet").click()

    expect(page.get_by_text("Nothing is issued yet")).to_be_in_viewport()
    expect(page.get_by_text("1 rule")).to_be_visible()
    assert not Booklet.objects.exists()
    page.get_by_role("button", name="Issue all 2 booklets").click()
    expect(page.get_by_role("link", name="Autumn (Form B)")).to_be_visible()


def test_issue_stops_at_an_invalid_option_and_proceeds_once_it_is_cleared(items_page):
    page = items_page
    page.get_by_text("More options").click()
    page.get_by_label("Ids of new items").fill("Missing")
    for _attempt in range(2):
        press_and_wait(page, page.get_by_role("button", name="Issue the booklet"))
        expect(page.get_by_text("no item with the id Missing")).to_be_in_viewport()
    assert not Booklet.objects.exists()

    page.get_by_label("Ids of new items").fill("")
    page.get_by_role("button", name="Issue the booklet").click()
    expect(page.get_by_role("heading", name="Print it")).to_be_visible()


def test_pending_options_survive_step_navigation(items_page):
    page = items_page
    page.get_by_text("More options").click()
    page.get_by_label("Parallel forms").fill("2")
    page.get_by_role("link", name="2. How precise").click()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("button", name="Issue all 2 booklets")).to_be_visible()


def test_a_worksheet_with_enemies_opens_on_its_longest_valid_test(
    page, live_server, owner, check_page
):
    bank = load_demonstration_bank(owner)
    items = list(bank.items.filter(passage="", parameters__isnull=False).order_by("pk")[:20])
    bank.items.exclude(pk__in=[item.pk for item in items]).delete()
    items[0].enemies.add(items[1])
    items[2].enemies.add(items[3])
    design = create_design(bank, owner)
    page.goto(f"{live_server.url}/designs/{design.pk}/items/")
    expect(page.locator(".matched > li")).to_have_count(18)
    expect(page.get_by_text("Not in this test:")).to_be_visible()
    expect(page.get_by_role("button", name="Make it a fixed test")).to_have_count(0)
    check_page(page, "wizard-enemies")
