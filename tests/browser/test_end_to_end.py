"""From the first visit to a saved measure, against a real `btd serve`."""

import io
import json
import math
import re

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.live_server import PASSWORD

BRYTES_PER_LOGIT = 5 / math.log(3)
PRINT_RETURN = """
import json
one = Return.objects.get(pupil__name="Pupil A")
print(json.dumps([one.easiest, one.hardest, one.score, one.edition.difficulties]))
"""


def click_control(page, name):
    link, button = (page.get_by_role(role, name=name) for role in ("link", "button"))
    link.or_(button).first.click()


def create_owner_account(page, server):
    page.goto(server.url)
    expect(page.get_by_text("no owner yet")).to_be_visible()
    page.goto(server.setup_link)
    page.get_by_label("User name").fill("teacher")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    click_control(page, "Create my account")


def fetch_pdf_text(page, name):
    url = page.get_by_role("button", name=name, exact=True).evaluate("one => one.formAction")
    pages = PdfReader(io.BytesIO(page.request.get(url, timeout=120_000).body())).pages
    return " ".join(" ".join(pdf_page.extract_text() for pdf_page in pages).split())


@pytest.mark.parametrize(
    ("source", "expected_text"),
    [("demonstration", "How many"), ("gsed_139", "your child"), ("timss_174", "Item M0")],
)
def test_from_the_first_visit_to_a_saved_measure(blank_page, site, request, source, expected_text):
    page = blank_page
    bank_directory = (
        source != "demonstration"
        and request.getfixturevalue("shared_directory") / "reference/banks"
    )
    create_owner_account(page, site.start_server())
    if bank_directory:
        click_control(page, "Upload a file")
        page.get_by_label("Your file").set_input_files(bank_directory / f"{source}.csv")
        click_control(page, "Show the preview")
        click_control(page, f"Import {source[-3:]} items")
    else:
        click_control(page, "Load the demonstration bank")

    click_control(page, "Design a test")
    page.get_by_label("By range").check()
    page.get_by_label("Lowest plausible").fill("-15")
    page.get_by_label("Highest plausible").fill("15")
    expect(page.get_by_role("region", name="Preview")).to_contain_text("from −15.0 to 15.0")
    click_control(page, "Next: how precise")
    expect(page.get_by_label("Self-tailored booklet")).to_be_checked()
    click_control(page, "Next: pick the items")
    page.get_by_label("Title on the cover").fill("Autumn check")
    click_control(page, "Issue the booklet")

    booklet = fetch_pdf_text(page, "Booklet")
    assert all(text in booklet for text in ("Autumn check", "where to start", expected_text))
    assert "Easiest" in fetch_pdf_text(page, "Answer sheet")
    assert "How to mark" in fetch_pdf_text(page, "Key")

    click_control(page, "Score one sheet")
    for label, number in (("Easiest", "8"), ("Hardest", "30"), ("Number right", "14")):
        page.get_by_label(label).fill(number)
    expect(page.locator("#outcome")).to_contain_text("Items 8 to 30 are n = 23")
    page.get_by_label("Pupil's name").fill("Pupil A")
    click_control(page, "Save for this pupil")
    saved = page.get_by_role("listitem").filter(has_text="Pupil A").inner_text()

    *triple, difficulties = json.loads(site.run_python(PRINT_RETURN))
    assert triple == [8, 30, 14]
    # The measure is where the expected score is 14. Rounding to 0.1 allows 0.05 × slope 1.3.
    measure, error = map(float, re.findall(r"-?\d+\.\d", saved.replace("−", "-")))
    probabilities = [
        1 / (1 + math.exp(difficulty - measure / BRYTES_PER_LOGIT))
        for difficulty in difficulties[7:30]
    ]
    assert sum(probabilities) == pytest.approx(14, abs=0.07)
    assert error == pytest.approx(
        BRYTES_PER_LOGIT / math.sqrt(sum(p * (1 - p) for p in probabilities)), abs=0.06
    )
