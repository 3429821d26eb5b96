"""The link functions F in P(score ≥ k) = F(a·(θ − b_k)), and category probabilities."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
lazy from scipy.special import log_ndtr

from itembank.irt.base import Floats

MAX_DEVIATE = 1e5  # replaces an infinite deviate, to avoid ∞ − ∞


class LinkFunction(StrEnum):
    LOGISTIC = "logistic"  # with no factor 1.7
    NORMAL = "normal"

    @property
    def scale_factor(self) -> float:
        """The slope under this link that approximates a normal ogive slope of 1."""
        return 1.702 if self is LinkFunction.LOGISTIC else 1.0

    def compute_log_cdf(self, deviates: Floats) -> Floats:
        if self is LinkFunction.LOGISTIC:
            return np.minimum(deviates, 0) - np.log1p(np.exp(-np.abs(deviates)))
        return log_ndtr(deviates)

    def compute_log_density(self, deviates: Floats) -> Floats:
        if self is LinkFunction.LOGISTIC:
            magnitudes = np.abs(deviates)  # infinite at a threshold that an item lacks
            return -magnitudes - 2 * np.log1p(np.exp(-magnitudes))
        return -(deviates**2 + math.log(2 * math.pi)) / 2

    def compute_log_density_slope(self, deviates: Floats) -> Floats:
        """Return F″ / F′."""
        return -np.tanh(deviates / 2) if self is LinkFunction.LOGISTIC else -deviates

    def compute_log_information(self, deviates: Floats) -> Floats:
        """Return the log of F′² / F(1 − F): one threshold's information at slope 1."""
        if self is LinkFunction.LOGISTIC:
            return self.compute_log_density(deviates)
        tail = self.compute_log_cdf(-np.minimum(np.abs(deviates), MAX_DEVIATE))
        return 2 * self.compute_log_density(deviates) - tail - np.log1p(-np.exp(tail))


@dataclass(frozen=True)
class CategoryTerms:
    """A category's probability, P = F(lower) − F(upper), and the terms of its derivatives."""

    link: LinkFunction
    lower_deviates: Floats  # a·(θ − b) at the lower threshold, so above `upper_deviates`
    upper_deviates: Floats
    log_probability: Floats
    lower_ratio: Floats  # F′(lower) / P
    upper_ratio: Floats

    @classmethod
    def from_deviates(cls, link: LinkFunction, lower: Floats, upper: Floats) -> CategoryTerms:
        lower, upper = lower.clip(-MAX_DEVIATE, MAX_DEVIATE), upper.clip(-MAX_DEVIATE, MAX_DEVIATE)
        # F is symmetric: use its lower tail, which avoids cancellation.
        larger = link.compute_log_cdf(np.minimum(lower, -upper))
        smaller = link.compute_log_cdf(np.minimum(upper, -lower))
        log_probability = larger + np.log(-np.expm1(np.minimum(smaller - larger, -1e-12)))
        lower_ratio = np.exp(link.compute_log_density(lower) - log_probability)
        upper_ratio = np.exp(link.compute_log_density(upper) - log_probability)
        return cls(link, lower, upper, log_probability, lower_ratio, upper_ratio)

    @property
    def probability(self) -> Floats:
        return np.exp(self.log_probability)

    @property
    def basic_function(self) -> Floats:
        """P′ / P, the basic function of eq. 2-7, at slope 1."""
        return self.lower_ratio - self.upper_ratio

    @property
    def curvatures(self) -> tuple[Floats, Floats]:
        """F″ / P at the lower and upper thresholds. Their difference is P″ / P."""
        return (
            self.lower_ratio * self.link.compute_log_density_slope(self.lower_deviates),
            self.upper_ratio * self.link.compute_log_density_slope(self.upper_deviates),
        )
