"""A wrong key is flagged, and correcting it reverts its effect on the bank."""

from dataclasses import replace

import numpy as np
import pytest
from django.urls import reverse

from itembank.models import CalibrationRun
from itembank.services.calibration_adoption import adopt_run, has_key_flag
from itembank.services.items import DifficultyPolicy, compute_revision, load_record, update_item
from scoring.analysis.row_text import EntryMode, parse_row
from scoring.services.mark_schemes import get_mark_scheme
from scoring.services.recalibration import start_recalibration
from scoring.services.rescoring import adopt_edition, build_difficulty_edition, build_key_edition
from tests.support.errors import raises_input_error


@pytest.fixture
def sitting(make_sitting, fixed_booklet):
    """Nobody gives the key of items 10 and 20. On 10, five write 999. On 20, all cross."""
    scheme, rng = get_mark_scheme(fixed_booklet), np.random.default_rng(1)
    rows = []
    for pupil, ability in enumerate(rng.normal(0, 1, 12)):
        is_correct = rng.logistic(size=20) < ability - scheme.difficulties
        answers = np.where(is_correct, [item.answers[0] for item in scheme.items], "x").tolist()
        answers[9], answers[19] = "999" if pupil < 5 else "1000" if pupil < 7 else "x", "x"
        rows.append(parse_row(scheme, EntryMode.ANSWERS, {"items": "; ".join(answers)}))
    return make_sitting(fixed_booklet, rows)


@pytest.fixture
def run(owner, sitting, run_jobs):
    start_recalibration(owner, sitting.booklet, [sitting])
    run_jobs()
    return CalibrationRun.objects.get()


def get_difficulties(booklet):
    return list(booklet.entries.values_list("version__item__parameters__difficulty", flat=True))


def test_frequent_wrong_answer_flags_key_and_crosses_do_not(run):
    items = run.result["items"]
    assert "“999”" in items[9]["notes"][0]["text"]
    assert not has_key_flag(items[19])


def test_key_correction_deletes_unadopted_calibration_run(owner, run, fixed_booklet):
    adopt_edition(owner, build_key_edition(fixed_booklet, 10, "999"))
    assert not CalibrationRun.objects.exists()


def test_key_correction_reverts_adopted_difficulty(owner, run, fixed_booklet):
    before = get_difficulties(fixed_booklet)
    adopt_run(owner, run, include_flagged=True)
    adopted = get_difficulties(fixed_booklet)
    assert adopted[9] != before[9]
    adopt_edition(owner, build_key_edition(fixed_booklet, 10, "999"), correct_bank=True)
    assert get_difficulties(fixed_booklet) == [*adopted[:9], before[9], *adopted[10:]]


def test_bank_key_change_invalidates_calibration_run(owner, run, fixed_booklet):
    item = fixed_booklet.entries.get(position=10).version.item
    old = load_record(item)
    new = replace(old, answers=("999",))
    update_item(owner, item, new, compute_revision(old), DifficultyPolicy.KEEP)
    with raises_input_error("stale_run"):
        adopt_run(owner, run)


def test_reports_offer_newer_difficulties_until_they_are_used(
    authenticated_client, owner, run, fixed_booklet
):
    notice = reverse("booklet-newer", args=[fixed_booklet.pk])
    report = reverse("sitting-report", args=[fixed_booklet.sittings.get().pk])
    assert notice in authenticated_client.get(report).text
    assert "newer difficulties" not in authenticated_client.get(notice).text
    adopt_run(owner, run)
    assert "newer difficulties" in authenticated_client.get(notice).text
    adopt_edition(owner, build_difficulty_edition(fixed_booklet))
    assert "newer difficulties" not in authenticated_client.get(notice).text


def test_report_counts_returns_pending_recheck(authenticated_client, owner, make_sitting, booklet):
    report = reverse("sitting-report", args=[make_sitting(booklet, [(1, 24, 12), (10, 33, 12)]).pk])
    assert "Mark again" not in authenticated_client.get(report).text
    adopt_edition(owner, build_key_edition(booklet, 3, "999"))
    assert "1 sheet was marked by a key" in authenticated_client.get(report).text
