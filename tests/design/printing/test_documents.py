import csv
import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import zxingcpp
from pypdf import PdfReader

from btd_site.core.pdf.runner import count_pages
from design.planning.stopping import StoppingRule
from design.printing.documents import (
    compute_saddle_order,
    render_answer_key,
    render_answer_sheet,
    render_booklet,
    render_named_answer_sheets,
)
from design.printing.entries import format_trial_label, list_entries
from design.printing.kit import build_kit_zip
from design.printing.printable import (
    Layout,
    NamedPupil,
    PaperSize,
    PrintableBooklet,
    ScoringTableInput,
    TrialItem,
)
from itembank.irt.rasch.model import Rasch
from itembank.records import ItemRecord, Kind
from tests.design.printing.samples import (
    FORMULAS,
    RULE,
    build_demo_booklet,
    build_edge_case_booklet,
)
from tests.support.errors import raises_input_error

EDGE_CASE_BOOKLET = build_edge_case_booklet()


def read_pdf(pdf):
    return PdfReader(io.BytesIO(pdf))


def extract_page_texts(pdf):
    return [" ".join(page.extract_text().split()) for page in read_pdf(pdf).pages]


def build_booklet(*item_texts, **options):
    items = tuple(ItemRecord(f"i{index}", text=text) for index, text in enumerate(item_texts, 1))
    return PrintableBooklet("Title", "C-1", items, None, **options)


@pytest.mark.parametrize(
    "layout",
    [
        Layout(),
        Layout(PaperSize.LETTER, write_in=True, columns=2),
        Layout(large_print=True, write_in=True),
        Layout(saddle_stitch=True),
    ],
)
def test_all_item_kinds_render_in_each_layout_with_booklet_code(layout):
    for render in (render_answer_sheet, render_answer_key, render_booklet):
        pages = extract_page_texts(render(EDGE_CASE_BOOKLET, layout))
        assert all("AWK-001" in page for page in pages)
    full_text = " ".join(pages)
    for expected in ("2 * 3 * 4", "Żółć, Ωμέγα, Привет", "三加四", "Item M031346A", "At 3 crosses"):
        assert expected in full_text


@pytest.mark.parametrize(
    ("paper", "size"), [(PaperSize.A4, (595, 842)), (PaperSize.LETTER, (612, 792))]
)
def test_paper_size(paper, size):
    pdf = render_booklet(build_booklet("a"), Layout(paper))
    box = read_pdf(pdf).pages[0].mediabox
    assert (round(box.width), round(box.height)) == size
    assert count_pages(pdf) == len(read_pdf(pdf).pages) == 2


def test_pupil_pdfs_are_independent_of_keys_and_difficulties():
    item = ItemRecord("a", Kind.SINGLE, "Which?", ("x", "y"), ("A",), difficulty=1.25)
    printable = PrintableBooklet("T", "C", (item,), RULE)
    other = replace(printable, items=(replace(item, answers=("B",), difficulty=-3.0),))
    for render in (render_booklet, render_answer_sheet):
        assert render(printable, Layout()) == render(other, Layout())
    assert render_answer_key(printable, Layout()) != render_answer_key(other, Layout())


def test_key_contains_untruncated_answers():
    key = " ".join(extract_page_texts(render_answer_key(EDGE_CASE_BOOKLET, Layout())))
    for expected in ("−0.5 ± 0.01", "fox or the fox", "tadpole", "marker decides"):
        assert expected in key
    assert key.count("thirst") == 9


def test_key_rows_align_with_answer_sheet_rows():
    def find_row_positions(pdf):
        positions = {}
        for number, page in enumerate(read_pdf(pdf).pages):

            def record_position(text, matrix, text_matrix, *_, number=number):
                if re.fullmatch(r"\d{2,3}", text.strip()) and int(text) > RULE.item_count:
                    positions[int(text)] = (number, round(matrix[5] + matrix[3] * text_matrix[5]))

            page.extract_text(visitor_text=record_position)
        return positions

    items = tuple(ItemRecord(str(index), answers=("yes",)) for index in range(130))
    printable = PrintableBooklet("T", "C", items, RULE)
    sheet = find_row_positions(render_answer_sheet(printable, Layout()))
    assert sorted(sheet) == list(range(25, 131))
    assert len(set(sheet.values())) > 20
    assert find_row_positions(render_answer_key(printable, Layout())) == sheet


@pytest.mark.parametrize("columns", [1, 2])
def test_no_item_is_split_across_pages(columns):
    item_texts = [
        f"begin{index}.\n" + "line\n" * (index * 7 % 19) + f"end{index}." for index in range(25)
    ]
    pages = extract_page_texts(render_booklet(build_booklet(*item_texts), Layout(columns=columns)))
    for index in range(25):
        assert any(f"begin{index}." in page and f"end{index}." in page for page in pages)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("position", [1, 2, 3])
