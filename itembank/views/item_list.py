import re
from collections.abc import Iterable

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.exceptions import InputError
from btd_site.core.jobs import run_or_queue
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import paginate_rows, render_page_or_partial
from itembank.forms.banks import BulkEditForm, SearchForm
from itembank.models import Bank
from itembank.records import Provenance, Status
from itembank.services import bulk_edits
from itembank.services.bulk_edits import MAX_SYNC_DELETIONS, BulkAction, edit_items
from itembank.services.difficulty_guesses import MAX_RANKED_ITEMS
from itembank.services.search_index import NO_DIFFICULTY, SearchQuery, get_search_index
from itembank.views.banks import build_variable_map


def list_items(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    index = get_search_index(bank)
    search_form = SearchForm(request.GET, index, bank.scale)
    query = search_form.build_query()
    page = paginate_rows(request, index.find_ids(query))  # type: ignore[arg-type]
    ids = [int(pk) for pk in page]
    items = bank.items.select_related("parameters__calibration").in_bulk(ids)
    is_active = index.statuses.match_value(Status.ACTIVE)
    is_uncalibrated = is_active & index.provenances.match_value(NO_DIFFICULTY)
    guessed_count = index.provenances.counts.get(Provenance.GUESSED, 0)
    context = {
        "bank": bank,
        "item_count": len(index),
        "uncalibrated_count": int(is_uncalibrated.sum()),
        "can_guess_again": 0 < guessed_count <= MAX_RANKED_ITEMS and not is_uncalibrated.any(),
        "map": build_variable_map(bank),
        "search": search_form,
        "sort": query.sort,
        "is_filtered": query != SearchQuery(sort=query.sort),
        "page": page,
        "items": [items[pk] for pk in ids if pk in items],
        "bulk": BulkEditForm(),
    }
    return render_page_or_partial(request, "itembank/bank.html", "results", context)


@require_POST
@require_designer
def apply_bulk_action(request: Request, bank_id: int) -> HttpResponse:
    """The query string holds the list's filters, which the redirect preserves."""
    bank, form = get_visible_or_404(request, Bank, bank_id), BulkEditForm(request.POST)
    return_url = f"{bank.get_absolute_url()}?{request.GET.urlencode()}".rstrip("?")
    try:
        ids = _get_selected_ids(request, bank, form)
        action, value = form.cleaned_data["action"], form.cleaned_data["value"]
        if action == "guess":
            return redirect(build_guess_url(bank, ids[: MAX_RANKED_ITEMS + 1]))
        if action == "delete" and not form.cleaned_data["confirmed"]:
            reason = bulk_edits.explain_item_protection(bank, ids)
            context = {"item_count": len(ids), "blocked_reason": reason, "cancel_url": return_url}
            context["form_data"] = [pair for pair in request.POST.lists() if pair[0] != "value"]
            return render(request, "itembank/items_deletion.html", context)
        if action == "delete":
            title = _("Deleting {count:,} items").format(count=len(ids))
            arguments, run_now = {"bank_id": bank.pk, "ids": ids}, len(ids) <= MAX_SYNC_DELETIONS
            result = run_or_queue(
                request.user, title, "itembank.delete_items", arguments, run_now=run_now
            )
            if not run_now:
                return redirect(result.url)
            message = result.message
        elif action in tuple(Status):
            message = edit_items(request.user, bank, ids, BulkAction.STATUS, action)
        else:
            message = edit_items(request.user, bank, ids, BulkAction(action), value)
        messages.success(request, message)
    except InputError as error:
        messages.error(request, str(error))
    return redirect(return_url)


def build_guess_url(bank: Bank, ids: Iterable[int]) -> str:
    return f"{reverse('bank-guesses', args=[bank.pk])}?items={'-'.join(map(str, ids))}"


def parse_ids(data: QueryDict, name: str) -> list[int]:
    return list(dict.fromkeys(map(int, re.findall("[0-9]{1,18}", " ".join(data.getlist(name))))))


def _get_selected_ids(request: Request, bank: Bank, form: BulkEditForm) -> list[int]:
    if not form.is_valid():
        raise InputError(_("Choose what to do with the items."), code="invalid_choice")
    if form.cleaned_data["everything"]:
        # Otherwise "all that match" could include items added after the list was displayed.
        if form.cleaned_data["cache_version"] != str(bank.cache_version):
            message = _("The bank changed meanwhile. Check the list, and try again.")
            raise InputError(message, code="stale_data")
        index = get_search_index(bank)
        ids = index.find_ids(SearchForm(request.GET, index, bank.scale).build_query()).tolist()
    else:
        ids = parse_ids(request.POST, "ids")
    if not ids:
        raise InputError(_("Tick some items first."), code="no_items")
    return ids
