"""Turn columns of answers or of scores into marks: 1, 0, NOT_TAKEN or BLANK."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number, parse_number
from itembank.formats.responses.answers import ABSENT
from itembank.formats.responses.blanks import BLANK
from itembank.irt.base import NOT_TAKEN
from itembank.irt.responses import CategoricalColumn
from itembank.marking import is_correct_answer
from itembank.records import ItemRecord

CodeScores = Mapping[str, int]  # the mark for each user-defined code, such as 9

# Missing values as programs write them. Typed symbols, such as "-" and ".", are ambiguous.
NA_VALUES = ("na", "n/a", "#n/a", "nan", "null", "<na>")
_DEFAULT_CODE_SCORES = {"1": 1, "0": 0, "true": 1, "false": 0} | dict.fromkeys(NA_VALUES, BLANK)


class UnknownCodesError(InputError):
    def __init__(self, message: str, counts: Mapping[str, int]) -> None:
        super().__init__(message, field="codes", code="unknown_codes")
        self.counts = counts


@lru_cache(maxsize=1024)
def normalize_code(cell: str) -> str:
    """Return `cell` in canonical form, so that 9.0 equals 9 and NA equals na."""
    return f"{parse_number(cell):z.15g}" if is_number(cell) else cell.strip().casefold()


def contains_scores(column: CategoricalColumn, code_scores: CodeScores) -> bool:
    """Return True if any label of `column` is a score, or every label is missing."""
    marks = _mark_labels(column, _normalize_code_scores(code_scores), None)
    return None not in marks or any(mark is not None and mark >= 0 for mark in marks)


def contains_only_scores(column: CategoricalColumn, code_scores: CodeScores) -> bool:
    return None not in _mark_labels(column, _normalize_code_scores(code_scores), None)


def detect_non_score_labels(column: CategoricalColumn) -> list[bool]:
    """Return, for each of `column.labels`, whether it is neither a score nor blank."""
    return [mark is None for mark in _mark_labels(column, {}, None)]


def mark_columns(
    columns: Mapping[str, CategoricalColumn],
    persons: Sequence[str],
    code_scores: CodeScores,
    key: Mapping[str, ItemRecord],
    absent_mark: int = BLANK,
) -> NDArray[np.int8]:
    """Return marks of shape (persons, items). A column with no entry in `key` holds scores."""
    mark_by_code = _normalize_code_scores(code_scores) | {ABSENT: absent_mark}
    marks = np.empty((len(columns), len(persons)), dtype=np.int8)
    unknown_counts: Counter[str] = Counter()
    first_unknown: dict[str, str] = {}  # fields of the error message
    for index, (item, column) in enumerate(columns.items()):
        label_marks = _mark_labels(column, mark_by_code, key.get(item))
        if None not in label_marks:
            marks[index] = np.array(label_marks, dtype=np.int8).take(column.codes)
            continue
        if not unknown_counts:
            code = label_marks.index(None)
            person = _("Pupil {}").format(persons[int((column.codes == code).argmax())])
            first_unknown = {"person": person, "item": item, "cell": column.labels[code][:40]}
        counts = np.bincount(column.codes)
        for label, mark, cell_count in zip(column.labels, label_marks, counts, strict=False):
            if mark is None:
                unknown_counts[label] += int(cell_count)
    if unknown_counts:
        if (max_score := max(mark_by_code.values())) > 1:
            message = _(
                "{person} has “{cell}” for {item}, which is not a score from 0 to {maximum}. Fix "
                "these cells, or say what the codes mean: {codes}."
            )
        else:
            message = _(
                "{person} has “{cell}” for {item}, which is neither 1 (right) nor 0 (wrong). Say "
                "what these codes mean, or give a key if they are the pupils' answers: {codes}."
            )
        ranked = dict(unknown_counts.most_common())
        codes = format_truncated_list(f"“{label[:20]}”" for label in ranked)
        message = message.format(maximum=max_score, codes=codes, **first_unknown)
        raise UnknownCodesError(message, ranked)
    return np.ascontiguousarray(marks.T)


def _normalize_code_scores(code_scores: CodeScores) -> dict[str, int]:
    marks = {normalize_code(code): mark for code, mark in code_scores.items()}
    return {"": BLANK, ABSENT: NOT_TAKEN, **marks}


def _mark_labels(
    column: CategoricalColumn, mark_by_code: CodeScores, item: ItemRecord | None
) -> list[int | None]:
    def mark_label(label: str) -> int | None:
        code = normalize_code(label)
        if code in mark_by_code:
            return mark_by_code[code]
        return int(is_correct_answer(item, label)) if item else _DEFAULT_CODE_SCORES.get(code)

    return [mark_label(label) for label in column.labels]
