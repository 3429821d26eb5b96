"""Parse and format numbers in cells, form fields and arguments."""

import math
import re

CURRENCY_SIGNS = "$£€¥₹"
_TO_ASCII = str.maketrans("−–,－．０１２３４５６７８９", "--.-.0123456789")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)


def normalize_numeral(text: str) -> str:
    """Convert '−1,50' to '-1.50', preserving trailing zeros."""
    return text.strip().translate(_TO_ASCII)


def parse_number(text: str) -> float:
    """Read 1.5, 1,5, .5 or −2. Raise ValueError for anything else, nan and inf included.

    A comma is always a decimal comma. Keys and answers, which may have thousands separators, use
    `itembank.marking`.
    """
    normalized = normalize_numeral(text)
    if not _DECIMAL.fullmatch(normalized) or not math.isfinite(number := float(normalized)):
        raise ValueError(text)
    return number


def is_number(text: str) -> bool:
    try:
        parse_number(text)
    except ValueError:
        return False
    return True


def serialize_number(number: float) -> str:
    """For a file: 3 and 0.3, not 3.0 and 0.30000000000000004."""
    return f"{number:z.15g}"


def parse_integer(text: str) -> int:
    """Read 12, or 12.0 as a spreadsheet may write it."""
    number = parse_number(text)
    if not number.is_integer() or abs(number) > 1e9:
        raise ValueError(text)
    return int(number)


def format_number(number: float, decimals: int, signed: bool = False) -> str:
    """Format for display, with a Unicode minus sign and no negative zero."""
    return f"{number:{'+' if signed else ''}z.{decimals}f}".replace("-", "−")
