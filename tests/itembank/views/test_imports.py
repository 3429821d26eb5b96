import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils.html import escape
from pytest import approx

from btd_site.api.models import Token
from btd_site.core.models import AuditLogEntry, Job, StoredFile
from btd_site.core.tables.writing import encode_xlsx
from itembank.formats.registry import EXPORT_FORMATS
from itembank.formats.spreadsheet.columns import ROLES
from itembank.forms.imports import ROLE_NAMES
from itembank.models import Bank, Upload
from itembank.services.item_store import load_records

SHEET = "item,text,answer,difficulty_logits\na,One?,1,-1\nb,Two?,2,\n"


def upload_file(client, data, name="my_sums.csv", bank=None):
    url = reverse("bank-import", args=[bank.pk]) if bank else reverse("bank-import-new")
    file = SimpleUploadedFile(name, data.encode() if isinstance(data, str) else data)
    return client.post(url, {"file": file}, follow=True)


def submit_preview(client, page, **changes):
    """Submit the preview's form as a browser would."""
    values = {field.name: field.value() or "" for field in page.context["form"]}
    return client.post(page.request["PATH_INFO"], values | changes, follow=True)


def load_bank_records(bank):
    return load_records(bank.items.order_by("pk"))


def test_import_requires_confirmation_and_is_idempotent(authenticated_client):
    page = upload_file(authenticated_client, SHEET)
    assert "Import 2 items" in page.text
    assert not Bank.objects.exists()
    for _ in range(2):
        assert "is imported" in submit_preview(authenticated_client, page, confirm="").text
    bank = Bank.objects.get()
    assert bank.name == "my sums"
    assert [(record.code, record.difficulty) for record in load_bank_records(bank)] == [
        ("a", -1),
        ("b", None),
    ]
    assert AuditLogEntry.objects.count() == 1


def test_missing_unit_is_required_and_previewed_before_import(authenticated_client):
    page = upload_file(authenticated_client, "item,difficulty\na,5\n")
    assert "What unit" in page.text
    assert "checked" not in str(page.context["form"]["unit"])
    submit_preview(authenticated_client, page, confirm="")
    page = submit_preview(authenticated_client, page, unit="bryte", confirm="")
    assert not Bank.objects.exists()
    submit_preview(authenticated_client, page, confirm="")
    assert load_bank_records(Bank.objects.get())[0].difficulty == approx(1.0986, abs=1e-4)  # ln 3


def test_unknown_headers_are_mapped(authenticated_client):
    page = upload_file(authenticated_client, "Frage;Lösung;Notiz\nEins?;1;<script>x\nZwei?;2;y\n")
    assert 'name="confirm"' not in page.text
    assert "<script>x" not in page.text
    page = submit_preview(authenticated_client, page, column0="text", column1="answer")
    assert "The column “Notiz”" in page.text
    submit_preview(authenticated_client, page, confirm="")
    actual = [(record.text, record.answers) for record in load_bank_records(Bank.objects.get())]
    assert actual == [("Eins?", ("1",)), ("Zwei?", ("2",))]


def test_invalid_row_aborts_import(authenticated_client, bank):
    before = load_bank_records(bank)
    page = upload_file(authenticated_client, "item,difficulty_logits\nQ1,1\nQ2,hard\n", bank=bank)
    assert "row 3" in page.text
    submit_preview(authenticated_client, page, confirm="")
    assert load_bank_records(bank) == before


def test_reupload_can_update_bank_with_same_name(authenticated_client):
    submit_preview(authenticated_client, upload_file(authenticated_client, SHEET), confirm="")
    page = submit_preview(
        authenticated_client,
        upload_file(authenticated_client, SHEET.replace("Two?", "Three?")),
        update="",
    )
    assert "Import 1 item<" in page.text
    submit_preview(authenticated_client, page, confirm="")
    assert [record.text for record in load_bank_records(Bank.objects.get())] == ["One?", "Three?"]


def test_difficulties_are_joined_by_id_and_unmatched_ids_are_listed(authenticated_client, bank):
    page = upload_file(authenticated_client, "item,difficulty_logits\nQ1,3\nstray,1\n", bank=bank)
    assert "match no item: stray" in page.text
    submit_preview(authenticated_client, page, confirm="")
    actual = load_bank_records(bank)
    assert (len(actual), actual[1].difficulty, actual[1].text) == (141, 3, "What is $1 + 1$?")


def test_a_large_file_is_read_and_imported_by_jobs(authenticated_client, run_jobs, monkeypatch):
    monkeypatch.setattr("itembank.services.uploads.MAX_SYNC_BYTES", 10)
    job_url = upload_file(authenticated_client, SHEET).request["PATH_INFO"]
    run_jobs()
    submit_preview(authenticated_client, authenticated_client.get(job_url, follow=True), confirm="")
    assert not Bank.objects.exists()
    run_jobs()
    Job.objects.update(state="waiting", attempts=0)  # as after a crash
    run_jobs()
    assert "is imported" in authenticated_client.get(job_url, follow=True).text
    assert Bank.objects.get().items.count() == 2


