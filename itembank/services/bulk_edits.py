"""Bulk edits of items. They change no content, so they create no version."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import batched, permutations

from django.db.models import ProtectedError, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import AuditLogEntry, User
from itembank.models import Bank, Item
from itembank.records import MAX_CODE_LENGTH, MAX_TOPIC_LENGTH, Status
from itembank.services.item_store import clear_unused_link
from itembank.services.references import build_protected_item_filter
from itembank.services.search_index import track_item_changes

BATCH_SIZE = 5000
MAX_ENEMIES = 50
MAX_SYNC_DELETIONS = 2000  # items; larger deletions are queued as a job


class BulkAction(StrEnum):
    TOPIC = "topic"
    ADD_TAG = "add-tag"
    REMOVE_TAG = "remove-tag"
    STATUS = "status"
    MARK_ENEMIES = "keep-apart"


def edit_items(
    user: User, bank: Bank, ids: Sequence[int], action: BulkAction, value: str = ""
) -> str:
    """Apply `action` to the items with `ids`, and return a confirmation message."""
    _validate_action(action, value, len(ids))
    with track_item_changes(bank) as changed_ids:
        total = 0
        for items in _iter_batches(bank, ids):
            if action in (BulkAction.TOPIC, BulkAction.STATUS):
                total += items.update(**{action.value: value})
            elif action is BulkAction.MARK_ENEMIES:
                total += _mark_enemies(items)
            else:
                total += _update_tags(items, value, is_addition=action is BulkAction.ADD_TAG)
        description = {
            BulkAction.TOPIC: _("the topic is now “{value}”."),
            BulkAction.ADD_TAG: _("the tag “{value}” is added."),
            BulkAction.REMOVE_TAG: _("the tag “{value}” is taken off."),
            BulkAction.STATUS: _("the status is now {value}."),
            BulkAction.MARK_ENEMIES: _("no two will be picked for one test."),
        }[action]
        subject = ngettext("{count:,} item of “{bank}”:", "{count:,} items of “{bank}”:", total)
        text = f"{subject.format(count=total, bank=bank)} {description.format(value=value)}"
        bank.log_change(user, text, AuditLogEntry.Subject.ITEMS)
        changed_ids.update(ids)
    return text


def explain_item_protection(bank: Bank, ids: Sequence[int]) -> str:
    protected = build_protected_item_filter()
    protected_codes = [
        code
        for items in _iter_batches(bank, ids)
        for code in items.filter(protected).order_by("pk").values_list("code", flat=True)
    ]
    if not protected_codes:
        return ""
    return _(
        "Issued booklets hold {codes}. Retire such an item instead: it stays for scoring, and no "
        "new test picks it."
    ).format(codes=format_truncated_list(protected_codes))


def delete_items(user: User, bank: Bank, ids: Sequence[int]) -> str:
    """Delete the items with `ids` atomically, and return a confirmation message."""
    with track_item_changes(bank) as changed_ids:
        if reason := explain_item_protection(bank, ids):
            raise InputError(reason, code="item_in_use")
        total = 0
        try:
            for items in _iter_batches(bank, ids):
                total += items.only("pk").delete()[1].get(Item._meta.label, 0)
        except ProtectedError:
            message = _("Tests still use some of these items. Retire them instead.")
            raise InputError(message, code="item_in_use") from None
        text = ngettext(
            "Deleted {count:,} item of “{bank}”.", "Deleted {count:,} items of “{bank}”.", total
        ).format(count=total, bank=bank)
        if total:  # zero for a repeated request
            clear_unused_link(bank)
            bank.log_change(user, text, AuditLogEntry.Subject.ITEMS)
        changed_ids.update(ids)
    return text


def _validate_action(action: BulkAction, value: str, item_count: int) -> None:
    if action is BulkAction.STATUS and value not in tuple(Status):
        message = _("The status must be draft, active or retired.")
        raise InputError(message, "value", code="invalid_choice")
    if action is not BulkAction.MARK_ENEMIES and not value:
        raise InputError(_("Type the topic or the tag."), "value", code="required")
    if len(value) > (limit := MAX_TOPIC_LENGTH if action is BulkAction.TOPIC else MAX_CODE_LENGTH):
        message = _("The topic or tag has {length} characters; the limit is {limit}.")
        raise InputError(message.format(length=len(value), limit=limit), "value", code="too_long")
    if action is BulkAction.MARK_ENEMIES and not 2 <= item_count <= MAX_ENEMIES:
        message = _("Tick from 2 to {limit} items to keep apart; got {count}.")
        raise InputError(message.format(limit=MAX_ENEMIES, count=item_count), code="out_of_range")


def _iter_batches(bank: Bank, ids: Sequence[int]) -> Iterator[QuerySet[Item]]:
    return (bank.items.filter(pk__in=batch) for batch in batched(ids, BATCH_SIZE, strict=False))


def _update_tags(items: QuerySet[Item], tag: str, is_addition: bool) -> int:
    """Run one UPDATE for each distinct list of tags, and return the number of changed items."""
    groups = defaultdict(list)
    for pk, tags in items.values_list("pk", "tags"):
        if (tag in tags) != is_addition:
            new_tags = (*tags, tag) if is_addition else tuple(name for name in tags if name != tag)
            groups[new_tags].append(pk)
    return sum(Item.objects.filter(pk__in=ids).update(tags=tags) for tags, ids in groups.items())


def _mark_enemies(items: QuerySet[Item]) -> int:
    ids, Pair = list(items.values_list("pk", flat=True)), Item.enemies.through
    rows = (Pair(from_item_id=first, to_item_id=second) for first, second in permutations(ids, 2))
    Pair.objects.bulk_create(rows, ignore_conflicts=True)
    return len(ids)
