from dataclasses import replace
from http import HTTPStatus
from typing import Any, cast

from django.contrib import messages
from django.db.models import Count, Max
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.exceptions import ConflictError, InputError
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.models import order_by_name
from btd_site.core.permissions import Request, get_visible_or_404, require_designer
from btd_site.core.responses import confirm_deletion
from itembank.charts import build_item_charts
from itembank.forms.banks import MAX_SELECT_OPTIONS, ImageUploadForm
from itembank.forms.difficulty import DifficultyForm
from itembank.forms.items import ItemForm
from itembank.marking import can_mark, is_correct_answer
from itembank.models import Bank, Item, ItemVersion
from itembank.records import ItemRecord, Kind, Provenance
from itembank.services import items as service
from itembank.services.bulk_edits import delete_items, explain_item_protection
from itembank.services.item_diff import FieldDiff, compare_items
from itembank.views.item_list import parse_ids

EDITOR_TEMPLATE = "itembank/editor.html"
MAX_LISTED_ROWS = 30
FORMULA_EXAMPLES = (
    r"$\frac{3}{4}$",
    r"$x^2 + y_1$",
    r"$\sqrt{49}$",
    r"$6 \times 7 \div 2$",
    r"$\pi \le 90\degree$",
    r"\$5",
)


def render_item(request: Request, item_id: int) -> HttpResponse:
    item = get_visible_or_404(request, Item, item_id, "bank", "parameters__calibration")
    versions = list(item.versions.select_related("author").order_by("-number"))
    by_number = {version.number: version for version in versions}
    new, old = (
        by_number.get(next(iter(parse_ids(request.GET, name)), default))
        for name, default in (("new", item.version), ("old", item.version - 1))
    )
    history = item.parameter_history.select_related("calibration__author").order_by("-pk")
    context = {
        "bank": item.bank,
        "item": item,
        "enemies": item.enemies.order_by("pk"),
        "passage_items": service.query_passage_items(item, item.passage)[:MAX_LISTED_ROWS],
        "versions": versions,
        "old": old,
        "new": new,
        "differences": _compare_versions(old, new) if old and new else None,
        "history": history[:MAX_LISTED_ROWS],
        "scale": item.bank.scale,
        **build_item_charts(item.to_record(), item.bank.scale),
    }
    return render(request, "itembank/item.html", context)


@require_designer
def add_item(request: Request, bank_id: int) -> HttpResponse:
    """`?after=ID` prefills that item's kind, topic and passage; `?copy=ID`, its whole content."""
    bank, initial = get_visible_or_404(request, Bank, bank_id), ItemRecord("")
    if source := bank.items.filter(pk__in=parse_ids(request.GET, "after")[:1]).first():
        initial = ItemRecord("", Kind(source.kind), passage=source.passage, topic=source.topic)
    elif source := bank.items.filter(pk__in=parse_ids(request.GET, "copy")[:1]).first():
        initial = ItemRecord("", topic=source.topic, tags=(*source.tags,), **source.get_content())
    form = ItemForm(request.POST or None, initial, bank)
    if form.is_valid() and not request.htmx:
        with capture_form_errors(form):
            item = service.add_item(request.user, bank, form.build_validated_record())
            return _redirect_after_save(request, item)
    return _render_editor(request, bank, form)


@require_designer
def edit_item(request: Request, item_id: int) -> HttpResponse:
    """`?version=N` prefills the content of an earlier version."""
    try:
        item = get_visible_or_404(request, Item, item_id, "bank")
    except Http404:
        if not (bank_ids := parse_ids(request.POST, "bank")):
            raise
        return _render_deleted_item(request, get_visible_or_404(request, Bank, bank_ids[0]))
    stored = service.load_record(item)
    form = ItemForm(request.POST or None, stored, item.bank)
    context: dict[str, Any] = {"item": item}
    if form.is_valid() and not request.htmx:
        data = form.cleaned_data
        with capture_form_errors(form):
            try:
                record = form.build_validated_record()
                policies = data["holds"], data["whole_passage"]
                service.update_item(request.user, item, record, data["revision"], *policies)
                return _redirect_after_save(request, item)
            except ConflictError as error:
                current = cast(ItemRecord, error.current)
                form.data = request.POST.copy()
                form.data["revision"] = error.revision
                context["differences"] = compare_items(current, record, item.bank.scale)
                context["has_conflict"] = True
                raise
    earlier_version = item.versions.filter(number__in=parse_ids(request.GET, "version")[:1]).first()
    if earlier_version and not form.is_bound:
        form = ItemForm(None, replace(stored, **earlier_version.get_content()), item.bank)
        form.initial["revision"] = service.compute_revision(stored)
    passage_items = context["passage_items"] = service.query_passage_items(item, stored.passage)
    draft = form.build_draft_record()
    is_passage_changed = draft.passage not in ("", stored.passage)
    context["is_policy_required"] = service.is_difficulty_policy_required(stored, draft) or (
        is_passage_changed and passage_items.exclude(parameters=None).exists()
    )
    return _render_editor(request, item.bank, form, **context)


