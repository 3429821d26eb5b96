import re
from dataclasses import replace

import pytest
from django.urls import reverse

from itembank.records import Provenance
from itembank.services.item_store import load_records, store_records
from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.services.classes import create_class
from scoring.services.rescoring import adopt_edition, build_difficulty_edition

REVISION_NOTICE = "difficulties have been revised"


def test_pdfs_warn_of_revised_difficulties_until_rescoring(
    authenticated_client, owner, bank, make_sitting, fixed_booklet, make_booklet, pdf_pages
):
    make_sitting(fixed_booklet, [(1, 20, 8)] * 3)
    revised_records = [
        replace(record, difficulty=record.difficulty + 0.5)
        for record in load_records(bank.items.all())
    ]
    store_records(bank, revised_records, owner, "Revised")
    bank.refresh_from_db()
    later = make_sitting(make_booklet("Summer", sd=1.0, length=20), [(1, 20, 12)] * 3, month=6)
    pupil = later.returns.first().pupil_id
    urls = [reverse(name, args=[pupil]) for name in ("pupil", "pupil-growth")]
    urls.append(reverse("class-growth", args=[later.school_class_id]))

    def render_pdfs():
        return [pdf_pages(authenticated_client.post(url)) for url in urls]

    before = render_pdfs()
    assert [REVISION_NOTICE in pages[0] for pages in before] == [True] * 3
    assert len(before[0]) == 1
    adopt_edition(owner, build_difficulty_edition(fixed_booklet))
    assert REVISION_NOTICE not in str(render_pdfs())


@pytest.fixture
def notice_url(owner, bank, make_sitting, fixed_booklet):
    """Items 1, 2 and 20 are guessed. Both returns have item 1 right and item 20 wrong."""
    codes = [entry.code for entry in fixed_booklet.entries.filter(position__in=(1, 2, 20))]
    records = load_records(bank.items.filter(code__in=codes))
    guesses = [
        replace(record, provenance=Provenance.GUESSED, standard_error=None) for record in records
    ]
    store_records(bank, guesses, owner, "Guessed")
    fixed_booklet.editions.update(provisional=True)
    make_sitting(
        fixed_booklet, [Observation.from_item_scores(1, [1, n, *[1] * 17, 0]) for n in (0, 1)]
    )
    return reverse("booklet-newer", args=[fixed_booklet.pk])


def test_notice_lists_uncalibratable_items(authenticated_client, notice_url, page_text):
    notice = page_text(authenticated_client.get(notice_url))
    assert "Everyone got these right: 1." in notice
    assert "Nobody got these right: 20." in notice


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        (20, ["Everyone got these right: 1."]),
        (0, ["Nobody got these right: 20."]),
        (10, ["for the others the mark is not known: 1, 20."]),
    ],
)
def test_returns_with_only_totals_count(
    authenticated_client, notice_url, make_sitting, fixed_booklet, page_text, score, expected
):
    make_sitting(fixed_booklet, [(1, 20, score)])
    pattern = r"(?:\w+ got these right|for the others the mark is not known): [\d, ]+\."
    assert re.findall(pattern, page_text(authenticated_client.get(notice_url))) == expected


def test_returns_of_other_teachers_classes_count(
    colleague_client, notice_url, make_sitting, fixed_booklet, page_text
):
    colleague_class = create_class(colleague_client.user, "7C", [Person("Ada")])
    make_sitting(
        fixed_booklet, [Observation.from_item_scores(1, [1] * 19 + [0])], group=colleague_class
    )
    assert "Everyone got these right: 1." in page_text(colleague_client.get(notice_url))
