"""Provisional difficulties from an item order and expected proportions correct."""

from collections.abc import Mapping

import numpy as np

from itembank.irt.base import Floats
from itembank.irt.rasch.model import compute_logistic

DEFAULT_SD = 1.0  # logits: the SD of one class
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(61)


def solve_difficulty(proportion: float, sd: float = DEFAULT_SD) -> float:
    """Return the difficulty whose mean success probability over N(0, `sd`²) is `proportion`.

    The plain logit of `proportion` would shrink the scale. Newton's method starts from the
    approximation √(1 + S²/2.9)·ln((1 − p)/p).
    """
    weights = _WEIGHTS / _WEIGHTS.sum()
    difficulty = np.sqrt(1 + sd**2 / 2.9) * np.log((1 - proportion) / proportion)
    for _ in range(6):
        p = compute_logistic(sd * _NODES - difficulty)
        difficulty += (weights @ p - proportion) / (weights @ (p * (1 - p)))
    return float(difficulty)


def interpolate_difficulties(
    item_count: int, proportions: Mapping[int, float], sd: float
) -> Floats:
    """Return increasing difficulties, relative to the class mean.

    `proportions` is by item index, and includes the first and the last. The rest are interpolated.
    """
    indexes = sorted(proportions)
    difficulties = [solve_difficulty(proportions[index], sd) for index in indexes]
    return np.interp(np.arange(item_count), indexes, difficulties)
