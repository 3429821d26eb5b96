"""Check our marks against quiz grades, where the file gives no weights and no partial credit."""

from dataclasses import dataclass

import numpy as np

from itembank.formats.moodle_reports import GradeColumn
from itembank.irt.base import Floats, Integers

MAX_PARTIAL_CREDIT = 0.9
MIN_RELATIVE_WEIGHT = 0.1  # of the mean weight; at 0, any wrong key would fit
_EPSILON = 1e-6


@dataclass(frozen=True)
class CreditBounds:
    """Bounds, of shape (attempts, slots), on the fraction of its weight that a response earned."""

    lower: Floats
    upper: Floats
    wrong_answer_ids: Integers  # equal for equal wrong answers to one item; otherwise 0


@dataclass(frozen=True)
class GradeFit:
    mismatches: list[int]  # indexes of the attempts whose grades our marks cannot explain
    is_weighted: bool


def fit_grades(credits: CreditBounds, grades: Floats, grade: GradeColumn) -> GradeFit:
    """`grades` has an entry for each attempt, which is NaN if it is not graded yet."""
    slot_count = credits.lower.shape[1]
    scores = grades * slot_count / grade.maximum
    tolerance = grade.rounding_error * slot_count / grade.maximum + _EPSILON
    # With equal weights, a different key moves a score by whole questions. A surplus of less
    # than one question is evidence that one of that attempt's wrong answers earns partial credit.
    is_fractional = np.abs(scores - scores.round()) > tolerance
    surplus = scores - credits.upper.sum(axis=1)
    is_evidence = is_fractional & (surplus > 0) & (surplus < 1)
    ids = credits.wrong_answer_ids
    may_earn = (ids > 0) & np.isin(ids, ids[is_evidence])
    upper = np.maximum(credits.upper, may_earn * MAX_PARTIAL_CREDIT)
    too_low = scores < credits.lower.sum(axis=1) - tolerance
    mismatches = np.flatnonzero(too_low | (scores > upper.sum(axis=1) + tolerance)).tolist()
    if not mismatches:
        return GradeFit([], is_weighted=False)
    graded = np.flatnonzero(~np.isnan(scores))
    residuals = _fit_weights(
        credits.lower[graded], credits.upper[graded], scores[graded], tolerance
    )
    weighted_mismatches = graded[residuals > _EPSILON].tolist()
    if weighted_mismatches and not is_fractional.any():
        return GradeFit(mismatches, is_weighted=False)
    return GradeFit(weighted_mismatches, is_weighted=True)


def _fit_weights(lower: Floats, upper: Floats, scores: Floats, tolerance: float) -> Floats:
    """Each attempt's residual under the slot weights, of mean 1, that minimise their sum."""
    from scipy import optimize, sparse  # slow to import, and rarely needed

    attempt_count, slot_count = lower.shape
    slack = -sparse.eye_array(attempt_count)
    is_residual = np.repeat([0.0, 1.0], [slot_count, attempt_count])
    solution = optimize.linprog(
        is_residual,
        A_ub=sparse.block_array([[lower, slack], [-upper, slack]]),
        b_ub=np.concatenate([scores, -scores]) + tolerance,
        A_eq=[1 - is_residual],
        b_eq=[slot_count],
        bounds=[(MIN_RELATIVE_WEIGHT, None)] * slot_count + [(0, None)] * attempt_count,
    )
    return np.asarray(solution.x)[slot_count:]
