"""The single write path for items, used by the editor, imports and calibrations."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import User
from itembank.graded_items import normalize_graded_item, resolve_link
from itembank.irt.graded.links import LinkFunction
from itembank.irt.registry import find_model_type
from itembank.models import Bank, Calibration, Image, Item, ItemVersion, Parameters
from itembank.records import ALL_FIELDS, CALIBRATION_FIELDS, CONTENT_FIELDS, ItemRecord, Provenance
from itembank.services.item_pool import load_enemies
from itembank.services.references import is_bank_protected

BATCH_SIZE = 500

ItemChanges = list[tuple[Item, ItemRecord | None, ItemRecord]]  # (row, old record, new record)


@dataclass(frozen=True)
class StoreCounts:
    added: int
    changed: int
    unchanged: int


def load_records(items: QuerySet[Item]) -> list[ItemRecord]:
    return [record for _, record in _load_items_with_records(items)]


@transaction.atomic
def store_records(
    bank: Bank,
    records: Sequence[ItemRecord],
    author: User,
    note: str,
    provided_fields: Collection[str] = ALL_FIELDS,
) -> StoreCounts:
    """Add the records with new codes, and update the `provided_fields` of existing items.

    Changed content creates a version. Changed parameters create a calibration with `note`.
    """
    bank.invalidate_caches()  # first, to serialize the bank's writers
    link = resolve_bank_model(bank, records)
    if bank.model_type.is_polytomous:
        bank.save(update_fields=["model", "link"])
    codes = [record.code for record in records]
    candidates = bank.items.filter(code__in=codes) if len(codes) <= BATCH_SIZE else bank.items.all()
    existing = {item.code: (item, record) for item, record in _load_items_with_records(candidates)}
    changes: ItemChanges = []
    for record in records:
        item, old = existing.get(record.code, (None, None))
        new = replace(old, **record.get_values(provided_fields)) if old else record
        if bank.model_type.is_polytomous:
            new = normalize_graded_item(new, link)
        if new != old:
            changes.append((item or Item(bank=bank, code=record.code, version=0), old, new))
    _write_items(changes, author)
    _write_parameters(bank, changes, author, note)
    _write_enemies(bank, changes)
    added = sum(old is None for _, old, _ in changes)
    return StoreCounts(added, len(changes) - added, len(records) - len(changes))


def load_images(bank: Bank, names: Collection[str] | None = None) -> dict[str, bytes]:
    images = (image for image in bank.images.iterator(20) if names is None or image.name in names)
    return {image.name: bytes(image.data) for image in images}


def store_images(bank: Bank, images: Mapping[str, bytes]) -> None:
    rows = (Image(bank=bank, name=name, data=data) for name, data in images.items())
    Image.objects.bulk_create(rows, batch_size=20, ignore_conflicts=True)


def build_parameters(calibration: Calibration, item: Item, record: ItemRecord) -> Parameters:
    values = record.get_values(("difficulty", "standard_error", "discrimination", "thresholds"))
    return Parameters(calibration=calibration, item=item, link=record.link or "", **values)


def update_items(items: Sequence[Item], field_names: Sequence[str]) -> None:
    """An upsert, since `bulk_update` builds a CASE for each row and is far slower."""
    Item.objects.bulk_create(
        items, BATCH_SIZE, update_conflicts=True, unique_fields=["id"], update_fields=field_names
    )


def clear_unused_link(bank: Bank) -> None:
    """Clear `bank.link` if no item has parameters and no booklet was issued under that link."""
    if not bank.items.exclude(parameters=None).exists() and not is_bank_protected(bank):
        bank.link = ""
        bank.save(update_fields=["link"])


def resolve_bank_model(bank: Bank, records: Sequence[ItemRecord]) -> LinkFunction:
    """Set the model and link of `bank` from `records`, without saving, and return the link."""
    polytomous_item = next((record for record in records if record.is_polytomous), None)
    if polytomous_item and not bank.model_type.is_polytomous:
        if bank.pk and Parameters.objects.filter(calibration__bank=bank.pk).exists():
            message = _("{code} is scored in grades, unlike this bank. Put it in a graded bank.")
            raise InputError(message.format(code=polytomous_item.code), code="model_mismatch")
        has_discrimination = any(record.discrimination for record in records)
        bank.model = find_model_type(is_polytomous=True, has_discrimination=has_discrimination).name
    link = LinkFunction(bank.link) if bank.link else None
    if bank.model_type.has_discrimination and any(record.thresholds for record in records):
        link = resolve_link(records, link)
    link = link or LinkFunction.LOGISTIC
    if bank.model_type.has_discrimination and any(item.difficulty is not None for item in records):
        bank.link = link
    return link


def _load_items_with_records(items: QuerySet[Item]) -> list[tuple[Item, ItemRecord]]:
    enemies = load_enemies(items)
    return [
        (item, item.to_record(enemies.get(item.pk, ())))
        for item in items.select_related("parameters__calibration")
    ]


def _write_items(changes: ItemChanges, author: User) -> None:
    versions = []
    for item, old, new in changes:
        item.set_content(new)
        item.topic, item.tags, item.status = new.topic, new.tags, new.status
        if old is None or old.has_differences(new, CONTENT_FIELDS):
            item.version += 1
            version = ItemVersion(item=item, number=item.version, author=author)
            versions.append(version.set_content(new))
    columns = [*CONTENT_FIELDS, "topic", "tags", "status", "version"]
    update_items([item for item, old, _ in changes if old], columns)
    Item.objects.bulk_create([item for item, old, _ in changes if not old], BATCH_SIZE)
    ItemVersion.objects.bulk_create(versions, BATCH_SIZE)


def _write_parameters(bank: Bank, changes: ItemChanges, author: User, note: str) -> None:
    calibrations: dict[Provenance, Calibration] = {}
    cleared_items, rows = [], []
    for item, old, new in changes:
        if old and not old.has_differences(new, CALIBRATION_FIELDS):
            continue
        if new.difficulty is None:
            if item.parameters_id:
                item.parameters = None
                cleared_items.append(item)
        else:
            if new.provenance not in calibrations:
                calibrations[new.provenance] = bank.calibrations.create(
                    provenance=new.provenance, note=note, author=author
                )
            rows.append(build_parameters(calibrations[new.provenance], item, new))
    update_items(cleared_items, ["parameters"])
    new_parameters = Parameters.objects.filter(calibration__in=calibrations.values())
    if Parameters.objects.bulk_create(rows, BATCH_SIZE):
        row_id = Subquery(new_parameters.filter(item=OuterRef("pk")).values("pk"))
        Item.objects.filter(pk__in=new_parameters.values("item")).update(parameters=row_id)
    elif cleared_items:
        clear_unused_link(bank)


def _write_enemies(bank: Bank, changes: ItemChanges) -> None:
    """The relation is symmetric, so all old pairs are deleted before any new one is inserted."""
    enemies = {
        item.pk: new.enemies
        for item, old, new in changes
        if new.enemies != (old.enemies if old else ())
    }
    if not enemies:
        return
    Pair = Item.enemies.through
    for batch in batched(enemies, BATCH_SIZE, strict=False):
        Pair.objects.filter(Q(from_item__in=batch) | Q(to_item__in=batch)).delete()
    ids = dict(bank.items.values_list("code", "pk"))
    pairs = {(pk, ids[code]) for pk, codes in enemies.items() for code in ids.keys() & codes}
    symmetric = sorted(pairs | {(second, first) for first, second in pairs})
    rows = (Pair(from_item_id=pk, to_item_id=enemy) for pk, enemy in symmetric if pk != enemy)
    Pair.objects.bulk_create(rows, BATCH_SIZE)
