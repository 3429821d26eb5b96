"""Imports in the browser: the file is stored until the user confirms its preview."""

import base64
from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from pathlib import PurePath
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.images import get_media_type
from btd_site.core.jobs import ProgressCallback, run_or_queue
from btd_site.core.models import StoredFile, User
from itembank import records
from itembank.formats.item_json import JSON_KEYS, serialize_item
from itembank.formats.merging import ImportMode, MergeResult
from itembank.formats.registry import describe_columns, read_bank
from itembank.formats.rescaled import DeclaredUnit, build_custom_scale
from itembank.irt.graded.links import LinkFunction
from itembank.irt.scale import Unit
from itembank.models import Bank, Upload
from itembank.records import CALIBRATION_FIELDS, BankContents, ItemRecord, Provenance
from itembank.services.imports import ImportPlan, execute_import, plan_import
from itembank.services.item_diff import get_changed_fields, get_erased_fields

CUSTOM_SCALE = "own"
MAX_SYNC_BYTES = 150_000  # uncompressed; a larger file is processed by a job
MAX_SYNC_ITEMS = 2000
PREVIEW_ITEM_COUNT = 10
MAX_PREVIEW_IMAGE_BYTES = 500_000


def start_upload(user: User, file: UserFile, bank: Bank | None) -> str:
    """Return the URL of the preview or its job, as do refresh_preview and confirm_upload."""
    _get_uncompressed_size(file)  # rejects a zip bomb before it is stored
    name = PurePath(file.name).stem.replace("_", " ").strip()[:200]
    upload = Upload.objects.create(source=StoredFile.store_file(user, file), bank=bank, name=name)
    return refresh_preview(upload)


def refresh_preview(upload: Upload) -> str:
    upload.preview = {}
    option_fields = {field.name for field in Upload._meta.fields} - {"id", "source", "imported"}
    pending = Upload.objects.filter(pk=upload.pk, imported=False)
    pending.update(**{name: getattr(upload, name) for name in option_fields})
    return _run_task(upload, _("Reading {file}"), "itembank.preview_upload")


def confirm_upload(upload: Upload) -> str:
    upload.save(update_fields=["name"])
    return _run_task(upload, _("Importing {file}"), "itembank.import_upload")


def _get_uncompressed_size(file: UserFile) -> int:
    if file.is_zip:
        return sum(member.file_size for member in file.open_archive().infolist())
    return len(file.data)


def _run_task(upload: Upload, title: str, kind: str) -> str:
    item_count = upload.preview.get("added", 0) + (upload.bank.items.count() if upload.bank else 0)
    file = upload.source.file
    run_now = item_count <= MAX_SYNC_ITEMS and _get_uncompressed_size(file) <= MAX_SYNC_BYTES
    title, arguments = title.format(file=upload.source.name), {"upload_id": upload.pk}
    return run_or_queue(upload.source.user, title, kind, arguments, run_now=run_now).url


def _get_upload(upload_id: int) -> Upload:
    if upload := Upload.objects.filter(pk=upload_id).first():
        return upload
    message = _("The file or its bank has been deleted. Upload the file again.")
    raise InputError(message, code="deleted")


def _read_upload(upload: Upload, report_progress: ProgressCallback) -> BankContents:
    report_progress(0.1, _("Reading the items…"))
    unit: DeclaredUnit = Unit(upload.unit) if upload.unit in Unit else None
    if upload.unit == CUSTOM_SCALE:
        unit = build_custom_scale(upload.zero, upload.per_logit)
    contents = read_bank(upload.source.file, unit, upload.roles)
    if not upload.link:
        return contents
    link = LinkFunction(upload.link)
    items = (
        replace(item, link=item.link or link) if item.discrimination else item
        for item in contents.items
    )
    return replace(contents, items=tuple(items))


def _plan_upload(upload: Upload, contents: BankContents) -> ImportPlan:
    bank = upload.bank or Bank(workspace_id=upload.source.workspace_id, name=upload.name)
    mode = ImportMode(upload.import_mode) if upload.import_mode else None
    return plan_import(bank, contents, mode)


