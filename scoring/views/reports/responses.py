"""Responses that the report views share. A report's URL returns HTML on GET and PDF on POST."""

from functools import wraps
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import Http404
from django.http.response import HttpResponseBase
from django.shortcuts import render

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.jobs import TaskResult
from btd_site.core.models import WorkspaceScopedModel
from btd_site.core.permissions import Request, View, get_visible_or_404
from btd_site.core.responses import build_download
from btd_site.core.views.jobs import build_task_response
from design.printing.printable import PaperSize
from design.views.printing import set_paper_cookie
from scoring.models import Sitting
from scoring.reports.document import Report
from scoring.reports.exports import export_sitting
from scoring.reports.pdf import render_report_pdf
from scoring.reports.printing import ReportKind, print_or_queue_report
from scoring.reports.results import SITTING_RELATIONS

MAX_OPTIONS = 60  # in a select list, newest first


def render_input_errors(view: View) -> View:
    @wraps(view)
    def call_view(request: Request, **arguments: Any) -> HttpResponseBase:
        try:
            return view(request, **arguments)
        except InputError as error:
            return render(request, "scoring/reports/error.html", {"error": error}, status=400)

    return call_view


def get_selected_row[Row: WorkspaceScopedModel](
    request: Request, name: str, rows: QuerySet[Row]
) -> Row | None:
    """Return the row whose id is query parameter `name`, or None if that is absent."""
    try:
        return forms.ModelChoiceField(rows, required=False).clean(request.GET.get(name))
    except forms.ValidationError:
        raise Http404 from None


def send_print_request(
    request: Request, kind: ReportKind, sitting: Sitting, other_id: int = 0
) -> HttpResponseBase:
    result = print_or_queue_report(request.user, kind, sitting, _get_paper(request), other_id)
    return _build_response(request, result)


def send_report(request: Request, report: Report) -> HttpResponseBase:
    title = f"{report.title[:80]} · {report.subtitle[:80]}"
    pdf = render_report_pdf(title, report, _get_paper(request))
    return _build_response(request, TaskResult(file=UserFile(f"{title}.pdf", pdf)))


def _get_paper(request: Request) -> PaperSize:
    return PaperSize.LETTER if request.POST.get("paper") == PaperSize.LETTER else PaperSize.A4


def _build_response(request: Request, result: TaskResult) -> HttpResponseBase:
    response = build_task_response(request, result)
    set_paper_cookie(response, _get_paper(request))
    return response


@render_input_errors
def download_results(request: Request, sitting_id: int) -> HttpResponseBase:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    file = export_sitting(sitting, request.GET.get("format", "csv"))
    return build_download(file.name, file.data)
