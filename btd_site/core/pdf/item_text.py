"""Convert item text to data for markup.typ, and collect its image files."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

from PIL import Image
from typst import TypstError

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.images import MEDIA_TYPES, sanitize_image
from btd_site.core.markup.html import format_plain_line
from btd_site.core.markup.nodes import Node
from btd_site.core.markup.parsing import parse_markup
from btd_site.core.pdf.runner import render_pdf
from btd_site.core.pdf.validation import find_print_errors

# Typst lets a long run of underscores, dots or boxes overflow the page.
_UNBROKEN = "[!-~\xa1-\u02ff\u0370-\u052f\u2010-\u2027\u2500-\u27bf]"
_LONG_RUN = re.compile(f"[!-~…]{{20}}(?=[!-~…])|{_UNBROKEN}{{25}}(?={_UNBROKEN})")


class ItemTextConverter:
    """Put `convert_blocks(text)` in the data, and pass `files` to `render_pdf`."""

    def __init__(self, images: Mapping[str, bytes] | None = None) -> None:
        self.files: dict[str, bytes] = {}
        self._images = images or {}
        self._image_attributes: dict[str, dict[str, str]] = {}

    def convert_blocks(self, text: str) -> list[Node | str]:
        if errors := find_print_errors(text, self._images):
            raise InputError(" ".join(errors), code="unprintable_text")
        return [self._convert_node(node) for node in parse_markup(text)]

    def convert_inline(self, text: str) -> list[Node | str]:
        """Return the children of the blocks of `text`, for use inside a line."""
        blocks = (block for block in self.convert_blocks(text) if isinstance(block, Node))
        return [child for block in blocks for child in block.children]

    def _convert_node(self, node: Node | str) -> Node | str:
        if isinstance(node, str):
            return _LONG_RUN.sub("\\g<0>\u200b", node)
        tag, attributes, children = node
        if tag == "math":
            alt = format_plain_line([node]) or _("blank")
            return Node(tag, {**attributes, "alt": alt}, children)
        if tag == "img":
            name, alt = attributes["src"], attributes["alt"] or _("picture")
            if name not in self._image_attributes:
                self._image_attributes[name] = self._add_image(name)
            return Node(tag, {**self._image_attributes[name], "alt": alt})
        return Node(tag, attributes, [self._convert_node(child) for child in children])

    def _add_image(self, name: str) -> dict[str, str]:
        image = sanitize_image(UserFile(name, self._images[name]))
        self.files[image.name] = image.data
        if image.media_type != MEDIA_TYPES["svg"]:
            return {"src": image.name, "pixels": str(Image.open(io.BytesIO(image.data)).width)}
        try:
            render_pdf(Path(__file__).with_name("image.typ"), {}, {"image.svg": image.data})
        except TypstError:
            message = _("The drawing “{name}” cannot be printed. Save it as PNG.")
            raise InputError(message.format(name=name), code="unprintable_image") from None
        return {"src": image.name}
