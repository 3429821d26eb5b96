"""“How will this test behave?”: a fragment of the matching step and of a booklet's page."""

import numpy as np
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from btd_site.core.exceptions import InputError
from btd_site.core.permissions import Request, get_visible_or_404
from design.charts import plans
from design.models import Booklet, Design
from design.planning import behaviour
from design.planning.plans import Plan
from design.services import drafts
from design.views.matching import get_test_index
from itembank.irt.base import Floats
from itembank.irt.scale import Scale

# The SD in logits of an item's true difficulty around its stated one, about √(5/pupils).
CALIBRATION_ERRORS = {
    "0": _("Exactly right"),
    "0.25": _("Calibrated on about 80 pupils"),
    "0.5": _("Calibrated on about 20 pupils"),
    "1": _("Rough guesses"),
}


def render_design_behaviour(request: Request, design_id: int) -> HttpResponse:
    design = get_visible_or_404(request, Design, design_id, "bank")
    try:
        proposals = drafts.build_proposals(design)
    except InputError as error:  # the draft was changed in another tab
        return render(request, "design/behaviour.html", {"error": error})
    proposal = proposals[get_test_index(request, proposals)]
    return _render_panel(request, proposal.plan, proposal.assembly.difficulties, design.scale)


def render_booklet_behaviour(request: Request, booklet_id: int) -> HttpResponse:
    booklet = get_visible_or_404(request, Booklet, booklet_id, "bank")
    difficulties = booklet.edition.model.locations
    return _render_panel(request, booklet.plan, difficulties, booklet.bank.scale)


def _render_panel(request: Request, plan: Plan, difficulties: Floats, scale: Scale) -> HttpResponse:
    if not plan.is_uniform:  # other models have the tailoring simulator
        raise Http404
    requested_error, target = request.GET.get("error", ""), plan.target
    selected_error = requested_error if requested_error in CALIBRATION_ERRORS else "0"
    abilities = behaviour.build_ability_grid(target)
    rows = behaviour.compute_accuracy(difficulties, plan.rule, abilities, float(selected_error))
    target_mask = np.abs(abilities - target.mean) <= target.highest - target.mean + 1e-9
    target_rows = [row for row, is_on_target in zip(rows, target_mask, strict=True) if is_on_target]
    context = {
        "scale": scale,
        "plan": plan,
        "test": request.GET.get("test", ""),
        "error_options": [(key, float(key), label) for key, label in CALIBRATION_ERRORS.items()],
        "selected_error": selected_error,
        "rows": list(zip(rows, target_mask.tolist(), strict=True)),
        "max_bias": max(abs(row.bias) for row in target_rows),
        "max_sd": max(row.sd for row in target_rows),
        "max_extreme_proportion": max(row.extreme_proportion for row in target_rows),
        "chart": plans.build_accuracy_chart(rows, target, scale),
        "robustness": behaviour.compute_robustness(plan, difficulties),
        "pupil_count": behaviour.SIMULATED_PUPIL_COUNT,
        "simulated_class": plan.rule and behaviour.simulate_class(difficulties, plan.rule, target),
    }
    return render(request, "design/behaviour.html", context)
