"""A fixed Typst template and JSON data to a PDF. Users' text is data, and never Typst source."""

import json
import re
import shutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import typst

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from btd_site.core.pdf import typefaces

_INPUT_ERROR = re.compile(r"input-error ([0-9 ]+)")  # see `raise-input-error` in style.typ
_NO_GLYPH = re.compile(r'the text `"(.*)"` could not be displayed')


def render_pdf(
    template: Path, data: object, files: Mapping[str, bytes] | None = None, *, ua: bool = False
) -> bytes:
    """Return a tagged PDF. With `ua`, Typst also enforces PDF/UA-1.

    `template` can read its sibling .typ files, "/data.json", "/btd/style.typ", "/btd/markup.typ"
    and `files`, whose names must never come from a user.
    """
    # PDF/UA forbids U+FEFF, an invisible byte order mark that pasted text may contain.
    text = json.dumps(data, ensure_ascii=False, allow_nan=False).replace("\ufeff", "")
    if missing := typefaces.find_missing_characters(text):
        before, character, after = text.partition(missing[0])
        excerpt = before[-30:].rpartition('"')[2] + character + after[:29].partition('"')[0]
        message = _("The character {character} in “{text}” cannot be printed. Use another.")
        message = message.format(character=typefaces.describe_character(character), text=excerpt)
        raise InputError(message, code="unprintable_text")
    with TemporaryDirectory() as directory:
        root = Path(directory)
        (root / "btd").mkdir()
        for source, target in ((Path(__file__).parent, root / "btd"), (template.parent, root)):
            for path in source.glob("*.typ"):
                shutil.copyfile(path, target / path.name)
        for name, content in {**(files or {}), "data.json": text.encode()}.items():
            (root / name).write_bytes(content)
        try:
            compiler = typst.Compiler(root / template.name, root=root, font_paths=_load_fonts())
            pdf = compiler.compile(format="pdf", pdf_standards=["ua-1"] if ua else [])
        except typst.TypstError as error:
            if match := _INPUT_ERROR.search(error.message):
                message = "".join(chr(int(code)) for code in match[1].split())
                raise InputError(message, code="content_too_large") from None
            if match := _NO_GLYPH.search(error.message):  # no one font has the letter and accent
                message = _("“{text}” cannot be printed. Use other characters.")
                raise InputError(message.format(text=match[1]), code="unprintable_text") from None
            error.add_note(error.diagnostic)
            raise
    assert isinstance(pdf, bytes)
    return pdf


def clear_layout_cache() -> None:
    """Typst has no call for this, but evicts entries that ten runs have not used."""
    compiler = typst.Compiler(font_paths=_load_fonts())
    for _run in range(11):
        compiler.compile(b"", format="svg")


def count_pages(pdf: bytes) -> int:
    """`pdf` must come from `render_pdf`, whose page tree is one uncompressed node."""
    tree = re.search(rb"/Type\s*/Pages\s*/Count (\d+)", pdf)
    assert tree is not None
    return int(tree[1])


@cache
def _load_fonts() -> typst.Fonts:
    # Without the system's fonts, a booklet is the same on every machine.
    return typst.Fonts(include_system_fonts=False, font_paths=list(typefaces.FONT_DIRECTORIES))
