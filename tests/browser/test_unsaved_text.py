import pytest
from django.urls import reverse
from playwright.sync_api import expect


def test_item_deleted_in_another_tab_is_saved_as_new_item(page, live_server, bank, check_page):
    item = bank.items.get(code="Q80")
    page.goto(live_server.url + reverse("item-edit", args=[item.pk]))
    item.delete()
    page.get_by_label("Question", exact=True).fill("A long question")
    expect(page.locator("#live")).to_contain_text("A long question")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("This item was deleted")).to_be_visible()
    check_page(page, "editor-deleted-item")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Item Q80 is saved.")).to_be_visible()
    assert bank.items.get(code="Q80").text == "A long question"


@pytest.mark.parametrize(
    ("route", "label", "button", "status"),
    [("item-new", "Question", "Save", 403), ("bank-worksheet", "Your worksheet", "Add these", 404)],
)
def test_error_page_shows_submitted_text(
    page, live_server, bank, owner, check_page, route, label, button, status
):
    page.goto(live_server.url + reverse(route, args=[bank.pk]))
    if status == 404:
        bank.delete()
    else:
        owner.role = "teacher"
        owner.save()
    text = "1. Is <b> a tag?\n2. Why?"
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name=button).first.click()
    expect(page.locator("#unsaved-text").get_by_label(label)).to_have_value(text)
    check_page(page, f"unsaved-text-{status}")
    assert page.evaluate("sessionStorage.getItem('unsaved-text')") is None
