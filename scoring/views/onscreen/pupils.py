"""A pupil's pages. The token in the URL is the only credential, so there is no CSRF token, and
the test works in a browser that blocks cookies.
"""

import secrets
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django_htmx.http import push_url

from btd_site.core.clock import get_arrival_time
from btd_site.core.exceptions import InputError
from btd_site.core.images import get_media_type
from btd_site.core.permissions import Request, allow_pupils
from btd_site.core.responses import render_page_or_partial
from itembank.records import Kind, find_image_names
from scoring.models import TestAttempt
from scoring.onscreen import actions
from scoring.onscreen.attempts import find_attempt_by_code, get_enrolled_attempts
from scoring.onscreen.form_cache import CachedTestForm, get_test_form
from scoring.onscreen.navigation import CANNOT_DO, compute_navigation
from scoring.onscreen.questions import build_question, parse_answer, split_answer

BROWSER_COOKIE = "btd_pupil"
ALL, END = "all", "end"  # pseudo-labels for the overview and the final page


@allow_pupils
@csrf_exempt
def join_test(request: Request) -> HttpResponse:
    browser_id = request.get_signed_cookie(BROWSER_COOKIE, "") or ""
    raw_code = request.POST.get("code", "")
    context: dict[str, object] = {"raw_code": raw_code[:40]}
    if request.method == "POST":
        try:
            return redirect(find_attempt_by_code(raw_code, browser_id, request.META["REMOTE_ADDR"]))
        except InputError as error:
            context["error"] = error
    response = render(request, "scoring/onscreen/join.html", context)
    if not browser_id:
        response.set_signed_cookie(
            BROWSER_COOKIE,
            secrets.token_hex(8),
            max_age=timedelta(days=1),
            path=request.path,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
    return response


@allow_pupils
@csrf_exempt
def take_test(request: Request, token: str) -> HttpResponse:
    attempt = _filter_attempts(token).first()
    if "poll" in request.GET:
        is_running = bool(attempt and actions.accepts_answers(attempt, timezone.now()))
        return JsonResponse({"running": is_running})
    if attempt is None:
        message = _("That link opens no test. Type your code, or ask your teacher.")
        response = render(request, "scoring/onscreen/join.html", {"error": message}, status=404)
        response["HX-Refresh"] = "true"
        return response
    form, requested, notice = get_test_form(attempt.test), request.GET.get("q", ""), None
    if request.method == "POST":
        try:
            attempt = _handle_action(request, attempt, form)
            requested = request.POST.get("then", "")
            if not request.htmx:
                return redirect(attempt)
        except InputError as error:
            attempt = get_object_or_404(_filter_attempts(token))
            requested, notice = request.POST.get("q", ""), error
            if not actions.accepts_answers(attempt, get_arrival_time(request)):
                # It is too late to correct the input.
                notice = InputError(str(actions.TEST_ENDED_MESSAGE), code="test_ended")
    attempt = actions.refresh_attempt_state(attempt)
    context = {"attempt": attempt, "test": attempt.test, "scheme": form.scheme, "notice": notice}
    if attempt.state == TestAttempt.State.WORKING:
        context |= _build_question_context(request, attempt, form, requested)
    response = render_page_or_partial(request, "scoring/onscreen/take.html", "stage", context)
    # In an adaptive test too, so that Back stays in the test and does not ask for the code again.
    if request.htmx and context.get("number") and not notice:
        return push_url(response, f"{attempt.get_absolute_url()}?q={context['number']}")
    return response


@allow_pupils
def serve_item_image(request: Request, token: str, name: str) -> HttpResponse:
    """Serve only images of the items that the pupil can currently view."""
    attempt = actions.refresh_attempt_state(get_object_or_404(_filter_attempts(token)))
    items = get_test_form(attempt.test).scheme.items_by_label
    labels = actions.get_pending_labels(attempt) if attempt.test.adaptive else list(items)
    if attempt.state != TestAttempt.State.WORKING or not any(
        name in find_image_names(replace(items[label], answers=(), rubric=())) for label in labels
    ):
        raise Http404
    image = get_object_or_404(attempt.test.sitting.booklet.bank.images, name=name)
    return HttpResponse(bytes(image.data), content_type=get_media_type(name))


def _filter_attempts(token: str) -> QuerySet[TestAttempt]:
    return get_enrolled_attempts().filter(token=token.replace("\0", " "))


def _handle_action(request: Request, attempt: TestAttempt, form: CachedTestForm) -> TestAttempt:
    action, items = request.POST.get("action"), form.scheme.items_by_label
    if action == "begin":
        return actions.begin_attempt(attempt)
    if action == "finish":
        return actions.finish_attempt(attempt)
    arrived_at = get_arrival_time(request)
    labels = [label for label in request.POST.getlist("q") if label in items]
    # With several inputs, "Can't do" applies to the empty ones, and the other answers are saved.
    has_parts = len(labels) > 1 or any(items[label].kind is Kind.PARTS for label in labels)
    if action == "cross" and not has_parts:
        return actions.save_answers(attempt, form, dict.fromkeys(labels, CANNOT_DO), arrived_at)
    answers = {
        label: parse_answer(items[label], request.POST.getlist(f"answer-{label}"))
        for label in labels
    }
    if action != "cross" and not any(answers.values()):
        raise InputError(_("Give an answer, or press “Can’t do”."), code="empty_answer")
    return actions.save_answers(attempt, form, answers, arrived_at)


def _build_question_context(
    request: Request, attempt: TestAttempt, form: CachedTestForm, requested: str
) -> dict[str, Any]:
    items, context = form.scheme.items_by_label, dict[str, Any]()
    if deadline := attempt.adjusted_deadline:
        context["seconds"] = max(round((deadline - timezone.now()).total_seconds()), 0)
    if attempt.test.adaptive:
        labels = actions.get_pending_labels(attempt)
        context["number"] = len(attempt.answers) + 1
    else:
        navigation = compute_navigation(form.scheme, attempt.administered_items, attempt.answers)
        reachable = navigation.reachable_labels
        if requested not in (*reachable, ALL, *[END] * bool(attempt.answers)):
            requested = navigation.next_label or (END if attempt.answers else ALL)
        labels = {ALL: list(items), END: []}.get(requested, [requested])
        context |= {"navigation": navigation, "current_label": requested, "number": requested}
        context["is_crossed"] = attempt.answers.get(requested) == CANNOT_DO
        context["item_links"] = [(label, attempt.answers.get(label)) for label in reachable]
    context["questions"] = []
    for label in labels:
        stored_values = split_answer(items[label], attempt.answers.get(label, ""))
        raw_values = request.POST.getlist(f"answer-{label}") or stored_values
        context["questions"].append(build_question(attempt, label, items[label], raw_values))
    return context
