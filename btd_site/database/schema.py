"""Migrate a database, safely when several processes start concurrently."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files import locks
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor

from btd_site.core.exceptions import InputError
from btd_site.core.models import SharedKey

SCHEMA_LOCK = 0x627464_01  # the key of a PostgreSQL advisory lock

MigrationPlan = list[tuple[Migration, bool]]


@contextmanager
def hold_schema_lock() -> Iterator[None]:
    """Hold an exclusive lock, which is released if the process dies."""
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / "lock").open("a") as file:
            locks.lock(file, locks.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
    try:
        yield
    finally:
        connection.close()


def has_schema(database: BaseDatabaseWrapper) -> bool:
    return "core_user" in database.introspection.table_names()


def get_applied_and_pending(database: BaseDatabaseWrapper) -> tuple[MigrationPlan, MigrationPlan]:
    executor = MigrationExecutor(database)
    loader = executor.loader
    known_migrations = {*loader.disk_migrations}.union(
        *(m.replaces for m in loader.disk_migrations.values())
    )
    if loader.applied_migrations.keys() - known_migrations:
        message = "These data come from a newer version of Best Test Design. Install it."
        raise InputError(message, code="newer_version")
    latest = loader.graph.leaf_nodes()
    pending = executor.migration_plan(latest)
    full_plan = executor.migration_plan(latest, clean_start=True)
    return [step for step in full_plan if step not in pending], pending


def apply_migrations(database: BaseDatabaseWrapper) -> None:
    if pending := get_applied_and_pending(database)[1]:
        MigrationExecutor(database).migrate(None, pending)


def sync_secret_key() -> None:
    """Adopt the first machine's key: different keys would invalidate each other's sessions."""
    if connection.vendor != "sqlite" and not os.environ.get("BTD_SECRET_KEY"):
        shared = SharedKey.objects.get_or_create(pk=1, defaults={"key": settings.SECRET_KEY})[0]
        settings.SECRET_KEY = shared.key
