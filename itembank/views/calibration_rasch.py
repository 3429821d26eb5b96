"""Template contexts for the stored result of a Rasch calibration."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Color
from btd_site.core.charts.curves import CurveChart, Series
from btd_site.core.charts.variable_map import MarkerSeries, VariableMap
from itembank.irt.rasch.model import compute_logistic
from itembank.irt.scale import Scale

MAX_DIF_ROWS = 30
SORT_KEYS: dict[str, Callable[[Mapping[str, Any]], float]] = {
    "difficulty": lambda item: np.inf if item["difficulty"] is None else item["difficulty"],
    "change": lambda item: -abs(item["change"] or 0),
    "misfit": lambda item: -item["infit"]["value"] if item["infit"] else 0,
}


def build_report_context(scale: Scale, result: Mapping[str, Any], order: str) -> dict[str, Any]:
    items = result["items"]
    estimated = [item for item in items if item["difficulty"] is not None]

    def build_markers(is_flagged: bool, label: str, color: Color) -> MarkerSeries:
        subset = [item for item in estimated if item["is_flagged"] == is_flagged]
        positions = scale.to_position(np.array([item["difficulty"] for item in subset]))
        return MarkerSeries(positions, label, color, [item["code"] for item in subset])

    markers = [build_markers(False, _("Items"), Color.MAIN)]
    markers += [build_markers(True, _("Items to look at"), Color.ACCENT)]
    abilities = scale.to_position(np.repeat(*result["abilities"]))
    pupils = [MarkerSeries(abilities, _("Pupils"), Color.BLUE)]
    errors = [item["standard_error"] for item in estimated if item["standard_error"]]
    flagged_dif = [
        {**dif, "item": items[dif["item"]]} for dif in result["dif"] if dif["ets_class"] > "A"
    ]
    return {
        "rows": sorted(items, key=SORT_KEYS[order]) if order in SORT_KEYS else items,
        "estimated_count": len(estimated),
        "median_error": float(np.median(errors)) if errors else None,
        "map": VariableMap(_("Pupils and items on one scale"), scale.unit.plural, markers, pupils),
        "change_chart": _build_change_chart(items, scale),
        "pairs": [
            {**pair, "first": items[pair["first"]], "second": items[pair["second"]]}
            for pair in result["pairs"]
        ],
        "groupings": list(dict.fromkeys(dif["grouping"] for dif in result["dif"])),
        "dif": sorted(flagged_dif, key=lambda dif: dif["p_value"])[:MAX_DIF_ROWS],
        "dif_count": len(flagged_dif),
    }


def _build_change_chart(items: Sequence[Mapping[str, Any]], scale: Scale) -> CurveChart | None:
    if not (items := [item for item in items if item["change"] is not None]):
        return None
    before, after, errors = (
        np.array([item[name] for item in items])
        for name in ("known_difficulty", "difficulty", "standard_error")
    )
    before, after = scale.to_position(before), scale.to_position(after)
    limits, margins = np.array([before.min(), before.max()]), scale.to_distance(errors)
    return CurveChart(
        _("New difficulties against the bank's"),
        _("In the bank ({unit})").format(unit=scale.unit.plural),
        _("New ({unit})").format(unit=scale.unit.plural),
        [
            Series(limits, limits, _("No change"), Color.MUTED, is_dashed=True),
            Series(before, after, _("Items, with their errors"), is_scatter=True, margins=margins),
        ],
    )


def build_item_context(scale: Scale, result: Mapping[str, Any], index: int) -> dict[str, Any]:
    item = result["items"][index]
    return {
        "curve": _build_curve_chart(item, scale) if item["curve"] else None,
        "dif": [{**dif, "item": item} for dif in result["dif"] if dif["item"] == index],
    }


def _build_curve_chart(item: Mapping[str, Any], scale: Scale) -> CurveChart:
    abilities, observed = (
        np.array([point[name] for point in item["curve"]]) for name in ("ability", "observed")
    )
    grid = np.linspace(abilities.min() - 1, abilities.max() + 1, 60)
    probabilities = compute_logistic(grid - item["difficulty"])
    abilities = scale.to_position(abilities)
    return CurveChart(
        _("The share who got it right, at each measure"),
        _("Pupils' measure ({unit})").format(unit=scale.unit.plural),
        _("Right (%)"),
        [
            Series(scale.to_position(grid), 100 * probabilities, _("Expected")),
            Series(abilities, 100 * observed, _("Observed"), Color.ACCENT, is_scatter=True),
        ],
        y_range=(0, 100),
        height=280,
    )
