"""Lossless round trips through formats that have no field for difficulty, passage or Markdown.

An export embeds a JSON copy of each item, which other programs ignore, with a digest of the
exported question. If the digest matches on import, the copy is used. Otherwise the question was
edited, and the copy supplies only the fields that the format cannot represent.
"""

import hashlib
import json
from dataclasses import replace
from xml.etree.ElementTree import Element

from itembank.formats.item_json import ITEM_KEYS, parse_item, serialize_item
from itembank.records import CALIBRATION_FIELDS, ItemRecord


def serialize_copy(item: ItemRecord, exported: str | Element) -> str:
    fields = {"digest": _compute_digest(exported), **serialize_item(item)}
    return json.dumps(fields, separators=(",", ":"))


def restore_item(parsed_item: ItemRecord, copy: str, exported: str | Element) -> ItemRecord:
    """Return `parsed_item` merged with `copy`. Raise ValueError if `copy` is invalid."""
    try:
        fields = json.loads(copy)
        original = parse_item(fields, ITEM_KEYS | {"digest"})
    except RecursionError:
        raise ValueError(copy) from None
    topic, tags = parsed_item.topic or original.topic, parsed_item.tags or original.tags
    if fields.get("digest") == _compute_digest(exported):
        return replace(original, topic=topic)
    if parsed_item.code != original.code:  # a new question, made by copying an old one
        return parsed_item
    values = original.get_values({"enemies", "status", "rubric", *CALIBRATION_FIELDS})
    return replace(parsed_item, topic=topic, tags=tags, **values)


def _compute_digest(exported: str | Element) -> str:
    if isinstance(exported, Element):
        exported = "".join(
            f"{sorted(pair for pair in element.items() if 'xmlns' not in pair[0])}"
            f"{element.text or ''}{'' if element is exported else element.tail or ''}"
            for element in exported.iter()
        )
    return hashlib.sha256("".join(exported.split()).encode()).hexdigest()[:16]
