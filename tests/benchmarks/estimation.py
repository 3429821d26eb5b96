"""Calibration and scoring benchmarks. Only the call is timed, including standard errors."""

from functools import partial

import numpy as np

from itembank.irt.base import Estimator
from itembank.irt.graded.calibration import calibrate_graded
from itembank.irt.graded.links import LinkFunction
from itembank.irt.rasch.calibration import calibrate_rasch
from itembank.irt.rasch.model import Rasch
from itembank.irt.responses import Responses
from tests.benchmarks import files, peers
from tests.benchmarks.measuring import call_in_subprocess, time_call
from tests.benchmarks.rows import BenchmarkCheck, BenchmarkRow, check_tolerance

RASCHPY_SPEEDUPS = {"small": 2, "large": 10, "ring": 5}
PSYCHOTOOLS_SPEEDUPS = {"runs": 200}
NO_STANDARD_ERRORS = BenchmarkCheck("it gives no SEs")
RASCHPY_STEPS = {
    ("calibrate()",): "it gives no SEs and checks no connections",
    ("SLM()", "calibrate()"): NO_STANDARD_ERRORS.message,
    ("calibrate()", "std_errors()"): "it checks no connections",
}
PSYCHOTOOLS_TOLERANCE = 0.002  # logits: the precision of its optimiser


def time_calibration(design):
    label, repeats = f"calibrate {files.DESIGNS[design][0]}", 50 if design == "small" else 3
    path = files.write_responses(design)
    cost = call_in_subprocess(_time_calibration, design, repeats)
    check = BenchmarkCheck()
    if design in RASCHPY_SPEEDUPS | PSYCHOTOOLS_SPEEDUPS:
        if peers.has_psychotools():
            peer_cost = peers.time_psychotools(path)
            estimates = np.append(cost.result.difficulties, cost.result.standard_errors)
            check = check_tolerance(
                np.abs(estimates - peer_cost.result).max(), PSYCHOTOOLS_TOLERANCE, "its values"
            )
            yield BenchmarkRow(
                label, cost, "psychotools", peer_cost, PSYCHOTOOLS_SPEEDUPS.get(design), check=check
            )
        else:
            skipped = BenchmarkCheck(
                "NOT COMPARED: R's psychotools is absent (Debian: r-cran-psychotools)"
            )
            yield BenchmarkRow(label, cost, "psychotools", check=skipped)
    for steps, message in RASCHPY_STEPS.items():
        if design in RASCHPY_SPEEDUPS or steps == ("calibrate()",):
            peer_cost = peers.call_peer(peers.time_raschpy_calibration, path, repeats, steps)
            peer, goal = "raschpy " + " ".join(steps), RASCHPY_SPEEDUPS.get(design)
            yield BenchmarkRow(
                label,
                cost,
                peer,
                peer_cost,
                goal,
                check=BenchmarkCheck(message, check.is_satisfied),
            )


def _time_calibration(design, repeats):
    return time_call(partial(calibrate_rasch, files.simulate_item_scores(design)), repeats)


def time_scoring():
    paths = files.write_booklet_and_returns()
    raschpy, mirt = (
        peers.call_peer(function, *paths)
        for function in (peers.time_raschpy_scoring, peers.time_mirt_scoring)
    )
    for input_type in ("triples", "marks"):
        label = f"score 100,000 segments (Warm), from {input_type}"
        cost = call_in_subprocess(_time_scoring, input_type)
        estimates = np.column_stack([cost.result.abilities, cost.result.standard_errors])
        check = check_tolerance(
            np.abs(estimates - mirt.result).max(), 1e-4, "its measures and errors"
        )
        yield BenchmarkRow(label, cost, "mirt fscores()", mirt, check=check)
        check = check_tolerance(
            np.abs(estimates[:, 0] - raschpy.result).max(), 1e-4, "its measures"
        )
        yield BenchmarkRow(
            label, cost, "raschpy person_estimates()", raschpy, 20, check=check & NO_STANDARD_ERRORS
        )


def _time_scoring(input_type):
    model = Rasch(files.BOOKLET)
    if input_type == "triples":
        return time_call(
            partial(model.estimate_from_totals, *files.simulate_triples(), Estimator.WARM), 5
        )
    return time_call(partial(model.estimate_abilities, files.simulate_marks(), Estimator.WARM), 5)


def time_graded_calibration():
    path, cost = files.write_graded_responses(), call_in_subprocess(_time_graded_calibration)
    converged = peers.call_peer(peers.time_mirt_graded, path, 151, 1e-7).result
    coarse, fine = (
        peers.call_peer(peers.time_mirt_graded, path, nodes, 1e-4, 2) for nodes in (21, 61)
    )
    max_errors = [np.abs(fit.result - converged).max() for fit in (cost, coarse, fine)]
    label = "calibrate 10,000 × 24, 4 categories"
    for nodes, peer_cost, max_error, goal in (
        (21, coarse, max_errors[1], 2),
        (61, fine, max_errors[2], None),
    ):
        message = f"from mirt's converged values: we {max_errors[0]:.1g}, it {max_error:.1g}"
        check = BenchmarkCheck(message, bool(max_errors[0] <= max_errors[2]))
        yield BenchmarkRow(label, cost, f"mirt, {nodes} nodes", peer_cost, goal, check=check)


def _time_graded_calibration():
    scores = files.simulate_graded_scores()
    responses = Responses(range(len(scores)), [str(item) for item in range(24)], scores)

    def fit_model():
        model = calibrate_graded(responses, LinkFunction.LOGISTIC).model
        return np.column_stack([model.discriminations, model.thresholds])

    return time_call(fit_model, 3)
