"""Convert a calibration, whose θ is standardized in its sample, to a bank's parameters."""

import numpy as np
from scipy.special import ndtri
lazy from scipy.optimize import least_squares

from itembank.irt.base import Floats
from itembank.irt.graded.calibration import ItemCalibration
from itembank.irt.graded.model import Graded

_ABILITIES = np.linspace(-4, 4, 33)


def interpolate_thresholds(item: ItemCalibration) -> Floats:
    """Return a threshold for every original score, so that rubrics and booklets stay valid.

    A threshold that merging removed is interpolated or extrapolated from the proportion of persons
    at or above it, as in equation 3-2. An empty category counts as half a person.
    """
    counts = np.maximum(item.categories.counts, 0.5)
    deviates = ndtri(counts.cumsum()[:-1] / counts.sum())
    estimated = deviates[[scores[-1] for scores in item.categories.merged[:-1]]]
    excess = deviates - deviates.clip(estimated[0], estimated[-1])
    slope = (item.discrimination or 1) / item.link.scale_factor
    return np.interp(deviates, estimated, item.thresholds) + excess * np.hypot(1, slope) / slope


def fit_linking_constants(new: Graded, old: Graded) -> tuple[float, float]:
    """Return the scale factor and shift from `new`'s θ to `old`'s. Both have the same items.

    They minimize the squared differences between the items' curves (Haebara, 1980).
    """
    weights = np.exp(-(_ABILITIES**2) / 4)[:, None, None]
    probabilities = new.compute_cumulative_probabilities(_ABILITIES)

    def compute_residuals(constants: Floats) -> Floats:
        abilities = np.exp(constants[0]) * _ABILITIES + constants[1]
        return (weights * (old.compute_cumulative_probabilities(abilities) - probabilities)).ravel()

    start = [0, np.clip((old.locations - new.locations).mean(), -39, 39)]
    solution = least_squares(compute_residuals, start, bounds=([-2, -40], [2, 40])).x
    return float(np.exp(solution[0])), float(solution[1])
