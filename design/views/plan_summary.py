"""The template context of the wizard's precision step."""

from typing import Any

from design.charts import plans
from design.forms.wizard import PrecisionForm
from design.planning import normal_tests, uniform
from design.planning.groups import Group, GroupResult, combine_targets, compare_strategies
from design.planning.plans import Plan, Precision
from design.planning.uniform import compute_length
from itembank.irt.scale import Scale


def build_precision_context(groups: list[Group], form: PrecisionForm) -> dict[str, Any]:
    precision, scale = form.build_precision(), form.scale
    plan = precision.build_plan(combine_targets([group.target for group in groups]))
    context = {"plan": plan, "max_length": plan.length, "notes": plan.notes}
    if plan.is_uniform:
        context |= _compare_test_shapes(plan)
    if len(groups) == 1:
        curves = plans.build_sem_chart(plan, scale)
        return context | {"map": plans.build_plan_map(plan, scale), "curves": curves}
    group_plans = [precision.build_plan(group.target) for group in groups]
    pairs = list(zip(groups, group_plans, strict=True))
    if is_per_group := form.get_required("strategy") == "each":
        context["max_length"] = max(group_plan.length for group_plan in group_plans)
        context["notes"] = [f"{group.name}: {note}" for group, test in pairs for note in test.notes]
    curves = plans.build_groups_chart(groups, plan, group_plans, scale)
    context |= {"is_per_group": is_per_group, "curves": curves}
    if not plan.is_uniform:
        return context | {"group_plans": [(*pair, None) for pair in pairs]}
    return context | _build_comparison_context(groups, group_plans, precision, scale)


def _compare_test_shapes(plan: Plan) -> dict[str, Any]:
    target = plan.target
    width, simple = uniform.find_optimal_width(target), uniform.evaluate_simple_rules(target)
    coefficient = uniform.compute_error_coefficient(target, width)
    normal = normal_tests.compute_min_coefficient(target)
    normal_sd = normal_tests.compute_optimal_sd(target)
    return {
        "best": {"width": width, "c": coefficient, "length": compute_length(coefficient, plan.sem)},
        "simple": simple,
        "simple_length": compute_length(simple.true_coefficient, plan.sem),
        "nominal_length": compute_length(simple.nominal_coefficient, plan.sem),
        "normal": {"sd": normal_sd, "c": normal, "length": compute_length(normal, plan.sem)},
    }


def _build_comparison_context(
    groups: list[Group], group_plans: list[Plan], precision: Precision, scale: Scale
) -> dict[str, Any]:
    targets = [group.target for group in groups]
    comparison = compare_strategies(targets, precision.sem, precision.length)
    group_results = list(zip(groups, comparison.groups, strict=True))
    return {
        "comparison": comparison,
        "group_results": group_results,
        "group_plans": list(zip(groups, group_plans, comparison.groups, strict=True)),
        "predictions": [
            (group, _build_prediction_rows(result, group_index, scale))
            for group_index, (group, result) in enumerate(group_results)
        ],
    }


def _build_prediction_rows(
    result: GroupResult, group_index: int, scale: Scale
) -> list[tuple[str, list[tuple[str, bool]]]]:
    """Return a row per ability, with a (text, is the group's test) cell per test."""
    tests, rows = (result.compound_prediction, *result.group_predictions), []
    for row, ability in enumerate(result.abilities):
        cells = []
        for column, test in enumerate(tests):
            sem = scale.format_distance(test.standard_errors[row])
            cells.append((f"{test.scores[row]:.0f} (± {sem})", column == group_index + 1))
        rows.append((scale.format_position(ability), cells))
    return rows
