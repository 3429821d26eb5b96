import io
import re
import zipfile

import pytest
from django.urls import reverse
from pypdf import PdfReader
from pytest import approx

from design.services.documents import DocumentType
from itembank.irt.provisional import solve_difficulty
from itembank.models import Bank
from itembank.services.item_pool import get_pool
from itembank.services.item_store import load_records

SHEET = "".join(f"{n}. What is {n} × 7?\nAnswer: {n * 7}\n" for n in range(1, 6))
NEW_BANK_ROUTE = "bank-worksheet-new"


@pytest.fixture
def worksheet_bank(authenticated_client):
    authenticated_client.post(
        reverse(NEW_BANK_ROUTE), {"worksheet": SHEET, "name": "Sevens", "topic": "Tables"}
    )
    return Bank.objects.get(name="Sevens")


def post_guesses(client, bank, items, **percentages):
    order = [item.pk for item in items]
    return client.post(reverse("bank-guesses", args=[bank.pk]), {"order": order, **percentages})


def test_ranking_and_two_percentages_give_guessed_difficulties(
    authenticated_client, worksheet_bank
):
    post_guesses(
        authenticated_client,
        worksheet_bank,
        worksheet_bank.items.order_by("-pk"),
        first="90%",
        last="10",
    )
    records = load_records(worksheet_bank.items.order_by("pk"))
    hardest = solve_difficulty(0.1)
    assert [record.difficulty / hardest for record in records] == approx(
        [1, 0.5, 0, -0.5, -1], abs=1e-9
    )
    assert {(record.provenance, record.topic) for record in records} == {("guessed", "Tables")}
    assert records[4].answers == ("35",)


@pytest.mark.parametrize(
    "percentages",
    [
        {"first": "20", "last": "80"},
        {"first": "50", "last": "50"},
        {"first": "90", "middle": "95", "last": "20"},
        {"first": "101", "last": "20"},
        {"first": "0.9", "last": "0.2"},
        {"first": "90"},
    ],
)
def test_invalid_percentages_are_rejected_and_ranking_is_preserved(
    authenticated_client, worksheet_bank, percentages
):
    items = list(worksheet_bank.items.order_by("-pk"))
    page = post_guesses(authenticated_client, worksheet_bank, items, **percentages)
    assert page.context["form"].errors
    assert page.context["items"] == items
    assert not worksheet_bank.calibrations.exists()


def test_guesses_are_anchored_to_existing_scale(authenticated_client, bank):
    authenticated_client.post(reverse("bank-worksheet", args=[bank.pk]), {"worksheet": SHEET})
    new, anchor = bank.items.filter(parameters=None).order_by("pk"), bank.items.get(code="Q110")
    assert (
        "anchor"
        in post_guesses(authenticated_client, bank, new, first="70", last="20")
        .context["form"]
        .errors
    )
    post_guesses(
        authenticated_client,
        bank,
        new,
        first="70",
        last="20",
        anchor=anchor.pk,
        anchor_percentage="70",
    )
    assert bank.items.get(code="Q141").parameters.difficulty == approx(4.0)


def test_a_guess_never_replaces_a_measured_difficulty(authenticated_client, bank):
    before = get_pool(bank).difficulties.tolist()
    post_guesses(authenticated_client, bank, bank.items.order_by("pk"), first="90", last="10")
    assert get_pool(Bank.objects.get()).difficulties.tolist() == before


def test_single_item_requires_one_percentage(authenticated_client, worksheet_bank):
    post_guesses(
        authenticated_client, worksheet_bank, worksheet_bank.items.filter(code="Q2"), first="50"
    )
    assert worksheet_bank.items.get(code="Q2").parameters.difficulty == approx(0, abs=1e-9)


def test_pasting_again_adds_only_what_is_new(authenticated_client, worksheet_bank):
    url = reverse("bank-worksheet", args=[worksheet_bank.pk])
    form = authenticated_client.post(url, {"worksheet": SHEET}).context["form"]
    assert form.has_error("__all__", "no_changes")
    authenticated_client.post(url, {"worksheet": SHEET + "6. Why?"})
    assert worksheet_bank.items.get(text="Why?").code == "Q6"


def test_preview_and_invalid_worksheet_create_no_bank(authenticated_client):
    data = {"worksheet": SHEET, "name": "Sevens"}
    assert (
        "5 items found"
        in authenticated_client.post(
            reverse(NEW_BANK_ROUTE), data, headers={"HX-Request": "true"}
        ).text
    )
    page = authenticated_client.post(reverse(NEW_BANK_ROUTE), data | {"worksheet": SHEET + "6. 🦄"})
    assert "Question 6" in page.context["form"].errors["worksheet"][0]
    assert not Bank.objects.exists()


