"""An item as JSON: in the bank file, in quiz exports, in import previews and in revisions."""

from collections.abc import Callable, Collection
from typing import Any

from itembank.irt.graded.links import LinkFunction
from itembank.records import ALL_FIELDS, ItemRecord, Kind, Provenance, Status, find_item_error


class UnknownKeyError(ValueError):
    """Its argument is a key that the format does not define."""


def validate_text(value: object) -> str:
    """Return `value` if it is a storable string. JSON can also encode NUL and lone surrogates."""
    if not isinstance(value, str) or b"\0" in value.encode():
        raise ValueError("text")
    return value


def _parse_number(value: object) -> float:
    if not isinstance(value, float | int) or not abs(value) < 1e300:
        raise ValueError("number")
    return float(value)


def _parse_list(value: object, parse: Callable[[object], object] = validate_text) -> object:
    if not isinstance(value, list):
        raise ValueError("list")
    return tuple(map(parse, value))


# JSON key: (ItemRecord attribute, parser). The keys are stored in users' files and never change.
_FIELDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "code": ("code", validate_text),
    "kind": ("kind", Kind),
    "text": ("text", validate_text),
    "choices": ("choices", _parse_list),
    "answers": ("answers", _parse_list),
    "tolerance": ("tolerance", _parse_number),
    "passage": ("passage", validate_text),
    "topic": ("topic", validate_text),
    "tags": ("tags", _parse_list),
    "enemies": ("enemies", _parse_list),
    "status": ("status", Status),
    "difficulty": ("difficulty", _parse_number),
    "standard_error": ("standard_error", _parse_number),
    "provenance": ("provenance", Provenance),
    "guide": ("rubric", _parse_list),
    "discrimination": ("discrimination", _parse_number),
    "borders": ("thresholds", lambda value: _parse_list(value, _parse_number)),
    "link": ("link", LinkFunction),
}
ITEM_KEYS = frozenset(_FIELDS)
JSON_KEYS = {attribute: key for key, (attribute, _parse) in _FIELDS.items()}
_DEFAULTS = ItemRecord("").get_values(ALL_FIELDS)


def serialize_item(item: ItemRecord, attributes: Collection[str] = ALL_FIELDS) -> dict[str, object]:
    """Return those `attributes` of `item` that differ from their defaults, by JSON key."""
    return {
        key: value
        for attribute, key in JSON_KEYS.items()
        if attribute in attributes and (value := getattr(item, attribute)) != _DEFAULTS[attribute]
    }


def parse_item(stored: object, known_keys: Collection[str] = ITEM_KEYS) -> ItemRecord:
    """Return a valid item, or raise ValueError. `stored` may have no key but `known_keys`."""
    item = parse_partial_item(validate_keys(stored, known_keys))
    if error_message := find_item_error(item) if item.code else "code":
        raise ValueError(error_message)
    return item


def parse_partial_item(stored: dict[str, Any]) -> ItemRecord:
    """Return the defaults updated from `stored`, with types checked but not their consistency."""
    values = dict(_DEFAULTS)
    for key, value in stored.items():
        if key in _FIELDS:
            attribute, parse = _FIELDS[key]
            try:
                if value is not None or _DEFAULTS[attribute] is not None:
                    values[attribute] = parse(value)
            except ValueError:
                raise ValueError(key) from None
    return ItemRecord(**values)


def validate_keys(stored: object, known_keys: Collection[str]) -> dict[str, Any]:
    """Return `stored` if it is a JSON object whose keys are all in `known_keys`."""
    if not isinstance(stored, dict):
        raise ValueError("object")
    for key in stored:
        if key not in known_keys:
            raise UnknownKeyError(key)
    return stored
