"""Report PDFs whose size grows with the sitting. Large ones are rendered by a job."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.jobs import TaskResult, run_or_queue
from btd_site.core.models import User
from design.models import Booklet
from design.printing.printable import PaperSize
from scoring.models import Sitting
from scoring.reports.class_report import build_class_report
from scoring.reports.comparison import build_prediction_report
from scoring.reports.growth import build_growth_report, compute_growth
from scoring.reports.pdf import render_report_pdf, render_single_page_reports
from scoring.reports.pupil_report import iter_pupil_reports
from scoring.reports.results import SITTING_RELATIONS, require_results

MAX_SYNC_ROWS, MAX_SYNC_PAGES = 500, 40  # about one second of rendering


class ReportKind(StrEnum):
    CLASS = "class"
    PUPILS = "pupils"
    PUPILS_WITHOUT_CONTENT = "pupils-no-wording"
    GROWTH = "growth"
    PREDICTION = "prediction"


PER_PUPIL_KINDS = (ReportKind.PUPILS, ReportKind.PUPILS_WITHOUT_CONTENT)


@dataclass(frozen=True)
class PrintRequest:
    kind: ReportKind
    sitting_id: int
    paper: PaperSize
    other_id: int  # the other sitting for growth, or the booklet for a prediction


def print_or_queue_report(
    user: User, kind: ReportKind, sitting: Sitting, paper: PaperSize, other_id: int
) -> TaskResult:
    limit = MAX_SYNC_PAGES if kind in PER_PUPIL_KINDS else MAX_SYNC_ROWS
    run_now = sitting.returns.count() <= limit
    arguments = {"kind": kind, "sitting_id": sitting.pk, "paper": paper, "other_id": other_id}
    title = _("Printing the report")
    return run_or_queue(user, title, "scoring.print_report", arguments, run_now=run_now)


def deserialize_print_request(data: dict[str, Any]) -> PrintRequest:
    kind, paper = ReportKind(data["kind"]), PaperSize(data["paper"])
    return PrintRequest(kind, data["sitting_id"], paper, data["other_id"])


def render_print_request(
    user: User, request: PrintRequest, on_progress: Callable[[float], None]
) -> UserFile:
    sitting = _get_sitting(user, request.sitting_id)
    results, stem = require_results(sitting), sitting.file_stem
    on_progress(0)
    if request.kind in PER_PUPIL_KINDS:
        title = _("{sitting} pupil reports").format(sitting=stem)
        include_content = request.kind is ReportKind.PUPILS
        pages = iter_pupil_reports(user, sitting, sitting.returns.all(), include_content)
        pdf = render_single_page_reports(
            title, pages, request.paper, lambda done_count: on_progress(done_count / len(results))
        )
        return UserFile(f"{title}.pdf", pdf)
    if request.kind is ReportKind.CLASS:
        name, report = _("class report"), build_class_report(results)
    elif request.kind is ReportKind.GROWTH:
        growth = compute_growth(sitting, _get_sitting(user, request.other_id))
        name, report = _("growth"), build_growth_report(growth)
    elif booklet := Booklet.filter_visible(user).filter(pk=request.other_id).first():
        name, report = _("predicted scores"), build_prediction_report(results, booklet)
    else:
        raise InputError(_("That booklet has been deleted."), code="booklet_deleted")
    title = f"{stem} {name}"
    return UserFile(f"{title}.pdf", render_report_pdf(title, report, request.paper))


def _get_sitting(user: User, pk: int) -> Sitting:
    sitting = Sitting.filter_visible(user).select_related(*SITTING_RELATIONS).filter(pk=pk).first()
    if sitting is None:
        raise InputError(_("That sitting has been deleted."), code="sitting_deleted")
    return sitting
