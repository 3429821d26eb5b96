"""Export and restore a bank with its history. The archive has no user names and no returns."""

from collections import defaultdict
from dataclasses import replace

from btd_site.core.models import User
from itembank.formats.bank_file import BankWithHistory, CalibrationRecord, VersionRecord
from itembank.models import Bank, Calibration, ItemVersion, Parameters
from itembank.records import NO_CALIBRATION, BankContents, ItemRecord, Provenance
from itembank.services import item_store
from itembank.services.item_store import BATCH_SIZE, StoreCounts, store_records, update_items


def build_bank_archive(bank: Bank, contents: BankContents) -> BankWithHistory:
    codes = dict(bank.items.values_list("pk", "code"))
    versions = defaultdict(list)
    for version in ItemVersion.objects.filter(item__bank=bank).order_by("item", "number"):
        record = ItemRecord(codes[version.item_id], **version.get_content())
        versions[record.code].append(VersionRecord(version.created, record))
    calibrations = bank.calibrations.in_bulk()
    rows = defaultdict(list)
    for row in Parameters.objects.filter(calibration__bank=bank).order_by("pk"):
        row.calibration = calibrations[row.calibration_id]
        rows[row.calibration].append(ItemRecord(codes[row.item_id], **row.get_record_fields()))
    indices = {entry.pk: index for index, entry in enumerate(rows)}
    in_use = bank.items.exclude(parameters=None).values_list("code", "parameters__calibration")
    return BankWithHistory(
        contents.items,
        contents.images,
        name=bank.name,
        description=bank.description,
        model=bank.model,
        scale=bank.scale,
        versions=versions,
        calibrations=[
            CalibrationRecord(entry.created, Provenance(entry.provenance), entry.note, parameters)
            for entry, parameters in rows.items()
        ],
        in_use={code: indices[pk] for code, pk in in_use},
    )


def restore_bank(bank: Bank, archive: BankWithHistory, user: User) -> StoreCounts:
    """Fill a bank that has no items, inside the caller's transaction."""
    uncalibrated = [replace(item, **NO_CALIBRATION) for item in archive.items]
    counts = store_records(bank, uncalibrated, user, "")
    items = {item.code: item for item in bank.items.all()}
    ItemVersion.objects.filter(item__bank=bank).delete()
    versions = (
        ItemVersion(item=item, number=number, created=entry.created).set_content(entry.content)
        for code, item in items.items()
        for number, entry in enumerate(archive.versions[code], start=1)
    )
    ItemVersion.objects.bulk_create(versions, BATCH_SIZE)
    calibrations = Calibration.objects.bulk_create(
        Calibration(bank=bank, provenance=entry.provenance, note=entry.note, created=entry.created)
        for entry in archive.calibrations
    )
    rows = {
        (index, row.code): item_store.build_parameters(calibrations[index], items[row.code], row)
        for index, entry in enumerate(archive.calibrations)
        for row in entry.parameters
    }
    Parameters.objects.bulk_create(rows.values(), BATCH_SIZE)
    for code, item in items.items():
        item.version = len(archive.versions[code])
        item.parameters = rows[archive.in_use[code], code] if code in archive.in_use else None
    update_items(list(items.values()), ["version", "parameters"])
    return counts
