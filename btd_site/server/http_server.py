"""Runs the site on waitress."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from btd_site.core.files import MAX_FILE_BYTES, MEGABYTE
from btd_site.core.services.accounts import compute_setup_token, needs_owner
from btd_site.database.backups import describe_database
from btd_site.server.keep_alive import limit_keep_alive
from btd_site.server.listeners import LOOPBACK, get_host_names
from btd_site.server.request_queue import queue_requests

REQUEST_THREAD_COUNT = 8
CONNECTION_LIMIT = 500  # Windows can watch no more than 512
KEEP_ALIVE_LIMIT = 100
IDLE_TIMEOUT_SECONDS = 15
WAITING_THREAD_STACK_BYTES = 256 * 1024  # at the default 8 MB, 500 threads reserve 4 GB
WAITRESS_OPTIONS = {
    "threads": CONNECTION_LIMIT,  # these only wait: see queue_requests
    "max_request_body_size": MAX_FILE_BYTES + 10 * MEGABYTE,
    "connection_limit": CONNECTION_LIMIT,
    "channel_timeout": IDLE_TIMEOUT_SECONDS,
    "cleanup_interval": 2,
    "asyncore_use_poll": True,
}
PROXY_OPTIONS = {  # X-Forwarded- headers are trusted only from the proxy
    "trusted_proxy": os.environ.get("BTD_PROXY") or LOOPBACK,
    "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
}


def serve_requests(listeners: list[socket.socket], hosts: list[str], classroom: bool) -> None:
    """Serve on `listeners`, which are bound to `hosts`, until KeyboardInterrupt."""
    port = listeners[0].getsockname()[1]
    settings.ALLOWED_HOSTS += [name for host in hosts for name in get_host_names(host)]
    urls = [f"http://{get_host_names(host)[0]}:{port}" for host in hosts]
    if classroom:
        settings.CLASSROOM_URL = urls[1]
    executor = ThreadPoolExecutor(REQUEST_THREAD_COUNT)
    application = limit_keep_alive(get_wsgi_application(), KEEP_ALIVE_LIMIT, IDLE_TIMEOUT_SECONDS)
    default_stack_size = threading.stack_size(WAITING_THREAD_STACK_BYTES)
    options = WAITRESS_OPTIONS | (PROXY_OPTIONS if settings.BEHIND_TLS else {})
    application = queue_requests(application, executor)
    server = waitress.create_server(application, sockets=listeners, **options)
    threading.stack_size(default_stack_size)
    lines = _build_startup_message(urls, listeners[0])
    print(*lines, "Press Ctrl+C to stop.", sep="\n", flush=True)
    try:
        server.run()
    finally:
        executor.shutdown(cancel_futures=True)


def _build_startup_message(urls: list[str], listener: socket.socket) -> list[str]:
    url, *lan_urls = urls
    lines = [f"Best Test Design is running at {url}/", f"Its data is in {describe_database()}"]
    if settings.SITE_URL:
        lines.append(f"People reach it at {settings.SITE_URL}/")
    if lan_urls:
        lines.append(f"Pupils' links lead to {lan_urls[0]}/ (--host picks another address).")
        lines.append("Every other page opens on this computer only.")
    elif not settings.BEHIND_TLS and not ip_address(listener.getsockname()[0]).is_loopback:
        lines.append("Passwords will cross the network unencrypted. Use --classroom, or TLS.")
    if needs_owner():
        link = (settings.SITE_URL or url) + reverse("set-up", args=[compute_setup_token()])
        lines.append(f"\nOpen this one-time link to create your account:\n  {link}\n")
    return lines
