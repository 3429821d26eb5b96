"""Recognise the dates that a spreadsheet makes of 3/4 or 1/16, once they are saved as text."""

import re

# As spreadsheets abbreviate them. Shape alone cannot tell 12-lut from 12-bit.
_MONTHS_BY_LANGUAGE = {
    "English": "jan feb mar apr may jun jul aug sep sept oct nov dec",
    "German, Dutch, Nordic": "jän mär mrz mrt mai maj mei okt dez des",
    "French": "janv févr fév mars avr juin juil août aoû déc",
    "Spanish, Portuguese, Catalan": "ene abr ago dic fev set out gen febr març maig juny",
    "Italian, Romanian": "mag giu lug ott ian iun iul noi",
    "Polish": "sty lut kwi cze lip sie wrz paź lis gru",
    "Czech": "led úno bře dub kvě čvn čvc srp zář říj pro",
    "Croatian": "sij vlj velj ožu tra svi kol ruj stu",
    "Hungarian": "márc ápr máj jún júl szept",
    "Finnish": "tammi helmi maalis huhti touko kesä heinä elo syys loka marras joulu",
    "Turkish": "oca şub nis haz tem ağu eyl eki kas ara",
    "Indonesian, Malay": "mac agu agt ogos dis",
    "Russian, Bulgarian": "янв яну фев мар апр май июн юни июл юли авг сен сеп окт ноя ное дек",
    "Ukrainian": "січ лют бер кві тра чер лип сер вер жов лис гру",
    "Greek": "ιαν φεβ μαρ απρ μαϊ ιουν ιουλ αυγ σεπ οκτ νοε δεκ",
}
_MONTH = rf"(?:{'|'.join(' '.join(_MONTHS_BY_LANGUAGE.values()).split())})\.?"
_DATE = re.compile(
    rf"""
    0[1-9] (?:[-/]|\.\ ?) [^\W\d][^\s\d]{{1,7}}  # a zero-padded day, in any language: 03. Apr
    | \d\d? [-./] {_MONTH} | \d\d\.\ {_MONTH}  # 4-Mar, 12. Dez
    | \d\d \. (?-i:[IVX]{{1,4}})  # 12.IV
    | {_MONTH} [-./] \d\d  # Jan-16
    | \d\d? [月월] \ ? \d\d? [日일] | \d\d?-\d\d?[月월]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SPACED_DATE = re.compile(rf"{_MONTH} \d\d", re.IGNORECASE)


def is_short_date(cell: str, delimiter: str) -> bool:
    """Jan 16 is Excel's 1/16 only in locales whose CSV `delimiter` is a semicolon."""
    return bool(_DATE.fullmatch(cell) or (delimiter == ";" and _SPACED_DATE.fullmatch(cell)))
