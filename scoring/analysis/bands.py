"""A measure's 95% confidence interval, and its probability of exceeding a cut."""

from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np
from numpy.typing import ArrayLike

from itembank.irt.base import ExtremeScore, Floats, Measures

Z_95 = 1.96  # standard errors on each side of a 95% interval


@dataclass(frozen=True)
class ConfidenceIntervals:
    """The lower bound is -inf for a zero score, and the upper bound inf for a perfect one."""

    lower_bounds: Floats
    upper_bounds: Floats


def compute_confidence_intervals(measures: Measures) -> ConfidenceIntervals:
    margins = Z_95 * measures.standard_errors
    return ConfidenceIntervals(
        np.where(measures.extremes == ExtremeScore.ZERO, -np.inf, measures.abilities - margins),
        np.where(measures.extremes == ExtremeScore.PERFECT, np.inf, measures.abilities + margins),
    )


def compute_probabilities_above(measures: Measures, cuts: ArrayLike) -> Floats:
    """Return P(ability > cut), of shape (persons, cuts), assuming normal errors."""
    z = np.subtract.outer(measures.abilities, np.asarray(cuts)) / measures.standard_errors[:, None]
    return np.vectorize(erfc, otypes=[float])(-z / sqrt(2)) / 2


def select_measures(measures: Measures, rows: ArrayLike) -> Measures:
    indices = np.asarray(rows, dtype=np.intp)
    return Measures(
        measures.abilities[indices], measures.standard_errors[indices], measures.extremes[indices]
    )
