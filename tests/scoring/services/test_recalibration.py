import re
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
from django.urls import reverse

from design.services.booklets import issue_booklet
from itembank.models import CalibrationRun, Item, Parameters
from itembank.services.calibration_adoption import adopt_run
from scoring.analysis.observations import Observation
from scoring.models import Pupil, Sitting
from scoring.services.recalibration import build_responses, format_source_name, get_usable_returns


def issue_with_trials(booklet, owner):
    """The same items, with Q0 on trial before the first and Q140 after the third."""
    ids = dict(Item.objects.values_list("code", "pk"))
    items = list(booklet.entries.values_list("version__item", flat=True))
    trials = [(ids["Q0"], 0), (ids["Q140"], 3)]
    return issue_booklet(booklet.bank, items, booklet.plan, "Trials", owner, trials=trials)


def collect_responses(booklet):
    return build_responses(booklet, list(get_usable_returns(booklet).order_by("pk")))


def post_recalibration(client, sitting):
    url = reverse("booklet-improve", args=[sitting.booklet_id])
    return client.post(url, {"sittings": [sitting.pk]})


def test_starts_and_trial_items_map_to_their_columns(make_sitting, booklet, owner):
    booklet = issue_with_trials(booklet, owner)
    observed = Observation.from_item_scores(2, [1, 0, 1], start=4, trial_scores={"B": 0})
    make_sitting(booklet, [observed, replace(observed, start=None), Observation(2, 4, 2, start=3)])
    responses = collect_responses(booklet)
    assert (responses.items[0], responses.items[4], responses.persons) == ("Q0", "Q140", ["1"])
    assert responses.item_scores[0, :7].tolist() == [-1, -1, 1, 0, 0, 1, -1]
    assert responses.items[responses.starts[0] - 1] == booklet.entries.get(position=4).code


def test_a_fixed_booklet_needs_no_start_and_passes_on_its_answers(make_sitting, fixed_booklet):
    make_sitting(fixed_booklet, [Observation.from_item_scores(1, [1, 0], answers=["7", None])])
    responses = collect_responses(fixed_booklet)
    assert (responses.design, responses.starts) == ("fixed", None)
    assert responses.raw_answers[responses.items[0]].labels == ["7"]
    assert responses.items[1] not in responses.raw_answers


def test_edited_items_and_returns_pending_recheck_are_excluded(make_sitting, fixed_booklet):
    sitting = make_sitting(fixed_booklet, [Observation.from_item_scores(1, [1, 1, 1, 1])] * 2)
    sitting.returns.filter(pupil__code="01").update(recheck=[2])
    codes = list(fixed_booklet.entries.values_list("code", flat=True))
    Item.objects.filter(code=codes[0]).update(text="A different question")
    Item.objects.filter(code__in=codes[1:3]).update(answers=["mended"])
    Item.objects.filter(code=codes[3]).update(code="Renamed")
    fixed_booklet.edition.keys[2]["answers"] = ["mended"]
    responses = collect_responses(fixed_booklet)
    assert responses.item_scores[:, :4].tolist() == [[-1, -1, 1, 1]]
    assert responses.items[3] == "Renamed"
    assert f"{codes[0]}, {codes[1]}." in responses.messages[0]


def test_recalibration_recovers_difficulties_and_counts_a_sitting_once(
    authenticated_client, owner, make_sitting, booklet, school_class, run_jobs
):
    rng = np.random.default_rng(3)
    pupils = (Pupil(workspace=owner.workspace, name="Simulated") for _ in range(388))
    school_class.pupils.add(*Pupil.objects.bulk_create(pupils))
    initial_difficulties = booklet.edition.model.locations
    true_difficulties = initial_difficulties + np.resize([0.6, -0.6], 60)
    abilities = rng.normal(0, 2, 400)
    is_correct = rng.random((400, 60)) < 1 / (1 + np.exp(true_difficulties - abilities[:, None]))
    starts = np.searchsorted(initial_difficulties, abilities - rng.normal(1, 1, 400)).clip(1, 60)
    lows, highs = booklet.rule.compute_segments(1.0 * ~is_correct, starts)
    observed = [
        Observation.from_item_scores(int(low), marks[low - 1 : high].tolist(), start=int(start))
        for marks, low, high, start in zip(1 * is_correct, lows, highs, starts, strict=True)
    ]
    sitting = make_sitting(booklet, observed)
    Parameters.objects.update(standard_error=0.6)

    assert (
        post_recalibration(authenticated_client, sitting).url
        == CalibrationRun.objects.get().get_absolute_url()
    )
    assert school_class.name not in CalibrationRun.objects.get().title
    run_jobs()
    adopt_run(owner, CalibrationRun.objects.get())
    estimated = booklet.entries.values_list("version__item__parameters__difficulty", flat=True)
    assert np.sqrt(np.mean((list(estimated) - true_difficulties) ** 2)) < 0.3  # it was 0.6
    second_page = post_recalibration(authenticated_client, sitting).text
    assert "hold these responses already" in second_page
    assert "already in the bank" in second_page


def test_recalibration_requires_item_scores_and_designer_role(
    authenticated_client, colleague_client, sitting
):
    page = post_recalibration(authenticated_client, sitting).text
    assert "0 of 10 returns can be used" in page
    assert "Choose a sitting" in page
    assert post_recalibration(colleague_client, sitting).status_code == 403
    colleague_client.user.role = "designer"
    colleague_client.user.save()
    assert not re.search(r"\b7B\b", post_recalibration(colleague_client, sitting).text)
    assert not CalibrationRun.objects.exists()


def test_source_name_stored_with_calibrations_is_stable():
    names = [format_source_name(Sitting(pk=5), Mock(is_pool=is_pool)) for is_pool in (False, True)]
    assert names == ["sitting:5", "sitting:5:adaptive"]
