import numpy as np
import pytest

from design.planning.stopping import StoppingRule, simulate_pupils
from itembank.irt import newton
from itembank.irt.rasch.calibration import calibrate_rasch
from itembank.irt.rasch.design_detection import detect_design, has_stopping_rule
from itembank.irt.rasch.mml import MarginalLikelihood
from itembank.irt.rasch.sufficient_statistics import group_cases, pack_scores
from itembank.irt.responses import AdministrationDesign
from tests.support import simulated_responses as simulated
from tests.support.errors import raises_input_error


def compute_slope_and_rmse(calibration, true_difficulties):
    errors = calibration.difficulties - true_difficulties
    return np.polyfit(true_difficulties, calibration.difficulties, 1)[0], np.sqrt(
        np.mean(errors**2)
    )


@pytest.mark.parametrize("rule", ["printed", "three"])
@pytest.mark.parametrize(
    ("options", "max_rmse"),
    [({}, 0.15), ({"first_item_rate": 0.3}, 0.15), ({"skewed": True}, 0.25)],
)
def test_self_tailored_estimates_are_unbiased(rule, options, max_rmse):
    scores, starts, true_difficulties = simulated.simulate_self_tailored(
        np.random.default_rng(1), 6000, rule, **options
    )
    slope, rmse = compute_slope_and_rmse(
        calibrate_rasch(scores, AdministrationDesign.SELF_TAILORED, starts), true_difficulties
    )
    print(f"slope {slope:.3f}, RMSE {rmse:.3f}")
    assert abs(slope - 1) < 0.05
    assert rmse < max_rmse


@pytest.mark.parametrize("first_item_rate", [0, 0.3])
def test_estimates_are_unbiased_with_small_start_error(first_item_rate):
    rng = np.random.default_rng(1)
    scores, starts, true_difficulties = simulated.simulate_self_tailored(
        rng, 6000, "three", first_item_rate=first_item_rate, start_sd=0.2
    )
    slope, rmse = compute_slope_and_rmse(
        calibrate_rasch(scores, AdministrationDesign.SELF_TAILORED, starts), true_difficulties
    )
    assert abs(slope - 1) < 0.03
    assert rmse < 0.1


def test_estimates_are_unbiased_with_misordered_items():
    rng = np.random.default_rng(2)
    true_difficulties = np.linspace(-5.75, 5.75, 59) + rng.normal(0, 0.7, 59)
    true_difficulties -= true_difficulties.mean()
    simulation = simulate_pupils(
        true_difficulties, StoppingRule(24, 7), rng.normal(0, 2, 6000), rng
    )
    calibration = calibrate_rasch(
        simulation.item_scores, AdministrationDesign.SELF_TAILORED, simulation.starts
    )
    slope, rmse = compute_slope_and_rmse(calibration, true_difficulties)
    assert abs(slope - 1) < 0.05
    assert rmse < 0.15


@pytest.mark.parametrize("rule", ["printed", "three"])
def test_confidence_intervals_have_nominal_coverage(rule):
    rng, z = np.random.default_rng(3), []
    for _ in range(15):
        scores, starts, true_difficulties = simulated.simulate_self_tailored(
            rng, 2000, rule, item_count=24, width=6
        )
        calibration = calibrate_rasch(scores, AdministrationDesign.SELF_TAILORED, starts)
        z += list((calibration.difficulties - true_difficulties) / calibration.standard_errors)
    # Of 360 intervals 95% should cover, give or take 1.2% if they were independent.
    assert 0.91 < np.mean(np.abs(z) < 1.96) < 0.985


def test_adaptive_design_biases_cml_but_not_mml():
    scores, true_difficulties = simulated.simulate_adaptive(np.random.default_rng(4), 4000, 80, 20)
    assert (
        abs(
            compute_slope_and_rmse(
                calibrate_rasch(scores, AdministrationDesign.ADAPTIVE), true_difficulties
            )[0]
            - 1
        )
        < 0.05
    )
    assert compute_slope_and_rmse(calibrate_rasch(scores), true_difficulties)[0] > 1.2


def test_derivatives_match_finite_differences():
    rng = np.random.default_rng(5)
    scores, starts, true_difficulties = simulated.simulate_self_tailored(
        rng, 200, "three", item_count=10, width=4
    )
    patterns = pack_scores(scores)
    likelihood = MarginalLikelihood(
        group_cases(patterns, starts), patterns.correct_totals, 0.0, 8.0
    )
    point = np.concatenate([true_difficulties, likelihood.population.prior_means])
    point += rng.normal(0, 0.02, len(point))
    step = rng.normal(0, 1e-6, len(point))
    current, forward, backward = (likelihood(point + sign * step) for sign in (0, 1, -1))
    difference = (forward.log_likelihood - backward.log_likelihood) / 2
    assert current.gradient @ step == pytest.approx(difference, rel=1e-5)
    gradient_difference = (backward.gradient - forward.gradient) / 2
    np.testing.assert_allclose(
        current.information @ step, gradient_difference, rtol=1e-4, atol=1e-9
    )


def test_nonconvergence_raises_input_error(monkeypatch):
    monkeypatch.setattr(newton, "MAX_ITERATIONS", 1)
    scores, starts, _ = simulated.simulate_self_tailored(np.random.default_rng(6), 100, "three")
    with raises_input_error("not_converged"):
        calibrate_rasch(scores, AdministrationDesign.SELF_TAILORED, starts)


@pytest.mark.parametrize(
    ("simulate", "design"),
    [
        (
            lambda rng: simulated.simulate_self_tailored(rng, 30, "printed"),
            AdministrationDesign.SELF_TAILORED,
        ),
        (
            lambda rng: simulated.simulate_self_tailored(rng, 900, "three"),
            AdministrationDesign.SELF_TAILORED,
        ),
        (lambda rng: simulated.simulate_adaptive(rng, 200, 300, 30), AdministrationDesign.ADAPTIVE),
        (lambda rng: simulated.simulate_ring(rng, 900, 300, 20, 45), AdministrationDesign.FIXED),
        (lambda rng: simulated.simulate_sparse(rng, 900, 600, 60), AdministrationDesign.FIXED),
        (lambda rng: simulated.simulate_sparse(rng, 300, 16, 13), AdministrationDesign.FIXED),
    ],
)
def test_design_detection_separates_tailoring_from_planned_missingness(simulate, design):
    assert detect_design(simulate(np.random.default_rng(7))[0]) is design


@pytest.mark.parametrize("person_count", [150, 3000])
def test_stopping_rule_is_distinguished_from_time_limit(person_count):
    rng = np.random.default_rng(8)
    assert has_stopping_rule(simulated.simulate_discontinued(rng, person_count)[0])
    assert not has_stopping_rule(simulated.simulate_speeded(rng, person_count)[0])
    assert not has_stopping_rule(simulated.simulate_ring(rng, person_count, 60, 6, 20)[0])


def test_stopping_rule_biases_cml_but_not_mml():
    scores, true_difficulties = simulated.simulate_discontinued(np.random.default_rng(9), 4000)
    assert compute_slope_and_rmse(calibrate_rasch(scores), true_difficulties)[0] > 1.1
    assert compute_slope_and_rmse(
        calibrate_rasch(scores, AdministrationDesign.ADAPTIVE), true_difficulties
    )[0] == pytest.approx(1, abs=0.05)
