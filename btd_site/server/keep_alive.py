"""A browser keeps up to six idle connections, so 84 browsers would reach the connection limit."""

import threading
import time
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


def limit_keep_alive(application: WSGIApplication, limit: int, timeout: float) -> WSGIApplication:
    """Let `limit` connections persist, each until it has been idle for `timeout` seconds.

    Any other connection is closed after its response. PEP 3333 forbids a Connection header, so
    the response omits Content-Length, which makes waitress send it chunked and then close.
    """
    expiry_times: dict[tuple[str, str], float] = {}
    lock = threading.Lock()

    def reserve_slot(peer: tuple[str, str]) -> bool:
        with lock:
            now = time.monotonic()
            for expired_peer in [key for key, expiry in expiry_times.items() if expiry < now]:
                del expiry_times[expired_peer]
            if peer in expiry_times or len(expiry_times) < limit:
                expiry_times[peer] = now + timeout
            return peer in expiry_times

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start_without_length(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            headers = [header for header in headers if header[0].lower() != "content-length"]
            return start_response(status, headers, *error)

        if reserve_slot((environ["REMOTE_ADDR"], environ["REMOTE_PORT"])):
            return application(environ, start_response)
        # A wrapped file and a 304 response have a known length even without the header.
        for key in ("wsgi.file_wrapper", "HTTP_IF_NONE_MATCH", "HTTP_IF_MODIFIED_SINCE"):
            environ.pop(key, None)
        return application(environ, start_without_length)

    return handle_request
