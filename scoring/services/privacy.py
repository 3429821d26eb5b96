"""Export or erase all data stored about one pupil."""

import json
from functools import partial
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.jobs import HEARTBEAT_TIMEOUT
from btd_site.core.models import AuditLogEntry, Job, StoredFile, User
from itembank.irt.base import ExtremeScore
from itembank.models import Upload
from itembank.services.calibration_uploads import anonymize_uploads
from scoring.models import Pupil, Return, ReturnRevision, SchoolClass, Sitting, TestAttempt
from scoring.services.classes import build_roster
from scoring.services.disk_erasure import erase_from_backups, purge_database_files
from scoring.services.mark_schemes import get_adaptive_item_codes
from scoring.services.mentions import is_mentioned, is_mentioned_in_file, redact_file

_RETURN_RELATIONS = ("sitting__school_class", "sitting__booklet__bank", "edition")


def can_see_full_record(user: User, pupil: Pupil) -> bool:
    """Return True if `user` is an owner, or teaches every class with data about `pupil`."""
    if user.is_owner:
        return True
    sittings = Sitting.objects.filter(
        Q(pk__in=pupil.returns.values("sitting"))
        | Q(pk__in=pupil.return_revisions.values("sitting"))
        | Q(pk__in=pupil.missed.values("pk"))
        | Q(pk__in=pupil.attempts.values("test__sitting"))
    )
    class_filter = Q(pk__in=pupil.classes.values("pk")) | Q(pk__in=sittings.values("school_class"))
    return not SchoolClass.objects.filter(class_filter).exclude(teachers=user).exists()


