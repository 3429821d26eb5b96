"""The wizard's first two steps. Every keystroke is saved to the draft and redraws the preview."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from btd_site.core.exceptions import InputError
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import render_page_or_partial
from design.charts import plans
from design.forms.wizard import MARKERS, PrecisionForm, TargetForm
from design.models import Design
from design.planning.groups import combine_targets
from design.services import drafts
from design.views.plan_summary import build_precision_context
from itembank.irt.scale import Unit
from itembank.models import Item
from itembank.services.item_pool import ItemPool, get_pool

STEPS = ("design-target", "design-precision", "design-items")
MAX_ANSWER_LENGTH = 120
SEM_PRESETS = {"rough": 0.7, "default": 0.5, "fine": 0.33}
THETA_SEM_PRESETS = {"rough": 0.5, "default": 0.4, "fine": 0.3}


@dataclass(frozen=True)
class MarkerSlider:
    """A slider over the bank's items in ascending difficulty, and its current item."""

    name: str
    rank: int
    item: Item
    difficulty: float


def edit_target(request: Request, design_id: int) -> HttpResponse:
    design = get_visible_or_404(request, Design, design_id, "bank")
    try:
        drafts.validate_bank_size(design.bank)
    except InputError as error:
        messages.warning(request, str(error))
        return redirect(design.bank)
    pool = get_pool(design.bank)
    if request.method == "POST":
        keys = TargetForm({}, design.scale).answer_keys - set(MARKERS)
        answers = read_raw_answers(request, keys) | _read_marker_answers(request, pool)
        drafts.save_answers(design, answers)
        if not request.htmx:
            return redirect_to_step(request, design, "design-precision")
    form = TargetForm(design.answers, design.scale)
    context: dict[str, Any] = {
        "design": design,
        "scale": design.scale,
        "form": form,
        "markers": _build_marker_sliders(design, pool),
        "last_rank": len(pool) - 1,
    }
    try:
        groups = form.build_groups()
        target = combine_targets([group.target for group in groups])
    except InputError as error:
        context["error"] = error
    else:
        context |= {"target": target, "groups": groups}
        if len(groups) > 1:
            context["map"] = plans.build_groups_map(groups, pool.difficulties, design.scale)
        else:
            context["map"] = plans.build_target_map(target, pool.difficulties, design.scale)
        lowest, highest = pool.difficulties[0] - 1e-9, pool.difficulties[-1] + 1e-9
        exceeds_bank = target.lowest < lowest or target.highest > highest
        context["exceeds_bank"] = exceeds_bank and not pool.model.is_polytomous
    return render_page_or_partial(request, "design/target.html", "update", context)


def edit_precision(request: Request, design_id: int) -> HttpResponse:
    design = get_visible_or_404(request, Design, design_id, "bank")
    if request.method == "POST":
        keys = PrecisionForm({}, design.scale, get_pool(design.bank).model).answer_keys
        drafts.save_answers(design, read_raw_answers(request, keys))
        if not request.htmx:
            return redirect_to_step(request, design, "design-items")
    form = drafts.Draft(design).precision_form
    context: dict[str, Any] = {
        "design": design,
        "scale": design.scale,
        "form": form,
        "presets": THETA_SEM_PRESETS if design.scale.unit is Unit.THETA else SEM_PRESETS,
        "bank_size": len(get_pool(design.bank)),
    }
    try:
        context |= build_precision_context(drafts.parse_groups(design), form)
    except InputError as error:
        context["error"] = error
    return render_page_or_partial(request, "design/precision.html", "update", context)


def read_raw_answers(request: Request, names: Iterable[str]) -> dict[str, Any]:
    posted_names = (name for name in names if name in request.POST)
    return {name: request.POST[name][:MAX_ANSWER_LENGTH].replace("\0", "") for name in posted_names}


def redirect_to_step(request: Request, design: Design, default_step: str) -> HttpResponse:
    """The step tabs are submit buttons too, so that leaving by one saves the page."""
    step = request.POST.get("go", "")
    return redirect(step if step in STEPS else default_step, design.pk)


def _read_marker_answers(request: Request, pool: ItemPool) -> dict[str, float]:
    """Return each marker's difficulty, and its rank, which only breaks ties in difficulty."""
    answers: dict[str, float] = {}
    for name in MARKERS:
        if (raw_rank := request.POST.get(name, "")[:9]).isdecimal():
            rank = min(int(raw_rank), len(pool) - 1)
            answers |= {name: float(pool.difficulties[rank]), f"{name}_rank": rank}
    return answers


def _find_marker_rank(design: Design, pool: ItemPool, name: str) -> int:
    distances = np.abs(pool.difficulties - design.answers[name])
    nearest = np.flatnonzero(distances == distances.min())
    return int(np.clip(design.answers.get(f"{name}_rank", 0), nearest[0], nearest[-1]))


def _build_marker_sliders(design: Design, pool: ItemPool) -> list[MarkerSlider]:
    ranks = [_find_marker_rank(design, pool, name) for name in MARKERS]
    items = design.bank.items.in_bulk(pool.ids[ranks].tolist())
    return [
        MarkerSlider(name, rank, items[int(pool.ids[rank])], float(pool.difficulties[rank]))
        for name, rank in zip(MARKERS, ranks, strict=True)
    ]
