"""Converting a TestAttempt to a Return."""

from collections.abc import Callable

from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import ConflictError, InputError
from btd_site.core.models import User
from itembank.marking import can_mark, score_answer
from scoring.analysis.mark_scheme import MarkScheme
from scoring.analysis.observations import Observation
from scoring.models import TestAttempt
from scoring.onscreen.attempts import State, update_attempt
from scoring.onscreen.form_cache import get_test_form
from scoring.services.returns import NO_RETURN, ChangeType, lock_sitting, save_return


def lock_attempt(attempt: TestAttempt) -> TestAttempt:
    """Call in a transaction. The sitting is locked first, as by every writer of returns."""
    lock_sitting(attempt.test.sitting)
    attempts = TestAttempt.objects.select_for_update(of=["self"])
    return attempts.select_related("pupil", "test__sitting__booklet").get(pk=attempt.pk)


@transaction.atomic
def submit_attempt(
    attempt: TestAttempt, condition: Callable[[TestAttempt], bool], timed_out: bool = False
) -> TestAttempt:
    attempt = lock_attempt(attempt)
    if attempt.state == State.WORKING and condition(attempt):
        update_attempt(attempt, timed_out=timed_out)
        save_attempt_return(attempt)
    return attempt


def save_attempt_return(
    attempt: TestAttempt, author: User | None = None, replaced_revision: int | None = None
) -> None:
    """`attempt` must be locked. `replaced_revision` is a return's that the teacher overwrites."""
    scheme, sitting = get_test_form(attempt.test).scheme, attempt.test.sitting
    if not attempt.answers:
        update_attempt(attempt, state=State.CLOSED)
    elif any(label not in attempt.marks for label in list_manual_labels(attempt, scheme)):
        update_attempt(attempt, state=State.MARKING)
    else:
        observation, expected = _build_observation(attempt, scheme), replaced_revision
        if expected is None and not _is_return_from_attempt(attempt):
            expected = NO_RETURN
        try:
            saved = save_return(sitting, attempt.pupil, observation, author, expected)
            update_attempt(attempt, state=State.DONE, revision=saved.revision)
        except ConflictError:
            if replaced_revision is not None:
                raise
            update_attempt(attempt, state=State.CONFLICT)


@transaction.atomic
def resolve_conflict(user: User, attempt: TestAttempt, use_screen: bool, revision: int) -> None:
    """`revision` is that of the conflicting return when the teacher viewed it."""
    attempt = lock_attempt(attempt)
    if attempt.state not in (State.CONFLICT, State.DISCARDED):
        raise InputError(_("That has been settled already."), code="already_resolved")
    if use_screen:
        save_attempt_return(attempt, user, revision)
    else:
        update_attempt(attempt, state=State.DISCARDED)


def list_manual_labels(attempt: TestAttempt, scheme: MarkScheme) -> list[str]:
    """Return the labels of the non-blank answers that need manual marking."""
    items = scheme.items_by_label
    return [label for label, text in attempt.answers.items() if text and not can_mark(items[label])]


def get_item_score(attempt: TestAttempt, scheme: MarkScheme, label: str) -> int | None:
    """Return the score, or None if it awaits manual marking. A blank scores 0, as on paper."""
    item, text = scheme.items_by_label[label], attempt.answers.get(label)
    if not text:
        return 0
    return score_answer(item, text) if can_mark(item) else attempt.marks.get(label)


def _build_observation(attempt: TestAttempt, scheme: MarkScheme) -> Observation:
    """`attempt` must have at least one answer, and no answer that awaits marking."""
    answers, is_adaptive = attempt.answers, attempt.test.adaptive
    manual = list_manual_labels(attempt, scheme)
    answered = (label for label in attempt.administered_items if label in answers)
    positions = tried = [int(label) for label in answered if label.isdigit()]
    if not is_adaptive:
        first, last = (1, len(scheme)) if scheme.fixed else (min(tried), max(tried))
        positions = list(range(first, last + 1))
    labels, trials = list(map(str, positions)), list(filter(str.isalpha, answers))
    scores = [get_item_score(attempt, scheme, label) or 0 for label in labels]
    return Observation(
        min(positions),
        max(positions),
        sum(scores),
        start=None if scheme.fixed else tried[0],
        item_scores=scores,
        answers=[None if label in manual else answers.get(label, "") for label in labels],
        trial_scores={label: get_item_score(attempt, scheme, label) or 0 for label in trials},
        trial_answers={label: answers[label] for label in trials if label not in manual},
        positions=positions if is_adaptive else None,
        pool_id=attempt.test.booklet_id if is_adaptive else None,
    )


def _is_return_from_attempt(attempt: TestAttempt) -> bool:
    """Return True if the pupil's return came from `attempt`, and has since only been rescored."""
    revisions = attempt.test.sitting.return_revisions.exclude(change_type=ChangeType.RESCORED)
    edits = revisions.filter(pupil=attempt.pupil, revision__gte=attempt.revision)
    return attempt.revision != NO_RETURN and not edits.exists()
