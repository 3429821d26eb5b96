import logging
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.cache import patch_cache_control
from django.utils.deprecation import MiddlewareMixin

from btd_site.core.concurrency import CONFLICT_MESSAGE, is_concurrent_modification

logger = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"


class ClassroomMiddleware(MiddlewareMixin):
    """A classroom's network is not encrypted, so no password, session or report may cross it."""

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        is_remote = settings.CLASSROOM_URL and request.META["REMOTE_ADDR"] != LOOPBACK
        if is_remote and not hasattr(view, "allows_pupils"):
            return HttpResponse(render_to_string("core/pupils_only.html"), status=403)
        return None


class ConcurrentModificationMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not is_concurrent_modification(error):
            return None
        logger.warning("A request failed on a concurrent modification", exc_info=error)
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": CONFLICT_MESSAGE}, status=409)
        return render(request, "409.html", {"detail": CONFLICT_MESSAGE}, status=409)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Every view needs a signed-in user unless it is marked `login_not_required`."""

    def process_view(
        self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any
    ) -> Any:
        if not getattr(view_func, "login_required", True):
            return None  # without loading the session: /health/ answers when the database is down
        return super().process_view(request, view_func, view_args, view_kwargs)

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        if request.headers.get("HX-Request"):
            # A redirect would replace a half-filled form with the sign-in page. site.js explains.
            return HttpResponse(status=401)
        return super().handle_no_permission(request, view_func)

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> Any:
        # School computers are shared, and the Back button must not show a stale page.
        if "Cache-Control" not in response:
            patch_cache_control(response, no_store=True)
        return response
