"""The maps and SEM curves of targets, plans and actual tests."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from statistics import NormalDist

import numpy as np
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Color
from btd_site.core.charts.curves import CurveChart, Series
from btd_site.core.charts.drawing import ShadedRange
from btd_site.core.charts.variable_map import MarkerSeries, VariableMap
from design.planning.behaviour import MeasurementAccuracy
from design.planning.groups import Group
from design.planning.plans import Plan
from design.planning.target import EDGE_Z_SCORE, Shape, Target
from itembank.irt.base import Floats, ResponseModel
from itembank.irt.scale import Scale

GROUP_COLORS = (Color.MAIN, Color.ACCENT, Color.BLUE, Color.WARNING)
MARKERS_PER_GROUP = 21


def build_target_band(target: Target, scale: Scale) -> ShadedRange:
    low, high = scale.to_position(target.lowest), scale.to_position(target.highest)
    return ShadedRange(low, high, _("Who it is for"), has_normal_curve=target.shape is Shape.NORMAL)


def build_target_map(target: Target, difficulties: Floats, scale: Scale) -> VariableMap:
    is_in_target = (difficulties > target.lowest - 1e-9) & (difficulties < target.highest + 1e-9)
    values = scale.to_position(difficulties)
    return VariableMap(
        _("The target above the ruler, and the bank's items below"),
        scale.unit.plural,
        below=[
            MarkerSeries(values[is_in_target], _("Items in their range")),
            MarkerSeries(values[~is_in_target], _("The rest of the bank"), Color.MUTED),
        ],
        band=build_target_band(target, scale),
    )


def build_groups_chart(
    groups: Sequence[Group], compound: Plan, group_plans: Sequence[Plan], scale: Scale
) -> CurveChart:
    """Return the SEM curve of `compound`, and of each group's plan over that group's range."""

    def build_series(plan: Plan, label: str, color: Color, is_dashed: bool = False) -> Series:
        half_range = max(plan.target.highest - plan.target.mean, 0.2)
        abilities = plan.target.mean + np.linspace(-half_range, half_range, 25)
        errors = scale.to_distance(plan.compute_sem_curve(plan.model, abilities))
        return Series(scale.to_position(abilities), errors, label, color, is_dashed)

    series = [build_series(compound, _("One test for all"), Color.TEXT, is_dashed=True)]
    series += map(build_series, group_plans, (group.name for group in groups), cycle(GROUP_COLORS))
    return _build_sem_curves(series, scale, None, max(curve.ys.max() for curve in series) * 1.2)


def build_groups_map(groups: Sequence[Group], difficulties: Floats, scale: Scale) -> VariableMap:
    """Return a map with MARKERS_PER_GROUP ability quantiles for each group."""
    levels = (np.arange(MARKERS_PER_GROUP) + 0.5) / MARKERS_PER_GROUP
    z_scores = {
        Shape.NORMAL: np.array([NormalDist().inv_cdf(level) for level in levels]),
        Shape.INTERVAL: EDGE_Z_SCORE * (2 * levels - 1),
    }
    series = []
    for group, color in zip(groups, cycle(GROUP_COLORS)):
        abilities = group.target.mean + group.target.sd * z_scores[group.target.shape]
        series.append(MarkerSeries(scale.to_position(abilities), group.name, color))
    return VariableMap(
        _("The groups above the ruler, and the bank's items below"),
        scale.unit.plural,
        above=series,
        below=[MarkerSeries(scale.to_position(difficulties), _("The bank's items"), Color.MUTED)],
    )


def build_accuracy_chart(
    rows: Sequence[MeasurementAccuracy], target: Target, scale: Scale
) -> CurveChart:
    abilities, bias, sd = np.array([(row.ability, row.bias, row.sd) for row in rows]).T
    xs, ys = scale.to_position(abilities), scale.to_distance(bias)
    label, unit = _("The mean, and one standard deviation each way"), scale.unit.plural
    return CurveChart(
        _("How far measures fall from the truth, for pupils of each ability"),
        _("A pupil's true measure ({unit})").format(unit=unit),
        _("Measured minus true ({unit})").format(unit=unit),
        [Series(xs, ys, label, is_scatter=True, margins=scale.to_distance(sd))],
        band=build_target_band(target, scale),
    )


def build_plan_map(plan: Plan, scale: Scale) -> VariableMap:
    return VariableMap(
        _("The target above the ruler, and the designed items below"),
        scale.unit.plural,
        below=[MarkerSeries(scale.to_position(plan.difficulties), _("Designed items"), Color.BLUE)],
        band=build_target_band(plan.target, scale),
    )


def build_selection_map(
    plan: Plan, difficulties: Floats, codes: Sequence[str], scale: Scale
) -> VariableMap:
    names = [f"{position}. {code}" for position, code in enumerate(codes, start=1)]
    designed = MarkerSeries(scale.to_position(plan.difficulties), _("Designed"), Color.BLUE)
    selected = MarkerSeries(scale.to_position(difficulties), _("Chosen from the bank"), names=names)
    return VariableMap(
        _("The designed items above the ruler, and the chosen items below"),
        scale.unit.plural,
        above=[designed] if plan.is_uniform else [],
        below=[selected],
        band=build_target_band(plan.target, scale),
    )


def build_sem_chart(plan: Plan, scale: Scale, achieved: ResponseModel | None = None) -> CurveChart:
    target = plan.target
    margin = max(target.sd / 2, 1)
    abilities = np.linspace(target.lowest - margin, target.highest + margin, 49)

    def build_series(model: ResponseModel, label: str, color: Color, is_dashed: bool) -> Series:
        errors = scale.to_distance(plan.compute_sem_curve(model, abilities))
        return Series(scale.to_position(abilities), errors, label, color, is_dashed)

    series = [build_series(plan.model, _("Designed"), Color.BLUE, is_dashed=achieved is not None)]
    max_sem = plan.sem
    if achieved is not None:
        series = series if plan.is_uniform else []
        series.append(build_series(achieved, _("With the chosen items"), Color.MAIN, False))
        max_sem = max(max_sem, replace(plan, pass_mark=None).compute_sem(achieved))
    y_max = scale.to_distance(1.7 * max_sem)
    return _build_sem_curves(series, scale, build_target_band(target, scale), y_max)


def _build_sem_curves(
    series: Sequence[Series], scale: Scale, band: ShadedRange | None, y_max: float
) -> CurveChart:
    unit = scale.unit.plural
    return CurveChart(
        _("The error of a measure, for pupils of each ability"),
        _("A pupil's measure ({unit})").format(unit=unit),
        _("Error (SEM, {unit}): lower is better").format(unit=unit),
        series,
        band=band,
        y_range=(0, y_max),
        height=210,
    )
