"""Responses that many views return."""

import io
import re
from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django.shortcuts import render

from btd_site.core.permissions import Request

PAGE_SIZE = 50


def render_page_or_partial(
    request: Request, template: str, partial_name: str, context: dict[str, Any]
) -> HttpResponse:
    """Render `template`, or only its `partial_name` for an htmx request."""
    return render(request, f"{template}#{partial_name}" if request.htmx else template, context)


def paginate_rows(request: Request, rows: QuerySet[Any] | Sequence[Any]) -> Page[Any]:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


def build_download(name: str, data: bytes, inline: bool = False) -> FileResponse:
    """`name` may contain user input. Its extension sets the content type."""
    filename = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]+', " ", name).strip()
    return FileResponse(io.BytesIO(data), as_attachment=not inline, filename=filename)


def confirm_deletion(
    request: Request, subject: object, consequences: str, cancel_url: str, blocked_reason: str = ""
) -> HttpResponse:
    """Render the confirmation page. A `blocked_reason` replaces its delete button."""
    context = {"subject": subject, "consequences": consequences, "cancel_url": cancel_url}
    return render(request, "core/confirm_deletion.html", context | {"blocked": blocked_reason})
