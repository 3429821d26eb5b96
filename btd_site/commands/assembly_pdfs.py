"""The --pdf and --kit outputs of `btd assemble`."""

import argparse
from pathlib import Path

from btd_site.commands.console import get_scale
from btd_site.core.exceptions import InputError
from design.assembly.specification import NamedTest
from design.printing import printable
from design.printing.printable import Layout, PaperSize, ScoringTableInput, TrialItem
from itembank.records import BankContents, Provenance
lazy from design.printing.documents import render_booklet
lazy from design.printing.kit import build_kit_zip


def add_print_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("printing").add_argument
    add("--pdf", type=Path, metavar="FILE", help="also write the booklet")
    add("--kit", type=Path, metavar="FILE.zip", help="also write the whole print kit")
    add("--title", help="on the cover (default: the file's name)")
    add("--paper", type=PaperSize, choices=list(PaperSize), default=PaperSize.A4)
    add("--write-in", action="store_true", help="pupils answer in the booklet")
    add("--columns", type=int, choices=(1, 2), default=1)
    add("--large-print", action="store_true")
    add("--saddle-stitch", action="store_true", help="two pages a side, in the order for folding")
    add("--school", default="", help="its name, for the cover")
    add("--instructions", default="", help="your own, for the cover")


def write_documents(
    arguments: argparse.Namespace, test: NamedTest, label: str, contents: BankContents
) -> None:
    """Write the requested files. A non-empty `label` is appended to each file's stem."""
    if not (output_path := arguments.pdf or arguments.kit):
        return

    def append_label(path: Path) -> Path:
        return path.with_name(f"{path.stem}-{label}{path.suffix}") if label else path

    title = arguments.title or output_path.stem
    booklet = printable.PrintableBooklet(
        f"{title} ({test.name})" if test.name else title,
        append_label(output_path).stem,
        tuple(test.items),
        test.assembly.plan.rule,
        contents.images,
        tuple(TrialItem(item, follows) for item, follows in test.trials),
    )
    layout = _build_layout(arguments)
    if arguments.pdf:
        append_label(arguments.pdf).write_bytes(render_booklet(booklet, layout))
    if arguments.kit:
        kit = build_kit_zip(booklet, layout, _build_scoring(arguments, test))
        append_label(arguments.kit).write_bytes(kit)


def _build_layout(arguments: argparse.Namespace) -> Layout:
    for flag, text, max_length in (
        ("--school", arguments.school, printable.MAX_SCHOOL_LENGTH),
        ("--instructions", arguments.instructions, printable.MAX_INSTRUCTIONS_LENGTH),
    ):
        if len(text) > max_length:
            message = f"{flag} takes at most {max_length} characters; got {len(text)}."
            raise InputError(message, code="text_too_long")
    return Layout.from_dict(vars(arguments))


def _build_scoring(arguments: argparse.Namespace, test: NamedTest) -> ScoringTableInput | None:
    model = test.assembly.candidates.model.select_items(test.assembly.printed_order)
    if not model.has_sufficient_total:
        return None
    is_provisional = any(item.provenance is Provenance.GUESSED for item in test.items)
    return ScoringTableInput(model, get_scale(arguments), is_provisional=is_provisional)