@pytest.mark.parametrize(
    ("passage", "item_count"),
    [("", 20), ("", 3), ("", 45), ("The fox ran over the hill. " * 12, 20)],
    ids=["no key", "three items", "a long sheet", "one passage"],
)
def test_single_worksheet_is_issued_and_printed_with_defaults(
    authenticated_client, passage, item_count
):
    sheet = passage + "".join(f"\n{n}. Why does fox {n} run?" for n in range(1, item_count + 1))
    authenticated_client.post(reverse(NEW_BANK_ROUTE), {"worksheet": sheet, "name": "Foxes"})
    bank = Bank.objects.get()
    post_guesses(authenticated_client, bank, bank.items.order_by("pk"), first="85", last="30")
    authenticated_client.post(reverse("design-new", args=[bank.pk]))
    design = bank.designs.get()
    page = authenticated_client.get(reverse("design-items", args=[design.pk])).text
    fingerprint = re.search(r'name="seen" value="(\w+)"', page)[1]
    authenticated_client.post(
        reverse("design-issue", args=[design.pk]), {"title": "Foxes", "seen": fingerprint}
    )
    booklet = bank.booklets.get()
    assert booklet.edition.provisional
    kit = authenticated_client.get(reverse("booklet-pdf", args=[booklet.pk, DocumentType.KIT]))
    with zipfile.ZipFile(io.BytesIO(kit.getvalue())) as files:
        names = [name for name in files.namelist() if name.endswith(".pdf")]
        readers = [PdfReader(io.BytesIO(files.read(name))) for name in names]
    text = "".join(page.extract_text() for reader in readers for page in reader.pages)
    assert text.count("Why does fox") >= booklet.length
    assert (booklet.length == item_count) == (item_count <= 20)  # a long sheet has items to spare


def test_percentages_are_clamped_to_1_and_99(authenticated_client, worksheet_bank):
    difficulties = []
    for first, last in (("100%", "0"), ("99", "1")):
        assert (
            post_guesses(
                authenticated_client,
                worksheet_bank,
                worksheet_bank.items.order_by("pk"),
                first=first,
                last=last,
            ).status_code
            == 302
        )
        difficulties.append(
            list(worksheet_bank.items.order_by("pk").values_list("parameters__difficulty"))
        )
    assert difficulties[0] == difficulties[1]


def test_second_paste_adds_keys_and_topic_to_existing_items(authenticated_client):
    questions = "1. What is 6 × 7?\n2. Which is odd?\na) 2\nb) 3\n3. Why?\n"
    authenticated_client.post(reverse(NEW_BANK_ROUTE), {"worksheet": questions, "name": "Mixed"})
    bank = Bank.objects.get()
    post_guesses(authenticated_client, bank, bank.items.order_by("pk"), first="90", last="10")
    difficulties = get_pool(Bank.objects.get()).difficulties.tolist()
    url = reverse("bank-worksheet", args=[bank.pk])
    data = {"worksheet": questions + "\nAnswers\n1. 42\n2. b\n", "topic": "Number"}
    preview = authenticated_client.post(url, data, headers={"HX-Request": "true"})
    assert "In the bank as Q2, which gets this key." in preview.text
    assert (
        "3 items of the bank are updated" in authenticated_client.post(url, data, follow=True).text
    )
    records = load_records(bank.items.order_by("pk"))
    assert [(record.kind, record.answers) for record in records] == [
        ("number", ("42",)),
        ("single", ("B",)),
        ("text", ()),
    ]
    assert {record.topic for record in records} == {"Number"}
    assert [record.difficulty for record in records] == difficulties


@pytest.mark.parametrize(("choice", "expected_key"), [("replace", "8"), ("keep", "7")])
def test_conflicting_pasted_key_needs_a_choice(
    authenticated_client, worksheet_bank, choice, expected_key
):
    url = reverse("bank-worksheet", args=[worksheet_bank.pk])
    data = {"worksheet": "1. What is 1 × 7?\nAnswer: 8\n2. What is 2 × 7?\n3. Why?"}
    form = authenticated_client.post(url, data).context["form"]
    assert form.has_error("key_conflict", "key_conflict")
    assert "Q1" in form.errors["key_conflict"][0]
    assert worksheet_bank.items.count() == 5
    authenticated_client.post(url, data | {"key_conflict": choice})
    keys = dict(worksheet_bank.items.values_list("code", "answers"))
    assert (keys["Q1"], keys["Q2"], keys["Q6"]) == ([expected_key], ["14"], [])


def test_repeated_question_gets_its_keys_in_order(authenticated_client):
    questions = "1. Name the shape.\n2. Name the shape.\n"
    authenticated_client.post(reverse(NEW_BANK_ROUTE), {"worksheet": questions, "name": "Shapes"})
    bank = Bank.objects.get()
    data = {"worksheet": questions + "\nAnswers\n1. square\n2. circle"}
    authenticated_client.post(reverse("bank-worksheet", args=[bank.pk]), data)
    assert [item.answers for item in bank.items.order_by("pk")] == [["square"], ["circle"]]
