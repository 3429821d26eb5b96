import argparse
import os
from contextlib import ExitStack

from btd_site.commands.site import run_as_service
from btd_site.commands.worker import supervise_worker
from btd_site.core.exceptions import InputError
from btd_site.server.listeners import LOOPBACK, bind_sockets, find_classroom_hosts
lazy from btd_site.server.http_server import serve_requests  # requires django.setup()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 picks a free one")
    parser.add_argument("--host", help="the address to listen on (default: this computer only)")
    parser.add_argument(
        "--classroom",
        action="store_true",
        help="let devices on the local network take on-screen tests, and do nothing else",
    )
    parser.add_argument("--no-worker", action="store_true", help="leave jobs to btd worker")


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.classroom and os.environ.get("BTD_URL"):
        message = "With BTD_URL, pupils use that address. Leave out --classroom."
        raise InputError(message, code="conflicting_options")
    lan_hosts = find_classroom_hosts(arguments.host) if arguments.classroom else []
    hosts = [LOOPBACK, *lan_hosts] if lan_hosts else [arguments.host or LOOPBACK]
    listeners = bind_sockets(list(dict.fromkeys(hosts)), arguments.port)
    with run_as_service(), ExitStack() as stack:
        if not arguments.no_worker:
            stack.enter_context(supervise_worker())
        serve_requests(listeners, hosts, arguments.classroom)
