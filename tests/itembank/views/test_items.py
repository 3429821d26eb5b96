import io
import re
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image
from pytest import approx

from btd_site.core.models import AuditLogEntry
from design.services.booklets import load_booklet_records
from itembank.records import ItemRecord, Kind, Provenance
from itembank.services.item_store import store_records
from itembank.services.items import load_record


@pytest.fixture
def item(bank):
    return bank.items.get(code="Q80")  # 1 logit, ± 0.1


@pytest.fixture
def submit_new_item(bank, open_editor):
    return open_editor(url=reverse("item-new", args=[bank.pk]))


@pytest.mark.parametrize(
    ("form_data", "expected"),
    [
        ({"kind": "text", "answers": "cat\r\n\r\n a cat"}, {"answers": ("cat", "a cat")}),
        ({"kind": "number", "answers": "2.5", "tolerance": "0,1"}, {"tolerance": 0.1}),
        ({"kind": "true-false", "truth": "false", "choice_A": "x"}, {"answers": ("false",)}),
        ({"kind": "marked", "notes": "Any\r\nreason"}, {"answers": ("Any\nreason",)}),
        (
            {"kind": "single", "choice_A": "x", "choice_D": "y", "correct": ["D"]},
            {"choices": ("x", "y"), "answers": ("B",)},
        ),
        (
            {"kind": "multiple", "choice_A": "x", "choice_B": "y", "correct": ["A", "B"]},
            {"answers": ("A", "B")},
        ),
        ({"tags": "mental, y5,mental", "enemies": "Q1"}, {"tags": ("mental", "y5")}),
        ({"difficulty": "5"}, {"difficulty": approx(1.0986, abs=1e-4), "provenance": "guessed"}),
    ],
)
def test_every_kind_is_saved_with_generated_code(bank, submit_new_item, form_data, expected):
    assert submit_new_item(text="Why?", **form_data).status_code == 302
    record = load_record(bank.items.get(code="Q141"))
    assert {name: getattr(record, name) for name in expected} == expected
    assert AuditLogEntry.objects.count() == 1


@pytest.mark.parametrize(
    ("form_data", "field", "code", "value"),
    [
        ({"text": ""}, "text", "required", ""),
        ({"text": r"$\frak2\nonsense$"}, "text", "invalid_content", r"\nonsense"),
        ({"passage": "🦄"}, "passage", "invalid_content", "unicorn face"),
        ({"text": "![a cat](cat.png)"}, "text", "invalid_content", "cat.png"),
        ({"text": "a\0"}, "text", "null_characters_not_allowed", ""),
        ({"text": "x" * 10_001}, "text", "max_length", "10000"),
        ({"code": "Q1"}, "code", "duplicate_item", "Q1"),
        ({"enemies": "Q1, Z9"}, "enemies", "unknown_item", "Z9"),
        ({"kind": "number", "answers": "1,000"}, "answers", "ambiguous_key", "1,000"),
        ({"kind": "number", "answers": "3/4"}, "answers", "invalid_number", "3/4"),
        ({"kind": "single", "choice_A": "x"}, "correct", "too_few_choices", ""),
        (
            {"kind": "single", "choice_A": "x", "choice_B": "y", "correct": "C"},
            "correct",
            "empty_choice",
            "",
        ),
        ({"difficulty": "1e300"}, "difficulty", "out_of_range", "±40"),
        ({"difficulty": "nan"}, "difficulty", "invalid", ""),
    ],
)
def test_validation_error_names_field_and_preserves_input(
    bank, submit_new_item, form_data, field, code, value
):
    response = submit_new_item(**{"text": "Why?", "topic": "Kept topic"} | form_data)
    assert response.context["form"].has_error(field, code)
    assert value in response.context["form"].errors[field][0]
    assert 'value="Kept topic"' in response.text
    assert bank.items.count() == 141


@pytest.mark.parametrize(
    "record",
    [
        ItemRecord("a", text=" x\r\ny ", answers=("1\n2",), tags=("a, b",), difficulty=0.123456),
        ItemRecord("b", Kind.MARKED, "x", answers=("one", "two"), enemies=("Q9", "Q10")),
        ItemRecord("c", difficulty=1 / 3, standard_error=1 / 7, provenance=Provenance.CALIBRATED),
        ItemRecord("d", Kind.MULTIPLE, "x", ("p", "q\nr", "s"), ("A", "C")),
    ],
)
def test_changing_the_topic_changes_nothing_else(store_items, open_editor, record):
    item = store_items(record)
    before = load_record(item)
    assert open_editor(item)(topic="New").status_code == 302
    assert load_record(item) == replace(before, topic="New")
    assert item.versions.count() == 1


