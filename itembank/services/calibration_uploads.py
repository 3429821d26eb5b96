"""A run's uploaded files. The first read replaces the responses file by anonymized answers."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from itembank.calibration.base import EXPORT_FILE_NAMES
from itembank.calibration.redaction import redact_messages, redact_winsteps, redact_workbook
from itembank.formats.responses.anonymization import anonymize_answers
from itembank.formats.responses.answers import RawResponses, match_key_case
from itembank.formats.responses.graded_scores import add_graded_score_codes, get_known_max_scores
from itembank.formats.responses.inspection import ParseOptions, ResponseFile
from itembank.formats.responses.reading import read_answers, read_key
from itembank.formats.responses.serialization import pack_answers, unpack_answers
from itembank.irt.stored_keys import from_stored
from itembank.marking import can_mark
from itembank.models import Bank, CalibrationRun
from itembank.models.runs import ANSWERS, MATRIX, SCORES
from itembank.records import ItemRecord
from itembank.services.counted_responses import build_scores_file, record_counted_responses
from itembank.services.item_store import load_records

RAW_ROLES = ("responses", "data_file")
PERSON_HASH_SALT = "itembank.services.calibration_uploads"  # stored hashes depend on this value


def load_upload(run: CalibrationRun, records: Sequence[ItemRecord]) -> ResponseFile:
    """An uploaded key overrides the bank's, unless the bank's has changed since the upload."""
    anonymize_run(run, records)
    if not (stored := run.get_file(ANSWERS)):
        message = _("The file is deleted once it is read. Upload the responses again.")
        raise InputError(message, code="upload_deleted")
    answers, bank = unpack_answers(stored.data), {record.code: record for record in records}
    key = match_key_case({**answers.key, **_read_key_file(run)}, bank)
    current_keys, earlier_keys = get_bank_keys(records), run.bank_keys or {}
    for code in key.keys() & current_keys.keys():
        if current_keys[code] not in (earlier_keys.get(code), _get_key(key[code])):
            key[code] = bank[code]
    if run.bank.model_type.is_polytomous:
        answers = add_graded_score_codes(answers, get_known_max_scores(records))
    return ResponseFile(replace(answers, key={}), key, bank)


def get_bank_keys(records: Sequence[ItemRecord]) -> dict[str, list[Any]]:
    """Return the value for `CalibrationRun.bank_keys`."""
    return {record.code: _get_key(record) for record in records if can_mark(record)}


def anonymize_uploads(workspace_id: int) -> None:
    """Remove the names from every run that still has its raw file. No run is deleted."""
    banks = Bank.objects.filter(workspace=workspace_id, runs__files__role__in=RAW_ROLES).distinct()
    for bank in banks:
        records = load_records(bank.items.all())
        for run in bank.runs.filter(files__role__in=RAW_ROLES).distinct():
            try:
                anonymize_run(run, records)
            except InputError as error:
                bank.runs.filter(pk=run.pk, respondent_count=None).update(error_message=str(error))


def backfill_counted_scores(bank: Bank, records: Sequence[ItemRecord]) -> None:
    """Store the scores of the runs that version 0.1.0 made, and count those that are adopted."""
    runs = bank.runs.exclude(respondent_count=None).exclude(files__role=SCORES)
    for run in runs.filter(adopted__isnull=False):
        with suppress(InputError):  # the run then counts by its source names only
            _store_missing_scores(run, records)


def _store_missing_scores(run: CalibrationRun, records: Sequence[ItemRecord]) -> None:
    if not (scores := run.get_file(MATRIX)):
        codes = [item["code"] for item in run.result["items"]]
        parse_options = replace(from_stored(ParseOptions, run.parse_options), item_columns=codes)
        scores = build_scores_file(load_upload(run, records).build_responses(parse_options))
    with transaction.atomic():
        run.bank.invalidate_caches()  # serializes this with adopt and undo
        if run.counted.all().delete()[0]:
            run.store_file(SCORES, scores)
            record_counted_responses(run)


def anonymize_run(run: CalibrationRun, records: Sequence[ItemRecord]) -> None:
    """Replace `run`'s raw files, if it has any. An unreadable file is deleted too, and raises."""
    raw_files = {role: file for role in RAW_ROLES if (file := run.get_file(role))}
    if "responses" not in raw_files:
        return
    items = {*(record.code for record in records), *_get_key_file_items(run)}
    data_file = raw_files.get("data_file")
    try:
        answers = read_answers(raw_files["responses"], items=items, data_file=data_file)
    except InputError as error:
        if error.field != "data_file":  # else it is a control file that holds no responses
            _replace_raw_files(run, raw_files, None, [])
        raise
    _replace_raw_files(run, raw_files, answers, list(get_bank_keys(records)))


def _replace_raw_files(
    run: CalibrationRun,
    raw_files: Mapping[str, UserFile],
    answers: RawResponses | None,
    keyed_items: Sequence[str],
) -> None:
    """`answers` is None for an unreadable file. Only version 0.1.0 made results from raw files."""
    files: dict[str, UserFile] = {}
    if answers:
        secret = salted_hmac(PERSON_HASH_SALT, str(run.bank_id), algorithm="sha256").digest()
        anonymized = anonymize_answers(answers, [*keyed_items, *_get_key_file_items(run)], secret)
        files[ANSWERS] = UserFile(ANSWERS, pack_answers(anonymized))
        if run.respondent_count is not None and (workbook := run.get_file("xlsx")):
            files["xlsx"] = redact_workbook(workbook, answers)
        if run.respondent_count is not None and (control := run.get_file("winsteps")):
            files["winsteps"] = redact_winsteps(control, anonymized)
    with transaction.atomic():
        stored = CalibrationRun.objects.select_for_update().get(pk=run.pk)
        if any(stored.get_file(role) != raw_files.get(role) for role in RAW_ROLES):
            return  # another process replaced them
        stored.files.filter(role__in=(*RAW_ROLES, *EXPORT_FILE_NAMES, ANSWERS)).delete()
        for role, file in files.items():
            stored.store_file(role, file)
        source = raw_files.get("data_file") or raw_files["responses"]
        run.sources = sorted({*stored.sources, hashlib.sha256(source.data).hexdigest()})
        run.inspection, run.result, run.error_message = stored.inspection, stored.result, ""
        if run.inspection:
            run.inspection["sample"] = []
        if run.result:
            messages = run.result["messages"]
            run.result["messages"] = redact_messages(messages, answers) if answers else []
        run.save(update_fields=["sources", "inspection", "result", "error_message"])


def _read_key_file(run: CalibrationRun) -> dict[str, ItemRecord]:
    file = run.get_file("key")
    return read_key(file) if file else {}


def _get_key_file_items(run: CalibrationRun) -> list[str]:
    """An invalid key file must not lose the responses. `load_upload` reports its error."""
    with suppress(InputError):
        return list(_read_key_file(run))
    return []


def _get_key(record: ItemRecord) -> list[Any]:
    return [list(record.answers), record.tolerance]
