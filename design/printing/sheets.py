"""The data for the answer sheet and the key, which share sheet.typ so that their rows line up."""

import io
import re
from collections.abc import Sequence

import numpy as np
import zxingcpp
from PIL import Image

from btd_site.core.exceptions import raise_if_errors
from btd_site.core.i18n import gettext as _
from btd_site.core.markup.nodes import Node
from btd_site.core.pdf.item_text import ItemTextConverter
from btd_site.core.pdf.typefaces import replace_missing_characters
from btd_site.core.pdf.validation import find_print_errors
from design.printing import instructions
from design.printing.booklet import build_entry_data, get_answer_options
from design.printing.entries import collect_errors, list_entries
from design.printing.printable import NamedPupil, PrintableBooklet
from itembank.records import ItemRecord, Kind


def build_sheet_data(
    printable: PrintableBooklet, key_converter: ItemTextConverter | None = None
) -> dict[str, object]:
    """Return data for the key if `key_converter` is given, else for a sheet with no answers."""
    errors: list[str] = []
    rows = []
    for entry in list_entries(printable):
        item, row = entry.item, build_entry_data(entry, printable)
        if key_converter:
            with collect_errors(entry.name, errors):
                row["correct-options"] = _get_correct_options(item)
                row["key"] = _format_key(item, key_converter)
                if printable.rubrics:
                    rubric = printable.rubrics.get(item.code) or (_("Wrong."), _("Right."))
                    row["rubric"] = [key_converter.convert_blocks(line) for line in rubric]
                    row["text"] = key_converter.convert_blocks(item.text or item.code)
        rows.append(row)
    raise_if_errors(errors, code="unprintable_item")
    key_name = _("Marking guide") if printable.rubrics else _("Key")
    return {
        "is-key": key_converter is not None,
        "rows": rows,
        "marking-steps": instructions.build_marking_steps(printable),
        "strings": {
            "document": key_name if key_converter else _("Answer sheet"),
            "reminder": instructions.get_sheet_reminder(printable),
            "how-to-count": _("How to mark"),
            "keep": _("Keep this from pupils until they have finished."),
            "no-key": _("marker decides"),
            "see-below": _("see “Longer answers”"),
            "longer": _("Longer answers"),
        },
    }


def build_pupil_data(
    pupils: Sequence[NamedPupil], printable: PrintableBooklet
) -> tuple[list[dict[str, str]], dict[str, bytes]]:
    """Return the template data for each pupil, and the QR code images by file name."""
    rows, files = [], {}
    for index, pupil in enumerate(pupils):
        name = replace_missing_characters(" ".join(pupil.name.split()))
        row = {"name": name, "start": "", "qr": ""}
        if printable.rule and pupil.start:
            row["start"] = _("Try starting at question {number}").format(number=pupil.start)
        if pupil.url:
            row["qr"] = f"qr-{index}.png"
            files[row["qr"]] = render_qr_code(pupil.url)
        rows.append(row)
    return rows, files


def render_qr_code(url: str) -> bytes:
    code = zxingcpp.create_barcode(url, zxingcpp.BarcodeFormat.QRCode).to_image(scale=4)
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(code)).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _get_correct_options(item: ItemRecord) -> list[str]:
    if item.kind is Kind.TRUE_FALSE:
        by_answer = dict(zip(("true", "false"), get_answer_options(item), strict=True))
        return [by_answer[answer] for answer in item.answers if answer in by_answer]
    return [option for option in get_answer_options(item) if option in item.answers]


def _format_key(item: ItemRecord, converter: ItemTextConverter) -> Sequence[Node | str]:
    """Return the accepted answers as markup nodes, or [] if the key is a set of options."""
    if _get_correct_options(item):
        return []
    if item.kind is Kind.MARKED:
        return converter.convert_blocks("\n".join(item.answers))
    answers = item.answers
    if item.kind is Kind.NUMBER:
        tolerance = np.format_float_positional(item.tolerance, trim="-")
        suffix = f" ± {tolerance}" if item.tolerance else ""
        answers = tuple(answer.replace("-", "−") + suffix for answer in answers)
    separator = Node("em", {}, ("; " if item.kind is Kind.PARTS else f" {_('or')} ",))
    parts: list[Node | str] = []
    for answer in answers:
        # An accepted answer is plain text, not markup, unless it is a single formula.
        if re.fullmatch(r"\$[^$]+\$", answer) and not find_print_errors(answer):
            parts += [separator, Node("strong", {}, converter.convert_inline(answer))]
        else:
            parts += [separator, Node("strong", {}, (replace_missing_characters(answer),))]
    return parts[1:]
