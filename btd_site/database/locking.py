"""Keeps a restore from running at the same time as a server or a worker.

Those hold a shared lock, and a restore needs the exclusive one. A process's lock is released when
it exits, even by a crash. A process that starts during a restore waits for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.files import locks
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from btd_site.core.exceptions import InputError
from btd_site.database.schema import SCHEMA_LOCK, hold_schema_lock

SERVICE_LOCK = SCHEMA_LOCK + 1  # on PostgreSQL
SERVICE_LOCK_FILE = "service.lock"  # on SQLite


@contextmanager
def hold_service_lock() -> Iterator[None]:
    """For the lifetime of a server or a worker. Enter it before the first query."""
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / SERVICE_LOCK_FILE).open("a") as file:
            locks.lock(file, locks.LOCK_SH)
            yield
        return
    # Each connection takes the lock, so that it is held again after an outage.
    connection_created.connect(_lock_connection)
    try:
        yield
    finally:
        connection_created.disconnect(_lock_connection)


@contextmanager
def hold_restore_lock() -> Iterator[None]:
    """Includes the schema lock, whose release closes the PostgreSQL session and its locks."""
    with hold_schema_lock(), (settings.DATA_DIR / SERVICE_LOCK_FILE).open("a") as file:
        if connection.vendor == "sqlite":
            acquired = locks.lock(file, locks.LOCK_EX | locks.LOCK_NB)
        else:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_try_advisory_lock(%s)", [SERVICE_LOCK])
                (acquired,) = cursor.fetchone()
        if not acquired:
            raise InputError(
                "The site is running. Stop every btd serve and btd worker that uses this "
                "database, and then restore. Nothing was changed.",
                code="site_running",
            )
        yield


def _lock_connection(connection: BaseDatabaseWrapper, **signal_arguments: Any) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock_shared(%s)", [SERVICE_LOCK])
