"""Significance of a difference between measures. Both must come from one bank."""

from dataclasses import dataclass
from enum import IntEnum
from math import hypot

import numpy as np

from itembank.irt.base import Floats, Integers, Measures
from itembank.irt.summary import GroupSummary, compute_mean_error

CRITICAL_Z = 2  # the paper's least significant difference, in errors of the difference


class Significance(IntEnum):
    LOWER = -1
    NOT_SIGNIFICANT = 0
    HIGHER = 1


@dataclass(frozen=True)
class AbilityChanges:
    """One entry for each pupil."""

    amounts: Floats
    standard_errors: Floats
    significances: Integers


@dataclass(frozen=True)
class MeanDifference:
    amount: float
    standard_error: float

    @property
    def least_significant(self) -> float:
        return CRITICAL_Z * self.standard_error

    @property
    def significance(self) -> Significance:
        return Significance(int(np.sign(self.amount)) * (abs(self.amount) > self.least_significant))


def compute_changes(before: Measures, after: Measures) -> AbilityChanges:
    """Return `after` minus `before`, which hold the same pupils in the same order.

    An extreme score is only a bound. So a rise from a perfect score or to a zero score is never
    significant, nor is a fall from a zero score or to a perfect score.
    """
    amounts = after.abilities - before.abilities
    errors = np.hypot(before.standard_errors, after.standard_errors)
    signs = np.sign(amounts).astype(int)
    is_unbounded = (before.extremes == signs) | (after.extremes == -signs)
    is_significant = (np.abs(amounts) > CRITICAL_Z * errors) & ~is_unbounded
    return AbilityChanges(amounts, errors, signs * is_significant)


def compute_mean_change(changes: AbilityChanges) -> MeanDifference:
    return MeanDifference(
        float(changes.amounts.mean()), compute_mean_error(changes.amounts, changes.standard_errors)
    )


def compute_group_difference(group: GroupSummary, other: GroupSummary) -> MeanDifference:
    """Return the mean of `group` minus that of `other`, an independent sample."""
    return MeanDifference(group.mean - other.mean, hypot(group.mean_error, other.mean_error))
