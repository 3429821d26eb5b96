"""The ambiguous key 1,250, entered through the API, the editor and a key correction."""

import pytest
from django.urls import reverse

from itembank.records import ItemRecord, Kind
from itembank.services.item_store import store_records
from scoring.services.rescoring import build_key_edition
from tests.support.errors import raises_input_error

SPELLINGS = ("1,250", "1250", "1.250")  # the key, and the two suggested replacements


@pytest.mark.parametrize("kind", ["text", "number"])
def test_api_rejects_ambiguous_key(api, bank, kind):
    body = {"bank": bank.pk, "text": "How many?", "kind": kind, "answers": ["1,250"]}
    (message,) = api.request_error("post", "items/", body, code="ambiguous_key")["answers"]
    assert all(spelling in message for spelling in SPELLINGS)


def test_editor_rejects_ambiguous_text_key(authenticated_client, bank):
    url = reverse("item-new", args=[bank.pk])
    initial = {field.name: field.value() for field in authenticated_client.get(url).context["form"]}
    data = {name: value for name, value in initial.items() if value is not None}
    response = authenticated_client.post(
        url, data | {"text": "How many?", "kind": "text", "answers": "1,250"}
    )
    form = response.context["form"]
    assert form.has_error("answers", "ambiguous_key")
    (message,) = form.errors["answers"]
    assert all(spelling in message for spelling in SPELLINGS)


def test_item_with_stored_ambiguous_key_stays_editable(api, bank, owner):
    record = ItemRecord("K1", Kind.TEXT, "How many?", answers=("1,250",))
    store_records(bank, [record], owner, "Imported")
    route = f"items/{bank.items.get(code='K1').pk}/"
    assert api.request_json("patch", route, {"text": "How many grams?"})["answers"] == ["1,250"]


def test_key_correction_rejects_ambiguous_key(booklet):
    with raises_input_error("ambiguous_key", *SPELLINGS, field="key"):
        build_key_edition(booklet, 3, "1,250")
