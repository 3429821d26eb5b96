"""Wright & Douglas's tables, computed from their formulas in any unit and for any width."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import format_number
from design.planning import normal_tests, uniform
from design.planning.target import Shape, Target
from itembank.irt.rasch.model import compute_logistic
from itembank.irt.scale import Scale, Unit

PROPORTIONS = [percent / 100 for percent in range(50, 98, 2)]
# The paper's rows and columns, in each unit.
WIDTHS = {Unit.LOGIT: range(12), Unit.BRYTE: range(0, 55, 5)}
SDS = {
    Unit.LOGIT: [tenths / 10 for tenths in (*range(5, 17), 18, 20)],
    Unit.BRYTE: [*(halves / 2 for halves in range(4, 15)), 8, 9],
}
COEFFICIENT_SDS = {Unit.LOGIT: [quarters / 4 for quarters in range(9)], Unit.BRYTE: range(10)}
DISTANCES = {Unit.LOGIT: range(-4, 5), Unit.BRYTE: range(-20, 25, 5)}


@dataclass(frozen=True)
class ReferenceTable:
    """Each row starts with its heading. The highlighted index is that of the user's value."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    highlighted_row: int | None = None
    highlighted_column: int | None = None


def build_measure_table(scale: Scale, width: float | None) -> ReferenceTable:
    """Tables 3 and 4A. Like every argument here, `width` is in the scale's unit."""
    return _tabulate_formula(scale, width, uniform.compute_relative_ability)


def build_error_table(scale: Scale, width: float | None) -> ReferenceTable:
    """Tables 4 and 5A: √C."""
    return _tabulate_formula(
        scale, width, lambda f, w: uniform.compute_score_coefficient(f, w) ** 0.5
    )


def build_width_table(scale: Scale, user_sd: float | None) -> ReferenceTable:
    """Tables 2 and 3A."""
    sds, user_index = _insert_user_value(SDS[scale.unit], user_sd)
    rows = []
    for sd in sds:
        targets = _build_targets(scale, sd)
        widths = (scale.format_distance(uniform.find_optimal_width(target)) for target in targets)
        ratios = (f"{uniform.evaluate_simple_rules(target).efficiency:.0%}" for target in targets)
        rows.append([f"{sd:g}", *widths, format_number(4 * sd, scale.decimals), *ratios])
    columns = [
        _("Spread S"),
        _("Best width, interval target"),
        _("Best width, normal target"),
        _("Simple rule, 4S"),
        _("Its efficiency, interval"),
        _("Its efficiency, normal"),
    ]
    return ReferenceTable(columns, rows, highlighted_row=user_index)


def build_coefficient_table(scale: Scale, user_sd: float | None) -> ReferenceTable:
    """Table 1. C is in the unit squared, so that L = C/SEM² holds in either unit."""
    sds, user_index = _insert_user_value(COEFFICIENT_SDS[scale.unit], user_sd)
    rows = []
    for sd in sds:
        row = [f"{sd:g}"]
        for target in _build_targets(scale, sd):
            width = uniform.find_optimal_width(target)
            uniform_coefficient = uniform.compute_error_coefficient(target, width)
            for coefficient in (uniform_coefficient, normal_tests.compute_min_coefficient(target)):
                row.append(format_number(coefficient * scale.per_logit**2, scale.decimals))
        rows.append(row)
    columns = [
        _("Spread S"),
        _("Interval target, uniform test"),
        _("Interval target, normal test"),
        _("Normal target, uniform test"),
        _("Normal target, normal test"),
    ]
    return ReferenceTable(columns, rows, highlighted_row=user_index)


def build_precision_table(scale: Scale) -> ReferenceTable:
    """Table 1A."""
    rows = []
    for name, coefficient, length in (
        (_("Centre of a long test (C = 4, L = 100)"), 4, 100),
        (_("Edge of a short test (C = 9, L = 20)"), 9, 20),
    ):
        sem = math.sqrt(coefficient / length)
        rows.append([name, *map(scale.format_distance, (sem**2, sem, math.sqrt(8) * sem))])
    return ReferenceTable([_("Where"), _("LOD"), _("SEM"), _("LSD")], rows)


def build_success_table(scale: Scale) -> ReferenceTable:
    """Table 2A."""
    rows = [
        [format_number(distance, 0), f"{compute_logistic(scale.from_distance(distance)):.0%}"]
        for distance in map(float, DISTANCES[scale.unit])
    ]
    return ReferenceTable([_("Measure minus difficulty"), _("Chance of success")], rows)


def _insert_user_value(
    default_values: Sequence[float], user_value: float | None
) -> tuple[list[float], int | None]:
    if user_value is None:
        return list(default_values), None
    values = sorted({*default_values, user_value})
    return values, values.index(user_value)


def _build_targets(scale: Scale, sd: float) -> list[Target]:
    return [Target(0, scale.from_distance(sd), shape) for shape in Shape]


def _tabulate_formula(
    scale: Scale, width: float | None, formula: Callable[[float, float], float]
) -> ReferenceTable:
    """`formula` maps the proportion correct and the width in logits to a distance in logits."""
    widths, width_index = _insert_user_value(WIDTHS[scale.unit], width)
    logit_widths = [scale.from_distance(w) for w in widths]
    rows = [
        [f"{f:.0%} / {1 - f:.0%}", *(scale.format_distance(formula(f, w)) for w in logit_widths)]
        for f in PROPORTIONS
    ]
    columns = [_("Share right"), *(f"{w:g}" for w in widths)]
    user_column = None if width_index is None else width_index + 1
    return ReferenceTable(columns, rows, highlighted_column=user_column)
