"""The likelihood of response patterns on graded or dichotomized items."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from itembank.irt.base import Floats, Integers, Mask
from itembank.irt.graded.links import CategoryTerms, LinkFunction

TOLERANCE = 1e-7
MAX_BRACKET_STEP = 1000.0


@dataclass(frozen=True)
class ResponsePatterns:
    """The thresholds below and above each response, with shape (persons, responses).

    The minimum score has −∞ below it, the maximum +∞ above it, and an item not taken has both.
    """

    link: LinkFunction
    discriminations: Floats
    lower_thresholds: Floats
    upper_thresholds: Floats

    @property
    def extremes(self) -> Integers:
        has_lower = np.isfinite(self.lower_thresholds).any(axis=1)
        return np.subtract(has_lower, np.isfinite(self.upper_thresholds).any(axis=1), dtype=np.int8)

    def compute_basic_functions(self, abilities: Floats, persons: Integers) -> Floats:
        """Return the terms of the likelihood equation (eq. 2-7) for `persons`, decreasing in θ."""
        a, theta = self.discriminations[persons], abilities[:, None]
        lower = a * (theta - self.lower_thresholds[persons])
        upper = a * (theta - self.upper_thresholds[persons])
        return a * CategoryTerms.from_deviates(self.link, lower, upper).basic_function

    def compute_initial_abilities(self, estimates: Floats | None = None) -> Floats:
        """Return `estimates` where finite, and elsewhere the mean of a person's thresholds."""
        thresholds = np.hstack([self.lower_thresholds, self.upper_thresholds])
        is_finite = np.isfinite(thresholds)
        means: Floats = thresholds.sum(axis=1, where=is_finite) / is_finite.sum(axis=1).clip(1)
        return means if estimates is None else np.where(np.isfinite(estimates), estimates, means)

    def estimate_ml(self, initial_abilities: Floats | None = None) -> Floats:
        """Return ML abilities, which are infinite for extreme patterns, as in Samejima's paper."""
        extremes = self.extremes
        abilities = np.where(extremes > 0, np.inf, -np.inf)
        persons = np.flatnonzero(extremes == 0)
        abilities[persons] = find_decreasing_roots(
            lambda theta, active: self.compute_basic_functions(theta, persons[active]).sum(axis=1),
            self.compute_initial_abilities(initial_abilities)[persons],
        )
        return abilities


def find_decreasing_roots(
    function: Callable[[Floats, Integers], Floats], initial_abilities: Floats
) -> Floats:
    """Return each person's root of the decreasing `function(abilities, person_indexes)`.

    The step doubles until it brackets the root; then Anderson–Björck false position refines it.
    Newton's method would overshoot in a gap between highly discriminating items.
    """
    current, active = initial_abilities.astype(float), np.arange(len(initial_abilities))
    f_current = function(current, active)
    opposite, f_opposite = current.copy(), f_current.copy()
    step = 0.25
    while len(active := active[np.sign(f_opposite[active]) * np.sign(f_current[active]) > 0]):
        if step > MAX_BRACKET_STEP:
            f_current[active] = 0
            break
        opposite[active], f_opposite[active] = current[active], f_current[active]
        current[active] += step * np.sign(f_current[active])
        f_current[active] = function(current[active], active)
        step *= 2

    active = np.flatnonzero(f_current)
    for iteration in range(200):
        if not len(active):
            break
        width: Floats = opposite[active] - current[active]
        fraction: Floats = f_current[active] / (f_current[active] - f_opposite[active])
        if iteration > 5 and iteration % 2:  # nearly a step function: bisect instead
            fraction = np.full(len(active), 0.5)
        trial: Floats = current[active] + fraction * width
        f_trial = function(trial, active)
        has_crossed: Mask = np.sign(f_trial) != np.sign(f_current[active])
        progress: Floats = 1 - f_trial / f_current[active]
        opposite[active] = np.where(has_crossed, current[active], opposite[active])
        f_scaled: Floats = f_opposite[active] * np.where(progress > 0, progress, 0.5)
        f_opposite[active] = np.where(has_crossed, f_current[active], f_scaled)
        current[active], f_current[active] = trial, f_trial
        # The secant through the last two points estimates the distance to the root.
        has_converged = np.abs(fraction * width * (1 - progress)) < TOLERANCE * np.abs(progress)
        has_converged &= np.abs(fraction * width) < 1e-3
        active = active[~(has_converged | (f_trial == 0) | (np.abs(width) < TOLERANCE))]
    return current
