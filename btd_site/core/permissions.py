"""Access control. Views never use a model's manager: tests/test_access.py checks this."""

from collections.abc import Callable
from functools import wraps
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django_htmx.middleware import HtmxDetails

from btd_site.core.models import User, WorkspaceScopedModel

View = Callable[..., HttpResponseBase]


class Request(HttpRequest):
    """An authenticated request."""

    user: User
    htmx: HtmxDetails


def get_visible_or_404[Row: WorkspaceScopedModel](
    request: Request, model: type[Row], pk: int, *related: str
) -> Row:
    rows = model.filter_visible(request.user)
    return get_object_or_404(rows.select_related(*related) if related else rows, pk=pk)


def require_designer(view: View) -> View:
    """For a view that changes or exports a bank or its calibration."""
    return _require_role(view, lambda user: user.can_edit_banks)


def require_owner(view: View) -> View:
    return _require_role(view, lambda user: user.is_owner)


def allow_pupils(view: View) -> View:
    """For a view that needs no account. `btd serve --classroom` offers only these to others."""
    view.allows_pupils = True  # type: ignore[attr-defined]
    return login_not_required(view)


def build_absolute_url(request: HttpRequest, path: str) -> str:
    return settings.SITE_URL + path if settings.SITE_URL else request.build_absolute_uri(path)


def is_loopback_url(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def build_pupil_url(request: HttpRequest, path: str) -> str:
    """Return an absolute URL for `path` that a pupil's device can reach."""
    base_url = settings.CLASSROOM_URL
    return base_url + path if base_url else build_absolute_url(request, path)


def _require_role(view: View, is_allowed: Callable[[User], bool]) -> View:
    @wraps(view)
    def check_access(request: Request, **arguments: Any) -> HttpResponseBase:
        if not is_allowed(request.user):
            raise PermissionDenied
        return view(request, **arguments)

    return check_access
