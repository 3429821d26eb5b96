"""Mark Moodle's Responses report, whose cells hold questions and answers as rendered text."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number, parse_number
from btd_site.core.tables.table import Table, normalize_header
from itembank.formats.moodle_reports import NO_ENTRY, MoodleReportLayout, read_cells
from itembank.formats.responses.answers import encode_cells
from itembank.formats.responses.blanks import BLANK
from itembank.irt.base import NOT_TAKEN
from itembank.marking import can_mark, is_correct_answer
from itembank.records import ItemRecord, Kind
from scoring.analysis.mark_scheme import MarkScheme, read_answer
from scoring.formats.grade_check import MAX_PARTIAL_CREDIT, CreditBounds, GradeFit, fit_grades
from scoring.formats.questions import QuestionColumn, QuizExport, list_labels, match_by_position
from scoring.formats.rendered import QuestionIndex, is_letters, match_choices, normalize_text

MAX_BOOLEAN_LABELS = 4  # Moodle writes True and False in each pupil's own language


class QuizSlot(NamedTuple):
    """`labels` and `answers` have an entry for each finished attempt."""

    column: int
    labels: Sequence[str | None]  # None where the question is no item of the booklet
    answers: Sequence[str]  # choices as letters; empty if unanswered


def read_responses(table: Table, scheme: MarkScheme, report: MoodleReportLayout) -> QuizExport:
    attempts = table.select_rows(report.finished_rows)
    index = QuestionIndex(scheme.items_by_label)
    question_columns, response_columns = _identify_columns(attempts, report, index)
    messages: list[str] = []
    unmatched: list[str] = []
    labels: Sequence[Sequence[str | None]]
    uses_position = True
    if question_columns:
        labels, assumed = _match_questions(attempts, scheme, question_columns, index)
        pairs = zip(question_columns, labels, strict=True)
        unmatched = [table.headers[column] for column, slot_labels in pairs if None in slot_labels]
        if uses_position := bool(assumed):
            message = _("The wording of items {} differs in Moodle. They were paired by position.")
            messages.append(message.format(format_truncated_list(assumed)))
    else:
        labels = [
            [label] * len(attempts) for label in match_by_position(table, scheme, response_columns)
        ]
    slots = [
        QuizSlot(column, labels[number], _read_answers(attempts, scheme, column, labels[number]))
        for number, column in enumerate(response_columns)
    ]
    slots, fit = _check_grades(attempts, scheme, report, slots)
    if fit and fit.is_weighted:
        messages.append(_("Moodle's grades fit the key only if questions carry different marks."))
    return QuizExport(
        "Moodle",
        _collect_questions(len(table), scheme, report.finished_rows, slots),
        unmatched,
        messages=messages,
        # Another question in a slot would have contradicted equally weighted grades.
        assumes_order=uses_position and (fit is None or fit.is_weighted),
    )


def _identify_columns(
    attempts: Table, report: MoodleReportLayout, index: QuestionIndex
) -> tuple[Sequence[int], Sequence[int]]:
    """The question columns, if any, and the response columns."""
    first, *others = report.text_columns
    texts = (text for column in first for text in set(attempts.get_texts(column)))
    if others and (
        len(others) == 2
        or normalize_header(attempts.headers[first[0]]).startswith("question")
        or any(map(index.find_label, texts))
    ):
        return first, others[0]
    return (), first


def _match_questions(
    attempts: Table, scheme: MarkScheme, columns: Sequence[int], index: QuestionIndex
) -> tuple[list[list[str | None]], list[str]]:
    """Each slot's labels, and the labels that were given by position instead of by wording."""
    find_label = cache(index.find_label)
    labels = [list(map(find_label, attempts.get_texts(column))) for column in columns]
    matched = {label for slot in labels for label in slot}
    by_position = list_labels(scheme, len(columns))
    assumed: list[str] = []
    if len(by_position) == len(columns):
        for slot, (column, label) in enumerate(zip(columns, by_position, strict=True)):
            cells = set(attempts.get_texts(column))
            # Sorted, since shuffled choices do not make a different question.
            texts = {"".join(sorted(normalize_text(cell))) for cell in cells}
            if len(texts) == 1 and not labels[slot][0] and label not in matched:
                labels[slot] = [label] * len(attempts)
                assumed.append(label)
    if len(attempts) and not any(map(any, labels)):
        message = _("No question in {file} has the wording of an item of this booklet.")
        raise InputError(message.format(file=attempts.name), code="no_matching_question")
    return labels, [label for label in assumed if scheme.items_by_label[label].text]


