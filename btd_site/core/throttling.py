"""Rate-limit password attempts.

A school shares one IP address, so every counter is per user name. A browser in which the user has
signed in before has its own counter, which other clients cannot exhaust.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import ThrottleRecord

WINDOW = timedelta(minutes=2)
MAX_ATTEMPTS_PER_CLIENT = 5
MAX_ATTEMPTS_PER_USER = 15
COOKIE_AGE = timedelta(days=365)


def record_attempt(limits: dict[str, int]) -> list[int]:
    """Increment each counter in `limits` and return the new ids. A rejected attempt is undone."""
    records = ThrottleRecord.objects
    records.filter(created_at__lt=timezone.now() - WINDOW).delete()
    limits = {_hash_key(counter): limit for counter, limit in limits.items()}
    # Insert before counting, so that concurrent attempts cannot all pass.
    ids = [records.create(counter=counter).pk for counter in limits]
    if any(records.filter(counter=counter).count() > limit for counter, limit in limits.items()):
        records.filter(pk__in=ids).delete()
        message = _("Too many wrong passwords. Wait two minutes, then try again.")
        raise InputError(message, code="throttled")
    return ids


@contextmanager
def throttle_password_attempt(request: HttpRequest, username: str) -> Iterator[None]:
    """Count an attempt if the block raises. Use it outside a transaction."""
    name = username.casefold()
    cookie = _get_cookie_name(name)
    if browser_id := request.get_signed_cookie(cookie, None, salt=name, max_age=COOKIE_AGE):
        limits = {f"browser {browser_id}": MAX_ATTEMPTS_PER_CLIENT}
    else:
        client = f"ip {request.META['REMOTE_ADDR']} {name}"
        limits = {client: MAX_ATTEMPTS_PER_CLIENT, f"name {name}": MAX_ATTEMPTS_PER_USER}
    ids = record_attempt(limits)
    yield
    ThrottleRecord.objects.filter(pk__in=ids).delete()


def set_browser_cookie(response: HttpResponse, username: str) -> HttpResponse:
    name = username.casefold()
    response.set_signed_cookie(
        _get_cookie_name(name),
        secrets.token_hex(8),
        salt=name,
        max_age=COOKIE_AGE,
        path=reverse("sign-in"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _get_cookie_name(name: str) -> str:
    return f"btd_known_{_hash_key(name)[:8]}"


def _hash_key(text: str) -> str:
    """Keys are hashed because users sometimes enter their password as the user name."""
    return salted_hmac("btd.throttling", text, algorithm="sha256").hexdigest()
