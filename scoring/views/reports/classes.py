"""Reports on a whole class."""

from typing import Any

from django.http import Http404
from django.http.response import HttpResponseBase
from django.shortcuts import render

from btd_site.core.exceptions import InputError
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import paginate_rows
from scoring.models import SchoolClass, Sitting
from scoring.reports import results
from scoring.reports.class_report import build_class_report
from scoring.reports.comparison import build_comparison_report, build_prediction_report
from scoring.reports.growth import build_growth_report, compute_growth
from scoring.reports.printing import PER_PUPIL_KINDS, ReportKind
from scoring.reports.results import SITTING_RELATIONS, require_results
from scoring.views.reports import responses
from scoring.views.reports.responses import MAX_OPTIONS, get_selected_row, render_input_errors


@render_input_errors
def render_class_report(request: Request, sitting_id: int) -> HttpResponseBase:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    if request.method == "POST":
        value = request.POST.get("print", "")
        kind = ReportKind(value) if value in PER_PUPIL_KINDS else ReportKind.CLASS
        return responses.send_print_request(request, kind, sitting)
    context: dict[str, Any] = {"sitting": sitting}
    if sitting_results := results.load_results(sitting):
        page, bank = paginate_rows(request, range(len(sitting_results))), sitting.booklet.bank
        others = results.find_bank_sittings(request.user, bank.pk).exclude(pk=sitting.pk)
        context |= {
            "page": page,
            "report": build_class_report(sitting_results, list(page)),
            "has_growth": others.filter(school_class=sitting.school_class).exists(),
            "groups": others.exclude(school_class=sitting.school_class)[:MAX_OPTIONS],
            "booklets": bank.booklets.exclude_pools()[:MAX_OPTIONS],
        }
    return render(request, "scoring/reports/sitting.html", context)


@render_input_errors
def render_comparison(request: Request, sitting_id: int) -> HttpResponseBase:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    sittings = Sitting.filter_visible(request.user).select_related(*SITTING_RELATIONS)
    if (other := get_selected_row(request, "with", sittings)) is None:
        raise Http404
    report = build_comparison_report(require_results(sitting), require_results(other))
    if request.method == "POST":
        return responses.send_report(request, report)
    return render(request, "scoring/reports/derived.html", {"sitting": sitting, "report": report})


@render_input_errors
def render_prediction(request: Request, sitting_id: int) -> HttpResponseBase:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    booklets = sitting.booklet.bank.booklets.exclude_pools()
    booklet = get_selected_row(request, "booklet", booklets) or sitting.booklet
    if request.method == "POST":
        return responses.send_print_request(request, ReportKind.PREDICTION, sitting, booklet.pk)
    sitting_results = require_results(sitting)
    page = paginate_rows(request, range(len(sitting_results)))
    report = build_prediction_report(sitting_results, booklet, list(page))
    context = {"sitting": sitting, "report": report, "page": page}
    return render(request, "scoring/reports/derived.html", context)


@render_input_errors
def render_class_growth(request: Request, class_id: int) -> HttpResponseBase:
    """By default, compare the latest sitting with the previous one on the same bank."""
    school_class = get_visible_or_404(request, SchoolClass, class_id)
    sittings = results.filter_with_returns(school_class.sittings.all())
    after = get_selected_row(request, "after", sittings) or sittings.first()
    before = get_selected_row(request, "before", sittings)
    if after and not before:
        same_bank = sittings.filter(booklet__bank=after.booklet.bank_id).exclude(pk=after.pk)
        before = same_bank.filter(after.build_earlier_filter()).first() or same_bank.last()
    if before and after and request.method == "POST":
        return responses.send_print_request(request, ReportKind.GROWTH, after, before.pk)
    context: dict[str, Any] = {"school_class": school_class, "before": before, "after": after}
    context["sittings"] = sittings[:MAX_OPTIONS]
    if before and after:
        try:
            growth = compute_growth(before, after)
        except InputError as error:
            context["error"] = error
        else:
            page = paginate_rows(request, range(len(growth)))
            context |= {"page": page, "report": build_growth_report(growth, list(page))}
            context |= {"before": growth.before.sitting, "after": growth.after.sitting}
    return render(request, "scoring/reports/growth.html", context)
