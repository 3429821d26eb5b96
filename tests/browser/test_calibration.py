import numpy as np
from playwright.sync_api import expect

from itembank.services.item_store import load_records, store_records
from tests.support import simulated_responses as simulated


def test_uploaded_responses_are_calibrated_adopted_and_reverted(
    page, live_server, bank, check_page
):
    rng, numbers = np.random.default_rng(1), np.arange(52, 88, 3)
    scores = simulated.draw_scores(rng, rng.normal(0, 1.4, 240), (numbers - 70) / 10)
    scores[:, 4] = 1 - scores[:, 4]
    scores[::2, 6] *= rng.random(120) < 0.35
    cells = np.where(scores, numbers + 1, numbers).astype(str)
    cells[:9, 2], cells[3:7, 5] = "NA", ""
    rows = [["person", *(f"Q{number}" for number in numbers), "Extra", "class"]]
    rows += [[f"P{n}", *row, str(scores[n, 9]), "AB"[n % 2]] for n, row in enumerate(cells)]
    text = "\n".join(map(",".join, rows))

    page.goto(live_server.url + bank.get_absolute_url())
    page.get_by_role("link", name="Calibration").click()
    check_page(page, "calibration")
    file = {"name": "Year 7.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Responses", exact=True).set_input_files(file)
    page.get_by_role("button", name="Read the responses").click()
    page.get_by_role("group", name="“NA”").get_by_label("Not taken").check()
    page.get_by_role("group", name="empty cell").get_by_label("Skipped").check()
    expect(page.get_by_label("Extra")).to_be_checked()
    check_page(page, "calibration-questions")
    page.get_by_label("Extra").uncheck()
    page.get_by_role("button", name="Calibrate").click()
    expect(page.get_by_text("Check the key").first).to_be_visible()
    check_page(page, "calibration-report")
    page.get_by_role("link", name="Q64").first.click()
    check_page(page, "calibration-item")
    page.get_by_role("link", name="Back to the report").click()
    page.get_by_role("button", name="Adopt").click()
    expect(page.get_by_text("The bank uses these difficulties")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Items put back as they were: 11.")).to_be_visible()
    expect(page.get_by_text("now removed: 1 (Extra).")).to_be_visible()


def test_bank_linking_and_example_calibration_pages(page, live_server, bank, owner, check_page):
    other = owner.workspace.banks.create(name="Other")
    store_records(other, load_records(bank.items.all())[::12], owner, "")
    page.goto(f"{live_server.url}/banks/{other.pk}/link/")
    page.get_by_label("The other bank").select_option("Sums")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("button", name="Copy 129 items")).to_be_visible()
    check_page(page, "calibration-link")
    page.get_by_role("link", name="Calibration").click()
    page.get_by_role("button", name="See a real example").click()
    expect(page.get_by_text("35 pupils' responses say of 18 items")).to_be_visible()
    check_page(page, "calibration-example")
