"""Apply a calibration's estimates to its bank, and undo that."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import AuditLogEntry, User
from itembank.calibration.base import ItemEstimate
from itembank.irt.rasch.flags import ItemFlagType
from itembank.irt.stored_keys import from_stored
from itembank.models import CalibrationRun, Item
from itembank.records import CALIBRATION_FIELDS, ItemRecord, Status, find_item_error
from itembank.services.calibration_runs import validate_not_counted
from itembank.services.counted_responses import record_counted_responses
from itembank.services.item_store import clear_unused_link, store_records, update_items
from itembank.services.references import build_protected_item_filter


def has_key_flag(item: Mapping[str, Any]) -> bool:
    return any(flag["concern"] == ItemFlagType.KEY for flag in item["notes"])


def is_stale(run: CalibrationRun) -> bool:
    """Return True if an item's parameters, content or key changed after `run` read them."""
    items = run.bank.items.filter(code__in=[item["code"] for item in run.result["items"]])
    if dict(items.values_list("code", "parameters")) != run.basis:
        return True
    return bool(dict(items.values_list("code", "version")) != run.result["versions"])


@transaction.atomic
def adopt_run(
    user: User, run: CalibrationRun, add_new: bool = True, include_flagged: bool = False
) -> int:
    """Store `run`'s estimates in its bank, and return the number of items changed.

    `add_new` creates the items that the bank lacks. `include_flagged` adopts those with a key flag.
    """
    bank = run.bank
    bank.invalidate_caches()  # first, to serialize the writers of this bank
    run.refresh_from_db()
    if run.adopted or run.respondent_count is None:
        message = _("This calibration is in use already, or has no result yet.")
        raise InputError(message, code="run_not_adoptable")
    if run.is_simulated:
        message = _("Simulated answers cannot change a bank's difficulties.")
        raise InputError(message, code="simulated_responses")
    if is_stale(run):
        message = _("The bank has changed since this report was made. Calibrate again.")
        raise InputError(message, code="stale_run")
    validate_not_counted(bank, run.sources, run.prior_mode)
    status = _get_initial_status(bank.items.all())
    records, errors = [], []
    for item in run.result["items"]:
        estimate = item["estimate"] if include_flagged or not has_key_flag(item) else None
        is_new = item["code"] not in run.basis
        if add_new if is_new else estimate:
            key = tuple(run.result["new_keys"].get(item["code"], ()))
            record = ItemRecord(item["code"], answers=key, status=status)
            if estimate:
                record = from_stored(ItemEstimate, estimate).apply_to(record)
            records.append(record)
            if error := find_item_error(record):
                errors.append(f"{record.code[:40]}: {error}")
    raise_if_errors(errors, code="invalid_item")
    if not records:
        raise InputError(_("There is no new difficulty to adopt."), code="nothing_to_adopt")
    store_records(bank, records, user, run.title, CALIBRATION_FIELDS)
    changed = bank.items.filter(code__in=[record.code for record in records])
    run.moves = [
        [pk, run.basis.get(code), parameters, code not in run.basis]
        for pk, code, parameters in changed.values_list("pk", "code", "parameters")
    ]
    run.adopted = timezone.now()
    run.save(update_fields=["moves", "adopted"])
    record_counted_responses(run)
    _log_change(user, run, _("Adopted a calibration of {count} items in “{bank}”."), len(records))
    return len(records)


@transaction.atomic
def undo_adoption(user: User, run: CalibrationRun) -> str:
    """Restore the parameters that `run` replaced, and return a summary for the user.

    An item whose parameters were set again since keeps them. An item that `run` added is deleted
    only if it has been neither edited nor used.
    """
    bank = run.bank
    bank.invalidate_caches()
    run.refresh_from_db()
    if not run.adopted:
        raise InputError(_("This calibration is not in use."), code="run_not_adopted")
    codes = {item["code"] for item in run.result["items"]}
    for title, basis in bank.runs.filter(adopted__gt=run.adopted).values_list("title", "basis"):
        if not codes.isdisjoint(basis):
            message = _("“{title}” was built on these difficulties. Undo that first.")
            raise InputError(message.format(title=title), code="dependent_run")
    items = bank.items.in_bulk([move[0] for move in run.moves])
    reverted = restore_parameters(run, items)
    added_ids = {pk for pk, _old, _new, is_new in run.moves if is_new}
    deleted_codes = _delete_unmodified_items(run, added_ids)
    added_codes = [items[pk].code for pk in sorted(added_ids & items.keys())]
    clear_unused_link(bank)
    run.counted.all().delete()
    run.moves, run.adopted = [], None
    run.save(update_fields=["moves", "adopted"])
    _log_change(user, run, _("Undid a calibration of {count} items in “{bank}”."), len(reverted))
    restored_count = sum(item.pk not in added_ids for item in reverted)
    retained_codes = [code for code in added_codes if code not in deleted_codes]
    return _format_undo_summary(restored_count, deleted_codes, retained_codes)


def restore_parameters(run: CalibrationRun, items: Mapping[int, Item]) -> list[Item]:
    """Revert, save and return those of `items` that still have the parameters that `run` set."""
    restored_items = []
    for pk, old_id, new_id, _is_new in run.moves:
        if pk in items and items[pk].parameters_id == new_id:
            items[pk].parameters_id = old_id
            restored_items.append(items[pk])
    update_items(restored_items, ["parameters"])
    return restored_items


def _get_initial_status(existing_items: QuerySet[Item]) -> Status:
    """An added item has no text, so it is a draft if `existing_items` have any."""
    return Status.DRAFT if existing_items.exclude(text="").exists() else Status.ACTIVE


def _delete_unmodified_items(run: CalibrationRun, added_ids: Collection[int]) -> list[str]:
    """Delete the `added_ids` that hold nothing but what `run` gave them. Return their codes."""
    if not added_ids:
        return []
    candidates = run.bank.items.filter(
        ~build_protected_item_filter(),
        pk__in=added_ids,
        version=1,
        status=_get_initial_status(run.bank.items.filter(pk__lt=min(added_ids))),
        topic="",
        enemies=None,
        parameters=None,
    )
    original_codes = {item["code"] for item in run.result["items"]}
    codes_by_id = {
        item.pk: item.code
        for item in candidates.order_by("pk")
        if item.code in original_codes and not item.tags
    }
    run.bank.items.filter(pk__in=codes_by_id).delete()
    return list(codes_by_id.values())


def _format_undo_summary(
    restored_count: int, deleted_codes: Collection[str], retained_codes: Collection[str]
) -> str:
    sentences = [_("The calibration is undone.")]
    if restored_count:
        sentences.append(_("Items put back as they were: {}.").format(restored_count))
    deleted = _("Items that it had added, now removed: {count} ({codes}).")
    retained = _(
        "Items that it had added, kept without its difficulties because they were edited "
        "or used since: {count} ({codes})."
    )
    for codes, template in ((deleted_codes, deleted), (retained_codes, retained)):
        if codes:
            sentences.append(template.format(count=len(codes), codes=format_truncated_list(codes)))
    return " ".join(sentences)


def _log_change(user: User, run: CalibrationRun, text: str, item_count: int) -> None:
    text = text.format(count=item_count, bank=run.bank)
    AuditLogEntry.log_change(user, AuditLogEntry.Subject.CALIBRATIONS, text, run.get_absolute_url())
