"""The entry grid and the page of one return. static/js/grid-saving.js calls `save_grid_row`."""

from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.exceptions import ConflictError, InputError
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.numerals import parse_integer
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import PAGE_SIZE, paginate_rows
from itembank.irt.base import Estimator
from scoring.analysis import row_text
from scoring.analysis.row_text import EntryMode
from scoring.forms.classes import PupilNameForm
from scoring.forms.returns import ReturnRowForm
from scoring.models import Pupil, Sitting
from scoring.reports.measure_explanation import explain_measure
from scoring.reports.results import SITTING_RELATIONS
from scoring.services.classes import get_namesake_labels, get_or_add_pupil
from scoring.services.grid import GridRow, build_grid_rows, save_row
from scoring.services.mark_schemes import get_mark_scheme
from scoring.services.returns import CONFLICT_MESSAGE, remove_return, restore_return

MAX_HISTORY_ROWS = 20


def render_grid(request: Request, sitting_id: int) -> HttpResponse:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    mode = _get_mode(sitting, request.GET)
    scheme, labels = get_mark_scheme(sitting.booklet), row_text.get_field_labels(mode)
    page = paginate_rows(request, sitting.get_roster())
    required = row_text.get_required_fields(scheme, mode)
    fields = required + row_text.get_optional_fields(scheme)
    columns = [(name, labels[name], name in required) for name in fields]
    names = get_namesake_labels(sitting.get_roster())
    context = {
        **_build_base_context(sitting, mode),
        "page": page,
        "columns": columns,
        "rows": [
            (row, names.get(row.pupil.pk), [(*column, row.cells[column[0]]) for column in columns])
            for row in build_grid_rows(request.user, sitting, list(page), mode)
        ],
        "done": sitting.returns.count() + sitting.count_absent(),
        "name_form": PupilNameForm(),
    }
    return render(request, "scoring/grid.html", context)


@require_POST
def save_grid_row(request: Request, sitting_id: int, pupil_id: int) -> JsonResponse:
    """Respond with the row's current state, whether or not the change was applied."""
    sitting, pupil = _get_sitting_and_pupil(request, sitting_id, pupil_id)
    mode = _get_mode(sitting, request.POST, EntryMode.TOTALS)
    status, error_data = 200, dict[str, str | None]()
    try:
        _apply_action(request, sitting, pupil, mode)
    except InputError as error:
        status = 409 if isinstance(error, ConflictError) else 422
        error_data = {"error": str(error), "field": error.field}
    (row,) = build_grid_rows(request.user, sitting, [pupil], mode)
    if status == 409:
        hint = _("Enter saves yours; Esc keeps theirs.")
        error_data["error"] = f"{_describe_conflict(row)} {hint}"
    context = {**_build_base_context(sitting, mode), "row": row}
    state = {"revision": row.revision, "absent": row.is_absent, "cells": row.cells}
    state["result"] = render_to_string("scoring/grid.html#result", context)
    return JsonResponse(state | error_data, status=status)


@require_POST
def find_pupil(request: Request, sitting_id: int) -> HttpResponse:
    """Redirect to a pupil's row, or add the pupil. POST keeps the name out of URLs."""
    sitting = get_visible_or_404(request, Sitting, sitting_id, "school_class")
    form, roster = PupilNameForm(request.POST), sitting.get_roster()
    url = f"{sitting.get_absolute_url()}?mode={_get_mode(sitting, request.POST)}"
    if form.is_valid():
        name = form.cleaned_data["name"]
        with capture_form_errors(form):
            if "add" in request.POST:
                pupil = get_or_add_pupil(sitting.school_class, name)
            elif match := roster.filter(Q(name__icontains=name) | Q(code=name)).first():
                pupil = match
            else:
                message = _("Nobody in this class is called “{}”.").format(name)
                raise InputError(message, "name", code="unknown_pupil")
            page = list(roster.values_list("pk", flat=True)).index(pupil.pk) // PAGE_SIZE + 1
            return redirect(f"{url}&page={page}#pupil-{pupil.pk}")
    messages.error(request, " ".join(str(text) for texts in form.errors.values() for text in texts))
    return redirect(url)


