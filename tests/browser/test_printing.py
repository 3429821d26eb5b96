from django.urls import reverse
from playwright.sync_api import expect
from pypdf import PdfReader


def test_saddle_stitched_letter_booklet_downloads(page, live_server, booklet, check_page):
    page.goto(live_server.url + reverse("print-kit", args=[booklet.pk]))
    check_page(page, "print-kit")
    page.get_by_label("Letter").check()
    page.get_by_label("Folded booklet").check()
    page.get_by_label("School’s name").fill("Hillside")
    with page.expect_download() as download:
        page.get_by_role("button", name="Booklet", exact=True).click()
    side = PdfReader(download.value.path()).pages[0]
    assert (side.mediabox.width, side.mediabox.height) == (792, 612)
    assert "Hillside" in side.extract_text()


def test_published_tables_update_on_input(page, live_server, check_page):
    page.goto(live_server.url + reverse("paper-tables"))
    page.get_by_label("Unit").select_option("logit")
    page.get_by_label("Your test’s width").fill("8,9")
    expect(page.locator("th.own").first).to_have_text("8.9")
    check_page(page, "paper-tables")
