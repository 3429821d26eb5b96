"""Scoring of an entered answer against an item's key."""

import math
import re
import unicodedata
from contextlib import suppress
from functools import cache

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from btd_site.core.i18n import load_translations
from btd_site.core.numerals import CURRENCY_SIGNS, is_number, normalize_numeral, parse_number
from itembank.records import CHOICE_LETTERS, ItemRecord, Kind

PART_SEPARATOR = ";"
_ENGLISH_BOOLEANS = {"true": ("true", "t", "yes", "y"), "false": ("false", "f", "no", "n")}
_TYPOGRAPHY = str.maketrans("‘’“”−–⁄", "''\"\"--/")
_FRACTION = re.compile(r"([+-]?)(?:(\d+) )?([\d.,]+)/(-?[\d.,]+)")
_TEX_FRACTION = re.compile(r"\\[dt]?frac ?\{?(\d+)\}?\{?(\d+)\}?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([ ,.'])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_UNIT_GAP = re.compile(r"(?<=\d) (?=[^\W\d]|[%°])")
_QUANTITY = re.compile(
    rf"(?P<sign>[+-]?)(?P<currency>[{CURRENCY_SIGNS}]?) ?(?P<digits>-?[.,]?\d(?:[ ,.']?\d)*)"
    r"(?P<unit>| ?[^\d .,/]\D*)"
)
_RELATIVE_TOLERANCE = 1e-12  # for floating-point error: 1.1 must be within 0.1 of 1


def can_mark(item: ItemRecord) -> bool:
    """Return False for an item that has no key, or that only a teacher can score."""
    is_automatic = item.kind is Kind.PARTS or (item.kind is not Kind.MARKED and item.max_score == 1)
    return is_automatic and bool(item.answers)


def score_answer(item: ItemRecord, answer: str) -> int:
    """Return 1 or 0, or the number of correct parts, which PART_SEPARATOR delimits in order."""
    if item.kind is not Kind.PARTS:
        return int(is_correct_answer(item, answer))
    score = 0
    for key, response in zip(item.answers, answer.split(PART_SEPARATOR), strict=False):
        kind = Kind.NUMBER if is_numeric_answer(key) else Kind.TEXT
        part = ItemRecord(item.code, kind, answers=(key,), tolerance=item.tolerance)
        score += is_correct_answer(part, response)
    return score


def is_correct_answer(item: ItemRecord, answer: str) -> bool:
    """A blank `answer` is incorrect. Raises InputError unless `can_mark(item)`."""
    if not can_mark(item):
        message = _("Item {code} has no key to mark by. Enter 1 for right or 0 for wrong.")
        raise InputError(message.format(code=item.code), code="missing_key")
    response = _normalize_text(answer)
    if not response:
        return False
    keys = [_normalize_text(key) for key in item.answers]
    match item.kind:
        case Kind.NUMBER:
            keys = [key for key in keys if _has_required_form(item, response, key)]
            number, unit = split_quantity(response)  # a workbook's cell may display 3.5 as £3.50
            number_text = number if unit and _is_currency_or_empty(unit) else response
            return _is_same_number(number_text, keys, item.tolerance)
        case Kind.PARTS:
            return score_answer(item, answer) == len(keys)
        case Kind.TRUE_FALSE:
            return _load_boolean_aliases().get(response.rstrip(".")) in keys
        case Kind.SINGLE:
            letters = _parse_choice_letters(item, response)
            return len(letters) == 1 and letters <= set(keys)
        case Kind.MULTIPLE:
            return _parse_choice_letters(item, response) == set(keys)
        case _:
            return _is_same_text(response, keys)


def is_numeric_answer(answer: str) -> bool:
    return bool(_parse_values(_normalize_text(answer), is_key=False))


def split_quantity(answer: str) -> tuple[str, str]:
    """Return (number, unit): ("-5.00", "£") for "-£5.00", and ("", "") for a non-quantity."""
    match = _QUANTITY.fullmatch(_normalize_text(answer).rstrip("."))
    if not match:
        return "", ""
    return match["sign"] + match["digits"], match["currency"] + match["unit"].strip()


def normalize_number_key(key: str) -> str:
    """Strip thousands separators and a currency sign: "$1,250.5" becomes "1250.5"."""
    number, unit = split_quantity(key)
    if number and _is_currency_or_empty(unit) and (grouped := _match_thousands(number)):
        return normalize_numeral(number.replace(grouped[1], ""))
    number_text = number if unit and _is_currency_or_empty(unit) else key
    return normalize_numeral(number_text) if is_number(number_text) else key


@cache
def _load_boolean_aliases() -> dict[str, str]:
    """Map responses to "true" or "false", independently of the active language.

    Booklets print translated labels, so each translation and its initial is an alias, unless it
    could mean both. English aliases take precedence.
    """
    true, false = (
        {alias for text in map(_normalize_text, labels) for alias in (text.rstrip("."), text[:1])}
        for labels in map(load_translations, ("True", "False"))
    )
    aliases = {alias: "true" if alias in true else "false" for alias in true ^ false}
    return aliases | {alias: key for key, group in _ENGLISH_BOOLEANS.items() for alias in group}


def _is_currency_or_empty(unit: str) -> bool:
    return unit in ("", *CURRENCY_SIGNS)


def _normalize_text(text: str) -> str:
    # The space keeps 1½ from becoming 11/2. Powers stay as they are, or 2³ would be 23.
    spaced = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
    normal = re.sub(r"[^²³¹⁰-ⁿ]+", lambda run: unicodedata.normalize("NFKC", run[0]), spaced)
    return re.sub(" ?/ ?", "/", " ".join(normal.translate(_TYPOGRAPHY).casefold().split()))


def _has_required_form(item: ItemRecord, response: str, key: str) -> bool:
    """Return False for a fraction whose conversion or reduction is the task.

    For example, 18/24 for the key 3/4, 12/4 for "12 ÷ 4", and 3/4 for "3/4 as a decimal".
    """
    fraction = _FRACTION.fullmatch(response)
    if "/" in key:
        return not _is_unreduced(response) or _is_unreduced(key)
    if not fraction:
        return True
    text = _TEX_FRACTION.sub(r" \1/\2 ", item.text).replace("\\div", "/").replace("÷", "/")
    question, ratio = _normalize_text(text), re.escape(f"{fraction[3]}/{fraction[4]}")
    is_copied = re.search(rf"(?<![\d.,]){ratio}(?!\d)", question)
    return not (_is_unreduced(response) or fraction[4] == "1" or is_copied or "decimal" in question)


def _is_unreduced(text: str) -> bool:
    parts = re.search(r"(\d{1,30})/-?(\d{1,30})$", text)
    return parts is not None and math.gcd(int(parts[1]), int(parts[2])) > 1


def _parse_choice_letters(item: ItemRecord, response: str) -> set[str]:
    """Return the letters in "b", "(B)" or "a, c", or else those of choices with that text."""
    valid_letters = CHOICE_LETTERS.lower()[: len(item.choices) or None]
    letters = set(re.sub(r"\band\b|[\s,;|&+/().]", "", response))
    text_matches = {
        letter
        for letter, choice in zip(valid_letters, item.choices, strict=False)
        if _normalize_text(choice) == response
    }
    if letters <= set(valid_letters) and (len(letters) == 1 or not text_matches):
        return letters
    return text_matches


def _is_same_text(response: str, keys: list[str]) -> bool:
    compact, *compact_keys = (_UNIT_GAP.sub("", text) for text in (response, *keys))  # 5 cm is 5cm
    if compact.rstrip(".") in {key.rstrip(".") or key for key in compact_keys}:
        return True
    if any(_is_same_quantity(response, key) for key in keys):
        return True
    # A bank from a spreadsheet does not say that "0.5" is a number. A fraction is left as
    # text, since "Write 2/4 in its lowest terms" must not accept 2/4.
    decimals = [key for key in keys if "/" not in key]
    return response in keys or ("/" not in response and _is_same_number(response, decimals, 0.0))


def _is_same_quantity(response: str, key: str) -> bool:
    """25% is 25.0%, and 11 is $11.00. A currency sign may be omitted, but a unit may not."""
    (number, unit), (key_number, key_unit) = split_quantity(response), split_quantity(key)
    if re.search(r"\d[^\W\d]", key):  # 7A is a name, not a quantity
        return False
    is_same_unit = unit == key_unit or _is_currency_or_empty(unit + key_unit)
    return is_same_unit and _is_same_number(number, [key_number], 0.0)


def _is_same_number(response: str, keys: list[str], tolerance: float) -> bool:
    return any(
        abs(value - key) <= tolerance + _RELATIVE_TOLERANCE * max(abs(key), tolerance)
        for text in keys
        for key in _parse_values(text, is_key=True)
        for value in _parse_values(response, is_key=False)
    )


def _parse_values(text: str, is_key: bool) -> list[float]:
    """Return each value that `text` can mean: 1.25 and 1250 for "1,250"; only 1250 if `is_key`."""
    text = re.sub(r"^([+-]) ", r"\1", text.removeprefix("=").strip())
    values = []
    with suppress(ValueError, ZeroDivisionError):
        if fraction := _FRACTION.fullmatch(text):
            integer, numerator, denominator = map(parse_number, fraction.groups("0")[1:])
            magnitude = integer + numerator / denominator
            return [-magnitude if fraction[1] == "-" else magnitude]
        values.append(parse_number(text))
    if grouped := _match_thousands(text):
        with suppress(ValueError):
            values.append(parse_number(text.replace(grouped[1], "")))
    return values[-1:] if is_key else values


def _match_thousands(text: str) -> re.Match[str] | None:
    """Group 1 is the thousands separator."""
    grouped = _THOUSANDS.fullmatch(text)
    # 1.250 alone stays a decimal: place-value items test for exactly that mistake.
    return None if grouped and grouped[1] == "." and is_number(text) else grouped
