"""The objective function of optimal assembly."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from design.planning.target import Shape, Target
from itembank.irt.base import Floats

MIN_INFORMATION = 1e-12


@dataclass(frozen=True, eq=False)
class Objective:
    """The error variance over `abilities`: the weighted mean, or the maximum without `weights`."""

    abilities: Floats
    weights: Floats | None = None

    @classmethod
    def from_target(cls, target: Target) -> Self:
        if target.shape is Shape.INTERVAL:
            return cls(np.linspace(target.lowest, target.highest, 41))
        nodes, weights = np.polynomial.hermite_e.hermegauss(31)
        return cls(target.mean + target.sd * nodes, weights / weights.sum())

    @classmethod
    def from_pass_mark(cls, pass_mark: float) -> Self:
        return cls(np.array([pass_mark]))

    def compute_variance(self, information: Floats) -> Floats:
        """Return the objective for test `information`, whose first axis is the abilities."""
        if self.weights is None:
            return 1 / np.maximum(information.min(axis=0), MIN_INFORMATION)
        return np.tensordot(self.weights, 1 / np.maximum(information, MIN_INFORMATION), 1)

    def compute_sem(self, item_information: Floats) -> float:
        """Return the SEM of the test with `item_information` (abilities, items)."""
        return float(np.sqrt(self.compute_variance(item_information.sum(axis=1))))
