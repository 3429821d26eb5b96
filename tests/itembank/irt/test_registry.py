"""The contract that every registered model meets."""

import numpy as np
import pytest
from pytest import approx

from itembank.irt.base import NOT_TAKEN, ItemParameters
from itembank.irt.registry import MODEL_TYPES, build_model, find_model_type
from tests.support.errors import raises_input_error

ABILITIES = np.linspace(-3, 3, 7)
THRESHOLDS = [(-1.5,), (-1.0, 0.0, 1.6), (0.5, 1.5)]


@pytest.fixture(params=MODEL_TYPES.values(), ids=MODEL_TYPES)
def model(request):
    parameters = [
        ItemParameters(
            np.mean(thresholds),
            thresholds if request.param.is_polytomous else (),
            0.8 + index / 2 if request.param.has_discrimination else None,
        )
        for index, thresholds in enumerate(THRESHOLDS)
    ]
    return build_model(request.param.name, parameters, "normal")


def test_item_curves_follow_from_category_probabilities(model):
    probabilities = model.compute_category_probabilities(ABILITIES)
    log_probabilities, derivatives = model.compute_log_likelihoods(ABILITIES)
    above, below = (model.compute_category_probabilities(ABILITIES + h) for h in (1e-5, -1e-5))
    scores = np.arange(probabilities.shape[-1])
    assert np.isfinite(log_probabilities).all()
    assert probabilities.sum(axis=-1) == approx(1)
    assert probabilities * derivatives == approx((above - below) / 2e-5, abs=1e-8)
    assert model.compute_expected_scores(ABILITIES) == approx(probabilities @ scores)
    information = (probabilities * derivatives**2).sum(axis=-1)
    assert model.compute_information(ABILITIES) == approx(information)
    assert model.compute_log_information(ABILITIES) == approx(np.log(information))


def test_select_items_keeps_their_parameters(model):
    selected = model.select_items([2, 1])
    assert selected.locations == approx([1.0, 0.2])
    assert selected.max_scores.tolist() == ([2, 3] if model.is_polytomous else [1, 1])
    expected = [[0.5, -1.0], [1.5, 1.6]] if model.is_polytomous else [[1.0, 0.2]] * 2
    assert np.array(selected.threshold_ranges) == approx(np.array(expected))


def test_estimate_from_totals_requires_a_sufficient_total(model):
    if model.has_sufficient_total:
        expected = model.estimate_abilities(np.array([[NOT_TAKEN, 1, 0]])).abilities
        assert model.estimate_from_totals(2, 3, 1).abilities == approx(expected)
    else:
        with pytest.raises(TypeError):
            model.estimate_from_totals(2, 3, 1)


@pytest.mark.parametrize("score", [2, -2])
def test_rasch_rejects_a_score_out_of_range(score):
    model = build_model("rasch", [ItemParameters(0.0), ItemParameters(1.0)])
    with raises_input_error("score_out_of_range", f"got {score}", field="items"):
        model.estimate_abilities(np.array([[1, 0], [0, score]]))


def test_find_model_type_returns_the_simplest_capable_model():
    assert find_model_type(is_polytomous=False).name == "rasch"
    assert find_model_type(is_polytomous=True, has_discrimination=True).name == "graded"
