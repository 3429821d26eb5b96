from playwright.sync_api import expect

from btd_site.demo.bank import load_demonstration_bank
from btd_site.demo.sittings import load_demonstration
from design.services.drafts import create_design
from itembank.records import ItemRecord
from itembank.services.item_store import store_records


def test_several_groups_get_a_linked_series(page, live_server, owner, check_page):
    design = create_design(load_demonstration_bank(owner), owner)
    page.goto(live_server.url + design.get_absolute_url())
    page.get_by_label("Several groups").check()
    for number, (name, mean) in enumerate((("Year 3", "-12"), ("Year 5", "0"), ("Year 7", "11"))):
        row = page.get_by_role("group", name=f"Group {number + 1}")
        for field, text in zip(row.get_by_role("textbox").all(), (name, mean, "5"), strict=True):
            field.fill(text)
    expect(page.get_by_role("region", name="Preview")).to_contain_text("from −22.0 to 21.0")
    check_page(page, "studio-groups")

    page.get_by_role("button", name="Next").click()
    page.get_by_text("How each group would do").click()
    page.get_by_text("The figures, as in the paper").click()
    page.get_by_label("Fixed test").check()
    expect(page.get_by_role("columnheader", name="Items saved")).to_be_visible()
    expect(page.get_by_role("region", name="Each group on every test")).to_be_visible()
    page.get_by_label("shares with the next").fill("8")
    check_page(page, "studio-comparison")

    page.get_by_role("button", name="Next").click()
    page.get_by_role("link", name="Year 5").click()
    expect(page.get_by_text("shared", exact=True).nth(15)).to_be_visible()
    page.get_by_role("button", name="Swap").nth(20).click()
    page.get_by_role("button", name="Use this one").last.click()
    expect(page.locator(".matched").get_by_text("pinned", exact=True)).to_have_count(1)
    expect(page.get_by_role("link", name="Year 5")).to_have_attribute("aria-current", "true")
    check_page(page, "studio-series")
    page.get_by_role("button", name="Issue all 3").click()
    expect(page.get_by_role("link", name="(Year 7)")).to_be_visible()


def test_rules_trial_items_and_simulation_load_on_demand(page, live_server, owner, check_page):
    bank = load_demonstration_bank(owner)
    store_records(bank, [ItemRecord("New", text="What is $7 \\times 8$?")], owner, "New")
    page.goto(f"{live_server.url}/designs/{create_design(bank, owner).pk}/items/")
    expect(page.get_by_label("Kind of rule")).to_be_hidden()
    page.get_by_text("More options").click()
    page.get_by_label("At least").fill("200")
    page.get_by_label("Ids of new items").fill("New")
    page.get_by_role("button", name="Add the rule").click()
    expect(page.locator("#proposal").get_by_role("alert")).to_contain_text("smallest change")
    expect(page.get_by_label("Ids of new items")).to_have_value("New")
    check_page(page, "studio-conflict")

    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    page.get_by_label("At least").fill("5")
    page.get_by_role("button", name="Add the rule").click()
    # The reply replaces the panel that is opened next.
    expect(page.get_by_role("button", name="Remove")).to_have_count(1)
    expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)
    expect(page.get_by_role("heading", name="Trial items")).to_be_visible()
    page.get_by_text("How will this test behave?").click()
    expect(page.get_by_text("simulated pupils follow the rule")).to_be_visible()
    before = page.locator(".behaviour table").inner_text()
    page.get_by_label("Suppose that").select_option("1")
    expect(page.locator(".behaviour table")).not_to_have_text(before, use_inner_text=True)
    check_page(page, "studio-options")


def test_earlier_measures_prefill_group_and_optimal_test_reports_savings(
    page, live_server, owner, check_page
):
    bank, _sitting = load_demonstration(owner)
    design = create_design(bank, owner)
    page.goto(live_server.url + design.get_absolute_url())
    page.get_by_text("earlier measures").click()
    with page.expect_response(lambda response: response.status == 204):
        page.locator("[data-fill]").first.click()
    design.refresh_from_db()
    assert design.is_private
    expect(page.get_by_label("By mean and spread")).to_be_checked()
    mean = page.locator("#id_mean").input_value()
    page.get_by_label("Several groups").check()
    page.locator("[data-fill]").first.click()
    expect(page.locator("#id_mean1")).to_have_value(mean)
    expect(page.locator("#id_name1")).to_be_empty()
    check_page(page, "studio-earlier")

    page.get_by_label("A class", exact=True).check()
    page.get_by_role("button", name="Next").click()
    page.get_by_label("Fixed test").check()
    page.get_by_role("button", name="Next").click()
    page.get_by_text("More options").click()
    page.get_by_label("Optimal").check()
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("against an evenly spaced test")).to_be_visible()
    check_page(page, "studio-optimal")
