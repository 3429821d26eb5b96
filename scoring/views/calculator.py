"""Score a single return, with no class required."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext as _

from btd_site.core.forms.base import capture_form_errors
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import render_page_or_partial
from design.models import Booklet
from itembank.irt.base import Estimator
from scoring.analysis.row_text import EntryMode, get_required_fields, parse_row, resolve_mode
from scoring.forms.returns import ReturnRowForm, SaveForNameForm
from scoring.models import Sitting
from scoring.reports.measure_explanation import explain_measure
from scoring.services.mark_schemes import get_mark_scheme
from scoring.services.sittings import save_named_return

LATEST_RETURN_COUNT = 8
MAX_NAME_SUGGESTIONS = 200


def score_return(request: Request, booklet_id: int) -> HttpResponse:
    booklet = get_visible_or_404(request, Booklet, booklet_id, "bank")
    scheme, data, result = get_mark_scheme(booklet), request.POST or request.GET, None
    mode = resolve_mode(scheme, EntryMode.TOTALS)
    form, is_saving = ReturnRowForm(scheme, mode, data), request.method == "POST"
    save_form = SaveForNameForm(request.user, booklet, request.POST if is_saving else None)
    sitting = _select_sitting(save_form, data.get("sitting"))
    save_form.select_sitting(sitting)
    is_complete = all(data.get(name, "").strip() for name in get_required_fields(scheme, mode))
    if (is_complete or is_saving) and form.is_valid():
        with capture_form_errors(form):
            observation = parse_row(scheme, mode, form.cleaned_data)
            estimator = Estimator(sitting.estimator if sitting else "ml")
            result = explain_measure(booklet, observation, estimator)
    if result and save_form.is_valid():
        with capture_form_errors(save_form):
            sitting, name = save_form.cleaned_data["sitting"], save_form.cleaned_data["name"]
            saved = save_named_return(request.user, booklet, sitting, name, result.observation)
            messages.success(request, _("Saved for {}. Type the next one.").format(saved.pupil))
            return redirect(f"{request.path}?sitting={saved.sitting_id}")
    context = {
        "booklet": booklet,
        "scale": booklet.bank.scale,
        "scheme": scheme,
        "form": form,
        "save_form": save_form,
        "result": result,
        "sitting": sitting,
    }
    if sitting:
        latest = sitting.returns.select_related("pupil").order_by("-updated")
        names = sitting.school_class.pupils.values_list("name", flat=True)
        context |= {"latest": latest[:LATEST_RETURN_COUNT], "names": names[:MAX_NAME_SUGGESTIONS]}
    return render_page_or_partial(request, "scoring/calculator.html", "outcome", context)


def _select_sitting(save_form: SaveForNameForm, raw_id: str | None) -> Sitting | None:
    """Return the sitting with pk `raw_id` or, if that is None, today's."""
    if raw_id is None:
        return save_form.sittings.filter(date=timezone.localdate()).first()
    is_valid = raw_id.isdecimal() and len(raw_id) < 18
    return save_form.sittings.filter(pk=raw_id).first() if is_valid else None
