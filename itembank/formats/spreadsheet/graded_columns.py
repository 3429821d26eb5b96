"""A graded item's columns in a table: a, b1, b2…, link, and guide_0, guide_1…"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.table import Table, normalize_header
from btd_site.core.tables.writing import Cell
from itembank.graded_items import replace_parameters
from itembank.irt.graded.links import LinkFunction
from itembank.records import CALIBRATION_FIELDS, ItemRecord

DISCRIMINATION_HEADERS = ("a", "a1", "alpha", "slope", "discrimination", "a_parameter", "a_param")
GRADED_HEADERS = frozenset({"b1", "b2", "guide_0", "guide_1"})
_THRESHOLD_HEADER = re.compile(r"(?:b|border|threshold)_?(\d{1,3})")
_RUBRIC_HEADER = re.compile(r"(?:scoring_)?(?:guide|rubric)_?(\d{1,3})")
_PARAMETER_HEADER = re.compile(
    "|".join([*DISCRIMINATION_HEADERS, "link", "se_theta", r"(a|b\d+)_se|se_(a|b\d+)"])
)
_LINKS = {"logistic": LinkFunction.LOGISTIC, "logit": LinkFunction.LOGISTIC} | dict.fromkeys(
    ("normal", "normal_ogive", "ogive", "probit"), LinkFunction.NORMAL
)


def find_graded_columns(keys: Sequence[str]) -> list[int]:
    """Return the indices of the header `keys` that belong to graded items."""
    patterns = [_RUBRIC_HEADER]
    if any(map(_THRESHOLD_HEADER.fullmatch, keys)):
        patterns += [_THRESHOLD_HEADER, _PARAMETER_HEADER]
    return [
        column for column, key in enumerate(keys) if any(regex.fullmatch(key) for regex in patterns)
    ]


def has_thresholds(table: Table, columns: Sequence[int]) -> bool:
    return bool(_find_numbered_columns(table, columns, _THRESHOLD_HEADER, 1))


def get_graded_fields(table: Table, columns: Sequence[int]) -> set[str]:
    """Return the ItemRecord fields that `columns` provide."""
    fields = {"rubric"} if _find_numbered_columns(table, columns, _RUBRIC_HEADER, 0) else set()
    return fields.union(CALIBRATION_FIELDS) if has_thresholds(table, columns) else fields


def read_graded_items(
    table: Table, columns: Sequence[int], items: Sequence[ItemRecord], errors: list[str]
) -> Iterator[ItemRecord]:
    """Yield `items`, one per row, with the rubrics and parameters in `columns` added."""
    threshold_columns = _find_numbered_columns(table, columns, _THRESHOLD_HEADER, 1)
    rubric_columns = _find_numbered_columns(table, columns, _RUBRIC_HEADER, 0)
    a_column = table.require_column(*DISCRIMINATION_HEADERS) if threshold_columns else None
    link_column = table.find_column("link") if threshold_columns else None
    discriminations, links = table.parse_numbers(a_column), table.get_texts(link_column)
    standard_errors = table.parse_numbers(table.find_column("se_theta"))
    all_thresholds = [table.parse_numbers(column) for column in threshold_columns]
    all_rubric_lines = [table.get_texts(column) for column in rubric_columns]

    def add_error(row: int, column: int | None, message: str) -> None:
        errors.append(table.format_cell_error(row, column or 0, message))

    for row, item in enumerate(items):
        lines = [column[row] for column in all_rubric_lines]
        while lines and not lines[-1]:
            lines.pop()
        item = replace(item, rubric=tuple(lines))
        cells = [column[row] for column in all_thresholds]
        thresholds = [cell for cell in cells if cell is not None]
        link, discrimination = _LINKS.get(normalize_header(links[row])), discriminations[row]
        if None in cells[: len(thresholds)]:
            empty_column = threshold_columns[cells.index(None)]
            add_error(row, empty_column, _("this border is empty, and a later one is not."))
        elif (discrimination is None) == bool(thresholds):
            missing_column = a_column if thresholds else threshold_columns[0]
            add_error(row, missing_column, _("an item needs both a and b1, or neither."))
        elif links[row] and link is None:
            add_error(row, link_column, _("the link must be logistic or normal."))
        elif discrimination is not None:
            item = replace_parameters(item, discrimination, thresholds, link)
            item = replace(item, standard_error=standard_errors[row])
        yield item


def iter_parameter_rows(items: Sequence[ItemRecord]) -> Iterator[list[Cell]]:
    """Yield the header, then a row for each item."""
    threshold_count = max((len(item.thresholds) for item in items), default=0) or 1
    yield ["a", *(f"b{number}" for number in range(1, threshold_count + 1)), "link", "se_theta"]
    for item in items:
        blanks: list[Cell] = [None] * (threshold_count - len(item.thresholds))
        link = item.link.value if item.link else ""
        yield [item.discrimination, *item.thresholds, *blanks, link, item.standard_error]


def _find_numbered_columns(
    table: Table, columns: Sequence[int], pattern: re.Pattern[str], first_number: int
) -> list[int]:
    numbered_columns = sorted(
        (int(match[1]), column)
        for column in columns
        if (match := pattern.fullmatch(normalize_header(table.headers[column])))
    )
    for expected, (number, column) in enumerate(numbered_columns, first_number):
        if number != expected:
            message = _(
                "{file}: the columns like “{column}” must be numbered from {first}, with no "
                "number missing or repeated."
            ).format(file=table.name, column=table.headers[column], first=first_number)
            raise InputError(message, field="columns", code="column_numbering")
    return [column for _number, column in numbered_columns]
