"""Pagination, content negotiation and error handling, as configured in settings.py."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.utils.translation import gettext as _
from rest_framework import negotiation, pagination, status, views
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from btd_site.core.exceptions import ConflictError, InputError


class ApiPagination(pagination.PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


class IgnoreAcceptNegotiation(negotiation.DefaultContentNegotiation):
    """Ignores `Accept`: routes return JSON or a file, and a request for a PDF must not get 406."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Return the response for `error`. An InputError is formatted like serializer errors."""
    if isinstance(error, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        message = _("The request is too large. Send it in parts.")
        return Response({"detail": message}, status.HTTP_413_REQUEST_ENTITY_TOO_LARGE)
    if not isinstance(error, InputError):
        return views.exception_handler(error, context)
    headers = {"Error-Code": error.code}
    if isinstance(error, ConflictError):
        return Response({"detail": str(error)}, status.HTTP_409_CONFLICT, headers=headers)
    body = {error.field or "non_field_errors": str(error).splitlines()}
    return Response(body, status.HTTP_400_BAD_REQUEST, headers=headers)
