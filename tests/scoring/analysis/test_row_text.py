from dataclasses import replace

import pytest

from itembank.records import ItemRecord, Kind
from scoring.analysis.mark_scheme import MarkScheme, SchemeTrialItem
from scoring.analysis.observations import Observation
from scoring.analysis.row_text import (
    EntryMode,
    ReturnInput,
    build_observation,
    format_row,
    parse_row,
)
from tests.support.errors import raises_input_error

CHOICE = ItemRecord("choice", Kind.SINGLE, choices=("one", "two", "three"), answers=("B",))
ITEMS = [
    CHOICE,
    CHOICE,
    ItemRecord("sum", Kind.NUMBER, answers=("0.5",)),
    ItemRecord("letter", answers=("x",)),
    ItemRecord("essay", Kind.MARKED),
    ItemRecord("city", answers=("New York",)),
]
SCHEME = MarkScheme(
    [replace(item, difficulty=0.0) for item in ITEMS],
    fixed=False,
    trials=[SchemeTrialItem("A", 2, CHOICE)],
)


@pytest.mark.parametrize(
    ("mode", "items", "scores"),
    [
        (EntryMode.MARKS, "1 0x-1", [1, 0, 0, 0, 1]),
        (EntryMode.MARKS, "11xx", [1, 1, 0, 0]),  # crosses at the end were tried
        (EntryMode.ANSWERS, "ba 0,5 x", [1, 0, 1, 1]),  # the key of item 4 is x
        (EntryMode.ANSWERS, "x; B;; -; 1; new york", [0, 1, 0, 0, 1, 1]),
    ],
)
def test_row_text_round_trips(mode, items, scores):
    observation = parse_row(SCHEME, mode, {"easiest": "1", "items": items, "trials": ""})
    assert (observation.hardest, observation.score, observation.item_scores) == (
        len(scores),
        sum(scores),
        scores,
    )
    assert parse_row(SCHEME, mode, format_row(SCHEME, mode, observation)) == observation


def test_a_trial_item_stays_out_of_the_score():
    observation = parse_row(
        SCHEME, EntryMode.ANSWERS, {"easiest": "1", "items": "BA", "trials": "b"}
    )
    assert (observation.score, observation.item_count, observation.trial_scores) == (1, 2, {"A": 1})


def test_adding_a_start_among_the_totals_keeps_the_item_marks():
    saved = Observation.from_item_scores(2, [1, 0, 1])
    cells = format_row(SCHEME, EntryMode.TOTALS, saved)
    assert parse_row(SCHEME, EntryMode.TOTALS, cells | {"start": "3"}, saved) == replace(
        saved, start=3
    )
    assert parse_row(SCHEME, EntryMode.TOTALS, cells | {"score": "1"}, saved) == Observation(
        2, 4, 1
    )


@pytest.mark.parametrize(
    ("mode", "items", "code", "values"),
    [
        (EntryMode.MARKS, "1121", "invalid_mark", ["Item 3"]),
        (EntryMode.MARKS, "1111111", "too_many_marks", [7, 6]),
        (EntryMode.ANSWERS, "B B 1 x 1 New", "ambiguous_separator", []),
        (EntryMode.ANSWERS, "B; B; 1; x; fine", "invalid_mark", ["Item 5"]),
        (EntryMode.ANSWERS, "B; B; 1\0", "null_character", []),
    ],
)
def test_invalid_row_text_reports_its_cause(mode, items, code, values):
    with raises_input_error(code, *values, field="items"):
        parse_row(SCHEME, mode, {"easiest": "1", "items": items})


def test_a_fixed_test_needs_a_mark_for_every_item():
    with raises_input_error("too_few_marks", 5, 6):
        parse_row(replace(SCHEME, fixed=True), EntryMode.MARKS, {"items": "11010"})


def test_integer_scores_and_text_marks_give_the_same_observation():
    entry = ReturnInput(EntryMode.MARKS, easiest=2, start=3, items=[1, 0, 1], trials=[1])
    cells = {"easiest": "2", "start": "3", "items": "101", "trials": "1"}
    expected = Observation(2, 4, 2, 3, [1, 0, 1], trial_scores={"A": 1})
    assert build_observation(SCHEME, entry) == parse_row(SCHEME, EntryMode.MARKS, cells) == expected


@pytest.mark.parametrize(
    ("entry", "field", "code"),
    [
        (
            ReturnInput(EntryMode.MARKS, easiest=1, items=[1, 2], items_field="scores"),
            "scores",
            "invalid_mark",
        ),
        (
            ReturnInput(EntryMode.MARKS, easiest=1, items=[], items_field="scores"),
            "scores",
            "required",
        ),
        (ReturnInput(EntryMode.MARKS, items=[1]), "easiest", "required"),
        (
            ReturnInput(EntryMode.MARKS, easiest=1, score=2, items=[1, 0]),
            "score",
            "inconsistent_totals",
        ),
        (ReturnInput(EntryMode.TOTALS, easiest=1, score=0), "hardest", "required"),
    ],
)
def test_invalid_input_names_its_field(entry, field, code):
    with raises_input_error(code, field=field):
        build_observation(SCHEME, entry)
