"""The fonts of every PDF, and their character coverage."""

import re
import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

lazy from fontTools.ttLib import TTFont  # slow to import, and ASCII never needs it

VENDORED_DIRECTORY = Path(__file__).parent / "fonts"
CJK_FONT = Path(str(files("noto_cjk_sans_otc") / "NotoSansCJK-Regular.ttc"))
FONT_DIRECTORIES = (VENDORED_DIRECTORY, CJK_FONT.parent)
# The commonest first: a font is opened only when those before it lack a character.
_FONT_FILES = (*sorted(VENDORED_DIRECTORY.glob("*-Regular.ttf")), CJK_FONT)
# Joiners, direction marks, soft hyphens and variation selectors need no glyph.
_FORMAT_CHARACTERS = re.compile(r"[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f]")


def find_missing_characters(text: str) -> list[str]:
    """Return the distinct characters of `text` that no font has, in order."""
    if text.isascii():
        return []
    return [character for character in dict.fromkeys(text) if not _is_printable(character)]


def replace_missing_characters(text: str) -> str:
    """Substitute □, so that one pupil's name cannot fail a whole class's PDF."""
    return text.translate(dict.fromkeys(map(ord, find_missing_characters(text)), "□"))


def describe_character(character: str) -> str:
    name = unicodedata.name(character, "").lower()
    return f"{character} ({name + ', ' if name else ''}U+{ord(character):04X})"


@cache
def _is_printable(character: str) -> bool:
    if character.isascii() or _FORMAT_CHARACTERS.match(character):
        return True
    if unicodedata.category(character) == "Co":  # private use: the glyph differs between fonts
        return False
    return any(ord(character) in _read_code_points(path) for path in _FONT_FILES)


@cache
def _read_code_points(path: Path) -> frozenset[int]:
    with TTFont(path, fontNumber=0, lazy=True) as font:
        # Real glyph names would take a second to read from the CJK font.
        font.setGlyphOrder([str(glyph) for glyph in range(font["maxp"].numGlyphs)])
        return frozenset(font.getBestCmap())
