"""Samejima's estimator: polychoric correlations, principal factors, equations 3-1 and 3-2."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import ndtr, ndtri

from btd_site.core.i18n import gettext as _
from itembank.irt.base import Floats, Integers
from itembank.irt.graded.links import LinkFunction
from itembank.irt.graded.model import Graded
from itembank.irt.graded.patterns import find_decreasing_roots

MIN_COMMON_PERSONS = 10  # for a pair of items to have a correlation
MAX_CORRELATION = 0.995  # also bounds the loadings
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)


class Rotation(StrEnum):
    VARIMAX = "varimax"
    QUARTIMAX = "quartimax"


@dataclass(frozen=True)
class FactorAnalysis:
    correlations: Floats
    eigenvalues: Floats  # of the correlations, largest first
    loadings: Floats  # (items,) when there is one factor: the ρ of equation 3-1
    two_factor_loadings: Floats  # (items, 2), before rotation
    deviates: Floats  # (items, thresholds): the γ of equation 3-2

    @property
    def has_second_factor(self) -> bool:
        """True if eigenvalue 2 stands out. Samejima split her test at 5.859, 1.757, 0.902."""
        return bool(self.eigenvalues[1] > max(1, 1.4 * self.eigenvalues[2]))

    def format_notes(self) -> Iterator[str]:
        eigenvalues = ", ".join(f"{value:.3f}" for value in self.eigenvalues[:5])
        yield _("The first eigenvalues of the polychoric correlations: {}.").format(eigenvalues)
        if self.has_second_factor:
            yield _("A second factor stands out: the items may measure more than one thing.")

    def build_model(self, link: LinkFunction) -> Graded:
        """Apply equations 3-1 and 3-2. For the logistic `link`, a is multiplied by 1.702."""
        loadings = np.where(self.loadings == 0, 1e-9, self.loadings)
        slopes = link.scale_factor * loadings / np.sqrt(1 - loadings**2)
        thresholds = np.where(np.isfinite(self.deviates), self.deviates / loadings[:, None], np.inf)
        return Graded(slopes, thresholds, link)


def analyze_factors(item_scores: Integers) -> FactorAnalysis | None:
    """Return None if some pair of items has fewer than MIN_COMMON_PERSONS respondents."""
    item_count, category_count = item_scores.shape[1], int(item_scores.max()) + 1
    cross_counts = np.zeros((item_count * category_count,) * 2)
    for batch in np.array_split(item_scores, 1 + item_scores.size * category_count // 4_000_000):
        is_in_category = batch[:, :, None] == np.arange(category_count)
        indicators = is_in_category.reshape(len(batch), -1).astype(np.float32)
        cross_counts += indicators.T @ indicators
    tables = cross_counts.reshape((item_count, category_count) * 2).transpose(0, 2, 1, 3)
    first, second = np.triu_indices(item_count, 1)
    if tables[first, second].sum(axis=(1, 2)).min() < MIN_COMMON_PERSONS:
        return None
    cumulative = cross_counts.diagonal().reshape(item_count, category_count).cumsum(axis=1)
    deviates = ndtri(cumulative[:, :-1] / cumulative[:, -1:])
    cuts = np.pad(deviates.clip(-8, 8), ((0, 0), (1, 1)), constant_values=(-8, 8))
    correlations = np.eye(item_count)
    correlations[first, second] = correlations[second, first] = estimate_polychoric(
        tables[first, second], cuts[first], cuts[second]
    )
    return FactorAnalysis(
        correlations,
        np.linalg.eigvalsh(correlations)[::-1].astype(float),
        extract_principal_factors(correlations, 1)[:, 0].clip(-MAX_CORRELATION, MAX_CORRELATION),
        extract_principal_factors(correlations, 2),
        deviates,
    )


def estimate_polychoric(tables: Floats, row_cuts: Floats, column_cuts: Floats) -> Floats:
    """Return the ML correlation for each of `tables`, given its normal cut points."""

    def compute_gradient(fisher_z: Floats, pairs: Integers) -> Floats:
        h, k = row_cuts[pairs, :, None], column_cuts[pairs, None, :]
        angle = np.arcsin(MAX_CORRELATION * np.tanh(fisher_z))[:, None, None]
        squares, product = (h**2 + k**2) / 2, h * k

        def compute_derivative(angle: Floats) -> Floats:
            """Return ∂Φ₂(h, k; ρ)/∂`angle`, where ρ = sin(`angle`)."""
            return np.exp((product * np.sin(angle) - squares) / np.cos(angle) ** 2) / (2 * np.pi)

        cumulative = ndtr(h) * ndtr(k)
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            cumulative += weight * angle / 2 * compute_derivative(angle * (node + 1) / 2)
        probabilities = np.diff(np.diff(cumulative, axis=1), axis=2)
        derivatives = np.diff(np.diff(compute_derivative(angle), axis=1), axis=2)
        terms = tables[pairs] * derivatives / np.maximum(probabilities, 1e-12)
        # The penalty stops a table with an empty corner cell from reaching a correlation of 1.
        return terms.sum(axis=(1, 2)) - fisher_z / 1000

    return MAX_CORRELATION * np.tanh(find_decreasing_roots(compute_gradient, np.zeros(len(tables))))


def extract_principal_factors(correlations: Floats, factor_count: int) -> Floats:
    """Return loadings of shape (items, `factor_count`), with iterated communalities."""
    reduced = correlations - np.eye(len(correlations))
    communalities = np.abs(reduced).max(axis=1)
    for _iteration in range(200):
        np.fill_diagonal(reduced, communalities)
        eigenvalues, eigenvectors = np.linalg.eigh(reduced)
        loadings = (eigenvectors * np.sqrt(eigenvalues.clip(0)))[:, ::-1][:, :factor_count]
        previous, communalities = communalities, (loadings**2).sum(axis=1).clip(0, 1)
        if np.abs(communalities - previous).max() < 1e-6:
            break
    return _normalize_signs(loadings)


def rotate_loadings(loadings: Floats, rotation: Rotation) -> Floats:
    """Rotate two factors by Kaiser's angle, with Kaiser normalization."""
    points = loadings @ np.array([1, 1j])
    doubled = np.exp(2j * np.angle(points))
    criterion = (doubled**2).sum()
    if rotation is Rotation.VARIMAX:
        criterion -= doubled.sum() ** 2 / len(doubled)
    rotated = points * np.exp(-1j * np.angle(criterion) / 4)
    return _normalize_signs(np.column_stack([rotated.real, rotated.imag]))


def _normalize_signs(loadings: Floats) -> Floats:
    return loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)
