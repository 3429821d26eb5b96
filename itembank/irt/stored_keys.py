"""Convert dataclasses to and from stored data, by keys that do not depend on Python names.

A field is stored only if it declares its key: `count: Annotated[int, "pupils"]`.
"""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

INLINE = ""  # in place of a key: write the field's own keys into the parent object


def to_stored(value: Any) -> Any:
    """Return `value` with every dataclass in it replaced by a dictionary."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, tuple)):
        return [to_stored(element) for element in value]
    if isinstance(value, Mapping):
        return {key: to_stored(element) for key, element in value.items()}
    if not is_dataclass(value):
        return value
    stored: dict[str, Any] = to_stored(get_stored_values(value))
    return {**stored.pop(INLINE, {}), **stored}


def from_stored[T](cls: type[T], stored: Mapping[str, Any]) -> T:
    """Build `cls` from one level of `stored`. A missing key gives the field its default."""
    return cls(**{name: stored[key] for name, key in _get_keys(cls).items() if key in stored})


def get_stored_values(instance: Any) -> dict[str, Any]:
    """Return one level of `instance` by stored key: the inverse of `from_stored`."""
    return {key: getattr(instance, name) for name, key in _get_keys(type(instance)).items()}


def _read_keys(cls: type) -> dict[str, str]:
    hints = get_type_hints(cls, include_extras=True)
    return {
        name: get_args(hint)[1] for name, hint in hints.items() if get_origin(hint) is Annotated
    }


_get_keys: Callable[[type], dict[str, str]] = cache(_read_keys)
