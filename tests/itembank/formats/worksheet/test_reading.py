import pytest
from hypothesis import given
from hypothesis import strategies as st

from btd_site.core.exceptions import InputError
from btd_site.core.markup.html import to_html, to_plain_text
from itembank.formats.worksheet.reading import read_worksheet
from itembank.records import Kind
from tests.support.errors import raises_input_error

EXPECTED_ITEMS = [
    ("What is half of 18?", (), ("9",)),
    ("Which is largest?", ("0.45", "0.5", "0.09"), ("B",)),
    ("Name the capital of France.", (), ("Paris",)),
]
NUMBER_FORMATS = [
    "{}. ",
    "{}) ",
    "({}) ",
    "Q{} ",
    "Q{}. ",
    "Q{}: ",
    "Question {}\n",
    "{}.\t",
    "{}.) ",
]
NUMBER_FORMATS += ["{}.", "{} - ", "{}\t", "{} ", "#{} ", "{}.\xa0\xa0\xa0 ", "    {}. ", "{}、"]
NUMBER_FORMATS += ["____ {}. ", "**{}.** ", "### Question {}\n"]
CHOICES = [
    "\na) 0.45\nb) 0.5\nc) 0.09",
    "\n   A. 0.45\n   B. 0.5\n   C. 0.09",
    "\n\n(a) 0.45\n\n(b) 0.5\n\n(c) 0.09",
    "\n\ta.\t0.45\n\tb.\t0.5\n\tc.\t0.09",
    "\nA) 0.45   B) 0.5   C) 0.09",
    "\nA. 0.45 B. 0.5 C. 0.09",
    " (a) 0.45 (b) 0.5 (c) 0.09",
    "\nA. 0.45\tC. 0.09\nB. 0.5",
    "\n   - A) 0.45\n   - B) 0.5\n   - C) 0.09",
    "\n☐ A) 0.45\n☐ B) 0.5\n☐ C) 0.09",
]
KEYS = [
    "Answers\n1. 9\n2. B\n3. Paris",
    "ANSWER KEY:\n1) 9\n2) b) 0.5\n3) Paris",
    "Answers: 1. 9, 2. B, 3. Paris",
    "Key\n1. 9   2. (b)   3. Paris",
    "Fractions – Answer Key\n\n1\t9\n2\t0.5\n3\tParis",
    "Mark scheme\nQuestion\tAnswer\nQ1: 9\nQ2: B - 0.5\nQ3: Paris",
    "Solutions\n1. 9\t3. Paris\n2. B",
    "--- Answers ---\n1 - 9\n2 - B\n3 - Paris",
]


def build_worksheet(number="{}. ", choices=CHOICES[0], key=KEYS[0], after=("", "", "")):
    stems = (EXPECTED_ITEMS[0][0], EXPECTED_ITEMS[1][0] + choices, EXPECTED_ITEMS[2][0])
    questions = [number.format(index + 1) + stem + after[index] for index, stem in enumerate(stems)]
    return "\n".join([*questions, "", key])


def parse_items(text):
    return [(item.text, item.choices, item.answers) for item in read_worksheet(text).items]


@pytest.mark.parametrize("number", NUMBER_FORMATS)
def test_numbering_formats_are_equivalent(number):
    assert parse_items(build_worksheet(number=number)) == EXPECTED_ITEMS


@pytest.mark.parametrize("choices", CHOICES)
def test_choice_label_formats_are_equivalent(choices):
    assert parse_items(build_worksheet(choices=choices)) == EXPECTED_ITEMS


@pytest.mark.parametrize("key", KEYS)
def test_key_formats_are_equivalent(key):
    assert parse_items(build_worksheet(key=key)) == EXPECTED_ITEMS


@pytest.mark.parametrize("line", ["\nAnswer: {}", "\n\nANS: {}", "\nAns. {}", " (Answer: {})"])
def test_answers_may_follow_each_question(line):
    assert (
        parse_items(
            build_worksheet(key="", after=[line.format(answer) for answer in ("9", "B", "Paris")])
        )
        == EXPECTED_ITEMS
    )


@pytest.mark.parametrize("line", ["\nAnswer: ______", "\n\n________\n", " [2 marks]", "\nAnswer:"])
def test_answer_blanks_are_not_keys(line):
    assert parse_items(build_worksheet(after=[line] * 3)) == EXPECTED_ITEMS


