"""The variable map: an axis with persons or the target above it, and items below."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from numpy.typing import NDArray

from btd_site.core.charts.axis import Axis, Color
from btd_site.core.charts.drawing import Chart, LegendEntry, ShadedRange, format_points

LEFT, RIGHT = 4.0, 96.0  # per cent
BIN_COUNT = 64
MARKER_HEIGHT = 8  # pixels
MAX_STACK_HEIGHT = 96
MAX_EXACT_MARKERS = 130
EXACT_HEIGHT, EXACT_WIDTH = 12, 0.7  # pixels tall, per cent wide


@dataclass(frozen=True)
class MarkerSeries:
    """One marker for each position, or a histogram if there are many."""

    positions: NDArray[np.float64]
    label: str
    color: Color = Color.MAIN
    names: Sequence[str] = ()  # shown on hover


@dataclass(frozen=True)
class MeasureMarker:
    """One measure, with an error bar of ±`margin`."""

    position: float
    margin: float
    label: str


@dataclass(frozen=True)
class VariableMap(Chart):
    """Every position is in `unit`."""

    template = "core/charts/variable_map.svg"

    description: str
    unit: str
    below: Sequence[MarkerSeries] = ()
    above: Sequence[MarkerSeries] = ()
    band: ShadedRange | None = None
    pointer: MeasureMarker | None = None

    @property
    def legend(self) -> list[LegendEntry]:
        nonempty = (series for series in (*self.above, *self.below) if len(series.positions))
        return [LegendEntry(series.label, series.color) for series in nonempty]

    def compute_layout(self) -> dict[str, Any]:
        band, pointer = self.band, self.pointer
        extent = [series.positions for series in (*self.above, *self.below)]
        if band:
            extent.append(np.array([band.low, band.high]))
        if pointer:
            extent.append(pointer.position + np.array([-1, 1]) * pointer.margin)
        axis = Axis.from_values(np.concatenate([[], *extent]), LEFT, RIGHT)
        upper, upper_height = _render_markers(self.above, axis, -1)
        lower, lower_height = _render_markers(self.below, axis, 1)
        axis_top = max(upper_height + (26 if band else 6), 62 if band or pointer else 0)
        height = axis_top + 52 + lower_height
        layout: dict[str, Any] = {"ticks": axis.ticks, "axis_top": axis_top, "height": height}
        if band:
            span = axis.compute_span(band.low, band.high)
            left, right = span["left"], span["right"]
            curve = _format_normal_curve(left, right, axis_top) if band.has_normal_curve else ""
            layout["band"] = {**span, "label_x": _clamp_label((left + right) / 2), "curve": curve}
        if pointer:
            span = axis.compute_span(*extent[-1])
            x = axis.to_clamped_coordinate(pointer.position)
            layout["pointer"] = {**span, "x": x, "label_x": _clamp_label(x)}
        return layout | {"upper": upper, "lower": lower}


def _clamp_label(x: float) -> float:
    return round(min(max(x, 20), 80), 2)


def _format_normal_curve(left: float, right: float, axis_top: int) -> str:
    z = np.linspace(-3, 3, 49)
    xs = (left + right) / 2 + z * (right - left) / 4
    return format_points(xs, axis_top - 38 * np.exp(-(z**2) / 2))


class _Rectangle(NamedTuple):
    left: float
    width: float
    offset: float  # from the axis
    height: float
    name: str


def _render_markers(
    all_series: Sequence[MarkerSeries], axis: Axis, direction: int
) -> tuple[SafeString, int]:
    """Return the SVG of markers stacked from y = 0 in `direction`, and their height.

    There are hundreds, and a template loop would take most of the page's time.
    """
    shapes = _arrange_exact(all_series, axis) or _arrange_binned(all_series, axis)
    parts = []
    for series, group in zip(all_series, shapes, strict=True):
        parts.append(f'<g fill="{series.color}">')
        parts += (
            f'<rect x="{shape.left:.2f}%" width="{shape.width:.2f}%" rx="1.5" '
            f'y="{shape.offset if direction > 0 else 1.5 - shape.offset - shape.height:.1f}" '
            f'height="{shape.height - 1.5:.1f}">'
            f"{format_html('<title>{}</title>', shape.name) if shape.name else ''}</rect>"
            for shape in group
        )
        parts.append("</g>")
    height = max((shape.offset + shape.height for group in shapes for shape in group), default=0)
    return mark_safe("".join(parts)), round(height)


def _arrange_exact(all_series: Sequence[MarkerSeries], axis: Axis) -> list[list[_Rectangle]] | None:
    """Return unbinned markers, or None if too many. Bins would show gaps in a uniform test."""
    if sum(len(series.positions) for series in all_series) > MAX_EXACT_MARKERS:
        return None
    markers = sorted(
        (float(x), index, name)
        for index, series in enumerate(all_series)
        for x, name in zip(axis.to_coordinates(series.positions), _get_names(series), strict=True)
    )
    shapes: list[list[_Rectangle]] = [[] for _ in all_series]
    level_ends = [0.0] * (MAX_STACK_HEIGHT // EXACT_HEIGHT)
    for x, index, name in markers:
        level = next((level for level, end in enumerate(level_ends) if x >= end), None)
        if level is None:
            return None
        level_ends[level] = x + EXACT_WIDTH
        left, offset = x - EXACT_WIDTH / 2, level * EXACT_HEIGHT
        shapes[index].append(_Rectangle(left, EXACT_WIDTH, offset, EXACT_HEIGHT, name))
    return shapes


def _arrange_binned(all_series: Sequence[MarkerSeries], axis: Axis) -> list[list[_Rectangle]]:
    bin_width = (RIGHT - LEFT) / BIN_COUNT
    series_xs = (axis.to_coordinates(series.positions) - LEFT for series in all_series)
    series_bins = [np.minimum(xs // bin_width, BIN_COUNT - 1).astype(int) for xs in series_xs]
    counts = [np.bincount(bins, minlength=BIN_COUNT) for bins in series_bins]
    max_count = int(np.max(np.sum(counts, axis=0), initial=0))
    has_single_markers = max_count * MARKER_HEIGHT <= MAX_STACK_HEIGHT
    unit_height = MARKER_HEIGHT if has_single_markers else MAX_STACK_HEIGHT / max_count
    offsets = [0.0] * BIN_COUNT
    shapes: list[list[_Rectangle]] = []
    for series, bins, sizes in zip(all_series, series_bins, counts, strict=True):
        if has_single_markers:
            bars = list(zip(bins.tolist(), [1] * len(bins), _get_names(series), strict=True))
        else:
            bars = [(index, size, str(size)) for index, size in enumerate(sizes.tolist()) if size]
        shapes.append([])
        for bin_index, size, name in bars:
            left, height = LEFT + bin_index * bin_width + 0.1, max(size * unit_height, 2.5)
            shapes[-1].append(_Rectangle(left, bin_width - 0.2, offsets[bin_index], height, name))
            offsets[bin_index] += height
    return shapes


def _get_names(series: MarkerSeries) -> Sequence[str]:
    return series.names or [""] * len(series.positions)
