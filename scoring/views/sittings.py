from django.contrib import messages
from django.db import transaction
from django.db.models import Count
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from btd_site.core.forms.base import capture_form_errors
from btd_site.core.jobs import run_or_queue
from btd_site.core.permissions import (
    Request,
    build_absolute_url,
    get_visible_or_404,
    is_loopback_url,
)
from btd_site.core.responses import confirm_deletion, paginate_rows
from btd_site.core.views.jobs import build_task_response
from design.forms.printing import LayoutForm
from design.models import Booklet
from design.views.printing import set_paper_cookie
from scoring.forms.sittings import NewSittingForm, SittingSettingsForm
from scoring.models import Return, Sitting
from scoring.reports.results import SITTING_RELATIONS
from scoring.services import sittings
from scoring.services.classes import create_class
from scoring.views.reports.responses import get_selected_row

RECENT_ROW_COUNT = 5
MAX_INLINE_SHEETS = 60  # more are printed by a job


def list_sittings(request: Request) -> HttpResponse:
    visible = Sitting.filter_visible(request.user).select_related(*SITTING_RELATIONS)
    page = paginate_rows(request, visible)
    returns = Return.filter_visible(request.user).filter(sitting__in=list(page))
    counts = dict(returns.values_list("sitting").annotate(Count("pk")))
    context = {
        "page": page,
        "sittings": [(sitting, counts.get(sitting.pk, 0)) for sitting in page],
        "booklets": Booklet.filter_visible(request.user)[:RECENT_ROW_COUNT],
    }
    return render(request, "scoring/sitting_list.html", context)


def list_booklet_sittings(request: Request, booklet_id: int) -> HttpResponse:
    """A fragment of the booklet's page."""
    booklet = get_visible_or_404(request, Booklet, booklet_id)
    visible = Sitting.filter_visible(request.user).filter(booklet=booklet)
    latest = visible.select_related("school_class")[:RECENT_ROW_COUNT]
    return render(request, "scoring/booklet_sittings.html", {"sittings": latest})


def _get_default_class_id(request: Request) -> int | None:
    """Return the class last tested from the booklet's bank. A duplicate would lose its growth."""
    if not (booklet := get_selected_row(request, "booklet", Booklet.filter_visible(request.user))):
        return None
    earlier = Sitting.filter_visible(request.user).filter(booklet__bank=booklet.bank_id)
    earlier = earlier.filter(school_class__teachers=request.user, simulated=False)
    return earlier.exclude(booklet=booklet).values_list("school_class", flat=True).first()


def create_sitting(request: Request) -> HttpResponse:
    school_class = request.GET.get("class") or _get_default_class_id(request)
    initial = {"booklet": request.GET.get("booklet"), "school_class": school_class}
    form = NewSittingForm(
        request.user, request.POST or None, request.FILES or None, initial=initial
    )
    if form.is_valid():
        with capture_form_errors(form), transaction.atomic():
            data = form.cleaned_data
            sittings.lock_booklet(data["booklet"])
            selected_class = data["school_class"] or create_class(
                request.user, data["name"], data["people"]
            )
            return redirect(sittings.create_sitting(selected_class, data["booklet"], data["date"]))
    context = {"form": form, "has_booklets": Booklet.filter_visible(request.user).exists()}
    return render(request, "scoring/sitting_new.html", context)


def edit_sitting(request: Request, sitting_id: int) -> HttpResponse:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    initial = {"date": sitting.date, "estimator": sitting.estimator}
    form = SittingSettingsForm(sitting.booklet, request.POST or None, initial=initial)
    if form.is_valid():
        with capture_form_errors(form):
            day, estimator = form.cleaned_data["date"], form.cleaned_data["estimator"]
            sittings.update_sitting(request.user, sitting, day, estimator)
            messages.success(request, _("The settings are saved."))
            return redirect(sitting)
    return render(request, "scoring/sitting_settings.html", {"sitting": sitting, "form": form})


def delete_sitting(request: Request, sitting_id: int) -> HttpResponse:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    if request.method == "POST":
        sittings.delete_sitting(request.user, sitting)
        return redirect("sittings")
    text = _("Its returns ({}) go with it, with their history and any answers given on screen.")
    consequences = text.format(sitting.returns.count())
    return confirm_deletion(request, sitting, consequences, sitting.get_absolute_url())


def print_answer_sheets(request: Request, sitting_id: int) -> HttpResponseBase:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    form = LayoutForm(request.POST or None)
    site_url = build_absolute_url(request, "/").removesuffix("/")
    if form.is_valid():
        arguments = {"sitting_id": sitting.pk, "site": site_url}
        arguments |= {name: form.cleaned_data[name] for name in ("paper", "large_print")}
        title = _("Printing named answer sheets")
        run_now = sitting.school_class.pupils.count() <= MAX_INLINE_SHEETS
        with capture_form_errors(form):
            result = run_or_queue(
                request.user, title, "scoring.print_answer_sheets", arguments, run_now=run_now
            )
            response = build_task_response(request, result)
            if run_now:
                set_paper_cookie(response, form.cleaned_data["paper"])
            return response
    context = {"sitting": sitting, "form": form, "is_local": is_loopback_url(site_url)}
    return render(request, "scoring/sheets.html", context)