def _read_answers(
    attempts: Table, scheme: MarkScheme, column: int, labels: Sequence[str | None]
) -> list[str]:
    pairs = list(zip(labels, read_cells(attempts, column), strict=True))
    answers: dict[tuple[str | None, str], str | None] = {}
    for label in set(labels):
        cells = {cell for other, cell in pairs if other == label}
        item = scheme.items_by_label[label] if label else ItemRecord("")
        if label and label.isdigit() and not can_mark(item) and cells - {"", NO_ENTRY}:
            message = _("Item {label} has no key and {file} no marks. Use Moodle's Grades report.")
            raise InputError(message.format(label=label, file=attempts.name), code="missing_key")
        if can_mark(item) and not item.choices:
            raise_if_errors(attempts.find_date_errors(column, cells), code="date_cell")
        answers |= {(label, cell): answer for cell, answer in _convert_cells(item, cells).items()}
    message = _(
        "“{cell}” does not identify a choice of item {label}. If the quiz has random questions or "
        "another order, download the report with its question text. Otherwise use the Grades "
        "report."
    )
    errors = [
        attempts.format_cell_error(row, column, message.format(cell=cell[:40], label=label))
        for row, (label, cell) in enumerate(pairs)
        if answers[label, cell] is None
    ]
    raise_if_errors(errors, code="unknown_choice")
    return [answers[pair] or "" for pair in pairs]


def _convert_cells(item: ItemRecord, cells: set[str]) -> dict[str, str | None]:
    """Each cell's answer as the key spells it, or None if it is no choice of `item`."""
    blanks: dict[str, str | None] = dict.fromkeys(cells & {"", NO_ENTRY}, "")
    raw_answers = {cell: cell for cell in cells} | blanks
    if not item.choices:
        return raw_answers
    as_choices = {cell: match_choices(item, cell) or blanks.get(cell) for cell in cells}
    # A quiz that is only an answer sheet for the printed booklet offers the letters themselves.
    is_answer_sheet = all(is_letters(item, cell) for cell in cells - blanks.keys())
    return raw_answers if None in as_choices.values() and is_answer_sheet else as_choices


def _check_grades(
    attempts: Table, scheme: MarkScheme, report: MoodleReportLayout, slots: list[QuizSlot]
) -> tuple[list[QuizSlot], GradeFit | None]:
    """Return `slots` with booleans translated, and their fit. Raise if the grades disagree."""
    grade = report.grade
    cells = attempts.get_texts(grade.column if grade else None)
    grades = np.array([parse_number(cell) if is_number(cell) else np.nan for cell in cells])
    pairs = {pair for slot in slots for pair in zip(slot.labels, slot.answers, strict=True)}
    tokens = sorted({text for label, text in pairs if _is_localized_boolean(scheme, label, text)})
    ambiguity = _(
        "The grades in {file} do not show whether these answers mean true or false: {answers}. "
        "Use Moodle's Grades report."
    ).format(file=attempts.name, answers=format_truncated_list(tokens))
    if not (grade and grade.maximum) or np.isnan(grades).all() or len(tokens) > MAX_BOOLEAN_LABELS:
        if tokens:
            raise InputError(ambiguity, code="ambiguous_boolean")
        return slots, None
    candidates = [
        _translate_booleans(scheme, slots, dict(zip(tokens, booleans, strict=True)))
        for booleans in product(("true", "false"), repeat=len(tokens))
    ]
    fits = [fit_grades(_compute_bounds(scheme, option), grades, grade) for option in candidates]
    best = min(fits, key=lambda fit: (len(fit.mismatches), fit.is_weighted))
    slots = candidates[fits.index(best)]
    if best.mismatches:
        scores = _compute_bounds(scheme, slots).lower.sum(axis=1)
        advice = _(
            "Moodle's grades disagree with this booklet's key. Check the key and the order of the "
            "questions. If the quiz has random questions, download the report with its question "
            "text. To use Moodle's own marks, use its Grades report."
        )
        message = _("Moodle gives {grade}, but the key gives {score:g} right of {count}.")
        errors = [advice]
        for row in best.mismatches:
            text = message.format(grade=cells[row], score=scores[row], count=len(slots))
            errors.append(attempts.format_cell_error(row, grade.column, text))
        raise_if_errors(errors, code="grade_mismatch")
    if fits.count(best) > 1:
        raise InputError(ambiguity, code="ambiguous_boolean")
    return slots, best


