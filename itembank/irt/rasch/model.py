"""The Rasch model (Wright & Douglas, eq. 1) and measures under it (eq. 3 and 4)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt import base
from itembank.irt.base import NOT_TAKEN, Estimator, Floats, Integers, Measures, ResponseModel
from itembank.irt.scale import RASCH_UNITS

EXTREME_ADJUSTMENT = 0.3  # a zero score is solved as 0.3 and a perfect one as n − 0.3
GRID_STEP = 1 / 16  # logits; a cubic through four such nodes errs by under 1e-5


@dataclass(frozen=True)
class _ItemRanges:
    """Each case's items as contiguous ranges, so that a range's sum is one subtraction."""

    case_indexes: Integers  # by range
    starts: Integers
    stops: Integers  # exclusive
    case_count: int

    @property
    def lengths(self) -> Floats:
        return self._sum_by_case(self.stops - self.starts)

    def build_range_sum(self, table: Floats) -> Callable[[Integers], Floats]:
        """Return a function that sums `table` (grid, items) over each case's items at its node."""
        cumulative = np.pad(table.cumsum(axis=1), ((0, 0), (1, 0)))

        def sum_at_nodes(nodes: Integers) -> Floats:
            rows = (nodes * cumulative.shape[1]).take(self.case_indexes)
            sums = cumulative.take(rows + self.stops) - cumulative.take(rows + self.starts)
            return self._sum_by_case(sums)

        return sum_at_nodes

    def _sum_by_case(self, values: Floats | Integers) -> Floats:
        return np.bincount(self.case_indexes, values, self.case_count).astype(float, copy=False)


def validate_dichotomous_scores(item_scores: Integers, field: str | None = None) -> None:
    if item_scores.min(initial=0) < NOT_TAKEN or item_scores.max(initial=0) > 1:
        score = item_scores[(item_scores < NOT_TAKEN) | (item_scores > 1)][0]
        message = _("A Rasch item score must be 0 or 1; got {score}.").format(score=score)
        raise InputError(message, field, code="score_out_of_range")


def compute_logistic(x: ArrayLike) -> Floats:
    return 1 / (1 + np.exp(-np.asarray(x, dtype=float)))


