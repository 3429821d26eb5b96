import html
import json
import re

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from pytest import approx

from btd_site.core.models import Job
from design.models import Design
from design.services.drafts import create_design, parse_groups
from itembank.irt.scale import BRYTES_PER_LOGIT
from scoring.models import Pupil
from scoring.reports import pdf, printing


def build_report_url(sitting):
    return reverse("sitting-report", args=[sitting.pk])


def build_growth_url(sitting):
    return reverse("class-growth", args=[sitting.school_class_id])


def compute_mean_and_sd(sitting):
    abilities, errors = np.array(sitting.returns.values_list("ability", "standard_error")).T
    return abilities.mean(), np.sqrt(abilities.var(ddof=1) - np.mean(errors**2))


def create_sized_class(owner, name, size):
    school_class = owner.workspace.classes.create(name=name)
    pupils = (Pupil(workspace=owner.workspace, name=f"{name} {n:03}") for n in range(size))
    school_class.pupils.set(Pupil.objects.bulk_create(pupils))
    return school_class


def test_html_and_pdf_contain_same_statistics(authenticated_client, sitting, page_text, pdf_pages):
    sitting.booklet.bank.origin = 50
    sitting.booklet.bank.save()
    mean, sd = compute_mean_and_sd(sitting)
    page = page_text(authenticated_client.get(build_report_url(sitting)))
    for text in (page, " ".join(pdf_pages(authenticated_client.post(build_report_url(sitting))))):
        assert f"{50 + mean * BRYTES_PER_LOGIT:.1f} ±" in text
        assert f"{sd * BRYTES_PER_LOGIT:.1f} brytes" in text
        assert "Absent, or not entered: Pupil 10, Pupil 11." in text
        assert "Ready for questions" in text
        assert "Provisional" not in text


@pytest.mark.parametrize(
    "triples",
    [[(1, 24, 12)], [(1, 24, 0)], [(37, 60, 24)] * 5, [(1, 1, 1), (60, 60, 0)], [(1, 24, 12)] * 12],
)
def test_all_reports_render_for_degenerate_classes(
    authenticated_client, make_sitting, booklet, triples, page_text
):
    make_sitting(booklet, triples)
    sitting = make_sitting(booklet, triples[::-1], month=2)
    pupil = sitting.returns.first().pupil_id
    pages = [
        build_report_url(sitting),
        build_growth_url(sitting),
        reverse("sitting-predict", args=[sitting.pk]),
    ]
    for url in (*pages, reverse("pupil", args=[pupil]), reverse("pupil-growth", args=[pupil])):
        response = authenticated_client.get(url)
        assert response.status_code == 200
        assert not {"nan", "inf", "−inf"} & set(page_text(response).split())
        assert authenticated_client.post(url)["Content-Type"] == "application/pdf"
    assert authenticated_client.post(
        reverse("sitting-next-test", args=[sitting.pk])
    ).url.startswith("/designs/")


def test_sitting_without_returns_renders_empty_state(authenticated_client, make_sitting, booklet):
    empty = make_sitting(booklet, [])
    assert "No returns yet" in authenticated_client.get(build_report_url(empty)).text
    assert authenticated_client.post(build_report_url(empty)).context["error"].code == "no_returns"
    assert "Growth needs two sittings" in authenticated_client.get(build_growth_url(empty)).text


def test_pupil_names_are_escaped(authenticated_client, sitting, pdf_pages):
    name = '<b>#panic("x")</b> $a$ & 李\x01'
    Pupil.objects.filter(code="03").update(name=name)
    assert "<b>#panic" not in authenticated_client.get(build_report_url(sitting)).text
    for report_kind in ("class", "pupils"):
        pages = pdf_pages(
            authenticated_client.post(build_report_url(sitting), {"print": report_kind})
        )
        assert '<b>#panic("x")</b> $a$ &' in " ".join(pages)


def test_growth_across_booklets_classifies_significance(
    authenticated_client, make_sitting, booklet, fixed_booklet, page_text, pdf_pages
):
    make_sitting(booklet, [(19, 42, 12)] * 3)
    later = make_sitting(
        fixed_booklet, [(1, 20, 18), (1, 20, 11), (1, 20, 2), (1, 20, 10)], month=6
    )
    page = page_text(authenticated_client.get(build_growth_url(later)))
    assert "Sat both times 3 Real gain 1 No clear change 1 Real fall 1" in page
    assert page.index("Pupil 00") < page.index("Pupil 01") < page.index("Pupil 02")
    assert "Pupil 03" not in page
    assert (
        "From Autumn sums, 15 Jan 2026 to Short sums"
        in pdf_pages(authenticated_client.post(build_growth_url(later)))[0]
    )


