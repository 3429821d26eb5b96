"""Samejima's item selection and stopping rule, for the simulator and for on-screen tests.

After the initial items, it selects the most extreme unused threshold while the ability estimate is
infinite, and then the item that is most informative at the estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from itembank.irt.base import Floats, Integers, Mask, ResponseModel, compute_standard_errors
from itembank.irt.graded.patterns import find_decreasing_roots

ALL_CATEGORIES = 0  # as a threshold number, which counts from 1: the item is not dichotomized
# Topic balancing and random selection consider only items with this ratio to the best information.
MIN_INFORMATION_RATIO = 0.5


@dataclass(frozen=True)
class SelectionStep:
    item: int  # index in the model
    threshold: int = ALL_CATEGORIES


@dataclass(frozen=True)
class SelectionRule:
    initial_items: tuple[SelectionStep, ...] = ()  # administered first, unconditionally
    initial_ability: float = 0.0  # the estimate before any response
    candidate_count: int = 1  # exposure control: draw from this many most informative items
    sem: float | None = None  # stop when the standard error is at most this
    max_items: int | None = None  # or after this many items


@dataclass(frozen=True)
class ResponseHistory:
    """Arrays are (persons, steps so far)."""

    items: Integers
    thresholds: Integers
    scores: Integers  # graded scores, even of dichotomized items

    def select_persons(self, persons: Integers, step_count: int) -> ResponseHistory:
        cells = persons, slice(step_count)
        return ResponseHistory(self.items[cells], self.thresholds[cells], self.scores[cells])


@dataclass(frozen=True)
class ItemSelector:
    model: ResponseModel
    rule: SelectionRule
    topics: Integers | None = None  # each item's topic index, for topic balancing

    @property
    def max_length(self) -> int:
        return min(self.rule.max_items or len(self.model), len(self.model))

    def select_next_step(
        self,
        steps: Sequence[SelectionStep],
        scores: Sequence[int],
        rng: np.random.Generator,
        excluded_items: Sequence[int] = (),
    ) -> SelectionStep | None:
        """Return one person's step after `steps` with `scores`, or None if the test is finished."""
        if len({*excluded_items, *(step.item for step in steps)}) == len(self.model):
            return None
        rows = [step.item for step in steps], [step.threshold for step in steps], scores
        history = ResponseHistory(*(np.array([row], dtype=np.intp) for row in rows))
        abilities = self.estimate_abilities(history)
        if self.is_finished(history, abilities)[0]:
            return None
        items, thresholds = self.select_items(history, abilities, rng, excluded_items)
        return SelectionStep(int(items[0]), int(thresholds[0]))

    def estimate_abilities(self, history: ResponseHistory, start: Floats | None = None) -> Floats:
        """Return ML estimates, infinite for extreme patterns. A solver may begin at `start`."""
        abilities = np.full(len(history.items), self.rule.initial_ability, dtype=float)
        for person, (items, scores) in enumerate(zip(history.items, history.scores, strict=True)):
            administered = self.model.select_items(items)
            if 0 < scores.sum() < administered.max_scores.sum():
                abilities[person] = _estimate_ability(administered, scores)
            elif len(items):
                abilities[person] = np.inf if scores.any() else -np.inf
        return abilities

    def compute_standard_errors(self, history: ResponseHistory, abilities: Floats) -> Floats:
        """Return 1/√I of the items as scored, or infinity where the ability is infinite."""
        errors = np.full(len(abilities), np.inf)
        for person in np.flatnonzero(np.isfinite(abilities)):
            administered = self.model.select_items(history.items[person])
            errors[person] = compute_standard_errors(administered, abilities[person])
        return errors

    def is_finished(self, history: ResponseHistory, abilities: Floats) -> Mask:
        rule, step_count = self.rule, history.items.shape[1]
        is_complete = step_count >= self.max_length
        if is_complete or rule.sem is None or step_count < max(len(rule.initial_items), 1):
            return np.full(len(abilities), is_complete)
        return self.compute_standard_errors(history, abilities) <= rule.sem

    def select_items(
        self,
        history: ResponseHistory,
        abilities: Floats,
        rng: np.random.Generator,
        excluded_items: Sequence[int] = (),
    ) -> tuple[Integers, Integers]:
        """Return each person's next item index and threshold number."""
        person_count, step_count = history.items.shape
        if step_count < len(self.rule.initial_items):
            step = self.rule.initial_items[step_count]
            return np.full(person_count, step.item), np.full(person_count, step.threshold)
        unique_abilities, inverse = np.unique(abilities, return_inverse=True)
        scores, thresholds = self._compute_selection_scores(unique_abilities)
        scores, thresholds = scores[inverse], thresholds[inverse]
        rows = np.arange(person_count)
        scores[rows[:, None], history.items] = -np.inf
        scores[:, list(excluded_items)] = -np.inf
        is_eligible = scores >= scores.max(axis=1, keepdims=True) + np.log(MIN_INFORMATION_RATIO)
        if self.topics is not None:
            counts = np.zeros((person_count, self.topics.max() + 1), dtype=np.intp)
            np.add.at(counts, (rows[:, None], self.topics[history.items]), 1)
            usage = counts[:, self.topics]
            is_eligible &= usage == np.where(is_eligible, usage, step_count).min(axis=1)[:, None]
        scores[~is_eligible] = -np.inf
        if self.rule.candidate_count > 1:
            candidate_count = min(self.rule.candidate_count, len(self.model))
            cutoff = np.partition(scores, -candidate_count, axis=1)[:, [-candidate_count]]
            scores = np.where(is_eligible & (scores >= cutoff), rng.random(scores.shape), -1)
        items = scores.argmax(axis=1)
        return items, thresholds[rows, items]

    def _compute_selection_scores(self, abilities: Floats) -> tuple[Floats, Integers]:
        """Return selection scores and threshold numbers, both (abilities, items).

        A score is the log information or, at an infinite ability, the signed extreme threshold.
        """
        is_finite = np.isfinite(abilities)
        lowest, highest = self.model.threshold_ranges
        scores = np.where(abilities[:, None] > 0, highest, -lowest)
        scores[is_finite] = self.model.compute_log_information(abilities[is_finite])
        return scores, np.full(scores.shape, ALL_CATEGORIES)


def _estimate_ability(model: ResponseModel, scores: Integers) -> float:
    """Return the ML estimate for one non-extreme pattern of `scores`.

    `model.estimate_abilities` is built for many persons, and its setup would dominate a step.
    """
    items = np.arange(len(scores))

    def compute_derivatives(abilities: Floats, _persons: Integers) -> Floats:
        return model.compute_log_likelihoods(abilities)[1][:, items, scores].sum(axis=1)

    return find_decreasing_roots(compute_derivatives, model.locations.mean(keepdims=True))[0]


def select_initial_testlet(
    model: ResponseModel, centre: float, item_count: int, spacing: float
) -> tuple[SelectionStep, ...]:
    """Return `item_count` dichotomous items, about `spacing` apart around `centre`.

    The total is sufficient under the Rasch model, so the testlet acts as one graded initial item.
    """
    locations, steps = model.locations.copy(), []
    for index in range(min(item_count, len(model))):
        item = int(np.abs(locations - centre - spacing * (index - (item_count - 1) / 2)).argmin())
        locations[item] = np.inf
        steps.append(SelectionStep(item))
    return tuple(steps)
