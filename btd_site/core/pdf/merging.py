"""Merge the parts of a document that is too long to lay out in one run."""

import io
from collections.abc import Iterable
from itertools import chain

lazy from pypdf import PdfReader, PdfWriter  # slow to import, and seldom needed

from btd_site.core.pdf.runner import clear_layout_cache


def merge_pdfs(title: str, parts: Iterable[bytes]) -> bytes:
    """Pass a generator as `parts`, to hold one layout at a time. A single part stays tagged."""
    remaining = iter(parts)
    first = next(remaining)
    clear_layout_cache()
    if (second := next(remaining, None)) is None:
        return first
    writer, output = PdfWriter(), io.BytesIO()
    writer.add_metadata({"/Title": title})
    for part in chain([first, second], remaining):
        clear_layout_cache()
        # The writer's pages keep their reader alive, so close it and its file.
        with io.BytesIO(part) as file, PdfReader(file) as reader:
            for page in reader.pages:
                writer.add_page(page, excluded_keys=["/StructParents"])
            writer.reset_translation(reader)
    writer.write(output)
    return output.getvalue()
