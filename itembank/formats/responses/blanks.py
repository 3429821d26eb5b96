"""Resolve empty cells to skipped (scored as wrong) or not taken."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from itembank.irt.base import NOT_TAKEN, Integers

BLANK = -2  # in a matrix of marks, beside 1, 0 and NOT_TAKEN: an unresolved empty cell
UNSTATED = 0  # in a column of positions, which count from 1


class BlankPolicy(StrEnum):
    WRONG = "wrong"
    NOT_TAKEN = "not-taken"


@dataclass(frozen=True)
class ResolvedBlanks:
    """Every field except `item_scores` has shape (persons,)."""

    item_scores: NDArray[np.int8]  # (persons, items): 1, 0 or NOT_TAKEN
    easiest: Integers  # as stated, else the first answer's position; UNSTATED with no answer
    hardest: Integers
    skipped_counts: Integers  # blanks that were counted wrong
    outside_counts: Integers  # answers outside easiest..hardest, which were not counted


def resolve_blanks(
    marks: NDArray[np.int8],
    easiest: Integers | None = None,
    hardest: Integers | None = None,
    *,
    has_segments: bool,
    blank_policy: BlankPolicy | None = None,
) -> ResolvedBlanks:
    """Return item scores for `marks`, which has shape (persons, items) in booklet order.

    Blanks from `easiest` to `hardest` are wrong. With `has_segments`, so are blanks between a
    person's first and last answers. Other blanks are not taken. `blank_policy` overrides both, but
    items outside stated bounds never count, and a person with no answer or bounds is absent.
    """
    person_count, item_count = marks.shape
    unstated = np.full(person_count, UNSTATED)
    easiest = unstated if easiest is None else easiest
    hardest = unstated if hardest is None else hardest
    is_answered = marks >= 0
    has_bounds = (easiest != UNSTATED) | (hardest != UNSTATED)
    is_present = is_answered.any(axis=1)
    # A single bound with no answers defines a segment of one item.
    first = np.where(is_present, is_answered.argmax(axis=1) + 1, hardest)
    last = np.where(is_present, item_count - is_answered[:, ::-1].argmax(axis=1), easiest)
    first = np.where(easiest != UNSTATED, easiest, first)
    last = np.where(hardest != UNSTATED, hardest, last)

    scores = np.maximum(marks, NOT_TAKEN)
    skipped_counts = outside_counts = np.zeros(person_count, dtype=np.intp)
    if has_segments or blank_policy is BlankPolicy.WRONG or has_bounds.any():
        positions = np.arange(1, item_count + 1)
        is_inside = (positions >= first[:, None]) & (positions <= last[:, None])
        is_outside = has_bounds[:, None] & ~is_inside
        outside_counts = (is_answered & is_outside).sum(axis=1)
        scores[is_outside] = NOT_TAKEN
        if blank_policy is not BlankPolicy.NOT_TAKEN:
            if blank_policy is BlankPolicy.WRONG:
                is_skipped = (is_present | has_bounds)[:, None] & ~is_outside
            else:
                is_skipped = is_inside & (has_bounds | has_segments)[:, None]
            is_skipped &= marks == BLANK
            scores[is_skipped] = 0
            skipped_counts = is_skipped.sum(axis=1)
    return ResolvedBlanks(scores, first, last, skipped_counts, outside_counts)
