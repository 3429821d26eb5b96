"""An item as plain data, exchanged between files, the database, booklets and the printer."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from itertools import pairwise
from string import ascii_uppercase
from typing import Any

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number
from itembank.irt.base import ItemParameters
from itembank.irt.graded.links import LinkFunction
from itembank.irt.scale import MAX_LOGITS

MAX_CODE_LENGTH = 100
MAX_TOPIC_LENGTH = 200
MAX_TEXT_LENGTH = 10_000
MAX_BANK_ITEMS = 100_000
MAX_ITEM_SCORE = 20
MAX_MAGNITUDE = 1e100  # of a tolerance or an error, whose square must not overflow
DISCRIMINATION_RANGE = (0.02, 20.0)
CHOICE_LETTERS = ascii_uppercase
_IMAGE_REFERENCE = re.compile(r"\]\(\s*<?([^\s()<>]+)")


class Kind(StrEnum):
    TEXT = "text"  # answers: every accepted spelling
    NUMBER = "number"  # answers: every accepted number, each within the tolerance
    SINGLE = "single"  # answers: the right choice's letter
    MULTIPLE = "multiple"  # answers: the letters of all the right choices
    TRUE_FALSE = "true-false"  # answers: "true" or "false"; no choices
    MARKED = "marked"  # answers: notes for the teacher who marks it
    PARTS = "parts"  # answers: one for each part, in order; the score is how many are right


class Status(StrEnum):
    DRAFT = "draft"
    ACTIVE = "active"
    RETIRED = "retired"


class Provenance(StrEnum):
    GUESSED = "guessed"
    IMPORTED = "imported"
    CALIBRATED = "calibrated"


@dataclass(frozen=True)
class ItemRecord:
    """`text`, `choices` and `passage` are Markdown with $LaTeX$. Content and key may be empty.

    An image is written ![alt text](name), where the name is a key of `BankContents.images`.
    """

    code: str
    kind: Kind = Kind.TEXT
    text: str = ""
    choices: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    tolerance: float = 0.0
    passage: str = ""  # items with the same passage share it
    topic: str = ""
    tags: tuple[str, ...] = ()
    enemies: tuple[str, ...] = ()  # codes of items that must not appear with this one
    status: Status = Status.ACTIVE
    difficulty: float | None = None  # logits; of a graded item, the mean of its thresholds
    standard_error: float | None = None
    provenance: Provenance = Provenance.IMPORTED
    rubric: tuple[str, ...] = ()  # of a graded item: what earns each score, from 0 up
    discrimination: float | None = None  # its a
    thresholds: tuple[float, ...] = ()  # its b1…bm
    link: LinkFunction | None = None  # None if the file does not specify it

    @property
    def is_polytomous(self) -> bool:
        """True if it has thresholds, a rubric or parts, which require a polytomous model."""
        return bool(self.thresholds or self.rubric) or self.kind is Kind.PARTS

    @property
    def parameters(self) -> ItemParameters:
        assert self.difficulty is not None
        return ItemParameters(self.difficulty, self.thresholds, self.discrimination)

    @property
    def content_max_score(self) -> int:
        """The maximum score implied by the parts or the rubric, or 0 if there are neither."""
        return len(self.answers) if self.kind is Kind.PARTS else max(len(self.rubric) - 1, 0)

    @property
    def max_score(self) -> int:
        return len(self.thresholds) or self.content_max_score or 1

    @property
    def question(self) -> tuple[str, ...]:
        """The texts that a pupil reads, which identify duplicate questions."""
        return self.passage, self.text, *self.choices

    @property
    def texts(self) -> tuple[str, ...]:
        """Everything that is printed, for the pupil or for the marker."""
        return *self.question, *self.answers, *self.rubric

    def get_values(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def has_differences(self, other: ItemRecord, names: Iterable[str]) -> bool:
        return any(getattr(self, name) != getattr(other, name) for name in names)


ALL_FIELDS = frozenset(record_field.name for record_field in fields(ItemRecord))
# A change to any of these makes a version.
CONTENT_FIELDS = ("kind", "text", "choices", "answers", "tolerance", "passage", "rubric")
# These fields are set, preserved and cleared together.
CALIBRATION_FIELDS = frozenset(
    {"difficulty", "standard_error", "provenance", "discrimination", "thresholds", "link"}
)
NO_CALIBRATION = ItemRecord("").get_values(CALIBRATION_FIELDS)


@dataclass(frozen=True)
class BankContents:
    items: tuple[ItemRecord, ...]
    images: Mapping[str, bytes] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()  # a sentence each: what, where and why
    # The ItemRecord fields that the file has. An update keeps the rest.
    provided_fields: frozenset[str] = frozenset()


@dataclass(frozen=True)
class BankExport:
    data: bytes
    warnings: tuple[str, ...] = ()


def find_image_names(item: ItemRecord) -> set[str]:
    return {name for text in item.texts if "![" in text for name in _IMAGE_REFERENCE.findall(text)}


def validate_item_count(item_count: int, name: str) -> None:
    if item_count > MAX_BANK_ITEMS:
        message = _("{name} has over {limit:,} items, the maximum for a bank. Split it.")
        raise InputError(message.format(name=name, limit=MAX_BANK_ITEMS), code="too_many_items")


def find_item_error(item: ItemRecord) -> str | None:
    """Return why `item` is invalid, as a clause to follow its row number or code, or None."""
    error = _find_length_error(item) or _find_key_error(item)
    return error or _find_graded_error(item) or _find_range_error(item)


def _find_length_error(item: ItemRecord) -> str | None:
    if max(map(len, (item.code, *item.tags, *item.enemies))) > MAX_CODE_LENGTH:
        return _("an id or a tag is over {limit} characters long.").format(limit=MAX_CODE_LENGTH)
    if len(item.topic) > MAX_TOPIC_LENGTH:
        return _("the topic is over {limit} characters long.").format(limit=MAX_TOPIC_LENGTH)
    if max(map(len, item.texts)) > MAX_TEXT_LENGTH:
        return _("the wording is over {limit:,} characters long.").format(limit=MAX_TEXT_LENGTH)
    return None


def _find_key_error(item: ItemRecord) -> str | None:
    if item.kind in (Kind.SINGLE, Kind.MULTIPLE):
        if not 2 <= len(item.choices) <= len(CHOICE_LETTERS):
            message = _("a choice item needs from 2 to {limit} choices, and this has {count}.")
            return message.format(limit=len(CHOICE_LETTERS), count=len(item.choices))
        if not all(item.choices):
            return _("one of the choices is empty.")
        if not set(item.answers) <= set(CHOICE_LETTERS[: len(item.choices)]):
            return _("the key names none of the choices.")
        if item.kind is Kind.SINGLE and len(item.answers) > 1:
            return _("a single-choice item has one right choice, and this has several.")
    elif item.choices:
        return _("an item of the kind “{kind}” has no choices.").format(kind=item.kind)
    elif item.kind is Kind.NUMBER and not all(map(is_number, item.answers)):
        return _("the answer must be a number.")
    elif item.kind is Kind.TRUE_FALSE and item.answers not in ((), ("true",), ("false",)):
        return _("the answer must be true or false.")
    return None


def _find_graded_error(item: ItemRecord) -> str | None:
    if not item.is_polytomous and item.discrimination is None:
        return None
    if max(item.max_score, item.content_max_score) > MAX_ITEM_SCORE:
        return _("an item's highest score can be at most {limit}.").format(limit=MAX_ITEM_SCORE)
    if len(item.rubric) == 1:
        return _("a scoring guide needs a line for each score, from 0 up: at least two.")
    if item.kind is Kind.PARTS and item.rubric and len(item.rubric) != len(item.answers) + 1:
        return _("the scoring guide needs one line more than the item has parts.")
    if item.kind is Kind.PARTS and any(";" in answer for answer in item.answers):
        return _("the answer to a part cannot contain a semicolon, which separates the parts.")
    if item.discrimination is None:
        return _("an item needs both a and b1, or neither.") if item.thresholds else None
    minimum, maximum = DISCRIMINATION_RANGE
    if not minimum <= item.discrimination <= maximum:
        message = _("a must be from {minimum:g} to {maximum:g}; got {value:g}.")
        return message.format(minimum=minimum, maximum=maximum, value=item.discrimination)
    if not item.thresholds or not all(abs(value) <= MAX_LOGITS for value in item.thresholds):
        return _("the borders b1, b2… must lie within ±{limit:g}.").format(limit=MAX_LOGITS)
    if any(upper - lower < 1e-6 for lower, upper in pairwise(item.thresholds)):
        return _("each of the borders b1, b2… must be above the one before.")
    expected, actual = item.content_max_score, len(item.thresholds)
    if expected not in (0, actual) and item.provenance is not Provenance.GUESSED:
        message = _("its guide or parts need {expected} borders, and it has {actual}.")
        return message.format(expected=expected, actual=actual)
    return None


def _find_range_error(item: ItemRecord) -> str | None:
    if not 0 <= item.tolerance < MAX_MAGNITUDE:
        message = _("the tolerance must be zero or more, and under {limit:g}.")
        return message.format(limit=MAX_MAGNITUDE)
    if not abs(item.difficulty or 0) <= MAX_LOGITS:
        return _("the difficulty is beyond ±{limit:g} logits.").format(limit=MAX_LOGITS)
    if not 0 <= (item.standard_error or 0) < MAX_MAGNITUDE:
        message = _("the standard error must be zero or more, and under {limit:g}.")
        return message.format(limit=MAX_MAGNITUDE)
    return None
