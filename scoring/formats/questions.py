"""The question columns of any program's export, and their matching to booklet items."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from btd_site.core.markup.html import to_plain_text
from btd_site.core.tables.table import Table
from itembank.formats.responses.reading import encode_column
from itembank.irt.base import Mask
from itembank.irt.responses import CategoricalColumn
from scoring.analysis.mark_scheme import MarkScheme

Marks = NDArray[np.int8]
UNREADABLE = -3  # among marks, beside 1, 0, NOT_TAKEN and BLANK
PARTIAL_CREDIT = -4


@dataclass(frozen=True)
class QuestionColumn:
    column: int  # reported if a cell is unreadable
    marks: Marks | None = None  # as the program gave them; None if `mark_questions` must mark them
    answers: CategoricalColumn | None = None


@dataclass(frozen=True)
class QuizExport:
    """The result of one program's reader."""

    program: str
    questions: Mapping[str, QuestionColumn]  # by the booklet's printed label: "12", or "A"
    unmatched: Sequence[str] = ()  # headers that may be items, but are not this booklet's
    name_column: int | None = None  # used if no header identifies the pupils
    footer_rows: Sequence[int] = ()  # rows that are not pupils
    errors: Mapping[int, str] = field(default_factory=dict)  # by row
    messages: Sequence[str] = ()
    submitted_rows: Sequence[int] = ()  # in these rows, all blanks is not an absence
    assumes_order: bool = False  # the file cannot show that each column is one item for everyone


def read_marks(column: CategoricalColumn, read_cell: Callable[[str], int | None]) -> Marks:
    marks = [UNREADABLE if (mark := read_cell(label)) is None else mark for label in column.labels]
    return np.array(marks, dtype=np.int8).take(column.codes)


def list_labels(scheme: MarkScheme, question_count: int) -> list[str]:
    """Return the printed labels, with trial letters only if `question_count` includes them."""
    if question_count == len(scheme.items_by_label):
        return list(scheme.items_by_label)
    return [str(position) for position in range(1, len(scheme) + 1)]


def match_by_position[Value](
    table: Table, scheme: MarkScheme, questions: Sequence[Value]
) -> dict[str, Value]:
    """Return `questions` by label, in booklet order. Their count must equal the booklet's."""
    labels = list_labels(scheme, len(questions))
    if len(labels) != len(questions):
        message = _(
            "{file} has {count} scored questions and the booklet has {length} items, so they "
            "cannot be paired. Is it an export of this booklet?"
        ).format(file=table.name, count=len(questions), length=len(scheme))
        raise InputError(message, code="question_count_mismatch")
    return dict(zip(labels, questions, strict=True))


def match_by_text(scheme: MarkScheme, headers: Mapping[int, str]) -> dict[str, int]:
    """Return the column index by label, for headers that equal an item's id or text."""
    names: dict[str, list[str]] = {}
    for label, item in scheme.items_by_label.items():
        texts = item.code, item.text, to_plain_text(item.text)
        for name in set(map(_strip_formatting, texts)) - {""}:
            names.setdefault(name, []).append(label)
    unique_labels = {name: labels[0] for name, labels in names.items() if len(labels) == 1}
    exact = {item.code: label for label, item in scheme.items_by_label.items()}
    return {
        matched_label: column
        for column, header in headers.items()
        if (matched_label := exact.get(header) or unique_labels.get(_strip_formatting(header)))
    }


def _strip_formatting(text: str) -> str:
    return re.sub(r"[\s$]", "", text).casefold()


def find_blank_cells(table: Table, column: int) -> Mask:
    return read_marks(encode_column(table, column), lambda cell: not cell) == 1
