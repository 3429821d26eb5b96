"""One pupil's report, growth and record."""

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from btd_site.core.i18n import format_truncated_list
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import build_download, confirm_deletion
from scoring.models import Pupil, Sitting
from scoring.reports.growth import build_pupil_history
from scoring.reports.pupil_report import iter_pupil_reports
from scoring.reports.results import SITTING_RELATIONS
from scoring.services import privacy
from scoring.views.reports import responses
from scoring.views.reports.responses import MAX_OPTIONS, get_selected_row, render_input_errors


@render_input_errors
def render_pupil_report(request: Request, pupil_id: int) -> HttpResponseBase:
    pupil = get_visible_or_404(request, Pupil, pupil_id)
    sittings = Sitting.filter_visible(request.user).select_related(*SITTING_RELATIONS)
    pupil_sittings = sittings.filter(pk__in=pupil.returns.values("sitting"))
    sitting = get_selected_row(request, "sitting", sittings) or pupil_sittings.first()
    include_content = request.GET.get("wording") != "no"
    context: dict[str, object] = {
        "pupil": pupil,
        "sitting": sitting,
        "include_content": include_content,
    }
    if sitting:
        returns = sitting.returns.filter(pupil=pupil)
        report = next(iter_pupil_reports(request.user, sitting, returns, include_content), None)
        if report and request.method == "POST":
            return responses.send_report(request, report)
        context |= {"report": report, "sittings": pupil_sittings[:MAX_OPTIONS]}
    return render(request, "scoring/reports/pupil.html", context)


@render_input_errors
def render_pupil_growth(request: Request, pupil_id: int) -> HttpResponseBase:
    pupil = get_visible_or_404(request, Pupil, pupil_id)
    history = build_pupil_history(request.user, pupil)
    if request.method == "POST":
        return responses.send_report(request, history)
    return render(request, "scoring/reports/pupil_growth.html", {"pupil": pupil, "report": history})


def render_pupil_record(request: Request, pupil_id: int) -> HttpResponseBase:
    pupil = get_visible_or_404(request, Pupil, pupil_id)
    context = {"pupil": pupil, "allowed": privacy.can_see_full_record(request.user, pupil)}
    return render(request, "scoring/reports/pupil_record.html", context)


@render_input_errors
def export_pupil(request: Request, pupil_id: int) -> HttpResponseBase:
    file = privacy.export_pupil(request.user, get_visible_or_404(request, Pupil, pupil_id))
    return build_download(file.name, file.data)


@render_input_errors
def erase_pupil(request: Request, pupil_id: int) -> HttpResponseBase:
    pupil = get_visible_or_404(request, Pupil, pupil_id)
    if request.method == "POST":
        skipped_backups = privacy.erase_pupil(request.user, pupil)
        messages.success(request, _("The pupil has been erased."))
        if skipped_backups:
            text = _(
                "These files in the site's backups folder cannot be read as backups, and may "
                "still name the pupil. Ask whoever runs the site to delete them: {names}."
            )
            messages.warning(request, text.format(names=format_truncated_list(skipped_backups)))
        return redirect("home")
    consequence = _(
        "The pupil's name, returns, answers and their history go, from every class and from the "
        "site's own backups. PDFs that are waiting for download must be printed again."
    )
    if upload_count := len(privacy.find_uploads_naming(pupil)):
        consequence += " " + ngettext(
            "{count} file that is not saved yet names this pupil, and loses only their rows.",
            "{count} files that are not saved yet name this pupil, and lose only their rows.",
            upload_count,
        ).format(count=upload_count)
    return confirm_deletion(request, pupil, consequence, reverse("pupil-record", args=[pupil.pk]))
