"""Estimate Rasch difficulties by conditional or marginal ML, according to the design."""

from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Self

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt import newton
from itembank.irt.base import Floats, Integers, Mask
from itembank.irt.rasch import connectivity
from itembank.irt.rasch.cml import ConditionalLikelihood
from itembank.irt.rasch.information import separate_tied_difficulties
from itembank.irt.rasch.mml import MarginalLikelihood
from itembank.irt.rasch.sufficient_statistics import Cases, PackedScores, group_cases, pack_scores
from itembank.irt.responses import AdministrationDesign

MAX_ITEMS = 3000
TOLERANCE = 5e-4  # logits; convergence is quadratic, so the final error is about 1e-7
MAX_STEP = 3.0
GRID_RADIUS = 12.0  # logits either side of the difficulties' midpoint
GRID_MARGIN = 4.0  # minimum logits from any difficulty to the end of the grid


class EstimationStatus(IntEnum):
    ESTIMATED = 0
    ANCHORED = 1
    NOT_TAKEN = 2
    ALL_CORRECT = 3
    ALL_INCORRECT = 4
    TOO_EASY = 5  # incorrect only for persons who scored 0 on the estimated items
    TOO_HARD = 6
    UNLINKED = 7


@dataclass(frozen=True)
class ItemPriors:
    """Each item's difficulty in the bank, or NaN if it has none.

    An anchored item keeps its difficulty. For any other, the difficulty and its standard error are
    the mean and SD of a normal prior.
    """

    difficulties: Floats
    standard_errors: Floats  # may be NaN for an anchor
    is_anchored: Mask

    @classmethod
    def build_empty(cls, item_count: int) -> Self:
        difficulties, errors = np.full((2, item_count), np.nan)
        return cls(difficulties, errors, np.zeros(item_count, dtype=bool))

    @property
    def has_difficulty(self) -> Mask:
        return ~np.isnan(self.difficulties)


@dataclass(frozen=True)
class RaschCalibration:
    """Arrays have shape (items,). The mean difficulty is 0, unless priors set the origin."""

    difficulties: Floats  # NaN for an excluded item
    standard_errors: Floats
    statuses: Integers
    unlinked_groups: list[Integers]  # item indexes, by group not linked to the scale
    log_likelihood: float

    @property
    def has_estimate(self) -> Mask:
        return self.statuses <= EstimationStatus.ANCHORED


def calibrate_rasch(
    item_scores: Integers,
    design: AdministrationDesign = AdministrationDesign.FIXED,
    starts: Integers | None = None,
    priors: ItemPriors | None = None,
) -> RaschCalibration:
    """Estimate difficulties from `item_scores` of shape (persons, items).

    A self-tailored `design` requires `starts`, which count from 1 along columns ordered from easy
    to hard. A start of 0 marks a person whose items were assigned.
    """
    item_count = item_scores.shape[1]
    if item_count > MAX_ITEMS:
        message = _(
            "There are {count:,} items, and one calibration takes at most {limit:,}. "
            "Calibrate them in parts, and anchor each part to the last."
        )
        raise InputError(message.format(count=item_count, limit=MAX_ITEMS), code="too_many_items")
    priors = priors or ItemPriors.build_empty(item_count)
    packed = pack_scores(item_scores)
    statuses, unlinked = _classify_items(packed, design, priors)
    has_estimate = statuses <= EstimationStatus.ANCHORED
    if not has_estimate.all():
        packed = pack_scores(item_scores[:, has_estimate])
        priors = ItemPriors(*(array[has_estimate] for array in vars(priors).values()))
    cases = group_cases(packed, starts if design is AdministrationDesign.SELF_TAILORED else None)
    try:
        optimum = _maximize_likelihood(cases, packed.correct_totals, design, priors)
    except newton.ConvergenceError:
        message = _(
            "The estimates did not converge. That happens when few pupils took each item, or "
            "when nearly all got the easy items right and the hard ones wrong. Add more "
            "pupils' responses, or anchor some items to a bank."
        )
        raise InputError(message, code="not_converged") from None

    estimates = optimum.parameters[: packed.item_count]
    difficulties, errors = np.full((2, item_count), np.nan)
    origin = 0 if priors.has_difficulty.any() else estimates.mean()
    difficulties[has_estimate] = estimates - origin
    errors[has_estimate] = _compute_standard_errors(optimum.information, priors)
    return RaschCalibration(difficulties, errors, statuses, unlinked, optimum.log_likelihood)


