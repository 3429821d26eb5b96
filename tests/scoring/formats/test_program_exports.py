"""Returns from Moodle, Google Forms, ZipGrade and plain tables go to the right items and marks."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from btd_site.core.files import UserFile
from btd_site.core.tables.writing import encode_xlsx
from itembank.formats.spreadsheet.reading import read_booklet_table
from itembank.records import ItemRecord, Kind
from scoring.analysis.mark_scheme import MarkScheme
from scoring.formats.returns import read_returns
from tests.support.errors import raises_input_error

EXPORTS = Path(__file__).parent / "exports"
ITEMS = read_booklet_table(UserFile.from_path(str(EXPORTS / "moodle-bank.csv")))
CORRECT = [r"\(\frac{1}{2}\)", "2\n; 4", "C", "_run_", "42", "False"]
INCORRECT = [r"\(\frac{1}{3}\)", "3", "A", "_cat_", "41", "True"]
QUESTIONS = [
    "Which is a half?\n: \\(\\frac{1}{4}\\)\n; \\(\\frac{1}{2}\\)\n; \\(\\frac{1}{3}\\)",
    "Tick the even numbers.\n: 5\n; 4\n; 3\n; 2",
    "Which letter comes third in the alphabet?\n: C\n; A\n; B",
    "Which is a verb?: _run_; _blue_; _cat_",
    "What is 6 times 7?",
    "Nine is prime.",
]
ENGLISH = "Last name,First name,Status,Started,Completed,Duration,Grade/10.00"
GERMAN = "Nachname;Vorname;Status;Begonnen;Beendet;Dauer;Bewertung/10,00"
HUNGARIAN = "Vezetéknév;Keresztnév;Állapot;Kezdés;Befejezés;Időtartam;Pont/10"
TIME = "6 1 2027 6:31"


def encode_rows(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def build_report(attempts, header=ENGLISH, templates=("Response {}",)):
    """Each attempt is a grade and its cells."""
    slots = range(1, len(attempts[0][1]) // len(templates) + 1)
    headers = header.split(";" if ";" in header else ",")
    headers += [template.format(slot) for slot in slots for template in templates]
    rows = [
        [f"P{index}", "Test", "state", TIME, TIME, "1", grade, *cells]
        for index, (grade, cells) in enumerate(attempts)
    ]
    return encode_rows([headers, *rows])


def build_answers(pattern):
    return [
        correct if mark == "1" else incorrect
        for mark, correct, incorrect in zip(pattern, CORRECT, INCORRECT, strict=True)
    ]


def read_file(data, items=ITEMS):
    return read_returns(UserFile("returns.csv", data), MarkScheme(items, fixed=True))


def format_marks(returns):
    """A string per pupil, with a dot for an item not taken; None for no return."""
    return [
        "".join("." if mark < 0 else str(mark) for mark in returns.resolved.item_scores[row])
        if returns.has_return[row]
        else None
        for row in returns.rows
    ]


def test_rendered_choices_are_marked_and_stored_as_letters():
    returns = read_file((EXPORTS / "moodle-responses.csv").read_bytes())
    assert format_marks(returns) == ["111111", "111000", None, "000000"]
    assert list(returns.errors.values()) == ["returns.csv, row 4: this attempt was not finished."]
    answers = returns.build_observation(0, MarkScheme(ITEMS, fixed=True)).answers
    assert answers == ["B", "A, C", "A", "A", "42", "False"]
    assert not returns.assumes_order


@pytest.mark.parametrize(
    ("choices", "cell"),
    [
        (("polish", "Polish"), "Polish"),
        (("alot", "a lot"), "a lot"),
        (("run", "*run*"), "_run_"),
        (("go", "**stop** now"), "STOP now"),
        (("![a square](a.png)", "![a circle](b.png)"), "[a circle]"),
        (("one", "one; two"), "one; two"),
        (("x", "$x > 1$"), "$$x>1$$"),
        (("$x = 1$", "$x < 1$"), r"\(x < 1\)"),
        (("5", "-5"), "'-5"),
        (("0.25", "0.50"), "0.5"),
        (("yes", "no"), "B"),
    ],
)
def test_choice_text_identifies_one_choice(choices, cell):
    item = ItemRecord("a", Kind.SINGLE, "Which?", choices, ("B",), difficulty=0)
    assert format_marks(read_file(build_report([("10.00", [cell])]), [item])) == ["1"]


def test_text_that_is_no_choice_is_refused():
    with raises_input_error("unknown_choice", "row 2, Response 4", "“jump”"):
        read_file(build_report([("8.33", [*CORRECT[:3], "jump", *CORRECT[4:]])]))


@pytest.mark.parametrize("key", [(0, ("A",)), (1, ("A", "B", "C")), (4, ("41",)), (5, ("true",))])
def test_key_that_contradicts_the_grades_is_refused(key):
    items = list(ITEMS)
    items[key[0]] = replace(items[key[0]], answers=key[1])
    with raises_input_error("grade_mismatch", "row 2, Grade/10.00", "gives 10.00", "5 right of 6"):
        read_file((EXPORTS / "moodle-responses.csv").read_bytes(), items)


@pytest.mark.parametrize("weights", [[1] * 6, [3, 1, 9, 8, 1, 4]])
def test_weighted_grades_are_accepted_only_with_the_right_key(weights):
    marks = np.random.default_rng(1).integers(2, size=(25, 6))
    patterns = ["".join(map(str, row)) for row in marks]
    grades = 10 * marks @ weights / sum(weights)
    pairs = zip(grades, patterns, strict=True)
    data = build_report([(f"{grade:.2f}", build_answers(pattern)) for grade, pattern in pairs])
    returns = read_file(data)
    assert format_marks(returns) == patterns
    assert returns.assumes_order == (len(set(weights)) > 1)
    with raises_input_error("grade_mismatch"):
        read_file(data, [replace(ITEMS[0], answers=("A",)), *ITEMS[1:]])


def test_partial_credit_is_accepted_and_counts_as_wrong():
    attempts = [
        ("10.00", CORRECT),
        ("9.17", [CORRECT[0], "2", *CORRECT[2:]]),
        ("9.17", build_answers("111101")),
        ("8.33", [CORRECT[0], "4", *CORRECT[2:4], "41", CORRECT[5]]),
        ("Not yet graded", CORRECT),
    ]
    expected = ["111111", "101111", "111101", "101101", "111111"]
    assert format_marks(read_file(build_report(attempts))) == expected


def test_partial_credit_does_not_explain_a_large_difference():
    items = [replace(ITEMS[4], code=f"n{key}", answers=(str(key),)) for key in range(6)]
    with raises_input_error("grade_mismatch"):
        read_file(build_report([("7.50", ["5", "4", "3", "2", "1", "0"])]), items)


def build_draw(order, pattern):
    answers = build_answers(pattern)
    return [cell for index in order for cell in (QUESTIONS[index], answers[index])]


@pytest.mark.parametrize(
    ("header", "templates"),
    [(ENGLISH, ("Question {}", "Response {}")), (GERMAN, ("Frage {}", "Antwort {}"))],
)
def test_random_questions_are_credited_by_their_text(header, templates):
    attempts = [
        ("6.67", build_draw([4, 0, 2], "100010")),
        ("3.33", build_draw([1, 5, 4], "010000")),
        ("10.00", build_draw([3, 2, 0], "111111")),
    ]
    returns = read_file(build_report(attempts, header, templates))
    assert format_marks(returns) == ["1.0.1.", ".1..00", "1.11.."]
    assert not returns.assumes_order


def test_question_from_outside_the_booklet_is_credited_to_no_item():
    other = ["Which is a verb?: _sing_; _red_; _dog_", "_sing_"]
    attempts = [
        ("10.00", build_draw([0, 3], "111111")),
        ("10.00", [QUESTIONS[0], CORRECT[0], *other]),
    ]
    returns = read_file(build_report(attempts, templates=("Question {}", "Response {}")))
    assert format_marks(returns) == ["1..1..", "1....."]
    assert "left out: Question 2." in returns.messages[0]


def test_reworded_question_keeps_its_position():
    cells = build_draw(range(6), "111110")
    cells[8] = "Six sevens are?"
    returns = read_file(
        build_report([("8.33", cells)] * 2, ENGLISH, ("Question {}", "Response {}"))
    )
    assert format_marks(returns) == ["111110"] * 2
    assert "wording of items 5 differs" in returns.messages[0]


def test_right_answer_columns_are_not_responses():
    cells = [cell for pair in zip(build_answers("110100"), CORRECT, strict=True) for cell in pair]
    data = build_report([("5.00", cells)], templates=("Response {}", "Right answer {}"))
    assert format_marks(read_file(data)) == ["110100"]


def test_responses_in_another_language_are_marked():
    attempts = [("10", [*CORRECT[:5], "Hamis"]), ("8", [*CORRECT[:5], "Igaz"]), ("-", CORRECT)]
    returns = read_file(build_report(attempts, HUNGARIAN, ("{}. válasz",)))
    assert format_marks(returns) == ["111111", "111110", None]


def test_foreign_true_or_false_without_a_grade_is_refused():
    data = build_report(
        [("Bisher nicht bewertet", [*CORRECT[:5], "Falsch"])], GERMAN, ("Antwort {}",)
    )
    with raises_input_error("ambiguous_boolean", "Falsch"):
        read_file(data)


def test_response_to_an_item_with_no_key_is_not_a_mark():
    with raises_input_error("missing_key", "Item 1"):
        read_file(build_report([("0.00", ["1"])]), [ItemRecord("a", Kind.MARKED, difficulty=0)])


def test_report_of_only_unfinished_attempts_names_them():
    returns = read_file(build_report([("-", CORRECT)]))
    assert (format_marks(returns), list(returns.errors)) == ([None], [0])


def test_unfinished_and_average_rows_are_recognised_by_shape():
    data = (EXPORTS / "moodle-grades-spanish.csv").read_bytes()
    returns = read_file(data + b"Ausente,Eva,-,-,-,-,-,-\n", ITEMS[:4])
    assert format_marks(returns) == ["1100", None, None]
    assert list(returns.errors) == [1]
    assert "Not read as pupils: Promedio general." in returns.messages
    assert returns.assumes_order


@pytest.mark.parametrize(("grade", "expected"), [("1.50", []), ("0.00", ["00"])])
def test_grades_with_columns_moved_and_deleted(grade, expected):
    data = "Nachname,Vorname,Bewertung/2.00,F 2 /1.00,F 1 /1.00\nA,B,1.00,0,1\nC,D,2.00,1,1\n"
    returns = read_file(f"{data}Mittel,,{grade},0,0".encode(), ITEMS[:2])
    assert format_marks(returns) == ["10", "11", *expected]


def test_custom_question_numbers_and_zero_weights():
    data = b"Surname,First name,State,Grade/2.00,Q. 1a /1.00,Q. ii /1.00,Q. 2.1 /0.00\n"
    assert format_marks(read_file(data + b"A,B,Finished,1.00,0.00,1.00,-", ITEMS[:3])) == ["01."]


def test_plain_table_with_a_total_is_not_a_moodle_report():
    returns = read_file(b"name,Total/2,Item 1,Item 2\nAnn,1,1,0\nAverage,1,1,0", ITEMS[:2])
    assert (returns.program, format_marks(returns)) == ("", ["10"])


def test_pupil_whose_surname_is_a_summary_label_is_kept():
    returns = read_file(b"surname,first name,1,2\nMean,Sophal,1,0\nMean,,1,0", ITEMS[:2])
    assert [returns.people[row].name for row in returns.rows] == ["Sophal Mean"]


def build_form(answers, word="Score"):
    """`answers` holds a question, an answer and a mark for each column."""
    headers = [cell for text, *_ in answers for cell in (text, f"{text} [{word}]")]
    cells = [cell for _, answer, mark in answers for cell in (answer, f"{mark}.00 / 1")]
    return encode_rows([["Timestamp", "Name", *headers], [TIME, "Ann", *cells]])


@pytest.mark.parametrize("word", ["Score", "Puntuación"])
def test_google_forms_choices_are_stored_as_letters(word):
    items = ITEMS[1:4]
    texts = zip((item.text for item in items), ["2;4", "C", "run"], [1, 1, 1], strict=True)
    returns = read_file(build_form(list(texts), word), items)
    assert returns.build_observation(0, MarkScheme(items, fixed=True)).answers == ["A, C", "A", "A"]
    assert not returns.messages


def test_google_forms_text_match_overrides_position():
    data = build_form([(ITEMS[5].text, "False", 1), ("Six sevens?", "41", 0)])
    assert format_marks(read_file(data, ITEMS[4:])) == ["01"]


@pytest.mark.parametrize(
    "data",
    [
        build_form([(item.text, "", 0) for item in ITEMS[4:]]),
        b"FirstName,Stu1,Mark1,Stu2,Mark2\nAnn,,X,,X",
    ],
    ids=["Google Forms", "ZipGrade"],
)
def test_submission_with_no_answers_scores_zero(data):
    assert format_marks(read_file(data, ITEMS[4:])) == ["00"]


def test_zipgrade_key_versions_need_confirmation():
    data = b"FirstName,Key Version,Stu1,Mark1\nAnn,A,B,C\nBo,%b,B,C"
    assert read_file(data % b"B", ITEMS[:1]).assumes_order
    assert not read_file(data % b"A", ITEMS[:1]).assumes_order


@pytest.mark.parametrize("cells", ['"2, 4",C,run', '"A, C",A,A', '"A, C",A,run'])
def test_plain_table_gives_choices_as_texts_or_letters(cells):
    assert format_marks(read_file(f"name,1,2,3\nAnn,{cells}".encode(), ITEMS[1:4])) == ["111"]


def test_plain_answers_that_contradict_their_score_are_left_out():
    returns = read_file(b"name,score,1,2\nAnn,2 / 2,42,F\nBo,2 / 2,forty-two,F", ITEMS[4:])
    assert format_marks(returns) == ["11", None]
    assert "score is 2, but the key marks 1" in returns.errors[1]


def test_sheet_with_other_columns_is_named():
    sheets = {
        "7B": [["name", "score"], ["Ann", 3]],
        "Class list": [["name", "email"], ["Ann", "ann@example.com"]],
    }
    returns = read_file(encode_xlsx(sheets))
    assert returns.totals["score"].tolist() == [3]
    assert "Class list" in returns.messages[0]


def test_command_requires_order_confirmation_if_measures_depend_on_it(btd, tmp_path):
    booklet = tmp_path / "booklet.csv"
    booklet.write_text("item,difficulty_logits\na,-1\nb,0\nc,1\nd,2\n")
    arguments = ("score", booklet, EXPORTS / "moodle-grades-spanish.csv")
    result = btd(*arguments)
    assert (result.exit_code, result.out, result.error_code) == (1, "", "order_unconfirmed")
    assert "--same-order" in result.err
    for option in ("--same-order", "--fixed"):
        rows = csv.DictReader(io.StringIO(btd(*arguments, option).out))
        assert [row["person"] for row in rows if row["measure_brytes"]] == ["Ana Prueba"]
