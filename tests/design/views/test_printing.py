import hashlib
import io
import zipfile
from dataclasses import replace

import pytest
from django.urls import reverse
from django.utils.translation import get_language
from pypdf import PdfReader

from design.services.booklets import issue_booklet
from design.services.documents import DocumentType, build_printable
from itembank.records import ItemRecord
from itembank.services.item_store import load_records, store_images, store_records
from tests.design.printing.samples import build_raster_image


def get_document(client, booklet, document, **layout):
    return client.get(reverse("booklet-pdf", args=[booklet.pk, document]), layout)


def read_pages(response):
    return PdfReader(io.BytesIO(response.getvalue())).pages


def extract_text(response):
    return " ".join(" ".join(page.extract_text() for page in read_pages(response)).split())


def issue_single_item(record, template, owner):
    store_records(template.bank, [record], owner, "For tests")
    item = template.bank.items.get(code=record.code)
    return issue_booklet(template.bank, [item.pk], template.plan, "One item", owner)


@pytest.mark.parametrize(
    "document", [document for document in DocumentType if document is not DocumentType.KIT]
)
def test_document_download_is_scoped_to_workspace(
    authenticated_client, outsider_client, fixed_booklet, document
):
    response = get_document(authenticated_client, fixed_booklet, document)
    assert response["Content-Type"] == "application/pdf"
    assert fixed_booklet.code in extract_text(response)
    assert get_document(outsider_client, fixed_booklet, document).status_code == 404


def test_kit_is_zip_of_four_pdfs(authenticated_client, booklet):
    kit = zipfile.ZipFile(io.BytesIO(get_document(authenticated_client, booklet, "kit").getvalue()))
    assert len([name for name in kit.namelist() if name.endswith(".pdf")]) == 4
    assert get_document(authenticated_client, booklet, "other").status_code == 404


def test_layout_is_applied_and_paper_size_persists(authenticated_client, fixed_booklet):
    layout = {"paper": "letter", "write_in": "on", "school": "Hillside"}
    response = get_document(
        authenticated_client, fixed_booklet, "booklet", instructions="a\r\n" * 300, **layout
    )
    text = extract_text(response)
    assert "Hillside" in text
    assert "Write your answers in this booklet" in text
    assert (
        read_pages(get_document(authenticated_client, fixed_booklet, "key", **layout))[
            0
        ].mediabox.width
        == 612
    )
    page = authenticated_client.get(reverse("print-kit", args=[fixed_booklet.pk]))
    assert 'value="letter" checked' in page.text


def test_bank_edits_do_not_change_booklet_pdf(authenticated_client, owner, fixed_booklet):
    edited = [
        replace(item, text="Changed") for item in load_records(fixed_booklet.bank.items.all())
    ]
    store_records(fixed_booklet.bank, edited, owner, "For tests")
    assert "Changed" not in extract_text(
        get_document(authenticated_client, fixed_booklet, "booklet")
    )


def test_reprint_returns_stored_file(authenticated_client, fixed_booklet):
    get_document(authenticated_client, fixed_booklet, "key")
    assert fixed_booklet.files.update(data=b"kept") == 1
    assert get_document(authenticated_client, fixed_booklet, "key").getvalue() == b"kept"


def test_a_file_stored_by_release_0_1_0_keeps_its_cache_key(authenticated_client, fixed_booklet):
    inputs = (
        '[{"paper": "letter", "write_in": false, "columns": 2, "large_print": false, '
        '"saddle_stitch": true, "school": "Hill", "instructions": "Go"}, '
        f'"{get_language()}", "{fixed_booklet.title}", 1, {{"unit": "bryte", "origin": 0.0}}]'
    )
    digest = hashlib.sha256(inputs.encode()).hexdigest()
    fixed_booklet.files.create(variant=f"key/{digest}", data=b"stored")
    query = {"paper": "letter", "columns": 2, "saddle_stitch": "on", "school": "Hill"}
    assert (
        get_document(
            authenticated_client, fixed_booklet, "key", instructions="Go", **query
        ).getvalue()
        == b"stored"
    )


def test_new_edition_or_unit_invalidates_key_and_tables(authenticated_client, fixed_booklet):
    assert "brytes" in extract_text(
        get_document(authenticated_client, fixed_booklet, "scoring-tables")
    )
    assert "mended" not in extract_text(get_document(authenticated_client, fixed_booklet, "key"))
    fixed_booklet.bank.unit = "logit"
    fixed_booklet.bank.save()
    assert "logits" in extract_text(
        get_document(authenticated_client, fixed_booklet, "scoring-tables")
    )
    get_document(authenticated_client, fixed_booklet, "key")
    edition = fixed_booklet.edition
    edition.pk, edition.number = None, 2
    edition.keys[0]["answers"] = ["mended"]
    edition.save()
    assert "mended" in extract_text(get_document(authenticated_client, fixed_booklet, "key"))


def test_only_referenced_images_are_loaded(owner, fixed_booklet):
    store_images(
        fixed_booklet.bank, {name: build_raster_image("PNG", (9, 9)) for name in ("a.png", "b.png")}
    )
    record = ItemRecord("P", text="![a dot](a.png)", difficulty=0.0)
    assert list(build_printable(issue_single_item(record, fixed_booklet, owner)).images) == [
        "a.png"
    ]


def test_page_overflow_names_item_and_preserves_form_values(
    authenticated_client, owner, fixed_booklet
):
    tall = issue_single_item(
        ItemRecord("Tall", text="line\n" * 35, difficulty=0.0), fixed_booklet, owner
    )
    assert get_document(authenticated_client, tall, "booklet").status_code == 200
    response = get_document(
        authenticated_client, tall, "kit", large_print="on", school="Hill <side>"
    )
    assert response.status_code == 400
    assert "Item Tall (question 1) is taller than a page" in response.text
    assert 'value="Hill &lt;side&gt;"' in response.text
    assert 'name="large_print" checked' in response.text


@pytest.mark.parametrize("layout", [{"paper": "a3"}, {"columns": "9"}, {"instructions": "a" * 601}])
def test_invalid_layout_is_rejected(authenticated_client, fixed_booklet, layout):
    assert get_document(authenticated_client, fixed_booklet, "booklet", **layout).status_code == 400
