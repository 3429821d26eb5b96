import numpy as np
import pytest
from pytest import approx
from scipy import stats

from itembank.examples import load_samejima_items
from itembank.graded_items import build_item_model
from itembank.irt.base import NOT_TAKEN
from itembank.irt.graded.calibration import EstimationMethod, calibrate_graded
from itembank.irt.graded.factors import (
    Rotation,
    analyze_factors,
    estimate_polychoric,
    rotate_loadings,
)
from itembank.irt.graded.likelihood import GradedLikelihood, GradedSample
from itembank.irt.graded.links import LinkFunction
from itembank.irt.graded.model import Graded
from itembank.irt.responses import Responses
from tests.support.errors import raises_input_error

HYPOTHETICAL, NUMERICAL, FIGURAL = (
    build_item_model(load_samejima_items(name)) for name in ("hypothetical", "numerical", "figural")
)
# Samejima's Table 1, in thousandths: unrotated, varimax and quartimax. F8's second loading is
# printed as .274, but only .247 has the length of its two rotations.
TABLE_1 = """
485 371 106 601 611 5      612 455 143 749 762 17     577 386 163 675 692 50
424 154 207 400 429 139    432 286 125 503 516 40     433 321 102 529 539 13
358 174 146 370 389 83     381 247 113 440 452 39     502 106 298 418 461 225
683 -344 736 208 326 691   750 -165 664 386 490 591   580 -346 662 138 245 630
776 -193 702 383 493 630   524 -410 663 52 160 645    581 -396 696 102 215 669
826 -133 698 461 570 613   537 86 337 426 476 262
"""


def simulate_scores(model, person_count, mean=0.0, seed=1):
    rng = np.random.default_rng(seed)
    return model.simulate_scores(rng.normal(mean, 1, person_count), rng)


def calibrate_scores(scores, link=LinkFunction.NORMAL, **options):
    items = [f"i{item}" for item in range(scores.shape[1])]
    return calibrate_graded(Responses(range(len(scores)), items, scores), link, **options)


def compute_z_scores(result, model):
    return np.concatenate(
        [
            np.subtract(
                (item.discrimination, *item.thresholds),
                (model.discriminations[index], *model.get_item_thresholds(index)),
            )
            / item.standard_errors
            for index, item in enumerate(result.items)
        ]
    )


@pytest.mark.parametrize("link", LinkFunction)
def test_derivatives_match_finite_differences(link):
    scores = simulate_scores(FIGURAL.select_items([0, 3, 8]), 80)
    scores[::5, 1] = NOT_TAKEN
    sample, nodes = GradedSample(scores, np.arange(80) % 2), np.linspace(-6, 6, 41)
    parameters = np.array([1, 1, 0, -0.5, 0.7, 0.4, -0.3, 0.6, -1, 0, 0.3])
    likelihood = GradedLikelihood(sample, link, nodes, parameters)
    pairs = [
        [GradedLikelihood(sample, link, nodes, parameters + sign * step) for sign in (1, -1)]
        for step in np.eye(len(parameters)) * 1e-5
    ]
    assert likelihood.gradient == approx(
        [(up.log_likelihood - down.log_likelihood) / 2e-5 for up, down in pairs], abs=1e-5
    )
    curvature = np.array([(down.gradient - up.gradient) / 2e-5 for up, down in pairs])
    assert (
        likelihood.compute_complete_information() - likelihood.compute_missing_information()
        == approx(curvature, abs=1e-3)
    )


@pytest.mark.parametrize("link", LinkFunction)
def test_standard_errors_match_rmse_with_missing_data(link):
    model = Graded(HYPOTHETICAL.discriminations * link.scale_factor, HYPOTHETICAL.thresholds, link)
    scores = simulate_scores(model, 12_000)
    scores[np.random.default_rng(2).random(scores.shape) < 0.2] = NOT_TAKEN
    z_scores = [
        compute_z_scores(calibrate_scores(batch, link), model) for batch in np.split(scores, 10)
    ]
    # A sample's z scores are correlated, so its RMS varies by 0.17, and that of ten by 0.055.
    assert np.sqrt(np.mean(np.square(z_scores))) == approx(1, abs=0.16)


