import argparse
import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess

from btd_site.commands.site import raise_gc_threshold, run_as_service, use_database
lazy from btd_site.core.jobs import run_worker
lazy from btd_site.database.locking import hold_service_lock
lazy from btd_site.database.schema import sync_secret_key

RESTART_DELAY_SECONDS = 2
POLL_SECONDS = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command has no options."""


def run_command(arguments: argparse.Namespace) -> None:
    with run_as_service():
        print("Waiting for jobs. Press Ctrl+C to stop.", flush=True)
        run_worker(threading.Event())


@contextmanager
def supervise_worker() -> Iterator[None]:
    """Run a worker in a child process, restart it whenever it exits, and kill it at the end."""
    stop = threading.Event()
    supervisor = threading.Thread(target=_restart_worker_until, args=(stop,), daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()


def _restart_worker_until(stop: threading.Event) -> None:
    while not stop.is_set():
        worker = multiprocessing.get_context("spawn").Process(target=_run_child_worker)
        worker.start()
        while worker.is_alive() and not stop.is_set():
            worker.join(POLL_SECONDS)
        worker.kill()  # a running job is rolled back, and is retried after the next start
        worker.join()
        stop.wait(RESTART_DELAY_SECONDS)


def _run_child_worker() -> None:
    """The parent has migrated the database."""
    parent = multiprocessing.parent_process()
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    raise_gc_threshold()
    with suppress(KeyboardInterrupt), use_database(), hold_service_lock():
        sync_secret_key()
        run_worker(threading.Event())


def _exit_with_parent(parent: BaseProcess) -> None:
    # Do not wait on standard input: on Windows, a pending read of it deadlocks `import scipy`.
    parent.join()
    os._exit(0)
