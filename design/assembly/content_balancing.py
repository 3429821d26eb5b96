"""Content balancing: equalise the topic counts in every segment of a self-tailored booklet."""

import numpy as np

from design.assembly.bounds import BoundSet
from design.assembly.candidates import CandidateItems
from design.planning.plans import Plan
from itembank.irt.base import Floats, Integers

MAX_DISCREPANCY = 0.25  # logits, between a swapped-in item and the designed difficulty
MAX_SEM_RATIO = 1.005  # SEM after balancing / max(SEM before, designed SEM)
DISCREPANCY_COST = 4.0  # per squared logit; two adjacent items of one topic cost nearly 1
MAX_PAIR_ATTEMPTS = 30


def equalize_topics(
    candidates: CandidateItems, plan: Plan, bounds: BoundSet, selected: Integers
) -> Integers:
    """Return `selected` with items swapped for others of similar difficulty to balance topics.

    Two items of one topic cost the proportion of segments that contain both. The total cost is
    minimal when each segment's topic counts are equal. `selected` and the result ascend in
    difficulty.
    """
    model, topics = candidates.model, candidates.topic_numbers
    if len(np.unique(topics)) < 2:
        return selected
    indices = np.arange(len(selected))
    proximity = np.maximum(1 - abs(indices[:, None] - indices) / plan.administered_count, 0)
    np.fill_diagonal(proximity, 0)
    movable = candidates.sort_by_difficulty(bounds.allowed[~bounds.is_grouped[bounds.allowed]])
    positions, entering = _find_swap_options(candidates, plan.difficulties, movable, selected)
    max_sem = max(plan.compute_sem(model.select_items(selected)), plan.sem) * MAX_SEM_RATIO
    # topic_costs[topic, position]: the cost of an item of that topic at that position
    topic_costs = np.zeros((topics.max() + 1, len(selected)))
    np.add.at(topic_costs, topics[selected], proximity)
    designed, history = plan.difficulties[positions], [selected]

    while True:
        leaving = selected[positions]
        old, new = model.locations[leaving], model.locations[entering]
        gains = topic_costs[topics[leaving], positions] - topic_costs[topics[entering], positions]
        gains += DISCREPANCY_COST * ((old - designed) ** 2 - (new - designed) ** 2)
        padded = np.concatenate([[-np.inf], model.locations[selected], [np.inf]])
        is_ordered = (padded[positions] <= new) & (new <= padded[positions + 2])
        gains[~is_ordered | bounds.build_mask(selected)[entering]] = -np.inf
        moves = _find_best_moves(bounds, topics, proximity, selected, positions, entering, gains)
        if not moves:
            break
        selected = selected.copy()
        # Flat indexing: mypy's time grows exponentially with the depth of nested array subscripts.
        for position, item in zip(positions[moves], entering[moves], strict=True):
            old_topic = topics[selected[position]]
            topic_costs[old_topic] -= proximity[position]
            topic_costs[topics[item]] += proximity[position]
            selected[position] = item
        history.append(selected)
    return next(
        items for items in history[::-1] if plan.compute_sem(model.select_items(items)) <= max_sem
    )


def _find_swap_options(
    candidates: CandidateItems, designed: Floats, sorted_items: Integers, selected: Integers
) -> tuple[Integers, Integers]:
    """Return (positions, items): per position and topic, the two adjacent items in range."""
    locations = candidates.model.locations
    # In a gap of the bank the selected item already exceeds MAX_DISCREPANCY: search around it.
    current = locations[selected]
    centres = np.where(abs(current - designed) > MAX_DISCREPANCY, current, designed)
    position_arrays, item_arrays = [np.zeros(0, np.intp)], [sorted_items[:0]]
    for topic in np.unique(candidates.topic_numbers[sorted_items]):
        topic_items = sorted_items[candidates.topic_numbers[sorted_items] == topic]
        indices = np.searchsorted(locations[topic_items], centres)[:, None] + np.arange(-1, 1)
        adjacent = topic_items[np.clip(indices, 0, len(topic_items) - 1)]
        positions, side = np.nonzero(abs(locations[adjacent] - centres[:, None]) <= MAX_DISCREPANCY)
        position_arrays.append(positions)
        item_arrays.append(adjacent[positions, side])
    return np.concatenate(position_arrays), np.concatenate(item_arrays)


def _find_best_moves(
    bounds: BoundSet,
    topics: Integers,
    proximity: Floats,
    selected: Integers,
    positions: Integers,
    entering: Integers,
    gains: Floats,
) -> list[int]:
    """Return the best swap or, if quotas forbid it, two swaps that exchange positions' topics."""
    min_gain = 1e-6
    is_feasible = bounds.find_feasible_swaps(selected, selected[positions], entering)
    single_gains = np.where(is_feasible, gains, -np.inf)
    if single_gains.max(initial=0) > min_gain:
        return [int(single_gains.argmax())]
    old_topics, new_topics = topics[selected[positions]], topics[entering]
    for first in np.argsort(-gains)[:MAX_PAIR_ATTEMPTS]:
        if gains[first] <= min_gain:
            break
        is_exchange = (old_topics == new_topics[first]) & (new_topics == old_topics[first])
        is_exchange &= abs(positions - positions[first]) > 1
        # Each gain includes the cost of the other position's old topic, which the exchange removes.
        correction = 2 * proximity[positions[first], positions] * (old_topics != new_topics)
        pair_gains = gains[first] + gains + correction
        second = np.where(is_exchange, pair_gains, -np.inf).argmax()
        swapped = selected.copy()
        swapped[positions[[first, second]]] = entering[[first, second]]
        if is_exchange[second] and pair_gains[second] > min_gain and bounds.is_feasible(swapped):
            return [int(first), int(second)]
    return []
