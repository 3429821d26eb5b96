"""PDF benchmarks, each in a new process (Typst caches layouts) after a warm-up document.

The product starts from the items' source, and WeasyPrint from rendered HTML.
"""

from dataclasses import replace
from functools import partial

from btd_site.core.markup.html import to_html
from design.printing.documents import render_booklet, render_named_answer_sheets
from design.printing.kit import build_kit_zip
from design.printing.printable import Layout, NamedPupil, ScoringTableInput
from itembank.graded_items import build_item_model
from tests.benchmarks import peers
from tests.benchmarks.measuring import call_in_subprocess, select_fastest, time_call
from tests.benchmarks.rows import BenchmarkRow, check_memory
from tests.design.printing.samples import build_demo_booklet

STYLE = (
    "<style>body {font: 11.5pt sans-serif} section {break-inside: avoid; padding: 1em 0}</style>"
)


def time_booklet():
    printable = build_demo_booklet(120)
    page = STYLE + "".join(
        f"<section><b>{number}</b>{''.join(map(to_html, (item.text, *item.choices)))}</section>"
        for number, item in enumerate(printable.items, 1)
    )
    rounds = [
        (
            call_in_subprocess(_time_document, render_booklet, printable),
            peers.call_peer(peers.time_weasyprint, page),
        )
        for _ in range(3)
    ]
    cost, peer_cost = map(select_fastest, zip(*rounds, strict=True))
    yield BenchmarkRow(
        f"booklet of 120 items, {page.count('<math')} formulas", cost, "WeasyPrint", peer_cost, 2
    )


def time_kit():
    printable = build_demo_booklet(120)
    scoring = ScoringTableInput(build_item_model(printable.items))
    pupils = [
        NamedPupil(f"Pupil {index}", 12, f"https://example.org/{index}") for index in range(500)
    ]
    for label, render, arguments in (
        ("print kit of 120 items", build_kit_zip, scoring),
        ("500 named answer sheets", render_named_answer_sheets, pupils),
    ):
        cost = call_in_subprocess(_time_document, render, printable, arguments)
        yield BenchmarkRow(label, cost, check=check_memory(cost))


def _time_document(render, printable, *arguments):
    render_booklet(build_demo_booklet(1), Layout())
    return replace(time_call(partial(render, printable, Layout(), *arguments)), result=None)
