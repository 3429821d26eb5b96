"""Serialize responses to bytes, for background jobs."""

import hashlib
import io
import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from itembank.formats.responses.answers import RawResponses
from itembank.irt.responses import AdministrationDesign, CategoricalColumn, Responses
from itembank.irt.stored_keys import from_stored, get_stored_values
from itembank.records import ItemRecord


def pack_responses(responses: Responses) -> bytes:
    scores = responses.item_scores.astype(np.int8)
    values = get_stored_values(responses) | {"item_scores": scores, "design": [responses.design]}
    return _pack_fields(values, ("raw_answers", "groupings"))


def unpack_responses(data: bytes) -> Responses:
    values = _unpack_fields(data, ("raw_answers", "groupings"))
    return from_stored(Responses, values | {"design": AdministrationDesign(*values["design"])})


def pack_answers(answers: RawResponses) -> bytes:
    key = {code: item.answers for code, item in answers.key.items()}
    return _pack_fields(get_stored_values(answers) | {"key": key}, ("columns", "groupings"))


def unpack_answers(data: bytes) -> RawResponses:
    values = _unpack_fields(data, ("columns", "groupings"))
    key = {code: ItemRecord(code, answers=tuple(keys)) for code, keys in values["key"].items()}
    return from_stored(RawResponses, values | {"key": key})


def _pack_fields(values: Mapping[str, Any], column_fields: Collection[str]) -> bytes:
    """`values` is by stored key. Each of `column_fields` maps names to categorical columns."""
    arrays: dict[str, Any] = {}
    json_fields: dict[str, Any] = {}
    for field, value in values.items():
        if field in column_fields:
            json_fields[field] = [(name, list(column.labels)) for name, column in value.items()]
            for index, column in enumerate(value.values()):
                arrays[f"{field}{index}"] = column.codes
        else:
            (arrays if isinstance(value, np.ndarray) else json_fields)[field] = value
    output = io.BytesIO()
    text = np.frombuffer(json.dumps(json_fields).encode(), np.uint8)
    np.savez_compressed(output, allow_pickle=False, words=text, **arrays)
    return output.getvalue()


def _unpack_fields(data: bytes, column_fields: Collection[str]) -> dict[str, Any]:
    arrays = dict(np.load(io.BytesIO(data)))
    json_fields: dict[str, Any] = json.loads(arrays.pop("words").tobytes())
    for field in column_fields:
        json_fields[field] = {
            name: CategoricalColumn(labels, arrays.pop(f"{field}{index}"))
            for index, (name, labels) in enumerate(json_fields[field])
        }
    return json_fields | arrays


def compute_fingerprint(responses: Responses) -> str:
    """Return a hash of the scores in `responses` that is independent of row and column order."""
    order = sorted(range(len(responses.items)), key=responses.items.__getitem__)
    digest = hashlib.sha256(json.dumps(sorted(responses.items)).encode())
    scores = np.ascontiguousarray(responses.item_scores[:, order], dtype=np.int8)
    digest.update(b"".join(sorted(row.tobytes() for row in scores)))
    return digest.hexdigest()
