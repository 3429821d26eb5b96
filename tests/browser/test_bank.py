from playwright.sync_api import expect


def test_one_click_loads_the_demonstration_bank(page, live_server, check_page):
    page.goto(live_server.url)
    check_page(page, "home-empty")
    page.get_by_role("button", name="Load the demonstration bank").click()
    expect(page.get_by_text("The difficulties are illustrative")).to_be_visible()
    check_page(page, "bank")
