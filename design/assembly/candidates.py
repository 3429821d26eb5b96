"""The items that a test may be assembled from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from btd_site.core.collation import get_sort_key
from btd_site.core.i18n import format_truncated_list
from itembank.graded_items import build_item_model
from itembank.irt.base import Integers, ResponseModel
from itembank.records import ItemRecord


@dataclass(frozen=True, eq=False)
class CandidateItems:
    """Assembly reads code, topic, tags, enemies and passage from `items`, the rest from `model`.

    Throughout this package, an item is identified by its index in `items`.
    """

    items: Sequence[ItemRecord]
    model: ResponseModel

    @classmethod
    def from_records(cls, items: Sequence[ItemRecord]) -> Self:
        return cls(items, build_item_model(items))

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def index_by_code(self) -> dict[str, int]:
        return {item.code: index for index, item in enumerate(self.items)}

    @cached_property
    def by_topic(self) -> dict[str, Integers]:
        return _partition_by_label([normalize_label(item.topic)] for item in self.items)

    @cached_property
    def by_tag(self) -> dict[str, Integers]:
        return _partition_by_label(set(map(normalize_label, item.tags)) for item in self.items)

    @cached_property
    def topics(self) -> list[str]:
        topics = (self.items[members[0]].topic for members in self.by_topic.values())
        return sorted(topics, key=get_sort_key)

    @cached_property
    def tags(self) -> list[str]:
        return sorted({tag for item in self.items for tag in item.tags}, key=get_sort_key)

    @cached_property
    def topic_numbers(self) -> Integers:
        """A topic number per item; 0 if it has no topic."""
        numbers = np.zeros(len(self), dtype=np.intp)
        for number, members in enumerate(self.by_topic.values(), 1):
            numbers[members] = number
        return numbers

    @cached_property
    def passages(self) -> list[Integers]:
        """The item indices of each passage that has more than one item."""
        groups = _partition_by_label([item.passage] for item in self.items)
        return [members for members in groups.values() if len(members) > 1]

    @cached_property
    def enemies(self) -> list[Integers]:
        pairs = {
            tuple(sorted((index, self.index_by_code[code])))
            for index, item in enumerate(self.items)
            for code in item.enemies
            if code in self.index_by_code and code != item.code
        }
        return [np.array(pair) for pair in sorted(pairs)]

    def find_indices(self, codes: Iterable[str]) -> Integers:
        """Return the sorted indices of `codes`, ignoring those that are not candidates."""
        indices = {self.index_by_code[code] for code in codes if code in self.index_by_code}
        return np.array(sorted(indices), dtype=np.intp)

    def get_codes(self, items: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.items[index].code for index in items)

    def format_codes(self, items: Iterable[int]) -> str:
        return format_truncated_list(self.get_codes(items))

    def find_split_passages(self, items: Integers) -> tuple[str, ...]:
        """Return one code from each passage that `items` contains only in part."""
        is_selected = np.zeros(len(self), dtype=bool)
        is_selected[items] = True
        split = (group for group in self.passages if 0 < is_selected[group].sum() < len(group))
        return self.get_codes(group[is_selected[group]][0] for group in split)

    def sort_by_difficulty(self, items: Integers) -> Integers:
        return items[np.lexsort((items, self.model.locations[items]))]


def normalize_label(label: str) -> str:
    """Fold case and whitespace, so that “Algebra” and “algebra ” are the same label."""
    return " ".join(label.casefold().split())


def _partition_by_label(labels: Iterable[Iterable[str]]) -> dict[str, Integers]:
    groups = defaultdict(list)
    for index, item_labels in enumerate(labels):
        for label in filter(None, item_labels):
            groups[label].append(index)
    return {label: np.array(members) for label, members in groups.items()}