@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\v", "\n\n", " \u200b\n"])
def test_line_endings_are_equivalent(line_end):
    assert parse_items("\ufeff" + build_worksheet().replace("\n", line_end)) == EXPECTED_ITEMS


@pytest.mark.parametrize("marked", ["*b) 0.5", "b) 0.5 *", "b) 0.5 ✓", "b) 0.5 (correct)"])
def test_correct_choice_marker_sets_key(marked):
    assert parse_items(f"1. Which is largest?\na) 0.45\n{marked}\nc) 0.09") == [EXPECTED_ITEMS[1]]


def test_title_and_boilerplate_are_excluded_and_reported():
    result = read_worksheet(
        "Year 5 review\nName: ____ Date: ____\nShow your work.\n\n" + build_worksheet()
    )
    assert [item.text for item in result.items] == [stem for stem, *_ in EXPECTED_ITEMS]
    assert result.title == "Year 5 review"
    assert "Name: Date:" in result.warnings[0]
    assert "Show your work." in result.warnings[0]


def test_sections_set_topic_and_instruction_and_restart_numbering():
    result = read_worksheet(
        "Part A: Rounding\nRound each to the nearest ten.\n1. 47\n2. 182\n\n"
        "Part B: True or false\n1. 9 is prime.\n2. 2 is prime.\n\n"
        "Answers\nPart A\n1. 50\n2. 180\nPart B\n1. F\n2. T"
    )
    assert [(item.text, item.topic, item.kind, item.answers) for item in result.items] == [
        ("Round each to the nearest ten.\n47", "Rounding", Kind.NUMBER, ("50",)),
        ("Round each to the nearest ten.\n182", "Rounding", Kind.NUMBER, ("180",)),
        ("9 is prime.", "", Kind.TRUE_FALSE, ("false",)),
        ("2 is prime.", "", Kind.TRUE_FALSE, ("true",)),
    ]


def test_instruction_applies_until_next_instruction():
    result = parse_items("Simplify.\n1) 4/8\n\nSolve for x.\n2) 2x = 6\n\nWrite in words\n3) 305")
    assert [text for text, *_ in result] == [
        "Simplify.\n4/8",
        "Solve for x.\n2x = 6",
        "Write in words\n305",
    ]


def test_explanation_is_excluded_from_next_question():
    assert (
        parse_items(build_worksheet(key="", after=["\nAnswer: 9\nExplanation: 9 + 9.", "", ""]))[1][
            0
        ]
        == EXPECTED_ITEMS[1][0]
    )


def test_choices_may_be_lettered_in_another_alphabet():
    assert parse_items("1. Столица?\nа) Омск\nб) Тверь\nв) Москва\nОтвет: в") == [
        ("Столица?", ("Омск", "Тверь", "Москва"), ("C",))
    ]


def test_numbered_parts_match_key_entries():
    result = read_worksheet(
        "1a) 1 + 1?\n1b) 2 + 2?\n2) 3 + 3?\n\nAnswers\n1a) 2\n1b) 4\n2) 6"
    ).items
    assert [(item.code, *item.answers) for item in result] == [("1a", "2"), ("1b", "4"), ("2", "6")]


def test_long_answer_makes_item_teacher_marked():
    (item,) = read_worksheet(
        "1. Why?\n\nKey\n1. They hold chlorophyll, which\nreflects green light."
    ).items
    assert (item.kind, item.answers[0][-12:]) == (Kind.MARKED, "green light.")


def test_passage_applies_to_its_question_range():
    result = read_worksheet(
        "1. What is 2 + 2?\n\nRead this and answer questions 2-3.\nThe fox ran home.\n\n"
        "2. Who ran?\n3. Where to?\n4. What is 3 + 3?"
    )
    assert ["fox" in item.passage for item in result.items] == [False, True, True, False]
    assert result.items[0].text == "What is 2 + 2?"
    assert "2-3" not in result.items[1].passage


def test_multicolumn_questions_are_sorted_by_number():
    result = parse_items("1. 3 + 4 = ___\t3. 5 + 6 = ___\n2. 1.5 + 2 = ___    4. 9 − 2 = ___")
    assert [text[:-6] for text, *_ in result] == ["3 + 4", "1.5 + 2", "5 + 6", "9 − 2"]


def test_lettered_parts_are_items_and_not_choices():
    assert parse_items("1. Work out:\na) 3 + 4\nb) 5 × 6\n\nAnswers\n1. a) 7  b) 30") == [
        ("Work out:\n3 + 4", (), ("7",)),
        ("Work out:\n5 × 6", (), ("30",)),
    ]


