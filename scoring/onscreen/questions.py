"""Rendering an item, without its key, for a pupil's browser, and parsing the answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from string import ascii_lowercase

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.markup.html import to_html
from itembank.marking import PART_SEPARATOR, can_mark, is_numeric_answer
from itembank.records import CHOICE_LETTERS, ItemRecord, Kind
from scoring.models import TestAttempt

MAX_ANSWER_LENGTH = 200  # characters
MAX_ESSAY_LENGTH = 5000  # for a teacher to mark


@dataclass(frozen=True)
class AnswerOption:
    value: str
    letter: str
    text: str
    is_selected: bool


@dataclass(frozen=True)
class ScreenQuestion:
    label: str
    passage: SafeString
    text: SafeString
    options: Sequence[AnswerOption]
    is_multiple_choice: bool
    inputs: Sequence[tuple[str, str]]  # part name, current value
    is_numeric: bool
    is_essay: bool
    max_length: int


def build_question(
    attempt: TestAttempt, label: str, item: ItemRecord, raw_values: Sequence[str]
) -> ScreenQuestion:
    def render_html(text: str) -> SafeString:
        html = to_html(text, lambda name: reverse("take-picture", args=[attempt.token, name]))
        return mark_safe(html)

    options = [
        AnswerOption(letter, letter, render_html(choice), letter in raw_values)
        for letter, choice in zip(CHOICE_LETTERS, item.choices, strict=False)
    ]
    if item.kind is Kind.TRUE_FALSE:
        captions = {"true": _("True"), "false": _("False")}
        options = [AnswerOption(key, "", text, key in raw_values) for key, text in captions.items()]
    input_count = 0 if options else _count_inputs(item)
    values = chain(raw_values, repeat(""))
    return ScreenQuestion(
        label,
        render_html(item.passage),
        render_html(item.text),
        options,
        item.kind is Kind.MULTIPLE,
        list(zip(_get_part_names(item.text, input_count), values, strict=False)),
        item.kind is Kind.NUMBER,
        _is_essay(item),
        _get_max_length(item),
    )


def parse_answer(item: ItemRecord, raw_values: Sequence[str]) -> str:
    """Return the answer to store for the form's `raw_values`, or "" if all are empty."""
    texts = [text.replace("\0", "").replace("\r\n", "\n").strip() for text in raw_values]
    if any(len(text) > _get_max_length(item) for text in texts):
        message = _("That answer is too long. It can have {maximum} characters.")
        raise InputError(message.format(maximum=_get_max_length(item)), code="too_long")
    if item.choices or item.kind is Kind.TRUE_FALSE:
        option_values = list(CHOICE_LETTERS[: len(item.choices)]) or ["true", "false"]
        return ", ".join(value for value in option_values if value in texts)
    texts = texts[: _count_inputs(item)]
    # "3 slices" would be marked wrong, and the pupil would never know why.
    message = _("“{answer}” is not just a number. Use digits, and leave out words and units.")
    for text, is_numeric in zip(texts, _get_numeric_flags(item), strict=False):
        if is_numeric and text and not is_numeric_answer(text):
            raise InputError(message.format(answer=text[:40]), code="not_a_number")
    if item.kind is Kind.PARTS and any(texts):
        return f"{PART_SEPARATOR} ".join(text.replace(PART_SEPARATOR, ",") for text in texts)
    return "".join(texts)


def split_answer(item: ItemRecord, answer: str) -> list[str]:
    if item.kind is Kind.PARTS:
        return [part.strip() for part in answer.split(PART_SEPARATOR)]
    return answer.split(", ") if item.choices else [answer]


def _get_part_names(text: str, input_count: int) -> list[str]:
    """Return (a), (b)… if `text` contains those labels, and otherwise 1, 2…"""
    letters = ascii_lowercase[:input_count]
    if all(re.search(rf"(?<![^\s(*]){letter}\)", text) for letter in letters):
        return [f"({letter})" for letter in letters]
    return [str(number + 1) for number in range(input_count)]


def _get_numeric_flags(item: ItemRecord) -> list[bool]:
    """Return, for each input, whether it is marked as a number."""
    if item.kind is Kind.PARTS:
        return [is_numeric_answer(key) for key in item.answers]
    return [item.kind is Kind.NUMBER and can_mark(item)]


def _count_inputs(item: ItemRecord) -> int:
    return max(len(item.answers), 1) if item.kind is Kind.PARTS else 1


def _is_essay(item: ItemRecord) -> bool:
    return not can_mark(item) and item.kind is not Kind.NUMBER


def _get_max_length(item: ItemRecord) -> int:
    return MAX_ESSAY_LENGTH if _is_essay(item) else MAX_ANSWER_LENGTH
