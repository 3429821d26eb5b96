"""Find the groups of items that can be estimated on one scale."""

import numpy as np

from itembank.irt.base import Mask
from itembank.irt.rasch.sufficient_statistics import Bits, PackedScores, pack_bits, unpack_bits


def find_set_items(bits: Bits, item_count: int) -> Mask:
    """Return a mask of the items that are set in `bits` for at least one person."""
    return unpack_bits(np.bitwise_or.reduce(bits, axis=1), item_count)


def find_linked_groups(
    packed: PackedScores, candidates: Mask, has_prior: Mask, is_directed: bool
) -> list[Mask]:
    """Split `candidates` into connected groups: the one with priors first, then by size.

    Conditional estimates exist only where the directed graph "someone got i correct and j
    incorrect" is strongly connected (Fischer, 1981). Marginal ones need only a chain of common
    persons. Items in `has_prior` count as linked to each other.
    """
    allowed = pack_bits(candidates[None, :])
    correct, incorrect = (packed.correct, packed.incorrect) if is_directed else (packed.taken,) * 2
    correct, incorrect = correct & allowed, incorrect & allowed
    remaining = candidates.copy()
    groups = []
    while remaining.any():
        if not (seeds := remaining & has_prior).any():
            seeds[remaining.argmax()] = True
        group = _find_reachable(seeds, correct, incorrect, allowed) & remaining
        if is_directed:
            group &= _find_reachable(seeds, incorrect, correct, allowed)
        groups.append(group)
        remaining &= ~group
    return sorted(groups, key=lambda group: (not (group & has_prior).any(), -group.sum()))


def find_easier_and_harder(packed: PackedScores, group: Mask) -> tuple[Mask, Mask]:
    """Return masks of the items with an edge to `group` (easier) and from it (harder)."""
    members, correct, incorrect = pack_bits(group[None, :]), packed.correct, packed.incorrect
    easier = correct.compress((incorrect & members).any(axis=0), axis=1)
    harder = incorrect.compress((correct & members).any(axis=0), axis=1)
    return find_set_items(easier, packed.item_count), find_set_items(harder, packed.item_count)


def _find_reachable(seeds: Mask, sources: Bits, targets: Bits, allowed: Bits) -> Mask:
    reached = frontier = pack_bits(seeds[None, :])
    while frontier.any() and (reached != allowed).any():
        word_indexes = frontier[:, 0].nonzero()[0]
        persons = (sources[word_indexes] & frontier[word_indexes]).any(axis=0)
        neighbours = np.bitwise_or.reduce(targets.compress(persons, axis=1), axis=1, keepdims=True)
        frontier = neighbours & ~reached
        reached = reached | neighbours
    return unpack_bits(reached[:, 0], len(seeds))
