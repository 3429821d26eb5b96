from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from design.planning.stopping import StoppingRule, simulate_pupils
from itembank.irt.base import Estimator
from itembank.irt.rasch.model import Rasch
from itembank.irt.scale import Scale
from itembank.records import ItemRecord, Kind
from scoring.analysis.flags import Measure, compute_return_fit, compute_score_flags
from scoring.analysis.mark_scheme import MarkScheme
from scoring.analysis.observations import Observation, compute_ability_estimates

DIFFICULTIES, RULE = np.linspace(-6, 6, 60), StoppingRule.from_segment(24)
SHORT_ANSWER = MarkScheme(
    [ItemRecord("Q", difficulty=value) for value in DIFFICULTIES], False, RULE
)
MULTIPLE_CHOICE = replace(
    SHORT_ANSWER,
    items=[replace(value, kind=Kind.SINGLE, choices=tuple("abcd")) for value in SHORT_ANSWER.items],
)


@pytest.mark.parametrize(
    ("scheme", "observation", "previous", "kinds"),
    [
        (SHORT_ANSWER, Observation(19, 42, 12), Measure(-1, 0.5), []),
        (SHORT_ANSWER, Observation(19, 42, 12), Measure(-4, 0.5), ["jump"]),
        (SHORT_ANSWER, Observation(19, 28, 5), None, ["few"]),
        (SHORT_ANSWER, Observation(19, 42, 24), None, ["extreme"]),
        (SHORT_ANSWER, Observation(19, 42, 6), None, []),
        (MULTIPLE_CHOICE, Observation(19, 42, 6), None, ["guessing"]),
        (SHORT_ANSWER, Observation.from_item_scores(19, [1] * 12 + [0] * 12), None, []),
        (SHORT_ANSWER, Observation.from_item_scores(19, [0] * 12 + [1] * 12), None, ["misfit"]),
    ],
)
def test_each_flag_is_raised_only_by_its_condition(scheme, observation, previous, kinds):
    (estimate,) = compute_ability_estimates(Rasch(DIFFICULTIES), [observation], Estimator.ML)
    measure = Measure(estimate.ability, estimate.standard_error)
    assert [
        flag.kind for flag in compute_score_flags(scheme, observation, measure, Scale(), previous)
    ] == kinds


def compute_fits(returns):
    pairs = zip(
        returns, compute_ability_estimates(Rasch(DIFFICULTIES), returns, Estimator.ML), strict=True
    )
    return [
        fit
        for observation, estimate in pairs
        if (fit := compute_return_fit(SHORT_ANSWER, observation, estimate.ability))
    ]


def test_person_fit_is_standard_normal_on_a_fixed_segment():
    rng = np.random.default_rng(3)
    probabilities = Rasch(DIFFICULTIES[18:42]).compute_expected_scores(rng.normal(0, 1, 2000))
    marks = (rng.random(probabilities.shape) < probabilities).astype(int).tolist()
    z = [
        fit.likelihood_z
        for fit in compute_fits([Observation.from_item_scores(19, row) for row in marks])
    ]
    # That holds for long tests: 24 items leave it about a tenth off.
    assert (np.mean(z), np.std(z)) == approx((0, 1), abs=0.15)


def test_misfit_rate_is_low_for_model_fitting_pupils():
    rng = np.random.default_rng(3)
    simulated = simulate_pupils(DIFFICULTIES, RULE, rng.normal(0, 1.5, 2000), rng)
    rows = zip(simulated.easiest.tolist(), simulated.item_scores, strict=True)
    fits = compute_fits(
        [Observation.from_item_scores(first, row[row >= 0].tolist()) for first, row in rows]
    )
    assert 0.005 < np.mean([fit.is_misfit for fit in fits]) < 0.03
