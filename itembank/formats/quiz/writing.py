"""Select and prepare items for every quiz writer."""

from collections.abc import Iterator
from dataclasses import replace

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from btd_site.core.markup.html import to_plain_text
from itembank.records import BankContents, ItemRecord, Kind, find_image_names


def iter_quiz_items(
    bank: BankContents, warnings: list[str]
) -> Iterator[tuple[ItemRecord, ItemRecord]]:
    """Yield (item, quiz item) for each exportable item. Appends the others to `warnings`."""
    codes_without_text, codes_without_key = [], []
    for item in bank.items:
        quiz_item = replace(item, text=f"{item.passage}\n\n{item.text}".strip(), passage="")
        if item.kind is Kind.PARTS or (not item.answers and item.kind in (Kind.TEXT, Kind.NUMBER)):
            quiz_item = replace(quiz_item, kind=Kind.MARKED)
        if not to_plain_text(quiz_item.text):
            codes_without_text.append(item.code)
        elif not quiz_item.answers and quiz_item.kind is not Kind.MARKED:
            codes_without_key.append(item.code)
        else:
            warnings += [
                _("{item}: the picture {name} is missing.").format(item=item.code, name=name)
                for name in sorted(find_image_names(item) - bank.images.keys())
            ]
            yield item, quiz_item
    if len(codes_without_text) + len(codes_without_key) == len(bank.items):
        message = _(
            "The quiz would be empty: no item has both wording and, where it needs one, a key. "
            "Add them, or choose a spreadsheet or the whole bank file."
        )
        raise InputError(message, code="empty_quiz")
    for codes, message in (
        (codes_without_text, _("Items with no wording, which a quiz cannot hold: {items}.")),
        (codes_without_key, _("Items with no key, which a quiz cannot hold: {items}.")),
    ):
        if codes:
            warnings.append(message.format(items=", ".join(codes)))
