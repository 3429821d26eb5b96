from playwright.sync_api import expect


def test_token_page_and_swagger_ui_make_no_external_request(page, live_server, check_page, bank):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(live_server.url + "/account/tokens/")
    page.get_by_label("What is it for?").fill("Gradebook")
    page.get_by_role("button", name="Make a token").click()
    assert page.get_by_label("Copy this token").input_value().startswith("btd_")
    check_page(page, "tokens")
    page.get_by_role("link", name="Browse the API").click()
    page.locator("#operations-banks-banks_list .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"Sums"')
    assert all(url.startswith((live_server.url, "data:", "blob:")) for url in requested_urls)
