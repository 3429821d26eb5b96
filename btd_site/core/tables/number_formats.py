"""Turn a workbook's number into text under its cell's number format, losing no digit."""

import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import NamedTuple

from btd_site.core.numerals import CURRENCY_SIGNS, serialize_number

MAX_DIGITS = 30
_LITERAL = re.compile(r'"[^"]*"|\[[^\[\]]*\]|[\\_*].')
_LOCALE_MARK = re.compile(r"\[\$|[_*].")  # [$€-407] holds no dollar sign, and _€ is only padding
_FRACTION_CODE = re.compile(r"([#0?] +)?[#0?]+ */ *(?:([1-9]\d{0,8})|([#0?]{1,9}))")
_DECIMAL_CODE = re.compile(r"([#0?][#0?,]*|(?=\.[#0?]))(?:\.([#0?]*))?")
_DISPLAYED_FRACTION = re.compile(r"(\d +)?\d+/([1-9]\d{0,8})")
_DISPLAYED_DECIMAL = re.compile(r"[.,]?\d+(?:[.,'’\s]\d+)*")
_ROUNDING_CONTEXT = Context(prec=400, rounding=ROUND_HALF_UP)  # enough digits for any float


class RoundedCell(str):
    """The exact text of a cell whose number format displays fewer digits."""

    displayed: str


class NumberFormat(NamedTuple):
    """Thousands separators and literal units are left out: they do not change the number."""

    currency: str = ""
    percent_sign: str = ""
    exponent: int = 0  # 2 where 0.25 is displayed as 25%
    min_digits: int = 1  # before the decimal point
    min_decimals: int = 0
    max_decimals: int = 0
    denominator: int = 0  # of a fraction; its upper limit unless `is_fixed`
    is_fixed: bool = False  # the denominator
    is_mixed: bool = False  # 1 1/2, not 3/2

    def format_value(self, value: float) -> str:
        """The displayed text if that is exact, and otherwise a `RoundedCell`."""
        if not math.isfinite(value):
            return serialize_number(value)
        exact = Decimal(serialize_number(value)).scaleb(self.exponent)
        if self.denominator:
            displayed, is_exact = self._format_fraction(value)
        else:
            rounded = exact.quantize(Decimal(10) ** -self.max_decimals, context=_ROUNDING_CONTEXT)
            displayed, is_exact = self._format_decimal(rounded), rounded == exact
        if is_exact:
            return displayed
        cell = RoundedCell(self._format_decimal(exact))
        cell.displayed = displayed
        return cell

    def _format_decimal(self, number: Decimal) -> str:
        whole, _point, decimals = f"{abs(number):f}".partition(".")
        decimals = decimals.rstrip("0").ljust(self.min_decimals, "0")
        digits = f"{whole.zfill(self.min_digits)}.{decimals}".removesuffix(".")
        return f"{'-' if number < 0 else ''}{self.currency}{digits}{self.percent_sign}"

    def _format_fraction(self, value: float) -> tuple[str, bool]:
        """The text, and whether it equals `value`."""
        magnitude = Fraction(abs(value))
        if self.is_fixed:
            numerator, denominator = round(magnitude * self.denominator), self.denominator
        else:
            nearest = magnitude.limit_denominator(self.denominator)
            numerator, denominator = nearest.as_integer_ratio()
        is_exact = math.isclose(numerator / denominator, magnitude, rel_tol=1e-12)
        whole, remainder = divmod(numerator, denominator)
        if not remainder:
            text = str(whole)
        elif whole and self.is_mixed:
            text = f"{whole} {remainder}/{denominator}"
        else:
            text = f"{numerator}/{denominator}"
        return f"{'-' if value < 0 else ''}{text}", is_exact


def parse_format_code(code: str) -> NumberFormat | None:
    """From an XLSX code such as 0.0%. None for General, text, dates and scientific notation."""
    code = code[:255]  # Excel's own limit
    pattern = _LITERAL.sub(lambda literal: " " * (literal[0] == "\\ "), code).partition(";")[0]
    if re.search("[a-z]", pattern, re.IGNORECASE):
        return None
    if fraction := _FRACTION_CODE.search(pattern):
        whole, fixed, placeholders = fraction.groups()
        limit = int(fixed or "9" * len(placeholders))
        return NumberFormat(denominator=limit, is_fixed=bool(fixed), is_mixed=bool(whole))
    if not (decimal := _DECIMAL_CODE.search(pattern)):
        return None
    decimals = (decimal[2] or "")[:MAX_DIGITS]
    return NumberFormat(
        currency=_find_currency(_LOCALE_MARK.sub("", code)),
        percent_sign="%" if "%" in code else "",
        exponent=2 if "%" in pattern else 0,
        min_digits=max(decimal[1].count("0"), 1),
        min_decimals=decimals.count("0"),
        max_decimals=len(decimals),
    )


def infer_number_format(displayed: str, value: float, is_percentage: bool) -> NumberFormat | None:
    """From the text that an ODS cell stores beside its `value`, in the author's locale."""
    displayed = displayed[:255]
    if fraction := _DISPLAYED_FRACTION.fullmatch(displayed.strip().lstrip("-−")):
        if value.is_integer():  # 15/20, where "/20" is a literal suffix
            return None
        return NumberFormat(denominator=int(fraction[2]), is_fixed=True, is_mixed=bool(fraction[1]))
    if re.search(r"\d[eE][-+]?\d", displayed) or not (run := _DISPLAYED_DECIMAL.search(displayed)):
        return None
    exponent = 2 if is_percentage else 0
    groups = re.split(r"\D", run[0])
    # Whether the last separator groups thousands depends on the locale, so `value` decides.
    as_integer = int("".join(groups))
    is_grouped = as_integer >= 1000 and abs(as_integer - abs(value) * 10**exponent) <= 1
    decimal_count = 0 if is_grouped or len(groups) == 1 else min(len(groups[-1]), MAX_DIGITS)
    return NumberFormat(
        currency=_find_currency(displayed),
        percent_sign="%" if "%" in displayed else "",
        exponent=exponent,
        min_digits=len(groups[0]) if groups[0].startswith("0") else 1,
        min_decimals=decimal_count,
        max_decimals=decimal_count,
    )


def _find_currency(text: str) -> str:
    return next((sign for sign in CURRENCY_SIGNS if sign in text), "")
