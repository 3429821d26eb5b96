from dataclasses import replace

from django.urls import reverse
from pytest import approx

from itembank.records import ItemRecord, Kind
from itembank.services import bank_linking
from itembank.services.item_store import load_records, store_records


def test_linked_items_are_shifted_to_target_scale(authenticated_client, bank, owner, run_jobs):
    target_records = load_records(bank.items.order_by("pk"))
    source_records = [
        replace(record, difficulty=record.difficulty - 2) for record in target_records[60:72]
    ]
    source_records[0] = replace(source_records[0], difficulty=4.0)
    source_records[1] = replace(source_records[1], text="Another question")
    source_bank = owner.workspace.banks.create(name="Other")
    store_records(
        source_bank, [*source_records, ItemRecord("N", difficulty=1, standard_error=0.2)], owner, ""
    )
    url = reverse("bank-link", args=[bank.pk])
    bank_link = authenticated_client.get(url, {"other": source_bank.pk}).context["bank_link"]
    assert (bank_link.link.shift, bank_link.link.error) == approx((2, (0.02 / 10) ** 0.5))
    assert bank_link.conflicting_codes == ["Q61"]
    authenticated_client.post(url, {"other": source_bank.pk})
    run_jobs()
    *existing, renamed, new = load_records(bank.items.order_by("pk"))
    assert existing == target_records
    assert (renamed.code, renamed.text) == ("Q61-2", "Another question")
    assert (new.difficulty, new.standard_error) == approx((3, (0.04 + 0.002) ** 0.5))


def test_link_requires_common_items_and_same_workspace(
    authenticated_client, bank, owner, make_user
):
    url = reverse("bank-link", args=[bank.pk])
    empty = owner.workspace.banks.create(name="Empty")
    foreign = make_user("stranger").workspace.banks.create(name="Foreign")
    form = authenticated_client.post(url, {"other": empty.pk}).context["form"]
    ((error,),) = form.errors.as_data().values()
    assert (error.code, "0" in error.message) == ("too_few_common_items", True)
    form = authenticated_client.post(url, {"other": foreign.pk}).context["form"]
    assert form.has_error("other", "invalid_choice")


def test_same_stem_with_different_choices_or_passage_is_not_common_item(bank, owner):
    source_bank = owner.workspace.banks.create(name="Other")
    largest = ItemRecord("L", Kind.SINGLE, "Which is largest?", ("1", "2"), difficulty=0.0)
    passage_item = ItemRecord("W", text="Why?", passage="It rained.", difficulty=0.0)
    target_records = [*load_records(bank.items.order_by("pk"))[60:72], largest, passage_item]
    source_records = [
        *target_records[:-2],
        replace(largest, choices=("0.3", "1/3")),
        replace(passage_item, passage="No."),
    ]
    store_records(bank, target_records, owner, "")
    store_records(source_bank, source_records, owner, "")
    assert bank_linking.link_banks(bank, source_bank).conflicting_codes == ["L", "W"]


def test_item_added_during_linking_is_not_overwritten(bank, owner, monkeypatch):
    source_bank, concurrent_record = (
        owner.workspace.banks.create(name="Other"),
        ItemRecord("N", text="Mine"),
    )
    source_records = [
        *load_records(bank.items.order_by("pk"))[60:72],
        ItemRecord("N", text="Theirs"),
    ]
    store_records(source_bank, source_records, owner, "")
    bank_link = bank_linking.link_banks(bank, source_bank)
    store_records(bank, [concurrent_record], owner, "")
    monkeypatch.setattr(bank_linking, "link_banks", lambda *banks: bank_link)
    assert bank_linking.import_linked_items(owner, bank, source_bank) == 1
    assert load_records(bank.items.filter(code="N")) == [concurrent_record]
    assert bank.items.get(code="N-2").text == "Theirs"


def test_banks_with_colliding_codes_link_by_question(bank, owner):
    shared_records = load_records(bank.items.order_by("pk"))[60:64]
    other_records = [
        *(
            replace(record, code=f"Q{index}", difficulty=record.difficulty - 2)
            for index, record in enumerate(shared_records, 1)
        ),
        ItemRecord("Q5", text="Why?", difficulty=1.0, enemies=("Q1", "Q60")),
        ItemRecord("Q60", text="How?", difficulty=0.0, enemies=("Q5",)),
        replace(shared_records[0], code="Q7", answers=("another key",), kind=Kind.TEXT),
    ]
    source_bank = owner.workspace.banks.create(name="Other")
    store_records(source_bank, other_records, owner, "")
    original_records = load_records(bank.items.order_by("pk"))
    assert [bank_linking.import_linked_items(owner, bank, source_bank) for _ in range(2)] == [3, 0]
    records = load_records(bank.items.order_by("pk"))
    assert [replace(record, enemies=()) for record in records[:141]] == original_records
    assert [(record.code, record.difficulty, record.enemies) for record in records[141:]] == [
        ("Q5-2", approx(3), ("Q60", "Q60-2")),
        ("Q60-2", approx(2), ("Q5-2",)),
        ("Q7-2", approx(1), ()),
    ]


def test_copied_items_are_not_common_items_of_a_later_link(bank, owner):
    shared_records = load_records(bank.items.order_by("pk"))[60:64]
    new_records = [ItemRecord(f"N{n}", difficulty=n / 9, standard_error=0.1) for n in range(20)]
    source_bank = owner.workspace.banks.create(name="Other")
    store_records(source_bank, [*shared_records, *new_records], owner, "")
    expected_error = bank_linking.link_banks(bank, source_bank).link.error
    assert bank_linking.import_linked_items(owner, bank, source_bank) == 20
    for bank_link in (
        bank_linking.link_banks(bank, source_bank),
        bank_linking.link_banks(source_bank, bank),
    ):
        assert (len(bank_link.common_items), bank_link.link.error) == (4, approx(expected_error))
