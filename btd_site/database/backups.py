"""A backup is a zip file of one SQLite database, whether taken from SQLite or PostgreSQL."""

import os
import shutil
import sqlite3
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from btd_site.core.exceptions import InputError
from btd_site.core.files import ZIP_ERRORS
from btd_site.core.services.accounts import revoke_account_links
from btd_site.database import schema
from btd_site.database.copying import copy_tables, open_sqlite_file
from btd_site.database.locking import hold_restore_lock
from btd_site.database.signals import pre_restore

ARCHIVE_MEMBER = "best-test-design.sqlite3"
EXCLUDED_TABLES = {"django_session", "core_sharedkey"}  # they would let a backup's reader sign in
SUMMARY_TABLES = {
    "accounts": "core_user",
    "banks": "itembank_bank",
    "items": "itembank_item",
    "booklets": "design_booklet",
    "pupils": "scoring_pupil",
    "returns": "scoring_return",
}
TEMPORARY_PREFIX = ".btd-unfinished-"
CORRUPTION_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def create_backup(path: Path) -> str:
    """Write a consistent snapshot to `path` atomically, and return a summary of its rows."""
    if not schema.has_schema(connection):
        message = f"There is no site in {describe_database()}. Check the environment's settings."
        raise InputError(message, code="no_site")
    with _create_temp_path(settings.DATA_DIR) as copy_path:
        with open_sqlite_file(copy_path) as snapshot:
            _take_snapshot(snapshot)
            with snapshot.cursor() as cursor:
                for table in EXCLUDED_TABLES.intersection(snapshot.introspection.table_names()):
                    cursor.execute(f"DELETE FROM {table}")
            summary = _summarize_contents(snapshot)
        _write_archive(copy_path, path)
    return summary


def rewrite_backup(path: Path, edit: Callable[[BaseDatabaseWrapper], bool]) -> None:
    """Call `edit` on a copy of the backup's database, and replace `path` if it returns True."""
    with _create_temp_path(settings.DATA_DIR) as copy_path:
        with open_sqlite_file(copy_path) as backup:
            _extract_database(path, copy_path, backup)
            if not edit(backup):
                return
            with backup.cursor() as cursor:
                cursor.execute("VACUUM")
        _write_archive(copy_path, path)


def restore_backup(path: Path, replace: bool) -> tuple[str, Path | None]:
    """Return a summary of the restored rows, and the path of any replaced data."""
    with _create_temp_path(settings.DATA_DIR) as copy_path, open_sqlite_file(copy_path) as backup:
        _extract_database(path, copy_path, backup)
        schema.apply_migrations(backup)
        with hold_restore_lock():
            saved_path = _preserve_existing_data(replace)
            revoke_account_links(backup.alias)
            pre_restore.send(None, using=backup.alias)
            if connection.vendor == "sqlite":
                connection.ensure_connection()
                backup.connection.backup(connection.connection)  # in one transaction
            else:
                schema.apply_migrations(connection)
                copy_tables(apps, backup, connections[DEFAULT_DB_ALIAS])
        return _summarize_contents(backup), saved_path


def upgrade_database() -> Path | None:
    """Migrate, and return the path of the backup taken first if SQLite held data."""
    with schema.hold_schema_lock():
        is_sqlite = connection.vendor == "sqlite"
        is_outdated = is_sqlite and all(schema.get_applied_and_pending(connection))
        path = _create_automatic_backup("before-upgrade") if is_outdated and _has_users() else None
        schema.apply_migrations(connection)
    return path


def describe_database() -> str:
    if connection.vendor == "sqlite":
        return str(settings.DATA_DIR)
    return f"the PostgreSQL database {connection.settings_dict['NAME']}"


