"""A bank's usable items, as assembly reads them."""

from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

from design.assembly.candidates import CandidateItems
from itembank.irt.base import Integers
from itembank.models import Bank, Item
from itembank.records import ItemRecord
from itembank.services.item_pool import load_enemies, load_pool


@dataclass(frozen=True, eq=False)
class BankCandidates:
    """Ascending in difficulty, and shared between requests. Records omit content but `passage`."""

    ids: Integers
    candidates: CandidateItems


def get_bank_candidates(bank: Bank) -> BankCandidates:
    return _load_candidates(bank.pk, bank.cache_version, bank.model, bank.link)


@lru_cache(maxsize=8)
def _load_candidates(bank_id: int, version: UUID, model_name: str, link: str) -> BankCandidates:
    enemies = load_enemies(Item.objects.filter(bank=bank_id))
    pool, rows = load_pool(bank_id, model_name, link, "code", "topic", "tags", "passage")
    records = [
        ItemRecord(
            code,
            topic=topic,
            tags=tuple(tags),
            passage=passage,
            enemies=enemies.get(pk, ()),
            difficulty=difficulty,
        )
        for code, topic, tags, passage, pk, difficulty, *_ in rows
    ]
    return BankCandidates(pool.ids, CandidateItems(records, pool.model))
