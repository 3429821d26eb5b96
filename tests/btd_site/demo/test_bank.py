"""The demonstration bank is fit to design from, to print and to mark."""

import re
from collections import Counter
from importlib.resources import files

import numpy as np
import pytest

from btd_site.core.files import UserFile
from btd_site.core.markup.html import to_html
from btd_site.core.pdf.validation import find_print_errors
from btd_site.core.tables.reading import read_table

CHOICES = {"A": "choice_a", "B": "choice_b", "C": "choice_c", "D": "choice_d"}
COLUMNS = ["item", "difficulty_logits", "topic", "text", *CHOICES.values(), "answer"]
NUMBER_OR_WORD = re.compile(r"-?\d+([./:]\d+)?%?|[A-Za-z]{2,}")


@pytest.fixture(scope="module")
def items():
    source = files("btd_site.demo") / "mathematics.csv"
    table = read_table(UserFile(source.name, source.read_bytes()), COLUMNS)
    columns = {name: table.get_texts(table.require_column(name)) for name in COLUMNS}
    columns["difficulty_logits"] = table.parse_numbers(table.require_column("difficulty_logits"))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def get_difficulties(items):
    return np.array([item["difficulty_logits"] for item in items], dtype=float)


def get_choices(item):
    return {letter: item[column] for letter, column in CHOICES.items() if item[column]}


def test_the_bank_has_240_items(items):
    assert len(items) == 240


@pytest.mark.parametrize("column", ["item", "text"])
def test_column_values_are_unique_and_nonempty(items, column):
    values = [item[column] for item in items]
    assert all(values)
    assert [value for value, frequency in Counter(values).items() if frequency > 1] == []


def test_difficulties_cover_14_logits_without_a_gap(items):
    ordered = np.sort(get_difficulties(items))
    assert ordered[[0, -1]] == pytest.approx([-7, 7], abs=0.1)
    assert np.diff(ordered).max() <= 0.12


def test_every_topic_spans_over_12_logits(items):
    topics = {item["topic"] for item in items}
    assert len(topics) == 6
    for topic in topics:
        ordered = np.sort(get_difficulties([item for item in items if item["topic"] == topic]))
        assert np.ptp(ordered) > 12, topic
        assert np.diff(ordered).max() < 1.5, topic


def test_ids_do_not_reveal_difficulty(items):
    numbers = [int(item["item"].removeprefix("M")) for item in items]
    assert abs(np.corrcoef(numbers, get_difficulties(items))[0, 1]) < 0.3


def test_most_answers_are_open(items):
    assert 0.85 <= np.mean([not get_choices(item) for item in items]) <= 0.9


def test_every_open_key_is_a_number_or_a_word(items):
    for item in items:
        if not get_choices(item):
            assert all(map(NUMBER_OR_WORD.fullmatch, item["answer"].split(" | "))), item["item"]


def test_every_choice_key_names_one_of_four_different_choices(items):
    for item in filter(get_choices, items):
        assert len(set(get_choices(item).values())) == 4, item["item"]
        assert item["answer"] in get_choices(item), item["item"]


def test_choice_keys_are_balanced(items):
    keys = Counter(item["answer"] for item in filter(get_choices, items))
    assert max(keys.values()) <= keys.total() / 3


def test_every_text_and_choice_prints_with_its_formulas_typeset(items):
    for item in items:
        for text in [item["text"], *get_choices(item).values()]:
            assert find_print_errors(text) == [], item["item"]
            assert to_html(text).count("<math") == text.count("$") / 2, item["item"]
