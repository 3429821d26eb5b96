"""A teacher's operations on a ScreenTest."""

from dataclasses import asdict, dataclass

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import User
from scoring.models import ScreenTest, Sitting, TestAttempt
from scoring.onscreen import actions
from scoring.onscreen.attempts import build_deadline_fields, generate_credentials, update_attempt
from scoring.onscreen.pools import freeze_pool
from scoring.onscreen.submission import lock_attempt
from scoring.services.returns import BATCH_SIZE, lock_sitting, log_change
from scoring.services.sittings import delete_unused_pools

SUBMIT_BATCH_SIZE = 60
State = TestAttempt.State


@dataclass(frozen=True)
class ScreenTestSettings:
    """The field names are ScreenTest's columns."""

    adaptive: bool = False
    minutes: int | None = None
    sem: float | None = 0.5
    length: int | None = 40
    has_initial_testlet: bool = True
    balance_topics: bool = True


@transaction.atomic
def open_test(user: User, sitting: Sitting, settings: ScreenTestSettings) -> ScreenTest:
    """Create the test, or update its settings until a pupil begins. Access codes stay valid."""
    lock_sitting(sitting)
    sitting.refresh_from_db(fields=["pool"])
    attempts = TestAttempt.objects.filter(test__sitting=sitting)
    attempts.update(version=F("version") + 1)  # makes a concurrent begin_attempt retry
    if has_begun(sitting):
        raise InputError(_("A pupil has begun, so the settings are locked."), code="test_begun")
    returns, revisions = sitting.returns, sitting.return_revisions
    if not (returns.exclude(pool=None).exists() or revisions.exclude(pool=None).exists()):
        sitting.pool = freeze_pool(user, sitting.booklet) if settings.adaptive else None
        sitting.save(update_fields=["pool"])
        delete_unused_pools(user.workspace_id)
    values = asdict(settings) | {"closed": False}
    test, _created = ScreenTest.objects.update_or_create(sitting=sitting, defaults=values)
    attempts.update(state=State.WAITING, **build_deadline_fields(None))
    create_missing_attempts(test)
    log_change(sitting, user, _("Opened the test on screen"))
    return test


def has_begun(sitting: Sitting) -> bool:
    attempts = TestAttempt.objects.filter(test__sitting=sitting)
    return attempts.exclude(state__in=(State.WAITING, State.CLOSED), administered_items=[]).exists()


def create_missing_attempts(test: ScreenTest) -> None:
    """Create an attempt for each pupil who has none. A code collision is retried by the loop."""
    new_pupils = test.sitting.school_class.pupils.exclude(attempts__test=test)
    state = State.CLOSED if test.closed else State.WAITING
    while pupil_ids := list(new_pupils.values_list("pk", flat=True)):
        attempts = [
            TestAttempt(test=test, pupil_id=pk, state=state, **generate_credentials())
            for pk in pupil_ids
        ]
        TestAttempt.objects.bulk_create(attempts, BATCH_SIZE, ignore_conflicts=True)


@transaction.atomic
def close_test(user: User, test: ScreenTest) -> None:
    """Expire all running attempts. The caller then runs `submit_expired_attempts`."""
    lock_sitting(test.sitting)
    test.closed, next_version = True, F("version") + 1
    test.save(update_fields=["closed"])
    test.attempts.filter(state=State.WAITING).update(state=State.CLOSED, version=next_version)
    now = timezone.now()
    unfinished = test.attempts.filter(Q(state=State.WORKING) | Q(timed_out=True))
    running_ids = [attempt.pk for attempt in unfinished if not actions.is_expired(attempt, now)]
    fields = build_deadline_fields(now - actions.GRACE_PERIOD) | {"timed_out": F("timed_out")}
    test.attempts.filter(pk__in=running_ids).update(**fields, version=next_version)
    log_change(test.sitting, user, _("Closed the test on screen"))


def submit_expired_attempts(test: ScreenTest, limit: int | None = SUBMIT_BATCH_SIZE) -> bool:
    """Submit up to `limit` expired attempts. Return False if more may remain."""
    attempts = _find_expired_attempts(test.attempts.all())[:limit]
    for attempt in attempts:
        actions.refresh_attempt_state(attempt)
    return len(attempts) != limit


def submit_all_expired_attempts() -> None:
    """Periodic task, for pupils who closed the page before their deadline."""
    test_ids = {attempt.test_id for attempt in _find_expired_attempts(TestAttempt.objects.all())}
    for test in ScreenTest.objects.filter(pk__in=test_ids):
        submit_expired_attempts(test)


def _find_expired_attempts(attempts: QuerySet[TestAttempt]) -> list[TestAttempt]:
    now, timed = timezone.now(), attempts.filter(state=State.WORKING, deadline__isnull=False)
    return [attempt for attempt in timed if actions.is_expired(attempt, now)]


@transaction.atomic
def reopen_test(user: User, test: ScreenTest) -> None:
    """Undo `close_test` for the attempts that have no answers."""
    lock_sitting(test.sitting)
    test.closed = False
    test.save(update_fields=["closed"])
    for attempt in test.attempts.filter(state=State.CLOSED).select_for_update():
        _set_waiting(attempt)
    log_change(test.sitting, user, _("Opened the test on screen"))


def can_reopen(attempt: TestAttempt) -> bool:
    return not attempt.is_open and not (attempt.answers and actions.is_complete(attempt))


@transaction.atomic
def reopen_attempt(user: User, attempt: TestAttempt) -> None:
    """Restart the full time limit. The saved return is unchanged until the next submission."""
    attempt = lock_attempt(attempt)
    if not can_reopen(attempt):
        raise InputError(_("This test is still open, or has no items left."), code="cannot_reopen")
    if attempt.answers:
        fields = build_deadline_fields(attempt.test.compute_deadline())
        update_attempt(attempt, state=State.WORKING, **fields)
    else:
        _set_waiting(attempt)
    log_change(attempt.test.sitting, user, _("Reopened a pupil's test on screen"))


@transaction.atomic
def reset_attempt(user: User, attempt: TestAttempt) -> None:
    """Clear the answers. The credentials change too, since another pupil may have used them."""
    attempt = lock_attempt(attempt)
    _set_waiting(attempt, answers={}, marks={}, **generate_credentials())
    log_change(attempt.test.sitting, user, _("Cleared a pupil's answers on screen"))


def _set_waiting(attempt: TestAttempt, **changes: object) -> None:
    changes |= build_deadline_fields(None)
    update_attempt(attempt, state=State.WAITING, administered_items=[], **changes)
