import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

from itembank.examples import load_samejima_items
from itembank.graded_items import build_item_model
from itembank.irt.base import NOT_TAKEN, Estimator
from itembank.irt.graded.dichotomizing import compare_dichotomizations
from itembank.irt.graded.links import LinkFunction
from itembank.irt.graded.model import Graded, as_graded
from itembank.irt.rasch.model import Rasch

HYPOTHETICAL, NUMERICAL, FIGURAL = (
    build_item_model(load_samejima_items(name)) for name in ("hypothetical", "numerical", "figural")
)
TABLES = Path(__file__).parent / "tables"


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_table_5_follows_from_table_4():
    table = read_rows(TABLES / "table5_test_information.csv")
    result = HYPOTHETICAL.compute_information([float(row["theta"]) for row in table]).sum(axis=1)
    assert result == approx([float(row["information"]) for row in table], abs=0.0006)


def test_information_reproduces_table_6():
    for row in read_rows(TABLES / "table6_initial_items.csv"):
        item = HYPOTHETICAL.select_items([int(row["item"][1:]) - 1])
        scored = item.dichotomize_items(np.array([int(row["border"])])) if row["border"] else item
        assert scored.compute_information(-0.3)[0] == approx(float(row["information"]), abs=0.001)


def test_extreme_dichotomizations_match_published_errors():
    result = compare_dichotomizations(HYPOTHETICAL, -0.3, -0.3)
    assert result.best.standard_error == approx(0.2407, abs=5e-5)
    assert result.worst.standard_error == approx(0.3685, abs=5e-5)
    assert result.best.information_loss == approx(1 - (0.2128 / 0.2407) ** 2, abs=0.001)


def test_subtest_information_matches_published_values():
    assert FIGURAL.compute_information(-0.3).sum() == approx(4.251, abs=0.001)
    assert NUMERICAL.compute_information(np.linspace(-0.1, 1, 12)).sum(axis=1).min() >= 7
    assert compare_dichotomizations(NUMERICAL, -0.1, 1).combination_count == 8748


def test_interval_dichotomizations_match_exhaustive_search():
    model, grid = NUMERICAL.select_items([0, 2, 6, 7]), np.linspace(-0.1, 1, 400)
    combinations = itertools.product(*(range(1, max_score + 1) for max_score in model.max_scores))
    ranked = sorted(
        combinations,
        key=lambda thresholds: (
            model.dichotomize_items(np.array(thresholds)).compute_information(grid).sum()
        ),
    )
    result = compare_dichotomizations(model, -0.1, 1)
    assert tuple(result.worst.thresholds) == ranked[0]
    assert tuple(result.best.thresholds) == ranked[-1]


@pytest.mark.parametrize("link", LinkFunction)
def test_ml_estimate_matches_scalar_optimizer(link):
    model = Graded(FIGURAL.discriminations, FIGURAL.thresholds, link)
    rng = np.random.default_rng(1)
    scores = model.simulate_scores(rng.normal(size=30), rng)
    scores[:, 1:][rng.random((30, 8)) < 0.3] = NOT_TAKEN
    cdf = (stats.norm if link is LinkFunction.NORMAL else stats.logistic).cdf
    measures = model.estimate_abilities(scores)
    for pattern, ability in zip(
        scores[measures.extremes == 0], measures.abilities[measures.extremes == 0], strict=True
    ):
        items = np.flatnonzero(pattern >= 0)
        a, item_scores = model.discriminations[items], pattern[items]
        low, high = (
            model.category_bounds[items, item_scores],
            model.category_bounds[items, item_scores + 1],
        )
        optimum = optimize.minimize_scalar(
            lambda t, a, low, high: -np.log(cdf(a * (t - low)) - cdf(a * (t - high))).sum(),
            bounds=(ability - 1, ability + 1.3),
            args=(a, low, high),
            options={"xatol": 1e-8},
        )
        assert ability == approx(optimum.x, abs=1e-5)


@pytest.mark.parametrize("estimator", [Estimator.ML, Estimator.WARM])
def test_estimates_on_rasch_items_match_rasch_model(estimator):
    rasch = Rasch(np.linspace(-2, 3, 7))
    scores = np.tril(np.ones((8, 7), dtype=np.int8), -1)
    actual, expected = (
        as_graded(rasch).estimate_abilities(scores, estimator),
        rasch.estimate_abilities(scores, estimator),
    )
    assert actual.abilities == approx(expected.abilities, abs=1e-4)
    assert actual.standard_errors == approx(expected.standard_errors, abs=1e-4)
    assert actual.extremes.tolist() == expected.extremes.tolist()


@pytest.mark.parametrize("estimator", Estimator)
@pytest.mark.parametrize("link", LinkFunction)
def test_measure_increases_with_each_item_score(link, estimator):
    model = Graded.from_thresholds([0.4, 2.5, 1.0], [[-1, 0, 2], [0.3], [-2, 1]], link)
    patterns = np.array(list(itertools.product(range(4), range(2), range(3))))
    abilities = model.estimate_abilities(patterns, estimator).abilities.reshape(4, 2, 3)
    assert np.isfinite(abilities).all()
    assert all((np.diff(abilities, axis=item) > 0).all() for item in range(3))


@pytest.mark.parametrize("estimator", Estimator)
@pytest.mark.parametrize("link", LinkFunction)
def test_extreme_parameters_give_finite_measures(link, estimator):
    model = Graded.from_thresholds([20, 20, 0.02], [[-40, -39.99], [40], [0]], link)
    patterns = np.array(list(itertools.product(range(3), range(2), (-1, 0, 1))))
    measures = model.estimate_abilities(patterns, estimator)
    assert np.isfinite([measures.abilities, measures.standard_errors]).all()


@pytest.mark.parametrize("name", ["science", "bfi_neuroticism"])
def test_measures_agree_with_mirt(shared_directory, name):
    directory = shared_directory / "reference/responses" / name
    items = read_rows(directory / "ref_grm_items.csv")
    thresholds = [
        [float(v) for k, v in row.items() if k[0] == "b" and len(k) == 2] for row in items
    ]
    model = Graded.from_thresholds(
        [float(row["a"]) for row in items], thresholds, LinkFunction.LOGISTIC
    )
    answers = read_rows(directory / "responses.csv")[:50]
    scores = np.array([[int(row[item["item"]] or -1) for item in items] for row in answers])
    for estimator, error in (
        ("ml", "ml_se_expected"),
        ("wle", "wle_se_expected"),
        ("eap", "eap_se"),
    ):
        result = model.estimate_abilities(scores, Estimator(estimator))
        for index, row in enumerate(read_rows(directory / "ref_grm_persons.csv")):
            if row[estimator]:
                assert result.abilities[index] == approx(float(row[estimator]), abs=0.001)
                assert result.standard_errors[index] == approx(float(row[error]), abs=0.001)
            else:
                assert result.extremes[index]
