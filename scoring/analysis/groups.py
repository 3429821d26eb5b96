"""Teaching groups within a class, and outliers."""

from math import log

import numpy as np

from itembank.irt.base import Integers, Measures
from itembank.irt.summary import summarize_measures
from scoring.analysis.bands import Z_95

MAX_GROUPS = 4  # that one teacher can run
PUPILS_PER_GROUP = 4  # on average, at least
OUTLIER_LOGITS = log(3)  # moves a success probability from 0.5 to 0.25 or 0.75


def assign_teaching_groups(measures: Measures) -> Integers:
    """Return each pupil's group index, from 0 for the lowest. Equal measures share a group.

    Uses k-means from groups of equal size. The group count is at most the number of strata.
    """
    abilities = measures.abilities
    group_count = min(
        int(summarize_measures(measures).strata), MAX_GROUPS, len(abilities) // PUPILS_PER_GROUP
    )
    cuts = np.quantile(abilities, np.arange(1, group_count) / max(group_count, 1))
    for _ in range(20):
        groups = np.searchsorted(cuts, abilities)
        sizes = np.bincount(groups)
        centres = np.bincount(groups, abilities)[sizes > 0] / sizes[sizes > 0]
        new_cuts = (centres[:-1] + centres[1:]) / 2
        if np.array_equal(new_cuts, cuts):
            break
        cuts = new_cuts
    return (np.cumsum(sizes > 0) - 1)[groups]


def find_outliers(group: Measures) -> Integers:
    """Return −1 or 1 for each pupil significantly below or above the median, and otherwise 0."""
    deviations = group.abilities - np.median(group.abilities)
    signs = np.sign(deviations).astype(int)
    # An extreme score is a bound, so its error cannot bring it closer to the median.
    margins = np.where(group.extremes == signs, 0, Z_95 * group.standard_errors)
    return signs * (np.abs(deviations) > np.maximum(OUTLIER_LOGITS, margins))