def _take_snapshot(snapshot: BaseDatabaseWrapper) -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:  # unlike a copy of the file, it drops erased rows
            cursor.execute("VACUUM INTO %s", [snapshot.settings_dict["NAME"]])
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        # Use the applied migrations only: the schema may be older than this version's.
        applied, _pending = schema.get_applied_and_pending(connection)
        state = MigrationExecutor(snapshot).migrate(None, applied)
        copy_tables(state.apps, connection, snapshot)


def _write_archive(database: Path, path: Path) -> None:
    with _create_temp_path(path.parent) as temporary_path:
        with temporary_path.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(database, ARCHIVE_MEMBER)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)


def _extract_database(path: Path, copy_path: Path, backup: BaseDatabaseWrapper) -> None:
    message = f"{path} is damaged, or is not from btd backup. Nothing was changed."
    with path.open("rb") as file, copy_path.open("wb") as output:
        try:
            with zipfile.ZipFile(file) as archive, archive.open(ARCHIVE_MEMBER) as member:
                size = archive.getinfo(ARCHIVE_MEMBER).file_size
                if size > shutil.disk_usage(copy_path.parent).free:
                    message = f"{settings.DATA_DIR} needs {size:,} free bytes to extract {path}."
                    raise InputError(message, code="disk_full")
                shutil.copyfileobj(member, output)  # the checksum is tested at the end
        except (KeyError, *ZIP_ERRORS):
            raise InputError(message, code="damaged_backup") from None
    if not _is_intact(copy_path) or not schema.has_schema(backup):
        raise InputError(message, code="damaged_backup")


def _is_intact(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database:
            return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(CORRUPTION_CODES):
            return False
        raise DatabaseError(error) from error


def _preserve_existing_data(replace: bool) -> Path | None:
    name = connection.settings_dict["NAME"]
    is_corrupt = connection.vendor == "sqlite" and not _is_intact(Path(name))
    if not is_corrupt and not _has_users():
        return None
    if not replace:
        message = f"There are data in {describe_database()}. Add --replace to back up and replace."
        raise InputError(message, code="data_exists")
    if not is_corrupt:
        return _create_automatic_backup("before-restore")
    saved_path = _build_backup_path("damaged", "sqlite3")
    for suffix in ("", "-wal", "-shm"):
        if (part := Path(f"{name}{suffix}")).exists():
            part.rename(f"{saved_path}{suffix}")
    return saved_path


def _has_users() -> bool:
    return schema.has_schema(connection) and _count_rows(connection, "core_user") > 0


def _create_automatic_backup(reason: str) -> Path:
    create_backup(path := _build_backup_path(reason, "zip"))
    return path


def _build_backup_path(reason: str, suffix: str) -> Path:
    (directory := settings.DATA_DIR / "backups").mkdir(exist_ok=True)
    return directory / f"{reason}-{timezone.localtime():%Y-%m-%d-%H%M%S-%f}.{suffix}"


def _summarize_contents(database: BaseDatabaseWrapper) -> str:
    tables = database.introspection.table_names()
    names = [name for name, table in SUMMARY_TABLES.items() if table in tables]
    counts = {name: _count_rows(database, SUMMARY_TABLES[name]) for name in names}
    return ", ".join(f"{n:,} {name[:-1] if n == 1 else name}" for name, n in counts.items())


def _count_rows(database: BaseDatabaseWrapper, table: str) -> int:
    with database.cursor() as cursor:
        cursor.execute(f"SELECT COUNT(*) FROM {table}")
        return cursor.fetchone()[0]


@contextmanager
def _create_temp_path(directory: Path) -> Iterator[Path]:
    # A killed run leaves its temporary directory behind, with pupils' data in it.
    for stale_path in directory.glob(f"{TEMPORARY_PREFIX}*"):
        if stale_path.stat().st_mtime < time.time() - 24 * 3600:
            shutil.rmtree(stale_path, ignore_errors=True)
    with TemporaryDirectory(dir=directory, prefix=TEMPORARY_PREFIX) as temporary_directory:
        yield Path(temporary_directory) / ARCHIVE_MEMBER
