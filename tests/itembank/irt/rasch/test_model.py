import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit

from itembank.irt.base import NOT_TAKEN, Estimator, ExtremeScore
from itembank.irt.rasch.model import Rasch

booklets = st.lists(st.floats(-8, 8), min_size=1, max_size=40).map(np.array)
ESTIMATORS = (Estimator.ML, Estimator.WARM)
estimators = st.sampled_from(ESTIMATORS)


def estimate_all_scores(difficulties, estimator):
    length = len(difficulties)
    scores = np.arange(length + 1)
    return Rasch(difficulties).estimate_from_totals(1, length, scores, estimator)


@given(booklets, estimators)
def test_measures_rise_strictly_with_the_score_extremes_included(difficulties, estimator):
    assert (np.diff(estimate_all_scores(difficulties, estimator).abilities) > 0).all()


@given(booklets, st.floats(-20, 20))
def test_measures_shift_with_the_origin_and_errors_do_not(difficulties, shift):
    original, shifted = (
        estimate_all_scores(difficulties + offset, Estimator.ML) for offset in (0, shift)
    )

    assert shifted.abilities == approx(original.abilities + shift, abs=1e-6)
    assert shifted.standard_errors == approx(original.standard_errors, rel=1e-6)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_segments_agree_with_a_root_finder(estimator):
    rng = np.random.default_rng(3)
    difficulties = np.sort(rng.uniform(-6, 6, 120))
    lengths = rng.integers(1, 41, 200)
    easiest, scores = rng.integers(1, 122 - lengths), rng.integers(0, lengths + 1)

    measures = Rasch(difficulties).estimate_from_totals(
        easiest, easiest + lengths - 1, scores, estimator
    )

    for index, (first, length, score) in enumerate(zip(easiest, lengths, scores, strict=True)):
        segment = difficulties[first - 1 : first - 1 + length]

        def compute_residual(ability, segment=segment, score=score):
            p = expit(ability - segment)
            if estimator is Estimator.ML:
                return p.sum() - np.clip(score, 0.3, len(segment) - 0.3)
            return p.sum() - score - (p * (1 - p) * (1 - 2 * p)).sum() / (2 * (p * (1 - p)).sum())

        ability = brentq(compute_residual, -20, 20)
        p = expit(ability - segment)
        assert measures.abilities[index] == approx(ability, abs=1e-5)
        assert measures.standard_errors[index] == approx((p * (1 - p)).sum() ** -0.5, abs=1e-5)


def test_pattern_estimate_equals_total_score_estimate():
    model = Rasch(np.array([-2.0, -1, 0.5, 1, 3]))
    patterns = np.array(
        [[NOT_TAKEN, 1, 0, 1, NOT_TAKEN], [1, 1, 1, 1, 1], [0, 0] + [NOT_TAKEN] * 3]
    )

    measures = model.estimate_abilities(patterns)

    triples = model.estimate_from_totals([2, 1, 1], [4, 5, 2], [2, 5, 0])
    assert measures.abilities == approx(triples.abilities)
    assert measures.extremes.tolist() == [
        ExtremeScore.NONE,
        ExtremeScore.PERFECT,
        ExtremeScore.ZERO,
    ]


def test_estimate_converges_in_wide_difficulty_gap():
    assert Rasch(np.array([-12.0, 14])).estimate_from_totals(1, 2, 1).abilities == approx(
        [1], abs=1e-4
    )
