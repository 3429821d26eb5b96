"""Typed text that no font covers must never make a PDF unavailable."""

import pytest
from django.urls import reverse

from design.models import Booklet
from design.services import drafts
from itembank.records import ItemRecord, Kind
from itembank.services.item_store import store_records
from scoring.models import Pupil, SchoolClass
from tests.support.errors import raises_input_error


def issue_draft(bank, user, **answers):
    design = drafts.create_design(bank, user)
    drafts.save_answers(design, {"by": "length", "length": "6", "use": "fixed", **answers})
    return drafts.issue_design(
        design, drafts.compute_fingerprint(drafts.build_proposals(design)), user
    )


def get_document(client, booklet, document):
    return client.get(reverse("booklet-pdf", args=[booklet.pk, document]))


GROUPS = {"who": "several", "strategy": "each", "name2": "Owls"} | {
    f"{field}{number}": value for number in (1, 2) for field, value in (("mean", "0"), ("sd", "3"))
}


@pytest.mark.parametrize(
    "answers", [{"title": "Sums 🎉"}, GROUPS | {"name1": "Stars 🎉"}], ids=["title", "group name"]
)
def test_unprintable_title_is_rejected_before_issue(bank, owner, answers):
    with raises_input_error("unprintable_character", "🎉 (party popper", field="title"):
        issue_draft(bank, owner, **answers)
    assert not Booklet.objects.exists()


def test_an_unprintable_bank_name_does_not_block_issuing(
    authenticated_client, bank, owner, pdf_pages
):
    bank.name = "Sums 🎉"
    bank.save()
    (booklet,) = issue_draft(bank, owner, title="Autumn")
    assert "Autumn" in pdf_pages(get_document(authenticated_client, booklet, "booklet"))[0]


@pytest.mark.parametrize(("title", "expected"), [("Sums 🎉", "Sums □"), ("Su\ufeffms", "Sums")])
def test_a_booklet_that_is_already_issued_prints(
    authenticated_client, booklet, pdf_pages, title, expected
):
    Booklet.objects.update(title=title)
    for document in ("booklet", "answer-sheet", "key", "scoring-tables"):
        assert expected in pdf_pages(get_document(authenticated_client, booklet, document))[0]
    assert get_document(authenticated_client, booklet, "kit")["Content-Type"].endswith("zip")


def test_a_key_with_an_emoji_prints(authenticated_client, owner, pdf_pages):
    items = [
        ItemRecord(f"E{n}", Kind.TEXT, "Which animal?", answers=("fox", "🦊"), difficulty=n / 10)
        for n in range(6)
    ]
    text_bank = owner.workspace.banks.create(name="Animals")
    store_records(text_bank, items, owner, "For tests")
    (booklet,) = issue_draft(text_bank, owner)
    assert "fox or □" in pdf_pages(get_document(authenticated_client, booklet, "key"))[0]


def test_reports_and_named_sheets_print_every_name(authenticated_client, sitting, bank, pdf_pages):
    Booklet.objects.update(title="Sums 🎉")
    SchoolClass.objects.update(name="7B 🦉")
    Pupil.objects.filter(code="03").update(name="Ann 🦊")
    bank.levels.create(name="Secure 🥇", cut=0)
    bank.items.update(topic="Shape 🔺")
    pupil = Pupil.objects.get(code="03")
    for route, pk, expected_texts in (
        ("sitting-report", sitting.pk, ["Sums □", "7B □", "Ann □", "Secure □"]),
        ("sitting-sheets", sitting.pk, ["Sums □", "Ann □"]),
        ("pupil", pupil.pk, ["Ann □"]),
        ("pupil-growth", pupil.pk, ["Ann □"]),
    ):
        text = " ".join(
            pdf_pages(authenticated_client.post(reverse(route, args=[pk]), {"paper": "a4"}))
        )
        assert [expected for expected in expected_texts if expected not in text] == [], route


def test_school_name_with_an_emoji_prints(authenticated_client, fixed_booklet, pdf_pages):
    url = reverse("booklet-pdf", args=[fixed_booklet.pk, "booklet"], query={"school": "Oak 🌳"})
    assert "Oak □" in pdf_pages(authenticated_client.get(url))[0]
