"""Marginal maximum likelihood for graded items, by Newton's method, with θ standard normal."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from itembank.irt import newton
from itembank.irt.base import NOT_TAKEN, Floats, Integers
from itembank.irt.graded.likelihood import GradedLikelihood, GradedSample
from itembank.irt.graded.links import LinkFunction
from itembank.irt.graded.model import Graded

TOLERANCE = 1e-4
EM_STEPS = 2  # cheap, and afterwards one information matrix serves most Newton steps
MAX_STEP = 1.0
MIN_EIGENVALUE = 1e-4  # of the information matrix, for the parameters to count as identified
MAX_SLOPE = 5.0  # on the normal ogive's scale, a loading of 0.98: a larger slope is diverging

type ItemErrors = tuple[tuple[float, ...], float]  # of a, b1, b2…, and of the location


@dataclass(frozen=True)
class MarginalEstimates:
    """An item's thresholds are meaningless if its slope is negative or near zero."""

    model: Graded
    errors: list[ItemErrors]
    log_likelihood: float
    is_regularized: bool  # the slopes had no finite estimates, so they were given a weak prior


def estimate_marginal_ml(
    item_scores: Integers, link: LinkFunction, groups: Integers
) -> MarginalEstimates | None:
    """Return the estimates, or None if `item_scores` do not identify the parameters.

    Each item must have every score from 0 to its maximum. Each group but the first has a free mean.
    """
    sample = GradedSample(item_scores, groups)
    start = _compute_initial_parameters(item_scores, sample, link)
    for precision in (0.0, link.scale_factor**-2):
        with suppress(newton.ConvergenceError):
            optimum, covariance = _fit_parameters(sample, link, start, precision)
            model, errors = _convert_parameters(sample, link, optimum.parameters, covariance)
            return MarginalEstimates(model, errors, optimum.log_likelihood, precision > 0)
    return None


def _compute_initial_parameters(
    item_scores: Integers, sample: GradedSample, link: LinkFunction
) -> Floats:
    """Apply equations 3-1 and 3-2, with item-rest correlations as the loadings."""
    is_taken = item_scores != NOT_TAKEN
    centred = np.where(is_taken, item_scores - item_scores.mean(axis=0, where=is_taken), 0)
    standardized = centred / np.sqrt((centred**2).sum(axis=0) / is_taken.sum(axis=0))
    rest_scores = (standardized.sum(axis=1, keepdims=True) - standardized) * is_taken
    norms = np.sqrt((rest_scores**2).sum(axis=0) * is_taken.sum(axis=0)) + 1e-9
    loadings = (1.13 * (standardized * rest_scores).sum(axis=0) / norms).clip(-0.85, 0.85)
    loadings[np.abs(loadings) < 0.1] = 0.1
    parameters = np.zeros(sample.parameter_count)
    for item, (start, loading) in enumerate(zip(sample.slope_indexes, loadings, strict=True)):
        counts = np.bincount(item_scores[is_taken[:, item], item])
        cumulative = 1 - counts.cumsum()[:-1] / counts.sum()
        block = np.append(loading, ndtri(cumulative)) / math.sqrt(1 - loading**2)
        parameters[start : start + len(block)] = link.scale_factor * block
    return parameters


def _fit_parameters(
    sample: GradedSample, link: LinkFunction, parameters: Floats, slope_precision: float
) -> tuple[newton.OptimizeResult, Floats]:
    """Return the maximum and its covariance. The slopes' prior is centred on a loading of 0.7."""
    is_free = np.arange(sample.parameter_count) != sample.cell_count  # the first group's mean is 0
    is_slope = np.isin(np.arange(sample.parameter_count), sample.slope_indexes)
    prior = newton.NormalPrior(link.scale_factor * is_slope, np.diag(slope_precision * is_slope))
    max_slope = MAX_SLOPE * link.scale_factor * (2 if slope_precision else 1)
    nodes = _build_nodes(sample, link, parameters)

    def evaluate_likelihood(candidate: Floats) -> GradedLikelihood | None:
        if np.abs(candidate[is_slope]).max() > max_slope:
            raise newton.ConvergenceError
        is_feasible = sample.has_ordered_intercepts(candidate)
        return GradedLikelihood(sample, link, nodes, candidate) if is_feasible else None

    for _iteration in range(EM_STEPS):
        current = GradedLikelihood(sample, link, nodes, parameters)
        information = current.compute_complete_information() + prior.precision
        gradient = current.gradient + prior.compute_gradient(parameters)
        step = newton.compute_step(information, gradient, is_free, MAX_STEP)
        if step is not None and sample.has_ordered_intercepts(parameters + step):
            parameters = parameters + step
    optimum = None
    while True:  # steeper slopes need more nodes, and `max_slope` bounds their number
        if (finer_nodes := _build_nodes(sample, link, parameters)).size > 1.1 * nodes.size:
            nodes = finer_nodes
        elif optimum:
            break
        optimum = newton.maximize_posterior(
            evaluate_likelihood,
            parameters,
            is_free,
            prior,
            tolerance=TOLERANCE,
            max_step=MAX_STEP,
            reuse_information=True,
        )
        parameters = optimum.parameters
    free_block = np.ix_(is_free, is_free)
    eigenvalues, eigenvectors = np.linalg.eigh(optimum.information[free_block])
    if eigenvalues[0] <= MIN_EIGENVALUE:
        raise newton.ConvergenceError
    covariance = np.zeros_like(optimum.information)
    covariance[free_block] = eigenvectors / eigenvalues @ eigenvectors.T
    return optimum, covariance


def _build_nodes(sample: GradedSample, link: LinkFunction, parameters: Floats) -> Floats:
    """Return quadrature nodes whose spacing is at most the width of the narrowest posterior."""
    slopes = parameters[sample.cell_slope_indexes] / link.scale_factor
    information = (sample.patterns[:, : sample.cell_count] @ slopes**2).max()
    spacing = min(0.3, 1.2 / math.sqrt(1 + 0.8 * information))
    limit = 6 + 3 * (sample.parameter_count > sample.cell_count + 1)
    return np.linspace(-limit, limit, math.ceil(2 * limit / spacing) + 1)


def _convert_parameters(
    sample: GradedSample, link: LinkFunction, parameters: Floats, covariance: Floats
) -> tuple[Graded, list[ItemErrors]]:
    """Convert intercepts to thresholds, b = −intercept / a, with delta-method errors."""
    slopes = parameters[sample.slope_indexes]
    slopes = np.where(slopes == 0, 1e-9, slopes)
    thresholds, errors = [], list[ItemErrors]()
    for item, size in enumerate(sample.category_counts):
        start, slope = sample.slope_indexes[item], slopes[item]
        block = slice(start, start + size)
        thresholds.append((-parameters[block][1:] / slope).tolist())
        jacobian = -np.column_stack([thresholds[-1], np.eye(size - 1)]) / slope
        threshold_covariance = jacobian @ covariance[block, block] @ jacobian.T
        variances = np.append(covariance[start, start], threshold_covariance.diagonal())
        location_error = float(np.sqrt(threshold_covariance.mean()))
        errors.append((tuple(np.sqrt(variances).tolist()), location_error))
    return Graded.from_thresholds(slopes, thresholds, link), errors
