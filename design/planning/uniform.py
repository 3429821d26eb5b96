"""Wright & Douglas's theory of the uniform test. Equation numbers are the paper's."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from design.planning.search import minimize_scalar
from design.planning.target import EDGE_Z_SCORE, Shape, Target
from itembank.irt.base import Floats

MIN_WIDTH = 1e-6  # below this width, formulas take their limit at W = 0


def compute_uniform_difficulties(height: float, width: float, length: int) -> Floats:
    """Rule 4."""
    return height - width / (2 * length) * (length - 2.0 * np.arange(1, length + 1) + 1)


def compute_error_coefficient(target: Target, width: float) -> float:
    """C for a test centred on the target: at its edge (eq. 30), or averaged over it (eq. 33)."""
    if target.shape is Shape.INTERVAL:
        offset_term = math.cosh(EDGE_Z_SCORE * target.sd)
    else:
        offset_term = math.exp(target.sd**2 / 2)
    if width < MIN_WIDTH:
        return 2 + 2 * offset_term
    return width * (math.cosh(width / 2) + offset_term) / math.sinh(width / 2)


@lru_cache(maxsize=256)
def find_optimal_width(target: Target) -> float:
    """Tables 2 and 3A."""
    cost = partial(compute_error_coefficient, target)
    width = minimize_scalar(cost, 0, target.sd**2 + 6 * target.sd + 10, 1e-6)
    return width if cost(width) < cost(0) - 1e-9 else 0.0


def compute_length(coefficient: float, sem: float) -> int:
    """Return L = ⌈C/SEM²⌉, with a tolerance for floating-point error."""
    return math.ceil(coefficient / sem**2 - 1e-9)


@dataclass(frozen=True)
class SimpleRules:
    """W = 4S and C = 8S, for comparison only: 8S is too small below S ≈ 1."""

    width: float
    nominal_coefficient: float
    true_coefficient: float
    efficiency: float  # the best test's length over this one's, at equal precision


def evaluate_simple_rules(target: Target) -> SimpleRules:
    actual = compute_error_coefficient(target, 4 * target.sd)
    optimal = compute_error_coefficient(target, find_optimal_width(target))
    return SimpleRules(4 * target.sd, 8 * target.sd, actual, optimal / actual)


def compute_relative_ability(f: float, w: float) -> float:
    """The measure above the test's height, at relative score f (eq. 26; Tables 3 and 4A)."""
    if w < MIN_WIDTH:
        return math.log(f / (1 - f))
    return w * (f - 0.5) + math.log(math.expm1(-f * w) / math.expm1(-(1 - f) * w))


def compute_score_coefficient(f: float, w: float) -> float:
    """C at relative score f (eq. 31; Tables 4 and 5A give its root)."""
    if w < MIN_WIDTH:
        return 1 / (f * (1 - f))
    return -w * math.expm1(-w) / (math.expm1(-f * w) * math.expm1(-(1 - f) * w))


@dataclass(frozen=True)
class ActualTest:
    """t(h, w, L)."""

    height: float
    width: float | None  # needs three items
    length: int


def describe_test(difficulties: Floats) -> ActualTest:
    """Rule 6."""
    d, length = np.sort(difficulties), len(difficulties)
    width = float(d[-1] + d[-2] - d[1] - d[0]) / 2 * length / (length - 2) if length > 2 else None
    return ActualTest(float(d.mean()), width, length)
