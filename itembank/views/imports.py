"""Upload a file, check its preview, and import it."""

from collections import defaultdict
from typing import Any

import numpy as np
from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import mark_safe
from django.utils.translation import gettext_lazy as _

from btd_site.core.charts.variable_map import MarkerSeries, VariableMap
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.markup.html import to_html
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import build_download, paginate_rows
from btd_site.core.tables.writing import encode_csv
from itembank.formats.item_json import parse_item, parse_partial_item
from itembank.forms.imports import ROLE_NAMES, BankFileForm, ImportOptionsForm
from itembank.irt.scale import Scale, Unit
from itembank.models import Bank, Upload
from itembank.records import CHOICE_LETTERS, ItemRecord
from itembank.services.item_diff import compare_items
from itembank.services.uploads import confirm_upload, refresh_preview, start_upload

EXAMPLE_ROWS = (
    ("item", "text", "answer", "choices", "topic", "difficulty_logits"),
    ("add-1", "What is 7 + 5?", "12", "", "Number", "-2.1"),
    ("frac-1", r"Which is equal to $\frac{3}{4}$?", "B", "0.34 | 0.75 | 1.33", "Fractions", "0.4"),
    ("shape-1", "Name a shape with five sides.", "pentagon", "", "Shape", ""),
)
# By the keys of item_json.
FIELD_NAMES = ROLE_NAMES | {"answers": ROLE_NAMES["answer"], "guide": _("The scoring guide")}


@require_designer
def upload_bank_file(request: Request, bank_id: int | None = None) -> HttpResponse:
    bank = None if bank_id is None else get_visible_or_404(request, Bank, bank_id)
    form = BankFileForm(request.POST, request.FILES) if request.method == "POST" else BankFileForm()
    if form.is_valid():
        with capture_form_errors(form):
            return redirect(start_upload(request.user, form.cleaned_data["file"], bank))
    context = {"bank": bank, "form": form, "example": EXAMPLE_ROWS}
    return render(request, "itembank/transfer/choose_file.html", context)


def download_example(request: Request) -> FileResponse:
    return build_download("example-bank.csv", encode_csv(EXAMPLE_ROWS))


@require_designer
def preview_import(request: Request, upload_id: int) -> HttpResponse:
    upload = get_visible_or_404(request, Upload, upload_id, "bank")
    if upload.imported:
        return render(request, "itembank/transfer/imported.html", _build_preview_context(upload))
    if not upload.preview:
        return redirect(refresh_preview(upload))
    same_name_banks = Bank.filter_visible(request.user).filter(name=upload.name)
    same_name_bank = None if upload.bank else same_name_banks.first()
    form = ImportOptionsForm(upload, request.POST or None)
    if form.is_valid():
        form.apply_options()
        with capture_form_errors(form):
            if same_name_bank and "update" in request.POST:
                upload.bank, upload.import_mode = same_name_bank, ""
            elif "confirm" in request.POST and not form.is_preview_stale():
                return redirect(confirm_upload(upload))
            elif "confirm" in request.POST:
                messages.warning(request, _("The preview has changed. Check it, then import."))
            return redirect(refresh_preview(upload))
    context = {"form": form, "same_name_bank": same_name_bank, **_build_preview_context(upload)}
    context |= _build_edits_context(request, upload.preview.get("edits", []), context["scale"])
    return render(request, "itembank/transfer/preview.html", context)


def _build_preview_context(upload: Upload) -> dict[str, Any]:
    preview = upload.preview
    unit, origin = preview.get("scale", (Unit.BRYTE, 0))
    scale = Scale(Unit(unit), origin)
    context = {"upload": upload, "bank": upload.bank, "preview": preview, "scale": scale}
    if preview.get("difficulties"):
        series = MarkerSeries(scale.to_position(np.array(preview["difficulties"])), str(_("Items")))
        context["map"] = VariableMap(str(_("The items by difficulty")), scale.unit.plural, [series])
    records = map(parse_item, preview.get("items", ()))
    context["rows"] = [_build_preview_row(record, preview["pictures"]) for record in records]
    return context


def _build_edits_context(
    request: Request, edits: list[dict[str, Any]], scale: Scale
) -> dict[str, Any]:
    """Return the codes of all erasures by field, and the differences for one page of `edits`."""
    erased_codes = defaultdict(list)
    for edit in edits:
        for name in edit["erased"]:
            erased_codes[name].append(edit["code"])
    page, rows = paginate_rows(request, edits), []
    for edit in page:
        old, new = (parse_partial_item(edit[side]) for side in ("old", "new"))
        rows.append({"code": edit["code"], "differences": compare_items(old, new, scale)})
    erasures = [(FIELD_NAMES[name], codes) for name, codes in erased_codes.items()]
    return {"page": page, "edits": rows, "erasures": erasures}


def _build_preview_row(record: ItemRecord, image_urls: dict[str, str]) -> dict[str, Any]:
    def render_html(text: str) -> str:
        return mark_safe(to_html(text, lambda name: image_urls.get(name, "")))

    return {
        "item": record,
        "passage": render_html(record.passage),
        "text": render_html(record.text),
        "choices": list(zip(CHOICE_LETTERS, map(render_html, record.choices), strict=False)),
    }
