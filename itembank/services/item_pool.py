"""A bank's usable items as arrays, for maps and designs."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from itembank.irt.base import Floats, Integers, ItemParameters, ResponseModel
from itembank.irt.registry import MODEL_TYPES, build_model
from itembank.models import Bank, Item
from itembank.records import Status


@dataclass(frozen=True)
class ItemPool:
    """The active items that have a difficulty, easiest first. Shared between requests."""

    ids: Integers
    difficulties: Floats
    model: ResponseModel

    def __len__(self) -> int:
        return len(self.ids)


def get_pool(bank: Bank) -> ItemPool:
    return _load_cached_pool(bank.pk, bank.cache_version, bank.model, bank.link)


@lru_cache(maxsize=32)
def _load_cached_pool(bank_id: int, cache_version: UUID, model_name: str, link: str) -> ItemPool:
    return load_pool(bank_id, model_name, link)[0]


def load_pool(
    bank_id: int, model_name: str, link: str, *extra_columns: str
) -> tuple[ItemPool, list[tuple[Any, ...]]]:
    """Return the pool and, from the same query, its rows: `extra_columns`, id, difficulty, …"""
    columns, offset = [*extra_columns, "pk", "parameters__difficulty"], len(extra_columns)
    if MODEL_TYPES[model_name].is_polytomous:  # decoding the JSON column is slow
        columns += ["parameters__thresholds", "parameters__discrimination"]
    items = Item.objects.filter(bank=bank_id, status=Status.ACTIVE, parameters__isnull=False)
    rows = list(items.order_by("parameters__difficulty", "pk").values_list(*columns))
    ids = np.array([row[offset] for row in rows], dtype=np.int64)
    parameters = [ItemParameters(*row[offset + 1 :]) for row in rows]
    difficulties = np.array([item.location for item in parameters], dtype=float)
    return ItemPool(ids, difficulties, build_model(model_name, parameters, link)), rows


def load_enemies(items: QuerySet[Item], column: str = "code") -> dict[int, tuple[Any, ...]]:
    """Map the id of each of `items` that has enemies to their sorted values of `column`."""
    pairs = Item.enemies.through.objects.filter(from_item__in=items.values("pk"))
    enemy_column = f"to_item__{column}"
    rows = pairs.values_list("from_item", enemy_column).order_by("from_item", enemy_column)
    return {pk: tuple(enemy for _, enemy in group) for pk, group in groupby(rows, itemgetter(0))}