def test_oversized_table_is_rejected_at_any_position(columns, position):
    item_texts = ["a", "b"]
    item_texts.insert(position - 1, "a|b\n-|-\n" + "1|2\n" * 40)
    with raises_input_error("content_too_large", f"Item i{position} ", "taller than a page"):
        render_booklet(build_booklet(*item_texts), Layout(columns=columns))


def test_long_passage_spans_pages_and_is_printed_once():
    passage = "A sentence.\n" * 120 + "The close."
    items = tuple(
        ItemRecord(str(index), text="Why?", passage=passage if index != 1 else "")
        for index in range(3)
    )
    full_text = " ".join(
        extract_page_texts(render_booklet(PrintableBooklet("T", "C", items, None), Layout()))
    )
    assert full_text.count("The close.") == 1
    assert full_text.count("Use Passage 1, on page 2.") == 2


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        ("line\n" * 80, "content_too_large", "taller than a page"),
        ("$" + "x+" * 150 + "1$", "content_too_large", "too wide"),
        ("|".join(["header"] * 40) + "\n" + "|".join("-" * 40), "content_too_large", "too wide"),
        (r"$\fraq12$", "unprintable_item", r"\fraq"),
        ("🦄", "unprintable_item", "unicorn"),
        ("![a](gone.png)", "unprintable_item", "gone.png"),
        ("![a](bad.png)", "unprintable_item", "bad.png"),
        ("![a](flat.svg)", "unprintable_item", "flat.svg"),
    ],
)
def test_unprintable_item_error_names_item_and_cause(text, code, cause):
    images = {"bad.png": b"\x89PNG\r\n\x1a\nno", "flat.svg": b'<svg width="0" height="0"/>'}
    with raises_input_error(code, "Item i2 (question 2)", cause):
        render_booklet(build_booklet("fine", text, images=images), Layout())


def test_unprintable_title_error_quotes_title():
    with raises_input_error("unprintable_text", "unicorn", "“Year 4 🦄”"):
        render_answer_sheet(replace(EDGE_CASE_BOOKLET, title="Year 4 🦄"), Layout())


def test_typst_code_in_user_text_is_not_evaluated():
    code = '#read("data.json") @a <b> #panic()'
    printable = replace(build_booklet(code + r" $\text{\#panic(1)}$"), title=code)
    cover, page = extract_page_texts(
        render_booklet(printable, Layout(school=code, instructions=code))
    )
    assert cover.count(code) == 4  # the footer has the title too
    assert code in page
    assert "#panic(1)" in page


def test_formula_symbols_are_rendered():
    full_text = " ".join(
        extract_page_texts(render_booklet(build_booklet(*(f"${f}$" for f in FORMULAS)), Layout()))
    )
    for sign in "√∑∫×÷≠≤∠∈∪⇌ℝ":
        assert sign in full_text


def test_every_demonstration_item_prints():
    printable = build_demo_booklet(240)
    assert (
        "That was the last question."
        in extract_page_texts(render_booklet(printable, Layout(columns=2)))[-1]
    )


@pytest.mark.parametrize("name", ["gsed_139", "timss_174"])
def test_reference_banks_without_keys_or_content_render(shared_directory, name):
    with (shared_directory / "reference" / "banks" / f"{name}.csv").open(encoding="utf-8") as file:
        items = tuple(
            ItemRecord(row["item"], text=row.get("text", "")) for row in csv.DictReader(file)
        )
    printable = PrintableBooklet(name, "C", items, RULE)
    full_text = " ".join(extract_page_texts(render_booklet(printable, Layout())))
    assert all((item.text[:5] or item.code) in full_text for item in items)
    assert " ".join(extract_page_texts(render_answer_key(printable, Layout()))).count(
        "marker decides"
    ) == len(items)


def test_booklet_has_alt_text_for_images_and_formulas():
    def collect_alt_texts(element):
        element = element.get_object()
        if isinstance(element, list):
            return [alt for child in element for alt in collect_alt_texts(child)]
        if not isinstance(element, dict):
            return []
        return [element.get("/Alt"), *(collect_alt_texts(element["/K"]) if "/K" in element else [])]

    alt_texts = collect_alt_texts(
        read_pdf(render_booklet(EDGE_CASE_BOOKLET, Layout())).root_object["/StructTreeRoot"]
    )
    assert {"a triangle", "2 1/2 − √9"} <= set(alt_texts)


def test_trial_items_are_lettered_between_the_numbers():
    trials = tuple(TrialItem(ItemRecord(f"t{index}"), index) for index in (2, 0, 3))
    printed = list_entries(build_booklet("a", "b", "c", trial_items=trials))
    assert [entry.label for entry in printed] == ["A", "1", "2", "B", "3", "C"]
    assert [entry.item.code for entry in printed if entry.is_trial] == ["t0", "t2", "t3"]
    assert [format_trial_label(index) for index in (25, 26, 52)] == ["Z", "AA", "BA"]


