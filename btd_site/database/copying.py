"""Copy every table between SQLite and PostgreSQL databases, in batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import DataError, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.functions import Cast, Length
from django.db.utils import ConnectionHandler, load_backend

from btd_site.core.exceptions import InputError

BATCH_BYTES = 4_000_000
ROW_BYTES = 2000  # an upper estimate, excluding text, JSON and binary columns


@contextmanager
def open_sqlite_file(path: Path) -> Iterator[BaseDatabaseWrapper]:
    """Yield a temporary connection to `path` that the ORM and migrations can use."""
    engine, alias = "django.db.backends.sqlite3", str(path)
    options = {"init_command": "PRAGMA synchronous=OFF; PRAGMA secure_delete=ON"}
    configuration = {"default": {"ENGINE": engine, "NAME": str(path), "OPTIONS": options}}
    settings = ConnectionHandler(configuration).settings["default"]
    database = load_backend(engine).DatabaseWrapper(settings, alias)
    connections[alias] = database
    try:
        yield database
    finally:
        database.close()
        del connections[alias]


def copy_tables(apps: Apps, source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> None:
    """Replace the rows of `target` atomically. Both databases have the tables of `apps`."""
    all_models = apps.get_models(include_auto_created=True)
    tables = [model for model in all_models if not model._meta.proxy]
    # Foreign keys are checked at the commit, so the order of the tables does not matter.
    with transaction.atomic(target.alias), target.cursor() as cursor:
        for statement in target.ops.sql_flush(no_style(), [t._meta.db_table for t in tables]):
            cursor.execute(statement)
        for model in tables:
            try:
                _copy_rows(model, source, target)
            except DataError as error:
                message = f"A row of {model._meta.db_table} does not fit this database: {error}"
                raise InputError(message, code="incompatible_row") from None
        for statement in target.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def _copy_rows(
    model: type[models.Model], source: BaseDatabaseWrapper, target: BaseDatabaseWrapper
) -> None:
    """Use raw INSERTs, since saving a model would overwrite its auto_now fields."""
    fields = [field for field in model._meta.local_concrete_fields if not field.generated]
    quote = target.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    placeholders = ", ".join(["%s"] * len(fields))
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({placeholders})"
    table: models.QuerySet[Any] = models.QuerySet(model, using=source.alias).order_by()
    batch_size = _compute_batch_size(table, fields)
    rows = table.values_list(*(field.attname for field in fields)).iterator(batch_size)
    portable_types = (int, float, str)  # the same in both databases, except in a JSONField
    json_flags = [isinstance(field, models.JSONField) for field in fields]
    with target.cursor() as cursor:
        for batch in batched(rows, batch_size, strict=False):
            prepared = [
                [
                    field.get_db_prep_save(value, target)
                    if is_json or not isinstance(value, portable_types)
                    else value
                    for field, is_json, value in zip(fields, json_flags, row, strict=True)
                ]
                for row in batch
            ]
            cursor.executemany(insert, prepared)


def _compute_batch_size(table: models.QuerySet[Any], fields: list[Any]) -> int:
    maxima = {}
    for field in fields:
        if isinstance(field, models.BinaryField | models.JSONField | models.TextField):
            is_binary = isinstance(field, models.BinaryField)
            length = Length(field.name if is_binary else Cast(field.name, models.TextField()))
            maxima[f"max_{field.name}"] = models.Max(length, default=0)
    return max(1, BATCH_BYTES // (ROW_BYTES + sum(table.aggregate(**maxima).values())))
