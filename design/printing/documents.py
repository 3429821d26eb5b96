"""A booklet's PDFs. Unprintable content raises an InputError that names the item."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from btd_site.core.pdf.item_text import ItemTextConverter
from btd_site.core.pdf.runner import count_pages, render_pdf
from btd_site.core.pdf.typefaces import replace_missing_characters
from design.printing import instructions
from design.printing.booklet import build_booklet_data
from design.printing.printable import Layout, NamedPupil, PrintableBooklet, ScoringTableInput
from design.printing.sheets import build_pupil_data, build_sheet_data
from design.printing.table_pages import build_fixed_table_data, build_segment_table_data

TEMPLATE_DIRECTORY = Path(__file__).parent / "typst"


def render_booklet(printable: PrintableBooklet, layout: Layout) -> bytes:
    converter = ItemTextConverter(printable.images)
    data = build_booklet_data(printable, layout, converter)
    pdf = _render_pdf("booklet", printable, layout, data, converter.files)
    if not layout.saddle_stitch:
        return pdf
    sides = {"sides": compute_saddle_order(count_pages(pdf))}
    return _render_pdf("saddle", printable, layout, sides, {"pages.pdf": pdf}, ua=False)


def render_answer_sheet(printable: PrintableBooklet, layout: Layout) -> bytes:
    return _render_pdf("sheet", printable, layout, build_sheet_data(printable))


def render_answer_key(printable: PrintableBooklet, layout: Layout) -> bytes:
    """Return the key, or the rubrics if any item is polytomous."""
    converter = ItemTextConverter(printable.images)
    template = "rubric" if printable.rubrics else "sheet"
    data = build_sheet_data(printable, converter)
    return _render_pdf(template, printable, layout, data, converter.files)


def render_scoring_tables(
    printable: PrintableBooklet, layout: Layout, scoring: ScoringTableInput
) -> bytes:
    """Return at most two pages of tables that convert a score to a measure and its SEM."""
    if not printable.rule:
        return _render_pdf("score-table", printable, layout, build_fixed_table_data(scoring))
    data = build_segment_table_data(scoring, printable.rule.item_count)
    return _render_pdf("segment-tables", printable, layout, data)


def render_named_answer_sheets(
    printable: PrintableBooklet, layout: Layout, pupils: Sequence[NamedPupil]
) -> bytes:
    """Render the blank sheet once, and overlay each pupil's name on a copy of it."""
    if not pupils:
        message = _("There are no pupils to print sheets for. Add the class list first.")
        raise InputError(message, code="no_pupils")
    blank = render_answer_sheet(printable, layout)
    rows, files = build_pupil_data(pupils, printable)
    data = {"pupils": rows, "pages": count_pages(blank)}
    return _render_pdf("named", printable, layout, data, files | {"sheet.pdf": blank}, ua=False)


def compute_saddle_order(total_pages: int) -> list[tuple[int | None, int | None]]:
    """Return (left, right) page numbers for each sheet side, outermost first. None is blank."""
    padded_count = -(-total_pages // 4) * 4
    page_numbers = [page if page <= total_pages else None for page in range(1, padded_count + 1)]
    pairs = [(page_numbers[-1 - side], page_numbers[side]) for side in range(padded_count // 2)]
    return [(low, high) if side % 2 else (high, low) for side, (high, low) in enumerate(pairs)]


def _render_pdf(
    template: str,
    printable: PrintableBooklet,
    layout: Layout,
    data: Mapping[str, object],
    files: Mapping[str, bytes] | None = None,
    ua: bool = True,  # PDF/UA does not allow pages that are embedded from another PDF
) -> bytes:
    school, rule = replace_missing_characters(" ".join(layout.school.split())), printable.rule
    common_data = {
        "title": " ".join(printable.title.split()) or _("Test"),
        "code": printable.code,
        "rule": rule and {"items": rule.item_count, "crosses": rule.cross_count},
        "is-polytomous": bool(printable.rubrics),
        "layout": layout.to_dict() | {"school": school, "instructions": ""},
        "labels": instructions.get_labels(),
    }
    return render_pdf(TEMPLATE_DIRECTORY / f"{template}.typ", {**common_data, **data}, files, ua=ua)
