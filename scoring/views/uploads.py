from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.i18n import format_truncated_list
from btd_site.core.jobs import run_or_queue
from btd_site.core.models import StoredFile
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import build_download, paginate_rows
from btd_site.core.tables.writing import Cell, encode_xlsx
from btd_site.core.views.jobs import build_task_response
from itembank.irt.base import Estimator
from scoring.analysis.observations import AbilityEstimate, compute_ability_estimates
from scoring.formats.people import MAX_CLASS_SIZE
from scoring.formats.plain import ensure_header
from scoring.formats.returns import read_returns
from scoring.forms.returns import ReturnsFileForm
from scoring.forms.uploads import MAX_LISTED_ROWS, ConfirmUploadForm
from scoring.models import Sitting
from scoring.reports.results import SITTING_RELATIONS
from scoring.services import uploads
from scoring.services.classes import build_roster
from scoring.services.mark_schemes import get_mark_scheme
from scoring.services.uploads import Effect, UploadLine

MAX_INLINE_ROWS = 1000  # more are saved by a job


def upload_returns(request: Request, sitting_id: int) -> HttpResponseBase:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    form = ReturnsFileForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with capture_form_errors(form):
            scheme, file = get_mark_scheme(sitting.booklet), form.cleaned_data["source"]
            if not form.cleaned_data["file"]:
                text = ensure_header(form.cleaned_data["pasted"], scheme)
                file = UserFile(file.name, text.encode())
            read_returns(file, scheme, max_rows=MAX_CLASS_SIZE)
            stored = StoredFile.store_file(request.user, file)
            return redirect("sitting-upload-preview", sitting.pk, stored.pk)
    return render(request, "scoring/upload.html", {"sitting": sitting, "form": form})


def download_blank_sheet(request: Request, sitting_id: int) -> HttpResponseBase:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    scheme = get_mark_scheme(sitting.booklet)
    ends = [] if scheme.fixed else ["start", "easiest", "hardest"]
    item_columns = [f"Q{label}" for label in scheme.items_by_label]
    columns = [*ends, *item_columns] if "items" in request.GET else [*ends, "score"]
    rows: list[list[Cell]] = [["id", "name", *columns]]
    roster = build_roster(sitting.get_roster())
    rows += [[person.code, roster.get_export_name(pk)] for pk, person in roster.people.items()]
    return build_download(f"{sitting.file_stem} returns.xlsx", encode_xlsx({"Returns": rows}))


def confirm_upload(request: Request, sitting_id: int, file_id: int) -> HttpResponseBase:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    try:
        stored = StoredFile.filter_visible(request.user).filter(pk=file_id).first()
        if stored is None:
            message = _("That upload has been saved already, or has expired.")
            raise InputError(message, code="upload_expired")
        upload = uploads.preview_upload(sitting, stored.file)
    except InputError as error:
        messages.warning(request, str(error))
        return redirect("sitting-upload", sitting.pk)
    form = ConfirmUploadForm(upload, request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            uploads.require_unchanged(upload, form.cleaned_data["fingerprint"])
            arguments = {
                "sitting_id": sitting.pk,
                "file_id": stored.pk,
                "stamp": upload.fingerprint,
                "add_unknown": form.cleaned_data["add_unknown"],
                "chosen": list(form.get_matches().items()),
            }
            title, run_now = _("Saving returns"), len(upload.lines) <= MAX_INLINE_ROWS
            result = run_or_queue(
                request.user, title, "scoring.save_upload", arguments, run_now=run_now
            )
            return build_task_response(request, result)
    page = paginate_rows(request, upload.lines)
    errors = list(dict.fromkeys(line.error_message for line in upload.filter_lines(Effect.INVALID)))
    unmatched = upload.filter_lines(Effect.UNKNOWN, Effect.AMBIGUOUS)
    get_label = upload.roster.get_label
    context = {
        "sitting": sitting,
        "scale": sitting.booklet.bank.scale,
        "file_name": stored.name,
        "upload": upload,
        "counts": upload.counts,
        "form": form,
        "page": page,
        "lines": [
            (line, line.pupil and get_label(line.pupil), upload.saved.get(line.pupil), estimate)
            for line, estimate in zip(page, _estimate_lines(sitting, list(page)), strict=True)
        ],
        "errors": errors[:MAX_LISTED_ROWS],
        "more_error_count": len(errors[MAX_LISTED_ROWS:]),
        "unmatched": format_truncated_list(
            (line.person.label for line in unmatched), MAX_LISTED_ROWS
        ),
        "missing": format_truncated_list(map(get_label, upload.missing), MAX_LISTED_ROWS),
    }
    return render(request, "scoring/upload_preview.html", context)


def _estimate_lines(sitting: Sitting, lines: list[UploadLine]) -> list[AbilityEstimate | None]:
    observations = [line.observation for line in lines if line.observation]
    model, estimator = sitting.booklet.edition.model, Estimator(sitting.estimator)
    estimates = iter(compute_ability_estimates(model, observations, estimator))
    return [next(estimates) if line.observation else None for line in lines]
