"""Detect item selection that depends on ability, which inflates conditional estimates."""

import numpy as np

from itembank.irt.base import Integers
from itembank.irt.responses import AdministrationDesign

SAMPLE_SIZE = 5000


def detect_design(item_scores: Integers) -> AdministrationDesign:
    """Return a heuristic guess. The caller must have the user confirm any but FIXED."""
    sample = _sample_persons(item_scores)
    if (sample < 0).any():
        if _has_scattered_starts(sample):
            return AdministrationDesign.SELF_TAILORED
        if _has_adaptive_selection(sample):
            return AdministrationDesign.ADAPTIVE
    return AdministrationDesign.FIXED


def has_stopping_rule(item_scores: Integers) -> bool:
    """Return True if tests that end early end on an incorrect response too often for chance.

    That indicates a rule such as "stop after three wrong in a row". Time limits and short booklets
    end on a correct response at the item's normal rate.
    """
    sample = _sample_persons(item_scores)
    is_taken, item_count = sample >= 0, sample.shape[1]
    last = item_count - 1 - is_taken[:, ::-1].argmax(axis=1)
    stopped = np.flatnonzero(last < item_count - 1)
    ends = last[stopped]
    # The last item's overall failure rate, which a stop independent of responses would match.
    failure_rates = ((sample == 0).sum(axis=0) / is_taken.sum(axis=0).clip(1))[ends]
    failed = sample[stopped, ends] == 0
    excess = failed.sum() - failure_rates.sum()
    null_sd = np.sqrt(failure_rates @ (1 - failure_rates))
    return bool(len(np.unique(ends)) >= 5 and failed.mean() > 0.95 and excess > 3 * null_sd)


def _sample_persons(item_scores: Integers) -> Integers:
    sample = item_scores[:: len(item_scores) // SAMPLE_SIZE + 1]
    return sample[(sample >= 0).any(axis=1)]


def _has_scattered_starts(item_scores: Integers) -> bool:
    """Return True if segments start at many adjacent items. Linked booklets start a block apart."""
    is_taken = item_scores >= 0
    person_count, item_count = is_taken.shape
    first = is_taken.argmax(axis=1)
    spans = item_count - is_taken[:, ::-1].argmax(axis=1) - first
    is_segment = (first > 0) & (spans <= item_count - 3) & (is_taken.sum(axis=1) >= 0.6 * spans)
    start_counts = np.bincount(first[is_segment], minlength=item_count)
    neighbour_counts = np.convolve(start_counts, [1, 1, 1, 0, 1, 1, 1])[3:-3]
    clustered = start_counts[3 * neighbour_counts >= start_counts]
    return bool(np.count_nonzero(clustered) >= 4 and clustered.sum() >= 0.12 * person_count)


def _has_adaptive_selection(item_scores: Integers) -> bool:
    """Return True if few persons share an item set, and item exposure depends on score."""
    is_taken = item_scores >= 0
    booklet_count = len({row.tobytes() for row in np.packbits(is_taken, axis=1)})
    if booklet_count < max(len(is_taken) / 10, 20) or is_taken.mean() > 0.7:
        return False
    lengths = is_taken.sum(axis=1)
    proportions = (item_scores.clip(0) / item_scores.max(axis=0).clip(1)).sum(axis=1) / lengths
    # Adaptive selection keeps the variance of proportion correct near or below the binomial one.
    null_variance = proportions.mean() * (1 - proportions.mean()) * np.mean(1 / lengths)
    if proportions.var() < 1.25 * null_variance:
        return True
    counts = is_taken.sum(axis=0)
    # An F ratio of respondents' mean proportion between items: near 1 under random assignment.
    between = ((proportions - proportions.mean()) @ is_taken)[counts > 0] ** 2 / counts[counts > 0]
    return bool(between.mean() > 3 * proportions.var())
