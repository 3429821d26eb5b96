"""The marginal likelihood: responses integrated over the ability distribution of each start.

Stopping and adaptive selection depend only on observed responses, so they are ignorable in this
likelihood. They are not ignorable in the conditional one.
"""

import numpy as np

from itembank.irt.base import Floats, Integers
from itembank.irt.rasch.information import ItemSums, LikelihoodDerivatives
from itembank.irt.rasch.population import build_population
from itembank.irt.rasch.sufficient_statistics import Cases

GRID_STEP = 0.25  # logits; reduced on a test so long that the SEM is smaller


class MarginalLikelihood:
    """Its parameters are the difficulties, then the population's coefficients."""

    def __init__(
        self, cases: Cases, correct_totals: Integers, midpoint: float, radius: float
    ) -> None:
        self.correct_totals = correct_totals
        step = min(GRID_STEP, 2.5 / np.sqrt(cases.lengths.max()))
        offsets = np.arange(-radius, radius + step / 2, step)
        self.grid = midpoint + offsets
        self.population = build_population(cases.starts, cases.counts, offsets)
        self.blocks = [cases.split_blocks(group.cases) for group in self.population.groups]

    def __call__(self, parameters: Floats) -> LikelihoodDerivatives:
        """The information is the observed one, by Louis's (1982) identity."""
        item_count = len(self.correct_totals)
        difficulties = parameters[:item_count]
        logits = np.subtract.outer(self.grid, difficulties)
        log_norms = np.logaddexp(0, logits)  # (nodes, items)
        all_success = np.exp(logits - log_norms)
        sums = ItemSums(item_count)
        diagonal = np.zeros(item_count)
        log_likelihood = -float(self.correct_totals @ difficulties)
        gradient = np.zeros(len(parameters))
        information = np.zeros((len(parameters), len(parameters)))

        for group, blocks in zip(self.population.groups, self.blocks, strict=True):
            terms, features = group.terms + item_count, group.features
            log_density = features @ parameters[terms]
            density, log_total = _compute_softmax(log_density)
            log_density -= log_total
            # Centred features leave the gradient as their posterior sum.
            features = features - density @ features
            for block in blocks:
                columns, counts, taken = block.columns, block.counts, block.taken.astype(float)
                success = all_success[:, columns]
                log_weights = np.outer(block.scores, self.grid) - taken @ log_norms[:, columns].T
                posterior, log_marginals = _compute_softmax(log_weights + log_density)
                log_likelihood += float(counts @ log_marginals[:, 0])
                probabilities = (posterior @ success) * taken
                sums.add_block(block, taken, probabilities)

                expected_counts = posterior * counts[:, None]  # (cases, nodes)
                node_counts = expected_counts.sum(axis=0)
                node_correct = (expected_counts.T @ taken) * success
                diagonal[columns] += (node_correct * (1 - 2 * success)).sum(axis=0)
                means = posterior @ features
                weighted_means = means * counts[:, None]
                gradient[terms] += node_counts @ features
                information[np.ix_(terms, terms)] += (
                    features.T * (counts.sum() * density - node_counts)
                ) @ features + means.T @ weighted_means
                cross = probabilities.T @ weighted_means - node_correct.T @ features
                information[np.ix_(columns, terms)] += cross

        gradient[:item_count] = sums.expected_totals - self.correct_totals
        information[item_count:, :item_count] = information[:item_count, item_count:].T
        covariances = sums.compute_covariances(difficulties)
        diagonal += sums.products.diagonal()
        information[:item_count, :item_count] = np.diag(diagonal) - covariances
        return LikelihoodDerivatives(log_likelihood, gradient, information)


def _compute_softmax(log_weights: Floats) -> tuple[Floats, Floats]:
    """Return the softmax of `log_weights` along the last axis, and their log-sum-exp."""
    maximum = log_weights.max(axis=-1, keepdims=True)
    # The floor prevents subnormal numbers, which slow a matrix product a hundredfold.
    weights = np.exp(np.maximum(log_weights - maximum, -100))
    total = weights.sum(axis=-1, keepdims=True)
    return weights / total, maximum + np.log(total)
