from pathlib import Path

from playwright.sync_api import expect


def test_report_pages_and_next_test_design(page, live_server, check_page):
    page.goto(live_server.url)
    page.get_by_role("button", name="Load the demonstration").click()
    page.get_by_role("link", name="Read the class's report").click()
    expect(page.get_by_text("What to teach next")).to_be_visible()
    report_url = page.url
    page.get_by_role("link", name="Name levels").click()
    for index, (name, cut) in enumerate((("Developing", "0"), ("Secure", "7,5"))):
        page.get_by_label(f"Level {index + 1}").fill(name)
        page.get_by_label("Begins at").nth(index).fill(cut)
    check_page(page, "levels")
    page.get_by_role("button", name="Save the levels").click()
    expect(page.get_by_role("region", name="Pupils at each level")).to_contain_text("7.5")
    check_page(page, "report-class")

    with page.expect_download() as download:
        page.get_by_role("button", name="A page for each parent").click()
    assert Path(download.value.path()).read_bytes().startswith(b"%PDF")

    page.get_by_role("button", name="Predict").click()
    check_page(page, "report-prediction")
    page.go_back()
    page.get_by_role("link", name="Growth between sittings").click()
    expect(page.get_by_text("The class has really gained")).to_be_visible()
    check_page(page, "report-growth")
    page.get_by_role("link", name="Pupil 07").click()
    check_page(page, "pupil-growth")
    page.get_by_role("link", name="Report", exact=True).click()
    check_page(page, "pupil-report")
    page.get_by_role("link", name="Leave the questions out").click()
    expect(page.locator(".question")).to_have_count(0)
    check_page(page, "pupil-report-no-wording")
    page.get_by_role("link", name="Export or erase").click()
    check_page(page, "pupil-record")

    page.goto(report_url)
    page.get_by_role("link", name="Improve the bank").click()
    check_page(page, "improve")
    page.get_by_role("button", name="Calibrate").click()
    page.wait_for_url("**/calibrations/*/")

    page.goto(report_url)
    page.get_by_role("button", name="Design the next test for this class").click()
    mean = page.locator("#id_mean")
    newest = mean.input_value()
    page.get_by_text("Use earlier measures").click()
    page.get_by_role("button", name="First check").click()
    expect(mean).not_to_have_value(newest)
    page.get_by_role("button", name="Second check").click()
    expect(mean).to_have_value(newest)
    page.get_by_text("One pupil…").first.click()
    page.get_by_role("button", name="Pupil 07").click()
    expect(page.get_by_role("radio", name="One pupil")).to_be_checked()
    expect(mean).not_to_have_value(newest)
    check_page(page, "wizard-earlier-measures")
