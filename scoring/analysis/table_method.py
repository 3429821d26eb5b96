"""Wright & Douglas's manual approximation of a measure (rules 6 to 8)."""

import math
from dataclasses import dataclass

from design.planning import uniform
from itembank.irt.base import Floats


@dataclass(frozen=True)
class TableMethodEstimate:
    """In logits. f and w are not rounded as in the printed tables."""

    height: float
    width: float
    relative_score: float
    relative_ability: float
    root_coefficient: float
    ability: float
    standard_error: float


def estimate_by_table(difficulties: Floats, score: int) -> TableMethodEstimate | None:
    """None for under three items, which have no width, and for a zero or perfect score."""
    test = uniform.describe_test(difficulties)
    if test.width is None or score in (0, test.length):
        return None
    f = score / test.length
    x = uniform.compute_relative_ability(f, test.width)
    root = math.sqrt(uniform.compute_score_coefficient(f, test.width))
    error = root / math.sqrt(test.length)
    return TableMethodEstimate(test.height, test.width, f, x, root, test.height + x, error)
