from dataclasses import replace
from typing import Any

import numpy as np
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from btd_site.core.charts.axis import Color
from btd_site.core.charts.variable_map import MarkerSeries, VariableMap
from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import render_page_or_partial
from itembank.formats.worksheet.reading import read_worksheet
from itembank.forms.worksheets import GuessForm, WorksheetForm
from itembank.models import Bank, Item
from itembank.records import Status
from itembank.services import difficulty_guesses
from itembank.services.banks import create_bank
from itembank.services.difficulty_guesses import MAX_RANKED_ITEMS, query_guessable_items
from itembank.services.item_pool import get_pool
from itembank.services.worksheets import WorksheetResult, add_worksheet, match_questions
from itembank.views.item_list import build_guess_url, parse_ids

MAX_ANCHOR_OPTIONS = 15


@require_designer
def paste_worksheet(request: Request, bank_id: int | None = None) -> HttpResponse:
    """Without `bank_id`, a new bank is created. An htmx request gets only the preview."""
    bank = None if bank_id is None else get_visible_or_404(request, Bank, bank_id)
    form = WorksheetForm(request.POST or None, use_required_attribute=False)
    if bank:
        del form.fields["name"]
    context: dict[str, Any] = {"bank": bank, "form": form}
    if form.is_bound and "worksheet" not in form.errors:
        with capture_form_errors(form):
            sheet = context["sheet"] = read_worksheet(form.cleaned_data["worksheet"])
            topic = form.cleaned_data.get("topic", "")
            records = [replace(item, topic=item.topic or topic) for item in sheet.items]
            context["matches"] = match_questions(bank, records)
            if form.is_valid() and not request.htmx:
                if sheet.errors:
                    raise InputError("\n".join(sheet.errors), "worksheet", code="invalid_worksheet")
                policy = form.cleaned_data["key_conflict"]
                with transaction.atomic():
                    bank = bank or create_bank(request.user, form.cleaned_data["name"])
                    result = add_worksheet(request.user, bank, records, policy)
                messages.success(request, _format_result(result, len(records)))
                ids = result.added_ids
                return redirect(build_guess_url(bank, ids) if ids else bank)
    if not any(match.has_key_conflict for match in context.get("matches", ())):
        del form.fields["key_conflict"]
    return render_page_or_partial(request, "itembank/worksheet.html", "preview", context)


@require_designer
def edit_guesses(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    items = _get_items_to_rank(request, bank)
    if not items:
        messages.info(request, _("No item to guess: a guess never replaces a measured difficulty."))
        return redirect(bank)
    items, has_more = items[:MAX_RANKED_ITEMS], len(items) > MAX_RANKED_ITEMS
    ids, scale = [item.pk for item in items], bank.scale
    form = GuessForm(request.POST or None, len(items), _get_anchor_options(request, bank, ids))
    context: dict[str, Any] = {"bank": bank, "form": form, "items": items, "has_more": has_more}
    if form.is_valid():
        with capture_form_errors(form):
            judgement = form.build_judgement()
            if not request.htmx:
                difficulty_guesses.guess_difficulties(request.user, bank, ids, judgement)
                messages.success(request, _("The guesses are saved. Now you can design a test."))
                return redirect(bank)
            positions = scale.to_position(judgement.compute_difficulties(len(items)))
            codes = [item.code for item in items]
            series = MarkerSeries(positions, _("These items"), Color.BLUE, codes)
            context["map"] = VariableMap(_("The guessed difficulties"), scale.unit.plural, [series])
    ranks = form.positions.items()
    context["judged_items"] = [(name, form[name], items[rank], rank) for name, rank in ranks]
    return render_page_or_partial(request, "itembank/guesses.html", "preview", context)


def _format_result(result: WorksheetResult, pasted_count: int) -> str:
    added, updated = len(result.added_ids), result.updated_count
    sentences = (
        ngettext("{} item is added.", "{} items are added.", added),
        ngettext("{} item of the bank is updated.", "{} items of the bank are updated.", updated),
        _("The bank had the other {} already."),
    )
    pairs = zip(sentences, (added, updated, pasted_count - added - updated), strict=True)
    return " ".join(sentence.format(item_count) for sentence, item_count in pairs if item_count)


def _get_items_to_rank(request: Request, bank: Bank) -> list[Item]:
    """Return the requested items, or else those without a difficulty, or else guessed ones."""
    items, limit = query_guessable_items(bank), MAX_RANKED_ITEMS + 1
    if ids := (parse_ids(request.POST, "order") or parse_ids(request.GET, "items"))[:limit]:
        items_by_id = items.in_bulk(ids)
        return [items_by_id[pk] for pk in ids if pk in items_by_id]
    items = items.exclude(status=Status.RETIRED).order_by("parameters__difficulty", "pk")
    return list(items.filter(parameters=None)[:limit] or items[:limit])


def _get_anchor_options(request: Request, bank: Bank, ranked_ids: list[int]) -> list[Item]:
    """Return evenly spaced items of the pool that are not in `ranked_ids`, easiest first."""
    pool = get_pool(bank).ids
    other_ids = pool[~np.isin(pool, ranked_ids)]
    indices = np.linspace(0, len(other_ids) - 1, min(len(other_ids), MAX_ANCHOR_OPTIONS))
    ids = other_ids[indices.round().astype(int)].tolist() + parse_ids(request.POST, "anchor")[:1]
    items = bank.items.filter(pk__in=ids).select_related("parameters")
    return list(items.order_by("parameters__difficulty", "pk"))
