"""The request queue. Waitress does not tell the application how long a request was queued."""

from collections.abc import Iterable
from concurrent.futures import Executor
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.utils import timezone

from btd_site.core.clock import ARRIVAL_TIME_KEY


def queue_requests(application: WSGIApplication, executor: Executor) -> WSGIApplication:
    """Record each request's arrival time, then run `application` on `executor`.

    Waitress must have a thread for each connection, so that no request waits in its own queue.
    Only the threads of `executor` open database connections.
    """

    def enqueue_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ[ARRIVAL_TIME_KEY] = timezone.now()
        return executor.submit(application, environ, start_response).result()

    return enqueue_request
