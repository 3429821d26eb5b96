from playwright.sync_api import expect

from btd_site.demo.bank import load_demonstration_bank


def test_preview_updates_on_input_and_back_preserves_values(page, live_server, owner, check_page):
    load_demonstration_bank(owner)
    page.goto(f"{live_server.url}/designs/")
    check_page(page, "designs")
    page.get_by_role("button", name="Design a test").click()
    preview = page.get_by_role("region", name="Preview")
    before = page.locator("#picked-hard").inner_text()
    page.get_by_label("too hard for all but a few").fill("200")
    expect(page.locator("#picked-hard")).not_to_have_text(before, use_inner_text=True)
    check_page(page, "wizard-target")

    page.get_by_label("By range").check()
    page.get_by_label("Lowest plausible").fill("-18,2")
    page.get_by_label("Highest plausible").fill("18.2")
    expect(preview).to_contain_text("from −18.2 to 18.2 brytes")
    page.get_by_role("link", name="2. How precise").click()
    page.get_by_label("Items that each pupil works").fill("10")
    expect(preview).to_contain_text("cannot reach")
    page.get_by_label("Items that each pupil works").fill("26")
    page.go_back()
    expect(page.get_by_label("Lowest plausible")).to_have_value("-18,2")
    page.get_by_role("button", name="Next").click()
    expect(preview).to_contain_text("26 items")
    page.get_by_text("The figures, as in the paper").click()
    check_page(page, "wizard-precision")

    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Swap").nth(1).click()
    expect(page.get_by_role("button", name="Use this one").first).to_be_visible()
    check_page(page, "wizard-items")
    page.get_by_role("button", name="Use this one").first.click()
    expect(page.get_by_role("button", name="Unpin")).to_have_count(1)
    expect(page.get_by_role("button", name="Allow again")).to_have_count(1)

    page.get_by_label("Title on the cover").fill("Year 5, autumn")
    page.get_by_role("button", name="Issue the booklet").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Year 5, autumn")
    check_page(page, "booklet")
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Booklets").click()
    check_page(page, "booklets")