def test_zip_bomb_is_not_stored(authenticated_client, monkeypatch):
    monkeypatch.setattr("btd_site.core.files.MAX_UNZIPPED_BYTES", 1000)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("imsmanifest.xml", " " * 2000)
    form = upload_file(authenticated_client, buffer.getvalue(), "quiz.zip").context["form"]
    assert form.has_error("__all__", "file_too_large")
    assert not StoredFile.objects.exists()


def test_only_the_uploader_sees_an_upload_and_teachers_cannot_import(
    authenticated_client, outsider_client, bank, make_user
):
    upload_file(authenticated_client, SHEET, bank=bank)
    preview = Upload.objects.get().get_absolute_url()
    for url in (
        preview,
        *(reverse(name, args=[bank.pk]) for name in ("bank-import", "bank-export")),
    ):
        assert outsider_client.post(url).status_code == 404
    outsider_client.force_login(make_user("designer", bank.workspace, "designer"))
    assert outsider_client.get(preview).status_code == 404
    outsider_client.force_login(make_user("teacher", bank.workspace, "teacher"))
    assert upload_file(outsider_client, SHEET, bank=bank).status_code == 403


@pytest.mark.parametrize(
    ("name", "item_count", "uncalibrated_count"), [("gsed", 139, 1), ("timss", 174, 0)]
)
def test_published_banks(
    authenticated_client, shared_directory, name, item_count, uncalibrated_count
):
    data = (shared_directory / f"reference/banks/{name}_{item_count}.csv").read_bytes()
    submit_preview(authenticated_client, upload_file(authenticated_client, data), confirm="")
    items = Bank.objects.get().items.filter(status="active")
    assert (items.count(), items.filter(parameters=None).count()) == (
        item_count,
        uncalibrated_count,
    )


def test_the_example_file_imports(authenticated_client):
    example = authenticated_client.get(reverse("bank-example")).getvalue()
    assert "Import 3 items" in upload_file(authenticated_client, example).text


@pytest.mark.parametrize("as_job", [False, True])
@pytest.mark.parametrize("name", EXPORT_FORMATS)
def test_an_export_imported_again_changes_nothing(
    authenticated_client, bank, name, as_job, run_jobs, monkeypatch
):
    monkeypatch.setattr("itembank.views.exports.MAX_SYNC_ITEMS", 0 if as_job else 500)
    bank.items.filter(code__regex="Q...?").delete()
    options = {"format": name, "unit": "bryte"}
    url = authenticated_client.post(reverse("bank-export", args=[bank.pk]), options).url
    run_jobs()
    response = authenticated_client.get(Job.objects.get().result_url if as_job else url)
    if name.startswith("winsteps"):
        assert "holds only ids and difficulties" in response.text
        response = authenticated_client.get(response.context["file"].get_absolute_url())
    page = upload_file(
        authenticated_client, response.getvalue(), "Sums" + EXPORT_FORMATS[name], bank
    )
    assert page.context["preview"]["unchanged"] == page.context["preview"]["count"] == 10


def test_rescaled_winsteps_measures_are_converted_to_logits(authenticated_client):
    page = upload_file(
        authenticated_client, ";ENTRY MEASURE ST MODLSE NAME\n     1   65.00  1   2.00 a", "if.txt"
    )
    page = submit_preview(authenticated_client, page, unit="own", per_logit="0")
    assert page.context["preview"]["code"] == "invalid_scale"
    assert escape(page.context["preview"]["problem"]) in page.text
    submit_preview(
        authenticated_client,
        submit_preview(authenticated_client, page, zero="50", per_logit="10"),
        confirm="",
    )
    (item,) = load_bank_records(Bank.objects.get())
    assert (item.difficulty, item.standard_error) == (1.5, 0.2)


GRADED = "item,text,a,b1,b2,guide_0,guide_1,guide_2\ng,Explain.,1.5,-1,0.3333,None,Some,All\n"


@pytest.mark.parametrize("name", ["bank", "csv", "xlsx", "moodle", "gift", "qti"])
def test_graded_import_requires_link_and_round_trips(authenticated_client, name):
    page = upload_file(authenticated_client, GRADED)
    assert 'name="confirm"' not in page.text
    submit_preview(
        authenticated_client, submit_preview(authenticated_client, page, link="normal"), confirm=""
    )
    bank = Bank.objects.get()
    assert load_bank_records(bank)[0].thresholds == (-1, 0.3333)
    export = authenticated_client.post(
        reverse("bank-export", args=[bank.pk]), {"format": name}, follow=True
    )
    file = export.getvalue(), "Copy" + EXPORT_FORMATS[name]
    submit_preview(authenticated_client, upload_file(authenticated_client, *file), confirm="")
    copy = Bank.objects.get(name="Copy")
    assert (copy.model, copy.link, load_bank_records(copy)) == (
        "graded",
        "normal",
        load_bank_records(bank),
    )
    assert upload_file(authenticated_client, *file, bank).context["preview"]["unchanged"] == 1
    assert upload_file(authenticated_client, GRADED, bank=bank).context["preview"]["unchanged"] == 1


