"""Atomic import of a file's items into a bank."""

from dataclasses import dataclass, replace

from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import AuditLogEntry, User
from itembank.formats.bank_file import BankWithHistory
from itembank.formats.merging import ImportMode, MergeResult, get_default_import_mode, merge_items
from itembank.graded_items import normalize_graded_item
from itembank.irt.scale import RASCH_UNITS
from itembank.models import Bank
from itembank.records import BankContents
from itembank.services import item_store
from itembank.services.bank_archive import restore_bank
from itembank.services.item_store import StoreCounts, load_records, store_images, store_records


@dataclass(frozen=True)
class ImportPlan:
    """What an import would do to the bank as it was when `bank` was fetched."""

    bank: Bank
    contents: BankContents
    import_mode: ImportMode
    merge_result: MergeResult
    has_history: bool


@dataclass(frozen=True)
class ImportResult:
    bank: Bank
    counts: StoreCounts
    merge_result: MergeResult


def import_items(
    user: User, bank: Bank, contents: BankContents, source: str, mode: ImportMode | None = None
) -> ImportResult:
    """Import `contents`, read from the file named `source`. An unsaved `bank` is created."""
    return execute_import(user, plan_import(bank, contents, mode), source)


def plan_import(bank: Bank, contents: BankContents, import_mode: ImportMode | None) -> ImportPlan:
    """Saves nothing, but sets the model of `bank` and, if it is unsaved, its settings."""
    existing = load_records(bank.items.order_by("pk")) if bank.pk else []
    images = set(bank.images.values_list("name", flat=True)) if bank.pk else set()
    import_mode = import_mode or get_default_import_mode(contents, existing)
    merge_result = merge_items(contents, existing, images, import_mode)
    if isinstance(contents, BankWithHistory):
        _apply_archive_settings(bank, contents)
        if existing:
            note = _("Earlier versions and calibrations: they come along only into a new bank.")
            merge_result = replace(merge_result, omissions=[*merge_result.omissions, note])
    link = item_store.resolve_bank_model(bank, [new for _old, new in merge_result.pairs])
    if bank.model_type.is_polytomous:
        pairs = [(old, normalize_graded_item(new, link)) for old, new in merge_result.pairs]
        merge_result = replace(merge_result, pairs=pairs)
    has_history = isinstance(contents, BankWithHistory) and not existing
    return ImportPlan(bank, contents, import_mode, merge_result, has_history)


def _apply_archive_settings(bank: Bank, archive: BankWithHistory) -> None:
    if not bank.pk and archive.model in Bank.Model.values:
        bank.description, bank.model = archive.description, archive.model
        bank.origin = archive.scale.origin
        if archive.scale.unit in RASCH_UNITS:
            bank.unit = archive.scale.unit.value
    if archive.model != bank.model:
        message = _("The file's model is {model}, unlike this bank's. Import it as a new bank.")
        raise InputError(message.format(model=archive.model[:20]), code="model_mismatch")


@transaction.atomic
def execute_import(user: User, plan: ImportPlan, source: str) -> ImportResult:
    bank, contents = plan.bank, plan.contents
    if not bank.pk:
        bank.save()
    else:
        locked = Bank.objects.select_for_update().get(pk=bank.pk)
        if locked.cache_version != bank.cache_version:  # edited since the plan was made
            bank, plan = locked, plan_import(locked, contents, plan.import_mode)
    if plan.import_mode is not ImportMode.DIFFICULTIES:
        store_images(bank, contents.images)
    records = tuple(new for _old, new in plan.merge_result.pairs)
    if plan.has_history and isinstance(contents, BankWithHistory):
        counts = restore_bank(bank, replace(contents, items=records), user)
    else:
        counts = store_records(bank, records, user, _("Imported from {file}").format(file=source))
    text = _("Imported {file} into {bank}: {added} added, {changed} changed.")
    text = text.format(file=source, bank=bank.name, added=counts.added, changed=counts.changed)
    bank.log_change(user, text, AuditLogEntry.Subject.ITEMS)
    return ImportResult(bank, counts, plan.merge_result)
