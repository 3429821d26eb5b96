import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from btd_site.core.exceptions import InputError
from itembank.irt.rasch.calibration import ItemPriors
from itembank.irt.rasch.report import build_rasch_report
from itembank.irt.responses import AdministrationDesign, CategoricalColumn, Responses
from tests.support import simulated_responses as simulated


def build_responses(scores, **fields):
    person_count, item_count = scores.shape
    return Responses(
        [f"P{n}" for n in range(person_count)],
        [f"I{n}" for n in range(item_count)],
        scores,
        **fields,
    )


def find_flagged_items(report, fragment):
    return [index for index, item in enumerate(report.items) if fragment in item.flag_text]


def simulate_miskeyed_item(rng, person_count):
    """Return four-choice responses with guessing, and the index of an item keyed B instead of A."""
    scores, _ = simulated.simulate_complete(rng, person_count, 25)
    scores |= rng.random(scores.shape) < 0.15
    choices = np.where(scores == 1, 0, rng.integers(1, 4, scores.shape))
    item = int(rng.integers(25))
    scores[:, item] = choices[:, item] == 1
    raw = {f"I{index}": CategoricalColumn("ABCD", choices[:, index]) for index in range(25)}
    return build_responses(scores, raw_answers=raw), item


@pytest.mark.parametrize(("person_count", "min_hit_rate"), [(30, 0.6), (300, 0.95)])
def test_miskey_detection_hit_and_false_positive_rates(person_count, min_hit_rate):
    rng, hit_count, false_alarms = np.random.default_rng(1), 0, 0
    for _ in range(40):
        responses, item = simulate_miskeyed_item(rng, person_count)
        flagged = find_flagged_items(build_rasch_report(responses), "key")
        hit_count += item in flagged
        false_alarms += len(set(flagged) - {item})
    assert hit_count / 40 >= min_hit_rate
    assert false_alarms / (40 * 24) < 0.01


def test_reversed_item_is_flagged_without_raw_answers():
    scores, _ = simulated.simulate_complete(np.random.default_rng(2), 300, 20)
    scores[:, 7] ^= 1
    assert find_flagged_items(build_rasch_report(build_responses(scores)), "key") == [7]


def test_misfit_dependence_and_dif_get_distinct_flags():
    rng = np.random.default_rng(3)
    abilities, group = rng.normal(0, 1.5, 1500), rng.integers(2, size=1500)
    scores = simulated.draw_scores(rng, abilities, np.linspace(-2, 2, 25))
    scores[:, 3] = simulated.draw_scores(rng, abilities / 8, np.zeros(1))[:, 0]
    scores[:, 11] = np.where(rng.random(1500) < 0.6, scores[:, 10], scores[:, 11])
    scores[:, 15] = simulated.draw_scores(rng, abilities - 1.3 * group, np.zeros(1))[:, 0]
    report = build_rasch_report(
        build_responses(scores, groupings={"form": CategoricalColumn(["a", "b"], group)})
    )
    assert find_flagged_items(report, "Misfit") == [3]
    assert find_flagged_items(report, "hand in hand") == [10, 11]
    assert find_flagged_items(report, "much easier for “a”") == [15]
    assert find_flagged_items(report, ".") == [3, 10, 11, 15]


def test_reliability_curves_and_correlations_match_simulation():
    rng = np.random.default_rng(4)
    abilities = rng.normal(0, 1.2, 4000)
    scores = simulated.draw_scores(rng, abilities, np.linspace(-2, 2, 40))
    report = build_rasch_report(build_responses(scores))
    measures = report.persons.abilities[report.persons.cases.case_indexes]
    true_reliability = np.corrcoef(measures, abilities)[0, 1] ** 2
    assert report.person_separation.reliability == pytest.approx(true_reliability, abs=0.02)
    item = report.items[20]
    assert item.point_measure == pytest.approx(np.corrcoef(measures, scores[:, 20])[0, 1])
    assert len(item.curve) == 8
    assert max(abs(point.observed - point.expected) for point in item.curve) < 0.07


@given(
    arrays(
        np.int8,
        st.tuples(st.integers(1, 12), st.integers(2, 6)),
        elements=st.integers(-1, 1),
        fill=st.nothing(),
    ),
    st.sampled_from(AdministrationDesign),
    st.sampled_from(["none", "anchors", "priors"]),
)
def test_small_matrix_gives_finite_statistics_or_input_error(scores, design, bank):
    person_count, item_count = scores.shape
    priors = ItemPriors.build_empty(item_count)
    if bank != "none":
        priors.difficulties[:4], priors.standard_errors[:4] = 0.5, 0.3
        priors.is_anchored[:4] = bank == "anchors"
    responses = build_responses(
        scores,
        design=design,
        starts=(scores >= 0).argmax(axis=1) + 1,
        raw_answers={"I0": CategoricalColumn(["", "B", "A"], scores[:, 0] + 1)},
        groupings={"group": CategoricalColumn(["a", "b"], np.arange(person_count) % 2)},
    )
    try:
        report = build_rasch_report(responses, priors)
    except InputError:
        return
    statistics = [asdict(part) for part in (*report.items, *report.dif.get("group", ()))]
    assert json.dumps(statistics, allow_nan=False)


def test_miskeyed_item_does_not_bias_other_items():
    scores, _ = simulated.simulate_complete(np.random.default_rng(2), 2000, 12)
    expected = np.array(
        [item.difficulty for item in build_rasch_report(build_responses(scores[:, 1:])).items]
    )
    scores[:, 0] ^= 1
    excluded, included = (
        build_rasch_report(build_responses(scores), keep_miskeyed=keep) for keep in (False, True)
    )
    difficulties = np.array([item.difficulty for item in excluded.items])

    assert find_flagged_items(excluded, "key") == [0]
    assert "miskeyed: I0." in excluded.messages[-1]
    assert difficulties.mean() == pytest.approx(0, abs=1e-9)
    assert difficulties[1:] - difficulties[1:].mean() == pytest.approx(expected, abs=1e-6)
    assert np.std([item.difficulty for item in included.items[1:]]) < 0.95 * expected.std()


def test_item_with_alternative_key_is_flagged_but_included():
    rng = np.random.default_rng(4)
    abilities = rng.normal(0, 1.5, 2000)
    scores = simulated.draw_scores(rng, abilities, np.linspace(-2, 2, 15))
    choices = np.where(abilities > 1.9, 1, np.where(scores[:, 7] == 1, 0, 2))
    scores[:, 7] = choices == 0
    responses = build_responses(scores, raw_answers={"I7": CategoricalColumn("ABC", choices)})
    report = build_rasch_report(responses)

    assert find_flagged_items(report, "key") == [7]
    assert report.items == build_rasch_report(responses, keep_miskeyed=True).items