def test_preview_rejects_graded_items_for_rasch_bank(authenticated_client, bank):
    page = upload_file(authenticated_client, GRADED, bank=bank)
    assert page.context["preview"]["code"] == "model_mismatch"
    assert escape(page.context["preview"]["problem"]) in page.text


def test_every_column_role_has_label():
    assert set(ROLE_NAMES) == {*ROLES, ""}


def test_a_bank_that_changed_since_the_preview_is_previewed_again(authenticated_client, bank):
    page = upload_file(authenticated_client, SHEET, bank=bank)
    bank.invalidate_caches()
    page = submit_preview(authenticated_client, page, confirm="")
    assert ("The preview has changed" in page.text, bank.items.count()) == (True, 141)
    submit_preview(authenticated_client, page, confirm="")
    assert bank.items.count() == 143


def test_a_nul_in_a_workbook_is_not_stored(authenticated_client):
    data = encode_xlsx({"Bank": [["item", "text"], ["a", "One\0?"]]})
    submit_preview(
        authenticated_client, upload_file(authenticated_client, data, "sums.xlsx"), confirm=""
    )
    assert load_bank_records(Bank.objects.get())[0].text == "One?"


def test_unreadable_document_links_to_worksheet_page(authenticated_client, bank):
    paste = reverse("bank-worksheet", args=[bank.pk])
    assert paste in upload_file(authenticated_client, b"%PDF-1.7\n\x00\xff", "Sums.PDF", bank).text
    assert paste not in upload_file(authenticated_client, SHEET, "sums.txt", bank).text


def test_import_without_difficulties_links_to_guess_page(authenticated_client):
    response = submit_preview(
        authenticated_client,
        upload_file(authenticated_client, "text,answer\nOne?,1\nTwo?,2\n"),
        confirm="",
    )
    assert reverse("bank-guesses", args=[Bank.objects.get().pk]) in response.text


@pytest.mark.parametrize("header", ["Question,Question,Answer", "#,,Answer", ",,Answer"])
def test_duplicate_headers_can_have_different_roles(authenticated_client, header):
    page = upload_file(
        authenticated_client, f"{header}\n7,One?,1\n8,Two?,2\n".replace("Answer", "Answer,Topic")
    )
    page = submit_preview(
        authenticated_client, page, column0="item", column1="text", column2="answer"
    )
    submit_preview(authenticated_client, page, confirm="")
    actual = [(record.code, record.text) for record in load_bank_records(Bank.objects.get())]
    assert actual == [("7", "One?"), ("8", "Two?")]


@pytest.mark.parametrize(
    "sheet",
    [
        "text,answer,tolerance\nOne?,1,1e305",
        "item,difficulty_logits,se_logits\na,1,1e305",
        "item,difficulty_logits,provenance,guide_0,guide_1,guide_2\na,40,guessed,No,Some,All",
    ],
)
def test_preview_rejects_out_of_range_values(authenticated_client, sheet):
    assert upload_file(authenticated_client, sheet).context["preview"]["problem"]


def test_preview_lists_every_change_with_erasures_first(authenticated_client, bank):
    rows = [f"Q{n},What is ${n} + 1$?,New topic" for n in range(60)]
    page = upload_file(
        authenticated_client, "\n".join(["item,text,topic", *rows, "Q99,,Number"]), bank=bank
    )
    assert page.context["erasures"] == [("The question", ["Q99"])]
    assert "<del>What is $99 + 1$?</del>" in page.text
    second_page = authenticated_client.get(page.request["PATH_INFO"], {"page": 2})
    codes = [edit["code"] for part in (page, second_page) for edit in part.context["edits"]]
    assert codes == ["Q99", *(f"Q{n}" for n in range(60))]


def test_preview_shows_old_and_new_difficulty_of_each_item(authenticated_client, bank):
    rows = [f"Q{n},0" for n in range(69, 82)]
    page = upload_file(
        authenticated_client, "\n".join(["item,difficulty_logits", *rows]), bank=bank
    )
    assert "<del>5.0 ± 0.5, imported</del> <ins>0.0, imported</ins>" in page.text  # Q81


def test_api_preview_names_changed_and_erased_fields(authenticated_client, bank, owner):
    file = SimpleUploadedFile("a.csv", b"item,text,difficulty_logits\nQ1,,-6.9\nQ2,Why?,1\nN,New,")
    response = authenticated_client.post(
        f"/api/banks/{bank.pk}/import/",
        {"file": file, "preview": "true"},
        headers={"Authorization": f"Bearer {Token.issue_secret(owner, 'tests')}"},
    )
    assert response.json()["edits"] == [
        {"code": "Q1", "changed": ["text"], "erased": ["text"]},
        {"code": "Q2", "changed": ["text", "difficulty_logits", "se_logits"], "erased": []},
    ]
