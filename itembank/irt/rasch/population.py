"""The ability distribution of the persons who start at each item.

If the start is ability plus a normal error, the log density of ability θ given the start is
h(θ) + θ·g(start), where h is the whole group's log density, of any shape. So h is a quadratic plus
Gaussian radial basis functions, and g a cubic plus a term for each start. Starts are censored at
the end items, and some persons start there whatever their ability, so an end or frequent start has
its own density terms. In a small sample, weak normal priors reduce this to a normal regression.
"""

from dataclasses import dataclass

import numpy as np

from itembank.irt.base import Floats, Integers

ASSIGNED_START = 0  # the start of a person whose items were assigned
KNOT_SPACING = 1.5  # logits
FREQUENT_START_RATIO = 3  # times the median count of persons per start
LARGE_SAMPLE_SIZE = 2000
DEFAULT_CURVATURE = -0.25  # of h: an SD of 1.4 logits

# The priors' SDs
LINEAR_SD, CURVATURE_SD, BASIS_SD, POLYNOMIAL_SD, START_SLOPE_SD = 10.0, 1.0, 1.0, 0.5, 0.3
LARGE_SAMPLE_SD_FACTOR = 10  # multiplies the first two at LARGE_SAMPLE_SIZE


@dataclass(frozen=True)
class StartGroup:
    """Its log density on the grid is `features @ coefficients[terms]`, less a constant."""

    cases: Integers
    terms: Integers
    features: Floats  # (nodes, terms)


@dataclass(frozen=True)
class Population:
    groups: list[StartGroup]
    prior_means: Floats  # by coefficient
    prior_sds: Floats


def build_population(starts: Integers, counts: Floats, grid: Floats) -> Population:
    """Build the model from each case's start and person count. `grid` is centred on zero."""
    knots = np.arange(grid[0] + 2 * KNOT_SPACING, grid[-1] - KNOT_SPACING, KNOT_SPACING)
    radial_basis = np.exp(-0.5 * (np.subtract.outer(grid, knots) / (0.7 * KNOT_SPACING)) ** 2)
    density_features = np.column_stack([grid, grid**2, radial_basis])
    # In a small sample these terms would overfit, which inflates the scale.
    sample_factor = min(counts.sum() / LARGE_SAMPLE_SIZE, 1.0) ** 0.5
    basis_sd, polynomial_sd = sample_factor * BASIS_SD, sample_factor * POLYNOMIAL_SD
    # Accurate starts make g and the quadratic steep. A tight prior would then inflate the scale.
    sd_factor = 1 + (LARGE_SAMPLE_SD_FACTOR - 1) * sample_factor**2
    linear_sd, curvature_sd = sd_factor * LINEAR_SD, sd_factor * CURVATURE_SD
    prior_means = [0.0, DEFAULT_CURVATURE, *[0.0] * len(knots)]
    prior_sds = [linear_sd, curvature_sd, *[basis_sd] * len(knots)]
    shared_terms = list(range(len(prior_means)))

    def add_terms(*sds: float) -> list[int]:
        prior_means.extend([0.0] * len(sds))
        prior_sds.extend(sds)
        return list(range(len(prior_sds) - len(sds), len(prior_sds)))

    start_counts = np.bincount(starts, counts)
    observed_starts = start_counts.nonzero()[0]
    if len(observed_starts) == 1:
        group = StartGroup(np.arange(len(starts)), np.array(shared_terms), density_features)
        return Population([group], np.array(prior_means), np.array(prior_sds))

    first, last = observed_starts[observed_starts != ASSIGNED_START][[0, -1]]
    midpoint, half_range = (first + last) / 2, max((last - first) / 2, 1)
    shared_terms += add_terms(linear_sd, polynomial_sd, polynomial_sd)
    frequent_count = FREQUENT_START_RATIO * np.median(start_counts[observed_starts])
    groups = []
    for start in observed_starts:
        position = 0.0 if start == ASSIGNED_START else (start - midpoint) / half_range
        features = [density_features, np.outer(grid, position ** np.arange(1, 4))]
        if start in (ASSIGNED_START, first, last) or start_counts[start] > frequent_count:
            start_terms = add_terms(curvature_sd, curvature_sd / 4, *[basis_sd] * len(knots))
            features.append(density_features)
        else:
            start_terms = add_terms(sample_factor * START_SLOPE_SD)
            features.append(grid[:, None])
        cases = (starts == start).nonzero()[0]
        groups.append(StartGroup(cases, np.array(shared_terms + start_terms), np.hstack(features)))
    return Population(groups, np.array(prior_means), np.array(prior_sds))