def export_pupil(user: User, pupil: Pupil) -> UserFile:
    """Return the record as JSON. Its keys are untranslated, so that programs can read it."""
    _require_full_access(user, pupil)
    absences = pupil.missed.select_related("school_class", "booklet__bank")
    returns = pupil.returns.select_related(*_RETURN_RELATIONS).order_by("pk")
    revisions = pupil.return_revisions.select_related(*_RETURN_RELATIONS).order_by("pk")
    record = {
        "name": pupil.name,
        "id": pupil.code,
        "email": pupil.email,
        "classes": [row.name for row in pupil.classes.all()],
        "absences": list(map(_serialize_sitting, absences)),
        "returns": list(map(_serialize_return, returns)),
        "former_returns": [_serialize_return(row) | {"fate": row.change_type} for row in revisions],
        "on_screen": [_serialize_attempt(row) for row in pupil.attempts.order_by("pk")],
    }
    text = json.dumps(record, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
    return UserFile(f"pupil-{pupil.pk}.json", text.encode())


def erase_pupil(user: User, pupil: Pupil) -> list[str]:
    """Return the names of the files in backups/ that could not be changed.

    The pupil's row is deleted last, so that the user can try again after a failure.
    """
    _require_full_access(user, pupil)
    _require_no_running_job(pupil)
    skipped_backups = erase_from_backups(pupil)
    anonymize_uploads(pupil.workspace_id)
    redacted_files = _redact_uploads(pupil)
    with transaction.atomic():
        for pk, file in redacted_files.items():
            if file:
                StoredFile.objects.filter(pk=pk).update(name=file.name, data=file.data)
        _delete_temporary_data(pupil, [pk for pk, file in redacted_files.items() if not file])
        AuditLogEntry.log_change(
            user, AuditLogEntry.Subject.RETURNS, _("Erased a pupil, with all their returns")
        )
        pupil.delete()
        transaction.on_commit(partial(purge_database_files, user))
    return skipped_backups


def find_uploads_naming(pupil: Pupil) -> list[int]:
    """Return the ids of the stored files, other than PDFs, that hold the name, email or id."""
    files = _get_temporary_files(pupil).exclude(name__endswith=".pdf").select_related("user")
    ids = []
    for stored in files.iterator(chunk_size=1):
        person = pupil.person
        # In the file of a teacher who cannot see the pupil, "Ann" is another Ann.
        is_visible = Pupil.filter_visible(stored.user).filter(pk=pupil.pk).exists()
        if len(person.name.split()) == 1 and not is_visible:
            person = person._replace(name="")
        if is_mentioned_in_file(stored.file, person):
            ids.append(stored.pk)
    return ids


def _redact_uploads(pupil: Pupil) -> dict[int, UserFile | None]:
    """Return the result of `redact_file` by id, for each stored file that mentions `pupil`."""
    uploads = StoredFile.objects.filter(pk__in=find_uploads_naming(pupil)).select_related("user")
    redacted_files = {}
    for stored in uploads.iterator(chunk_size=1):
        roster = build_roster(Pupil.filter_visible(stored.user))
        redacted_files[stored.pk] = redact_file(stored.file, pupil.person, roster)
    return redacted_files


def _get_temporary_files(pupil: Pupil) -> QuerySet[StoredFile]:
    """Excludes uploads and exports of items, in which a name belongs to a question."""
    files = StoredFile.objects.filter(workspace=pupil.workspace_id, designers_only=False)
    return files.exclude(pk__in=Upload.objects.values("source"))


def _require_no_running_job(pupil: Pupil) -> None:
    jobs = Job.objects.filter(workspace=pupil.workspace_id, state=Job.State.RUNNING)
    if jobs.filter(heartbeat__gte=timezone.now() - HEARTBEAT_TIMEOUT).exists():
        message = _("A file is being made or read, and may name this pupil. Try again in a minute.")
        raise InputError(message, code="job_running")


def _delete_temporary_data(pupil: Pupil, upload_ids: list[int]) -> None:
    """A generated PDF cannot be searched, and can be printed again, so all are deleted."""
    jobs = list(Job.objects.filter(workspace=pupil.workspace_id).select_for_update())
    _require_no_running_job(pupil)
    files = _get_temporary_files(pupil).filter(Q(pk__in=upload_ids) | Q(name__endswith=".pdf"))
    urls = {stored.get_absolute_url() for stored in files.only("pk")}
    files.only("pk").delete()
    for job in jobs:
        text = f"{job.title} {job.message} {job.arguments}"
        needs_deleted_file = job.result_url in urls or job.arguments.get("file_id") in upload_ids
        if needs_deleted_file or is_mentioned(text, pupil.person):
            Job.objects.filter(pk=job.pk).update(
                state=Job.State.FAILED,
                title=_("Stopped"),
                arguments={},
                heartbeat=timezone.now(),
                message=_("A pupil was erased, and this may have named them. Start it again."),
            )


def _require_full_access(user: User, pupil: Pupil) -> None:
    if not can_see_full_record(user, pupil):
        message = _("This pupil has a record in a class that is not yours. Ask an owner.")
        raise InputError(message, code="record_not_visible")


def _serialize_sitting(sitting: Sitting) -> dict[str, Any]:
    booklet = sitting.booklet
    return {
        "date": sitting.date,
        "class": sitting.school_class.name,
        "bank": booklet.bank.name,
        "booklet": booklet.title,
        "booklet_code": booklet.code,
    }


def _serialize_attempt(attempt: TestAttempt) -> dict[str, Any]:
    """Without the link and the code, which would let the reader answer for the pupil."""
    return {
        **_serialize_sitting(attempt.test.sitting),
        "adaptive": attempt.test.adaptive,
        "state": attempt.state,
        "given": attempt.administered_items,
        "answers": attempt.answers,
        "marks": attempt.marks,
    }


_EXTREME_SCORE_KEYS = {
    ExtremeScore.ZERO: "zero",
    ExtremeScore.NONE: "no",
    ExtremeScore.PERFECT: "perfect",
}


def _serialize_return(saved: Return | ReturnRevision) -> dict[str, Any]:
    scale = saved.sitting.booklet.bank.scale
    return {
        **_serialize_sitting(saved.sitting),
        "easiest": saved.easiest,
        "hardest": saved.hardest,
        "score": saved.score,
        "start": saved.start,
        "item_scores": saved.item_scores,
        "answers": saved.answers,
        "trial_scores": saved.trial_scores,
        "trial_answers": saved.trial_answers,
        "positions": saved.positions,
        "pool_id": saved.pool_id,
        "adaptive_items": get_adaptive_item_codes(saved),
        "measure": scale.to_position(saved.ability),
        "standard_error": scale.to_distance(saved.standard_error),
        "unit": scale.unit.plural,
        "origin": scale.origin,
        "extreme_score": _EXTREME_SCORE_KEYS[ExtremeScore(saved.extreme)],
        "provisional": saved.edition.provisional,
        "mark_again": saved.recheck,
        "estimator": saved.estimator,
        "edition": saved.edition.number,
        "revision": saved.revision,
        "saved": saved.updated,
    }
