"""The contents of a response file before marking."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import Annotated

import numpy as np

from itembank.irt.base import Integers
from itembank.irt.responses import CategoricalColumn
from itembank.records import ItemRecord

ABSENT = "\0"  # the label where a long file has no row for a person and an item
REDACTED = "[…]"  # the label of every filled cell in a column that could identify persons
_CHARACTERS = ["", *(chr(code).strip() for code in range(1, 128))]


@dataclass(frozen=True)
class RawResponses:
    """Positions count from 1 along the items, and are UNSTATED where a cell is empty."""

    file_name: Annotated[str, "file_name"]
    persons: Annotated[Sequence[str], "persons"]
    columns: Annotated[Mapping[str, CategoricalColumn], "columns"]  # candidate items, in file order
    groupings: Annotated[Mapping[str, CategoricalColumn], "groupings"] = field(default_factory=dict)
    easiest: Annotated[Integers | None, "easiest"] = None
    hardest: Annotated[Integers | None, "hardest"] = None
    starts: Annotated[Integers | None, "starts"] = None
    # Defined by the file itself, if at all.
    key: Annotated[Mapping[str, ItemRecord], "key"] = field(default_factory=dict)
    code_scores: Annotated[Mapping[str, int], "meanings"] = field(default_factory=dict)
    messages: Annotated[Sequence[str], "messages"] = ()
    row_labels: Annotated[Sequence[str], "row_labels"] = ()  # per person, such as "row 2"
    person_hashes: Annotated[Integers | None, "person_hashes"] = None  # set by `anonymize_answers`
    declares_items: Annotated[bool, "declares_items"] = False  # all `columns` are items, by format
    # By column: raised if the column gets a key.
    date_errors: Annotated[Mapping[str, str], "date_errors"] = field(default_factory=dict)


def encode_cells(cells: Sequence[str]) -> CategoricalColumn:
    """Return `cells` as categories, stripping whitespace once per distinct value."""
    # Most columns hold one character or none in each cell, and numpy reads those far faster.
    joined = np.frombuffer(("\0".join(cells) + "\0").encode(errors="replace"), np.uint8)
    is_filled = joined != 0
    if (
        len(joined) - np.count_nonzero(is_filled) == len(cells)
        and not (is_filled[1:] & is_filled[:-1]).any()
    ):
        has_no_empty_cells = len(joined) == 2 * len(cells)
        characters = joined[::2] if has_no_empty_cells else joined[np.flatnonzero(~is_filled) - 1]
        return drop_unused_labels(characters, _CHARACTERS)
    cell_ids: defaultdict[str, int] = defaultdict(count().__next__)
    ids = list(map(cell_ids.__getitem__, cells))
    codes = np.frombuffer(bytes(ids), np.uint8) if len(cell_ids) < 256 else np.array(ids)
    return relabel_codes(codes, [cell.strip() for cell in cell_ids])


def relabel_codes(codes: Integers, labels: Sequence[str]) -> CategoricalColumn:
    """Return `codes` with `labels` as categories, merging codes whose labels are equal."""
    code_by_label = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    if len(code_by_label) < len(labels):
        codes = np.array([code_by_label[label] for label in labels], dtype=codes.dtype)[codes]
    return CategoricalColumn(list(code_by_label), codes)


def drop_unused_labels(codes: Integers, labels: Sequence[str]) -> CategoricalColumn:
    is_used = np.bincount(codes) > 0
    new_codes = (is_used.cumsum() - 1).astype(codes.dtype)
    return relabel_codes(new_codes.take(codes), list(compress(labels, is_used.tolist())))


def match_key_case[Value](values: Mapping[str, Value], codes: Collection[str]) -> dict[str, Value]:
    """Return `values` with each key respelled as its unique caseless match in `codes`."""
    spellings = Counter(text.casefold() for text in (*values, *codes))
    folded = {code.casefold(): code for code in codes if spellings[code.casefold()] == 2}
    return {folded.get(name.casefold(), name): value for name, value in values.items()}


def compute_natural_order(items: Sequence[str]) -> list[int]:
    """Return the indices that sort `items` with Q2 before Q10."""
    parts = [[part.zfill(20) for part in re.split(r"(\d+)", item)] for item in items]
    return sorted(range(len(items)), key=parts.__getitem__)


def merge_case_variants(column: CategoricalColumn) -> CategoricalColumn:
    """Return `column` with labels that differ only in case merged under the first spelling."""
    spellings = {label.casefold(): label for label in reversed(column.labels)}
    return relabel_codes(column.codes, [spellings[label.casefold()] for label in column.labels])
