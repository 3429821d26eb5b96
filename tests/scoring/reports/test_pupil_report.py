import re

import pytest
from django.urls import reverse

from itembank.models import Item, ItemVersion
from scoring.analysis.observations import Observation
from scoring.models import Pupil
from scoring.services.levels import set_levels


def build_pupil_url(code, **query):
    return reverse("pupil", args=[Pupil.objects.get(code=code).pk], query=query)


def get_panels(response):
    return response.context["report"].sections[1].blocks[0].panels


def request_pupil_pdfs(client, sitting, report_kind="pupils", **options):
    return client.post(
        reverse("sitting-report", args=[sitting.pk]), {"print": report_kind, **options}
    )


def test_examples_lie_in_their_zones(authenticated_client, sitting):
    ability = sitting.returns.get(pupil__code="04").ability
    secure, ready, ahead = (
        [1 / (1 + 2.718281828 ** (example.item.difficulty - ability)) for example in panel.examples]
        for panel in get_panels(authenticated_client.get(build_pupil_url("04")))
    )
    assert len(secure) == len(ready) == len(ahead) == 3
    assert min(secure) >= 0.75 > max(ready)
    assert min(ready) >= 0.25 > max(ahead)


def test_examples_are_consistent_with_item_scores(authenticated_client, make_sitting, booklet):
    marks = [1, 0] * 30
    make_sitting(booklet, [Observation.from_item_scores(1, marks)])
    marks_by_code = dict(zip(booklet.entries.values_list("code", flat=True), marks, strict=True))
    secure, _ready, ahead = get_panels(authenticated_client.get(build_pupil_url("00")))
    assert {marks_by_code[example.item.code] for example in secure.examples} == {1}
    assert {marks_by_code[example.item.code] for example in ahead.examples} == {0}


def test_report_without_content_lists_topics(authenticated_client, sitting, pdf_pages):
    no_content_url = build_pupil_url("04", wording="no")
    assert "What is" in authenticated_client.get(build_pupil_url("04")).text
    assert "What is" in pdf_pages(request_pupil_pdfs(authenticated_client, sitting))[0]
    for text in (
        authenticated_client.get(no_content_url).text,
        *pdf_pages(authenticated_client.post(no_content_url)),
        *pdf_pages(request_pupil_pdfs(authenticated_client, sitting, "pupils-no-wording")),
    ):
        assert "What is" not in text
        assert "Shape" in text


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_each_pupil_report_fills_exactly_one_page(
    authenticated_client, make_sitting, sitting, bank, pdf_pages, paper
):
    ItemVersion.objects.update(text="A line of a tall question.\n\n" * 11, choices=list("12345"))
    Item.objects.update(topic="A topic with a long name, " * 3)
    set_levels(bank, [(f"A level with a long name, number {n}", n - 4) for n in range(8)])
    later = make_sitting(sitting.booklet, [(1, 24, 0), (1, 24, 24), (20, 43, 12)], month=3)
    pages = pdf_pages(request_pupil_pdfs(authenticated_client, later, paper=paper))
    assert [set(re.findall(r"Pupil \d+", page)) for page in pages] == [
        {f"Pupil 0{n}"} for n in range(3)
    ]
    assert all("19 times in 20" in page for page in pages)


def test_perfect_provisional_measure_has_caveats_and_open_interval(
    authenticated_client, make_sitting, booklet, page_text
):
    booklet.editions.update(provisional=True)
    make_sitting(booklet, [(37, 60, 24)])
    page = page_text(authenticated_client.get(build_pupil_url("00")))
    assert "Measure (rough, provisional)" in page
    assert "or higher" in page


def test_empty_can_do_zone_is_omitted(authenticated_client, make_sitting, booklet):
    make_sitting(booklet, [(1, 24, 3)])
    response = authenticated_client.get(build_pupil_url("00"))
    assert [panel.title for panel in get_panels(response)] == ["Ready to learn", "Still ahead"]
    assert "An easier test would show more" in response.text
    assert "about half right" not in response.text


def test_progress_compares_with_previous_sitting(
    authenticated_client, make_sitting, booklet, page_text
):
    first = make_sitting(booklet, [(1, 24, 12), (1, 24, 12)])
    second = make_sitting(booklet, [(25, 48, 12), (2, 25, 12)], month=5)
    make_sitting(booklet, [(1, 24, 5)], month=9)
    assert (
        "Since last time"
        not in authenticated_client.get(build_pupil_url("00", sitting=first.pk)).text
    )
    gain_page = page_text(authenticated_client.get(build_pupil_url("00", sitting=second.pk)))
    assert "On 15 January 2026" in gain_page
    assert "real progress" in gain_page
    assert "too soon to say" in page_text(authenticated_client.get(build_pupil_url("01")))
    assert (
        "No return at this sitting"
        in authenticated_client.get(build_pupil_url("02", sitting=first.pk)).text
    )
    assert "Not measured yet" in authenticated_client.get(build_pupil_url("02")).text


@pytest.mark.parametrize("topic", ["Other", "No topic", "Zoology"])
def test_items_without_topic_have_separate_last_row(authenticated_client, sitting, topic):
    item_ids = list(sitting.booklet.entries.values_list("version__item", flat=True))
    Item.objects.update(topic="")
    Item.objects.filter(pk__in=item_ids[:10]).update(topic=topic)
    report = authenticated_client.get(build_pupil_url("04", wording="no")).context["report"]
    rows = [row for block in report.sections[1].blocks[1:2] for row in block.rows]
    totals = [(label.text, sum(int(cell.text) for cell in counts)) for label, *counts in rows]
    assert totals == [(topic, 10), ("No topic", len(item_ids) - 10)]
