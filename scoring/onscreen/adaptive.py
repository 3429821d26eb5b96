"""Item selection for adaptive tests, with the same ItemSelector as the simulator."""

from collections.abc import Mapping, Sequence

import numpy as np

from design.adaptive import selection
from design.adaptive.selection import ItemSelector, SelectionRule, SelectionStep
from itembank.marking import score_answer
from scoring.models import ScreenTest
from scoring.onscreen.form_cache import CachedTestForm

CANDIDATE_COUNT = 5  # of the most informative items, one is drawn
TESTLET_LENGTH = 3
INITIAL_JITTER = 0.3  # SD of each pupil's random initial ability, in target SDs


def select_initial_items(
    test: ScreenTest, form: CachedTestForm, rng: np.random.Generator
) -> list[str]:
    """Return the labels of the first items, selected for the target of the sitting's booklet."""
    booklet, model = test.sitting.booklet, form.model
    sd = min(max(booklet.target_sd, 1.0), 2.0)
    centre = rng.normal(booklet.target_mean, INITIAL_JITTER * sd)
    is_polytomous = model.max_scores > 1
    if test.has_initial_testlet and is_polytomous.any():
        return [str((model.compute_information(centre) * is_polytomous).argmax() + 1)]
    if not test.has_initial_testlet:
        rule = SelectionRule(initial_ability=centre, candidate_count=CANDIDATE_COUNT)
        step = ItemSelector(model, rule).select_next_step([], [], rng)
        return [str(step.item + 1)] if step else []
    testlet: list[int] = []
    length = min(TESTLET_LENGTH, test.length or TESTLET_LENGTH)
    for step in selection.select_initial_testlet(model, centre, length, sd):
        if step.item not in _get_enemies(form, testlet):
            testlet.append(step.item)
    return [str(item + 1) for item in testlet]


def select_next_items(
    test: ScreenTest,
    form: CachedTestForm,
    administered: Sequence[str],
    answers: Mapping[str, str],
    rng: np.random.Generator,
) -> list[str]:
    """Return the next labels, or [] to end the test. All of `administered` must be answered."""
    indices, items = [int(label) - 1 for label in administered], form.scheme.items_by_label
    scores = [score_answer(items[label], answers[label]) for label in administered]
    steps, enemies = [SelectionStep(index) for index in indices], _get_enemies(form, indices)
    step = build_item_selector(test, form).select_next_step(steps, scores, rng, enemies)
    return [str(step.item + 1)] if step else []


def build_item_selector(test: ScreenTest, form: CachedTestForm) -> ItemSelector:
    rule = SelectionRule(candidate_count=CANDIDATE_COUNT, sem=test.sem, max_items=test.length)
    return ItemSelector(form.model, rule, form.topics if test.balance_topics else None)


def _get_enemies(form: CachedTestForm, indices: Sequence[int]) -> list[int]:
    return [enemy for item in indices for enemy in form.enemies.get(item, ())]
