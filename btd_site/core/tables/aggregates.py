"""Recognise rows of column means or sums by their values, whatever the language of their label."""

import re
from collections import Counter

from btd_site.core.numerals import is_number, parse_number
from btd_site.core.tables.table import Table

MAX_AGGREGATE_ROWS = 2  # a sum and a mean
MIN_DATA_ROWS = 3
MIN_SUM_COLUMNS = 3
MIN_SUM_RATIO = 3  # of a column's sum to its maximum


def find_aggregate_rows(table: Table) -> list[int]:
    """Return the indexes of the final rows that hold the means or sums of the rows above them.

    A row that a pupil could have by chance, such as a mean that is an integer, is not returned.
    """
    row_count = len(table)
    for start in range(max(row_count - MAX_AGGREGATE_ROWS, MIN_DATA_ROWS), row_count):
        if all(_is_aggregate(table, row, start) for row in range(start, row_count)):
            return list(range(start, row_count))
    return []


def _is_aggregate(table: Table, row: int, data_row_count: int) -> bool:
    width = len(table.headers)
    is_mean = is_sum = True
    has_fractional_mean, large_sum_count = False, 0
    for column in range(width):
        if not is_number(cell := table.cells[row * width + column].strip()):
            continue
        counts = Counter(table.cells[column : data_row_count * width : width])
        numbers = [(parse_number(text), n) for text, n in counts.items() if is_number(text)]
        if not numbers:
            return False
        value, total = parse_number(cell), sum(number * n for number, n in numbers)
        decimals = re.search(r"[.,](\d+)$", cell)
        tolerance = 0.5 * 0.1 ** len(decimals[1] if decimals else "") + 1e-9
        is_mean &= abs(value - total / sum(n for _number, n in numbers)) <= tolerance
        is_sum &= abs(value - total) <= tolerance
        if not (is_mean or is_sum):
            return False
        has_fractional_mean |= value % 1 > 0 and all(number % 1 == 0 for number, _n in numbers)
        large_sum_count += value >= MIN_SUM_RATIO * max(numbers)[0] > 0
    return (is_mean and has_fractional_mean) or (is_sum and large_sum_count >= MIN_SUM_COLUMNS)
