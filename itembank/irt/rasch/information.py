"""The derivatives that the conditional and marginal likelihoods share."""

from dataclasses import dataclass

import numpy as np

from itembank.irt.base import Floats, Integers
from itembank.irt.rasch.sufficient_statistics import BLOCK_CELLS, CaseBlock

TIE_GAP = 1e-6
SPARSITY_RATIO = 14  # columns per item taken, above which pair sums beat matrix products


@dataclass(frozen=True)
class LikelihoodDerivatives:
    """Values at one parameter vector, whose first elements are the difficulties."""

    log_likelihood: float
    gradient: Floats
    information: Floats


class ItemSums:
    """Sums over persons of π, each item's success probability given the person's score."""

    def __init__(self, item_count: int) -> None:
        self.marginals = np.zeros((item_count, item_count))  # [i, j]: Σ π_j over those who took i
        self.products = np.zeros((item_count, item_count))  # Σ π_i π_j

    def add_block(self, block: CaseBlock, taken: Floats, probabilities: Floats) -> None:
        """`taken` is `block.taken` as floats. `probabilities` must be zero where it is zero."""
        columns = block.columns
        max_length = int((taken @ np.ones(len(columns))).max(initial=1))
        if len(columns) > SPARSITY_RATIO * max_length:
            self._add_pairs(block, taken, probabilities, max_length)
            return
        roots = np.sqrt(block.counts)[:, None]
        weighted = probabilities * roots
        products, marginals = weighted.T @ weighted, taken.T @ (weighted * roots)
        if len(columns) == len(self.marginals):
            self.products += products
            self.marginals += marginals
        else:
            pairs = columns[:, None] * len(self.marginals) + columns
            self._accumulate_sums(pairs, products, marginals)

    def _accumulate_sums(self, pairs: Integers, products: Floats, marginals: Floats) -> None:
        np.add.at(self.products.ravel(), pairs.ravel(), products.ravel())
        np.add.at(self.marginals.ravel(), pairs.ravel(), marginals.ravel())

    def _add_pairs(self, block: CaseBlock, taken: Floats, success: Floats, length: int) -> None:
        """Add the sums over only the item pairs that each case took. No case exceeds `length`."""
        order = np.argsort(taken == 0, axis=1, kind="stable")[:, :length]  # padded with untaken
        taken, p = (np.take_along_axis(table, order, axis=1) for table in (taken, success))
        items, weighted = block.columns[order], p * block.counts[:, None]
        batch_size = BLOCK_CELLS // length**2 + 1
        for start in range(0, len(order), batch_size):
            rows = slice(start, start + batch_size)
            pairs = items[rows, :, None] * len(self.marginals) + items[rows, None, :]
            second = weighted[rows, None, :]
            self._accumulate_sums(pairs, p[rows, :, None] * second, taken[rows, :, None] * second)

    @property
    def expected_totals(self) -> Floats:
        return self.marginals.diagonal()

    def compute_covariances(self, difficulties: Floats) -> Floats:
        """Return Σ (π_ij − π_i π_j) off the diagonal, and zero on it.

        At any ability, p_i p_j = (ε_i p_j − ε_j p_i) / (ε_i − ε_j) with ε = exp(−difficulty).
        That is linear in p, so it holds for these sums too. It requires distinct difficulties.
        """
        easiness = np.exp(difficulties.mean() - difficulties)
        differences = np.subtract.outer(easiness, easiness)
        np.fill_diagonal(differences, 1)
        half = self.marginals * easiness[:, None]
        covariances: Floats = half - half.T
        covariances /= differences
        covariances -= self.products
        np.fill_diagonal(covariances, 0)
        return covariances


def separate_tied_difficulties(parameters: Floats, item_count: int) -> Floats:
    """Return `parameters` with its first `item_count` values at least TIE_GAP logits apart.

    The next Newton step removes the perturbation.
    """
    order = parameters[:item_count].argsort()
    offsets = TIE_GAP * np.arange(item_count)
    separated = parameters.copy()
    separated[order] = np.maximum.accumulate(parameters[order] - offsets) + offsets
    return separated
