"""The simulator's plots, which are those of Samejima's paper."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Color
from btd_site.core.charts.curves import CurveChart, Series
from design.adaptive.study import SimulationStudy
from itembank.irt.base import Floats
from itembank.irt.scale import Scale

COLORS = (Color.MAIN, Color.ACCENT, Color.BLUE, Color.WARNING, Color.TEXT)
MAX_PLOTTED_PERSONS = 150


def plot_rmse(study: SimulationStudy, names: Sequence[str], scale: Scale) -> CurveChart | None:
    """Figure 9: the RMSE by test length, except where most estimates are infinite."""
    series = []
    for result, name, color in zip(study.adaptive_results, names, COLORS, strict=False):
        indices = np.flatnonzero(result.accuracy.finite_proportion >= 0.5)
        if len(indices) > 1:
            rmse = scale.to_distance(result.accuracy.rmse[indices])
            series.append(Series(indices.astype(float) + 1, rmse, name, color))
    if not series:
        return None
    return CurveChart(
        _("The error of the estimates after each number of items, for each first item"),
        _("Items given"),
        _("Error (RMSE, {unit}): lower is better").format(unit=scale.unit.plural),
        series,
        y_range=(0, max(line.ys.max() for line in series)),
        height=280,
    )


def plot_against_full_estimates(
    study: SimulationStudy, estimates: Floats, color: Color, scale: Scale
) -> CurveChart | None:
    """Figures 2 to 4."""
    points = np.array([study.full_estimates, estimates])
    points = points[:, np.isfinite(points).all(axis=0)][:, :MAX_PLOTTED_PERSONS]
    if not points.size:
        return None
    # All these plots share their axis limits, unless a point lies outside them.
    low, high = study.mean - 4 * study.sd, study.mean + 4 * study.sd
    limits = scale.to_position(np.array([points.min(initial=low), points.max(initial=high)]))
    diagonal = Series(limits, limits, color=Color.MUTED, is_dashed=True)
    xs, ys = scale.to_position(points)
    return CurveChart(
        _("Each person's estimate against their estimate from all items in all grades"),
        _("From all items"),
        _("Estimate ({unit})").format(unit=scale.unit.plural),
        [diagonal, Series(xs, ys, color=color, is_scatter=True)],
    )


def plot_paths(study: SimulationStudy, names: Sequence[str], scale: Scale) -> list[CurveChart]:
    """Figure 5: the successive estimates of the first two persons with a finite full estimate."""
    charts, description = [], _("One person's estimate, item by item")
    for person in np.flatnonzero(np.isfinite(study.full_estimates))[:2]:
        limits = np.array([1.0, study.adaptive_results[0].runs.estimates.shape[1]])
        full_estimate = scale.to_position(np.full(2, study.full_estimates[person]))
        series = [Series(limits, full_estimate, _("From all items"), Color.MUTED, is_dashed=True)]
        for result, name, color in zip(study.adaptive_results, names, COLORS, strict=False):
            path = result.runs.estimates[person]
            steps = np.flatnonzero(np.isfinite(path))
            series.append(Series(steps + 1.0, scale.to_position(path[steps]), name, color))
        label = _("Estimate ({unit})").format(unit=scale.unit.plural)
        charts.append(CurveChart(description, _("Items given"), label, series))
    return charts


def plot_cumulative_distribution(
    study: SimulationStudy, estimates: Floats, color: Color, scale: Scale
) -> CurveChart:
    """Figures 6 to 8."""
    z_scores = np.linspace(-4, 4, 121)
    abilities = study.mean + max(study.sd, 0.01) * z_scores
    proportions = np.searchsorted(np.sort(estimates), abilities) / len(estimates)
    xs, normal = scale.to_position(abilities), np.array(list(map(NormalDist().cdf, z_scores)))
    reference = Series(xs, 100 * normal, color=Color.TEXT, is_dashed=True)
    return CurveChart(
        _("The share of estimates below each measure, beside the normal curve"),
        _("Estimate ({unit})").format(unit=scale.unit.plural),
        _("At or below it (%)"),
        [reference, Series(xs, 100 * proportions, color=color)],
        y_range=(0, 100),
        height=200,
    )
