"""The queue of answers that only a teacher can mark."""

from collections import defaultdict
from collections.abc import Mapping

from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import User
from scoring.models import ScreenTest, TestAttempt
from scoring.onscreen.attempts import State, update_attempt
from scoring.onscreen.form_cache import get_test_form
from scoring.onscreen.submission import list_manual_labels, lock_attempt, save_attempt_return

SUBMITTED_STATES = (State.MARKING, State.DONE, State.CONFLICT)


def build_marking_queue(test: ScreenTest) -> dict[str, list[TestAttempt]]:
    """Return attempts by label, in booklet order. Marked ones are included, for re-marking."""
    scheme, queue = get_test_form(test).scheme, defaultdict(list)
    # Tokens are random. Sorting by name would identify the pupils to the marker.
    for attempt in test.attempts.filter(state__in=SUBMITTED_STATES).order_by("token"):
        for label in list_manual_labels(attempt, scheme):
            queue[label].append(attempt)
    return {label: queue[label] for label in scheme.items_by_label if label in queue}


@transaction.atomic
def save_marks(user: User, test: ScreenTest, label: str, marks: Mapping[TestAttempt, int]) -> None:
    """The keys of `marks` hold the answers that were marked. A last mark saves the return."""
    scheme = get_test_form(test).scheme
    for snapshot, mark in marks.items():
        attempt = lock_attempt(snapshot)
        is_unchanged = attempt.answers.get(label) == snapshot.answers.get(label)
        is_submitted = attempt.state in SUBMITTED_STATES
        if not (is_unchanged and is_submitted and label in list_manual_labels(attempt, scheme)):
            raise InputError(
                _("A pupil has gone back to this question. Check it again."), code="answer_changed"
            )
        if not 0 <= mark <= (max_score := scheme.items_by_label[label].max_score):
            raise InputError(
                _("This item is marked from 0 to {}.").format(max_score), code="score_out_of_range"
            )
        if attempt.marks.get(label) != mark:
            update_attempt(attempt, marks={**attempt.marks, label: mark})
            save_attempt_return(attempt, user)
