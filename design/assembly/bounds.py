"""Constraints in numerical form: bounds on how many items of a subset are selected."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itembank.irt.base import Integers, Mask


@dataclass(frozen=True, eq=False)
class CountBound:
    members: Integers
    minimum: int = 0
    maximum: float = np.inf
    is_all_or_none: bool = False


class BoundSet:
    """A test's length and bounds. `rows` and `members` have an entry per (bound, member) pair."""

    def __init__(self, bounds: Sequence[CountBound], candidate_count: int, length: int) -> None:
        self.bounds, self.candidate_count, self.length = bounds, candidate_count, length
        self.member_counts = np.array([len(bound.members) for bound in bounds], dtype=np.intp)
        self.rows = np.repeat(np.arange(len(bounds)), self.member_counts)
        self.members = np.concatenate([np.zeros(0, np.intp), *(bound.members for bound in bounds)])
        self.minimums = np.array([bound.minimum for bound in bounds])
        self.maximums = np.array([bound.maximum for bound in bounds])
        self.is_all_or_none = np.array([bound.is_all_or_none for bound in bounds], dtype=bool)

    def build_mask(self, items: Integers) -> Mask:
        mask = np.zeros(self.candidate_count, dtype=bool)
        mask[items] = True
        return mask

    def build_member_mask(self, row_mask: Mask) -> Mask:
        return self.build_mask(self.members[row_mask[self.rows]])

    @cached_property
    def is_grouped(self) -> Mask:
        """Per candidate: whether it is a member of an all-or-none bound."""
        return self.build_member_mask(self.is_all_or_none)

    @cached_property
    def allowed(self) -> Integers:
        return np.flatnonzero(~self.build_member_mask(self.maximums == 0))

    @cached_property
    def required(self) -> Integers:
        return np.flatnonzero(self.build_member_mask(self.minimums >= self.member_counts))

    def count_selected(self, selected: Integers) -> Integers:
        is_selected = self.build_mask(selected)[self.members]
        return np.bincount(self.rows[is_selected], minlength=len(self.bounds))

    def find_violations(self, selected: Integers) -> Mask:
        counts = self.count_selected(selected)
        is_split = self.is_all_or_none & (counts > 0) & (counts < self.member_counts)
        return is_split | (counts < self.minimums) | (counts > self.maximums)

    def is_feasible(self, selected: Integers) -> bool:
        has_length = len(set(selected.tolist())) == self.length
        return has_length and not self.find_violations(selected).any()

    def find_feasible_swaps(
        self, selected: Integers, leaving: Integers, entering: Integers
    ) -> Mask:
        """Return a mask of the swaps within bounds. `leaving` and `entering` broadcast."""
        counts, is_grouped = self.count_selected(selected), self.is_grouped
        is_feasible = ~is_grouped[leaving] & ~(is_grouped | self.build_mask(selected))[entering]
        is_at_minimum = (counts == self.minimums) & (counts > 0)
        is_at_maximum = counts == self.maximums
        for row in np.flatnonzero(is_at_minimum | is_at_maximum).tolist():
            is_member = self.build_mask(self.bounds[row].members)
            if is_at_minimum[row]:
                is_feasible &= is_member[entering] | ~is_member[leaving]
            if is_at_maximum[row]:
                is_feasible &= is_member[leaving] | ~is_member[entering]
        return is_feasible

    def group_equivalent_items(self, items: Integers) -> list[Integers]:
        """Partition `items` into classes with identical bound membership, preserving order."""
        hashes = np.random.default_rng(0).integers(2**63, size=len(self.bounds), dtype=np.uint64)
        signatures = np.zeros(self.candidate_count, dtype=np.uint64)
        np.add.at(signatures, self.members, hashes[self.rows])
        ordered = items[np.argsort(signatures[items], kind="stable")]
        return np.split(ordered, np.flatnonzero(np.diff(signatures[ordered])) + 1)
