"""Tests whose difficulties are normally distributed. Approximate, and only for comparing shapes."""

import math

from design.planning.target import EDGE_Z_SCORE, Shape, Target

LOGISTIC_VARIANCE = 2.9  # 1.7², eq. 34


def compute_optimal_sd(target: Target) -> float:
    """Return Z, the SD of difficulties that minimises eq. 41 or 42."""
    variance = (EDGE_Z_SCORE**2 if target.shape is Shape.INTERVAL else 2) * target.sd**2
    return math.sqrt(max(variance - LOGISTIC_VARIANCE, 0))


def compute_min_coefficient(target: Target) -> float:
    """Table 1's normal-test columns."""
    variance = LOGISTIC_VARIANCE + compute_optimal_sd(target) ** 2
    if target.shape is Shape.INTERVAL:
        return math.sqrt(math.tau * variance) * math.exp(2 * target.sd**2 / variance)  # eq. 42
    return math.sqrt(math.tau) * variance / math.sqrt(variance - target.sd**2)  # eq. 41
