"""A bank's items as arrays, for searching, filtering and sorting.

The database cannot fold accents or put Q2 before Q10 in the same way on SQLite and PostgreSQL,
and would sort the whole bank for each page. So each process keeps an index.
"""

import json
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, Self
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from btd_site.core.collation import get_sort_key
from btd_site.core.exceptions import InputError
from itembank.irt.base import Floats, Integers, Mask
from itembank.models import Bank, Item

MAX_STALE_ITEMS = 500
SORT_KEYS = ("difficulty", "id", "topic", "added")
NO_DIFFICULTY = "none"  # in place of a provenance
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u065f]")
_DIGITS = re.compile(r"[0-9]+")
_TERMS = re.compile(r'"([^"]+)"|(\S+)')


@dataclass(frozen=True)
class SearchQuery:
    """An empty field does not filter. `low` and `high` are in logits."""

    text: str = ""
    topic: str | None = None  # "" finds the items that have none
    tag: str = ""
    status: str = ""
    kind: str = ""
    provenance: str = ""
    low: float | None = None
    high: float | None = None
    sort: str = "difficulty"  # one of SORT_KEYS; a leading "-" reverses it


@dataclass(frozen=True)
class EncodedColumn:
    """A dictionary-encoded column of text."""

    values: list[str]  # in natural order
    indices: Integers  # into `values`, for each item

    @classmethod
    def from_cells(cls, cells: Sequence[str]) -> Self:
        values = sorted(set(cells), key=_get_natural_key)
        index = {value: position for position, value in enumerate(values)}
        return cls(values, np.fromiter(map(index.__getitem__, cells), np.int64, len(cells)))

    def replace_rows(self, is_retained: Mask, cells: Sequence[str]) -> Self:
        """Return the retained rows followed by `cells`. A value may be left with no rows."""
        values, indices = list(self.values), self.indices[is_retained]
        for cell in cells:
            position = bisect_left(values, _get_natural_key(cell), key=_get_natural_key)
            if values[position : position + 1] != [cell]:
                values.insert(position, cell)
                indices += indices >= position
            indices = np.append(indices, position)
        return type(self)(values, indices)

    def match_predicate(self, predicate: Callable[[str], bool]) -> Mask:
        return np.array([predicate(value) for value in self.values], dtype=bool)[self.indices]

    def match_value(self, expected: str) -> Mask:
        return self.match_predicate(lambda value: value == expected)

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = zip(self.values, np.bincount(self.indices).tolist(), strict=False)
        return {value: item_count for value, item_count in counts if item_count}


class SearchIndex:
    """Shared between requests. With a `previous` index, only `stale_ids` are read again."""

    def __init__(self, bank_id: int, previous: Self | None = None, stale_ids: Collection[int] = ()):
        self._items = Item.objects.filter(bank=bank_id)
        items = self._items.filter(pk__in=stale_ids) if previous else self._items
        source = Coalesce("parameters__calibration__provenance", Value(NO_DIFFICULTY))
        names = ("code", source, "status", "kind", "topic", _cast_to_text("tags"))
        rows = list(items.values_list("pk", "parameters__difficulty", *names))
        ids, difficulties, *cells = (list(map(itemgetter(i), rows)) for i in range(2 + len(names)))
        self.ids: Integers = np.array(ids, dtype=np.int64)
        self.difficulties: Floats = np.array(difficulties, dtype=float)  # nan where there is none
        self._texts: NDArray[np.object_] | None = None  # read at the first search
        self._columns: list[EncodedColumn]
        if previous:
            is_retained = ~np.isin(previous.ids, list(stale_ids))
            if previous._texts is not None:
                self._texts = np.append(previous._texts[is_retained], _load_texts(items, self.ids))
            self.ids = np.append(previous.ids[is_retained], self.ids)
            self.difficulties = np.append(previous.difficulties[is_retained], self.difficulties)
            pairs = zip(previous._columns, cells, strict=True)
            self._columns = [column.replace_rows(is_retained, new) for column, new in pairs]
        else:
            self._columns = list(map(EncodedColumn.from_cells, cells))
        self._codes, self.provenances, self.statuses, self.kinds, self.topics = self._columns[:5]
        self._tag_lists = self._columns[5]
        self._tags = {cell: json.loads(cell) for cell in self._tag_lists.values}
        self._orders: dict[str, Integers] = {}

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def tags(self) -> dict[str, int]:
        counts = Counter[str]()
        for cell, item_count in self._tag_lists.counts.items():
            for tag in self._tags[cell]:
                counts[tag] += item_count
        return {tag: counts[tag] for tag in sorted(counts, key=_get_natural_key)}

    def find_ids(self, query: SearchQuery) -> Integers:
        is_match = np.ones(len(self), dtype=bool)
        for column, expected in (
            (self.topics, query.topic),
            (self.statuses, query.status or None),
            (self.kinds, query.kind or None),
            (self.provenances, query.provenance or None),
        ):
            if expected is not None:
                is_match &= column.match_value(expected)
        if query.tag:
            is_match &= self._tag_lists.match_predicate(lambda cell: query.tag in self._tags[cell])
        if query.low is not None:
            is_match &= self.difficulties >= query.low
        if query.high is not None:
            is_match &= self.difficulties < query.high
        for term in {phrase or word for phrase, word in _TERMS.findall(_fold_text(query.text))}:
            if self._texts is None:
                self._texts = _load_texts(self._items, self.ids)
            is_match[is_match] = [term in text for text in self._texts[is_match].tolist()]
        order = self._get_order(query.sort)
        return self.ids[order[is_match[order]]]

    def _get_order(self, sort: str) -> Integers:
        if sort not in self._orders:
            sign = -1 if sort.startswith("-") else 1
            keys: dict[str, list[NDArray[Any]]] = {  # the last key leads; nan comes last
                "added": [sign * self.ids],
                "id": [sign * self._codes.indices],
                "difficulty": [self.ids, sign * self.difficulties],
                "topic": [self.ids, self.difficulties, sign * self.topics.indices],
            }
            self._orders[sort] = np.lexsort(keys[sort.removeprefix("-")])
        return self._orders[sort]


