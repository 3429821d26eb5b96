"""The information lost by dichotomizing each item at one threshold (Samejima's Figure 1)."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from itembank.irt.base import Integers
from itembank.irt.graded.model import Graded


@dataclass(frozen=True)
class Dichotomization:
    thresholds: Integers  # by item, the lowest score that counts as correct
    model: Graded
    information: float  # the mean over the interval
    information_loss: float  # a proportion of `graded_information`

    @property
    def standard_error(self) -> float:
        return 1 / math.sqrt(self.information)


@dataclass(frozen=True)
class DichotomizationRange:
    best: Dichotomization
    worst: Dichotomization
    graded_information: float
    combination_count: int


@lru_cache(maxsize=8)
def compare_dichotomizations(model: Graded, low: float, high: float) -> DichotomizationRange:
    """Return the extremes of mean information on [`low`, `high`], which may be one point.

    Information is additive, so each item's threshold is selected independently.
    """
    abilities = low + (high - low) * (np.arange(50) + 0.5) / 50
    by_threshold = np.exp(model.compute_log_threshold_information(abilities)).mean(axis=0) + 1e-300
    graded_information = float(model.compute_information(abilities).mean(axis=0).sum())

    def build_dichotomization(indexes: Integers) -> Dichotomization:
        information = float(by_threshold[np.arange(len(model)), indexes].sum())
        loss = max(1 - information / graded_information, 0)
        return Dichotomization(indexes + 1, model.dichotomize_items(indexes + 1), information, loss)

    masked = np.where(np.isfinite(model.thresholds), by_threshold, np.inf)
    best, worst = map(build_dichotomization, (by_threshold.argmax(axis=1), masked.argmin(axis=1)))
    combination_count = math.prod(model.max_scores.tolist())
    return DichotomizationRange(best, worst, graded_information, combination_count)