def test_content_change_requires_difficulty_policy(item, open_editor):
    assert open_editor(item)(text="New").context["form"].has_error("holds", "required")
    assert item.versions.count() == 1


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("yes", (1, 0.1, "imported")), ("roughly", (1, None, "guessed")), ("no", (None, None))],
)
def test_difficulty_policy_is_applied(item, open_editor, policy, expected):
    open_editor(item)(text="New", holds=policy)
    record = load_record(item)
    assert (record.difficulty, record.standard_error, record.provenance)[
        : len(expected)
    ] == expected


def test_concurrent_content_edit_reports_conflict_with_diff(item, open_editor):
    first, second = open_editor(item), open_editor(item)
    first(text="First wording", topic="Theirs", holds="yes")
    response = second(text="Second wording", holds="yes")
    assert "<del>First</del><ins>Second</ins>" in response.text
    assert load_record(item).text == "First wording"
    second(
        text="Second wording", holds="yes", revision=response.context["form"]["revision"].value()
    )
    assert (load_record(item).text, load_record(item).topic) == ("Second wording", "Theirs")


def test_stale_form_preserves_concurrent_calibration_and_content(item, store_items, open_editor):
    save = open_editor(item)
    store_items(replace(load_record(item), text="Theirs", difficulty=2.0))
    assert save(topic="Mine").status_code == 302
    record = load_record(item)
    assert (record.text, record.difficulty, record.topic) == ("Theirs", 2.0, "Mine")


def test_concurrent_difficulty_edits_conflict(item, open_editor):
    first, second = open_editor(item), open_editor(item)
    first(difficulty="0")
    assert "<del>0.0, imported</del> <ins>9.0, imported</ins>" in second(difficulty="9").text


@pytest.mark.parametrize(("is_shared_update", "expected"), [(True, "New"), (False, "Old")])
def test_shared_passage_is_updated_on_request(store_items, open_editor, is_shared_update, expected):
    other = store_items(ItemRecord("p1", text="Who?", passage="Old", difficulty=1.0))
    item = store_items(ItemRecord("p2", text="Why?", passage="Old", enemies=("p1",)))
    open_editor(item)(passage="New", code="p3", whole_passage=is_shared_update, holds="roughly")
    assert load_record(other).passage == expected
    assert (load_record(other).provenance is Provenance.GUESSED) == is_shared_update
    assert load_record(other).enemies == ("p3",)


def test_versions_are_compared_and_restored(item, authenticated_client, open_editor):
    open_editor(item)(text="What is $80 + 2$?", answers="82", holds="yes")
    assert "<del>81</del><ins>82</ins>" in authenticated_client.get(item.get_absolute_url()).text
    open_editor(url=reverse("item-edit", args=[item.pk]) + "?version=1")(holds="yes")
    assert load_record(item).answers == ("81",)
    assert item.versions.filter(author__username="owner").count() == 3


def test_issued_item_keeps_booklet_content_and_cannot_be_deleted(
    booklet, authenticated_client, open_editor
):
    item, before = booklet.entries.first().version.item, load_booklet_records(booklet)
    assert open_editor(item)(text="New", code="renamed", holds="no").status_code == 302
    assert load_booklet_records(booklet) == before
    assert "Retire" in authenticated_client.post(reverse("item-delete", args=[item.pk])).text


def test_the_preview_saves_nothing_and_marks_a_trial_answer(bank, authenticated_client):
    form_data = {"kind": "number", "text": "<i>$x$", "answers": "0.5", "trial": "1/2"}
    url = reverse("item-new", args=[bank.pk])
    html = authenticated_client.post(
        url, form_data | {"status": "active"}, headers={"HX-Request": "true"}
    ).text
    assert "&lt;i&gt;<math" in html
    assert 'data-verdict="right"' in html
    assert bank.items.count() == 141


