"""Charts are SVG with x in per cent, so that they scale to any width and their text does not."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from numpy.typing import NDArray

from btd_site.core.charts.axis import Color

PRINT_WIDTH = 700


def format_points(xs: NDArray[Any], ys: NDArray[Any]) -> str:
    """Return an SVG `points` attribute for `xs` in per cent and `ys` in pixels."""
    points = zip((xs * PRINT_WIDTH / 100).tolist(), ys.tolist(), strict=True)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


@dataclass(frozen=True)
class ShadedRange:
    """An interval of the variable, such as the target."""

    low: float
    high: float
    label: str = ""
    has_normal_curve: bool = False  # on a map, draw a normal curve with these ends at ±2 SD


@dataclass(frozen=True)
class LegendEntry:
    label: str
    color: Color
    is_dashed: bool = False


class Chart(ABC):
    """In a page: {% include "core/charts/figure.html" with chart=... %}."""

    template: ClassVar[str]

    @abstractmethod
    def compute_layout(self) -> dict[str, Any]: ...

    @property
    @abstractmethod
    def legend(self) -> list[LegendEntry]: ...

    def render_svg(self, width: int | str = "100%") -> SafeString:
        context = {"chart": self, "width": width, "nominal_width": PRINT_WIDTH}
        return render_to_string(self.template, context | self.compute_layout())

    def render_print_svg(self) -> bytes:
        return self.render_svg(PRINT_WIDTH).encode()
