"""Person fit: whether a response pattern is consistent with its ability estimate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from itembank.irt.base import Floats, ResponseModel

MIN_UNEXPECTED_RESIDUAL = 2.0  # standardised; that of a binary response with probability 0.2
MISFIT_Z = -2.33  # the normal's lowest 1%; skew makes it about 2% of pupils who fit


@dataclass(frozen=True)
class UnexpectedResponse:
    position: int
    is_correct: bool  # or above the expected score, for a polytomous item
    probability: float  # of the observed score or a more extreme one


@dataclass(frozen=True)
class PersonFit:
    infit: float  # mean squares, expected to be 1
    outfit: float
    likelihood_z: float  # Snijders's (2001) lz*: standard normal, and low for an aberrant pattern
    unexpected_responses: Sequence[UnexpectedResponse]

    @property
    def is_misfit(self) -> bool:
        return self.likelihood_z < MISFIT_Z and bool(self.unexpected_responses)


def compute_person_fit(
    model: ResponseModel, item_scores: Sequence[int], ability: float, positions: Sequence[int] = ()
) -> PersonFit:
    """Return the fit of `item_scores` on the items of `model`. The total must not be extreme."""
    scores = np.array(item_scores)
    log_probabilities, basic = model.compute_log_likelihoods(ability)
    categories = np.arange(log_probabilities.shape[1])
    probabilities, is_observed = np.exp(log_probabilities), categories == scores[:, None]

    def centre_values(values: Floats) -> Floats:
        return values - (probabilities * values).sum(axis=1, keepdims=True)

    deviations = centre_values(categories.astype(float))
    residuals = deviations[is_observed]
    variances = np.maximum((probabilities * deviations**2).sum(axis=1), 1e-12)
    # Taking out the basic function allows for the ability having been estimated from these same
    # answers. For polytomous items this is Sinharay's (2016) form.
    weights = centre_values(log_probabilities)
    information = max((probabilities * basic**2).sum(), 1e-12)
    weights -= basic * (probabilities * weights * basic).sum() / information
    sd = float(np.sqrt((probabilities * weights**2).sum()))
    is_tail = (categories - scores[:, None]) * residuals[:, None] >= 0
    tails = probabilities.sum(axis=1, where=is_tail).tolist()
    positions = positions or range(1, len(scores) + 1)
    is_unexpected = residuals**2 >= MIN_UNEXPECTED_RESIDUAL**2 * variances
    return PersonFit(
        infit=float(residuals @ residuals / variances.sum()),
        outfit=float(np.mean(residuals**2 / variances)),
        likelihood_z=float(weights[is_observed].sum()) / sd if sd > 1e-9 else 0.0,
        unexpected_responses=[
            UnexpectedResponse(positions[index], bool(residuals[index] > 0), tails[index])
            for index in np.flatnonzero(is_unexpected).tolist()
        ],
    )
