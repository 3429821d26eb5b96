"""Adding and updating an item, with a three-way merge of concurrent edits."""

import hashlib
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import zip_longest

from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from btd_site.core.exceptions import ConflictError, InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.images import sanitize_image
from btd_site.core.markup.nodes import Node, walk_nodes
from btd_site.core.markup.parsing import parse_markup
from btd_site.core.models import AuditLogEntry, User
from btd_site.core.pdf.item_text import ItemTextConverter
from btd_site.core.pdf.validation import find_print_errors
from itembank import records
from itembank.formats.item_json import JSON_KEYS, serialize_item
from itembank.formats.number_keys import find_ambiguous_key
from itembank.models import Bank, Item
from itembank.records import CALIBRATION_FIELDS, CONTENT_FIELDS, ItemRecord, Provenance
from itembank.services.bulk_edits import MAX_ENEMIES
from itembank.services.item_store import load_records, store_images, store_records
from itembank.services.search_index import track_item_changes

# Concurrent edits conflict only if both change the same group.
_FIELD_GROUPS: Sequence[Collection[str]] = (
    CONTENT_FIELDS,
    CALIBRATION_FIELDS,
    *([name] for name in JSON_KEYS if name not in {*CONTENT_FIELDS, *CALIBRATION_FIELDS}),
)
_GENERATED_CODE = re.compile(r"Q([1-9][0-9]{0,8})")


class DifficultyPolicy(StrEnum):
    """What happens to a difficulty when the item's content changes."""

    KEEP = "yes"
    KEEP_AS_GUESS = "roughly"
    CLEAR = "no"


def load_record(item: Item) -> ItemRecord:
    if stored := load_records(Item.objects.filter(pk=item.pk)):
        return stored[0]
    raise InputError(_("This item has been deleted."), code="deleted")


def compute_revision(record: ItemRecord) -> str:
    return ".".join(_compute_digest(record, group) for group in _FIELD_GROUPS)


def is_difficulty_policy_required(old: ItemRecord, new: ItemRecord) -> bool:
    is_retained = old.difficulty is not None and not old.has_differences(new, CALIBRATION_FIELDS)
    return is_retained and old.has_differences(new, CONTENT_FIELDS)


def query_passage_items(item: Item, passage: str) -> QuerySet[Item]:
    others = item.bank.items.exclude(pk=item.pk).order_by("pk")
    return others.filter(passage=passage) if passage else others.none()


def generate_codes(bank: Bank, code_count: int) -> list[str]:
    """Return codes of the form Q1, Q2…, continuing from the highest in `bank`."""
    codes = bank.items.filter(code__startswith="Q").order_by(Length("code").desc(), "-code")
    matches = map(_GENERATED_CODE.fullmatch, codes.values_list("code", flat=True).iterator(100))
    last_number = next((int(match[1]) for match in matches if match), 0)
    return [f"Q{last_number + offset}" for offset in range(1, code_count + 1)]


def add_item(user: User, bank: Bank, record: ItemRecord) -> Item:
    """A `record` without a code gets a generated one."""
    with track_item_changes(bank) as changed_ids:
        records.validate_item_count(bank.items.count() + 1, bank.name)
        record = replace(record, code=record.code or generate_codes(bank, 1)[0])
        _validate_item(bank, None, record)
        store_records(bank, [record], user, _("Typed into the editor"))
        item = bank.items.get(code=record.code)
        text = _("Added item {code} to “{bank}”.").format(code=item.code, bank=bank)
        AuditLogEntry.log_change(user, AuditLogEntry.Subject.ITEMS, text, item.get_absolute_url())
        changed_ids.add(item.pk)
    return item


def update_item(
    user: User,
    item: Item,
    record: ItemRecord,
    revision: str,
    policy: DifficultyPolicy | None = None,
    update_shared_passage: bool = True,
) -> None:
    """Merge `record`, edited from `revision`, into `item`, or raise ConflictError.

    With `update_shared_passage`, an edited passage changes in every item that shares it.
    """
    bank, note = item.bank, _("Typed into the editor")
    with track_item_changes(bank) as changed_ids:
        old = load_record(item)
        new = _merge_edits(old, replace(record, code=record.code or old.code), revision)
        if new == old:
            return
        _validate_item(bank, old, _apply_policy(old, new, policy) if policy else new)
        if update_shared_passage and new.passage and new.passage != old.passage:
            passage_items = query_passage_items(item, old.passage)
            changed_ids.update(passage_items.values_list("pk", flat=True))
            others = [
                _apply_policy(other, replace(other, passage=new.passage), policy)
                for other in load_records(passage_items)
            ]
            store_records(bank, others, user, note)
        bank.items.filter(pk=item.pk).update(code=new.code)
        store_records(bank, [_apply_policy(old, new, policy)], user, note)
        changed_ids.add(item.pk)
        text = _("Changed item {code} of “{bank}”.").format(code=new.code, bank=bank)
        AuditLogEntry.log_change(user, AuditLogEntry.Subject.ITEMS, text, item.get_absolute_url())
    item.refresh_from_db()


