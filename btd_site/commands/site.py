"""Django set-up for the commands that use the database. The lazy imports require it."""

import gc
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy import django
lazy from django.db import DatabaseError

from btd_site.core.exceptions import InputError
lazy from btd_site.database.backups import upgrade_database
lazy from btd_site.database.checkpoints import checkpoint_database
lazy from btd_site.database.locking import hold_service_lock
lazy from btd_site.database.schema import sync_secret_key

logger = logging.getLogger(__name__)

SHUTDOWN_CHECKPOINT_ATTEMPTS = 15


def raise_gc_threshold() -> None:
    """At the default threshold, cycle detection takes a third of a large import's time."""
    gc.set_threshold(10_000)


def set_up_django() -> None:
    os.umask(0o077)  # the database holds pupils' results
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "btd_site.settings")
    django.setup()


@contextmanager
def use_database() -> Iterator[None]:
    """Set up Django, and convert a DatabaseError to an InputError."""
    set_up_django()
    try:
        yield
    except DatabaseError as error:
        message = f"The database cannot be used: {error}"
        raise InputError(message, code="database_unavailable") from None


@contextmanager
def run_as_service() -> Iterator[None]:
    """For serve and worker: lock out restores, migrate, and checkpoint after Ctrl+C or SIGTERM."""
    with use_database(), hold_service_lock():
        if path := upgrade_database():
            print(f"Upgraded the database. A backup from before is in {path}", flush=True)
        sync_secret_key()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            yield
        if not checkpoint_database(SHUTDOWN_CHECKPOINT_ATTEMPTS):
            logger.warning("Another connection blocked the checkpoint of btd.sqlite3-wal")
