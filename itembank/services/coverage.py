"""Counts of a bank's items by topic and difficulty, and the ranges that need more items."""

import math
from dataclasses import dataclass

import numpy as np

from itembank.irt.base import Floats, Integers
from itembank.irt.rasch.model import Rasch
from itembank.irt.scale import Scale, Unit
from itembank.records import Status
from itembank.services.search_index import SearchIndex

# p(1 − p) integrates to 1 over the variable, so n items to a logit give an SEM of 1/√n.
TARGET_SEM = 0.5  # logits
ITEMS_PER_LOGIT = 1 / TARGET_SEM**2
MAX_BINS = 16
BASE_BIN_WIDTH = {Unit.BRYTE: 5, Unit.LOGIT: 1}
TAIL_PROPORTION = 0.1  # of the bank's items, at each end, that a topic need not reach


@dataclass(frozen=True)
class DifficultyRange:
    """In the bank's unit."""

    low: int
    high: int
    missing_count: int = 0


@dataclass(frozen=True)
class TopicCoverage:
    topic: str
    cells: list[tuple[DifficultyRange, int]]  # each bin and its item count
    needs_easier: bool
    needs_harder: bool
    has_gap: bool


@dataclass(frozen=True)
class Coverage:
    bins: list[DifficultyRange]
    counts: list[int]
    required_count: int  # items per bin
    topics: list[TopicCoverage]
    sparse_ranges: list[DifficultyRange]
    precise_ranges: list[DifficultyRange]  # where all the items together reach TARGET_SEM


def compute_coverage(index: SearchIndex, scale: Scale) -> Coverage | None:
    """Return the coverage of the active items that have a difficulty, or None without any."""
    is_usable = index.statuses.match_value(Status.ACTIVE) & ~np.isnan(index.difficulties)
    if not is_usable.any():
        return None
    difficulties = index.difficulties[is_usable]
    positions = scale.to_position(difficulties)
    width = BASE_BIN_WIDTH[scale.unit]
    width *= max(math.ceil(np.ptp(positions) / width / (MAX_BINS - 1)), 1)
    steps = np.floor(positions / width + 1e-9).astype(np.int64)
    first, last = int(steps.min()), int(steps.max())
    counts = np.bincount(steps - first)
    bins = [DifficultyRange(step * width, (step + 1) * width) for step in range(first, last + 1)]
    required_count = math.ceil(ITEMS_PER_LOGIT * scale.from_distance(float(width)))
    table = np.zeros((len(index.topics.values), len(bins)), dtype=np.int64)
    np.add.at(table, (index.topics.indices[is_usable], steps - first), 1)
    cumulative = np.cumsum(counts) / counts.sum()
    low, high = np.searchsorted(cumulative, [TAIL_PROPORTION, 1 - TAIL_PROPORTION]).tolist()
    topics = []
    for name, row in zip(index.topics.values, table, strict=True):
        if row.any():
            start, end = np.flatnonzero(row)[[0, -1]].tolist()
            cells = list(zip(bins, row.tolist(), strict=True))
            topics.append(TopicCoverage(name, cells, start > low, end < high, 0 in row[start:end]))
    missing_counts = np.maximum(required_count - counts, 0)
    sparse_ranges = [
        DifficultyRange(bins[run[0]].low, bins[run[-1]].high, int(missing_counts[run].sum()))
        for run in _split_consecutive(np.flatnonzero(missing_counts))
    ]
    precise_ranges = _find_precise_ranges(difficulties, bins[0].low, bins[-1].high, scale)
    return Coverage(bins, counts.tolist(), required_count, topics, sparse_ranges, precise_ranges)


def _find_precise_ranges(
    difficulties: Floats, low: int, high: int, scale: Scale
) -> list[DifficultyRange]:
    # Rounding to 0.01 logit makes the cost independent of the item count.
    rounded, counts = np.unique(np.round(difficulties, 2), return_counts=True)
    margin = math.ceil(scale.to_distance(math.log(len(difficulties))))
    positions = np.arange(low - margin, high + margin + 1)
    abilities = scale.from_position(positions.astype(float))
    information = Rasch(rounded).compute_information(abilities) @ counts
    runs = _split_consecutive(positions[information >= ITEMS_PER_LOGIT])
    return [DifficultyRange(int(run[0]), int(run[-1])) for run in runs]


def _split_consecutive(indices: Integers) -> list[Integers]:
    return [run for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1) if len(run)]
