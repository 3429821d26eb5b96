"""Find the print errors of an imported item."""

from collections.abc import Collection

from btd_site.core.pdf.validation import find_print_errors
from itembank.records import ItemRecord


def find_item_print_errors(item: ItemRecord, image_names: Collection[str]) -> list[str]:
    errors = (error for text in item.texts for error in find_print_errors(text, image_names))
    return list(dict.fromkeys(errors))
