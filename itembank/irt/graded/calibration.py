"""Calibrate graded items: merge sparse categories, estimate, and exclude degenerate items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from itembank.irt.base import NOT_TAKEN, Integers, Mask, find_unique_rows
from itembank.irt.graded.categories import MIN_CATEGORY_COUNT, ScoreCategories, merge_categories
from itembank.irt.graded.factors import MIN_COMMON_PERSONS, analyze_factors
from itembank.irt.graded.links import LinkFunction
from itembank.irt.graded.mml import MarginalEstimates, estimate_marginal_ml
from itembank.irt.graded.model import Graded
from itembank.irt.responses import AdministrationDesign, Responses
from itembank.irt.scale import MAX_LOGITS

MIN_ITEMS = 3
MIN_PERSONS = 10  # for an item, and for a booklet to have a mean of its own
SMALL_SAMPLE_SIZE = 200
MAX_CATEGORIES = 1200  # summed over the items
MIN_SLOPE = 0.03  # a slope on the normal ogive's scale


class EstimationMethod(StrEnum):
    MARGINAL = "marginal"
    FACTOR = "factor"

    def format_description(self, link: LinkFunction) -> str:
        estimator = (
            _("marginal maximum likelihood")
            if self is EstimationMethod.MARGINAL
            else _("the first principal factor of the polychoric correlations")
        )
        message = _("The graded response model with the {link} link, by {estimator}.")
        return message.format(link=link.value, estimator=estimator)


@dataclass(frozen=True)
class ItemCalibration:
    code: str
    link: LinkFunction
    categories: ScoreCategories
    exclusion_reason: str = ""
    discrimination: float | None = None
    thresholds: tuple[float, ...] = ()
    standard_errors: tuple[float, ...] = ()  # of a, b1, b2…; the factor method has none
    location_error: float | None = None

    @property
    def notes(self) -> list[str]:
        if self.exclusion_reason:
            return [self.exclusion_reason]
        notes, categories = [], self.categories
        if categories.is_merged:
            notes.append(_("Scores counted as: {}.").format(", ".join(categories.labels)))
        if labels := categories.sparse_labels:
            message = _("Thin: fewer than {minimum} pupils scored {scores}.")
            notes.append(message.format(minimum=MIN_CATEGORY_COUNT, scores=", ".join(labels)))
        return notes


@dataclass(frozen=True)
class GradedCalibration:
    items: Sequence[ItemCalibration]  # in the file's order
    model: Graded  # of `estimated_items`
    item_scores: Integers  # on `estimated_items`, after merging
    log_likelihood: float | None
    messages: Sequence[str]

    @property
    def estimated_items(self) -> list[ItemCalibration]:
        return [item for item in self.items if item.thresholds]


def calibrate_graded(
    responses: Responses,
    link: LinkFunction,
    method: EstimationMethod = EstimationMethod.MARGINAL,
    min_category_count: int = 1,
    max_scores: Mapping[str, int] | None = None,
) -> GradedCalibration:
    """Estimate each item, after merging categories with under `min_category_count` persons.

    An empty category has no finite threshold, so it is always merged.
    """
    items: list[ItemCalibration] = []
    for code, scores in zip(responses.items, responses.item_scores.T, strict=True):
        categories = merge_categories(scores, (max_scores or {}).get(code, 1), min_category_count)
        items.append(ItemCalibration(code, link, categories, _find_exclusion_reason(categories)))
    if (total := sum(len(item.categories.merged) for item in items)) > MAX_CATEGORIES:
        message = _(
            "The items have {count:,} score categories in all, and the limit is {maximum:,}, such "
            "as 300 items scored 0 to 3. Split the items into sets that overlap."
        ).format(count=total, maximum=MAX_CATEGORIES)
        raise InputError(message, code="too_many_categories")
    while True:
        retained = [index for index, item in enumerate(items) if not item.exclusion_reason]
        _validate_item_count(items, len(retained))
        scores = np.column_stack(
            [items[i].categories.map_scores(responses.item_scores[:, i]) for i in retained]
        )
        messages = list(responses.messages)
        if method is EstimationMethod.FACTOR:
            estimates, model = None, _estimate_by_factor(scores, link)
        else:
            estimates = _estimate_by_mml(scores, link, responses, messages)
            model = estimates.model
        is_out_of_range = np.isfinite(model.thresholds) & (np.abs(model.thresholds) > MAX_LOGITS)
        is_degenerate = model.discriminations < MIN_SLOPE * link.scale_factor
        is_degenerate |= is_out_of_range.any(axis=1)
        if not is_degenerate.any():
            break
        for column in np.flatnonzero(is_degenerate).tolist():
            reason = _(
                "Left out: its scores do not rise with those of the other items. Check that they "
                "run the right way."
            )
            items[retained[column]] = replace(items[retained[column]], exclusion_reason=reason)
    for column, index in enumerate(retained):
        slope, thresholds = float(model.discriminations[column]), model.get_item_thresholds(column)
        item = replace(items[index], discrimination=slope, thresholds=thresholds)
        errors, location_error = estimates.errors[column] if estimates else ((), None)
        items[index] = replace(item, standard_errors=errors, location_error=location_error)
    log_likelihood = estimates.log_likelihood if estimates else None
    return GradedCalibration(items, model, scores, log_likelihood, messages)


def _find_exclusion_reason(categories: ScoreCategories) -> str:
    if sum(categories.counts) < MIN_PERSONS:
        return _("Left out: fewer than {} pupils took it.").format(MIN_PERSONS)
    return _("Left out: everyone got the same score.") if len(categories.merged) < 2 else ""


def _validate_item_count(items: Sequence[ItemCalibration], item_count: int) -> None:
    if item_count < MIN_ITEMS:
        message = _("Graded calibration needs at least {minimum} usable items; got {count}.")
        lines = [message.format(minimum=MIN_ITEMS, count=item_count)]
        lines += [f"{item.code}: {reason}" for item in items if (reason := item.exclusion_reason)]
        raise InputError("\n".join(lines[:9]), code="too_few_items")


def _estimate_by_factor(scores: Integers, link: LinkFunction) -> Graded:
    if factors := analyze_factors(scores):
        return factors.build_model(link)
    message = _(
        "The factor method needs a correlation for every pair of items, and some pair was taken "
        "by fewer than {minimum} of the same pupils. Use marginal maximum likelihood."
    )
    raise InputError(message.format(minimum=MIN_COMMON_PERSONS), code="too_few_common_persons")


def _estimate_by_mml(
    scores: Integers, link: LinkFunction, responses: Responses, messages: list[str]
) -> MarginalEstimates:
    is_taken = scores != NOT_TAKEN
    has_responses = is_taken.any(axis=1)
    groups: Integers = np.zeros(has_responses.sum(), dtype=np.intp)
    if not is_taken.all():
        overlap_counts = is_taken.T.astype(np.float32) @ is_taken.astype(np.float32)
        if connected_components(overlap_counts > 0)[0] > 1:
            message = _(
                "Some sets of items share no pupils. They are on one scale only if the pupils "
                "who took each set were equally able."
            )
            messages.append(message)
        elif responses.design is AdministrationDesign.FIXED:
            groups = _classify_booklets(is_taken[has_responses])
    if responses.starts is not None:  # the start depends on ability
        starts = responses.starts[has_responses]
        deciles = np.quantile(starts, np.arange(1, 10) / 10)
        groups = np.unique(np.searchsorted(deciles, starts), return_inverse=True)[1]
    if groups.any():
        message = _(
            "The pupils fall into {count} groups by the items they had. Each has a mean of its "
            "own, and θ is 0 at the mean of one of them."
        )
        messages.append(message.format(count=groups.max() + 1))
    estimates = estimate_marginal_ml(scores[has_responses], link, groups)
    if estimates is None:
        message = _(
            "These responses do not determine the items' parameters. More pupils are needed, "
            "or two of the items are the same."
        )
        raise InputError(message, code="not_identified")
    if estimates.is_regularized:
        message = _(
            "Some a had no finite estimate, so each was given a weak prior with mean {mean:g}. "
            "That happens with few pupils, or with two items that are nearly the same."
        )
        messages.append(message.format(mean=round(link.scale_factor, 1)))
    if has_responses.sum() < SMALL_SAMPLE_SIZE:
        message = _(
            "With {count} pupils the parameters are rough: graded items need some hundreds."
        )
        messages.append(message.format(count=has_responses.sum()))
    return estimates


def _classify_booklets(is_taken: Mask) -> Integers:
    """Return each person's booklet index, most frequent first. Similar item sets are merged."""
    first_rows, set_indexes, counts = find_unique_rows(np.packbits(is_taken, axis=1))
    item_sets = is_taken[first_rows]
    distances: list[Integers] = []
    for index in (-counts).argsort(kind="stable")[:100].tolist():
        min_distance = max(2, item_sets[index].sum() / 4)
        is_distinct = all(distance[index] > min_distance for distance in distances)
        if not distances or (counts[index] >= MIN_PERSONS and is_distinct):
            distances.append((item_sets != item_sets[index]).sum(axis=1))
    return np.argmin(distances, axis=0)[set_indexes]
