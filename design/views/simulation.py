"""The tailoring simulator, on a bank or on one of Samejima's item sets. It stores nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from btd_site.core.charts.axis import Color
from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.permissions import Request, get_visible_or_404
from design.adaptive import initial_items
from design.adaptive.explanations import describe_items, explain_splitting
from design.adaptive.selection import ALL_CATEGORIES, SelectionStep
from design.adaptive.simulation import validate_cost
from design.adaptive.study import SimulationStudy, build_selector, run_study
from design.charts import simulation as charts
from design.forms.simulation import SimulationForm
from design.services.candidates import get_bank_candidates
from itembank.examples import load_samejima_items
from itembank.formats.responses.graded_scores import read_complete_scores
from itembank.graded_items import build_item_model
from itembank.irt.graded.model import Graded, as_graded
from itembank.irt.scale import MAX_LOGITS, Scale, Unit
from itembank.models import Bank
from itembank.services.example_banks import EXAMPLE_TITLES
from itembank.services.item_pool import get_pool

MAX_REQUEST_COST = 6e7  # about two seconds; btd tailor allows more
DEFAULT_PERSONS, DEFAULT_TEST_LENGTH = 500, 24
# The mean and SD of the abilities that the paper studied with each set.
POPULATIONS = {"hypothetical": (-0.3, 0.0), "numerical": (0.45, 0.3), "figural": (-0.35, 0.25)}


@dataclass(frozen=True)
class SimulationItems:
    model: Graded
    codes: Sequence[str]
    scale: Scale


def simulate_example(request: Request, name: str) -> HttpResponse:
    items = load_samejima_items(name)
    codes = [item.code for item in items]
    source = SimulationItems(as_graded(build_item_model(items)), codes, Scale(Unit.THETA))
    return _render_page(request, source, *POPULATIONS[name], {"name": name, "sets": EXAMPLE_TITLES})


def simulate_bank(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    pool = get_pool(bank)
    if len(pool) < 2:
        return render(request, "design/tailoring.html", {"bank": bank})
    codes = [item.code for item in get_bank_candidates(bank).candidates.items]
    source = SimulationItems(as_graded(pool.model), codes, bank.scale)
    return _render_page(request, source, float(np.median(pool.difficulties)), 1.0, {"bank": bank})


def _render_page(
    request: Request, source: SimulationItems, mean: float, sd: float, context: dict[str, Any]
) -> HttpResponse:
    scale, length = source.scale, min(len(source.model), DEFAULT_TEST_LENGTH)
    cost_per_person = 3 * build_selector(source.model, SelectionStep(0), length).cost_per_person
    defaults = {
        "length": length,
        "mean": scale.format_position(mean),
        "sd": scale.format_distance(sd),
        "persons": int(np.clip(MAX_REQUEST_COST / 3 / cost_per_person, 2, DEFAULT_PERSONS)),
        "seed": 1,
    }
    form = SimulationForm(request.POST or defaults, request.FILES)
    if form.is_valid():
        with capture_form_errors(form):
            context |= _run_simulation(source, form.cleaned_data)
    context.update(form=form, scale=scale, item_ids=describe_items(source.codes, source.model))
    return render(request, "design/tailoring.html", context)


def _run_simulation(source: SimulationItems, options: dict[str, Any]) -> dict[str, Any]:
    model, scale = source.model, source.scale
    mean, sd = scale.from_position(options["mean"]), scale.from_distance(options["sd"])
    if abs(mean) + 2 * sd > MAX_LOGITS:
        message = gettext("The mean and spread reach beyond ±{limit:g} logits. Check the unit.")
        raise InputError(message.format(limit=MAX_LOGITS), "mean", code="out_of_range")
    raw_names = [name for name in options["first"].split(",") if name.strip()]
    if len(raw_names) > len(charts.COLORS):
        message = gettext("Compare at most five first items; got {count}.")
        raise InputError(message.format(count=len(raw_names)), "first", code="too_many_items")
    steps = [initial_items.parse_step(name, source.codes, model) for name in raw_names]
    steps = list(dict.fromkeys(steps)) or initial_items.select_default_initial_items(model, mean)
    selector = build_selector(model, steps[0], options["length"])
    cost_per_person = len(steps) * selector.cost_per_person
    abilities, warnings = None, list[str]()
    if file := options["responses"]:
        max_scores = dict(zip(source.codes, model.max_scores.tolist(), strict=True))
        try:
            scores, warnings = read_complete_scores(file, max_scores)
            validate_cost(cost_per_person * len(scores), MAX_REQUEST_COST)
        except InputError as error:
            raise InputError(str(error), "responses", code=error.code) from None
    else:
        validate_cost(cost_per_person * options["persons"], MAX_REQUEST_COST)
        rng = np.random.default_rng(options["seed"])
        abilities = rng.normal(mean, sd, options["persons"])
        scores = model.simulate_scores(abilities, rng)
    study = run_study(model, steps, selector.max_length, scores, abilities)
    names = [initial_items.format_step(step, source.codes) for step in steps]
    adaptive_rmse = [result.accuracy.rmse[-1] for result in study.adaptive_results]
    return {
        "study": study,
        "is_replay": abilities is None,
        "warnings": warnings,
        "persons": len(scores),
        "length": selector.max_length,
        "splitting_explanation": explain_splitting(model, selector.max_length),
        "is_fixed_best": study.graded.accuracy.rmse[-1] < np.min(adaptive_rmse),
        "rows": _build_comparison_rows(study, source),
        "by_length": charts.plot_rmse(study, names, scale),
        "paths": charts.plot_paths(study, names, scale),
    }


def _build_comparison_rows(study: SimulationStudy, source: SimulationItems) -> list[dict[str, Any]]:
    model, scale, rows = source.model, source.scale, []
    for result, color in zip(study.adaptive_results, charts.COLORS, strict=False):
        step, label = result.initial_item, _("Tailored, from {item}")
        if step.threshold == ALL_CATEGORIES and model.max_scores[step.item] > 1:
            label = _("Tailored, from {item} in all grades")
        name = label.format(item=initial_items.format_step(step, source.codes))
        information = initial_items.compute_step_information(step, model, study.mean)
        rows.append((name, information, result.runs.estimates[:, -1], result.accuracy, color))
    fixed_tests = {_("Fixed test"): study.graded}
    if model.max_scores.max() > 1:
        fixed_tests = {
            _("Fixed, in all grades"): study.graded,
            _("Fixed, with the best split"): study.best_split,
            _("Fixed, with the worst split"): study.worst_split,
        }
    for label, test in fixed_tests.items():
        rows.append((str(label), np.nan, test.estimates, test.accuracy, Color.TEXT))
    return [
        {
            "name": name,
            "initial_information": _replace_nan(information),
            "rmse": _replace_nan(scale.to_distance(accuracy.rmse[-1])),
            "bias": _replace_nan(scale.to_distance(accuracy.bias[-1])),
            "infinite_count": int(np.isinf(estimates).sum()),
            "scatter": charts.plot_against_full_estimates(study, estimates, color, scale),
            "cumulative": charts.plot_cumulative_distribution(study, estimates, color, scale),
        }
        for name, information, estimates, accuracy, color in rows
    ]


def _replace_nan(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
