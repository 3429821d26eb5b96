"""Credentials, lookup and optimistic updates for TestAttempt."""

import re
import secrets
from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from btd_site.core.clock import CLOCK_ID, get_clock_offset
from btd_site.core.exceptions import InputError
from btd_site.core.models import ThrottleRecord
from btd_site.core.throttling import record_attempt
from design.services.booklets import CODE_LETTERS
from scoring.models import TestAttempt

State = TestAttempt.State
CODE_LENGTH = 8  # 23⁸ ≈ 7.8e10 codes
# Wrong codes within the throttle's window. A class shares an IP address, so that limit is
# high, and one browser can use only a small part of it.
MAX_FAILURES_PER_BROWSER = 10
MAX_FAILURES_PER_IP = 400


def generate_credentials() -> dict[str, str]:
    code = "".join(secrets.choice(CODE_LETTERS) for _index in range(CODE_LENGTH))
    return {"token": secrets.token_urlsafe(16), "code": code}


def build_deadline_fields(deadline: datetime | None) -> dict[str, Any]:
    """Return the TestAttempt fields to write whenever `deadline` is set or cleared."""
    clock = {"clock_id": CLOCK_ID, "clock_offset": get_clock_offset()}
    return {"deadline": deadline, "timed_out": False, **clock}


def get_enrolled_attempts() -> QuerySet[TestAttempt]:
    """Exclude pupils who have left the class, which revokes their credentials."""
    attempts = TestAttempt.objects.filter(pupil__classes=F("test__sitting__school_class"))
    return attempts.select_related("pupil", "test__sitting__booklet")


def find_attempt_by_code(raw_code: str, browser_id: str, ip_address: str) -> TestAttempt:
    """Throttle failures only; an empty `browser_id` is shared. Call outside a transaction."""
    code = re.sub(r"[\W_]", "", raw_code).upper()
    if len(code) != CODE_LENGTH:
        message = _("A code has {count} letters and numbers. Look at your slip again.")
        raise InputError(message.format(count=CODE_LENGTH), "code", code="malformed_code")
    limits = {
        f"code {ip_address} {browser_id}": MAX_FAILURES_PER_BROWSER,
        f"codes {ip_address}": MAX_FAILURES_PER_IP,
    }
    try:
        throttle_ids = record_attempt(limits)
    except InputError:
        message = _("Too many wrong codes. Wait two minutes, or scan the square on your slip.")
        raise InputError(message, "code", code="throttled") from None
    attempt = get_enrolled_attempts().filter(code=code).first()
    # The short code is the weaker secret, so it opens nothing once the test is over.
    if attempt is None or (attempt.test.closed and not attempt.is_open):
        message = _("That code opens no test. Check each letter, or ask your teacher.")
        raise InputError(message, "code", code="unknown_code")
    ThrottleRecord.objects.filter(pk__in=throttle_ids).delete()
    return attempt


def update_attempt(attempt: TestAttempt, **changes: Any) -> bool:
    """Write `changes` and return True, unless the row has changed since `attempt` was read.

    Saving an answer is therefore one statement, and holds no lock during item selection.
    """
    changes["version"] = attempt.version + 1
    if not TestAttempt.objects.filter(pk=attempt.pk, version=attempt.version).update(**changes):
        return False
    for name, value in changes.items():
        setattr(attempt, name, value)
    return True
