"""A pupil's operations. Each is idempotent, and returns the attempt in its current state."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import numpy as np
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from btd_site.core.exceptions import InputError
from scoring.models import TestAttempt
from scoring.onscreen.adaptive import select_initial_items, select_next_items
from scoring.onscreen.attempts import State, build_deadline_fields, update_attempt
from scoring.onscreen.form_cache import CachedTestForm, get_test_form
from scoring.onscreen.navigation import compute_navigation
from scoring.onscreen.submission import submit_attempt

GRACE_PERIOD = timedelta(seconds=5)  # for an answer that is in transit at the deadline
TEST_ENDED_MESSAGE = gettext_lazy("The test had ended, so that last answer was not counted.")


def get_pending_labels(attempt: TestAttempt) -> list[str]:
    """Return the labels of the items that an adaptive test is currently displaying."""
    return [label for label in attempt.administered_items if label not in attempt.answers]


def is_expired(attempt: TestAttempt, timestamp: datetime) -> bool:
    deadline = attempt.adjusted_deadline
    return deadline is not None and timestamp >= deadline + GRACE_PERIOD


def accepts_answers(attempt: TestAttempt, timestamp: datetime) -> bool:
    """`timed_out` may have been set while an answer was queued, or by an incorrect clock."""
    is_resumable = attempt.state == State.WORKING or attempt.timed_out
    return is_resumable and not is_expired(attempt, timestamp)


def refresh_attempt_state(attempt: TestAttempt) -> TestAttempt:
    """Submit `attempt` if it is complete or expired, and resume it if it timed out too early."""
    now = timezone.now()
    while attempt.timed_out and accepts_answers(attempt, now):
        if not update_attempt(attempt, state=State.WORKING, timed_out=False):
            attempt = _reload_attempt(attempt)
    if attempt.state != State.WORKING:
        return attempt
    if is_complete(attempt):
        return submit_attempt(attempt, is_complete)
    if is_expired(attempt, now):
        return submit_attempt(attempt, lambda locked: is_expired(locked, now), timed_out=True)
    return attempt


def begin_attempt(attempt: TestAttempt) -> TestAttempt:
    while attempt.state == State.WAITING:
        test, labels = attempt.test, []
        if test.adaptive:
            labels = select_initial_items(test, get_test_form(test), np.random.default_rng())
        fields = build_deadline_fields(test.compute_deadline())
        if not update_attempt(attempt, state=State.WORKING, administered_items=labels, **fields):
            attempt = _reload_attempt(attempt)
    return attempt


def save_answers(
    attempt: TestAttempt,
    form: CachedTestForm,
    new_answers: Mapping[str, str],
    arrived_at: datetime | None = None,
) -> TestAttempt:
    """Save `new_answers`, keyed by label. Booklet answers can be changed; adaptive ones cannot.

    The deadline applies to `arrived_at`, which defaults to now.
    """
    arrived_at = arrived_at or timezone.now()
    while any(attempt.answers.get(label) != text for label, text in new_answers.items()):
        if not accepts_answers(attempt, arrived_at):
            raise InputError(str(TEST_ENDED_MESSAGE), code="test_ended")
        answers, labels = {**attempt.answers, **new_answers}, attempt.administered_items
        if attempt.test.adaptive:
            if set(new_answers) != set(get_pending_labels(attempt)):
                message = _("Your first answer to that question stands. Here is the next.")
                raise InputError(message, code="answer_locked")
            added = select_next_items(attempt.test, form, labels, answers, np.random.default_rng())
        else:
            reachable = compute_navigation(form.scheme, labels, attempt.answers).reachable_labels
            if len(new_answers) != 1 or not set(new_answers) <= set(reachable):
                message = _("Carry on next to the questions that you have tried.")
                raise InputError(message, code="item_unreachable")
            added = [label for label in new_answers if label not in labels]
        marks = {label: mark for label, mark in attempt.marks.items() if label not in new_answers}
        changes = {"administered_items": labels + added, "answers": answers, "marks": marks}
        if not update_attempt(attempt, state=State.WORKING, timed_out=False, **changes):
            attempt = _reload_attempt(attempt)
    return refresh_attempt_state(attempt)


def finish_attempt(attempt: TestAttempt) -> TestAttempt:
    """Submit a booklet attempt that has answers. An adaptive test ends by its stopping rule."""
    attempt = refresh_attempt_state(attempt)
    return submit_attempt(attempt, lambda locked: bool(locked.answers) and not locked.test.adaptive)


def is_complete(attempt: TestAttempt) -> bool:
    """Return True for an adaptive attempt with no pending item."""
    return attempt.test.adaptive and not get_pending_labels(attempt)


def _reload_attempt(attempt: TestAttempt) -> TestAttempt:
    return TestAttempt.objects.select_related("test__sitting__booklet").get(pk=attempt.pk)