def preview_upload(upload_id: int, report_progress: ProgressCallback) -> str:
    upload = _get_upload(upload_id)
    preview: dict[str, Any] = {"unit_asked": bool(upload.unit), "columns": []}
    with suppress(InputError):  # _read_upload raises the same error below
        preview["columns"] = describe_columns(upload.source.file, upload.roles)
    try:
        contents = _read_upload(upload, report_progress)
        preview["has_difficulties"] = any(item.difficulty is not None for item in contents.items)
        is_link_missing = any(item.discrimination and not item.link for item in contents.items)
        preview["link_asked"] = bool(upload.link) or is_link_missing
        report_progress(0.6, _("Checking that they can be printed…"))
        plan = _plan_upload(upload, contents)
        upload.import_mode = plan.import_mode
        preview |= _summarize_import(plan.merge_result, contents)
        preview["stamp"] = str(plan.bank.cache_version)
        preview["scale"] = [plan.bank.scale.unit, plan.bank.origin]
    except InputError as error:
        preview |= {"problem": str(error), "field": error.field, "code": error.code}
        preview["unit_asked"] |= error.field == "unit"
    # A late preview job must not overwrite the summary of a finished import.
    pending = Upload.objects.filter(pk=upload.pk, imported=False)
    pending.update(preview=preview, import_mode=upload.import_mode)
    return upload.get_absolute_url()


def _summarize_import(merged: MergeResult, contents: BankContents) -> dict[str, Any]:
    """The keys are stored in `Upload.preview`."""
    changes = [(old, new) for old, new in merged.pairs if old != new]
    edits = [(old, new) for old, new in changes if old]
    preview_pairs = (changes or merged.pairs)[:PREVIEW_ITEM_COUNT]
    difficulties = [new.difficulty for _old, new in merged.pairs if new.difficulty is not None]
    return {
        "count": len(merged.pairs),
        "added": merged.added_count,
        "changed": merged.changed_count,
        "unchanged": merged.unchanged_count,
        "uncalibrated": len(merged.pairs) - len(difficulties),
        "wordless": sum(not new.text for _old, new in merged.pairs),
        "overruled": sum(
            old.provenance is Provenance.CALIBRATED and old.difficulty != new.difficulty
            for old, new in edits
        ),
        "reworded": sum(bool(old.text) and old.text != new.text for old, new in edits),
        "difficulties": [round(difficulty, 3) for difficulty in difficulties],
        "left_out": merged.omissions,
        "unprintable": merged.print_errors,
        "edits": sorted(starmap(_serialize_edit, edits), key=lambda edit: not edit["erased"]),
        "items": [serialize_item(new) for _old, new in preview_pairs],
        "pictures": {
            name: f"data:{get_media_type(name)};base64,{base64.b64encode(data).decode()}"
            for _old, new in preview_pairs
            for name in records.find_image_names(new) & contents.images.keys()
            if len(data := contents.images[name]) <= MAX_PREVIEW_IMAGE_BYTES
        },
    }


def _serialize_edit(old: ItemRecord, new: ItemRecord) -> dict[str, Any]:
    """Only the changed fields are stored, since a file may change every item of a large bank."""
    names = get_changed_fields(old, new)
    if not CALIBRATION_FIELDS.isdisjoint(names):
        names.extend(CALIBRATION_FIELDS)
    return {
        "code": new.code,
        "old": serialize_item(old, names),
        "new": serialize_item(new, names),
        "erased": [JSON_KEYS[name] for name in get_erased_fields(old, new)],
    }


def import_upload(upload_id: int, report_progress: ProgressCallback) -> str:
    """Idempotent: a repeated request or job imports nothing more."""
    upload = _get_upload(upload_id)
    if upload.imported:
        return upload.get_absolute_url()
    plan = _plan_upload(upload, _read_upload(upload, report_progress))
    report_progress(0.5, _("Saving the items…"))
    with transaction.atomic():
        if Upload.objects.filter(pk=upload.pk, imported=False).update(imported=True):
            result = execute_import(upload.source.user, plan, upload.source.name)
            upload.bank = result.bank
            upload.preview |= _summarize_import(result.merge_result, plan.contents) | {"edits": []}
            upload.save(update_fields=["bank", "preview"])
    return upload.get_absolute_url()
