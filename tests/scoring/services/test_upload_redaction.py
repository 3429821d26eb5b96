"""Erasing a pupil removes only that pupil's rows from uploads that are not saved yet."""

import io
from datetime import date

import pytest
import xlsxwriter
from django.urls import reverse

from btd_site.core.files import UserFile
from btd_site.core.models import StoredFile
from btd_site.core.tables.reading import read_table
from btd_site.core.tables.writing import encode_xlsx
from scoring.models import Pupil
from scoring.services.privacy import erase_pupil
from scoring.services.uploads import preview_upload

HEADER = ["name", "score"]


@pytest.fixture
def pupil(school_class):
    Pupil.objects.filter(code="03").update(name="Zoë Example")
    return Pupil.objects.get(code="03")


@pytest.mark.parametrize(
    "data",
    [
        "Scores of Zoë Example\nname;score\nPupil 01;7\nExample, Zoe;8\nPupil 02;9".encode(
            "utf-16"
        ),
        b"id,score\n01,7\n3,8\n02,9",
        encode_xlsx(
            {
                "First": [HEADER, ["Zoë Example", 8], ["Pupil 01", 7]],
                "Second": [HEADER, ["Pupil 02", 9]],
                "Zoë Example": [["Zoë Example needs more time"]],
            }
        ),
    ],
    ids=["name", "id", "workbook"],
)
def test_colleague_saves_the_other_rows(
    colleague_client, owner, pupil, make_sitting, fixed_booklet, data
):
    sitting = make_sitting(fixed_booklet, [])
    sitting.school_class.teachers.add(colleague_client.user)
    stored = StoredFile.store_file(colleague_client.user, UserFile("Zoë Example.csv", data))
    url = reverse("sitting-upload-preview", args=[sitting.pk, stored.pk])
    before = preview_upload(sitting, stored.file)
    erase_pupil(owner, pupil)
    stored.refresh_from_db()
    assert preview_upload(sitting, stored.file).lines == [
        line
        for line in before.lines
        if line.pupil in set(sitting.get_roster().values_list("pk", flat=True))
    ]
    assert "Example" not in colleague_client.get(url).text
    assert b"Example" not in stored.file.data
    colleague_client.post(url, {"fingerprint": before.fingerprint, "add_unknown": "on"})
    assert dict(sitting.returns.values_list("pupil__code", "score")) == {"01": 7, "02": 9}


def test_namesake_with_another_id_keeps_the_row(owner, pupil):
    Pupil.objects.filter(code="04").update(name=pupil.name)
    data = "id,name,score\n03,Zoë Example,8\n04,Zoë Example,9\n,Zoë Example,7".encode()
    StoredFile.store_file(owner, UserFile("returns.csv", data))
    erase_pupil(owner, pupil)
    assert read_table(StoredFile.objects.get().file, HEADER).cells == ["04", "Zoë Example", "9"]


def test_date_cell_is_still_reported_after_redaction(owner, pupil):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"default_date_format": "d-mmm"}) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate([HEADER, [pupil.name, 1], ["Pupil 01", date(2026, 3, 4)]]):
            sheet.write_row(index, 0, row)
    StoredFile.store_file(owner, UserFile("returns.xlsx", output.getvalue()))
    erase_pupil(owner, pupil)
    (error,) = read_table(StoredFile.objects.get().file, HEADER).find_date_errors(1)
    assert "row 3" in error


def test_bank_export_is_unchanged(owner, pupil):
    file = UserFile("bank.csv", "item,text\nQ1,How old is Zoë Example?".encode())
    StoredFile.store_file(owner, file, designers_only=True)
    erase_pupil(owner, pupil)
    assert StoredFile.objects.get().file == file
