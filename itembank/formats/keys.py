"""Parse and format the answer keys and choice lists of a single cell."""

import re
from collections.abc import Iterable, Mapping, Sequence

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number
from itembank.records import CHOICE_LETTERS, Kind

_BARS = re.compile(r"(?<!\S)\|+(?!\S)")
_SEPARATOR = re.compile(r"(?<!\S)\|(?!\S)")
_LABEL = re.compile(r"\(?([A-Za-z])[.)]\s+")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_OPTION_PREFIX = re.compile(r"\boption\b", re.IGNORECASE)
_BOOLEAN_KEYS = {"true": "true", "t": "true", "false": "false", "f": "false"}


def join_parts(parts: Iterable[str]) -> str:
    """Return `parts` joined by ' | '. A literal bar, as in P(A | B), is doubled."""
    return " | ".join(_BARS.sub(r"\g<0>|", part) for part in parts)


def split_parts(cell: str) -> tuple[str, ...]:
    if "|" not in cell:
        return (cell,) if cell else ()
    parts = (_BARS.sub(lambda bars: bars[0][1:], part).strip() for part in _SEPARATOR.split(cell))
    return tuple(filter(None, parts))


def split_list(cell: str, delimiters: str) -> tuple[str, ...]:
    """Split `cell` on ' | ', or else on the first of `delimiters` that it contains."""
    delimiter = next((delimiter for delimiter in delimiters if delimiter in cell), None)
    if delimiter is None or _BARS.search(cell):
        return split_parts(cell)
    return tuple(filter(None, map(str.strip, cell.split(delimiter))))


def split_choices(cell: str) -> tuple[str, ...]:
    choices = split_list(cell, "\n|;")
    labels = [label for choice in choices if (label := _LABEL.match(choice))]
    if "".join(label[1] for label in labels).upper() == CHOICE_LETTERS[: len(choices)]:
        return tuple(label.string[label.end() :] for label in labels)
    return choices


def read_keys[Row](
    raw_keys: Mapping[Row, tuple[str, Sequence[str]]],
) -> tuple[dict[Row, tuple[str, ...] | None], dict[Row, str]]:
    """Return (letters, errors) by row for one file's `raw_keys`, which are (key, choices) pairs.

    For "C | Ca | Co", the key C is both a letter and a choice text. The other keys decide, if they
    are all letters or all texts. "Option C" is always a letter and does not affect other keys.
    """
    letters: dict[Row, tuple[str, ...] | None] = {}
    ambiguous, has_letters, has_texts = {}, False, False
    for row, pair in raw_keys.items():
        by_letter, by_text = _parse_letters(*pair), _match_choice_texts(*pair)
        letters[row] = by_letter or by_text or resolve_choice_letters(*pair)
        if by_letter and by_text and by_letter != by_text:
            ambiguous[row] = by_text
        has_letters |= bool(by_letter and not by_text and not _OPTION_PREFIX.search(pair[0]))
        has_texts |= bool(by_text and not by_letter)
    if has_letters != has_texts:
        return letters | ambiguous if has_texts else letters, {}
    message = _("“{cell}” is both a letter and a choice. Write “{0}” or “{1}”.")
    return letters, {
        row: message.format(
            format_explicit_key(letters[row] or ()),
            format_explicit_key(by_text),
            cell=raw_keys[row][0],
        )
        for row, by_text in ambiguous.items()
    }


def format_explicit_key(letters: Sequence[str]) -> str:
    return "Option " + ", ".join(letters)


def format_key(answers: Sequence[str], choices: Sequence[str]) -> str:
    """Return the cell text for `answers`, which parses the same regardless of the other rows."""
    cell = join_parts(answers)
    by_text = _match_choice_texts(cell, choices)
    is_ambiguous = by_text and by_text != tuple(sorted(answers))
    return format_explicit_key(answers) if is_ambiguous else cell


def resolve_choice_letters(cell: str, choices: Sequence[str]) -> tuple[str, ...] | None:
    """Return the letters for 'B', 'Option b', 'A, C', 'AC' or a choice's text; None if invalid."""
    if letters := _parse_letters(cell, choices) or _match_choice_texts(cell, choices):
        return letters
    has_only_letters = set(cell) <= set(CHOICE_LETTERS[: len(choices)])
    if has_only_letters and list(cell) == sorted(set(cell)):
        return tuple(cell)
    return None if split_parts(cell) else ()


def _parse_letters(cell: str, choices: Sequence[str]) -> tuple[str, ...]:
    stripped = re.sub(r"\b(?:AND|OPTION|CHOICE)\b", " ", cell.upper())
    tokens = set(re.findall(r"[^\s,;|/&+.()]+", stripped))
    return tuple(sorted(tokens)) if tokens <= set(CHOICE_LETTERS[: len(choices)]) else ()


def _match_choice_texts(cell: str, choices: Sequence[str]) -> tuple[str, ...]:
    for normalize in (str, str.casefold):
        choice_texts = [normalize(choice) for choice in choices[: len(CHOICE_LETTERS)]]
        parts = [normalize(part) for part in split_parts(cell)]
        if all(choice_texts.count(part) == 1 for part in parts):
            return tuple(sorted({CHOICE_LETTERS[choice_texts.index(part)] for part in parts}))
    return ()


def parse_choice_positions(cell: str, choices: Sequence[str]) -> tuple[str, ...] | None:
    """Return the letters for 1-based positions such as '2' or '1, 3'; None if invalid."""
    letters = {str(index + 1): char for index, char in enumerate(CHOICE_LETTERS[: len(choices)])}
    positions = re.findall(r"[^\s,;|]+", cell)
    if all(position in letters for position in positions):
        return tuple(sorted({letters[position] for position in positions}))
    return None


def parse_boolean_key(answer: str) -> str | None:
    return _BOOLEAN_KEYS.get(answer.casefold())


def infer_open_kind(answers: Sequence[str]) -> Kind:
    """Return the kind of an item without choices. '1,000' is text, so that it prints unchanged."""
    if len(answers) == 1 and answers[0].casefold() in ("true", "false"):
        return Kind.TRUE_FALSE
    if answers and all(is_number(key) and not _MAYBE_THOUSANDS.fullmatch(key) for key in answers):
        return Kind.NUMBER
    return Kind.TEXT


def infer_kind(choices: Sequence[str], answers: Sequence[str]) -> Kind:
    if not choices:
        return infer_open_kind(answers)
    return Kind.MULTIPLE if len(answers) > 1 else Kind.SINGLE
