"""Chart colours, and an axis with ticks at round values."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from btd_site.core.numerals import format_number


class Color(StrEnum):
    """Colours are attributes, not CSS, so that the same SVG serves the page and the PDF."""

    MAIN = "#17726d"
    ACCENT = "#c2620a"
    MUTED = "#b4bfc2"
    TEXT = "#22313a"
    BLUE = "#3565b0"
    WARNING = "#b3372f"


@dataclass(frozen=True)
class Tick:
    position: float
    label: str


@dataclass(frozen=True)
class Axis:
    """A linear map from values in [`low`, `high`] to coordinates in [`start`, `end`]."""

    low: float
    high: float
    step: float
    start: float
    end: float

    @classmethod
    def from_values(cls, values: ArrayLike, start: float, end: float, max_ticks: int = 9) -> Self:
        array = np.asarray(values, dtype=float)
        low, high = (float(array.min()), float(array.max())) if array.size else (0, 0)
        if high - low < 1e-3:  # equal up to rounding error
            low, high = low - 1, high + 1
        min_step = (high - low) / (max_ticks - 1)
        decade = 10 ** math.floor(math.log10(min_step))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= min_step)
        half = step / 2
        return cls(math.floor(low / half) * half, math.ceil(high / half) * half, step, start, end)

    def to_coordinates(self, values: ArrayLike) -> NDArray[np.float64]:
        proportion = (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)
        return np.round(self.start + proportion * (self.end - self.start), 2)

    def to_clamped_coordinate(self, value: float) -> float:
        return float(self.to_coordinates(min(max(value, self.low), self.high)))

    def compute_span(self, low: float, high: float) -> dict[str, float]:
        """Return `left`, `right` and a `width` that is wide enough to be visible."""
        left, right = self.to_clamped_coordinate(low), self.to_clamped_coordinate(high)
        return {"left": left, "right": right, "width": round(max(right - left, 0.3), 2)}

    @property
    def ticks(self) -> list[Tick]:
        decimals = max(0, -math.floor(math.log10(self.step)))
        first = math.ceil(self.low / self.step - 1e-9)
        last = math.floor(self.high / self.step + 1e-9)
        values = (index * self.step for index in range(first, last + 1))
        return [Tick(self.to_clamped_coordinate(x), format_number(x, decimals)) for x in values]
