"""Translation for code that runs without Django. The site sets the translator at start-up."""

from collections.abc import Callable, Iterable
from gettext import translation
from pathlib import Path

LOCALE_DIRECTORY = Path(__file__).parents[1] / "locale"

_translate: Callable[[str], str] = str


def set_translator(translate: Callable[[str], str]) -> None:
    global _translate
    _translate = translate


def gettext(message: str) -> str:
    return _translate(message)


def load_translations(message: str) -> list[str]:
    """Return `message` in the language of each catalog, whichever language is active."""
    return [
        translation("django", LOCALE_DIRECTORY, [path.name], fallback=True).gettext(message)
        for path in LOCALE_DIRECTORY.glob("*/")
    ]


def format_truncated_list(names: Iterable[object], limit: int = 8) -> str:
    """Return the first `limit` of `names`, as in 'A, B, C and 12 more'."""
    texts = [str(name) for name in names]
    prefix = ", ".join(texts[:limit])
    if len(texts) <= limit:
        return prefix
    return gettext("{names} and {count} more").format(names=prefix, count=len(texts) - limit)