def test_nonequivalent_booklet_groups_do_not_bias_locations():
    younger, older = (
        simulate_scores(HYPOTHETICAL, 900),
        simulate_scores(HYPOTHETICAL, 800, mean=1.2, seed=2),
    )
    younger[:, 15:], older[:, :11] = NOT_TAKEN, NOT_TAKEN
    result = calibrate_scores(np.vstack([younger, older]))
    assert result.model.locations == approx(HYPOTHETICAL.locations, abs=0.25)
    assert (result.model.locations - HYPOTHETICAL.locations).mean() == approx(0, abs=0.08)


def test_factor_method_recovers_numerical_subtest():
    result = calibrate_scores(
        simulate_scores(NUMERICAL, 20_000), method=EstimationMethod.FACTOR
    ).model
    assert result.discriminations == approx(NUMERICAL.discriminations, abs=0.06)
    assert result.thresholds == approx(NUMERICAL.thresholds, abs=0.12)


@pytest.mark.parametrize("correlation", [-0.6, 0, 0.35, 0.95])
def test_polychoric_recovers_correlation_from_exact_proportions(correlation):
    rows, columns = np.array([-8, -0.5, 0.7, 8]), np.array([-8, 0.2, 8])
    normal = stats.multivariate_normal(cov=[[1, correlation], [correlation, 1]])
    cumulative = np.array([[normal.cdf([row, column]) for column in columns] for row in rows])
    table = 1000 * np.diff(np.diff(cumulative, axis=0), axis=1)
    assert estimate_polychoric(table[None], rows[None], columns[None])[0] == approx(
        correlation, abs=1e-3
    )


def test_rotations_reproduce_table_1():
    table = np.array(TABLE_1.split(), dtype=float).reshape(17, 3, 2) / 1000
    for column, rotation in ((1, Rotation.VARIMAX), (2, Rotation.QUARTIMAX)):
        result = rotate_loadings(table[:, 0], rotation)
        differences = [
            np.abs(ordering - table[:, column]).max() for ordering in (result, result[:, ::-1])
        ]
        assert min(differences) < 0.002  # the table has three decimals


def test_two_dimensional_data_has_second_factor():
    rng = np.random.default_rng(1)
    figural, numerical = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 406).T
    both = [FIGURAL.simulate_scores(figural, rng), NUMERICAL.simulate_scores(numerical, rng)]
    assert analyze_factors(np.hstack(both)).has_second_factor
    assert not analyze_factors(simulate_scores(HYPOTHETICAL, 406)).has_second_factor


def test_empty_categories_merge_always_and_sparse_ones_on_request():
    scores = simulate_scores(NUMERICAL, 400)
    scores[scores[:, 0] == 1, 0] = 0
    scores[np.flatnonzero(scores[:, 1] == 3)[5:], 1] = 2
    unmerged, merged = (
        calibrate_scores(scores).items,
        calibrate_scores(scores, min_category_count=18).items,
    )
    assert len(unmerged[0].thresholds) == 2
    assert (len(unmerged[1].thresholds), unmerged[1].categories.sparse_labels) == (3, ["3"])
    assert (len(merged[1].thresholds), merged[1].notes) == (2, ["Scores counted as: 0, 1, 2–3."])


def test_reversed_and_constant_items_are_excluded():
    scores = simulate_scores(NUMERICAL, 500)
    extended = np.column_stack([scores, 3 - scores[:, 0], np.ones(500, dtype=np.int8)])
    result = calibrate_scores(extended)
    assert "do not rise" in result.items[8].exclusion_reason
    assert "same score" in result.items[9].exclusion_reason
    assert result.model.thresholds == approx(calibrate_scores(scores).model.thresholds)


@pytest.mark.parametrize("seed", range(8))
def test_small_sample_gives_finite_parameters_and_warning(seed):
    result = calibrate_scores(simulate_scores(NUMERICAL, 25, seed=seed), LinkFunction.LOGISTIC)
    assert all(np.isfinite(item.standard_errors).all() for item in result.estimated_items)
    assert result.model.discriminations.max() < 10
    assert "rough" in result.messages[-1]


def test_too_few_items_are_rejected():
    with raises_input_error("too_few_items", 3, 2):
        calibrate_scores(simulate_scores(NUMERICAL, 100)[:, :2])
