"""Benchmarks of the peer libraries, run in their own interpreter.

Each function times only the call that it names. Run as a script, the module does what a user of the
peer would do: read the file with pandas, call the peer once, and print the result.
"""

import os
import shutil
import subprocess
import sys
import warnings

from tests.benchmarks.measuring import Cost, call_in_subprocess, time_call, time_command

PSYCHOTOOLS = """
responses <- as.matrix(read.csv(commandArgs(TRUE)[1])[, -1])
library(psychotools)
seconds <- system.time({ fit <- raschmodel(responses); found <- itempar(fit) })
cat(seconds[[1]] + seconds[[2]], coef(found), sqrt(diag(vcov(found))))
"""
MILP_SECONDS = 15


def call_peer(function, *arguments):
    return call_in_subprocess(function, *arguments, python=os.environ["BTD_PEER_PYTHON"])


def time_script(function, *files, repeats=3):
    python = os.environ["BTD_PEER_PYTHON"]
    return time_command(python, "-m", __name__, function.__name__, *files, repeats=repeats)


def has_psychotools():
    probe = ["Rscript", "-e", "library(psychotools)"]
    return shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0


def time_psychotools(path):
    """Time raschmodel() and itempar(). `result` is the difficulties, then their SEs."""
    cost = time_command("Rscript", "-e", PSYCHOTOOLS, path, repeats=1)
    seconds, *numbers = map(float, cost.result.split())
    return Cost(seconds, cost.megabytes, numbers)


def read_table(path):
    import pandas

    warnings.simplefilter("ignore")
    return pandas.read_csv(path, index_col=0)


def time_raschpy_calibration(path, repeats=1, steps=("SLM()", "calibrate()")):
    """Time only `steps`. SLM() checks that the items are connected, as the product does."""
    import raschpy

    responses, models = read_table(path), []

    def create_model():
        models[:] = [raschpy.SLM(responses)]

    def fit_model():
        if "SLM()" in steps:
            create_model()
        models[0].calibrate()
        if "std_errors()" in steps:
            models[0].std_errors()
        return models[0].items.to_numpy()

    return (
        time_call(fit_model, repeats)
        if "SLM()" in steps
        else time_call(fit_model, repeats, create_model)
    )


def _expand_marks(booklet, returns):
    """Return item scores. A triple is expanded with its easiest items correct."""
    import numpy

    if "score" not in returns:
        return returns.to_numpy(float)
    offsets = numpy.arange(1, len(booklet) + 1) - returns[["easiest"]].values
    in_segment = (offsets >= 0) & (
        offsets <= returns[["hardest"]].values - returns[["easiest"]].values
    )
    return numpy.where(in_segment, offsets < returns[["score"]].values, numpy.nan)


def time_raschpy_scoring(booklet_path, returns_path):
    """Time person_estimates(), which returns no standard errors."""
    import pandas
    import raschpy

    booklet, returns = read_table(booklet_path), read_table(returns_path)
    marks = pandas.DataFrame(_expand_marks(booklet, returns), returns.index, booklet.index)
    model = raschpy.SLM(marks, validate=False)
    model.items = booklet["difficulty_logits"]

    def score_returns():
        model.person_estimates()
        return model.persons.to_numpy()

    return time_call(score_returns)


def time_mirt_scoring(booklet_path, returns_path):
    """Time fscores(), including standard errors."""
    import mirt
    import numpy

    booklet = read_table(booklet_path)
    marks = numpy.nan_to_num(_expand_marks(booklet, read_table(returns_path)), nan=-1).astype(int)
    model = mirt.Rasch(len(booklet))
    model.set_parameters(difficulty=booklet["difficulty_logits"].to_numpy())
    model._is_fitted = True  # it has no public way to score with given difficulties

    def score_returns():
        estimates = mirt.fscores(model, marks, method="WLE", bounds=(-12.0, 12.0))
        return numpy.column_stack([estimates.theta, estimates.standard_error])

    return time_call(score_returns)


def time_mirt_graded(path, nodes=21, tolerance=1e-4, repeats=1):
    """Time fit_mirt(), including standard errors."""
    import mirt
    import numpy

    scores = read_table(path).to_numpy()

    def fit_model():
        fitted = mirt.fit_mirt(scores, model="GRM", n_categories=4, n_quadpts=nodes, tol=tolerance)
        estimates = fitted.model.parameters
        return numpy.column_stack([estimates["discrimination"], estimates["thresholds"]])

    return time_call(fit_model, repeats)


def solve_maximin(difficulties, topics, half_width, is_integral):
    """Return the maximum of the minimum information on ±`half_width`, with 10 items per topic."""
    import numpy
    from scipy.optimize import LinearConstraint, milp

    differences = numpy.subtract.outer(numpy.linspace(-half_width, half_width, 41), difficulties)
    information, item_count = 0.25 / numpy.cosh(differences / 2) ** 2, len(difficulties)
    members = [numpy.append(topics == topic, 0) for topic in sorted(set(topics))]
    result = milp(
        numpy.append(numpy.zeros(item_count), -1),
        integrality=numpy.append(numpy.full(item_count, is_integral), 0),
        bounds=(0, numpy.append(numpy.ones(item_count), numpy.inf)),
        constraints=[
            LinearConstraint(numpy.column_stack([information, -numpy.ones(41)]), 0),
            LinearConstraint(members, 10, 10),
        ],
        options={"time_limit": MILP_SECONDS},
    )
    return -(result.fun or 0)  # None if the time limit passes with no feasible solution


def time_milp_assembly(path, half_width=4.0):
    """Time a MILP with one binary per item. It has a time limit, so this is a lower bound."""
    import scipy.optimize  # noqa: F401

    bank = read_table(path)
    columns = bank["difficulty_logits"].to_numpy(), bank["topic"].to_numpy()
    return time_call(lambda: [solve_maximin(*columns, half_width, True)])


def time_scipy_matching(path):
    import numpy
    from scipy.optimize import linear_sum_assignment

    differences = numpy.subtract.outer(
        numpy.linspace(-4, 4, 50), read_table(path)["difficulty_logits"].values
    )
    return time_call(lambda: linear_sum_assignment(differences**2)[1])


def time_pandas_workbook(path):
    return time_call(lambda: [read_table(path).to_excel(f"{path}.xlsx")])


def time_weasyprint(page):
    from weasyprint import HTML

    HTML(string="warm").write_pdf()
    return time_call(lambda: HTML(string=page).write_pdf())


if __name__ == "__main__":
    import pandas

    pandas.DataFrame(globals()[sys.argv[1]](*sys.argv[2:]).result).to_csv(sys.stdout)
