"""Template contexts for the stored result of a graded response calibration."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from btd_site.core.charts.curves import CurveChart, Series
from itembank.charts import build_item_charts
from itembank.graded_items import replace_parameters
from itembank.irt.graded.links import LinkFunction
from itembank.irt.scale import Scale
from itembank.records import ItemRecord


def build_report_context(scale: Scale, result: Mapping[str, Any], order: str) -> dict[str, Any]:
    rows = result["items"]
    for row in rows:
        row["threshold_errors"] = list(zip_longest(row["borders"], row["errors"][1:]))
    if not (factors := result["factors"]):
        return {"rows": rows}
    values = np.array(factors["eigenvalues"])
    numbers = np.arange(1.0, len(values) + 1)
    series = [Series(numbers, values), Series(numbers, values, is_scatter=True)]
    description = _("The eigenvalues of the items' correlations, largest first")
    scree = CurveChart(description, _("Factor"), _("Eigenvalue"), series, y_range=(0, values[0]))
    return {"rows": rows, "factors": factors, "scree": scree}


def build_item_context(scale: Scale, result: Mapping[str, Any], index: int) -> dict[str, Any]:
    item = result["items"][index]
    if not item["borders"]:
        return {}
    link = LinkFunction(result["link"])
    record = replace_parameters(ItemRecord(""), item["a"], item["borders"], link)
    return build_item_charts(record, scale)
