"""Upload responses and configure a calibration run. Only designers can access a run."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.forms.base import capture_form_errors
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import confirm_deletion, paginate_rows
from itembank.calibration.priors import PriorMode
from itembank.forms.calibration import CalibrationOptionsForm, ExtraFilesForm, ResponseFilesForm
from itembank.models import Bank, CalibrationRun
from itembank.services import calibration_runs


def list_runs(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    return _render_overview(request, bank, ResponseFilesForm())


@require_designer
def upload_responses(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    form = ResponseFilesForm(request.POST, request.FILES)
    if form.is_valid():
        return redirect(calibration_runs.start_from_files(request.user, bank, form.get_files()))
    return _render_overview(request, bank, form)


def _render_overview(request: Request, bank: Bank, form: ResponseFilesForm) -> HttpResponse:
    runs = bank.runs.defer("result", "inspection", "basis", "moves", "bank_keys")
    page = paginate_rows(request, runs.select_related("job"))
    context = {"bank": bank, "form": form, "page": page}
    return render(request, "itembank/calibration/overview.html", context)


@require_POST
@require_designer
def start_example(request: Request) -> HttpResponse:
    return redirect(calibration_runs.start_example(request.user))


@require_designer
def configure_run(request: Request, run_id: int) -> HttpResponse:
    run = get_visible_or_404(request, CalibrationRun, run_id, "bank", "job")
    if run.adopted or run.is_running:
        return redirect(run)
    has_files = "add_files" in request.POST
    files_form = ExtraFilesForm(request.POST, request.FILES) if has_files else ExtraFilesForm()
    data = request.POST if request.method == "POST" and not has_files else None
    form = CalibrationOptionsForm(run, data)
    is_uploaded = run.is_uploaded
    if is_uploaded and files_form.is_valid():
        with capture_form_errors(files_form):
            calibration_runs.add_files(request.user, run, files_form.get_files())
            return redirect(run)
    if (run.inspection or not is_uploaded) and form.is_valid():
        with capture_form_errors(form):
            prior_mode = PriorMode(form.cleaned_data["stance"])
            run.options, parse_options = form.get_model_options(), form.build_parse_options()
            calibration_runs.restart_calibration(request.user, run, prior_mode, parse_options)
            return redirect(run)
    context = {"run": run, "bank": run.bank, "form": form, "files_form": files_form}
    context["is_uploaded"] = is_uploaded
    return render(request, "itembank/calibration/questions.html", context)


@require_designer
def delete_run(request: Request, run_id: int) -> HttpResponse:
    run = get_visible_or_404(request, CalibrationRun, run_id, "bank")
    if request.method == "POST":
        run.delete()
        return redirect("bank-calibration", run.bank_id)
    consequences = _(
        "The report and its copy of the responses go. The bank stays as it is now. If it uses "
        "these difficulties, it keeps the marks without names, so as never to count them twice."
    )
    return confirm_deletion(request, run, consequences, run.get_absolute_url())
