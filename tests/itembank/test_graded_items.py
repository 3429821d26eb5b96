from dataclasses import replace

import pytest
from pytest import approx

from btd_site.core.files import UserFile
from itembank.formats.registry import read_bank, write_bank
from itembank.irt.graded.links import LinkFunction
from itembank.irt.scale import Unit
from itembank.marking import can_mark, score_answer
from itembank.records import ItemRecord, Kind, Provenance
from itembank.services.item_pool import get_pool
from itembank.services.item_store import load_records, store_records
from tests.support.errors import raises_input_error

ITEMS_CSV = """item,a,b1,b2,link,text,answer,kind,guide_0,guide_1,guide_2
E1,1.2,-1,0.5,normal,Explain.,,marked,Nothing.,A reason.,Two reasons.
E2,0.7,0.25,,normal,What is 2 + 2?,4,,,,
E3,,,,,Halve (a) 1 and (b) 8.,1/2 | 4,parts,,,
"""


def read_csv(text):
    return read_bank(UserFile("items.csv", text.encode()))


@pytest.fixture
def essay_bank(owner):
    bank = owner.workspace.banks.create(name="Essays")
    store_records(bank, read_csv(ITEMS_CSV).items, owner, "")
    return bank


def test_new_bank_adopts_file_model_and_theta_unit(essay_bank):
    assert (essay_bank.model, essay_bank.link, essay_bank.scale.unit.plural) == (
        "graded",
        "normal",
        "theta",
    )
    assert load_records(essay_bank.items.order_by("code")) == list(read_csv(ITEMS_CSV).items)
    model = get_pool(essay_bank).model
    assert (model.link, model.get_item_thresholds(0), model.get_item_thresholds(1)) == (
        "normal",
        (-1, 0.5),
        (0.25,),
    )


@pytest.mark.parametrize("name", ["csv", "xlsx", "moodle", "gift", "qti"])
def test_export_round_trip_preserves_parameters_and_rubrics(name):
    exported = write_bank(read_csv(ITEMS_CSV), name, Unit.THETA).data
    assert read_bank(UserFile("export", exported)).items == read_csv(ITEMS_CSV).items


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        ("item,a,b1,b2\nx,1,1,0", "invalid_rows", "row 2: each of the borders"),
        ("item,a,b1,b2\nx,1,,0", "invalid_rows", "row 2, b1: this border is empty"),
        ("item,a,b1\nx,,0", "invalid_rows", "row 2, a: an item needs both"),
        ("item,a,b1\nx,-1,0", "invalid_rows", "got -1"),
        ("item,a,b1\nx,1,1e308", "invalid_rows", "±40"),
        ("item,b1,b2\nx,0,1", "missing_column", "“a”"),
        ("item,a,b1,b3\nx,1,0,1", "column_numbering", "from 1"),
        ("item,a,b1,link\nx,1,0,cubic", "invalid_rows", "logistic or normal"),
        ("item,a,b1,c\nx,1,0,0.2", "unsupported_model", "3PL"),
        ("item,a,b1,b2,model\nx,1,0,1,GPC", "unsupported_model", "“model”"),
        ("item,a,b1,guide_0,guide_1,guide_2\nx,1,0,no,some,all", "invalid_rows", "2 borders"),
    ],
)
def test_invalid_parameters_are_rejected_with_row_number(text, code, cause):
    with raises_input_error(code, cause):
        read_csv(text)


def test_models_and_links_are_never_mixed_or_guessed(essay_bank, bank, owner):
    for target_bank, text, code in (
        (bank, ITEMS_CSV, "model_mismatch"),
        (essay_bank, "item,difficulty_logits\nE1,1", "missing_thresholds"),
        (essay_bank, "item,a,b1,link\nx,1,0,logistic", "mixed_links"),
        (owner.workspace.banks.create(name="New"), "item,a,b1\nx,1,0", "missing_link"),
    ):
        contents = read_csv(text)
        with raises_input_error(code):
            store_records(target_bank, contents.items, owner, "", contents.provided_fields)


def test_thresholds_shift_with_changed_or_guessed_difficulty(essay_bank, owner):
    first, _, parts = load_records(essay_bank.items.order_by("code"))
    guessed = replace(parts, difficulty=1.0, provenance=Provenance.GUESSED)
    store_records(essay_bank, [replace(first, difficulty=0.75), guessed], owner, "")
    first, _, parts = load_records(essay_bank.items.order_by("code"))
    assert first.thresholds == approx((0, 1.5))
    assert (parts.thresholds, parts.link) == (approx((0.6, 1.4)), LinkFunction.NORMAL)


def test_multipart_score_counts_correct_parts():
    essay, _, parts = read_csv(ITEMS_CSV).items
    assert [score_answer(parts, answer) for answer in ("0,5; 4", ".50;5", ";4", "4;0.5", "")] == [
        2,
        1,
        1,
        0,
        0,
    ]
    assert not can_mark(replace(essay, kind=Kind.TEXT, answers=("Because",)))
    assert score_answer(ItemRecord("x", answers=("a;b",)), "a;b") == 1


@pytest.mark.parametrize("key", ["1/2 | 4", "1/2|4", "1/2; 4", '"1/2\n4"'])
def test_multipart_key_accepts_every_separator(key):
    assert read_csv(ITEMS_CSV.replace("1/2 | 4", key)).items[2].answers == ("1/2", "4")
