from dataclasses import replace

import pytest
from django.db.models import ProtectedError

from design.models import Booklet
from design.services.booklets import load_booklet_records
from itembank.records import Provenance
from itembank.services.item_store import load_records, store_records


def test_bank_edits_do_not_change_booklet_records(booklet, bank, owner):
    issued = load_booklet_records(booklet)
    edited = [
        replace(record, text="Changed", answers=("0",), difficulty=0.0)
        for record in load_records(bank.items.all())
    ]
    store_records(bank, edited, owner, "Everything changes")

    assert load_booklet_records(Booklet.objects.get(pk=booklet.pk)) == issued


def test_records_have_ascending_difficulties_and_matching_keys(booklet):
    records = load_booklet_records(booklet)
    numbers = [int(record.code[1:]) for record in records]

    assert numbers == sorted(set(numbers))
    assert [record.answers for record in records] == [(str(n + 1),) for n in numbers]
    assert [record.difficulty for record in records] == [(n - 70) / 10 for n in numbers]


def test_guessed_difficulty_makes_edition_provisional(make_booklet, bank, owner):
    calibrated_booklet = make_booklet("Before", length=20)
    guess = replace(load_booklet_records(calibrated_booklet)[3], provenance=Provenance.GUESSED)
    store_records(bank, [guess], owner, "A guess", provided_fields=["provenance"])

    assert not calibrated_booklet.edition.provisional
    assert make_booklet("After", length=20).edition.provisional


def test_a_printed_item_cannot_be_deleted(booklet):
    with pytest.raises(ProtectedError):
        booklet.entries.first().version.item.delete()
