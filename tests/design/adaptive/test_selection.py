from itertools import pairwise

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import fminbound
from scipy.special import ndtr

from design.adaptive.initial_items import select_default_initial_items
from design.adaptive.selection import (
    ALL_CATEGORIES,
    ItemSelector,
    SelectionRule,
    SelectionStep,
    select_initial_testlet,
)
from design.adaptive.simulation import BatchItemSelector, compute_accuracy, replay_responses
from itembank.examples import load_samejima_items
from itembank.graded_items import build_item_model
from itembank.irt.graded.model import as_graded
from itembank.irt.rasch.model import Rasch

HYPOTHETICAL = build_item_model(load_samejima_items("hypothetical"))
DENSE_BANK = as_graded(Rasch(np.linspace(-6, 6, 400)))


def simulate_runs(selector, abilities):
    rng = np.random.default_rng(7)
    return replay_responses(selector, selector.model.simulate_scores(abilities, rng), rng)


def enumerate_paths(answers, probability, length):
    """Return (probability, error) of each response path at θ = −0.3, using only SciPy.

    A response is (item, lower threshold, upper threshold).
    """
    a, b = HYPOTHETICAL.discriminations, HYPOTHETICAL.thresholds
    items, lower, upper = map(np.array, zip(*answers, strict=True))

    def compute_likelihoods(theta):
        return ndtr(a[items] * (theta - lower)) - ndtr(a[items] * (theta - upper))

    probability *= compute_likelihoods(-0.3)[-1]
    if np.isinf(lower).all() or np.isinf(upper).all():
        theta = -np.inf if np.isinf(lower).all() else np.inf
        selection_scores = b * np.sign(theta)
    else:
        theta = fminbound(
            lambda ability: -np.log(compute_likelihoods(ability) + 1e-300).sum(), -5, 5, xtol=1e-8
        )
        z = a[:, None] * (theta - b)
        selection_scores = a[:, None] ** 2 * np.exp(-(z**2)) / (ndtr(z) * ndtr(-z))
    if len(answers) == length:
        return [(probability, theta + 0.3)] if np.isfinite(theta) else []
    selection_scores[items] = -np.inf
    item, threshold = np.unravel_index(selection_scores.argmax(), b.shape)
    outcomes = (item, -np.inf, b[item, threshold]), (item, b[item, threshold], np.inf)
    return [
        path
        for response in outcomes
        for path in enumerate_paths([*answers, response], probability, length)
    ]


@pytest.mark.parametrize(
    ("first", "exact", "reference"),
    [
        (SelectionStep(2, 3), (0.6628, 0.3963), (0.66, 0.40, 0.266)),
        (SelectionStep(13, 3), (0.5836, 0.3708), (0.58, 0.37, 0.261)),
        (SelectionStep(22, 2), (0.5987, 0.3627), (0.60, 0.36, 0.259)),
        (SelectionStep(23), (0.4931, 0.3339), (0.47, 0.33, 0.248)),
    ],
)
def test_rmse_after_4_8_and_24_items(first, exact, reference):
    """Short tests sum over every path. `reference` is another program's (4,000 persons).

    Its 0.47 is three sampling errors below the exact 0.4931, so that value is exempt.
    """
    true_abilities = np.full(12_000, -0.3)
    runs = simulate_runs(
        BatchItemSelector(HYPOTHETICAL, SelectionRule((first,)), is_dichotomized=True),
        true_abilities,
    )
    rmse = compute_accuracy(runs.estimates, true_abilities).rmse
    thresholds = HYPOTHETICAL.get_item_thresholds(first.item)
    edges = [
        -np.inf,
        *(thresholds if first.threshold == ALL_CATEGORIES else [thresholds[first.threshold - 1]]),
        np.inf,
    ]
    for length, expected, reference_rmse in zip((4, 8), exact, reference, strict=False):
        initial_responses = ([(first.item, *bounds)] for bounds in pairwise(edges))
        probabilities, errors = np.vstack(
            [enumerate_paths(response, 1, length) for response in initial_responses]
        ).T
        exact_rmse = np.average(errors**2, weights=probabilities) ** 0.5
        assert exact_rmse == approx(expected, abs=1e-4)
        assert reference_rmse == 0.47 or exact_rmse == approx(reference_rmse, rel=0.02)
        assert rmse[length - 1] == approx(expected, rel=0.023)  # three sampling errors
    assert rmse[23] == approx(reference[2], rel=0.039)  # three errors of the difference


