"""Merge sparse score categories with adjacent ones."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from itembank.irt.base import NOT_TAKEN, Integers

MIN_CATEGORY_COUNT = 18  # persons; Samejima merged categories up to this size


@dataclass(frozen=True)
class ScoreCategories:
    counts: tuple[int, ...]  # persons, by original score
    merged: tuple[tuple[int, ...], ...]  # original scores, by merged score

    @property
    def is_merged(self) -> bool:
        return len(self.merged) < len(self.counts)

    @property
    def sparse_labels(self) -> list[str]:
        sizes = (sum(self.counts[score] for score in scores) for scores in self.merged)
        return list(compress(self.labels, (size < MIN_CATEGORY_COUNT for size in sizes)))

    @property
    def labels(self) -> list[str]:
        return [f"{low}–{rest[-1]}" if rest else str(low) for low, *rest in self.merged]

    def map_scores(self, scores: Integers) -> Integers:
        merged_scores = [index for index, group in enumerate(self.merged) for _score in group]
        return np.array([*merged_scores, NOT_TAKEN], dtype=np.int8)[scores]


def merge_categories(scores: Integers, max_score: int, min_count: int) -> ScoreCategories:
    """Merge the smallest category into its smaller neighbour until each has `min_count` persons.

    Two non-empty categories are never merged into one, which would exclude the item.
    """
    counts = np.bincount(scores[scores != NOT_TAKEN], minlength=max_score + 1).tolist()
    merged: list[tuple[int, ...]] = [(score,) for score in range(len(counts))]
    sizes = counts.copy()
    while len(sizes) > 1 and min(sizes) < (max(min_count, 1) if len(sizes) > 2 else 1):
        index = sizes.index(min(sizes))
        if index == len(sizes) - 1 or (index and sizes[index - 1] <= sizes[index + 1]):
            index -= 1
        merged[index : index + 2] = [merged[index] + merged[index + 1]]
        sizes[index : index + 2] = [sizes[index] + sizes[index + 1]]
    return ScoreCategories(tuple(counts), tuple(merged))
