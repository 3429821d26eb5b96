"""The literal keys in this file are stored in users' files, and never follow a rename."""

import json

import pytest

from itembank.formats.exact_copy import restore_item, serialize_copy
from itembank.formats.item_json import JSON_KEYS, parse_item, parse_partial_item, serialize_item
from itembank.records import ALL_FIELDS, ItemRecord
from itembank.services.items import compute_revision

STORED_ITEM = {
    "code": "Q1",
    "kind": "single",
    "text": "Which?",
    "choices": ["x", "y"],
    "answers": ["A"],
    "tolerance": 0.5,
    "passage": "Read.",
    "topic": "Algebra",
    "tags": ["t"],
    "enemies": ["Q2"],
    "status": "draft",
    "difficulty": 0.25,
    "standard_error": 0.1,
    "provenance": "calibrated",
    "guide": ["none", "some", "all"],
    "discrimination": 1.5,
    "borders": [-0.5, 1.0],
    "link": "normal",
}


def test_every_attribute_round_trips_under_its_stored_key():
    assert JSON_KEYS.keys() == ALL_FIELDS
    item = parse_item(STORED_ITEM)
    assert (item.rubric, item.thresholds) == (("none", "some", "all"), (-0.5, 1.0))
    assert json.dumps(serialize_item(item)) == json.dumps(STORED_ITEM)


def test_exact_copy_has_only_stored_keys():
    item = parse_item(STORED_ITEM)
    copy = json.loads(serialize_copy(item, "question"))
    assert copy == STORED_ITEM | {"digest": copy["digest"]}
    assert restore_item(ItemRecord("Q1"), json.dumps(copy), "question") == item
    with pytest.raises(ValueError, match="rubrik"):
        restore_item(item, json.dumps(copy | {"rubrik": []}), "question")


def test_partial_item_accepts_nulls():
    stored = {"difficulty": None, "link": None, "borders": [], "guide": ["a", "b"]}
    assert parse_partial_item(stored) == ItemRecord("", rubric=("a", "b"))


def test_a_revision_is_stable_across_releases():
    assert compute_revision(parse_item(STORED_ITEM)).split(".") == [
        "e463977d0c77",
        "f13c02ef6f4f",
        "53cbe02bbace",
        "47d98c96e610",
        "9c26f016b1f4",
        "461976d47aab",
        "21e0489ee592",
    ]