@pytest.mark.parametrize("ability", range(-4, 5))
def test_dense_rasch_bank_reaches_target_sem_in_40_percent_of_fixed_length(ability):
    selector = BatchItemSelector(
        DENSE_BANK,
        SelectionRule(candidate_count=5, sem=0.5, max_items=60),
        topics=np.arange(400) % 4,
    )
    true_abilities = np.full(200, float(ability))
    runs = simulate_runs(selector, true_abilities)
    assert runs.lengths.mean() <= 21.6
    assert runs.lengths.max() < 60
    assert compute_accuracy(runs.estimates, true_abilities).rmse[-1] == approx(0.5, abs=0.08)


def test_extreme_threshold_is_selected_while_estimate_is_infinite():
    selector, rng = (
        BatchItemSelector(HYPOTHETICAL, SelectionRule((SelectionStep(23),)), is_dichotomized=True),
        np.random.default_rng(0),
    )
    assert selector.select_next_step([], [], rng) == SelectionStep(23, ALL_CATEGORIES)
    assert selector.select_next_step([SelectionStep(23)], [3], rng) == SelectionStep(
        2, 3
    )  # b = 2.1
    assert selector.select_next_step([SelectionStep(23)], [0], rng) == SelectionStep(
        1, 1
    )  # b = −2.0
    assert selector.select_next_step(
        [SelectionStep(23), SelectionStep(2, 3)], [3, 3], rng
    ) == SelectionStep(5, 3)
    assert selector.select_next_step([SelectionStep(23)], [2], rng) == SelectionStep(
        22, 2
    )  # most informative at −0.1


@pytest.mark.parametrize("model", [HYPOTHETICAL, Rasch(np.random.default_rng(1).normal(0, 2, 300))])
def test_selection_under_any_model_matches_the_simulator(model):
    rule, rng = SelectionRule(sem=0.3), np.random.default_rng(3)
    scores = as_graded(model).simulate_scores(np.array([-1.0, 0.4]), rng)
    runs = replay_responses(BatchItemSelector(as_graded(model), rule), scores, rng)
    selector = ItemSelector(model, rule)
    for person, person_scores in enumerate(scores):
        steps = []
        while step := selector.select_next_step(
            steps, [person_scores[step.item] for step in steps], rng
        ):
            steps.append(step)
        administered = [step.item for step in steps]
        assert administered == runs.history.items[person, : runs.lengths[person]].tolist()
        measures = model.select_items(administered).estimate_abilities(
            person_scores[None, administered]
        )
        assert measures.abilities[0] == approx(runs.estimates[person, -1])
        assert 0.27 < measures.standard_errors[0] <= 0.3


def test_initial_testlet_selection_does_not_mutate_difficulties():
    model = Rasch(np.array([-1.0, 0.0, 1.0]))
    assert select_initial_testlet(model, centre=0, item_count=3, spacing=1) == (
        SelectionStep(0),
        SelectionStep(1),
        SelectionStep(2),
    )
    assert model.difficulties.tolist() == [-1, 0, 1]


def test_selection_balances_topics_randomizes_and_repeats_no_item():
    topics = np.arange(400) % 4
    items = simulate_runs(
        BatchItemSelector(DENSE_BANK, SelectionRule(candidate_count=5, max_items=20), topics),
        np.zeros(50),
    ).history.items
    assert all(np.bincount(topics[person_items]).tolist() == [5] * 4 for person_items in items)
    assert all(len(set(person_items)) == 20 for person_items in items)
    assert len(set(items[:, 0])) >= 5


def test_topic_balancing_skips_uninformative_topic():
    selector = BatchItemSelector(
        DENSE_BANK,
        SelectionRule(initial_ability=-3, max_items=20),
        topics=(DENSE_BANK.locations > 3).astype(int),
    )
    items = simulate_runs(selector, np.full(50, -3.0)).history.items
    assert (DENSE_BANK.locations[items[:, 8:]] < 3).all()


def test_stopping_rule_applies_only_after_initial_testlet():
    initial_items = select_initial_testlet(DENSE_BANK, centre=1, item_count=3, spacing=2)
    assert DENSE_BANK.locations[[step.item for step in initial_items]] == approx(
        [-1, 1, 3], abs=0.02
    )
    assert (
        simulate_runs(
            BatchItemSelector(DENSE_BANK, SelectionRule(initial_items, sem=9)), np.ones(20)
        ).lengths.min()
        == 3
    )


def test_default_initial_items_match_samejima():
    assert select_default_initial_items(HYPOTHETICAL, -0.3) == [
        SelectionStep(23),
        SelectionStep(22, 2),
        SelectionStep(2, 3),
    ]