@dataclass(frozen=True, eq=False)
class Rasch(ResponseModel):
    name = "rasch"
    units = RASCH_UNITS
    estimators = (Estimator.ML, Estimator.WARM)
    is_polytomous = False
    has_sufficient_total = True
    has_discrimination = False
    supports_uniform_design = True

    difficulties: Floats

    @classmethod
    def from_parameters(cls, parameters: Sequence[base.ItemParameters], link: str | None) -> Self:
        return cls(np.array([item.location for item in parameters], dtype=float))

    @property
    def locations(self) -> Floats:
        return self.difficulties

    @property
    def max_scores(self) -> Integers:
        return np.ones(len(self.difficulties), dtype=np.intp)

    @property
    def threshold_ranges(self) -> tuple[Floats, Floats]:
        return self.difficulties, self.difficulties

    def select_items(self, indices: base.ItemIndices) -> Self:
        return type(self)(self.difficulties[indices])

    def compute_log_likelihoods(self, abilities: ArrayLike) -> tuple[Floats, Floats]:
        signs = np.array([-1.0, 1.0])
        logits = np.subtract.outer(np.asarray(abilities), self.difficulties)[..., None] * signs
        log_probabilities = -np.logaddexp(0, -logits)
        return log_probabilities, signs * np.exp(log_probabilities[..., ::-1])

    def compute_expected_scores(self, abilities: ArrayLike) -> Floats:
        return compute_logistic(np.subtract.outer(np.asarray(abilities), self.difficulties))

    def compute_information(self, abilities: ArrayLike) -> Floats:
        # p(1 − p), in a form that does not round to zero far above an item.
        return 0.25 / np.cosh(np.subtract.outer(np.asarray(abilities), self.difficulties) / 2) ** 2

    def estimate_abilities(
        self, item_scores: Integers, estimator: Estimator = Estimator.ML
    ) -> Measures:
        validate_dichotomous_scores(item_scores, "items")
        is_taken = item_scores != NOT_TAKEN
        scores = (item_scores == 1).sum(axis=1)
        # Persons with the same items and score have the same measure: solve each case once.
        score_bytes = scores.astype(np.uint16)[:, None].view(np.uint8)
        packed = np.column_stack([np.packbits(is_taken, axis=1), score_bytes])
        first, case_indexes, _counts = base.find_unique_rows(packed)
        edges = np.diff(is_taken[first], axis=1, prepend=False, append=False)
        range_cases, columns = np.divmod(np.flatnonzero(edges), edges.shape[1])
        ranges = _ItemRanges(range_cases[::2], columns[::2], columns[1::2], len(first))
        return self._solve_abilities(ranges, scores[first], estimator, case_indexes)

    def estimate_from_totals(
        self,
        easiest: ArrayLike,
        hardest: ArrayLike,
        scores: ArrayLike,
        estimator: Estimator = Estimator.ML,
    ) -> Measures:
        shape = (len(self.difficulties) + 1,) * 3
        triples = np.ravel_multi_index(tuple(np.atleast_1d(easiest, hardest, scores)), shape)
        cases, case_indexes = np.unique(triples, return_inverse=True)
        first, last, case_scores = np.unravel_index(cases, shape)
        ranges = _ItemRanges(np.arange(len(cases)), first - 1, last, len(cases))
        return self._solve_abilities(ranges, case_scores, estimator, case_indexes)

    def _solve_abilities(
        self, ranges: _ItemRanges, scores: Integers, estimator: Estimator, case_indexes: Integers
    ) -> Measures:
        """Tabulate the item curves once, bisect each case on the table, then interpolate.

        Unlike Newton's method, bisection cannot overshoot in a gap between items.
        """
        if estimator not in self.estimators:
            message = _("EAP is for graded items. Choose ML or Warm.")
            raise InputError(message, field="estimator", code="unsupported_estimator")
        margin = np.log(len(self.difficulties) / EXTREME_ADJUSTMENT) + 1
        low, high = self.difficulties.min() - margin, self.difficulties.max() + margin
        grid = np.arange(low, high, GRID_STEP)
        p, item_information = self.compute_expected_scores(grid), self.compute_information(grid)
        sum_expected, sum_information = map(ranges.build_range_sum, (p, item_information))
        lengths = ranges.lengths

        def get_information(nodes: Integers) -> Floats:
            return np.maximum(sum_information(nodes), 1e-12)

        if estimator is Estimator.WARM:
            sum_slope = ranges.build_range_sum(item_information * (1 - 2 * p))

            def compute_residual(nodes: Integers) -> Floats:
                return sum_expected(nodes) - scores - sum_slope(nodes) / get_information(nodes) / 2
        else:
            adjusted_scores = np.clip(scores, EXTREME_ADJUSTMENT, lengths - EXTREME_ADJUSTMENT)

            def compute_residual(nodes: Integers) -> Floats:
                return sum_expected(nodes) - adjusted_scores

        below = np.ones(len(scores), dtype=np.intp)  # the last node with a negative residual
        for power in reversed(range(len(grid).bit_length())):
            trial = np.minimum(below + 2**power, len(grid) - 3)
            below = np.where(compute_residual(trial) < 0, trial, below)

        neighbours = [below + offset for offset in (-1, 0, 1, 2)]
        residuals = [compute_residual(nodes) for nodes in neighbours]
        interpolate_residual = _fit_cubic(*residuals)
        slope = np.maximum(residuals[2] - residuals[1], 1e-300)
        step = np.zeros(len(scores))
        for _iteration in range(4):
            step = np.clip(step - interpolate_residual(step) / slope, 0, 1)
        log_information = _fit_cubic(*np.log([get_information(nodes) for nodes in neighbours]))
        return Measures(
            abilities=(grid[below] + step * GRID_STEP)[case_indexes],
            standard_errors=np.exp(-log_information(step) / 2)[case_indexes],
            extremes=((scores == lengths).astype(np.int8) - (scores == 0))[case_indexes],
        )


def _fit_cubic(y0: Floats, y1: Floats, y2: Floats, y3: Floats) -> Callable[[Floats], Floats]:
    """Return the cubic through `y0`…`y3` at −1, 0, 1 and 2."""
    quadratic: Floats = (y0 + y2) / 2 - y1
    cubic: Floats = (y3 - y0) / 6 + (y1 - y2) / 2
    linear: Floats = y2 - y1 - quadratic - cubic

    def evaluate_cubic(step: Floats) -> Floats:
        inner: Floats = quadratic + step * cubic  # Horner's rule; nested, it takes mypy minutes
        outer: Floats = linear + step * inner
        return y1 + step * outer

    return evaluate_cubic
