"""Each result must reach the pupil that the teacher meant."""

import re
from datetime import date

import pytest
from django.urls import reverse

from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.reports.exports import export_sitting
from scoring.services.answer_sheets import build_named_pupils
from scoring.services.classes import create_class
from scoring.services.returns import save_returns
from scoring.services.sittings import create_sitting
from scoring.services.uploads import preview_upload

REGISTER = ["Pupil Z", "Pupil M", "Pupil A", "Pupil M"]
EXPECTED_LABELS = ["Pupil Z", "Pupil M (1)", "Pupil A", "Pupil M (2)"]


@pytest.fixture
def sitting(owner, fixed_booklet):
    group = create_class(owner, "5G", [Person(name) for name in REGISTER])
    return create_sitting(group, fixed_booklet, date(2026, 1, 5))


def test_the_grid_and_the_sheets_keep_the_lists_order(authenticated_client, owner, sitting):
    page = authenticated_client.get(sitting.get_absolute_url()).text
    assert re.findall(r'aria-label="Number right: (.*?)"', page) == EXPECTED_LABELS
    assert [pupil.name for pupil in build_named_pupils(owner, sitting, "")] == EXPECTED_LABELS


def test_reports_disambiguate_namesakes(authenticated_client, owner, sitting, pdf_pages, page_text):
    pupils = sitting.get_roster().values_list("pk", flat=True)
    save_returns(sitting, {pk: Observation(1, 20, 5 + n) for n, pk in enumerate(pupils)}, owner)
    url = f"/sittings/{sitting.pk}/report/"
    pages = pdf_pages(authenticated_client.post(url, {"print": "pupils", "paper": "a4"}))
    assert [page.split(" Short sums")[0] for page in pages] == sorted(EXPECTED_LABELS)
    assert "Pupil M (2)" in page_text(authenticated_client.get(url))


def test_grid_mode_is_inferred_from_first_return(authenticated_client, owner, sitting):
    observation = Observation.from_item_scores(1, [1] * 9 + [0] * 11)
    save_returns(sitting, {sitting.get_roster()[0].pk: observation}, owner)
    assert authenticated_client.get(sitting.get_absolute_url()).context["mode"] == "marks"


def test_the_next_booklet_is_offered_to_the_same_class(authenticated_client, sitting, booklet):
    def get_class_field(requested):
        return authenticated_client.get(f"/sittings/new/?booklet={requested.pk}").context["form"][
            "school_class"
        ]

    assert get_class_field(booklet).value() == sitting.school_class_id
    assert get_class_field(sitting.booklet).value() is None  # they have sat this one
    assert (
        "Results of 5G"
        in authenticated_client.get(f"/booklets/{sitting.booklet_id}/sittings/").text
    )


def test_name_with_missing_glyphs_does_not_fail_printing(
    authenticated_client, owner, sitting, pdf_pages
):
    sitting.school_class.pupils.filter(name="Pupil Z").update(name="Pupil ሰላም")
    pupils = sitting.get_roster().values_list("pk", flat=True)
    save_returns(sitting, dict.fromkeys(pupils, Observation(1, 20, 9)), owner)
    for page, report_kind in (("report", "pupils"), ("report", "class"), ("sheets", "")):
        printed = authenticated_client.post(
            f"/sittings/{sitting.pk}/{page}/", {"print": report_kind, "paper": "a4"}
        )
        assert "Pupil □□□" in " ".join(pdf_pages(printed))


def test_answers_between_commas_and_a_score_out_of_the_total_are_read(
    authenticated_client, sitting
):
    first, second = (
        f"/sittings/{sitting.pk}/returns/{pupil.pk}/" for pupil in sitting.get_roster()[:2]
    )
    keys = [f"{key['answers'][0]}.0" for key in sitting.booklet.edition.keys]
    raw_answers = ", ".join([*keys[:18], "x", "9999"])
    authenticated_client.post(
        f"{first}save/", {"mode": "answers", "items": raw_answers, "revision": 0}
    )
    authenticated_client.post(f"{second}save/", {"mode": "totals", "score": "12/20", "revision": 0})
    assert sorted(sitting.returns.values_list("score", flat=True)) == [12, 18]
    assert authenticated_client.get(first).context["result"].wrong_answers == [
        (20, "9999", keys[19][:-2])
    ]


def test_an_uploaded_row_can_be_given_to_the_right_namesake(authenticated_client, sitting):
    pasted = {"pasted": "name,score\nPupil M,9"}
    response = authenticated_client.post(f"/sittings/{sitting.pk}/upload/", pasted, follow=True)
    assert [label for _pk, label in response.context["form"].fields["row-2"].choices][
        1:
    ] == EXPECTED_LABELS


def test_namesakes_are_numbered_in_exports_and_the_absent_list(
    authenticated_client, owner, sitting, page_text
):
    save_returns(sitting, {sitting.get_roster()[0].pk: Observation(1, 20, 5)}, owner)
    for layout in ("csv", "canvas"):
        text = export_sitting(sitting, layout).data.decode()
        assert re.findall(r"Pupil \w(?: \(\d\))?", text) == EXPECTED_LABELS
    report = page_text(authenticated_client.get(reverse("sitting-report", args=[sitting.pk])))
    assert "not entered: Pupil A, Pupil M (1), Pupil M (2)" in report.replace(" and ", ", ")


def test_export_round_trips_namesakes(owner, sitting):
    pupils = list(sitting.get_roster().values_list("pk", flat=True))
    save_returns(sitting, {pk: Observation(1, 20, 5 + n) for n, pk in enumerate(pupils)}, owner)
    lines = preview_upload(sitting, export_sitting(sitting, "csv")).lines
    assert [(line.pupil, line.effect) for line in lines] == [(pk, "same") for pk in pupils]


def test_key_correction_preview_disambiguates_namesakes(
    authenticated_client, owner, sitting, page_text
):
    save_returns(sitting, {sitting.get_roster()[3].pk: Observation(1, 20, 5)}, owner)
    url = reverse("booklet-editions", args=[sitting.booklet_id])
    assert "Pupil M (2)" in page_text(authenticated_client.get(url, {"position": 1, "key": "999"}))


@pytest.mark.parametrize("site", ["http://localhost:8000", "http://127.0.0.2", "http://[::1]:80"])
def test_qr_code_is_omitted_for_loopback_site_url(
    authenticated_client, owner, sitting, settings, site
):
    url = reverse("sitting-sheets", args=[sitting.pk])
    settings.SITE_URL = site
    assert not any(pupil.url for pupil in build_named_pupils(owner, sitting, site))
    assert "no QR code" in authenticated_client.get(url).text

    settings.SITE_URL = site = "https://tests.example.org"
    assert all(pupil.url.startswith(site) for pupil in build_named_pupils(owner, sitting, site))
    assert "A QR code that opens" in authenticated_client.get(url).text
