"""Category and information curves of graded items."""

from functools import lru_cache
from itertools import cycle
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Color
from btd_site.core.charts.curves import CurveChart, Series
from btd_site.core.charts.drawing import ShadedRange
from itembank.graded_items import build_item_model
from itembank.irt.base import Floats
from itembank.irt.graded.dichotomizing import DichotomizationRange
from itembank.irt.graded.model import Graded, as_graded
from itembank.irt.scale import Scale
from itembank.records import ItemRecord

COLORS = (Color.WARNING, Color.ACCENT, Color.MAIN, Color.BLUE, Color.TEXT)


def build_ability_grid(model: Graded) -> Floats:
    thresholds = model.thresholds[np.isfinite(model.thresholds)]
    return np.linspace(min(thresholds.min() - 1, -3), max(thresholds.max() + 1, 3), 81)


def build_item_charts(item: ItemRecord, scale: Scale) -> dict[str, Any]:
    """Return the context of itembank/graded/curves.html, which is empty for a Rasch item."""
    if item.discrimination is None:
        return {}
    model = as_graded(build_item_model([item]))
    return {
        "graded": item,
        "categories": plot_category_probabilities(model, scale),
        "information": plot_item_information(model, scale),
    }


def plot_category_probabilities(item: Graded, scale: Scale) -> CurveChart:
    abilities = build_ability_grid(item)
    curves = item.compute_category_probabilities(abilities)[:, 0, : item.max_scores[0] + 1]
    xs, x_label = scale.to_position(abilities), _("A pupil's measure (theta)")
    series = [
        Series(xs, 100 * ys, _("Score {}").format(score), color, score >= len(COLORS))
        for score, (ys, color) in enumerate(zip(curves.T, cycle(COLORS)))
    ]
    description = _("The chance of each score, for pupils of each ability")
    return CurveChart(description, x_label, _("Chance (%)"), series, y_range=(0, 100), height=210)


def plot_item_information(item: Graded, scale: Scale) -> CurveChart:
    abilities = build_ability_grid(item)
    xs, information = scale.to_position(abilities), item.compute_information(abilities)[:, 0]
    series = [Series(xs, information, _("All its grades"), Color.TEXT)]
    if (max_score := item.max_scores[0]) > 1:
        curves = np.exp(item.compute_log_threshold_information(abilities)[:, 0, :max_score])
        series += [
            Series(xs, ys, _("{} or more counts as right").format(threshold), color, is_dashed=True)
            for threshold, (ys, color) in enumerate(zip(curves.T, cycle(COLORS[:-1])), 1)
        ]
    return _plot_information(series, None, 210)


def plot_dichotomizations(
    model: Graded, splits: DichotomizationRange, band: ShadedRange, scale: Scale
) -> CurveChart:
    """The paper's Figure 1."""
    xs = scale.to_position(build_ability_grid(model))
    series = [
        Series(xs, _compute_test_information(variant, model), label, color, variant is not model)
        for variant, label, color in (
            (model, _("All grades"), Color.MAIN),
            (splits.best.model, _("The best split"), Color.BLUE),
            (splits.worst.model, _("The worst split"), Color.ACCENT),
        )
    ]
    return _plot_information(series, band, 280)


@lru_cache(maxsize=24)
def _compute_test_information(variant: Graded, graded_model: Graded) -> Floats:
    return variant.compute_information(build_ability_grid(graded_model)).sum(axis=1)


def _plot_information(series: list[Series], band: ShadedRange | None, height: int) -> CurveChart:
    description = _("How much the answers tell, for pupils of each ability")
    x_label, y_label = _("A pupil's measure (theta)"), _("Information: higher is better")
    y_max = 1.05 * series[0].ys.max()
    return CurveChart(description, x_label, y_label, series, band, (0, y_max), height)
