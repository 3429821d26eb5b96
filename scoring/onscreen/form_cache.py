"""In-memory cache of a ScreenTest's items, so that saving an answer does not load them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from design.models import Edition
from itembank.irt.base import Integers, ResponseModel
from itembank.models import Item
from itembank.services.item_pool import load_enemies
from scoring.analysis.mark_scheme import MarkScheme
from scoring.models import ScreenTest
from scoring.services.mark_schemes import get_mark_scheme


@dataclass(frozen=True)
class CachedTestForm:
    scheme: MarkScheme
    model: ResponseModel
    topics: Integers
    enemies: Mapping[int, Sequence[int]]  # by index


def get_test_form(test: ScreenTest) -> CachedTestForm:
    """Return the latest edition's form, so that a key corrected during the test applies."""
    editions = Edition.objects.filter(booklet=test.booklet_id)
    return _load_test_form(*editions.values_list("pk", "created").latest("number"))


@lru_cache(maxsize=32)
def _load_test_form(edition_id: int, created: datetime) -> CachedTestForm:
    """`created` only extends the cache key, in case the database reuses `edition_id`."""
    edition = Edition.objects.select_related("booklet").get(pk=edition_id)
    booklet = edition.booklet
    scheme = get_mark_scheme(booklet, edition)
    topics = np.unique([item.topic for item in scheme.items], return_inverse=True)[1]
    item_ids = booklet.entries.values_list("version__item", flat=True)
    indices = {item_id: index for index, item_id in enumerate(item_ids)}
    enemies = {
        indices[item_id]: [indices[enemy_id] for enemy_id in enemy_ids if enemy_id in indices]
        for item_id, enemy_ids in load_enemies(Item.objects.filter(pk__in=item_ids), "pk").items()
    }
    return CachedTestForm(scheme, edition.model, topics, enemies)