def test_measures_of_different_banks_are_never_compared(
    authenticated_client, owner, make_sitting, booklet, fixed_booklet
):
    fixed_booklet.bank = owner.workspace.banks.create(name="Spelling")
    fixed_booklet.save()
    first, second = (
        make_sitting(booklet, [(1, 24, 12)]),
        make_sitting(fixed_booklet, [(1, 20, 9)], month=2),
    )
    assert "Growth needs two sittings" in authenticated_client.get(build_growth_url(first)).text
    pair = {"before": first.pk, "after": second.pk}
    response = authenticated_client.get(build_growth_url(first), pair)
    assert response.context["error"].code == "different_banks"
    assert str(response.context["error"]) in response.text
    compare = reverse("sitting-compare", args=[first.pk])
    response = authenticated_client.get(compare, {"with": second.pk})
    assert response.context["error"].code == "different_banks"
    predict = reverse("sitting-predict", args=[first.pk])
    assert authenticated_client.get(predict, {"booklet": fixed_booklet.pk}).status_code == 404
    pupil = second.returns.get().pupil_id
    assert "Since last time" not in authenticated_client.get(reverse("pupil", args=[pupil])).text


def test_two_groups_are_compared_with_a_standard_error(
    authenticated_client, owner, make_sitting, fixed_booklet, page_text
):
    first_sitting = make_sitting(fixed_booklet, [(1, 20, score) for score in range(10, 18)])
    group = create_sized_class(owner, "7C", 8)
    second_sitting = make_sitting(
        fixed_booklet, [(1, 20, score) for score in range(3, 11)], group=group
    )
    first_abilities, second_abilities = (
        np.array(sitting.returns.values_list("ability", flat=True))
        for sitting in (first_sitting, second_sitting)
    )
    error = (
        np.sqrt(first_abilities.var(ddof=1) / 8 + second_abilities.var(ddof=1) / 8)
        * BRYTES_PER_LOGIT
    )
    url = reverse("sitting-compare", args=[first_sitting.pk], query={"with": second_sitting.pk})
    page = page_text(authenticated_client.get(url))
    difference = (first_abilities.mean() - second_abilities.mean()) * BRYTES_PER_LOGIT
    assert f"{difference:+.1f} ± {error:.1f}" in page
    assert "7B stands higher than 7C" in page
    assert authenticated_client.post(url)["Content-Type"] == "application/pdf"


def test_predicted_score_on_same_booklet_equals_observed_score(
    authenticated_client, make_sitting, fixed_booklet
):
    sitting = make_sitting(fixed_booklet, [(1, 20, 17), (1, 20, 4)])
    report = authenticated_client.get(reverse("sitting-predict", args=[sitting.pk])).context[
        "report"
    ]
    assert [row[2].text for row in report.sections[1].blocks[1].rows] == ["17", "4"]


def test_level_cuts_use_bank_unit_and_appear_in_report(authenticated_client, sitting, page_text):
    bank = sitting.booklet.bank
    url = reverse("bank-levels", args=[bank.pk])
    response = authenticated_client.post(url, {"name0": "Secure", "name1": "Deep", "cut1": "nan"})
    assert set(response.context["form"].errors) == {"cut0", "cut1"}
    response = authenticated_client.post(url, {"name0": "Secure", "cut0": "1e300"})
    assert response.context["form"].has_error("__all__", "cut_out_of_range")
    authenticated_client.post(url, {"name0": "Secure", "cut0": "0,5"})
    assert bank.levels.get().cut == approx(0.5 / BRYTES_PER_LOGIT)
    above_count = sitting.returns.filter(ability__gte=0.5 / BRYTES_PER_LOGIT).count()
    assert f"Secure 0.5 {above_count} " in page_text(
        authenticated_client.get(build_report_url(sitting))
    )


def test_next_design_targets_class_mean_and_sd(authenticated_client, sitting):
    authenticated_client.post(reverse("sitting-next-test", args=[sitting.pk]))
    target = parse_groups(Design.objects.get())[0].target
    assert (target.mean, target.sd) == approx(compute_mean_and_sd(sitting), abs=0.02)


