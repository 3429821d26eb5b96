"""Local dependence: item pairs with correlated residuals (Yen's Q3)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from itembank.irt.base import Integers
from itembank.irt.rasch.calibration import RaschCalibration
from itembank.irt.rasch.item_fit import PersonMeasures
from itembank.irt.rasch.sufficient_statistics import BLOCK_CELLS

MIN_EXCESS = 0.2  # above the mean correlation, which is below zero by construction
MIN_Z = 4.5  # allows for multiple testing over thousands of pairs
MIN_PERSONS = 20
MAX_PAIRS = 50


@dataclass(frozen=True)
class DependentPair:
    first: Annotated[int, "first"]
    second: Annotated[int, "second"]
    correlation: Annotated[float, "correlation"]
    person_count: Annotated[int, "persons"]


def find_dependent_pairs(
    item_scores: Integers, calibration: RaschCalibration, persons: PersonMeasures
) -> list[DependentPair]:
    """Return up to MAX_PAIRS dependent pairs, by decreasing correlation."""
    columns = calibration.has_estimate.nonzero()[0]
    difficulties = calibration.difficulties[columns].astype(np.float32)  # twice as fast
    person_rows = persons.is_non_extreme[persons.cases.case_indexes].nonzero()[0]
    shape = (len(columns), len(columns))
    products, squares, null_variances, common_counts = np.zeros((4, *shape), dtype=np.float32)
    batch_size = max(BLOCK_CELLS // len(columns), 1000)
    for start in range(0, len(person_rows), batch_size):
        rows = person_rows[start : start + batch_size]
        scores = item_scores[rows].take(columns, axis=1)
        taken = (scores >= 0).astype(np.float32)
        abilities = persons.abilities[persons.cases.case_indexes[rows], None].astype(np.float32)
        residuals = (scores - (1 + np.tanh((abilities - difficulties) / 2)) / 2) * taken
        squared = residuals**2
        products += residuals.T @ residuals
        null_variances += squared.T @ squared
        is_complete = scores.min() >= 0
        squares += squared.sum(axis=0)[:, None] if is_complete else squared.T @ taken
        common_counts += len(rows) if is_complete else taken.T @ taken
    indexes = np.triu((common_counts >= MIN_PERSONS) & (null_variances > 0), 1).nonzero()
    if not len(indexes[0]):
        return []
    correlations = products[indexes] / np.sqrt(squares[indexes]) / np.sqrt(squares.T[indexes])
    # Scaled by the products' empirical SD, so that one person's two outliers cannot flag a pair.
    z = products[indexes] / np.sqrt(null_variances[indexes])
    flagged = ((correlations - correlations.mean() > MIN_EXCESS) & (z > MIN_Z)).nonzero()[0]
    first, second, counts = columns[indexes[0]], columns[indexes[1]], common_counts[indexes]
    return [
        DependentPair(int(first[i]), int(second[i]), float(correlations[i]), int(counts[i]))
        for i in flagged[np.argsort(-correlations[flagged])][:MAX_PAIRS]
    ]
