import csv
import io

import pytest
from django.urls import reverse
from python_calamine import CalamineWorkbook

from itembank.irt.scale import BRYTES_PER_LOGIT
from scoring.services.levels import set_levels


def request_export(client, sitting, format_name):
    return client.get(reverse("sitting-export", args=[sitting.pk]), {"format": format_name})


def read_export_rows(client, sitting, format_name):
    text = request_export(client, sitting, format_name).getvalue().decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text)))


def read_csv_records(client, sitting):
    header, *body = read_export_rows(client, sitting, "csv")
    return [dict(zip(header, row, strict=True)) for row in body]


def test_csv_distinguishes_measured_absent_and_missing_pupils(authenticated_client, sitting):
    first, *_, absent, missing = read_csv_records(authenticated_client, sitting)
    saved = sitting.returns.get(pupil__code="00")
    measure, sem = saved.ability * BRYTES_PER_LOGIT, saved.standard_error * BRYTES_PER_LOGIT
    assert (first["id"], first["easiest"], first["hardest"]) == ("00", "1", "24")
    assert float(first["measure_brytes"]) == pytest.approx(measure, abs=1e-4)
    assert float(first["low95_brytes"]) == pytest.approx(measure - 1.96 * sem, abs=1e-4)
    assert (absent["note"], absent["measure_brytes"]) == ("absent", "")
    assert (missing["note"], missing["score"]) == ("no return", "")


def test_extreme_score_has_note_and_open_interval(authenticated_client, make_sitting, booklet):
    row = read_csv_records(authenticated_client, make_sitting(booklet, [(1, 24, 24)]))[0]
    assert (row["note"], row["high95_brytes"]) == ("perfect score: a bound", "")
    assert row["low95_brytes"]


def test_csv_has_level_and_probability_above_each_cut(authenticated_client, sitting, bank):
    saved = sitting.returns.get(pupil__code="05")
    set_levels(bank, [("High", saved.ability + saved.standard_error), ("Met", saved.ability)])
    lowest, *_, row = read_csv_records(authenticated_client, sitting)[:6]
    assert (lowest["level"], row["level"]) == ("Working towards Met", "Met")
    assert float(row["chance_above Met"]) == 0.5
    assert float(row["chance_above High"]) == 0.1587


def test_xlsx_agrees_with_csv_and_keeps_text_as_text(authenticated_client, sitting):
    sitting.school_class.pupils.filter(code="00").update(name="=1+1")
    file = io.BytesIO(request_export(authenticated_client, sitting, "xlsx").getvalue())
    workbook = CalamineWorkbook.from_filelike(file)
    row, csv_rows = (
        workbook.get_sheet_by_name("Pupils", load_merged_cells=False).to_python()[1],
        read_export_rows(authenticated_client, sitting, "csv"),
    )
    assert row[:4] == ["00", "=1+1", "", float(csv_rows[1][3])]
    assert csv_rows[1][1] == "'=1+1"
    assert (
        dict(workbook.get_sheet_by_name("Summary", load_merged_cells=False).to_python())[
            "pupils measured"
        ]
        == 10
    )


def test_canvas_export_has_required_columns_shifted_measure_and_absence_code(
    authenticated_client, sitting
):
    sitting.booklet.title = "Final Score"
    sitting.booklet.save()
    header, points, first, *_, absent, missing = read_export_rows(
        authenticated_client, sitting, "canvas"
    )
    assert header[:5] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    assert header[5] == "Final-Score 2026-01-15 (brytes, origin 50)"
    assert points == ["Points Possible", "", "", "", "", "100"]
    grade = 50 + sitting.returns.get(pupil__code="00").ability * BRYTES_PER_LOGIT
    assert first == ["Pupil 00", "", "00", "", "7B", f"{grade:.1f}"]
    assert (absent[5], missing[5]) == ("EX", "")


def test_moodle_matches_on_ids_or_emails_and_names_pupils_with_neither(
    authenticated_client, sitting
):
    table = read_export_rows(authenticated_client, sitting, "moodle")
    assert (table[0][0], table[1][0], table[-1]) == ("ID number", "00", ["11", ""])
    pupils = sitting.school_class.pupils
    pupils.filter(code="03").update(code="")
    assert (
        "Still missing: Pupil 03." in request_export(authenticated_client, sitting, "moodle").text
    )
    for pupil in pupils.all():
        pupils.filter(pk=pupil.pk).update(email=f"{pupil.pk}@school.example")
    assert read_export_rows(authenticated_client, sitting, "moodle")[0][0] == "Email address"


@pytest.mark.parametrize("format_name", ["csv", "xlsx", "canvas", "moodle"])
def test_a_sitting_without_returns_exports(
    authenticated_client, make_sitting, booklet, format_name
):
    assert (
        request_export(authenticated_client, make_sitting(booklet, []), format_name).status_code
        == 200
    )


def test_unknown_format_error_lists_formats(authenticated_client, sitting):
    response = request_export(authenticated_client, sitting, "doc")
    assert response.status_code == 400
    assert response.context["error"].code == "unknown_format"
    assert "csv, xlsx" in response.text
