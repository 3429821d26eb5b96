"""Samejima's simulated tailored testing: adaptive selection replayed on complete responses."""

from dataclasses import dataclass
from typing import override

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.adaptive.selection import ALL_CATEGORIES, ItemSelector, ResponseHistory
from itembank.irt.base import Floats, Integers
from itembank.irt.graded.model import MIN_INFORMATION, Graded
from itembank.irt.graded.patterns import ResponsePatterns

MAX_BATCH_CELLS = 500_000
MAX_COST = 3e9  # a few minutes


@dataclass(frozen=True)
class BatchItemSelector(ItemSelector):
    """Vectorized over persons, and able to dichotomize an item at one threshold."""

    model: Graded
    is_dichotomized: bool = False  # applies after the initial items, as in the paper

    @property
    def cost_per_person(self) -> int:
        """Thresholds and responses processed. Simulating the scores costs as much as 10 steps."""
        return (self.max_length + 10) * (self.model.thresholds.size + 4 * self.max_length)

    @override
    def estimate_abilities(self, history: ResponseHistory, start: Floats | None = None) -> Floats:
        items, thresholds, scores = history.items, history.thresholds, history.scores
        if not items.shape[1]:
            return np.full(len(items), self.rule.initial_ability, dtype=float)
        model, bounds = self.model, self.model.category_bounds
        is_correct, is_unsplit = scores >= thresholds, thresholds == ALL_CATEGORIES
        lower = bounds[items, np.where(is_unsplit, scores, np.where(is_correct, thresholds, 0))]
        upper = bounds[
            items, np.where(is_unsplit, scores + 1, np.where(is_correct, -1, thresholds))
        ]
        patterns = ResponsePatterns(model.link, model.discriminations[items], lower, upper)
        return patterns.estimate_ml(start)

    @override
    def compute_standard_errors(self, history: ResponseHistory, abilities: Floats) -> Floats:
        model, is_finite = self.model, np.isfinite(abilities)
        items, thresholds = history.items.ravel(), history.thresholds.ravel()
        # With each item shifted by its person's estimate, one evaluation at 0 covers all persons.
        shift = np.where(is_finite, abilities, 0).repeat(history.items.shape[1])[:, None]
        shifted = Graded(model.discriminations[items], model.thresholds[items] - shift, model.link)
        dichotomized = shifted.dichotomize_items(np.maximum(thresholds, 1))
        information = np.exp(dichotomized.compute_log_threshold_information(0.0)[:, 0])
        is_unsplit = thresholds == ALL_CATEGORIES
        information[is_unsplit] = shifted.select_items(is_unsplit).compute_information(0.0)
        totals = information.reshape(history.items.shape).sum(axis=1)
        return np.where(is_finite, np.maximum(totals, MIN_INFORMATION) ** -0.5, np.inf)

    @override
    def _compute_selection_scores(self, abilities: Floats) -> tuple[Floats, Integers]:
        if not self.is_dichotomized:
            return super()._compute_selection_scores(abilities)
        is_finite, is_above = np.isfinite(abilities), abilities[:, None] > 0
        lowest, highest = self.model.threshold_ranges
        selection_scores = np.where(is_above, highest, -lowest)
        thresholds = np.where(is_above, self.model.max_scores, 1)
        log_information = self.model.compute_log_threshold_information(abilities[is_finite])
        selection_scores[is_finite] = log_information.max(axis=-1)
        thresholds[is_finite] = log_information.argmax(axis=-1) + 1
        return selection_scores, thresholds


@dataclass(frozen=True)
class SimulationRuns:
    """Arrays are (persons, steps). A person's final estimate fills the remaining steps."""

    history: ResponseHistory
    estimates: Floats  # infinite while the pattern is extreme
    lengths: Integers  # (persons,)


@dataclass(frozen=True)
class EstimateAccuracy:
    """Statistics of the finite estimates in each column; NaN where there is none."""

    rmse: Floats
    bias: Floats
    finite_proportion: Floats


def validate_cost(cost: float, max_cost: float = MAX_COST) -> None:
    if cost > max_cost:
        message = _("This simulation is {ratio:.1f} times the limit. Use fewer persons or items.")
        message = message.format(ratio=cost / max_cost + 0.05)
        raise InputError(message, "persons", code="simulation_too_large")


def replay_responses(
    selector: BatchItemSelector, item_scores: Integers, rng: np.random.Generator
) -> SimulationRuns:
    """Run an adaptive test on each row of `item_scores`, which is (persons, all items)."""
    person_count = len(item_scores)
    log = ResponseHistory(*np.zeros((3, person_count, selector.max_length), dtype=np.int32))
    estimates, lengths = np.empty(log.items.shape), np.zeros(person_count, dtype=np.intp)
    batch_size = max(1, MAX_BATCH_CELLS // selector.model.thresholds.size)
    for start in range(0, person_count, batch_size):
        persons = np.arange(start, min(start + batch_size, person_count))
        history = log.select_persons(persons, 0)
        abilities = selector.estimate_abilities(history)
        for step in range(selector.max_length):
            items, log.thresholds[persons, step] = selector.select_items(history, abilities, rng)
            log.items[persons, step] = items
            log.scores[persons, step] = item_scores[persons, items]
            history = log.select_persons(persons, step + 1)
            abilities = selector.estimate_abilities(history, start=abilities)
            estimates[persons, step:], lengths[persons] = abilities[:, None], step + 1
            is_active = ~selector.is_finished(history, abilities)
            if not is_active.any():
                break
            persons, abilities = persons[is_active], abilities[is_active]
            history = log.select_persons(persons, step + 1)
    return SimulationRuns(log, estimates, lengths)


def compute_accuracy(estimates: Floats, reference: Floats) -> EstimateAccuracy:
    """`estimates` is (persons, columns). Persons with an infinite `reference` are excluded."""
    is_finite = np.isfinite(estimates) & np.isfinite(reference)[:, None]
    errors = np.where(is_finite, estimates, 0) - np.where(is_finite, reference[:, None], 0)
    counts = np.where(is_finite.any(axis=0), is_finite.sum(axis=0), np.nan)
    rmse = np.sqrt((errors**2).sum(axis=0) / counts)
    return EstimateAccuracy(rmse, errors.sum(axis=0) / counts, is_finite.mean(axis=0))
