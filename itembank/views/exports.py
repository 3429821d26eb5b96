from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import capture_form_errors
from btd_site.core.jobs import run_or_queue
from btd_site.core.models import StoredFile
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from itembank.forms.exports import ExportForm
from itembank.models import Bank

MAX_SYNC_ITEMS = 500


@require_designer
def export_bank(request: Request, bank_id: int) -> HttpResponse:
    bank = get_visible_or_404(request, Bank, bank_id)
    form = ExportForm(request.POST or None, initial={"unit": bank.unit})
    item_count = bank.items.count()
    if form.is_valid():
        unit = bank.resolve_unit(form.cleaned_data["unit"])
        arguments = {"bank_id": bank.pk, "format_name": form.cleaned_data["format"], "unit": unit}
        title, run_now = _("Exporting {bank}").format(bank=bank.name), item_count <= MAX_SYNC_ITEMS
        with capture_form_errors(form):
            result = run_or_queue(
                request.user, title, "itembank.export_bank", arguments, run_now=run_now
            )
            return redirect(result.url)
    context = {"bank": bank, "form": form, "item_count": item_count}
    return render(request, "itembank/transfer/export.html", context)


@require_designer
def list_omissions(request: Request, bank_id: int, file_id: int, notes_id: int) -> HttpResponse:
    notes = get_visible_or_404(request, StoredFile, notes_id).file.data
    context = {
        "bank": get_visible_or_404(request, Bank, bank_id),
        "file": get_visible_or_404(request, StoredFile, file_id),
        "omissions": notes.decode(errors="replace").splitlines(),
    }
    return render(request, "itembank/transfer/exported.html", context)
