"""Merge the items of an imported file with a bank's existing items."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import serialize_number
from itembank import records
from itembank.formats import keys
from itembank.formats.difficulty_join import join_difficulties
from itembank.formats.printability import find_item_print_errors
from itembank.records import CALIBRATION_FIELDS, BankContents, ItemRecord, Kind, Status

Items = tuple[ItemRecord, ...]
ROUNDING_TOLERANCE = 1e-6  # logits: tables are written with six decimals


class ImportMode(StrEnum):
    ALL = "all"
    AS_NEW = "beside"  # different questions with existing codes get new codes
    DIFFICULTIES = "difficulties"  # update only the parameters of existing items
    CONTENT = "wording"  # existing items keep their difficulties


@dataclass(frozen=True)
class MergeResult:
    pairs: Sequence[tuple[ItemRecord | None, ItemRecord]]  # (old, new), in file order
    omissions: Sequence[str]
    print_errors: Sequence[str]  # these items are imported as drafts

    @property
    def added_count(self) -> int:
        return sum(old is None for old, _new in self.pairs)

    @property
    def unchanged_count(self) -> int:
        return sum(old == new for old, new in self.pairs)

    @property
    def changed_count(self) -> int:
        return len(self.pairs) - self.added_count - self.unchanged_count


def get_default_import_mode(contents: BankContents, existing: Sequence[ItemRecord]) -> ImportMode:
    """Return DIFFICULTIES if `contents` has only parameters and `existing` items have text."""
    fields = contents.provided_fields
    if "difficulty" in fields and fields <= CALIBRATION_FIELDS | {"code"}:
        return ImportMode.DIFFICULTIES if any(item.text for item in existing) else ImportMode.ALL
    return ImportMode.ALL


def merge_items(
    contents: BankContents, stored: Sequence[ItemRecord], images: Collection[str], mode: ImportMode
) -> MergeResult:
    """Merge the provided fields of `contents` into a bank's `stored` items and `images` (names)."""
    existing = {item.code: item for item in stored}
    fields, items, omissions = contents.provided_fields, contents.items, list(contents.warnings)
    if mode is ImportMode.DIFFICULTIES:
        omissions += join_difficulties(BankContents(tuple(stored)), items).warnings
        fields, items = CALIBRATION_FIELDS, tuple(item for item in items if item.code in existing)
    elif mode is ImportMode.AS_NEW:
        items = _rename_conflicting_codes(items, existing)
    elif mode is ImportMode.CONTENT:
        fields -= CALIBRATION_FIELDS
    added_count = len({item.code for item in items} - existing.keys())
    records.validate_item_count(len(existing) + added_count, _("The bank with the file"))
    if "answers" in fields and "choices" not in fields:
        items = _resolve_choice_keys(items, existing)
    merged = [_merge_item(existing.get(item.code), item, fields) for item in items]
    message = _("{item}, with its stored values: {error}")
    errors = [
        message.format(item=item.code, error=error)
        for item in merged
        if item.code in existing and (error := records.find_item_error(item))
    ]
    raise_if_errors(errors, code="invalid_item")
    if "enemies" in fields:
        merged = _symmetrize_enemies(merged, existing, omissions)
    pairs, print_errors = [], []
    all_images = {*images, *contents.images}
    for item in merged:
        old = existing.get(item.code)
        if item != old and (errors := find_item_print_errors(item, all_images)):
            message = _("Item {id}: {error}")
            print_errors += [message.format(id=item.code, error=error) for error in errors]
            item = replace(item, status=Status.DRAFT) if item.status is Status.ACTIVE else item
        elif "status" not in fields and old and old.status is Status.DRAFT:
            was_unprintable = bool(find_item_print_errors(old, images))
            if was_unprintable and not find_item_print_errors(item, all_images):
                item = replace(item, status=Status.ACTIVE)
        pairs.append((old, item))
    return MergeResult(pairs, omissions, print_errors)


def _rename_conflicting_codes(items: Items, existing: Mapping[str, ItemRecord]) -> Items:
    """Return `items` with a numeric suffix on codes used by other questions. Idempotent."""
    used_codes, codes = {item.code for item in items}, {}
    for item in items:
        code, suffix = item.code, 1
        while (code in existing and not _is_same_question(existing[code], item)) or (
            suffix > 1 and code in used_codes
        ):
            suffix += 1
            code = f"{item.code[: records.MAX_CODE_LENGTH - 7]}-{suffix}"
        used_codes.add(code)
        codes[item.code] = code
    return tuple(
        replace(
            item,
            code=codes[item.code],
            enemies=tuple(codes.get(enemy, enemy) for enemy in item.enemies),
        )
        for item in items
    )


