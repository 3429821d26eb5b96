"""Decide whether a key such as 1,250 is thousands or a decimal, from the file that holds it."""

import re
from collections.abc import Collection, Mapping, Sequence

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import CURRENCY_SIGNS, is_number
from btd_site.core.tables.table import Table
from itembank.marking import is_correct_answer, split_quantity
from itembank.records import ItemRecord, Kind

_ANSWER_DELIMITER = re.compile(r"([|;\n])")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+")


def find_ambiguous_key(item: ItemRecord, stored: ItemRecord | None) -> str | None:
    """Return an error if a key of `item` has an ambiguous comma, unless `stored` has that key."""
    if item.kind is Kind.MARKED:  # its answers are notes for the marker
        return None
    for answer in item.answers:
        if _find_ambiguous_separator(answer) == "," and not (stored and answer in stored.answers):
            return _describe_ambiguity(answer)
    return None


def resolve_separators(
    keys: Mapping[int, str], delimiter: str = ""
) -> tuple[dict[int, str], dict[int, str]]:
    """Return (keys, errors) by id for one file's open `keys`, with decimal 1,250 as 1.250.

    Marking reads 1,250 as thousands. Evidence against that is a decimal comma in another key, or
    the semicolon `delimiter` with which decimal-comma locales save CSV.
    """
    split_keys = {key_id: _ANSWER_DELIMITER.split(key) for key_id, key in keys.items() if key}
    decimal_marks = {
        decimal[1]
        for answers in split_keys.values()
        for answer in answers
        if (decimal := _DECIMAL.fullmatch(split_quantity(answer)[0]))
        and not _AMBIGUOUS.fullmatch(decimal[0])
    }
    has_decimal_commas = delimiter == ";" and decimal_marks == {","}
    if has_decimal_commas:
        ambiguous_separator = "."
    elif "," in decimal_marks or (delimiter == ";" and not decimal_marks):
        ambiguous_separator = ","
    else:
        return dict(keys), {}
    resolved, errors = dict(keys), {}
    for key_id, answers in split_keys.items():
        for index, answer in enumerate(answers):
            separator = _find_ambiguous_separator(answer)
            if separator == ambiguous_separator:
                errors[key_id] = _describe_ambiguity(answer)
            elif separator == ",":
                answers[index] = answer.replace(",", ".", 1)
        resolved[key_id] = "".join(answers)
    return resolved, errors


def read_key_column(
    table: Table, column: int, errors: list[str], choice_rows: Collection[int] = ()
) -> list[str]:
    """Return the cells, with separators resolved outside `choice_rows`. Appends to `errors`."""
    cells = table.get_texts(column)
    open_keys = {row: cell for row, cell in enumerate(cells) if row not in choice_rows}
    resolved, row_errors = resolve_separators(open_keys, table.delimiter)
    errors += [table.format_cell_error(row, column, message) for row, message in row_errors.items()]
    return [resolved.get(row, cell) for row, cell in enumerate(cells)]


def find_rounded_keys(
    table: Table, column: int, tolerances: Sequence[float | None] = ()
) -> list[str]:
    """Return errors for cells that display a number rounded by more than the row's tolerance."""
    if table.lacks_number_formats:
        message = _(
            "“{cell}” may be shown as a percentage or a fraction, which cannot be told from this "
            "kind of file. Save it as XLSX."
        )
        return [
            table.format_cell_error(row, column, message.format(cell=cell))
            for row, cell in enumerate(table.get_texts(column))
            if "." in cell and is_number(cell)
        ]
    message = _(
        "the cell shows {displayed} but holds {exact}. Type the number that you mean, and let the "
        "cell show all its digits."
    )
    return [
        table.format_cell_error(row, column, message.format(displayed=cell.displayed, exact=cell))
        for row, cell in table.find_rounded_cells(column).items()
        if not (tolerances and _is_within_tolerance(cell, cell.displayed, tolerances[row] or 0.0))
    ]


def _is_within_tolerance(exact: str, displayed: str, tolerance: float) -> bool:
    item = ItemRecord("", Kind.NUMBER, answers=(exact.strip(CURRENCY_SIGNS),), tolerance=tolerance)
    return is_correct_answer(item, displayed)


def _find_ambiguous_separator(answer: str) -> str | None:
    """Money has two decimals, so a comma before three digits is not ambiguous in $1,250."""
    number, unit = split_quantity(answer)
    match = _AMBIGUOUS.fullmatch(number)
    if not match or (match[1] == "," and unit in set(CURRENCY_SIGNS)):
        return None
    return match[1]


def _describe_ambiguity(answer: str) -> str:
    number = split_quantity(answer)[0]
    return _("“{answer}” could be thousands or a decimal. Write {whole} or {decimal}.").format(
        answer=answer.strip()[:60],
        whole=re.sub("[.,]", "", number),
        decimal=number.translate(str.maketrans(".,", ",.")),
    )
