"""A booklet's mark scheme, and the parsing of marks and answers in cells."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np

from design.planning.stopping import StoppingRule
from itembank.formats.responses.blanks import BLANK
from itembank.formats.responses.marks import NA_VALUES, normalize_code
from itembank.graded_items import build_item_model
from itembank.irt.base import Floats, ResponseModel
from itembank.marking import can_mark, score_answer
from itembank.records import ItemRecord, Kind

SKIPPED = frozenset({"", "-", "–", "—", ".", *NA_VALUES})
CANNOT_DO = frozenset({"x", "×", "can't do", "can’t do", "cant do"})  # tried, and wrong
MANUAL_MARKS = {"✓": 1, "✔": 1, "✗": 0, "✘": 0}  # a mark even among answers
_MARKS = {
    **dict.fromkeys(("+", "true", "right", "correct"), 1),
    **dict.fromkeys(("false", "wrong", "incorrect", *CANNOT_DO), 0),
    **dict.fromkeys(SKIPPED, BLANK),
    **MANUAL_MARKS,
}


@dataclass(frozen=True)
class SchemeTrialItem:
    letter: str
    follows: int  # the position of the numbered item before it
    item: ItemRecord


@dataclass(frozen=True)
class MarkScheme:
    items: Sequence[ItemRecord]  # in booklet order, with one edition's keys and difficulties
    fixed: bool  # every pupil takes every item
    rule: StoppingRule | None = None
    trials: Sequence[SchemeTrialItem] = ()

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def difficulties(self) -> Floats:
        return np.array([item.difficulty for item in self.items], dtype=float)

    @cached_property
    def model(self) -> ResponseModel:
        return build_item_model(self.items)

    @cached_property
    def has_multidigit_scores(self) -> bool:
        """True if a maximum score exceeds 9, so that typed scores need separators."""
        return any(item.max_score > 9 for item in self.items_by_label.values())

    @cached_property
    def guessing_probabilities(self) -> Floats:
        return np.array([_get_guessing_probability(item) for item in self.items])

    @cached_property
    def items_by_label(self) -> Mapping[str, ItemRecord]:
        """Numbered and lettered items under their printed labels, in printed order."""
        entries = [(position, str(position), item) for position, item in enumerate(self.items, 1)]
        entries += [(trial.follows, trial.letter, trial.item) for trial in self.trials]
        # The sort is stable, so trial items stay after the numbered item that they follow.
        return {label: item for _position, label, item in sorted(entries, key=itemgetter(0))}


def _get_guessing_probability(item: ItemRecord) -> float:
    if item.kind is Kind.TRUE_FALSE:
        return 0.5
    return 1 / len(item.choices) if item.kind is Kind.SINGLE and item.choices else 0.0


def read_mark(cell: str, max_score: int = 1) -> int | None:
    """Return a score up to `max_score` (a tick is `max_score`), BLANK, or None if invalid."""
    if re.fullmatch("[0-9]{1,9}", code := normalize_code(cell)):
        return int(code) if int(code) <= max_score else None
    return max_score if (mark := _MARKS.get(code)) == 1 else mark


def read_answer(item: ItemRecord, cell: str) -> tuple[int | None, str | None]:
    """Return the mark and the answer to store. If `item` has no key, `cell` is read as a mark."""
    if cell in MANUAL_MARKS or not can_mark(item):
        return read_mark(cell, item.max_score), None
    if score := score_answer(item, cell):  # first, since the key may be "x" or "-"
        return score, cell
    return (BLANK, "") if cell.casefold() in SKIPPED else (0, cell)
