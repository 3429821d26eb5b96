"""Alphabetical order for names, ignoring case and diacritics: Łukasz sorts among the Ls."""

import unicodedata
from functools import cache, lru_cache

# PostgreSQL's name for ICU's root collation. SQLite gets `compare_names` under the same name.
COLLATION = "und-x-icu"
_LATIN_EXPANSIONS = {"æ": "ae", "œ": "oe", "ð": "d", "ı": "i", "ə": "e", "ŋ": "n"}


@lru_cache(maxsize=20_000)
def get_sort_key(name: str) -> tuple[str, str]:
    """Return the base letters of `name`, then `name` itself to break ties."""
    if name.isascii():
        return name.lower(), name
    return "".join(map(_get_base_letters, unicodedata.normalize("NFKD", name.casefold()))), name


def compare_names(first: str, second: str) -> int:
    first_key, second_key = get_sort_key(first), get_sort_key(second)
    return (first_key > second_key) - (first_key < second_key)


@cache
def _get_base_letters(character: str) -> str:
    if unicodedata.combining(character):
        return ""
    # Ł, Ø and Đ have no decomposition, but their Unicode names give the base letter.
    match unicodedata.name(character, "").split():
        case ["LATIN", "SMALL", "LETTER", letter, "WITH", *_]:
            return letter.lower()
    return _LATIN_EXPANSIONS.get(character, character)
