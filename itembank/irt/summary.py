"""A group's mean, and its SD corrected for measurement error."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from itembank.irt.base import ExtremeScore, Floats, Measures


@dataclass(frozen=True)
class GroupSummary:
    person_count: int
    mean: float
    mean_error: float
    observed_sd: float
    rms_error: float  # the root mean square SEM
    zero_score_count: int
    perfect_score_count: int

    @property
    def extreme_count(self) -> int:
        return self.zero_score_count + self.perfect_score_count

    @property
    def sd(self) -> float:
        """The SD with error variance removed."""
        return sqrt(max(self.observed_sd**2 - self.rms_error**2, 0))

    @property
    def target_sd(self) -> float:
        """The SD for designing the next test. An SD below `rms_error` cannot be resolved."""
        return max(self.sd, self.rms_error)

    @property
    def reliability(self) -> float | None:
        """The proportion of the observed variance that is not error."""
        return (self.sd / self.observed_sd) ** 2 if self.observed_sd > 1e-9 else None

    @property
    def strata(self) -> float:
        """The number of levels three SEMs apart: (4G + 1) / 3, where G is the separation."""
        return (4 * self.sd / self.rms_error + 1) / 3


def summarize_measures(measures: Measures) -> GroupSummary:
    """Summarize `measures`, which must not be empty.

    Extreme scores count at their bounds, since excluding them would truncate the distribution.
    Their SEM comes from the 0.3 adjustment and far exceeds their variation, so `rms_error` excludes
    them: subtracting it would remove true variance.
    """
    abilities, errors = measures.abilities, measures.standard_errors
    is_non_extreme = measures.extremes == ExtremeScore.NONE
    return GroupSummary(
        person_count=len(abilities),
        mean=float(abilities.mean()),
        mean_error=compute_mean_error(abilities, errors),
        observed_sd=_compute_sd(abilities),
        rms_error=sqrt(np.mean((errors[is_non_extreme] if is_non_extreme.any() else errors) ** 2)),
        zero_score_count=int(np.sum(measures.extremes == ExtremeScore.ZERO)),
        perfect_score_count=int(np.sum(measures.extremes == ExtremeScore.PERFECT)),
    )


def compute_mean_error(values: Floats, errors: Floats) -> float:
    """Return SD / √n, with the SD at least the RMS of `errors`, as few `values` may coincide."""
    return max(_compute_sd(values), sqrt(np.mean(errors**2))) / sqrt(len(values))


def _compute_sd(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else 0.0