def test_saddle_stitch_page_order():
    assert compute_saddle_order(7) == [(None, 1), (2, 7), (6, 3), (4, 5)]
    sides = extract_page_texts(render_booklet(build_demo_booklet(59), Layout(saddle_stitch=True)))
    numbers = [re.findall(r"(\d+) / (\d+)(?!\S)", side) for side in sides]
    pages = int(numbers[0][-1][1])
    expected = [[page for page in side if page] for side in compute_saddle_order(pages)]
    assert [[int(page) for page, _ in side] for side in numbers] == expected


def test_rubrics_appear_in_key_and_add_score_boxes():
    rubric = ("Nothing.", "A reason.", "Two.", "Three.")
    items = tuple(
        replace(item, rubric=rubric) if item.code == "p1" else item
        for item in EDGE_CASE_BOOKLET.items
    )
    graded = replace(EDGE_CASE_BOOKLET, items=items)
    assert "0 Nothing. 1 A reason. 2 Two. 3 Three." in " ".join(
        extract_page_texts(render_answer_key(graded, Layout()))
    )
    (sheet,) = extract_page_texts(render_answer_sheet(graded, Layout()))
    assert "/3" in sheet
    assert "Number right" not in sheet
    assert "A reason" not in sheet


def test_named_sheet_has_pupil_name_start_and_qr_code():
    pupils = [
        NamedPupil("Zoë", 12, "https://example.org/1"),
        NamedPupil("Li"),
        NamedPupil("Al", 3, "x"),
    ]
    pdf = render_named_answer_sheets(EDGE_CASE_BOOKLET, Layout(), pupils)
    first, second, third = extract_page_texts(pdf)
    assert "Zoë" in first
    assert "Try starting at question 12" in first
    assert "Li" in second
    assert "Try starting" not in second
    assert "Easiest" in third
    image = read_pdf(pdf).pages[0].images[0].image.convert("L")
    assert zxingcpp.read_barcode(image).text == "https://example.org/1"


def test_kit_files_depend_on_layout_and_scoring():
    def open_kit(printable, layout, scoring):
        return zipfile.ZipFile(io.BytesIO(build_kit_zip(printable, layout, scoring)))

    scoring = ScoringTableInput(Rasch(np.arange(len(EDGE_CASE_BOOKLET.items)) / 4))
    required_files = {"booklet.pdf", "key.pdf", "what-to-print.txt"}
    all_files = required_files | {"answer-sheet.pdf", "scoring-tables.pdf"}
    assert set(open_kit(EDGE_CASE_BOOKLET, Layout(), scoring).namelist()) == all_files
    assert (
        set(open_kit(EDGE_CASE_BOOKLET, Layout(write_in=True), None).namelist()) == required_files
    )
    long_booklet = replace(build_booklet(*"a" * 120), rule=StoppingRule(100, 30))
    instructions = open_kit(long_booklet, Layout(), ScoringTableInput(Rasch(np.zeros(120)))).read(
        "what-to-print.txt"
    )
    assert b"do not fit on two pages" in instructions


@pytest.mark.parametrize("paper", PaperSize)
def test_large_print_write_in_cover_fits_one_page_at_16_points(paper):
    layout = Layout(paper, write_in=True, large_print=True, school="Hill School")
    cover, sizes = read_pdf(render_booklet(build_demo_booklet(30), layout)).pages[0], {}
    cover.extract_text(visitor_text=lambda text, _cm, _tm, _font, size: sizes.update({text: size}))
    (size,) = [size for text, size in sizes.items() if "two ends" in text]
    assert size >= 16


@pytest.mark.parametrize("character", "ö·□я")
def test_long_unbroken_text_wraps(character):
    page = read_pdf(render_booklet(build_booklet(character * 400), Layout())).pages[-1]
    counts = [line.count(character) for line in page.extract_text().splitlines()]
    assert max(counts) < 400 <= sum(counts)


@pytest.mark.parametrize(
    "layout",
    [
        Layout(large_print=True),
        Layout(PaperSize.LETTER, large_print=True, school="Hill School"),
        Layout(large_print=True, instructions="Take your time. " * 20),
        Layout(instructions="Take your time.\n\n" * 20),
    ],
)
def test_the_rule_on_a_compact_cover_is_above_the_text(layout):
    cover = read_pdf(render_booklet(build_demo_booklet(30), layout)).pages[0]
    rule_ys, text_tops = [], []

    def record_rule(operator, operands, matrix, _text_matrix):
        if operator == b"l" and operands[0] > 400:  # a line across the page
            rule_ys.append(matrix[5])

    def record_text(text, matrix, _text_matrix, _font, size):
        if text.startswith("Write on your answer sheet"):
            text_tops.append(matrix[5] + size)

    cover.extract_text(visitor_operand_before=record_rule, visitor_text=record_text)
    assert 0 < rule_ys[0] - text_tops[0] < 20
