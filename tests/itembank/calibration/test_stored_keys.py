"""The keys below are those that version 0.1.0 stored. Changing one requires a migration."""

import io
import json

import numpy as np
import pytest

from itembank.calibration.base import CalibrationOptions
from itembank.calibration.registry import CALIBRATORS, build_calibrator
from itembank.formats.responses.example import load_knox_cube_responses
from itembank.formats.responses.inspection import FileInspection, ParseOptions, ResponseFile
from itembank.formats.responses.reading import read_answers
from itembank.formats.responses.serialization import pack_answers, pack_responses
from itembank.irt.registry import MODEL_TYPES
from itembank.irt.responses import CategoricalColumn, Responses
from itembank.irt.stored_keys import from_stored, to_stored

COMMON_KEYS = """method messages tied adrift items items.code items.notes items.notes.concern
items.notes.text items.estimate items.estimate.difficulty items.estimate.standard_error
items.estimate.provenance items.estimate.discrimination items.estimate.borders items.estimate.link
"""
MODEL_KEYS = {
    "graded": """link factors factors.eigenvalues factors.second factors.loadings items.counts
    items.a items.borders items.errors""",
    "rasch": """abilities pupils pupils.mean pupils.sd pupils.target_sd separation separation.pupil
    separation.pupil.reliability separation.pupil.ratio separation.item separation.item.reliability
    separation.item.ratio pairs pairs.first pairs.second pairs.correlation pairs.persons dif
    dif.grouping dif.item dif.reference dif.focal dif.odds_ratio dif.delta dif.favours_reference
    dif.chi_square dif.p_value dif.ets_class items.standing items.takers items.right items.change
    items.difficulty items.standard_error items.known_difficulty items.point_measure items.miskeyed
    items.infit items.infit.value items.infit.z items.outfit items.outfit.value items.outfit.z
    items.curve items.curve.ability items.curve.persons items.curve.observed items.curve.expected
    items.choices items.choices.answer items.choices.right items.choices.persons
    items.choices.share items.choices.ability items.choices.error items.choices.z""",
}


@pytest.fixture
def responses():
    rng = np.random.default_rng(1)
    logits = rng.normal(size=(500, 1)) - np.linspace(-1, 1, 12)
    scores = (rng.logistic(size=logits.shape) < logits).astype(np.int8)
    scores[:400, 1] = scores[:400, 0]  # a dependent pair
    scores[:, -1] = 1  # an item with a note
    return Responses(
        [f"p{index}" for index in range(500)],
        [f"q{index}" for index in range(12)],
        scores,
        raw_answers={"q2": CategoricalColumn(["A", "B"], scores[:, 2])},
        groupings={"class": CategoricalColumn(["7A", "7B"], np.arange(500) % 2)},
    )


def collect_key_paths(value, prefix=""):
    if isinstance(value, list):
        for element in value:
            yield from collect_key_paths(element, prefix)
    elif isinstance(value, dict):
        for key, element in value.items():
            yield prefix + key
            yield from collect_key_paths(element, f"{prefix}{key}.")


def read_packed_keys(data):
    arrays = dict(np.load(io.BytesIO(data)))
    return {*json.loads(arrays.pop("words").tobytes()), *arrays}


def test_every_model_has_a_calibrator():
    assert {name: build_calibrator(name).model_type for name in CALIBRATORS} == MODEL_TYPES


@pytest.mark.parametrize("model_name", MODEL_KEYS)
def test_result_keys(responses, model_name):
    result = build_calibrator(model_name).calibrate_items(responses, [], CalibrationOptions())
    stored = json.loads(json.dumps(to_stored(result)))
    assert set(collect_key_paths(stored)) == set((COMMON_KEYS + MODEL_KEYS[model_name]).split())


def test_inspection_and_parse_options_round_trip():
    stored = {
        "holds_answers": True,
        "meanings": {"9": -1},
        "blanks": "wrong",
        "design": "fixed",
        "not_items": ["class"],
        "items": ["q1"],
    }
    assert to_stored(from_stored(ParseOptions, stored)) == stored
    assert from_stored(ParseOptions, {}) == ParseOptions()
    inspection = to_stored(
        ResponseFile(read_answers(load_knox_cube_responses()), {}, {}).inspect_file()
    )
    expected = """pupils matched unmatched groupings sample holds_answers may_hold_either has_key
    codes blanks design doubt ambiguous"""
    assert set(inspection) == set(expected.split())
    assert to_stored(from_stored(FileInspection, inspection)) == inspection


def test_packed_keys(responses):
    expected = """persons items item_scores design starts raw_answers raw_answers0 groupings
    groupings0 messages person_hashes"""
    assert read_packed_keys(pack_responses(responses)) == set(expected.split())
    expected = """file_name persons columns groupings easiest hardest starts key meanings messages
    row_labels person_hashes declares_items date_errors"""
    keys = read_packed_keys(pack_answers(read_answers(load_knox_cube_responses())))
    assert {key.rstrip("0123456789") for key in keys} == set(expected.split())
