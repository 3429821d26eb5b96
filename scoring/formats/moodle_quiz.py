"""Moodle's Grades and Responses reports of a quiz."""

from dataclasses import replace

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number, parse_number
from btd_site.core.tables.table import Table
from itembank.formats.moodle_reports import parse_report, read_cells
from itembank.formats.responses.answers import encode_cells
from itembank.formats.responses.blanks import BLANK
from itembank.irt.base import NOT_TAKEN
from scoring.analysis.mark_scheme import SKIPPED, MarkScheme
from scoring.formats import questions
from scoring.formats.moodle_responses import read_responses
from scoring.formats.plain import read_plain_table
from scoring.formats.questions import PARTIAL_CREDIT, QuestionColumn, QuizExport, read_marks


def read_moodle_quiz(table: Table, scheme: MarkScheme) -> QuizExport | None:
    if (report := parse_report(table)) is None:
        return None
    if scheme.model.is_polytomous:  # `mark_questions` refuses it
        return QuizExport("Moodle", {})
    if report.mark_columns:
        columns = [_read_column(table, *pair) for pair in report.mark_columns.items()]
        by_label = questions.match_by_position(table, scheme, columns)
        export = QuizExport("Moodle", by_label, assumes_order=report.grade is not None)
    elif report.grade or len(report.text_columns) > 1:
        export = read_responses(table, scheme, report)
    else:  # with no grade and no questions, the cells may be marks as well as answers
        export = replace(read_plain_table(table, scheme), assumes_order=True)
    message = _("this attempt was not finished.")
    return replace(
        export,
        name_column=0,
        footer_rows=report.average_rows,
        errors={row: table.format_row_error(row, message) for row in report.unfinished_rows},
        # With no grade column, a row of blanks may be a teacher's entry for an absent pupil.
        submitted_rows=report.finished_rows if report.grade else (),
    )


def _read_column(table: Table, column: int, max_points: float) -> QuestionColumn:
    """Moodle rescales marks to the quiz total, so a correct answer has `max_points`, not 1."""

    def parse_mark(cell: str) -> int | None:
        if cell.casefold() in SKIPPED:  # Moodle shows no mark for a question worth 0
            return BLANK if max_points else NOT_TAKEN
        if not is_number(cell) or not max_points:
            return None
        points = parse_number(cell)
        return 1 if points >= max_points - 0.005 else PARTIAL_CREDIT if points > 0 else 0

    return QuestionColumn(column, read_marks(encode_cells(read_cells(table, column)), parse_mark))
