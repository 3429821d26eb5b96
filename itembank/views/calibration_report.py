"""A calibration run's report, actions and exports."""

from typing import Any

from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.exceptions import InputError
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import build_download, paginate_rows
from itembank.calibration.priors import PriorMode
from itembank.irt.graded.model import Graded
from itembank.irt.rasch.flags import ItemFlagType
from itembank.irt.rasch.model import Rasch
from itembank.models import CalibrationRun
from itembank.services import calibration_adoption
from itembank.services.calibration_runs import restart_calibration
from itembank.views import calibration_graded, calibration_rasch

MAX_FLAGGED_ROWS = 6
# Each model also has the templates MODEL_report.html and MODEL_item.html.
CONTEXT_BUILDERS = {Rasch.name: calibration_rasch, Graded.name: calibration_graded}


@require_designer
def render_report(request: Request, run_id: int) -> HttpResponse:
    run = get_visible_or_404(request, CalibrationRun, run_id, "bank", "job")
    if run.job and run.is_running and run.job.user_id == request.user.pk:
        return redirect(run.job)
    if run.respondent_count is None and not run.is_running:
        return redirect("calibration-questions", run.pk)
    context: dict[str, Any] = {"run": run, "bank": run.bank, "scale": run.bank.scale}
    if run.respondent_count is not None:
        items, builder = _annotate_items(run), CONTEXT_BUILDERS[run.bank.model]
        flagged_items = [item for item in items if item["is_flagged"]]
        flagged_items.sort(key=lambda item: item["notes"][0]["concern"])
        estimated = [item for item in items if item["estimate"]]
        order = request.GET.get("order", "")
        context |= builder.build_report_context(run.bank.scale, run.result, order)
        context |= {
            "model_template": f"itembank/calibration/{run.bank.model}_report.html",
            "page": paginate_rows(request, context["rows"]),
            "flagged_items": flagged_items[:MAX_FLAGGED_ROWS],
            "collapsed_items": flagged_items[MAX_FLAGGED_ROWS:],
            "flagged_count": len(flagged_items),
            "updated_count": sum(not item["is_new"] for item in estimated),
            "key_flag_count": sum(map(calibration_adoption.has_key_flag, estimated)),
            "new_codes": [item["code"] for item in items if item["is_new"]],
            "is_stale": not run.adopted and calibration_adoption.is_stale(run),
        }
    return render(request, "itembank/calibration/report.html", context)


@require_designer
def render_item_report(request: Request, run_id: int, number: int) -> HttpResponse:
    run = get_visible_or_404(request, CalibrationRun, run_id, "bank")
    if not 1 <= number <= len(run.result.get("items", ())):
        raise Http404
    items, builder = _annotate_items(run), CONTEXT_BUILDERS[run.bank.model]
    row = items[number - 1]
    context = {
        "run": run,
        "bank": run.bank,
        "scale": run.bank.scale,
        "row": row,
        "item": run.bank.items.filter(code=row["code"]).first(),
        "previous": items[number - 2] if number > 1 else None,
        "next": items[number] if number < len(items) else None,
        "model_template": f"itembank/calibration/{run.bank.model}_item.html",
        **builder.build_item_context(run.bank.scale, run.result, number - 1),
    }
    return render(request, "itembank/calibration/item.html", context)


def _annotate_items(run: CalibrationRun) -> list[dict[str, Any]]:
    """Add `number`, `is_flagged` and `is_new` to each item of `run.result`, and return them."""
    for number, item in enumerate(run.result["items"], 1):
        is_flagged = any(flag["concern"] < ItemFlagType.EXTREME for flag in item["notes"])
        item.update(number=number, is_flagged=is_flagged, is_new=item["code"] not in run.basis)
    return run.result["items"]


@require_POST
@require_designer
def apply_action(request: Request, run_id: int, action: str) -> HttpResponse:
    run, user = get_visible_or_404(request, CalibrationRun, run_id, "bank"), request.user
    try:
        if action == "adopt":
            add_new, include_flagged = "add_new" in request.POST, "doubted" in request.POST
            item_count = calibration_adoption.adopt_run(user, run, add_new, include_flagged)
            messages.success(request, _("Items updated in the bank: {}.").format(item_count))
        elif action == "undo":
            messages.success(request, calibration_adoption.undo_adoption(user, run))
        else:
            restart_calibration(user, run, PriorMode(run.prior_mode), None)
    except InputError as error:
        messages.error(request, str(error))
    return redirect(run)


@require_designer
def download_export(request: Request, run_id: int, role: str) -> FileResponse:
    run = get_visible_or_404(request, CalibrationRun, run_id, "bank")
    if run.respondent_count is None or not (file := run.get_file(role)):
        raise Http404
    return build_download(f"{run.bank.name} {file.name}", file.data)