def edit_return(request: Request, sitting_id: int, pupil_id: int) -> HttpResponse:
    """The target of the QR code on a named answer sheet."""
    sitting, pupil = _get_sitting_and_pupil(request, sitting_id, pupil_id)
    mode, failure = _get_mode(sitting, request.GET), None
    if request.method == "POST":
        try:
            _apply_action(request, sitting, pupil, mode)
            messages.success(request, _("Saved."))
            return redirect(f"{request.path}?mode={mode}")
        except InputError as error:
            failure = error
    (row,) = build_grid_rows(request.user, sitting, [pupil], mode)
    raw_cells = request.POST if request.POST.get("action") in ("save", "checked") else row.cells
    form = ReturnRowForm(get_mark_scheme(sitting.booklet), mode, raw_cells)
    if isinstance(failure, ConflictError):
        hint = _("Do it again to replace theirs.")
        failure = ConflictError(f"{_describe_conflict(row)} {hint}")
    if failure:
        with capture_form_errors(form):
            raise failure
    history = sitting.return_revisions.filter(pupil=pupil).select_related("author", "edition")
    context = {
        **_build_base_context(sitting, mode),
        "row": row,
        "namesake": get_namesake_labels(sitting.get_roster()).get(pupil.pk),
        "form": form,
        # After a field error, keep the posted revision so that a conflict is still detected.
        "revision": request.POST.get("revision") if failure and failure.field else row.revision,
        "history": history[:MAX_HISTORY_ROWS],
    }
    if row.saved:
        estimator = Estimator(row.saved.estimator)
        booklet = row.saved.pool or sitting.booklet
        context["result"] = explain_measure(booklet, row.saved.observation, estimator, row.flags)
    return render(request, "scoring/return.html", context)


def _apply_action(request: Request, sitting: Sitting, pupil: Pupil, mode: EntryMode) -> None:
    user, data = request.user, request.POST
    try:
        revision = parse_integer(data.get("revision", ""))
        target_revision = parse_integer(data.get("restore", "0"))
    except ValueError:
        raise ConflictError(str(CONFLICT_MESSAGE)) from None
    if target_revision:
        restore_return(sitting, pupil, target_revision, user, revision)
    elif data.get("action") in ("absent", "clear"):
        remove_return(sitting, pupil, revision, absent=data["action"] == "absent", author=user)
    else:
        cells = {name: str(data[name]) for name in data}
        save_row(user, sitting, pupil, mode, cells, revision, data.get("action") == "checked")


def _describe_conflict(row: GridRow) -> str:
    if not (saved := row.saved):
        return _("Someone has removed this return since you opened it.")
    if saved.positions:
        return _("The pupil has handed in an adaptive test on screen since you opened this.")
    message = _(
        "{author} has saved this return since you opened it: items {easiest} to {hardest}, with "
        "{score} right."
    )
    author = saved.author or _("Someone")
    return message.format(
        author=author, easiest=saved.easiest, hardest=saved.hardest, score=saved.score
    )


def _get_sitting_and_pupil(
    request: Request, sitting_id: int, pupil_id: int
) -> tuple[Sitting, Pupil]:
    sitting = get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS)
    member = sitting.school_class.pupils.filter(pk=pupil_id).first()
    return sitting, member or get_object_or_404(sitting.get_roster(), pk=pupil_id)


def _get_mode(sitting: Sitting, data: QueryDict, default: EntryMode | None = None) -> EntryMode:
    try:
        requested = EntryMode(data.get("mode", ""))
    except ValueError:
        requested = default or _infer_mode(sitting)
    return row_text.resolve_mode(get_mark_scheme(sitting.booklet), requested)


def _infer_mode(sitting: Sitting) -> EntryMode:
    """Return the mode of the first return that a teacher entered in `sitting`."""
    entered = sitting.returns.exclude(author=None)
    answers, marks = entered.values_list("answers", "item_scores").first() or (None, None)
    return EntryMode.ANSWERS if answers else EntryMode.MARKS if marks else EntryMode.TOTALS


def _build_base_context(sitting: Sitting, mode: EntryMode) -> dict[str, Any]:
    booklet = sitting.booklet
    return {
        "sitting": sitting,
        "booklet": booklet,
        "scheme": get_mark_scheme(booklet),
        "scale": booklet.bank.scale,
        "mode": mode.value,
        "mark_pattern": row_text.get_mark_pattern(get_mark_scheme(booklet)),
    }
