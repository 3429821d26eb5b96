"""Template data for booklet.typ. It contains no answer key and no difficulty."""

from btd_site.core.exceptions import raise_if_errors
from btd_site.core.i18n import gettext as _
from btd_site.core.pdf.item_text import ItemTextConverter
from design.printing.entries import PrintEntry, collect_errors, list_entries
from design.printing.instructions import build_cover_notes, build_cover_steps
from design.printing.printable import Layout, PrintableBooklet
from itembank.records import CHOICE_LETTERS, ItemRecord, Kind

REPEATED_PASSAGE_LENGTH = 600  # a longer passage is printed once, and later items give its page


def build_booklet_data(
    printable: PrintableBooklet, layout: Layout, converter: ItemTextConverter
) -> dict[str, object]:
    errors: list[str] = []
    questions = []
    passage_numbers: dict[str, int] = {}
    previous_passage, printed_indices = "", {}
    for index, entry in enumerate(list_entries(printable)):
        with collect_errors(entry.name, errors):
            question = _build_question_data(entry, printable, layout, converter)
            if passage := entry.item.passage.strip():
                is_short = len(passage) <= REPEATED_PASSAGE_LENGTH
                number = passage_numbers.setdefault(passage, len(passage_numbers) + 1)
                title = _("Passage {number}").format(number=number)
                if passage not in printed_indices or (is_short and passage != previous_passage):
                    printed_indices[passage] = index
                    blocks = converter.convert_blocks(passage)
                    question["passage"] = {"title": title, "text": blocks}
                note = _("Use {passage}, on page {page}.").format(passage=title, page="{page}")
                question["passage-reference"] = {"index": printed_indices[passage], "note": note}
            previous_passage = passage
            questions.append(question)
    instructions = []
    with collect_errors(_("Your instructions"), errors):
        instructions = converter.convert_blocks(layout.instructions)
    raise_if_errors(errors, code="unprintable_item")
    return {
        "questions": questions,
        "instructions": instructions,
        "steps": build_cover_steps(printable),
        "notes": " ".join(build_cover_notes(printable, layout)),
        "strings": {
            "what-to-do": _("What to do"),
            "forwards": _("First go forwards"),
            "backwards": _("Then go backwards"),
            "easier": _("easier"),
            "harder": _("harder"),
            "end": _("That was the last question.") if printable.rule else _("The end."),
            "instructions-too-wide": _("Your instructions hold something wider than the page."),
        },
    }


def get_answer_options(item: ItemRecord) -> list[str]:
    """Return the options that a pupil circles, or [] for a written answer."""
    if item.kind is Kind.TRUE_FALSE:
        return [_("True"), _("False")]
    return list(CHOICE_LETTERS[: len(item.choices)])


def _build_question_data(
    entry: PrintEntry, printable: PrintableBooklet, layout: Layout, converter: ItemTextConverter
) -> dict[str, object]:
    item = entry.item
    is_narrow_layout = layout.columns > 1 or layout.large_print or layout.saddle_stitch
    layout_hint = " " + _("Or choose a layout with more room.") if is_narrow_layout else ""
    too_tall = _("{item} is taller than a page. Shorten it, or move part of it into a passage.")
    too_wide = _("{item} has a formula or table that is too wide to print. Split it.")
    hints = {
        Kind.MULTIPLE: _("Choose all that are right."),
        Kind.TRUE_FALSE: "" if layout.write_in else _("True or false?"),
    }
    return {
        **build_entry_data(entry, printable),
        "text": converter.convert_blocks(item.text),
        "reference": "" if item.text.strip() else _("Item {code}").format(code=item.code),
        "choices": [
            (letter, converter.convert_blocks(choice))
            for letter, choice in zip(CHOICE_LETTERS, item.choices, strict=False)
        ],
        "hint": hints.get(item.kind, ""),
        "too-tall": too_tall.format(item=entry.name) + layout_hint,
        "too-wide": too_wide.format(item=entry.name) + layout_hint,
    }


def _count_answer_lines(item: ItemRecord, printable: PrintableBooklet) -> int:
    """An item with marking notes gets more lines, since its answer is probably long."""
    if item.kind is Kind.MARKED:
        return 3 if item.answers or item.code in printable.rubrics else 1
    if item.kind is Kind.PARTS:
        return (len(item.answers) + 1) // 2
    if item.choices:
        return (len(item.choices) + 5) // 6
    return 2 if item.kind is Kind.TEXT and min(map(len, item.answers), default=0) > 16 else 1


def build_entry_data(entry: PrintEntry, printable: PrintableBooklet) -> dict[str, object]:
    """Return the template data that the booklet, the answer sheet and the key share."""
    item, rubrics = entry.item, printable.rubrics
    return {
        "label": entry.label,
        "is-trial": entry.is_trial,
        "options": get_answer_options(item),
        "lines": _count_answer_lines(item, printable),
        "max-score": max(len(rubrics.get(item.code, ())) - 1, 1) if rubrics else None,
    }
