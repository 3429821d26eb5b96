"""Reports as PDF."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

from django.utils.translation import gettext as _

from btd_site.core.pdf.item_text import ItemTextConverter
from btd_site.core.pdf.merging import merge_pdfs
from btd_site.core.pdf.runner import count_pages, render_pdf
from btd_site.core.pdf.typefaces import replace_missing_characters
from design.printing.printable import PaperSize
from design.services.documents import build_printable
from itembank.records import CHOICE_LETTERS, ItemRecord
from scoring.reports.document import Block, ChartBlock, Report, Section, TableBlock

TEMPLATE_DIRECTORY = Path(__file__).parent / "typst"
# Typst's layout uses up to 8 MB per pupil page and 0.1 MB per table row.
PAGE_BATCH_SIZE, ROW_BATCH_SIZE = 20, 1200
_INVALID_XML_BYTES = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def render_report_pdf(title: str, report: Report, paper: PaperSize) -> bytes:
    item_text, parts = _build_item_text(report), list(_split_report(report))
    if len(parts) == 1:
        return _render_batch(title, parts, paper, item_text)

    def render_parts() -> Iterator[bytes]:
        first_page = 1
        for part in parts:
            yield (pdf := _render_batch(title, [part], paper, item_text, first_page))
            first_page += count_pages(pdf)

    return merge_pdfs(title, render_parts())


def render_single_page_reports(
    title: str, reports: Iterable[Report], paper: PaperSize, on_progress: Callable[[int], None]
) -> bytes:
    """`reports` must share one booklet. `on_progress` receives the number rendered so far."""

    def render_batches() -> Iterator[bytes]:
        item_text, done_count = None, 0
        for batch in batched(reports, PAGE_BATCH_SIZE, strict=False):
            item_text = item_text or _build_item_text(batch[0])
            yield _render_batch(title, batch, paper, item_text)
            on_progress(done_count := done_count + len(batch))

    return merge_pdfs(title, render_batches())


def _split_report(report: Report) -> Iterator[Report]:
    """Split tables every ROW_BATCH_SIZE rows. Each part repeats the section and column headings."""
    sections: list[Section] = []
    for section in report.sections:
        blocks: list[Block] = []
        for block in section.blocks:
            while isinstance(block, TableBlock) and len(block.rows) > ROW_BATCH_SIZE:
                blocks.append(replace(block, rows=block.rows[:ROW_BATCH_SIZE]))
                yield replace(report, sections=[*sections, replace(section, blocks=blocks)])
                sections, blocks = [], []
                block = replace(block, rows=block.rows[ROW_BATCH_SIZE:])
            blocks.append(block)
        sections.append(replace(section, blocks=blocks))
    yield replace(report, sections=sections)


def _build_item_text(report: Report) -> ItemTextConverter:
    return ItemTextConverter(build_printable(report.booklet).images if report.booklet else {})


def _render_batch(
    title: str,
    reports: Sequence[Report],
    paper: PaperSize,
    item_text: ItemTextConverter,
    first_page: int | None = None,
) -> bytes:
    """`first_page` is given for a part of a split report, whose footer omits the page total."""
    encoder = _BlockEncoder(item_text)
    data = {
        "title": replace_missing_characters(title),
        "paper": paper,
        "first_page": first_page,
        "reports": [encoder.encode_value(replace(report, booklet=None)) for report in reports],
        "items": encoder.items,
        "footer": _("Made with Best Test Design"),
    }
    return render_pdf(TEMPLATE_DIRECTORY / "report.typ", data, item_text.files | encoder.charts)


class _BlockEncoder:
    """Converts blocks to JSON values, and collects the charts and items that they reference."""

    def __init__(self, item_text: ItemTextConverter) -> None:
        self.item_text = item_text
        self.charts: dict[str, bytes] = {}
        self.items: dict[str, object] = {}

    def encode_value(self, value: object) -> object:
        if isinstance(value, str):
            return replace_missing_characters(value)
        if isinstance(value, float | int | None):
            return value
        if isinstance(value, list | tuple):
            return [self.encode_value(part) for part in value]
        if isinstance(value, ChartBlock):
            return self._encode_chart(value)
        if isinstance(value, ItemRecord):
            return self._encode_item(value)
        fields = {key: self.encode_value(field) for key, field in vars(value).items()}
        return fields | {"kind": value.kind} if isinstance(value, Block) else fields

    def _encode_chart(self, block: ChartBlock) -> dict[str, object]:
        name, chart = f"chart-{len(self.charts)}.svg", block.chart
        svg = replace_missing_characters(chart.render_print_svg().decode())
        self.charts[name] = _INVALID_XML_BYTES.sub(b" ", svg.encode())
        legend, alt = map(self.encode_value, (chart.legend, chart.description))
        return {"kind": block.kind, "file": name, "alt": alt, "legend": legend}

    def _encode_item(self, item: ItemRecord) -> str:
        if item.code not in self.items:
            blocks = self.item_text.convert_blocks
            self.items[item.code] = {
                "text": blocks(item.passage) + blocks(item.text),
                "choices": list(zip(CHOICE_LETTERS, map(blocks, item.choices), strict=False)),
            }
        return item.code
