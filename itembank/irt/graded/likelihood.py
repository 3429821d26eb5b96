"""The marginal likelihood of graded items, with its exact first and second derivatives.

An item with m thresholds has m + 1 cells, one for each score, and m + 1 parameters: a slope, then
an intercept for each threshold, with deviate = slope·θ + intercept. So one index serves both: the
lower threshold of cell c has intercept c, and the upper one has intercept c + 1. After the items,
each group of persons has one cell and one parameter, its mean.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from itembank.irt.base import NOT_TAKEN, Floats, Integers, find_unique_rows
from itembank.irt.graded.links import CategoryTerms, LinkFunction

MIN_NODE_WEIGHT = 1e-7  # posterior weight below which a node is skipped
PERSON_BATCH_SIZE = 2500


class GradedSample:
    def __init__(self, item_scores: Integers, groups: Integers) -> None:
        """Each item must have every score from 0 to its maximum. `groups` are numbered from 0."""
        self.category_counts = item_scores.max(axis=0).astype(np.intp) + 1
        self.slope_indexes = self.category_counts.cumsum() - self.category_counts
        self.cell_count = int(self.category_counts.sum())
        self.cell_slope_indexes = self.slope_indexes.repeat(self.category_counts)
        self.parameter_count = self.cell_count + int(groups.max()) + 1
        rows = np.column_stack([item_scores, groups]).astype(np.int8)
        first_rows, _indexes, self.counts = find_unique_rows(rows)
        is_taken = rows[first_rows] != NOT_TAKEN
        cells = (rows[first_rows] + np.append(self.slope_indexes, self.cell_count))[is_taken]
        row_offsets = np.append(0, is_taken.sum(axis=1).cumsum())
        shape = (len(first_rows), self.parameter_count)
        self.patterns = sparse.csr_array((np.ones(len(cells)), cells, row_offsets), shape=shape)

    def has_ordered_intercepts(self, parameters: Floats) -> bool:
        """Return True if each item's intercepts decrease, as positive probabilities require."""
        indexes = np.flatnonzero(np.arange(self.cell_count) > self.cell_slope_indexes + 1)
        return bool((parameters[indexes - 1] - parameters[indexes] > 1e-8).all())


class GradedLikelihood:
    """The likelihood at `parameters`. Tables have shape (cells, nodes)."""

    def __init__(
        self, sample: GradedSample, link: LinkFunction, nodes: Floats, parameters: Floats
    ) -> None:
        self.sample, self.nodes = sample, nodes
        intercepts, means = np.split(parameters[:, None], [sample.cell_count])
        lower = np.outer(parameters[sample.cell_slope_indexes], nodes) + intercepts
        lower[sample.slope_indexes] = np.inf
        upper = np.roll(lower, -1, axis=0)
        upper[sample.slope_indexes - 1] = -np.inf
        self.terms = CategoryTerms.from_deviates(link, lower, upper)
        self.deviations = nodes - means
        prior = np.log((nodes[1] - nodes[0]) / np.sqrt(2 * np.pi)) - self.deviations**2 / 2
        weights = sample.patterns @ np.vstack([self.terms.log_probability, prior])
        maxima = weights.max(axis=1)
        weights -= maxima[:, None]
        np.exp(weights.clip(-60, out=weights), out=weights)
        totals = weights.sum(axis=1)
        self.log_likelihood = float(sample.counts @ (maxima + np.log(totals)))
        weights *= (sample.counts / totals)[:, None]
        self.weights = weights  # (patterns, nodes): posterior weight × person count

    @cached_property
    def expected_counts(self) -> Floats:
        return self.sample.patterns.T @ self.weights

    @cached_property
    def _derivatives(self) -> tuple[Floats, Floats, Floats]:
        """∂ log P of each cell c, with respect to its slope, parameter c and parameter c + 1."""
        terms, zeros = self.terms, np.zeros_like(self.deviations)
        return (
            np.vstack([terms.basic_function * self.nodes, zeros]),
            np.vstack([terms.lower_ratio, self.deviations]),
            np.vstack([-terms.upper_ratio, zeros]),
        )

    def _sum_by_parameter(self, by_slope: Floats, by_lower: Floats, by_upper: Floats) -> Floats:
        """Sum the three derivatives from cells to parameters, along axis 0. Mutates `by_lower`."""
        by_lower[1:] += by_upper[:-1]
        by_lower[self.sample.slope_indexes] += np.add.reduceat(by_slope, self.sample.slope_indexes)
        return by_lower

    @cached_property
    def gradient(self) -> Floats:
        sums = ((table * self.expected_counts).sum(axis=1) for table in self._derivatives)
        return self._sum_by_parameter(*sums)

    @property
    def information(self) -> Floats:
        return self.compute_complete_information() - self.compute_missing_information()

    def compute_complete_information(self) -> Floats:
        """Return the posterior mean of the information with every person's θ known."""
        terms, cell_count, counts = self.terms, self.sample.cell_count, self.expected_counts
        lower_curvature, upper_curvature = terms.curvatures
        by_lower = counts[:cell_count] * (terms.lower_ratio**2 - lower_curvature)
        by_upper = counts[:cell_count] * (terms.upper_ratio**2 + upper_curvature)
        cross = -counts[:cell_count] * terms.lower_ratio * terms.upper_ratio
        slope, lower = self.sample.cell_slope_indexes, np.arange(cell_count)
        upper = lower + 1
        triangle = np.diag(np.append(np.zeros(cell_count), counts[cell_count:].sum(axis=1) / 2))
        for row, column, values in (
            (slope, slope, (by_lower + by_upper + 2 * cross) @ self.nodes**2 / 2),
            (slope, lower, (by_lower + cross) @ self.nodes),
            (slope, upper, (by_upper + cross) @ self.nodes),
            (lower, lower, by_lower.sum(axis=1) / 2),
            (upper, upper, by_upper.sum(axis=1) / 2),
            (lower, upper, cross.sum(axis=1)),
        ):
            np.add.at(triangle, (row, column), values)
        return triangle + triangle.T

    def compute_missing_information(self) -> Floats:
        """Return the posterior covariance of the gradient, summed over persons (Louis, 1982).

        Persons are sorted by ability, so that each batch has weight at few nodes.
        """
        sample, total = self.sample, np.zeros((self.sample.parameter_count,) * 2)
        order = (self.weights @ self.nodes / sample.counts).argsort()
        for batch in np.array_split(order, 1 + len(order) // PERSON_BATCH_SIZE):
            patterns, weights = sample.patterns[batch].toarray(), self.weights[batch]
            roots = np.sqrt(weights.T, order="C")
            for node, is_significant in enumerate(roots**2 > MIN_NODE_WEIGHT):
                if len(rows := np.flatnonzero(is_significant)):
                    block = patterns[rows]
                    block *= roots[node, rows, None]
                    products = block.T @ block
                    for _axis in range(2):
                        parts = (table[:, node, None] * products for table in self._derivatives)
                        products = self._sum_by_parameter(*parts).T
                    total += products
            scaled_weights = weights / np.sqrt(sample.counts[batch, None])
            parts = ((scaled_weights @ table.T * patterns).T for table in self._derivatives)
            means = self._sum_by_parameter(*parts)
            total -= means @ means.T
        return total
