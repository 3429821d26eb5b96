import numpy as np
from django.contrib import messages
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import cache_control

from btd_site.core.charts.axis import Color
from btd_site.core.charts.variable_map import MarkerSeries, VariableMap
from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.images import get_media_type
from btd_site.core.jobs import run_or_queue
from btd_site.core.numerals import serialize_number
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import confirm_deletion, paginate_rows
from btd_site.core.views.jobs import build_task_response
from itembank.forms.banks import NO_TOPIC, BankSettingsForm, FixedUnitSettingsForm, NewBankForm
from itembank.models import Bank, Item
from itembank.records import Provenance, Status
from itembank.services.banks import create_bank, explain_bank_protection, update_bank
from itembank.services.bulk_edits import MAX_SYNC_DELETIONS
from itembank.services.coverage import TARGET_SEM, compute_coverage
from itembank.services.search_index import get_search_index
from itembank.views.graded import render_information


def list_banks(request: Request) -> HttpResponse:
    items = Item.filter_visible(request.user).filter(bank=OuterRef("pk")).values("bank")
    item_count = Subquery(items.annotate(size=Count("*")).values("size"))
    banks = Bank.filter_visible(request.user).annotate(size=item_count)
    return render(request, "itembank/bank_list.html", {"banks": banks})


@require_designer
def add_bank(request: Request) -> HttpResponse:
    form = NewBankForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(create_bank(request.user, **form.cleaned_data))
    return render(request, "itembank/bank_new.html", {"form": form})


@require_designer
def edit_bank_settings(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    form_class = BankSettingsForm if len(bank.model_type.units) > 1 else FixedUnitSettingsForm
    initial = {name: getattr(bank, name) for name in form_class.base_fields}
    initial["origin"] = serialize_number(bank.origin)
    form = form_class(request.POST or None, initial=initial)
    if form.is_valid():
        with capture_form_errors(form):
            update_bank(request.user, bank, **form.cleaned_data)
            messages.success(request, _("The settings are saved."))
            return redirect(bank)
    return render(request, "itembank/bank_settings.html", {"bank": bank, "form": form})


@require_designer
def delete_bank(request: Request, bank_id: int) -> HttpResponseBase:
    bank = get_visible_or_404(request, Bank, bank_id)
    blocked_reason, item_count = explain_bank_protection(bank), bank.items.count()
    if request.method == "POST" and not blocked_reason:
        title, arguments = _("Deleting “{bank}”").format(bank=bank), {"bank_id": bank.pk}
        kind, run_now = "itembank.delete_bank", item_count <= MAX_SYNC_DELETIONS
        try:
            result = run_or_queue(request.user, title, kind, arguments, run_now=run_now)
            return build_task_response(request, result)
        except InputError as error:
            blocked_reason = str(error)
    consequences = ngettext(
        "Its {count:,} item goes with it, and its versions, pictures, calibrations and drafts.",
        "Its {count:,} items go with it, and its versions, pictures, calibrations and drafts.",
        item_count,
    ).format(count=item_count)
    cancel_url = reverse("bank-settings", args=[bank.pk])
    return confirm_deletion(request, bank, consequences, cancel_url, blocked_reason)


def render_coverage(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    if bank.model_type.has_discrimination:  # item counts do not determine the information
        return render_information(request, bank)
    coverage = compute_coverage(get_search_index(bank), bank.scale)
    context = {
        "bank": bank,
        "coverage": coverage,
        "page": paginate_rows(request, coverage.topics if coverage else []),
        "map": build_variable_map(bank),
        "target_sem": TARGET_SEM,
        "no_topic": NO_TOPIC,
    }
    return render(request, "itembank/coverage.html", context)


def build_variable_map(bank: Bank) -> VariableMap | None:
    index = get_search_index(bank)
    is_usable = index.statuses.match_value(Status.ACTIVE) & ~np.isnan(index.difficulties)
    if not is_usable.any():
        return None
    positions = bank.scale.to_position(index.difficulties[is_usable])
    is_guessed = index.provenances.match_value(Provenance.GUESSED)[is_usable]
    series = [
        MarkerSeries(positions[~is_guessed], _("Items, measured")),
        MarkerSeries(positions[is_guessed], _("Items, guessed"), Color.BLUE),
    ]
    return VariableMap(_("The bank's items by difficulty"), bank.scale.unit.plural, series)


@cache_control(private=True, max_age=86400)
def serve_image(request: Request, bank_id: int, name: str) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    image = get_object_or_404(bank.images, name=name.replace("\0", ""))
    return HttpResponse(bytes(image.data), content_type=get_media_type(name))