@pytest.mark.parametrize(
    "stem_text",
    [
        "Add these.\n1.5 + 2.5",
        "Tom has 3 apples.\n\nHow many are left if he eats one?",
        "Which step is wrong?\n1) Add 3\n2) Halve it",
        "A train leaves at 9 and arrives at\n11. How long does it take?",
        "Tom has 3 apples.\n\nWork out how many halves he has.",
        "Compare (a) and (b).",
        "Join point A. Then join point B. What shape is it?",
        "It is 9 a.m. now. What time is it at\n10:30 tomorrow?",
        "Put in order:\n\nCat Dog Ant",
        "A pen is $5 and a pad is $6. What is 2*3*4?",
        "Is <b>x</b> < 3 & y > 2?",
    ],
)
def test_structure_like_text_remains_in_stem(stem_text):
    first, second = read_worksheet(f"1. {stem_text}\n2. Why is that?").items
    assert to_plain_text(first.text) == " ".join(stem_text.split())
    assert (first.choices, second.text) == ((), "Why is that?")


def test_tab_separated_lines_convert_to_table():
    (item,) = read_worksheet("1. Which day was wetter?\nDay\tRain\nMon\t12\nTue\t7").items
    assert to_html(item.text).count("<tr>") == 3


def test_key_without_heading_is_detected():
    result = parse_items("1. Odd?\na) 2\nb) 3\n2. Even?\na) 2\nb) 3\n\n1. B 2. A")
    assert [answers for *_, answers in result] == [("B",), ("A",)]


def test_unnumbered_text_is_split_by_paragraph():
    result = read_worksheet("What is 2 + 2?\nWhich is odd?\na) 2\nb) 3\nAnswer: b")
    assert [item.answers for item in result.items] == [(), ("B",)]
    assert "No numbers" in result.warnings[0]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("1. Odd?\na) 2\nb) 3\nAnswer: D", "“D” does not fit"),
        ("1. Odd?\n*a) 2\nb) 3\nAnswer: B", "“B” does not fit"),
        ("1. Why?\nAnswer: 4\n\nAnswers\n1. 5", "two answers"),
        ("1. Why?\n\nAnswers\n1. 5\n1. 6", "match no one question"),
    ],
)
def test_inconsistent_answer_gives_warning_and_no_key(text, note):
    result = read_worksheet(text)
    assert result.items[0].answers == ()
    assert note in result.warnings[0]


def test_print_error_names_question():
    (error,) = read_worksheet("1. Why?\n2. Count 🦄🦄").errors
    assert error.startswith("Question 2")
    assert "unicorn" in error


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("x" * 100_001, "text_too_long"),
        ("".join(f"{n}. Why?\n" for n in range(1, 202)), "too_many_questions"),
    ],
    ids=["characters", "questions"],
)
def test_oversized_worksheet_is_rejected(text, code):
    with raises_input_error(code, field="worksheet"):
        read_worksheet(text)


TOKENS = ["1. ", "2) ", "Q3", "\n", "\n\n", "\t", "  ", "a) ", "B. ", "Answers", "Answer: ", "*"]
TOKENS += ["x?", "7", "Part A", "$", "___", "questions 1-2", "True", "\0", "²", "٣."]


@given(st.lists(st.sampled_from(TOKENS), max_size=40).map("".join))
def test_arbitrary_text_yields_items_or_input_error(text):
    try:
        assert read_worksheet(text).items
    except InputError as error:
        assert error.field == "worksheet"  # noqa: PT017


@pytest.mark.parametrize(
    ("rest", "key"),
    [
        ("Answer: C", ()),
        ("Answer: Option B", ("B",)),
        ("Answer: C\n2. Iron is\na) I\nb) Fe\nAnswer: Fe", ("B",)),
        ("Answer: C\n2. Iron is\na) I\nb) Fe\nAnswer: B", ("C",)),
    ],
)
def test_ambiguous_answer_needs_convention_of_other_keys(rest, key):
    worksheet = read_worksheet(f"1. Carbon is\na) Ca\nb) C\nc) Co\n{rest}")
    assert worksheet.items[0].answers == key
    assert any("Question 1 gets no key" in note for note in worksheet.warnings) == (not key)


def test_parenthesized_dollar_signs_are_not_formula():
    (item,) = read_worksheet("1. Add the price ($) and the tax ($).").items
    assert to_plain_text(item.text) == "Add the price ($) and the tax ($)."
