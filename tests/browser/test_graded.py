import io
from dataclasses import replace

from django.urls import reverse
from playwright.sync_api import expect
from pypdf import PdfReader

from itembank.services.item_store import store_records
from itembank.services.items import load_record
from tests.support.graded_banks import build_bank_csv, build_responses_csv


def build_upload(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def test_graded_workflow_from_import_to_report(page, live_server, check_page):
    page.goto(f"{live_server.url}/banks/import/")
    page.get_by_label("Your file").set_input_files(build_upload("Reasoning.csv", build_bank_csv()))
    page.get_by_role("button", name="Show the preview").click()
    page.get_by_label("normal ogive").check()
    page.get_by_role("button", name="Show the preview").click()
    check_page(page, "graded-import")
    page.get_by_role("button", name="Import 24 items").click()
    page.get_by_role("link", name="Coverage").click()
    check_page(page, "graded-information")
    page.get_by_role("link", name="H24", exact=True).click()
    expect(page.get_by_role("cell", name="A whole argument.")).to_be_visible()
    check_page(page, "graded-item")
    page.get_by_role("link", name="Edit", exact=True).click()
    check_page(page, "graded-editor")
    page.get_by_role("link", name="Reasoning").click()

    page.get_by_role("button", name="Design a test").click()
    check_page(page, "graded-target")
    page.get_by_role("button", name="Next").click()
    page.get_by_label("Items in the test").fill("6")
    expect(page.get_by_role("region", name="Preview")).to_contain_text("6 items")
    check_page(page, "graded-precision")
    page.get_by_role("button", name="Next").click()
    check_page(page, "graded-items")
    page.get_by_role("button", name="Issue the booklet").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Marking guide").click()
    rubric = PdfReader(io.BytesIO(download.value.path().read_bytes()))
    assert "A whole argument." in rubric.pages[0].extract_text()
    check_page(page, "graded-booklet")

    page.get_by_role("link", name="Set it for a class").click()
    page.get_by_label("Name of the class").fill("8C")
    page.get_by_label("Pupils, one to a line").fill("Pupil 1\nPupil 2\nPupil 3")
    page.locator("main form button").last.click()
    expect(page.get_by_label("Marks: Pupil 1")).to_be_focused()
    for scores in ("332210", "211000", "333321"):
        page.keyboard.type(scores)
        page.keyboard.press("Enter")
    expect(page.locator("#done")).to_have_text("3")
    check_page(page, "graded-grid")
    page.get_by_role("link", name="Pupil 1").click()
    expect(page.locator(".outcome .marks li").first).to_contain_text("3/3")
    check_page(page, "graded-return")
    page.go_back()
    page.get_by_role("link", name="See the report").click()
    expect(page.get_by_role("main")).to_contain_text("theta")
    expect(page.get_by_role("main")).not_to_contain_text("bryte")
    check_page(page, "graded-report")


def test_graded_calibration_and_simulation_pages(page, live_server, graded_bank, check_page):
    page.goto(live_server.url + graded_bank.get_absolute_url())
    page.get_by_role("link", name="Calibration").click()
    page.get_by_label("Responses").set_input_files(
        build_upload("Scores.csv", build_responses_csv(300))
    )
    page.get_by_role("button", name="Read the responses").click()
    page.get_by_role("radio", name="The paper's route").wait_for()
    check_page(page, "graded-questions")
    page.get_by_role("button", name="Calibrate", exact=True).click()
    expect(page.get_by_text("no second factor stands out")).to_be_visible()
    check_page(page, "graded-calibration")

    page.goto(f"{live_server.url}/designs/")
    page.get_by_role("link", name="tailoring simulator").click()
    page.get_by_label("First items to compare").fill("H24, H14:3")
    page.get_by_role("button", name="Run the simulation").click()
    expect(page.get_by_role("rowheader", name="Tailored, from H14:3")).to_be_visible()
    page.get_by_text("against the normal distribution").click()
    check_page(page, "tailoring")


def test_stale_editor_preserves_newer_calibration(page, live_server, graded_bank, owner):
    item = graded_bank.items.get(code="H3")
    page.goto(live_server.url + reverse("item-edit", args=[item.pk]))
    newer = replace(load_record(item), discrimination=1.234)
    store_records(graded_bank, [newer], owner, "")
    page.get_by_label("Topic").fill("Other")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Item H3 is saved").wait_for()
    assert load_record(item) == replace(newer, topic="Other")