def test_image_is_stored_and_requires_alt_text(bank, authenticated_client, submit_new_item):
    def post_image(data):
        image_file = SimpleUploadedFile("dot.png", data)
        form_data = {"image": image_file, "description": "a [red] dot"}
        return authenticated_client.post(reverse("picture-new", args=[bank.pk]), form_data)

    response = post_image(b"words")
    assert response.context["upload_form"].has_error("__all__", "invalid_image")
    assert "dot.png" in response.text
    Image.new("RGB", (4, 4), "red").save(png := io.BytesIO(), "PNG")
    markdown = re.search('data-markdown="(.*)"', post_image(png.getvalue()).text)[1]
    name = bank.images.get().name
    form = submit_new_item(text=f"![]({name})").context["form"]
    assert form.has_error("text", "invalid_content")
    assert "square brackets" in form.errors["text"][0]
    page = authenticated_client.get(submit_new_item(text=markdown).url)
    assert 'alt="a [red] dot"' in page.text
    assert (
        authenticated_client.get(reverse("image", args=[bank.pk, name])).content == png.getvalue()
    )


def test_stale_form_preserves_concurrent_graded_calibration(graded_bank, owner, open_editor):
    item = graded_bank.items.get(code="H3")
    save = open_editor(item)
    calibrated = replace(
        load_record(item),
        thresholds=(-1.0, 0.0, 1.0),
        difficulty=0.0,
        discrimination=1.234,
        provenance=Provenance.CALIBRATED,
    )
    store_records(graded_bank, [calibrated], owner, "")
    assert save(topic="Other").status_code == 302
    assert load_record(item) == replace(calibrated, topic="Other")


@pytest.mark.parametrize(
    ("form_data", "expected"),
    [
        ({"provenance": "guessed"}, {"provenance": Provenance.GUESSED}),
        ({"discrimination": "2"}, {"discrimination": 2, "standard_error": None}),
    ],
)
def test_unedited_graded_parameter_is_not_rounded(
    graded_bank, owner, open_editor, form_data, expected
):
    item = graded_bank.items.get(code="H3")
    parameters = {
        "thresholds": (-1.125, 0.0, 1.125),
        "discrimination": 1.234,
        "standard_error": 0.1,
    }
    before = replace(load_record(item), difficulty=0.0, **parameters)
    store_records(graded_bank, [before], owner, "")
    assert open_editor(item)(**form_data).status_code == 302
    assert load_record(item) == replace(before, **expected)


@pytest.mark.parametrize(("policy", "threshold_count"), [("no", 0), ("roughly", 2)])
def test_rubric_can_shrink_if_thresholds_are_cleared_or_guessed(
    graded_bank, open_editor, policy, threshold_count
):
    item = graded_bank.items.get(code="H3")
    assert open_editor(item)(guide="No\nSome\nAll", holds=policy).status_code == 302
    assert len(load_record(item).thresholds) == threshold_count


@pytest.mark.parametrize(
    "content",
    [
        {"kind": Kind.NUMBER, "answers": ("3",), "tolerance": 3 * 0.1},
        {"kind": Kind.SINGLE, "answers": ("A",), "choices": ("    indented code", "a\r\nb")},
    ],
)
def test_topic_edit_preserves_imported_content(store_items, open_editor, content):
    before = ItemRecord("N", text="Which?", difficulty=1.0, **content)
    item = store_items(before)
    assert open_editor(item)(topic="Other").status_code == 302
    assert load_record(item) == replace(before, topic="Other")


def test_saving_deleted_item_offers_its_text_as_new_item(
    item, bank, open_editor, authenticated_client
):
    submit = open_editor(item)
    item.delete()
    page = submit(text="A long question", bank=bank.pk, provenance="calibrated")
    assert (page.status_code, page.context["form"].errors) == (409, {})
    new_item_url = reverse("item-new", args=[bank.pk])
    assert f'action="{new_item_url}"' in page.text
    assert not bank.items.filter(code="Q80").exists()
    authenticated_client.post(new_item_url, page.context["form"].data)
    record = load_record(bank.items.get(code="Q80"))
    assert (record.text, record.answers) == ("A long question", ("81",))
    assert (record.difficulty, record.provenance) == (approx(1, abs=0.011), Provenance.IMPORTED)


def test_conflict_shows_close_difficulties_as_different(item, open_editor):
    first_submit, second_submit = open_editor(item), open_editor(item)
    first_submit(difficulty="3.01")
    page = second_submit(difficulty="3.02")
    assert "<del>3.01, imported</del> <ins>3.02, imported</ins>" in page.text