def _classify_items(
    packed: PackedScores, design: AdministrationDesign, priors: ItemPriors
) -> tuple[Integers, list[Integers]]:
    has_prior, is_fixed = priors.has_difficulty, design is AdministrationDesign.FIXED
    has_correct = packed.correct_totals > 0
    has_incorrect = connectivity.find_set_items(packed.incorrect, packed.item_count)
    statuses = np.full(packed.item_count, EstimationStatus.UNLINKED)
    statuses[~has_correct] = EstimationStatus.ALL_INCORRECT
    statuses[~has_incorrect] = EstimationStatus.ALL_CORRECT
    statuses[~has_correct & ~has_incorrect] = EstimationStatus.NOT_TAKEN
    # An item with a prior has an estimate even if its total is extreme.
    candidates = (has_correct & has_incorrect) | (has_prior & (has_correct | has_incorrect))
    if has_prior.any() and not (candidates & has_prior).any():
        message = _(
            "Nobody answered an item that has a difficulty in the bank, so these responses "
            "cannot be linked to its scale. Include some of the bank's items in the test."
        )
        raise InputError(message, code="no_common_items")
    groups = connectivity.find_linked_groups(packed, candidates, has_prior, is_directed=is_fixed)
    if not groups or (groups[0].sum() < 2 and not has_prior.any()):
        message = _(
            "No two items can be compared: that needs a pupil who got the first right and the "
            "second wrong, and another who did the opposite. Add more pupils' responses."
        )
        raise InputError(message, code="no_comparable_items")
    statuses[groups[0]] = EstimationStatus.ESTIMATED
    statuses[groups[0] & priors.is_anchored] = EstimationStatus.ANCHORED
    if is_fixed and len(groups) > 1:
        easier, harder = connectivity.find_easier_and_harder(packed, groups[0])
        is_singleton = np.any([group & (group.sum() == 1) for group in groups[1:]], axis=0)
        statuses[is_singleton & easier] = EstimationStatus.TOO_EASY
        statuses[is_singleton & harder] = EstimationStatus.TOO_HARD
    unlinked = [group for group in groups[1:] if statuses[group][0] == EstimationStatus.UNLINKED]
    return statuses, [group.nonzero()[0] for group in unlinked]


def _maximize_likelihood(
    cases: Cases, correct_totals: Integers, design: AdministrationDesign, priors: ItemPriors
) -> newton.OptimizeResult:
    item_count, has_prior = len(correct_totals), priors.has_difficulty
    respondent_counts = np.einsum("c,ci->i", cases.counts, cases.taken)
    log_odds = np.log((respondent_counts - correct_totals + 0.5) / (correct_totals + 0.5))
    start, is_free = _estimate_prox(cases, log_odds), ~priors.is_anchored
    prior_means = np.where(has_prior, priors.difficulties, 0.0)
    if has_prior.any():
        start = np.where(has_prior, prior_means, start + (prior_means - start)[has_prior].mean())
        precision = np.diag(np.where(has_prior & is_free, priors.standard_errors, np.inf) ** -2)
    else:  # this prior holds the mean at zero
        start -= start.mean()
        precision = np.full((item_count, item_count), respondent_counts.mean() / item_count)
    maximize = partial(newton.maximize_posterior, tolerance=TOLERANCE, max_step=MAX_STEP)
    project = partial(separate_tied_difficulties, item_count=item_count)
    if design is AdministrationDesign.FIXED:
        conditional = ConditionalLikelihood(cases, correct_totals)
        prior = newton.NormalPrior(prior_means, precision)
        return maximize(conditional, start, is_free, prior, project=project)

    required_radius = 0.0
    for _attempt in range(3):
        midpoint = (start.min() + start.max()) / 2
        radius = max(GRID_RADIUS, np.ptp(start) / 2 + GRID_MARGIN, required_radius * 1.5)
        marginal = MarginalLikelihood(cases, correct_totals, midpoint, radius)
        population = marginal.population
        joint_precision = np.diag(np.concatenate([np.zeros(item_count), population.prior_sds**-2]))
        joint_precision[:item_count, :item_count] = precision
        prior = newton.NormalPrior(np.append(prior_means, population.prior_means), joint_precision)
        joint_start = np.append(start, population.prior_means)
        joint_free = np.append(is_free, np.ones(len(population.prior_means), dtype=bool))
        optimum = maximize(marginal, joint_start, joint_free, prior, project=project)
        start = optimum.parameters[:item_count]
        required_radius = np.abs(start - midpoint).max() + GRID_MARGIN
        if required_radius <= radius:
            break
    return optimum


def _estimate_prox(cases: Cases, log_odds: Floats) -> Floats:
    """Return `log_odds` expanded for the true variance of ability (Cohen's PROX)."""
    correct, incorrect = cases.scores + 0.5, cases.lengths - cases.scores + 0.5
    weights, logits = cases.counts / cases.counts.sum(), np.log(correct / incorrect)
    variance = max(weights @ (logits**2 - 1 / correct - 1 / incorrect) - (weights @ logits) ** 2, 0)
    expansion = (1 + variance / 2.9) / max(1 - variance * log_odds.var() / 2.9**2, 0.5)
    return log_odds * float(np.sqrt(expansion))


def _compute_standard_errors(information: Floats, priors: ItemPriors) -> Floats:
    item_count, anchors = len(priors.is_anchored), priors.is_anchored.nonzero()[0]
    if not priors.has_difficulty.any():
        covariance = np.linalg.inv(information)[:item_count, :item_count]
        centred: Floats = covariance.diagonal() - 2 * covariance.mean(axis=0) + covariance.mean()
        return np.sqrt(centred)
    free = np.delete(np.arange(len(information)), anchors)
    covariance = np.linalg.inv(information[np.ix_(free, free)])
    # Propagate the anchors' errors to the free parameters.
    anchor_errors = priors.standard_errors[anchors]
    propagated = covariance @ information[np.ix_(free, anchors)] * np.nan_to_num(anchor_errors)
    errors = np.empty(len(information))
    errors[free] = np.sqrt(covariance.diagonal() + (propagated**2).sum(axis=1))
    anchor_information = information.diagonal()[anchors]
    sample_errors = np.where(anchor_information > 1e-6, anchor_information, np.nan) ** -0.5
    errors[anchors] = np.where(np.isnan(anchor_errors), sample_errors, anchor_errors)
    return errors[:item_count]
