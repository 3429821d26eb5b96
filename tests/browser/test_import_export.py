from playwright.sync_api import expect

SHEET = (
    "Nr;Frage;answer;choices;Difficulty\n"
    "1;What is $\\frac{1}{2} + \\frac{1}{4}$?;B;0.5 | 0.75;0,4\n2;Name a shape.;square;;-1,2\n"
    "3;Count ![dots](dots.png);4;;\n"
)


def test_spreadsheet_import_with_unit_and_column_mapping_then_export(page, live_server, check_page):
    page.goto(live_server.url + "/banks/import/")
    check_page(page, "import")
    file = {"name": "Year 5.csv", "mimeType": "text/csv", "buffer": SHEET.encode()}
    page.get_by_label("Your file").set_input_files(file)
    page.get_by_role("button", name="Show the preview").click()
    page.get_by_label("Logits:").check()
    check_page(page, "import-unit")
    page.get_by_role("button", name="Show the preview").click()
    page.get_by_label("Frage").select_option("text")
    page.get_by_role("button", name="Update the preview").click()
    expect(page.get_by_text("Name a shape.", exact=True)).to_be_visible()
    check_page(page, "import-preview")
    page.get_by_role("button", name="Import 3 items").click()
    expect(page.get_by_text("Year 5.csv is imported")).to_be_visible()
    check_page(page, "imported")
    page.get_by_role("link", name="Export").click()
    check_page(page, "export")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert "Name a shape.,square" in download.value.path().read_text()
    page.get_by_role("button", name="Anchors alone").click()
    expect(page.get_by_text("holds only ids and difficulties")).to_be_visible()
    check_page(page, "exported")


def test_preview_shows_content_erased_by_last_row(page, live_server, bank, check_page):
    rows = [f"Q{n},What is ${n} + 2$?,0" for n in range(12)]
    sheet = "\n".join(["item,text,difficulty_logits", *rows, "Q99,,"])
    page.goto(f"{live_server.url}/banks/{bank.pk}/import/")
    file = {"name": "Sums.csv", "mimeType": "text/csv", "buffer": sheet.encode()}
    page.get_by_label("Your file").set_input_files(file)
    page.get_by_role("button", name="Show the preview").click()
    expect(page.get_by_role("region", name="Empty cells")).to_contain_text("The question: Q99")
    expect(page.locator("del").first).to_have_text("What is $99 + 1$?")
    check_page(page, "import-changes")
