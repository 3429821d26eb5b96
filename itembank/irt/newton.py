"""Newton's method with Levenberg damping, for a log likelihood with a normal prior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from itembank.irt.base import Floats, Mask

MAX_ITERATIONS = 200


class ConvergenceError(Exception):
    """No finite maximum was found."""


class LikelihoodEvaluation(Protocol):
    """A log likelihood and its derivatives at one parameter vector."""

    @property
    def log_likelihood(self) -> float: ...
    @property
    def gradient(self) -> Floats: ...
    @property
    def information(self) -> Floats: ...


class NormalPrior(NamedTuple):
    mean: Floats
    precision: Floats  # a matrix, with zeros for a parameter without a prior

    def compute_gradient(self, parameters: Floats) -> Floats:
        return self.precision @ (self.mean - parameters)

    def compute_log_density(self, parameters: Floats) -> float:
        return float(self.compute_gradient(parameters) @ (parameters - self.mean)) / 2


@dataclass(frozen=True)
class OptimizeResult:
    parameters: Floats
    information: Floats  # of the likelihood plus the prior
    log_likelihood: float  # without the prior


def maximize_posterior(
    evaluate: Callable[[Floats], LikelihoodEvaluation | None],
    start: Floats,
    is_free: Mask,
    prior: NormalPrior,
    *,
    tolerance: float,
    max_step: float,
    project: Callable[[Floats], Floats] = np.asarray,
    reuse_information: bool = False,
) -> OptimizeResult:
    """Iterate until an undamped step is below `tolerance`, or raise ConvergenceError.

    `evaluate` returns None for infeasible parameters, and is called only on results of `project`.
    With `reuse_information`, an information matrix is kept while each step halves the previous one.
    """
    parameters = project(start)
    if (current := evaluate(parameters)) is None:
        raise ConvergenceError
    log_posterior = current.log_likelihood + prior.compute_log_density(parameters)
    damping, previous_size, is_exact = 0.0, np.inf, True
    information = current.information + prior.precision
    for _iteration in range(MAX_ITERATIONS):
        gradient = current.gradient + prior.compute_gradient(parameters)
        step = compute_step(information, gradient, is_free, max_step, damping)
        if step is not None:
            candidate = project(parameters + step)
            size = float(np.abs(candidate - parameters).max())
            if is_exact and not damping and size < tolerance:
                estimates = np.where(is_free, parameters + step, start)
                return OptimizeResult(estimates, information, current.log_likelihood)
            trial = evaluate(candidate)
            log_prior = prior.compute_log_density(candidate)
            value = trial.log_likelihood + log_prior if trial else -np.inf
            if trial and value > log_posterior - 1e-9 * abs(log_posterior):
                parameters, current, log_posterior = candidate, trial, value
                damping = damping / 5 if damping > 1e-4 else 0.0
                is_exact = not (reuse_information and tolerance / 10 < size < previous_size / 2)
                previous_size = np.inf if is_exact else size
                if is_exact:
                    information = current.information + prior.precision
                continue
        damping = max(damping * 4, 1e-3)
    raise ConvergenceError


def compute_step(
    information: Floats, gradient: Floats, is_free: Mask, max_step: float, damping: float = 0.0
) -> Floats | None:
    """Return the Newton step, or None if the damped `information` is not positive definite."""
    curvature = information if is_free.all() else information[np.ix_(is_free, is_free)]
    if damping:
        curvature = curvature + np.diag(damping * (np.abs(curvature.diagonal()) + 1))
    step = np.zeros(len(is_free))
    try:
        np.linalg.cholesky(curvature)
        step[is_free] = np.linalg.solve(curvature, gradient[is_free])
    except np.linalg.LinAlgError:
        return None
    return step / max(float(np.abs(step).max()) / max_step, 1.0)
