"""Removes an erased pupil from the files in the data directory: the backups and the database."""

import logging
from functools import partial
from typing import Any

from django.conf import settings
from django.core.files import locks
from django.db import DatabaseError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.jobs import start_job
from btd_site.core.models import User
from btd_site.database.backups import rewrite_backup
from btd_site.database.checkpoints import checkpoint_database
from btd_site.database.schema import get_applied_and_pending
from itembank.services.calibration_uploads import RAW_ROLES
from scoring.formats.roster import is_same_name, normalize_name
from scoring.models import Pupil

logger = logging.getLogger(__name__)

MAX_CHECKPOINT_ATTEMPTS = 60


def erase_from_backups(pupil: Pupil) -> list[str]:
    """Return the names of the files that are not valid backups, and so were left unchanged."""
    skipped_names = []
    with (settings.DATA_DIR / "erasure.lock").open("a") as lock_file:
        locks.lock(lock_file, locks.LOCK_EX)  # a concurrent rewrite would restore the pupil
        for path in sorted((settings.DATA_DIR / "backups").glob("[!.]*")):
            if not path.is_file():
                continue
            try:
                rewrite_backup(path, partial(_erase_from_backup, pupil))
            except InputError as error:
                logger.warning("An erased pupil may remain in %s: %s", path, error)
                skipped_names.append(path.name)
            except (OSError, DatabaseError) as error:
                message = _("The backup {name} cannot be rewritten, so the pupil stays: {cause}")
                raise InputError(
                    message.format(name=path.name, cause=error), code="backup_not_writable"
                ) from error
    return skipped_names


def _erase_from_backup(pupil: Pupil, backup: BaseDatabaseWrapper) -> bool:
    """Uses the backup's own schema, so that the version that made it can still restore it."""
    applied = [
        (step.app_label, step.name) for step, _backwards in get_applied_and_pending(backup)[0]
    ]
    apps = MigrationLoader(backup).project_state(applied).apps
    pupils, runs, files, jobs = (
        apps.get_model(label).objects.using(backup.alias)
        for label in ("scoring.Pupil", "itembank.CalibrationRun", "core.StoredFile", "core.Job")
    )
    candidates = pupils.filter(workspace=pupil.workspace_id)
    querysets = (
        pupils.filter(pk__in=[row.pk for row in candidates if _is_same_pupil(pupil, row)]),
        runs.filter(bank__workspace=pupil.workspace_id, files__role__in=RAW_ROLES),
        files.filter(workspace=pupil.workspace_id),
        jobs.filter(workspace=pupil.workspace_id),
    )
    return sum(queryset.delete()[0] for queryset in querysets) > 0


def _is_same_pupil(pupil: Pupil, row: Any) -> bool:
    """`row` is a backup's Pupil. Its pk is not proof: a restore lets pks be used again."""
    same_pk, same_code = row.pk == pupil.pk, bool(pupil.code) and row.code == pupil.code
    if same_pk and (same_code or _get_save_times(row) & _get_save_times(pupil)):
        return True
    if same_pk or same_code:
        old_name, name = normalize_name(row.name), normalize_name(pupil.name)
        return not set(old_name.split()).isdisjoint(name.split())
    if (row.code and pupil.code) or not is_same_name(row.name, pupil.name):
        return False
    return not Pupil.objects.filter(pk=row.pk, name=row.name).exists()  # else it is a namesake


def _get_save_times(pupil: Any) -> set[object]:
    """`pupil` may be from an older schema, in which the relations have other names."""
    return {
        time
        for relation in pupil._meta.related_objects
        if hasattr(relation.related_model, "updated")
        for time in getattr(pupil, relation.accessor_name).values_list("updated", flat=True)
    }


def purge_database_files(user: User) -> None:
    """Call it after the commit. If the files are busy, a job tries again."""
    if connection.vendor != "sqlite":
        return
    try:
        compact_database(attempt_count=1)
    except InputError, DatabaseError:
        logger.warning("The database was not compacted after an erasure", exc_info=True)
        start_job(user, _("Clearing erased data from the disk"), "scoring.purge_database_files")


def compact_database(attempt_count: int) -> None:
    """secure_delete misses the WAL, and the copies that B-tree rebalancing leaves in pages."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
    if not checkpoint_database(attempt_count):
        message = _("Another program is reading the database. Close it, and restart the site.")
        raise InputError(message, code="database_busy")
