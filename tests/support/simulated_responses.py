"""Seeded responses under each design, for the calibration tests and benchmark."""

import numpy as np

from design.planning.stopping import StoppingRule
from itembank.irt.rasch.model import Rasch


def draw_scores(rng, abilities, difficulties):
    probabilities = Rasch(difficulties).compute_expected_scores(abilities)
    return (rng.random(probabilities.shape) < probabilities).astype(np.int8)


def simulate_complete(rng, person_count, item_count, half_width=2.0):
    difficulties = np.linspace(-half_width, half_width, item_count)
    return draw_scores(rng, rng.normal(0, 1.2, person_count), difficulties), difficulties


def simulate_ring(rng, person_count, item_count, booklet_count, length):
    scores, difficulties = simulate_complete(rng, person_count, item_count)
    shuffled = rng.permutation(item_count)
    first_items = rng.integers(booklet_count, size=(person_count, 1)) * (
        item_count // booklet_count
    )
    is_administered = (np.arange(item_count) - first_items) % item_count < length
    return np.where(is_administered, scores[:, shuffled], -1), difficulties[shuffled]


def simulate_segments(rng, person_count, item_count, min_length, max_length):
    """Segments of consecutive items, assigned independently of ability and responses."""
    scores, difficulties = simulate_complete(rng, person_count, item_count)
    lengths = rng.integers(min_length, max_length + 1, size=(person_count, 1))
    offsets = np.arange(item_count) - rng.integers(item_count - lengths + 1)
    return np.where((offsets >= 0) & (offsets < lengths), scores, -1), difficulties


def simulate_sparse(rng, person_count, item_count, items_per_person):
    scores, difficulties = simulate_complete(rng, person_count, item_count)
    is_administered = rng.random(scores.shape).argsort(axis=1) < items_per_person
    return np.where(is_administered, scores, -1), difficulties


def simulate_self_tailored(
    rng,
    person_count,
    rule,
    item_count=40,
    width=8.0,
    skewed=False,
    first_item_rate=0.0,
    start_sd=1.0,
):
    """Return scores, starts and difficulties. `rule` is "printed" or "three" (in a row).

    `start_sd` is the SD of the start's error in logits: a scalar, or one value per person.
    """
    difficulties = np.linspace(-width / 2, width / 2, item_count)
    z_scores = (
        (rng.gamma(2, size=person_count) - 2) / 2**0.5 if skewed else rng.normal(size=person_count)
    )
    abilities = z_scores * width / 4
    scores = draw_scores(rng, abilities, difficulties)
    start_targets = rng.normal(abilities - (rule == "printed"), start_sd)
    starts = np.abs(difficulties - start_targets[:, None]).argmin(axis=1) + 1
    starts[rng.random(person_count) < first_item_rate] = 1
    if rule == "printed":
        crossed = (scores == 0) & (rng.random(scores.shape) < 0.8)
        easiest, hardest = StoppingRule(item_count=16, cross_count=5).compute_segments(
            crossed, starts
        )
    else:
        easiest, hardest = _find_basal_and_ceiling(scores, starts)
    positions = np.arange(1, item_count + 1)
    in_segment = (positions >= easiest[:, None]) & (positions <= hardest[:, None])
    return np.where(in_segment, scores, -1), starts, difficulties


def simulate_discontinued(rng, person_count, item_count=30):
    """Everyone begins at item 1, and stops after three wrong in a row."""
    scores, difficulties = simulate_complete(rng, person_count, item_count, half_width=3.5)
    _easiest, hardest = _find_basal_and_ceiling(scores, np.ones(person_count, dtype=int))
    return np.where(np.arange(item_count) < hardest[:, None], scores, -1), difficulties


def simulate_speeded(rng, person_count, item_count=30):
    """Pupils stop at positions independent of their responses, among the hardest items."""
    scores, difficulties = simulate_complete(rng, person_count, item_count, half_width=5)
    reached_counts = rng.integers(item_count - 5, item_count + 1, size=(person_count, 1))
    return np.where(np.arange(item_count) < reached_counts, scores, -1), difficulties


def _find_basal_and_ceiling(scores, starts):
    item_count = scores.shape[1]
    triples = scores[:, :-2] + scores[:, 1:-1] + scores[:, 2:]
    first_items = np.arange(1, item_count - 1)
    hardest = np.where(
        (triples == 0) & (first_items >= starts[:, None]), first_items + 2, item_count
    ).min(axis=1)
    easiest = np.where((triples == 3) & (first_items <= starts[:, None]), first_items, 1).max(
        axis=1
    )
    return easiest, np.maximum(hardest, easiest + 2)


def simulate_adaptive(rng, person_count, item_count, length):
    """Each next item is one of those nearest to a running estimate."""
    difficulties = np.linspace(-3, 3, item_count)
    full = draw_scores(rng, rng.normal(0, 1.3, person_count), difficulties)
    scores = np.full_like(full, -1)
    rows = np.arange(person_count)
    estimates = np.zeros(person_count)
    for step in range(length):
        targets = rng.normal(estimates, 0.4)[:, None]
        selected = np.where(scores < 0, np.abs(difficulties - targets), np.inf).argmin(axis=1)
        scores[rows, selected] = is_correct = full[rows, selected]
        expected = 1 / (1 + np.exp(difficulties[selected] - estimates))
        estimates += (is_correct - expected) / (0.6 + step / 4)
    return scores, difficulties


def format_csv(item_scores, **columns):
    """Return a RESPONSES file, with items I1, I2, … and the further `columns`."""
    header = ["person", *(f"I{item + 1}" for item in range(item_scores.shape[1])), *columns]
    cells = np.array(["", "0", "1"], dtype=object)[item_scores + 1].tolist()
    rows = (
        [f"P{person + 1}", *row, *(str(column[person]) for column in columns.values())]
        for person, row in enumerate(cells)
    )
    return "".join(",".join(row) + "\n" for row in (header, *rows))
