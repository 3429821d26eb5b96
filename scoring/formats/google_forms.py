"""The responses of a Google Forms quiz, downloaded as CSV."""

import re
from dataclasses import replace

from btd_site.core.numerals import parse_number
from btd_site.core.tables.table import Table
from itembank.formats.responses.blanks import BLANK
from itembank.formats.responses.reading import encode_column
from scoring.analysis.mark_scheme import MarkScheme
from scoring.formats import questions
from scoring.formats.questions import QuestionColumn, QuizExport
from scoring.formats.rendered import convert_choices

_SCORE = re.compile(r"([0-9]{1,9}(?:[.,][0-9]+)?|-+) ?/ ?([0-9]{1,9}(?:[.,][0-9]+)?)")


def read_google_forms(table: Table, scheme: MarkScheme) -> QuizExport | None:
    """Each question has three columns: "text", "text [Score]" and "text [Feedback]".

    The words in brackets follow the user's language.
    """
    headers = table.headers
    question_columns = [
        column
        for column, header in enumerate(headers[1:])
        if header == f"{headers[column]} [Score]"
        or (
            header.startswith(f"{headers[column]} [")
            and any(map(_SCORE.fullmatch, table.get_texts(column + 1)))
        )
    ]
    if not question_columns:
        return None
    scored, unscored = {}, []
    for column in question_columns:
        scores = encode_column(table, column + 1)
        if any(_parse_max_points(cell) for cell in scores.labels):
            marks = questions.read_marks(scores, _parse_mark)
            marks[questions.find_blank_cells(table, column)] = BLANK
            scored[column] = QuestionColumn(column + 1, marks, encode_column(table, column))
        else:
            unscored.append(column)
    by_text = questions.match_by_text(scheme, {column: headers[column] for column in scored})
    is_reordered = False
    if len(by_text) >= min(len(scored), len(scheme)):
        matched = {label: scored[column] for label, column in by_text.items()}
        unmatched = [headers[column] for column in scored if column not in by_text.values()]
    else:
        # A text match overrides position. The other questions fill the other labels in order.
        by_position = questions.match_by_position(table, scheme, list(scored))
        by_text = {label: column for label, column in by_text.items() if label in by_position}
        remaining = (column for column in scored if column not in by_text.values())
        columns = {
            label: by_text[label] if label in by_text else next(remaining) for label in by_position
        }
        matched, unmatched = {label: scored[column] for label, column in columns.items()}, []
        is_reordered = columns != by_position and len(columns) - len(by_text) > 1
    cells = {label: question.answers for label, question in matched.items() if question.answers}
    answers = convert_choices(scheme.items_by_label, cells, are_texts=True)
    return QuizExport(
        "Google Forms",
        {label: replace(question, answers=answers[label]) for label, question in matched.items()},
        unmatched,
        name_column=next(iter(unscored), None),
        submitted_rows=range(len(table)),
        assumes_order=is_reordered,
    )


def _parse_max_points(cell: str) -> float:
    return parse_number(match[2]) if (match := _SCORE.fullmatch(cell)) else 0


def _parse_mark(cell: str) -> int | None:
    if not (match := _SCORE.fullmatch(cell)) or match[1].startswith("-"):
        return None  # not marked yet
    points = parse_number(match[1])
    return 1 if points >= _parse_max_points(cell) else questions.PARTIAL_CREDIT if points else 0
