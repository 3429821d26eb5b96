"""ZipGrade's item-by-item exports, from the web ("Full Format") and from the phone."""

import re

import numpy as np

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number, parse_number
from btd_site.core.tables.table import Table, normalize_header
from itembank.formats.responses.blanks import BLANK
from itembank.formats.responses.reading import encode_column
from scoring.analysis.mark_scheme import MarkScheme
from scoring.formats import questions
from scoring.formats.questions import PARTIAL_CREDIT, Marks, QuestionColumn, QuizExport, read_marks

_MARKS = {"C": 1, "X": 0, "P": PARTIAL_CREDIT}


def read_zipgrade(table: Table, scheme: MarkScheme) -> QuizExport | None:
    columns = {
        normalize_header(header).replace("_", ""): column
        for column, header in enumerate(table.headers)
    }
    numbers = [int(key[3:]) for key in columns if re.fullmatch(r"stu[1-9][0-9]{0,3}", key)]
    if not numbers:
        return None
    labels = questions.list_labels(scheme, len(numbers))
    by_label, unmatched = {}, []
    for number in numbers:
        answer = columns[f"stu{number}"]
        if number > len(labels):
            unmatched.append(table.headers[answer])
            continue
        column, marks = _read_question_marks(table, columns, number)
        if marks is not None:
            # ZipGrade marks a blank wrong, and sometimes right. Either way it was not answered.
            marks[questions.find_blank_cells(table, answer)] = BLANK
        by_label[labels[number - 1]] = QuestionColumn(column, marks, encode_column(table, answer))
    has_versions = len(set(table.get_texts(columns.get("keyversion"))) - {""}) > 1
    return QuizExport(
        "ZipGrade",
        by_label,
        unmatched,
        messages=[_("There are several key versions.")] if has_versions else [],
        submitted_rows=range(len(table)),
        assumes_order=has_versions,
    )


def _read_question_marks(
    table: Table, columns: dict[str, int], number: int
) -> tuple[int, Marks | None]:
    if (column := columns.get(f"mark{number}")) is not None:
        cells = encode_column(table, column)
        return column, read_marks(cells, lambda cell: _MARKS.get(cell.upper()))
    answer = columns[f"stu{number}"]
    if (column := columns.get(f"prikey{number}", columns.get(f"key{number}"))) is not None:
        pairs = zip(table.get_texts(answer), table.get_texts(column), strict=True)
        is_correct = [sorted(response.upper()) == sorted(key.upper()) for response, key in pairs]
        return column, np.array(is_correct, dtype=np.int8)
    if (column := columns.get(f"points{number}")) is not None:
        points = encode_column(table, column)
        return column, read_marks(
            points, lambda cell: parse_number(cell) > 0 if is_number(cell) else None
        )
    return answer, None
