from django.contrib import messages
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from btd_site.core.forms.base import capture_form_errors
from btd_site.core.jobs import run_or_queue
from btd_site.core.permissions import Request
from btd_site.core.responses import paginate_rows
from btd_site.core.views.jobs import build_task_response
from design.models import Booklet, Edition
from scoring.forms.editions import AdoptEditionForm, KeyCorrectionForm
from scoring.models import Return, Sitting
from scoring.reports.difficulties import find_uncalibratable_items
from scoring.services import rescoring
from scoring.services.classes import get_namesake_labels
from scoring.services.mark_schemes import get_mark_scheme

MAX_INLINE_RETURNS = 1000  # more are rescored by a job
MIN_VISIBLE_SHIFT = 0.005  # logits: less than this shows as no change in any unit


def list_editions(request: Request, booklet_id: int) -> HttpResponseBase:
    """With a key or `difficulties` in the query string, preview that change instead."""
    booklet = get_object_or_404(Booklet.filter_visible_with_pools(request.user), pk=booklet_id)
    form = KeyCorrectionForm(request.GET if "position" in request.GET else None)
    if form.is_valid():
        with capture_form_errors(form):
            edition = rescoring.build_key_edition(booklet, **form.cleaned_data)
            return _render_preview(request, edition, form)
    newer = rescoring.find_newer_edition(booklet)
    if newer and "difficulties" in request.GET:
        if request.GET["difficulties"] == str(booklet.bank.cache_version):
            return _render_preview(request, newer)
        messages.warning(request, _("The bank has changed again. Look at the new preview first."))
    context = {
        "booklet": booklet,
        "form": form,
        "newer": newer,
        "allowed": rescoring.can_rescore(request.user, [booklet]),
        "editions": booklet.editions.select_related("author").order_by("-number"),
    }
    return render(request, "scoring/editions.html", context)


def render_newer_difficulties(request: Request, booklet_id: int) -> HttpResponseBase:
    """A report fragment: newer bank difficulties, and items that cannot be calibrated."""
    booklet = get_object_or_404(Booklet.filter_visible_with_pools(request.user), pk=booklet_id)
    items = find_uncalibratable_items(booklet) if booklet.edition.provisional else None
    newer = rescoring.find_newer_edition(booklet)
    context = {"booklet": booklet, "newer": newer, "uncalibratable": items}
    return render(request, "scoring/newer_difficulties.html", context)


def _render_preview(
    request: Request, edition: Edition, key_form: KeyCorrectionForm | None = None
) -> HttpResponseBase:
    booklet, user = edition.booklet, request.user
    form = AdoptEditionForm(request.POST or None, initial={"correct_bank": True})
    new_editions = [edition, *rescoring.build_linked_editions(edition)]
    booklets = [new.booklet for new in new_editions]
    rescored = [row for new in new_editions for row in rescoring.preview_edition(new)]
    if form.is_valid():
        with capture_form_errors(form):
            edition.number = form.cleaned_data["number"]
            correct_bank = form.cleaned_data["correct_bank"]
            rescoring.require_rescore_permission(user, booklets, correct_bank)
            return _run_adoption(request, edition, correct_bank, len(rescored))
    sittings = Sitting.filter_visible(user).filter(pk__in=rescoring.get_sittings(booklets))
    sittings = sittings.select_related("school_class")
    linked = rescoring.get_linked_booklets(booklet) if key_form else ()
    visible = {sitting.pk: sitting for sitting in sittings}
    affected = [row for row in rescored if abs(row.shift) > MIN_VISIBLE_SHIFT or row.needs_marking]
    listed = [row for row in affected if row.before.sitting_id in visible]
    page = paginate_rows(request, sorted(listed, key=lambda row: -abs(row.shift)))
    page_returns = Return.filter_visible(user).filter(pk__in=[row.before.pk for row in page])
    labels = {
        pk: get_namesake_labels(visible[pk].get_roster())
        for pk in {row.before.sitting_id for row in page}
    }
    rows = page_returns.values_list("pk", "sitting", "pupil", "pupil__name")
    names = {pk: labels[sitting].get(pupil, name) for pk, sitting, pupil, name in rows}
    recheck_count = sum(row.needs_marking for row in rescored)
    context = {
        "booklet": booklet,
        "scale": booklet.bank.scale,
        "edition": edition,
        "item": key_form and get_mark_scheme(booklet).items[key_form.cleaned_data["position"] - 1],
        "form": form,
        "allowed": rescoring.can_rescore(user, booklets),
        "also_changed": booklets[1:],
        "not_changed": [other for other in linked if other not in booklets],
        "total": len(rescored),
        "moved": len(affected) - recheck_count,
        "recheck_count": recheck_count,
        "hidden": len(affected) - len(listed),
        "page": page,
        "rows": [(row, names.get(row.before.pk), visible[row.before.sitting_id]) for row in page],
    }
    return render(request, "scoring/edition_preview.html", context)


def _run_adoption(
    request: Request, edition: Edition, correct_bank: bool, return_count: int
) -> HttpResponseBase:
    fields, run_now = rescoring.serialize_edition(edition), return_count <= MAX_INLINE_RETURNS
    arguments = {"booklet_id": edition.booklet_id, "fields": fields, "mend_bank": correct_bank}
    result = run_or_queue(
        request.user, _("Rescoring"), "scoring.adopt_edition", arguments, run_now=run_now
    )
    return build_task_response(request, result)
