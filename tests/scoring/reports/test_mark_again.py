"""Every output flags a measure whose return has pending `recheck` positions."""

import csv
import io

import pytest
from django.urls import reverse

from btd_site.api.models import Token
from scoring.formats.people import Person
from scoring.reports.exports import export_sitting
from scoring.services.classes import create_class
from scoring.services.rescoring import adopt_edition, build_key_edition
from tests.support.errors import raises_input_error

NOTICE = "marked by a key that has been mended since"


@pytest.fixture
def flagged_sitting(make_sitting, booklet, owner):
    """Pupil 00 tried item 3, whose key was corrected. Pupil 01 did not."""
    sitting = make_sitting(booklet, [(1, 24, 12), (10, 33, 12)], month=3)
    adopt_edition(owner, build_key_edition(booklet, 3, "999"))
    return sitting


def get_tags(response):
    """Return the non-empty cell tags of the report's last table, by the row's first cell."""
    blocks = [block for section in response.context["report"].sections for block in section.blocks]
    table = [block for block in blocks if hasattr(block, "rows")][-1]
    tags = {row[0].text: [cell.tag for cell in row if cell.tag] for row in table.rows}
    return {label: row_tags for label, row_tags in tags.items() if row_tags}


def test_spreadsheet_note_lists_the_positions(flagged_sitting):
    text = export_sitting(flagged_sitting, "csv").data.decode("utf-8-sig")
    notes = [row["note"] for row in csv.DictReader(io.StringIO(text))]
    assert notes[:2] == ["mark again: 3", ""]


@pytest.mark.parametrize("format_name", ["canvas", "moodle"])
def test_gradebook_export_is_rejected_and_names_the_pupil(flagged_sitting, format_name):
    with raises_input_error("recheck_pending", ": Pupil 00."):
        export_sitting(flagged_sitting, format_name)


def test_parent_page_flags_current_and_previous_measure(
    authenticated_client, flagged_sitting, make_sitting, booklet, page_text, pdf_pages
):
    flagged_url, unflagged_url = (
        reverse("pupil", args=[pupil.pk]) for pupil in flagged_sitting.get_roster()[:2]
    )
    (page,) = pdf_pages(authenticated_client.post(flagged_url))
    assert "to be marked again" in page
    assert "may change" in page
    make_sitting(booklet, [(10, 33, 12)] * 2, month=6)
    assert "That test is to be marked again" in page_text(authenticated_client.get(flagged_url))
    assert "marked again" not in page_text(authenticated_client.get(unflagged_url))


def test_class_reports_tag_the_pupil(
    authenticated_client, flagged_sitting, make_sitting, booklet, page_text
):
    make_sitting(booklet, [(10, 33, 12)] * 2, month=6)
    for url in (
        reverse("sitting-report", args=[flagged_sitting.pk]),
        reverse("sitting-predict", args=[flagged_sitting.pk]),
        reverse("class-growth", args=[flagged_sitting.school_class_id]),
    ):
        response = authenticated_client.get(url)
        assert get_tags(response) == {"Pupil 00": ["mark again"]}, url
        assert f"1 sheet was {NOTICE}" in page_text(response), url


def test_pupil_history_tags_the_sitting(authenticated_client, flagged_sitting):
    response = authenticated_client.get(
        reverse("pupil-growth", args=[flagged_sitting.get_roster()[0].pk])
    )
    assert list(get_tags(response).values()) == [["mark again"]]


def test_comparison_tags_the_mean(
    authenticated_client, flagged_sitting, make_sitting, booklet, owner, page_text
):
    other_class = create_class(owner, "7C", [Person("Ada")])
    other_sitting = make_sitting(booklet, [(10, 33, 12)], group=other_class)
    url = reverse("sitting-compare", args=[other_sitting.pk], query={"with": flagged_sitting.pk})
    response = authenticated_client.get(url)
    assert NOTICE in page_text(response)
    assert [(label[:2], tags) for label, tags in get_tags(response).items()] == [
        ("7B", ["mark again"])
    ]


@pytest.mark.parametrize("collection", ["returns", "measures"])
def test_api_lists_the_positions(authenticated_client, flagged_sitting, owner, collection):
    headers = {"Authorization": f"Bearer {Token.issue_secret(owner, 'test')}"}
    rows = authenticated_client.get(f"/api/{collection}/", headers=headers).json()["results"]
    assert sorted(row["mark_again"] for row in rows) == [[], [3]]
