from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect
from pytest import approx

from itembank.models import Bank
from itembank.records import ItemRecord
from itembank.services.items import add_item, load_record

WORKSHEET = "\n".join(
    [
        "Times tables\nName: ________\n",
        *(f"{n}.\tWhat is {n} × {n + 1}?" for n in range(1, 20)),
        "20.\tWhich is odd?\n\ta) 12   b) 15   c) 18\n\nAnswer key",
        *(f"{n}. {n * (n + 1)}" for n in range(1, 20)),
        "20. b",
    ]
)


def test_pasted_worksheet_yields_booklet_and_provisional_measure(page, live_server, check_page):
    page.goto(live_server.url + reverse("banks"))
    check_page(page, "banks")
    page.get_by_role("link", name="Paste a worksheet").click()
    page.get_by_label("Your worksheet").fill(WORKSHEET)
    expect(page.get_by_text("20 items found")).to_be_visible()
    expect(page.get_by_label("Name of the new bank")).to_have_value("Times tables")
    check_page(page, "worksheet")
    page.get_by_role("button", name="Add these items").click()

    page.get_by_role("button", name="Q20 is easier").press("Home")
    page.keyboard.press("ArrowDown")
    page.get_by_role("button", name="Q3 is harder").click()
    rows = page.locator("#order > li")
    rows.nth(2).drag_to(rows.nth(0), target_position={"x": 60, "y": 3})
    easiest = page.get_by_role("group", name="The easiest")
    expect(easiest).to_contain_text("What is 2 × 3?")
    easiest.get_by_role("textbox").fill("95")
    page.get_by_role("group", name="The hardest").get_by_role("textbox").fill("15")
    expect(page.get_by_role("img", name="The guessed difficulties")).to_be_visible()
    check_page(page, "guesses")
    page.get_by_role("button", name="Save the guesses").click()
    expect(page.get_by_text("The guesses are saved")).to_be_visible()
    items = Bank.objects.get().items.order_by("parameters__difficulty")
    assert [item.code for item in items[:5]] == ["Q2", "Q1", "Q20", "Q4", "Q3"]
    check_page(page, "bank-guessed")

    page.get_by_role("button", name="Design a test").click()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("What kind of test?")).to_be_visible()
    page.get_by_role("button", name="Next").click()
    check_page(page, "worksheet-matched")
    page.get_by_role("button", name="Issue the booklet").click()
    page.get_by_role("link", name="Score one sheet").click()
    page.get_by_label("Number right").fill("13")
    expect(page.locator("#outcome")).to_contain_text("provisional")


def test_editor_saves_item_with_formula_and_image(page, live_server, bank, check_page, tmp_path):
    Image.new("RGB", (160, 60), "steelblue").save(tmp_path / "bar.png")
    page.goto(live_server.url + bank.get_absolute_url())
    page.get_by_role("link", name="Write an item").click()
    page.get_by_label("Question").fill("Which is more than ")
    page.get_by_role("button", name="Fraction").click()
    expect(page.locator("#live mfrac")).to_be_visible()
    page.get_by_label("Question").press("End")
    page.get_by_role("button", name="Picture", exact=True).click()
    page.get_by_label("A PNG, JPEG or SVG file").set_input_files(tmp_path / "bar.png")
    page.get_by_label("What it shows").fill("a bar")
    page.get_by_role("button", name="Add the picture").click()
    expect(page.get_by_role("img", name="a bar")).to_be_visible()
    page.get_by_label("Kind of answer").select_option("single")
    for letter, choice in zip("ABCDE", ("0.1", "0.2", "0.3", "0.4", "0.6"), strict=True):
        page.get_by_label(f"Choice {letter}").fill(choice)
    page.get_by_label("A is right").check()
    page.get_by_label("E is right").check()
    page.get_by_label("Difficulty (brytes)").fill("3,5")
    expect(page.locator("#live .key")).to_contain_text("E")
    check_page(page, "editor")
    page.get_by_role("button", name="Save", exact=True).click()

    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_text("Does the difficulty still hold?")).to_be_hidden()
    page.get_by_label("Choice E").fill("0.7")
    page.get_by_label("Yes: this is a small mend").check()
    check_page(page, "editor-reworded")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("No booklet has used it yet")).to_be_visible()
    expect(page.locator("ins")).to_have_text("0.7")
    check_page(page, "item")
    record = load_record(bank.items.get(code="Q141"))
    assert (record.answers, bank.scale.format_position(record.difficulty)) == (("E",), "3.5")


def test_search_results_are_edited_and_deleted_in_bulk(page, live_server, bank, check_page):
    page.goto(live_server.url + bank.get_absolute_url())
    page.get_by_role("searchbox").fill("q13")
    expect(page.get_by_text("11 of 141 items match")).to_be_visible()
    page.get_by_label("Tick all on this page").check()
    page.get_by_label("Topic or tag").fill("Large sums")
    check_page(page, "bank-bulk")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("cell", name="Large sums")).to_have_count(11)
    page.get_by_label("Tick all on this page").check()
    page.get_by_label("With the ticked items").select_option("delete")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("0 of 130 items match")).to_be_visible()
    page.get_by_role("link", name="Coverage").click()
    check_page(page, "coverage")
    page.get_by_role("link", name="Settings").click()
    check_page(page, "bank-settings")


def test_difficulty_is_guessed_relative_to_reference_item(
    page, live_server, bank, owner, check_page
):
    item = add_item(owner, bank, ItemRecord("", text="Why?"))
    page.goto(live_server.url + item.get_absolute_url())
    page.get_by_role("link", name="Guess it").click()
    page.get_by_label("Pick one that you can judge").select_option(index=0)
    expect(page.locator("[data-anchor]:visible math")).to_have_attribute("alttext", "0 + 1")
    for field in page.get_by_label("Per cent who get it right").all():
        field.fill("60")
    check_page(page, "guess-one")
    page.get_by_role("button", name="Save the guesses").click()
    expect(page.get_by_text("The guesses are saved")).to_be_visible()
    assert load_record(item).difficulty == approx(-7)


def test_preview_uses_print_fonts_and_text_direction(page, live_server, bank):
    page.goto(live_server.url + reverse("item-new", args=[bank.pk]))
    page.get_by_label("Kind of answer").select_option("single")
    page.get_by_label("Choice A").fill("三个苹果")
    page.get_by_label("Choice B").fill("Москва, Αθήνα")
    page.get_by_label("Question").fill("ما هي العاصمة؟")
    expect(page.locator("#live .choices")).to_have_css("direction", "rtl")
    for family, sample in (("Print", "Ж"), ("Print Arabic", "م"), ("Print CJK", "三")):
        load = "([font, text]) => document.fonts.load(font, text).then((faces) => faces.length)"
        assert page.evaluate(load, [f'1em "{family}"', sample]) == 1
