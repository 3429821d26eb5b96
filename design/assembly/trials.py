"""Positions of trial items in a booklet. They are lettered and unscored."""

from collections.abc import Sequence

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt.base import Floats
from itembank.records import ItemRecord

MAX_TRIAL_ITEMS = 26


def compute_trial_positions(
    trials: Sequence[ItemRecord], items: Sequence[ItemRecord], difficulties: Floats
) -> list[int]:
    """Return the position that each of `trials` follows.

    An item with a difficulty is inserted in order. The others are evenly spaced over the middle
    half, which most pupils reach. No trial item is inserted inside a passage.
    """
    _validate_trials(trials, items)
    slot_count = sum(trial.difficulty is None for trial in trials)
    fractions = iter(0.25 + 0.5 * (np.arange(slot_count) + 0.5) / max(slot_count, 1))
    passages = [item.passage for item in items]
    positions = []
    for trial in trials:
        if trial.difficulty is None:
            position = round(len(items) * next(fractions))
        else:
            position = int((difficulties <= trial.difficulty).sum())
        while 0 < position < len(items) and passages[position] == passages[position - 1] != "":
            position += 1
        positions.append(position)
    return positions


def _validate_trials(trials: Sequence[ItemRecord], items: Sequence[ItemRecord]) -> None:
    if len(trials) > MAX_TRIAL_ITEMS:
        message = _("A booklet takes at most {maximum} trial items; got {count}.")
        message = message.format(maximum=MAX_TRIAL_ITEMS, count=len(trials))
        raise InputError(message, "trials", code="too_many_trial_items")
    for trial in trials:
        for item in (*items, *trials):
            if item is not trial and (item.code in trial.enemies or trial.code in item.enemies):
                message = _("Trial item {trial} must not appear with {code}. Leave one out.")
                message = message.format(trial=trial.code, code=item.code)
                raise InputError(message, "trials", code="trial_enemy_conflict")