def test_earlier_measures_are_in_the_drafts_scale(
    authenticated_client, colleague_client, owner, sitting, bank
):
    url = reverse("earlier-measures", args=[create_design(bank, owner).pk])
    bank.origin = 50
    bank.save()
    field_values = json.loads(
        authenticated_client.get(url).context["options"][0][1].replace("−", "-")
    )
    logits = np.array([field_values["mean"], field_values["sd"]], dtype=float) / BRYTES_PER_LOGIT
    assert tuple(logits) == approx(compute_mean_and_sd(sitting), abs=0.02)
    assert not colleague_client.get(url).text.strip()
    colleague_url = reverse(
        "earlier-measures", args=[create_design(bank, colleague_client.user).pk]
    )
    assert colleague_client.get(colleague_url, {"sitting": sitting.pk}).status_code == 404
    page = authenticated_client.get(url, {"sitting": sitting.pk}).text
    field_values = html.unescape(re.findall(r'data-fill="([^"]*)', page)[-1])
    saved = sitting.returns.get(pupil__code="09")
    assert float(json.loads(field_values)["mean"]) == approx(
        saved.ability * BRYTES_PER_LOGIT, abs=0.05
    )
    assert "Pupil" not in field_values


def test_batched_pdf_preserves_rows_and_page_numbers(
    authenticated_client, sitting, pdf_pages, monkeypatch
):
    def extract_names(pages):
        return re.findall(r"Pupil \d+", " ".join(pages))

    unbatched_pages = pdf_pages(authenticated_client.post(build_report_url(sitting)))
    monkeypatch.setattr(pdf, "ROW_BATCH_SIZE", 4)
    monkeypatch.setattr(pdf, "PAGE_BATCH_SIZE", 4)
    pages = pdf_pages(authenticated_client.post(build_report_url(sitting)))
    assert len(pages) > len(unbatched_pages)
    assert extract_names(pages) == extract_names(unbatched_pages)
    assert [int(page.split()[-1]) for page in pages] == list(range(1, len(pages) + 1))
    pupil_pages = pdf_pages(
        authenticated_client.post(build_report_url(sitting), {"print": "pupils"})
    )
    assert [set(extract_names([page])) for page in pupil_pages] == [
        {f"Pupil 0{n}"} for n in range(10)
    ]


def test_large_report_is_queued_as_job(
    authenticated_client, sitting, run_jobs, pdf_pages, monkeypatch
):
    monkeypatch.setattr(printing, "MAX_SYNC_PAGES", 9)
    response = authenticated_client.post(
        build_report_url(sitting), {"print": "pupils", "paper": "letter"}
    )
    assert response.url == Job.objects.get().get_absolute_url()
    run_jobs()
    assert len(pdf_pages(authenticated_client.get(Job.objects.get().result_url))) == 10


def test_queries_do_not_grow_with_pupils_or_sittings(
    authenticated_client, owner, make_sitting, booklet
):
    def count_queries(size, sitting_count):
        group = create_sized_class(owner, f"Of {size}", size)
        for month in range(1, sitting_count + 1):
            last = make_sitting(
                booklet, [(1 + n % 30, 24 + n % 30, 12) for n in range(size)], month, group
            )
        pupil = group.pupils.first().pk
        urls = [
            build_report_url(last),
            build_growth_url(last),
            reverse("sitting-predict", args=[last.pk]),
        ]
        urls += [reverse(name, args=[pupil]) for name in ("pupil", "pupil-growth", "pupil-export")]
        with CaptureQueriesContext(connection) as queries:
            assert {authenticated_client.get(url).status_code for url in urls} == {200}
        return len(queries)

    assert count_queries(5, 3) == count_queries(120, 6)


@pytest.mark.parametrize("value", ["x", "\0", "9" * 30, "-1", "1.5"])
def test_a_bad_id_in_the_query_is_not_found(authenticated_client, sitting, value):
    pupil = sitting.returns.first().pupil_id
    for url, name in (
        (build_growth_url(sitting), "before"),
        (reverse("sitting-compare", args=[sitting.pk]), "with"),
        (reverse("pupil", args=[pupil]), "sitting"),
    ):
        assert authenticated_client.get(url, {name: value}).status_code == 404