def _resolve_choice_keys(items: Items, existing: Mapping[str, ItemRecord]) -> Items:
    """Return `items` with their keys resolved to letters of the existing items' choices."""
    letters, errors = keys.read_keys(
        {
            item.code: (keys.join_parts(item.answers), old.choices)
            for item in items
            if (old := existing.get(item.code)) and old.choices
        }
    )
    raise_if_errors([f"{code}: {error}" for code, error in errors.items()], code="ambiguous_key")
    return tuple(replace(item, answers=letters.get(item.code) or item.answers) for item in items)


def _is_same_question(old: ItemRecord, imported: ItemRecord) -> bool:
    """Items without text are compared by key and calibration."""
    has_same_values = old.answers == imported.answers and _has_same_calibration(old, imported)
    return old.question == imported.question and (bool(imported.text) or has_same_values)


def _merge_item(old: ItemRecord | None, imported: ItemRecord, fields: frozenset[str]) -> ItemRecord:
    if old is None:
        return imported
    changes = imported.get_values(fields)
    if imported.difficulty is None or _has_same_calibration(old, imported):
        changes = {name: value for name, value in changes.items() if name not in CALIBRATION_FIELDS}
    if serialize_number(imported.tolerance) == serialize_number(old.tolerance):  # table precision
        changes.pop("tolerance", None)
    if "choices" in fields and "answers" not in fields and old.choices and imported.choices:
        letters = {_remap_key_letter(letter, old, imported.choices) for letter in old.answers}
        changes["answers"] = tuple(sorted(letters))
    new = replace(old, **changes)
    return new if "kind" in fields else replace(new, kind=_resolve_kind(old, new))


def _remap_key_letter(letter: str, old: ItemRecord, choices: Sequence[str]) -> str:
    """Return the letter in `choices` of `old`'s choice `letter`. A reworded choice keeps it."""
    index = records.CHOICE_LETTERS.index(letter)
    correct, replacement = old.choices[index], choices[index] if index < len(choices) else None
    if correct in choices and replacement != correct:
        return records.CHOICE_LETTERS[choices.index(correct)]
    if replacement != correct and replacement in old.choices:
        message = _("{item}: the new choices omit the correct one. Add a column of answers.")
        raise InputError(message.format(item=old.code), code="correct_choice_removed")
    return letter


def _has_same_calibration(old: ItemRecord, imported: ItemRecord) -> bool:
    """Ignores provenance and empty values, so that re-importing a difficulty preserves its SE."""
    return all(
        _is_unchanged(getattr(old, name), getattr(imported, name))
        for name in CALIBRATION_FIELDS - {"provenance"}
    )


def _is_unchanged(old: Any, imported: Any) -> bool:
    if isinstance(imported, str):
        return old == imported
    if isinstance(imported, tuple):
        return len(old) == len(imported) and all(map(_is_unchanged, old, imported, strict=False))
    return imported is None or (old is not None and abs(old - imported) <= ROUNDING_TOLERANCE)


def _resolve_kind(old: ItemRecord, new: ItemRecord) -> Kind:
    """Return `old.kind` if `new` is valid with it, else the kind inferred from `new`."""
    has_first_key = new.answers and not old.answers and old.kind is not Kind.MARKED
    if not has_first_key and not records.find_item_error(new):
        return old.kind
    return keys.infer_kind(new.choices, new.answers)


def _symmetrize_enemies(
    items: Sequence[ItemRecord], existing: Mapping[str, ItemRecord], omissions: list[str]
) -> list[ItemRecord]:
    """Return `items` with each enemy pair on both items. Unknown codes go to `omissions`."""
    known_codes = existing.keys() | {item.code for item in items}
    enemies = defaultdict(set)
    for item in items:
        for enemy in item.enemies:
            if enemy not in known_codes:
                message = _("{item}: it must not appear with “{other}”, but there is no such item.")
                omissions.append(message.format(item=item.code, other=enemy))
            elif enemy != item.code:
                enemies[item.code].add(enemy)
                enemies[enemy].add(item.code)
    updated_items = []
    for item in items:
        old, codes = existing.get(item.code), enemies[item.code]
        ordered = old.enemies if old and set(old.enemies) == codes else tuple(sorted(codes))
        updated_items.append(item if ordered == item.enemies else replace(item, enemies=ordered))
    return updated_items