def _is_localized_boolean(scheme: MarkScheme, label: str | None, answer: str) -> bool:
    if not (label and answer) or scheme.items_by_label[label].kind is not Kind.TRUE_FALSE:
        return False
    return not is_correct_answer(ItemRecord("", Kind.TRUE_FALSE, answers=("true", "false")), answer)


def _translate_booleans(
    scheme: MarkScheme, slots: Sequence[QuizSlot], booleans: Mapping[str, str]
) -> list[QuizSlot]:
    def translate_answer(label: str | None, answer: str) -> str:
        is_boolean = label and scheme.items_by_label[label].kind is Kind.TRUE_FALSE
        return booleans.get(answer, answer) if is_boolean else answer

    return [
        slot._replace(answers=list(map(translate_answer, slot.labels, slot.answers, strict=True)))
        for slot in slots
    ]


def _compute_bounds(scheme: MarkScheme, slots: Sequence[QuizSlot]) -> CreditBounds:
    wrong_answers: list[str] = []

    @cache
    def compute_bound(label: str | None, answer: str) -> tuple[float, float, int]:
        if not answer:
            return 0, 0, 0
        if not label or not can_mark(item := scheme.items_by_label[label]):
            return 0, 1, 0
        if read_answer(item, answer)[0] == 1:
            return label.isdigit(), 1, 0  # a lettered item may have no weight
        if item.kind is Kind.MULTIPLE and (selected := set(item.answers) & set(answer)):
            # Moodle gives full credit for ticking too many, unless wrong choices have a penalty.
            return 0, 1 if selected == set(item.answers) else MAX_PARTIAL_CREDIT, 0
        if item.kind is Kind.TRUE_FALSE:
            return 0, 0, 0
        wrong_answers.append(answer)
        return 0, 0, len(wrong_answers)

    bounds = [list(map(compute_bound, slot.labels, slot.answers, strict=True)) for slot in slots]
    lower, upper, wrong_answer_ids = np.array(bounds, dtype=float).T
    return CreditBounds(lower, upper, wrong_answer_ids.astype(int))


def _collect_questions(
    row_count: int, scheme: MarkScheme, rows: Sequence[int], slots: Sequence[QuizSlot]
) -> dict[str, QuestionColumn]:
    """Regroup the slots' answers by item. An item that an attempt did not draw is not taken."""
    columns: dict[str, int] = {}
    marks = {label: np.full(row_count, NOT_TAKEN, dtype=np.int8) for label in scheme.items_by_label}
    answers = {label: [""] * row_count for label in scheme.items_by_label}

    @cache
    def mark_answer(label: str, answer: str) -> int:
        if not (answer and can_mark(item := scheme.items_by_label[label])):
            return BLANK
        return read_answer(item, answer)[0] or 0

    for slot in slots:
        for row, label, answer in zip(rows, slot.labels, slot.answers, strict=True):
            if label:
                columns.setdefault(label, slot.column)
                marks[label][row], answers[label][row] = mark_answer(label, answer), answer
    if not rows:
        columns = dict.fromkeys(scheme.items_by_label, slots[0].column)
    return {
        label: QuestionColumn(column, marks[label], encode_cells(answers[label]))
        for label, column in columns.items()
    }
