from dataclasses import replace

import pytest

from btd_site.core.files import UserFile
from itembank.formats.merging import ImportMode, merge_items
from itembank.formats.registry import read_bank
from itembank.records import ItemRecord, Kind, Provenance, Status
from tests.support.errors import raises_input_error

STORED_ITEM = ItemRecord(
    "a", Kind.SINGLE, "Which?", ("red", "blue"), ("A",), topic="Art", tags=("old",),
    difficulty=1.0, standard_error=0.2, provenance=Provenance.CALIBRATED,
)  # fmt: skip
CHANGED_CALIBRATION = {"difficulty": 2.0, "standard_error": None, "provenance": Provenance.IMPORTED}


def merge_csv(text, *existing, import_mode=ImportMode.ALL):
    return merge_items(read_bank(UserFile("bank.csv", text.encode())), existing, (), import_mode)


def get_items(result):
    return [new for _, new in result.pairs]


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("item,topic\na,Colour", {"topic": "Colour"}),
        ("item,answer\na,b", {"answers": ("B",)}),
        ("item,answer\na,blue", {"answers": ("B",)}),
        ("item,choices\na,red|green", {"choices": ("red", "green")}),
        ("item,text,difficulty_logits\na,Which?,", {}),
        ("item,difficulty_logits\na,1.0000004", {}),
        ("item,difficulty_logits\na,2", CHANGED_CALIBRATION),
    ],
)
def test_merge_preserves_fields_absent_from_file(text, changes):
    assert get_items(merge_csv(text, STORED_ITEM)) == [replace(STORED_ITEM, **changes)]


def test_content_mode_preserves_existing_difficulties():
    text = "item,text,difficulty_logits\na,New?,2\nb,Other?,3"
    existing, added = get_items(merge_csv(text, STORED_ITEM, import_mode=ImportMode.CONTENT))
    assert (existing, added.difficulty) == (replace(STORED_ITEM, text="New?"), 3)


def test_key_not_matching_stored_choices_is_rejected():
    with raises_input_error("invalid_item", "a, with", "none of the choices"):
        merge_csv("item,answer\na,green", STORED_ITEM)


def test_kind_is_preserved_while_key_is_valid():
    existing = (ItemRecord("z", Kind.TEXT, answers=("007",)), ItemRecord("bare"))
    actual = get_items(merge_csv("item,answer\nz,008\nbare,5", *existing))
    assert [item.kind for item in actual] == [Kind.TEXT, Kind.NUMBER]


def test_enemies_are_symmetric_and_reimport_is_idempotent():
    text = "item,text,enemies\na,One?,b; nobody\nb,Two?,"
    first = merge_csv(text)
    assert [item.enemies for item in get_items(first)] == [("b",), ("a",)]
    assert "“nobody”" in first.omissions[0]
    assert get_items(merge_csv(text, *get_items(first))) == get_items(first)


def test_unprintable_item_is_draft_until_corrected():
    first = merge_csv("item,text\na,![A dot](dot.png)")
    assert (get_items(first)[0].status, "dot.png" in first.print_errors[0]) == (Status.DRAFT, True)
    assert get_items(merge_csv("item,text\na,A dot", *get_items(first)))[0].status is Status.ACTIVE
    draft_item = replace(STORED_ITEM, status=Status.DRAFT)
    assert get_items(merge_csv("item,text\na,A dot", draft_item))[0].status is Status.DRAFT


def test_as_new_mode_renames_conflicting_codes_idempotently():
    first = get_items(merge_csv("item,text\n1,One?\n2,Two?"))
    text = "item,text,enemies\n1,Three?,2\n2,Four?,\n1-2,Five?,"
    second = get_items(merge_csv(text, *first, import_mode=ImportMode.AS_NEW))
    actual = [(item.code, item.enemies) for item in second]
    assert actual == [("1-3", ("2-2",)), ("2-2", ("1-3",)), ("1-2", ())]
    assert get_items(merge_csv(text, *first, *second, import_mode=ImportMode.AS_NEW)) == second


@pytest.mark.parametrize(("choices", "key"), [("blue|red", "B"), ("crimson|blue", "A")])
def test_key_is_remapped_when_choices_are_reordered(choices, key):
    assert get_items(merge_csv(f"item,choices\na,{choices}", STORED_ITEM))[0].answers == (key,)


def test_removing_correct_choice_is_rejected():
    with raises_input_error("correct_choice_removed"):
        merge_csv("item,choices\na,blue|green", STORED_ITEM)


def test_as_new_mode_adds_textless_items_idempotently():
    textless_item = ItemRecord("1", difficulty=1.0)
    (new,) = get_items(
        merge_csv("item,difficulty_logits\n1,2", textless_item, import_mode=ImportMode.AS_NEW)
    )
    assert (new.code, new.difficulty) == ("1-2", 2)
    assert (
        merge_csv(
            "item,difficulty_logits\n1,2", textless_item, new, import_mode=ImportMode.AS_NEW
        ).unchanged_count
        == 1
    )


def test_text_keys_resolve_against_stored_choices():
    carbon = ItemRecord("c", Kind.SINGLE, "Carbon is", ("C", "Ca", "Co"))
    assert get_items(merge_csv("item,answer\nc,C\na,red", carbon, STORED_ITEM))[0].answers == ("A",)


def test_rounded_tolerance_counts_as_unchanged():
    old = ItemRecord("a", Kind.NUMBER, "Three?", answers=("3",), tolerance=3 * 0.1)
    assert merge_csv("item,tolerance\na,0.3", old).unchanged_count == 1
