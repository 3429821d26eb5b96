"""Link two banks by their common items, and copy the source's other items to the target's scale."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import AuditLogEntry, User
from itembank import records
from itembank.formats.merging import ImportMode, merge_items
from itembank.irt.rasch.linking import ScaleLink, estimate_link
from itembank.models import Bank
from itembank.records import BankContents, ItemRecord, Provenance
from itembank.services.item_store import load_images, load_records, store_images, store_records


@dataclass(frozen=True)
class BankLink:
    link: ScaleLink
    common_items: Sequence[tuple[ItemRecord, ItemRecord]]  # (target, source), in the link's order
    conflicting_codes: Sequence[str]  # in both banks, for different questions
    new_items: Sequence[ItemRecord]  # the unmatched source items, on the target's scale
    matched_codes: Mapping[str, str]  # source code to target code


def link_banks(bank: Bank, source_bank: Bank) -> BankLink:
    # The link is a shift, which requires equal units: no estimated discriminations.
    if source_bank == bank or source_bank.model != bank.model or bank.model_type.has_discrimination:
        message = _("Choose another bank of right-or-wrong items.")
        raise InputError(message, "other", code="model_mismatch")
    targets = {record.code: record for record in load_records(bank.items.all())}
    sources = load_records(source_bank.items.order_by("pk"))
    matches = _match_items(list(targets.values()), sources)
    pairs = [(matches[record.code], record) for record in sources if record.code in matches]
    target_copies = _find_copied_codes(bank, source_bank)
    source_copies = _find_copied_codes(source_bank, bank)
    common_items = [
        pair
        for pair in pairs
        if all(map(_is_measured, pair))
        and pair[0].code not in target_copies
        and pair[1].code not in source_copies
    ]
    estimates = [(item.difficulty, item.standard_error) for pair in common_items for item in pair]
    link = estimate_link(*np.array(estimates, dtype=float).reshape(-1, 4).T)
    new_items = [_shift_difficulty(item, link) for item in sources if item.code not in matches]
    conflicting_codes = sorted(record.code for record in new_items if record.code in targets)
    matched_codes = {code: record.code for code, record in matches.items()}
    return BankLink(link, common_items, conflicting_codes, new_items, matched_codes)


def import_linked_items(user: User, bank: Bank, source_bank: Bank) -> int:
    """Copy the unmatched items of `source_bank` and return their count. Nothing is updated."""
    bank_link = link_banks(bank, source_bank)
    names = {name for record in bank_link.new_items for name in records.find_image_names(record)}
    images = load_images(source_bank, names)
    new_items = _assign_unused_codes(bank, bank_link, images.keys())
    with transaction.atomic():
        bank.invalidate_caches()  # first, to serialize the bank's writers
        existing_codes = set(bank.items.values_list("code", flat=True))  # read under the lock
        if not (new_items := [record for record in new_items if record.code not in existing_codes]):
            return 0
        records.validate_item_count(len(existing_codes) + len(new_items), bank.name)
        store_images(bank, images)
        last_id = max(bank.calibrations.values_list("pk", flat=True), default=0)
        store_records(bank, new_items, user, _("Linked from “{bank}”").format(bank=source_bank))
        bank.calibrations.filter(pk__gt=last_id).update(source_bank=source_bank)
        text = _("Brought {count} items from “{other}” onto the scale of “{bank}”.")
        text = text.format(count=len(new_items), other=source_bank, bank=bank)
        bank.log_change(user, text, AuditLogEntry.Subject.CALIBRATIONS)
    return len(new_items)


def _find_copied_codes(bank: Bank, source_bank: Bank) -> set[str]:
    """Return the codes whose difficulty came from `source_bank`, and so is not independent."""
    copies = bank.items.filter(parameters__calibration__source_bank=source_bank)
    return set(copies.values_list("code", flat=True))


def _assign_unused_codes(
    bank: Bank, bank_link: BankLink, image_names: Collection[str]
) -> list[ItemRecord]:
    """Return the new items with codes that `bank` lacks, and their enemies under `bank`'s codes."""
    contents = BankContents(tuple(bank_link.new_items))
    merged = merge_items(contents, load_records(bank.items.all()), image_names, ImportMode.AS_NEW)
    rows = list(zip(contents.items, merged.pairs, strict=True))
    codes = {source.code: copy.code for source, (_existing, copy) in rows}
    codes.update(bank_link.matched_codes)
    return [
        replace(copy, enemies=tuple(codes[code] for code in source.enemies if code in codes))
        for source, (existing, copy) in rows
        if existing is None
    ]


def _match_items(targets: list[ItemRecord], sources: list[ItemRecord]) -> dict[str, ItemRecord]:
    """Map source codes to target records, one to one, trying the strictest match key first."""
    matches: dict[str, ItemRecord] = {}
    match_keys: Sequence[Callable[[ItemRecord], Hashable]] = (
        lambda record: (record.code, _normalize_question(record)),
        lambda record: _normalize_question(record) if record.text else record.code,
        lambda record: record.code,
    )
    for get_key in match_keys:
        matched_codes = {record.code for record in matches.values()}
        candidates = defaultdict(list)
        for record in targets:
            if record.code not in matched_codes:
                candidates[get_key(record)].append(record)
        for record in sources:
            if record.code in matches:
                continue
            group = candidates[get_key(record)]
            if match := next((item for item in group if _is_same_item(item, record)), None):
                group.remove(match)
                matches[record.code] = match
    return matches


def _normalize_question(record: ItemRecord) -> tuple[str, ...]:
    return tuple(" ".join(part.split()) for part in record.question)


def _is_same_item(target: ItemRecord, source: ItemRecord) -> bool:
    """Under different codes the keys must agree too: "Name the shape." can be several items."""
    if target.code == source.code:  # a text that either bank lacks is not compared
        pairs = zip(target.question, source.question, strict=False)
        return all(first.split() == second.split() for first, second in pairs if first and second)
    return not (target.answers and source.answers) or set(target.answers) == set(source.answers)


def _is_measured(record: ItemRecord) -> bool:
    return record.difficulty is not None and record.provenance is not Provenance.GUESSED


def _shift_difficulty(record: ItemRecord, link: ScaleLink) -> ItemRecord:
    if record.difficulty is None:
        return record
    error = record.standard_error and math.hypot(record.standard_error, link.error)
    return replace(record, difficulty=record.difficulty + link.shift, standard_error=error)
