"""Mark a file's questions, storing raw answers where the booklet's key can re-mark them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.table import Table
from itembank.formats.responses.marks import normalize_code
from itembank.formats.responses.reading import encode_column
from itembank.irt.base import NOT_TAKEN
from itembank.irt.responses import CategoricalColumn
from itembank.marking import can_mark
from itembank.records import ItemRecord
from scoring.analysis.mark_scheme import CANNOT_DO, SKIPPED, MarkScheme, read_answer, read_mark
from scoring.formats.questions import PARTIAL_CREDIT, UNREADABLE, Marks, QuizExport, read_marks
from scoring.formats.rendered import convert_choices

# A lower proportion implies that the answers are to other questions, or use other codes.
MIN_PROPORTION_CORRECT = 0.1
MIN_ANSWER_COUNT = 30


@dataclass(frozen=True)
class MarkedQuestions:
    """`marks` and `answers` are keyed by printed label."""

    marks: Mapping[str, Marks]
    answers: Mapping[str, CategoricalColumn]
    errors: Mapping[int, str]  # by row
    messages: Sequence[str]


def mark_questions(
    table: Table, scheme: MarkScheme, export: QuizExport, missing: Collection[str], is_raw: bool
) -> MarkedQuestions:
    """The codes in `missing` mean "not taken". `is_raw` forces marking by the key."""
    is_polytomous = scheme.model.is_polytomous
    if is_polytomous and export.program:
        message = _(
            "{program}'s marks are not this booklet's grades. Upload a table with a column of "
            "scores for each item."
        )
        raise InputError(message.format(program=export.program), code="unsupported_export")
    not_taken = set(map(normalize_code, missing))
    cells = {
        label: encode_column(table, question.column)
        for label, question in export.questions.items()
        if question.marks is None
    }
    as_answers = not is_polytomous and (is_raw or _are_answers(cells.values(), not_taken))
    if as_answers:
        cells = convert_choices(scheme.items_by_label, cells, ignored=not_taken)

    def read_cell(item: ItemRecord, by_key: bool, cell: str) -> int | None:
        if not_taken and normalize_code(cell) in not_taken:
            return NOT_TAKEN
        return read_answer(item, cell)[0] if by_key else read_mark(cell, item.max_score)

    marks, answers, mismatches = {}, {}, []
    for label, question in export.questions.items():
        item = scheme.items_by_label[label]
        if question.marks is None:
            marks[label] = read_marks(cells[label], partial(read_cell, item, as_answers))
            if as_answers and can_mark(item):
                date_errors = table.find_date_errors(question.column, cells[label].labels)
                raise_if_errors(date_errors, code="date_cell")
                answers[label] = cells[label]
            continue
        marks[label] = question.marks
        if question.answers and can_mark(item):
            key_marks = read_marks(question.answers, partial(read_cell, item, True))
            if np.array_equal(key_marks == 1, question.marks == 1):
                answers[label] = question.answers
            else:
                mismatches.append(label)
    messages = []
    if as_answers and answers:
        _validate_proportion_correct(table, [marks[label] for label in answers])
        messages.append(_("The cells were read as pupils' answers, and marked by the key."))
    if mismatches:
        message = _("{program}'s marks were used, but the booklet's key differs on items {items}.")
        items = format_truncated_list(mismatches)
        messages.append(message.format(program=export.program, items=items))
    if fractional := [label for label in marks if (marks[label] == PARTIAL_CREDIT).any()]:
        message = _("Part credit counts as wrong, on items {}.")
        messages.append(message.format(format_truncated_list(fractional)))
        for label in fractional:
            marks[label] = np.where(marks[label] == PARTIAL_CREDIT, np.int8(0), marks[label])
    errors = _describe_unreadable_cells(table, scheme, export, marks)
    return MarkedQuestions(marks, answers, errors, messages)


def _are_answers(columns: Collection[CategoricalColumn], not_taken: Collection[str]) -> bool:
    """Return True if most cells are not marks, so that a few typos do not change the reading."""
    if all(read_mark(label) is not None for column in columns for label in column.labels):
        return False
    ignored, is_mark_counts = {*not_taken, *SKIPPED, *CANNOT_DO}, Counter[bool]()
    for column in columns:
        for label, size in zip(column.labels, np.bincount(column.codes).tolist(), strict=False):
            if normalize_code(label) not in ignored:
                is_mark_counts[read_mark(label) is not None] += size
    return is_mark_counts[False] > is_mark_counts[True]


def _validate_proportion_correct(table: Table, columns: Sequence[Marks]) -> None:
    answer_count = sum(int(np.count_nonzero(marks >= 0)) for marks in columns)
    correct_count = sum(int(np.count_nonzero(marks == 1)) for marks in columns)
    if answer_count >= MIN_ANSWER_COUNT and correct_count < MIN_PROPORTION_CORRECT * answer_count:
        message = _(
            "Only {correct} of {total} answers in {file} match the key. Check that it is "
            "for this booklet and gives choices as letters, or use 1 and 0 for right and wrong."
        ).format(correct=correct_count, total=answer_count, file=table.name)
        raise InputError(message, code="key_mismatch")


def _describe_unreadable_cells(
    table: Table, scheme: MarkScheme, export: QuizExport, marks: Mapping[str, Marks]
) -> dict[int, str]:
    if export.program:
        message = _("“{cell}” is not a mark. Finish the marking, and export again.")
    elif scheme.model.is_polytomous:
        message = _("“{cell}” is not a score from 0 to {maximum}.")
    else:
        message = _("“{cell}” is not a mark: use 1 (right), 0 (wrong) or x (can't do).")
    errors: dict[int, str] = {}
    for label, column in marks.items():
        column_index = export.questions[label].column
        for row in np.flatnonzero(column == UNREADABLE).tolist():
            if row not in errors:
                cell = table.get_row(row)[column_index].strip()[:40]
                text = message.format(cell=cell, maximum=scheme.items_by_label[label].max_score)
                errors[row] = table.format_cell_error(row, column_index, text)
    return errors
