"""Check that item text can be printed as it is displayed."""

from collections.abc import Collection

from btd_site.core.i18n import gettext as _
from btd_site.core.markup.nodes import Node, walk_nodes
from btd_site.core.markup.parsing import parse_markup
from btd_site.core.pdf.typefaces import describe_character, find_missing_characters

# Parsing is most of an import's work, and it checks each text to preview it and again to save it.
# Only hashes are kept, since texts can be long.
_PRINTABLE_HASHES: set[int] = set()
MAX_CACHE_SIZE = 250_000


def find_print_errors(text: str, image_names: Collection[str] = ()) -> list[str]:
    """Return a message for each formula, character or image in `text` that cannot be printed."""
    is_plain = text.isascii() and not any(token in text for token in ("$", "![", "\\(", "&"))
    if is_plain or hash(text) in _PRINTABLE_HASHES:
        return []
    errors, texts = [], []
    for node in walk_nodes(parse_markup(text)):
        match node:
            case str():
                texts.append(node)
            case Node("bad-formula", attributes, (source,)):
                message = _(
                    "The formula {formula} cannot be read: {reason}. Correct it, or write \\$ "
                    "for a dollar sign."
                )
                errors.append(message.format(formula=source, reason=attributes["reason"]))
            case Node("img", attributes) if attributes["src"] not in image_names:
                message = _("The picture “{name}” is missing. Add it, or take it out.")
                errors.append(message.format(name=attributes["src"]))
    for character in find_missing_characters("".join(texts)):
        message = _("The character {character} cannot be printed. Use another, or a picture.")
        errors.append(message.format(character=describe_character(character)))
    if not errors and "![" not in text:
        if len(_PRINTABLE_HASHES) >= MAX_CACHE_SIZE:
            _PRINTABLE_HASHES.clear()
        _PRINTABLE_HASHES.add(hash(text))
    return list(dict.fromkeys(errors))
