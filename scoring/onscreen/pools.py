"""Freezing a bank for adaptive tests, as a booklet is frozen for paper."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from django.db.models import Q
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import User
from design.models import Booklet, BookletItem
from design.services.booklets import issue_booklet
from itembank.marking import can_mark
from itembank.models import Bank
from itembank.records import ItemRecord, Kind
from itembank.services.item_pool import get_pool
from scoring.analysis.remarking import find_corrected_positions

MAX_POOL_SIZE = 2000  # a larger bank is sampled evenly in difficulty order
MIN_POOL_SIZE = 5
KeyCorrection = tuple[BookletItem, Any, Any]  # the entry, its old key and its new key


def list_adaptive_item_ids(bank: Bank) -> list[int]:
    """Return the ids, easiest first, of items with text, a difficulty and an automatic key."""
    pool = get_pool(bank)
    max_scores = dict(zip(pool.ids.tolist(), pool.model.max_scores.tolist(), strict=True))
    usable_ids = {
        pk
        for pk, kind, answers in bank.items.exclude(text="").values_list("pk", "kind", "answers")
        if pk in max_scores
        and can_mark(ItemRecord("", Kind(kind), answers=answers, thresholds=(0,) * max_scores[pk]))
    }
    return [pk for pk in max_scores if pk in usable_ids]


def freeze_pool(user: User, booklet: Booklet) -> Booklet:
    """Return a pool of `booklet`'s bank. It is reused while the bank is unchanged.

    Keys that were corrected for `booklet`, but not in the bank, apply to the pool too.
    """
    bank = Bank.objects.get(pk=booklet.bank_id)
    corrections = _collect_key_corrections(booklet)
    for pool in bank.booklets.filter_pools(bank.cache_version):
        if _apply_corrections(pool, corrections) == pool.edition.keys:
            return pool
    item_ids = list_adaptive_item_ids(bank)
    if len(item_ids) < MIN_POOL_SIZE:
        message = _(
            "An adaptive test needs at least {minimum} items with wording, a difficulty and a key "
            "that the computer can mark by. This bank has {count}."
        ).format(minimum=MIN_POOL_SIZE, count=len(item_ids))
        raise InputError(message, "kind", code="too_few_items")
    size = min(len(item_ids), MAX_POOL_SIZE)
    indices = np.linspace(0, len(item_ids) - 1, size).round().astype(int)
    plan = replace(booklet.plan, length=size, rule=None)
    title = _("Adaptive tests: {bank}").format(bank=bank.name[:80])
    pool = issue_booklet(bank, [item_ids[index] for index in indices], plan, title, user)
    pool.mark_as_pool(bank.cache_version)
    edition = pool.editions.get()
    if (keys := _apply_corrections(pool, corrections)) != edition.keys:
        edition.pk, edition.number, edition.keys = None, edition.number + 1, keys
        edition.reason = _("Keys that were mended earlier, but not in the bank, are kept.")
        edition.save(force_insert=True)
    return pool


def _collect_key_corrections(booklet: Booklet) -> list[KeyCorrection]:
    """Return the key changes of `booklet` and of its sittings' pools, oldest first."""
    sources = Booklet.objects.filter(
        Q(pk=booklet.pk) | Q(pk__in=booklet.sittings.values("pool")), editions__number=2
    )
    changes = [
        (new.created, entry, old.keys[entry.position - 1], new.keys[entry.position - 1])
        for source in sources
        for old, new in pairwise(source.editions.order_by("number"))
        for entry in source.entries.filter(
            position__in=find_corrected_positions(old.keys, new.keys)
        )
    ]
    return [change[1:] for change in sorted(changes, key=lambda change: change[0])]


def _apply_corrections(pool: Booklet, corrections: list[KeyCorrection]) -> list[Any]:
    """Return `pool`'s keys, corrected where it has the same question and the superseded key."""
    keys: list[Any] = pool.editions.latest("number").keys
    for entry, old_key, new_key in corrections:
        for match in pool.entries.filter(version__item=entry.version.item_id):
            if keys[match.position - 1] == old_key and match.has_same_question(entry):
                keys[match.position - 1] = new_key
    return keys
