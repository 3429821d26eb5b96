"""The teacher's views of a sitting's "On screen" tab."""

import base64
import zlib
from collections import Counter
from collections.abc import Iterable

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from btd_site.core.exceptions import ConflictError, InputError
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.jobs import start_job
from btd_site.core.numerals import parse_integer
from btd_site.core.permissions import Request, build_pupil_url, get_visible_or_404, is_loopback_url
from btd_site.core.responses import paginate_rows, render_page_or_partial
from design.printing.sheets import render_qr_code
from itembank.marking import can_mark
from scoring.forms.onscreen import ScreenTestSettingsForm
from scoring.models import Pupil, ScreenTest, Sitting, TestAttempt
from scoring.onscreen import administration
from scoring.onscreen.actions import refresh_attempt_state
from scoring.onscreen.attempts import State, get_enrolled_attempts
from scoring.onscreen.form_cache import get_test_form
from scoring.onscreen.marking import SUBMITTED_STATES, build_marking_queue, save_marks
from scoring.onscreen.submission import get_item_score, resolve_conflict
from scoring.reports.results import SITTING_RELATIONS
from scoring.services.classes import get_namesake_labels
from scoring.services.returns import CONFLICT_MESSAGE

SLIP_PAGE_SIZE = 240


def render_progress(request: Request, sitting_id: int) -> HttpResponse:
    """The page omits access codes and measures, so that it can be projected in class."""
    sitting = _fetch_sitting(request, sitting_id)
    if not hasattr(sitting, "screen_test"):
        return edit_test_settings(request, sitting_id)
    test = sitting.screen_test
    administration.create_missing_attempts(test)
    administration.submit_expired_attempts(test)
    counts = Counter(test.attempts.values_list("state", flat=True))
    page = paginate_rows(request, _sort_attempts(sitting, test.attempts.select_related("pupil")))
    context = {
        "sitting": sitting,
        "test": test,
        "page": page,
        "attempts": _attach_pupil_names(sitting, page),
        "counts": counts,
        "submitted_count": sum(counts[state] for state in (*SUBMITTED_STATES, State.DISCARDED)),
    }
    if not request.htmx:
        context |= _build_join_context(request) | {"has_begun": administration.has_begun(sitting)}
        if not test.adaptive:
            items = get_test_form(test).scheme.items_by_label.values()
            context["has_manual_items"] = not all(map(can_mark, items))
    return render_page_or_partial(request, "scoring/onscreen/progress.html", "live", context)


def edit_test_settings(request: Request, sitting_id: int) -> HttpResponse:
    sitting = _fetch_sitting(request, sitting_id)
    test = getattr(sitting, "screen_test", None)
    form = ScreenTestSettingsForm(sitting.booklet.bank, test, request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            administration.open_test(request.user, sitting, form.build_settings())
            return redirect("sitting-screen", sitting.pk)
    context = {"sitting": sitting, "form": form, "test": test}
    return render(request, "scoring/onscreen/settings.html", context)


@require_POST
def close_or_reopen_test(request: Request, sitting_id: int) -> HttpResponse:
    test = _fetch_screen_test(request, sitting_id)
    if "open" in request.POST:
        administration.reopen_test(request.user, test)
    else:
        administration.close_test(request.user, test)
        if not administration.submit_expired_attempts(test):
            title, arguments = _("Collecting the answers"), {"test_id": test.pk}
            return redirect(start_job(request.user, title, "scoring.collect_test", arguments))
    return redirect("sitting-screen", sitting_id)


def render_slips(request: Request, sitting_id: int) -> HttpResponse:
    test = _fetch_screen_test(request, sitting_id)
    administration.create_missing_attempts(test)
    attempts = _sort_attempts(test.sitting, get_enrolled_attempts().filter(test=test))
    page = Paginator(attempts, SLIP_PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"sitting": test.sitting, "page": page, **_build_join_context(request)}
    context["slips"] = _build_slips(request, test.sitting, page)
    return render(request, "scoring/onscreen/slips.html", context)


def manage_attempt(request: Request, sitting_id: int, pupil_id: int) -> HttpResponse:
    test = _fetch_screen_test(request, sitting_id)
    pupil = get_visible_or_404(request, Pupil, pupil_id)
    attempt = refresh_attempt_state(get_object_or_404(test.attempts, pupil=pupil))
    if request.method == "POST":
        try:
            _handle_action(request, attempt)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.path)
    scheme, sitting = get_test_form(test).scheme, test.sitting
    items, answers = scheme.items_by_label, attempt.answers
    context = {
        "sitting": sitting,
        "attempt": attempt,
        "slip": _build_slips(request, sitting, [attempt])[0],
        "scale": sitting.booklet.bank.scale,
        "saved": sitting.returns.filter(pupil=pupil_id).first(),
        "can_reopen": administration.can_reopen(attempt),
        "answers": [
            (label, items[label], answers[label], get_item_score(attempt, scheme, label))
            for label in attempt.administered_items
            if label in answers
        ],
    }
    return render(request, "scoring/onscreen/attempt.html", context | _build_join_context(request))


