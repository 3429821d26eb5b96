"""Views that use measures to design the next test and to recalibrate the bank."""

import json

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from btd_site.core.forms.base import capture_form_errors
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import paginate_rows
from design.models import Booklet, Design
from itembank.services.calibration_runs import get_counted_sources
from scoring.forms.recalibration import SittingSelectionForm
from scoring.models import Sitting
from scoring.reports import results
from scoring.reports.next_test import compute_next_target, design_next_test
from scoring.reports.results import SITTING_RELATIONS, filter_with_returns, require_results
from scoring.services import recalibration
from scoring.views.reports.responses import get_selected_row, render_input_errors

MAX_SUGGESTED_SITTINGS = 5


@require_POST
@render_input_errors
def create_next_design(request: Request, sitting_id: int) -> HttpResponse:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    return redirect(design_next_test(request.user, require_results(sitting)))


def suggest_targets(request: Request, design_id: int) -> HttpResponse:
    """Render buttons that fill the wizard's target fields, in the design's scale.

    A click also sends a POST, which makes the draft private. Other users would lose access to it,
    so only its author gets the buttons.
    """
    design = get_visible_or_404(request, Design, design_id)
    if design.author_id != request.user.pk:
        return HttpResponse()
    if request.method == "POST":
        design.is_private = True
        design.save(update_fields=["is_private"])
        return HttpResponse(status=204)
    sittings = results.find_bank_sittings(request.user, design.bank_id)
    if sitting := get_selected_row(request, "sitting", sittings):
        return _render_pupil_targets(request, design, sitting)
    options = []
    for group in filter(None, results.load_results_in_bulk(sittings[:MAX_SUGGESTED_SITTINGS])):
        target = compute_next_target(group)
        options.append((group, _encode_target(design, target.mean, target.sd, who="group")))
    context = {"options": options, "scale": design.scale}
    return render(request, "scoring/reports/earlier_measures.html", context)


def _render_pupil_targets(request: Request, design: Design, sitting: Sitting) -> HttpResponse:
    returns = sitting.returns.select_related("pupil").order_by("pupil")
    page = paginate_rows(request, returns)
    options = [
        (saved, _encode_target(design, saved.ability, saved.standard_error, who="person"))
        for saved in page
    ]
    context = {"options": options, "page": page, "scale": design.scale}
    return render(request, "scoring/reports/earlier_measures.html#pupils", context)


def _encode_target(design: Design, mean: float, sd: float, **answers: str) -> str:
    """No class or pupil name: it would reach a booklet's title, and outlive an erased pupil."""
    values = {"mean": design.scale.format_position(mean), "sd": design.scale.format_distance(sd)}
    return json.dumps({"way": "moments", **values, **answers})


@require_designer
def recalibrate_booklet(request: Request, booklet_id: int) -> HttpResponse:
    booklet = get_object_or_404(Booklet.filter_visible_with_pools(request.user), pk=booklet_id)
    sittings = Sitting.filter_visible(request.user).filter(Sitting.build_booklet_filter(booklet))
    sittings = filter_with_returns(sittings).select_related(None).select_related("school_class")
    form = SittingSelectionForm(sittings, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with capture_form_errors(form):
            selected = form.cleaned_data["sittings"]
            return redirect(recalibration.start_recalibration(request.user, booklet, selected))
    usable_returns = recalibration.get_usable_returns(booklet)
    usable_counts = dict(usable_returns.values_list("sitting").annotate(Count("pk")))
    counted = get_counted_sources(booklet.bank)
    options = [
        {
            "sitting": sitting,
            "usable": usable_counts.get(sitting.pk, 0),
            "counted": recalibration.format_source_name(sitting, booklet) in counted,
        }
        for sitting in sittings.annotate(entered=Count("returns")).order_by("-date", "-pk")
    ]
    context = {"booklet": booklet, "form": form, "options": options}
    context["can_recalibrate"] = any(row["usable"] and not row["counted"] for row in options)
    return render(request, "scoring/reports/improve.html", context)
