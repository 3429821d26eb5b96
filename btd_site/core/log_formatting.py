"""Logs are retained and shared, so they contain ids and never names."""

import copy
import logging
import re
import sqlite3
import time
import traceback
from collections.abc import Callable
from typing import Any, override

from django.db import OperationalError
from django.http import HttpRequest, HttpResponseBase

SLOW_SECONDS = 2
# Any other exception's message may contain user input.
SAFE_MESSAGE_TYPES = (
    OperationalError,
    sqlite3.OperationalError,
    OSError,
    ImportError,
    AttributeError,
    NameError,
)

Handler = Callable[[HttpRequest], HttpResponseBase]
logger = logging.getLogger("btd_site.requests")


def redact_path(request: HttpRequest) -> str:
    """Return the route with only its ids filled in: other parameters may be secrets or names."""
    if not (match := getattr(request, "resolver_match", None)):
        return "(no page)"
    return "/" + re.sub(r"<int:(\w+_id)>", lambda part: str(match.kwargs[part[1]]), match.route)


def log_requests(get_response: Handler) -> Handler:
    def time_request(request: HttpRequest) -> HttpResponseBase:
        start_time = time.monotonic()
        response = get_response(request)
        seconds = time.monotonic() - start_time
        if request.resolver_match:
            level = logging.WARNING if seconds > SLOW_SECONDS else logging.INFO
            path, status = redact_path(request), response.status_code
            logger.log(level, "%s %s %s in %.3f s", request.method, path, status, seconds)
        return response

    return time_request


class RedactingFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        message = record.getMessage()
        if isinstance(request := getattr(record, "request", None), HttpRequest):
            path = request.path.encode("unicode_escape").decode()  # as Django writes it
            if message.endswith(f": {path}"):
                message = message.removesuffix(path) + redact_path(request)
        elif record.name == "waitress":
            message = message.partition(" /")[0]
        record.msg, record.args, record.exc_text = message, None, None
        return super().format(record)

    @override
    def formatException(self, ei: Any) -> str:
        error, lines, visited = ei[1], [], []
        while error and error not in visited:
            visited.append(error)
            detail = f": {error}" if isinstance(error, SAFE_MESSAGE_TYPES) else ""
            lines.append(f"{type(error).__name__}{detail}\n")
            lines += traceback.format_tb(error.__traceback__)
            error = error.__cause__ or error.__context__
        return "".join(lines).rstrip()