@dataclass
class _CacheEntry:
    """(cache_version, index, stale_ids): the index is valid for that version, except those ids."""

    state: tuple[UUID | None, SearchIndex | None, Set[int]] = (None, None, frozenset())


def get_search_index(bank: Bank) -> SearchIndex:
    entry = _get_cache_entry(bank.pk)
    cache_version, search_index, stale_ids = entry.state
    if search_index is None or cache_version != bank.cache_version:
        search_index = SearchIndex(bank.pk)
    elif stale_ids:
        search_index = SearchIndex(bank.pk, search_index, stale_ids)
    entry.state = (bank.cache_version, search_index, frozenset())
    return search_index


@contextmanager
def track_item_changes(bank: Bank) -> Iterator[set[int]]:
    """Lock `bank` in a transaction, and yield a set to which the caller adds changed item ids.

    The index then reloads only those items. After any other change, it reloads the whole bank.
    """
    changed_ids: set[int] = set()
    with transaction.atomic():
        locked = Bank.objects.select_for_update(no_key=True).filter(pk=bank.pk)
        if (previous_version := locked.values_list("cache_version", flat=True).first()) is None:
            raise InputError(_("This bank has been deleted."), code="deleted")
        yield changed_ids
        bank.invalidate_caches()
    entry = _get_cache_entry(bank.pk)
    cache_version, search_index, stale_ids = entry.state
    if cache_version == previous_version and len(stale_ids) + len(changed_ids) <= MAX_STALE_ITEMS:
        entry.state = (bank.cache_version, search_index, stale_ids | changed_ids)


@lru_cache(maxsize=8)
def _get_cache_entry(bank_id: int) -> _CacheEntry:
    return _CacheEntry()


def _load_texts(items: QuerySet[Item], ids: Integers) -> NDArray[np.object_]:
    lists = map(_cast_to_text, ("choices", "answers", "tags"))
    rows = list(items.values_list("pk", "code", "topic", "text", "passage", *lists))
    decoded = json.loads("[" + ",".join("[{},{},{}]".format(*row[5:]) for row in rows) + "]")
    texts = {
        row[0]: _fold_text("\n".join([*row[1:5], *choices, *answers, *tags]))
        for row, (choices, answers, tags) in zip(rows, decoded, strict=True)
    }
    return np.array([texts.get(pk, "") for pk in ids.tolist()], dtype=object)


def _cast_to_text(name: str) -> Cast:
    """Decoding JSON for each row would take most of the time."""
    return Cast(name, TextField())


def _fold_text(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))


def _get_natural_key(text: str) -> tuple[str, str]:
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), get_sort_key(text)[0]), text