@require_designer
def delete_item(request: Request, item_id: int) -> HttpResponse:
    item = get_visible_or_404(request, Item, item_id, "bank")
    blocked_reason = explain_item_protection(item.bank, [item.pk])
    if request.method == "POST":
        try:
            messages.success(request, delete_items(request.user, item.bank, [item.pk]))
            return redirect(item.bank)
        except InputError as error:
            blocked_reason = str(error)
    consequences = _("Its versions and its difficulty go with it.")
    return confirm_deletion(request, item, consequences, item.get_absolute_url(), blocked_reason)


@require_POST
@require_designer
def upload_image(request: Request, bank_id: int) -> HttpResponse:
    """Render a fragment with `markdown`, which the editor's script inserts at the cursor."""
    bank = get_visible_or_404(request, Bank, bank_id)
    form, markdown = ImageUploadForm(request.POST, request.FILES), ""
    if form.is_valid():
        with capture_form_errors(form):
            name = service.add_image(bank, form.cleaned_data["image"])
            escapes = {ord(character): "\\" + character for character in "\\[]$*`"}
            markdown = f"![{form.cleaned_data['description'].translate(escapes)}]({name})"
    return render(request, f"{EDITOR_TEMPLATE}#image", {"upload_form": form, "markdown": markdown})


@require_designer
def list_passages(request: Request, bank_id: int) -> HttpResponse:
    """Render the editor's fragment that lists the most recently used passages."""
    items = get_visible_or_404(request, Bank, bank_id).items.exclude(passage="")
    rows = items.values("passage").annotate(size=Count("pk"), last=Max("pk")).order_by("-last")
    return render(request, f"{EDITOR_TEMPLATE}#passages", {"passages": rows[:MAX_LISTED_ROWS]})


def _render_deleted_item(request: Request, bank: Bank) -> HttpResponse:
    """Show the submitted values in the form for a new item. Nothing is saved."""
    data = request.POST.copy()
    for name in DifficultyForm.base_fields:
        data[f"initial-{name}"] = ""  # so that the displayed parameters count as edited
    if data.get("provenance") == Provenance.CALIBRATED:
        data["provenance"] = Provenance.IMPORTED.value
    form = ItemForm(data, ItemRecord(""), bank)
    form.full_clean()
    response = _render_editor(request, bank, form, is_deleted=True)
    if not request.htmx:
        response.status_code = HTTPStatus.CONFLICT
    return response


def _compare_versions(old: ItemVersion, new: ItemVersion) -> list[FieldDiff]:
    before, after = (ItemRecord("", **version.get_content()) for version in (old, new))
    return compare_items(before, after, new.item.bank.scale)


def _redirect_after_save(request: Request, item: Item) -> HttpResponse:
    messages.success(request, _("Item {code} is saved.").format(code=item.code))
    if "another" in request.POST:
        return redirect(f"{reverse('item-new', args=[item.bank_id])}?after={item.pk}")
    return redirect(item)


def _render_editor(request: Request, bank: Bank, form: ItemForm, **context: Any) -> HttpResponse:
    """An htmx request gets only the preview fragment."""
    draft = form.build_draft_record()
    context |= {"bank": bank, "form": form, "draft": draft}
    context["errors"] = [text for _field, text in service.find_content_errors(bank, draft)]
    if form.is_bound and (answer := form.cleaned_data.get("trial")) and can_mark(draft):
        context["trial_result"] = "right" if is_correct_answer(draft, answer[:200]) else "wrong"
    if request.htmx:
        return render(request, f"{EDITOR_TEMPLATE}#live", context)
    items = bank.items.exclude(topic="").order_by(order_by_name("topic"))
    topics = items.values_list("topic", flat=True)
    context |= {"topics": topics.distinct()[:MAX_SELECT_OPTIONS], "image_form": ImageUploadForm()}
    return render(request, EDITOR_TEMPLATE, context | {"examples": FORMULA_EXAMPLES})
