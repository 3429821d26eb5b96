"""Lines and points on two axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from btd_site.core.charts.axis import Axis, Color
from btd_site.core.charts.drawing import Chart, LegendEntry, ShadedRange, format_points

LEFT, RIGHT = 11.0, 96.0  # per cent
TOP = 28  # pixels


@dataclass(frozen=True)
class Series:
    xs: NDArray[np.float64]
    ys: NDArray[np.float64]
    label: str = ""
    color: Color = Color.MAIN
    is_dashed: bool = False
    is_scatter: bool = False  # points in place of a line
    margins: NDArray[np.float64] | None = None  # an error bar for each point

    def add_margins(self, sign: int) -> NDArray[np.float64]:
        return self.ys if self.margins is None else self.ys + sign * self.margins


@dataclass(frozen=True)
class CurveChart(Chart):
    template = "core/charts/curves.svg"

    description: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    band: ShadedRange | None = None
    y_range: tuple[float, float] | None = None  # lines are clipped to it
    height: int = 230

    @property
    def legend(self) -> list[LegendEntry]:
        labelled = (series for series in self.series if series.label)
        return [LegendEntry(series.label, series.color, series.is_dashed) for series in labelled]

    def compute_layout(self) -> dict[str, Any]:
        bottom = self.height - 42
        xs = np.concatenate([series.xs for series in self.series])
        ys = [series.add_margins(sign) for series in self.series for sign in (-1, 1)]
        x_axis = Axis.from_values(xs, LEFT, RIGHT, 8)
        y_axis = Axis.from_values(self.y_range or np.concatenate(ys), bottom, TOP, 6)
        lines = [series for series in self.series if not series.is_scatter]
        scatters = [series for series in self.series if series.is_scatter]
        return {
            "x_ticks": x_axis.ticks,
            "y_ticks": y_axis.ticks,
            "left": LEFT,
            "right": RIGHT,
            "top": TOP,
            "bottom": bottom,
            "plot_height": bottom - TOP,
            "lines": [(series, _format_polyline(series, x_axis, y_axis)) for series in lines],
            "scatters": [(series, _compute_points(series, x_axis, y_axis)) for series in scatters],
            "band": self.band and x_axis.compute_span(self.band.low, self.band.high),
        }


def _format_polyline(series: Series, x_axis: Axis, y_axis: Axis) -> str:
    ys = y_axis.to_coordinates(series.ys).clip(-999, 999)
    return format_points(x_axis.to_coordinates(series.xs), ys)


def _compute_points(series: Series, x_axis: Axis, y_axis: Axis) -> list[list[float]]:
    ys = (y_axis.to_coordinates(series.add_margins(sign)) for sign in (0, -1, 1))
    return np.column_stack([x_axis.to_coordinates(series.xs), *ys]).tolist()