def add_image(bank: Bank, file: UserFile) -> str:
    """Store `file`, and return the name by which item text refers to it."""
    image = sanitize_image(file)
    try:
        ItemTextConverter({image.name: image.data}).convert_blocks(f"![]({image.name})")
    except InputError as error:
        raise InputError(str(error).replace(image.name, file.name), code=error.code) from None
    store_images(bank, {image.name: image.data})
    return image.name


def find_content_errors(bank: Bank, record: ItemRecord) -> list[tuple[str, str]]:
    """Return (field, message) for each unprintable text and each image without alt text."""
    stored = bank.images.filter(name__in=records.find_image_names(record))
    names = set(stored.values_list("name", flat=True))
    errors = []
    for field, texts in (
        ("passage", [record.passage]),
        ("text", [record.text]),
        ("choices", record.choices),
        ("answers", record.answers),
        ("guide", record.rubric),
    ):
        for text in texts:
            errors += [(field, error) for error in find_print_errors(text, names)]
            if "![" in text and any(map(_is_missing_alt_text, walk_nodes(parse_markup(text)))):
                message = _("Say what each picture shows, between its square brackets.")
                errors.append((field, message))
    return list(dict.fromkeys(errors))


def _is_missing_alt_text(node: Node | str) -> bool:
    return isinstance(node, Node) and node.tag == "img" and not node.attributes["alt"].strip()


def _validate_item(bank: Bank, old: ItemRecord | None, new: ItemRecord) -> None:
    if error := records.find_item_error(new):
        message = _("The item cannot be saved: {error}").format(error=error)
        raise InputError(message, code="invalid_item")
    if error := find_ambiguous_key(new, old):
        raise InputError(error, "answers", code="ambiguous_key")
    if (not old or new.code != old.code) and bank.items.filter(code=new.code).exists():
        message = _("Another item has the id {code}.").format(code=new.code)
        raise InputError(message, "code", code="duplicate_item")
    is_content_changed = not old or old.has_differences(new, CONTENT_FIELDS)
    if is_content_changed and (errors := find_content_errors(bank, new)):
        field = errors[0][0]
        message = " ".join(text for name, text in errors if name == field)
        raise InputError(message, field, code="invalid_content")
    if not old or new.enemies != old.enemies:
        _validate_enemies(bank, new)


def _validate_enemies(bank: Bank, record: ItemRecord) -> None:
    if len(record.enemies) > MAX_ENEMIES:
        message = _("Name at most {limit} items.").format(limit=MAX_ENEMIES)
        raise InputError(message, "enemies", code="too_many_items")
    if record.code in record.enemies:
        message = _("{code} is this item itself.").format(code=record.code)
        raise InputError(message, "enemies", code="self_enemy")
    existing_codes = set(bank.items.filter(code__in=record.enemies).values_list("code", flat=True))
    if unknown_codes := [code for code in record.enemies if code not in existing_codes]:
        message = _("This bank has no item with the id {codes}.")
        message = message.format(codes=format_truncated_list(unknown_codes))
        raise InputError(message, "enemies", code="unknown_item")


def _apply_policy(old: ItemRecord, new: ItemRecord, policy: DifficultyPolicy | None) -> ItemRecord:
    if not is_difficulty_policy_required(old, new) or policy is DifficultyPolicy.KEEP:
        return new
    if policy is None:
        message = _("The wording changed. Say whether the difficulty still holds.")
        raise InputError(message, "holds", code="required")
    if policy is DifficultyPolicy.KEEP_AS_GUESS:
        return replace(new, standard_error=None, provenance=Provenance.GUESSED)
    return replace(new, **records.NO_CALIBRATION)


def _merge_edits(current: ItemRecord, submitted: ItemRecord, revision: str) -> ItemRecord:
    """Return `submitted` with the `current` values of the field groups that it did not edit."""
    has_conflict, next_revision = False, []
    base_digests = revision.split(".")[: len(_FIELD_GROUPS)]  # one per group, before the edit
    for group, base_digest in zip_longest(_FIELD_GROUPS, base_digests, fillvalue=""):
        current_digest = _compute_digest(current, group)
        if _compute_digest(submitted, group) in (base_digest, current_digest):
            submitted = replace(submitted, **current.get_values(group))
        elif current_digest != base_digest:
            has_conflict, base_digest = True, current_digest
        next_revision.append(base_digest)
    if has_conflict:
        message = _("Someone else changed this item while you were editing it. Nothing was saved.")
        raise ConflictError(message, current, ".".join(next_revision))
    return submitted


def _compute_digest(record: ItemRecord, group: Collection[str]) -> str:
    """Hash the JSON, so that a revision depends on no Python name or `repr`."""
    values = sorted(record.enemies) if group == ["enemies"] else serialize_item(record, group)
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12]
