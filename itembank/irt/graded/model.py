"""Samejima's graded response model, and measures from patterns of item scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from itembank.irt import base
from itembank.irt.base import NOT_TAKEN, Estimator, Floats, Integers, Measures, ResponseModel
from itembank.irt.graded.links import CategoryTerms, LinkFunction
from itembank.irt.graded.patterns import ResponsePatterns, find_decreasing_roots
from itembank.irt.rasch.model import EXTREME_ADJUSTMENT
from itembank.irt.scale import Unit

MIN_BATCH_ITEMS = 100
CELL_BATCH_SIZE = 200_000
MIN_INFORMATION = 1e-12
PRIOR_NODES = np.linspace(-8, 8, 321)


@dataclass(frozen=True, eq=False)
class Graded(ResponseModel):
    """P(score ≥ k) = F(a·(θ − b_k)). θ is not in logits."""

    name = "graded"
    units = (Unit.THETA,)
    estimators = tuple(Estimator)
    is_polytomous = True
    has_sufficient_total = False
    has_discrimination = True
    supports_uniform_design = False

    discriminations: Floats  # (items,)
    thresholds: Floats  # (items, max score), increasing; padded with +∞
    link: LinkFunction = LinkFunction.LOGISTIC

    @classmethod
    def from_thresholds(
        cls, discriminations: ArrayLike, thresholds: Sequence[Sequence[float]], link: LinkFunction
    ) -> Self:
        """Build a model from `thresholds` whose rows may differ in length."""
        width = max(map(len, thresholds), default=1)
        padded = [[*row, *[np.inf] * (width - len(row))] for row in thresholds]
        return cls(np.array(discriminations, float), np.array(padded).reshape(-1, width), link)

    @classmethod
    def from_parameters(cls, parameters: Sequence[base.ItemParameters], link: str | None) -> Self:
        discriminations = np.array([item.discrimination for item in parameters], dtype=float)
        thresholds = [item.thresholds for item in parameters]
        return cls.from_thresholds(discriminations, thresholds, LinkFunction(link or "logistic"))

    def select_items(self, indices: base.ItemIndices) -> Self:
        return type(self)(self.discriminations[indices], self.thresholds[indices], self.link)

    def get_item_thresholds(self, item: int) -> tuple[float, ...]:
        return tuple(self.thresholds[item, : self.max_scores[item]].tolist())

    @cached_property
    def max_scores(self) -> Integers:
        return np.isfinite(self.thresholds).sum(axis=1)

    @cached_property
    def category_bounds(self) -> Floats:
        """`thresholds` between −∞ and +∞. Score k lies between columns k and k + 1."""
        return np.pad(self.thresholds, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))

    @property
    def locations(self) -> Floats:
        """The mean of each item's thresholds."""
        return self.thresholds.mean(axis=1, where=np.isfinite(self.thresholds))

    @property
    def threshold_ranges(self) -> tuple[Floats, Floats]:
        return self.thresholds[:, 0], self.category_bounds[np.arange(len(self)), self.max_scores]

    def compute_cumulative_probabilities(self, abilities: ArrayLike) -> Floats:
        """Return P(score ≥ k) for k ≥ 1, with shape (abilities, items, thresholds)."""
        return np.exp(self.link.compute_log_cdf(self._compute_deviates(abilities)[..., 1:-1]))

    def compute_category_terms(self, abilities: ArrayLike) -> CategoryTerms:
        """Return terms of shape (abilities, items, scores)."""
        deviates = self._compute_deviates(abilities)
        return CategoryTerms.from_deviates(self.link, deviates[..., :-1], deviates[..., 1:])

    def compute_log_likelihoods(self, abilities: ArrayLike) -> tuple[Floats, Floats]:
        terms = self.compute_category_terms(abilities)
        return terms.log_probability, self.discriminations[:, None] * terms.basic_function

    def compute_expected_scores(self, abilities: ArrayLike) -> Floats:
        return self.compute_cumulative_probabilities(abilities).sum(axis=-1)

    def compute_information(self, abilities: ArrayLike) -> Floats:
        """Eq. 2-9. A large bank is split in halves, to bound the memory of temporary arrays."""
        cell_count = np.size(abilities) * self.category_bounds.size
        if len(self) > MIN_BATCH_ITEMS and cell_count > CELL_BATCH_SIZE:
            halves = map(self.select_items, (np.s_[: len(self) // 2], np.s_[len(self) // 2 :]))
            return np.concatenate([half.compute_information(abilities) for half in halves], axis=-1)
        terms = self.compute_category_terms(abilities)
        unit_information = (terms.basic_function**2 * terms.probability).sum(axis=-1)
        return self.discriminations**2 * unit_information + 1e-300

    def compute_log_information(self, abilities: ArrayLike) -> Floats:
        if self.thresholds.shape[1] == 1:  # faster, and does not underflow
            return self.compute_log_threshold_information(abilities)[..., 0]
        return super().compute_log_information(abilities)

    def compute_log_threshold_information(self, abilities: ArrayLike) -> Floats:
        """Return the log information of each item dichotomized at each threshold.

        The shape is (abilities, items, thresholds), with −∞ where an item has no such threshold.
        """
        at_slope_1 = self.link.compute_log_information(self._compute_deviates(abilities)[..., 1:-1])
        return at_slope_1 + 2 * np.log(self.discriminations)[:, None]

    def dichotomize_items(self, thresholds: Integers) -> Graded:
        """Return a model in which each item keeps one threshold. `thresholds` count from 1."""
        selected = self.category_bounds[np.arange(len(self)), thresholds]
        return Graded(self.discriminations, selected[:, None], self.link)

    def simulate_scores(self, abilities: Floats, rng: np.random.Generator) -> Integers:
        """Return random scores of shape (persons, items) for persons with `abilities`."""
        draw = rng.normal if self.link is LinkFunction.NORMAL else rng.logistic
        latent = abilities[:, None] + draw(size=(len(abilities), len(self))) / self.discriminations
        return (latent[..., None] >= self.thresholds).sum(axis=-1, dtype=np.int8)

    def build_patterns(self, item_scores: Integers) -> ResponsePatterns:
        items, is_taken = np.arange(len(self)), item_scores != NOT_TAKEN
        return ResponsePatterns(
            self.link,
            np.broadcast_to(self.discriminations, item_scores.shape),
            np.where(is_taken, self.category_bounds[items, item_scores], -np.inf),
            np.where(is_taken, self.category_bounds[items, item_scores + 1], np.inf),
        )

    def estimate_abilities(
        self, item_scores: Integers, estimator: Estimator = Estimator.ML
    ) -> Measures:
        """The error is 1/√I at the estimate, or under EAP the posterior's SD."""
        rows = np.asarray(item_scores, dtype=np.int8)
        first_rows, case_indexes, _counts = base.find_unique_rows(rows)
        cases = rows[first_rows]
        abilities, errors = np.zeros((2, len(cases)))
        batch_size = max(1, CELL_BATCH_SIZE // self.category_bounds.size)
        for start in range(0, len(cases), batch_size):
            batch = slice(start, start + batch_size)
            abilities[batch], errors[batch] = self._estimate_batch(cases[batch], estimator)
        extremes = self.build_patterns(cases).extremes
        return Measures(abilities[case_indexes], errors[case_indexes], extremes[case_indexes])

    def _compute_deviates(self, abilities: ArrayLike) -> Floats:
        distances = np.subtract.outer(np.asarray(abilities), self.category_bounds)
        return self.discriminations[:, None] * distances

    def _estimate_batch(self, scores: Integers, estimator: Estimator) -> tuple[Floats, Floats]:
        if estimator is Estimator.EAP:
            return self._estimate_eap(scores)
        estimate = self._estimate_warm if estimator is Estimator.WARM else self._estimate_ml
        abilities = estimate(scores)
        information = self.compute_information(abilities).sum(axis=1, where=scores != NOT_TAKEN)
        return abilities, np.maximum(information, MIN_INFORMATION) ** -0.5

    def _estimate_ml(self, scores: Integers) -> Floats:
        """Return ML abilities, adjusted for patterns of all minimum or all maximum scores.

        Such a pattern has no finite estimate. It is moved 0.3 of a point on the item where that
        has least effect, so it stays beyond every other pattern. On Rasch items this is n − 0.3.
        """
        patterns = self.build_patterns(scores)
        abilities = patterns.estimate_ml()
        is_extreme = np.isinf(abilities)
        signs = patterns.extremes[is_extreme]
        scores = scores[is_extreme]
        patterns = self.build_patterns(scores)
        is_taken = scores != NOT_TAKEN
        adjacent = self.build_patterns(np.where(is_taken, scores - signs[:, None], NOT_TAKEN))

        def compute_gradient(theta: Floats, persons: Integers) -> Floats:
            terms = patterns.compute_basic_functions(theta, persons)
            costs = np.abs(terms - adjacent.compute_basic_functions(theta, persons))
            min_cost = costs.min(axis=1, where=is_taken[persons], initial=np.inf)
            return terms.sum(axis=1) - signs[persons] * EXTREME_ADJUSTMENT * min_cost

        start = patterns.compute_initial_abilities()
        abilities[is_extreme] = find_decreasing_roots(compute_gradient, start)
        return abilities

    def _estimate_warm(self, scores: Integers) -> Floats:
        """Solve ΣA + J/2I = 0, where J = ΣP′P″/P."""
        patterns, a = self.build_patterns(scores), self.discriminations

        def compute_gradient(theta: Floats, persons: Integers) -> Floats:
            terms = self.compute_category_terms(theta)
            derivatives = terms.basic_function * terms.probability
            is_taken = scores[persons] != NOT_TAKEN
            information = ((derivatives * terms.basic_function).sum(axis=-1) * is_taken) @ a**2
            skew = ((derivatives * np.subtract(*terms.curvatures)).sum(axis=-1) * is_taken) @ a**3
            gradient = patterns.compute_basic_functions(theta, persons).sum(axis=1)
            return gradient + skew / (2 * information + 1e-300)

        start = patterns.compute_initial_abilities(patterns.estimate_ml())  # selects the root
        return find_decreasing_roots(compute_gradient, start)

    def _estimate_eap(self, scores: Integers) -> tuple[Floats, Floats]:
        """Return posterior means and SDs under the standard normal prior of calibration."""
        log_weights = np.tile(-(PRIOR_NODES**2) / 2, (len(scores), 1))
        for item, table in enumerate(self._node_log_probabilities):
            log_weights += table[scores[:, item]]
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        means = weights @ PRIOR_NODES
        return means, np.sqrt((weights * (PRIOR_NODES - means[:, None]) ** 2).sum(axis=1))

    @cached_property
    def _node_log_probabilities(self) -> Floats:
        """Shape (items, scores, nodes). NOT_TAKEN (−1) indexes a last row of zeros."""
        table = self.compute_category_terms(PRIOR_NODES).log_probability.transpose(1, 2, 0)
        return np.ascontiguousarray(np.pad(table, ((0, 0), (0, 1), (0, 0))))


def as_graded(model: ResponseModel) -> Graded:
    """Return `model` as a Graded. A Rasch item is logistic, with one threshold and slope 1."""
    if isinstance(model, Graded):
        return model
    return Graded(np.ones(len(model)), model.locations[:, None])
