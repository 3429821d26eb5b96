"""Reduce responses to the Rasch model's sufficient statistics: item sets and totals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itembank.irt.base import Floats, Integers, Mask

Bits = NDArray[np.uint64]
BLOCK_CELLS = 400_000  # cases × items per block: bounds memory, and stays in the cache
MIN_BLOCK_SIZE = 250  # cases


@dataclass(frozen=True)
class PackedScores:
    """Item scores packed 64 items to a word, with the shape (words, persons)."""

    item_count: int
    taken: Bits
    correct: Bits
    correct_totals: Integers  # by item

    @property
    def incorrect(self) -> Bits:
        return self.taken & ~self.correct


@dataclass(frozen=True)
class CaseBlock:
    """A subset of cases, with only the items that any of them took."""

    columns: Integers
    taken: Mask  # (cases, columns)
    scores: Integers
    counts: Floats


@dataclass(frozen=True)
class Cases:
    """Persons with the same items, score and start are one case."""

    taken: Mask  # (cases, items)
    lengths: Integers
    scores: Integers
    counts: Floats
    starts: Integers
    case_indexes: Integers  # by person

    def split_blocks(self, selected: Integers) -> list[CaseBlock]:
        """Split the `selected` cases into blocks, which are smaller if item sets overlap little."""
        item_count = self.taken.shape[1]
        block_size = max(BLOCK_CELLS // item_count, 1000)
        if len(selected) > MIN_BLOCK_SIZE:
            selected = selected[self.taken[selected].argmax(axis=1).argsort(kind="stable")]
            middle = selected[(len(selected) - MIN_BLOCK_SIZE) // 2 :][:MIN_BLOCK_SIZE]
            if 2 * np.count_nonzero(self.taken[middle].any(axis=0)) < item_count:
                block_size = max(block_size // 5, MIN_BLOCK_SIZE)
        blocks = []
        for start in range(0, len(selected), block_size):
            rows = selected[start : start + block_size]
            taken = self.taken[rows]
            columns = np.flatnonzero(taken.any(axis=0))
            taken = taken.take(columns, axis=1)
            blocks.append(CaseBlock(columns, taken, self.scores[rows], self.counts[rows]))
        return blocks


def pack_bits(mask: Mask) -> Bits:
    row_count, item_count = mask.shape
    padded = np.zeros((row_count, -(-item_count // 64) * 64), dtype=bool)
    padded[:, :item_count] = mask
    bits = np.packbits(padded.ravel()).view(np.uint64).reshape(row_count, padded.shape[1] // 64)
    return np.ascontiguousarray(bits.T)


def unpack_bits(bits: Bits, item_count: int) -> Mask:
    octets = np.ascontiguousarray(bits.T).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=item_count).view(bool)


def pack_scores(item_scores: Integers) -> PackedScores:
    """Pack `item_scores` in batches: allocating whole temporary arrays would dominate the time."""
    person_count, item_count = item_scores.shape
    taken, correct = np.empty((2, -(-item_count // 64), person_count), dtype=np.uint64)
    totals = np.zeros(item_count, dtype=np.int64)
    block_size = BLOCK_CELLS // max(item_count, 64) + 1  # under 2¹⁶, so the sums fit
    for start in range(0, person_count, block_size):
        rows = slice(start, start + block_size)
        scores = item_scores[rows]
        is_correct, is_complete = scores == 1, scores.min(initial=0) >= 0
        is_taken = (scores[:1] if is_complete else scores) >= 0  # one row broadcasts
        taken[:, rows], correct[:, rows] = pack_bits(is_taken), pack_bits(is_correct)
        totals += is_correct.view(np.uint8).sum(axis=0, dtype=np.uint16)
    return PackedScores(item_count, taken, correct, totals)


def group_cases(packed: PackedScores, starts: Integers | None = None) -> Cases:
    scores = _count_bits(packed.correct)
    if starts is None:
        starts = np.zeros_like(scores)
    keys = [scores, *(word for word in packed.taken if (word != word[0]).any()), starts]
    order = np.lexsort(keys)
    is_new_case = np.zeros(len(order), dtype=bool)
    is_new_case[0] = True
    for key in keys:
        ordered = key[order]
        is_new_case[1:] |= ordered[1:] != ordered[:-1]
    case_indexes = np.empty(len(order), dtype=np.intp)
    case_indexes[order] = is_new_case.cumsum() - 1
    first_rows = order[is_new_case]
    taken = packed.taken[:, first_rows]
    return Cases(
        taken=unpack_bits(taken, packed.item_count),
        lengths=_count_bits(taken),
        scores=scores[first_rows],
        counts=np.bincount(case_indexes).astype(float),
        starts=starts[first_rows],
        case_indexes=case_indexes,
    )


def _count_bits(bits: Bits) -> Integers:
    return np.bitwise_count(bits).sum(axis=0, dtype=np.int16)