def mark_answers(request: Request, sitting_id: int) -> HttpResponse:
    """Mark one item at a time, for consistency between pupils."""
    test = _fetch_screen_test(request, sitting_id)
    queue = build_marking_queue(test)
    unmarked_counts = {
        item_label: sum(item_label not in attempt.marks for attempt in attempts)
        for item_label, attempts in queue.items()
    }
    label = request.POST.get("item") or request.GET.get("item")
    label = label or next(filter(unmarked_counts.get, unmarked_counts), "")
    context = {"sitting": test.sitting, "unmarked_counts": unmarked_counts, "label": label}
    if label in queue:
        item = get_test_form(test).scheme.items_by_label[label]
        scores = {str(score): score for score in range(item.max_score + 1)}
        # Field names include the answer's checksum, so a mark for a changed answer is ignored.
        fields = {
            f"mark-{attempt.pk}-{zlib.crc32(attempt.answers[label].encode())}": attempt
            for attempt in queue[label]
        }
        if request.method == "POST":
            raw_marks = {attempt: request.POST.get(name, "") for name, attempt in fields.items()}
            marks = {attempt: scores[mark] for attempt, mark in raw_marks.items() if mark in scores}
            try:
                save_marks(request.user, test, label, marks)
                messages.success(request, _("Marks saved: {count}.").format(count=len(marks)))
            except InputError as error:
                messages.error(request, str(error))
            return redirect(request.path)
        rows = [
            (name, attempt.answers[label], attempt.marks.get(label))
            for name, attempt in fields.items()
        ]
        rows.sort(key=lambda row: row[2] is not None)
        context |= {"item": item, "scores": scores.values(), "page": paginate_rows(request, rows)}
    return render(request, "scoring/onscreen/marking.html", context)


def _handle_action(request: Request, attempt: TestAttempt) -> None:
    match action := request.POST.get("action"):
        case "reopen":
            administration.reopen_attempt(request.user, attempt)
        case "restart":
            administration.reset_attempt(request.user, attempt)
        case "use" | "keep":
            try:
                revision = parse_integer(request.POST.get("revision", ""))
            except ValueError:
                raise ConflictError(str(CONFLICT_MESSAGE)) from None
            resolve_conflict(request.user, attempt, action == "use", revision)


def _fetch_sitting(request: Request, sitting_id: int) -> Sitting:
    return get_visible_or_404(request, Sitting, sitting_id, *SITTING_RELATIONS, "screen_test")


def _fetch_screen_test(request: Request, sitting_id: int) -> ScreenTest:
    sitting = _fetch_sitting(request, sitting_id)
    if not hasattr(sitting, "screen_test"):
        raise Http404
    return sitting.screen_test


def _build_join_context(request: Request) -> dict[str, object]:
    url = build_pupil_url(request, reverse("take-code"))
    return {"join_url": url.removesuffix("/"), "is_loopback": is_loopback_url(url)}


def _sort_attempts(sitting: Sitting, attempts: QuerySet[TestAttempt]) -> QuerySet[TestAttempt]:
    return attempts.order_by(sitting.school_class.build_list_ordering("pupil"), "pupil")


def _attach_pupil_names(
    sitting: Sitting, attempts: Iterable[TestAttempt]
) -> list[tuple[TestAttempt, str]]:
    labels = get_namesake_labels(sitting.school_class.pupils.all())
    return [(attempt, labels.get(attempt.pupil_id, attempt.pupil.name)) for attempt in attempts]


def _build_slips(
    request: Request, sitting: Sitting, attempts: Iterable[TestAttempt]
) -> list[dict[str, object]]:
    slips: list[dict[str, object]] = []
    for attempt, name in _attach_pupil_names(sitting, attempts):
        link = build_pupil_url(request, attempt.get_absolute_url())
        qr_image = base64.b64encode(render_qr_code(link)).decode()
        slips.append({"attempt": attempt, "name": name, "link": link, "qr_image": qr_image})
    return slips
