"""Store a pasted worksheet: add its new questions, and complete those that the bank has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import AuditLogEntry, User
from itembank.models import Bank
from itembank.records import ItemRecord, validate_item_count
from itembank.services.item_store import load_records, store_records
from itembank.services.items import generate_codes

KEY_FIELDS = ("kind", "answers", "tolerance")


class KeyConflictPolicy(StrEnum):
    """Which key an item gets when the worksheet and the bank have different ones."""

    REPLACE = "replace"
    KEEP = "keep"


@dataclass(frozen=True)
class QuestionMatch:
    pasted: ItemRecord
    stored: ItemRecord | None  # the bank's item with the same question

    @property
    def has_key_conflict(self) -> bool:
        stored_key, pasted_key = self.stored.answers if self.stored else (), self.pasted.answers
        return bool(stored_key and pasted_key) and set(stored_key) != set(pasted_key)

    def merge_records(self, policy: KeyConflictPolicy | None) -> ItemRecord:
        """Return `stored` with its missing key and topic taken from `pasted`."""
        if self.stored is None:
            return self.pasted
        record = replace(self.stored, topic=self.stored.topic or self.pasted.topic)
        replaces_key = self.has_key_conflict and policy is KeyConflictPolicy.REPLACE
        if replaces_key or (self.pasted.answers and not record.answers):
            return replace(record, **self.pasted.get_values(KEY_FIELDS))
        return record


@dataclass(frozen=True)
class WorksheetResult:
    added_ids: list[int]  # in the worksheet's order
    updated_count: int


def match_questions(bank: Bank | None, records: Sequence[ItemRecord]) -> list[QuestionMatch]:
    """A question that occurs several times is matched to the bank's occurrences in order."""
    candidates = defaultdict(list)
    if bank:
        items = bank.items.filter(text__in={record.text for record in records})
        for stored in load_records(items.order_by("pk")):
            candidates[stored.question].append(stored)
    matches = []
    for record in records:
        occurrences = candidates[record.question]
        matches.append(QuestionMatch(record, occurrences.pop(0) if occurrences else None))
    return matches


@transaction.atomic
def add_worksheet(
    user: User, bank: Bank, records: Sequence[ItemRecord], policy: KeyConflictPolicy | None = None
) -> WorksheetResult:
    """`policy` is required if a key in `records` differs from the bank's for the same question."""
    bank.invalidate_caches()
    matches = match_questions(bank, records)
    conflicts = [match.stored.code for match in matches if match.stored and match.has_key_conflict]
    if conflicts and policy is None:
        message = _("The bank has a different key for {codes}. Choose which to use.")
        message = message.format(codes=format_truncated_list(conflicts))
        raise InputError(message, "key_conflict", code="key_conflict")
    new_records = [match.pasted for match in matches if match.stored is None]
    validate_item_count(bank.items.count() + len(new_records), bank.name)
    codes = generate_codes(bank, len(new_records))
    additions = [replace(item, code=code) for item, code in zip(new_records, codes, strict=True)]
    updates = [match.merge_records(policy) for match in matches if match.stored]
    counts = store_records(bank, additions + updates, user, "")
    if not counts.added and not counts.changed:
        raise InputError(_("The bank has all of these questions already."), code="no_changes")
    text = _("Pasted a worksheet into “{bank}”: {added} new, {changed} updated.")
    text = text.format(bank=bank, added=counts.added, changed=counts.changed)
    bank.log_change(user, text, AuditLogEntry.Subject.ITEMS)
    added_ids = bank.items.filter(code__in=codes).order_by("pk").values_list("pk", flat=True)
    return WorksheetResult(list(added_ids), counts.changed)
