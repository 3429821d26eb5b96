"""Convert between logits, which the code uses, and the unit that the user sees."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from btd_site.core.numerals import format_number

# Five brytes are odds of three to one. (The note under the paper's Table 2A has this backwards.)
BRYTES_PER_LOGIT = 5 / math.log(3)
# A larger value is a missing-value code such as 9999, or is in another unit.
MAX_LOGITS = 40.0
MAX_ORIGIN = 10_000  # in the scale's own unit
MAX_DECIMALS = 6


class Unit(StrEnum):
    BRYTE = "bryte"
    LOGIT = "logit"
    THETA = "theta"  # a graded bank's own unit, which converts to neither of the others

    @property
    def plural(self) -> str:
        return self.value if self is Unit.THETA else f"{self.value}s"


RASCH_UNITS = (Unit.BRYTE, Unit.LOGIT)


@dataclass(frozen=True)
class Scale:
    """A position (a measure, a difficulty) moves with the origin. A distance (an SEM) does not."""

    unit: Unit = Unit.BRYTE
    origin: float = 0.0  # the position of zero logits, in `unit`

    @property
    def per_logit(self) -> float:
        return BRYTES_PER_LOGIT if self.unit is Unit.BRYTE else 1.0

    @property
    def decimals(self) -> int:
        return 1 if self.unit is Unit.BRYTE else 2

    def to_position[Amount: (float, NDArray[np.float64])](self, logits: Amount) -> Amount:
        return logits * self.per_logit + self.origin

    def to_distance[Amount: (float, NDArray[np.float64])](self, logits: Amount) -> Amount:
        return logits * self.per_logit

    def from_position[Amount: (float, NDArray[np.float64])](self, position: Amount) -> Amount:
        return (position - self.origin) / self.per_logit

    def from_distance[Amount: (float, NDArray[np.float64])](self, distance: Amount) -> Amount:
        return distance / self.per_logit

    def format_position(self, logits: float, versus: float | None = None) -> str:
        """`versus` is a position in logits from which the result must be distinguishable."""
        other = logits if versus is None else versus
        return self._format_value(self.to_position(logits), self.to_position(other))

    def format_distance(self, logits: float, versus: float | None = None) -> str:
        """`versus` is a distance in logits from which the result must be distinguishable."""
        other = logits if versus is None else versus
        return self._format_value(self.to_distance(logits), self.to_distance(other))

    def choose_decimals(self, first: float, second: float) -> int:
        """The fewest decimals at which two values in this unit differ; the default if none do."""
        for decimals in range(self.decimals, MAX_DECIMALS + 1):
            if round(float(first), decimals) != round(float(second), decimals):
                return decimals
        return self.decimals

    def _format_value(self, value: float, other: float) -> str:
        if value == other:
            return format_number(value, self.decimals)
        return format_number(value, self.choose_decimals(value, other))
