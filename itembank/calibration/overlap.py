"""Find the responses that two data sets share.

Neither ids nor response patterns suffice row by row: every class has a pupil 1, and on a short
test different persons give equal patterns. So each is tested over the whole data set.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from itembank.formats.responses.answers import drop_unused_labels
from itembank.irt.base import NOT_TAKEN, Integers, Mask
from itembank.irt.responses import NO_PERSON_HASH, CategoricalColumn, Responses

MIN_KAPPA = 0.7  # Cohen's kappa between the scores of rows with equal ids
MIN_PATTERN_OVERLAP = 0.25  # proportion of equal patterns, corrected for chance
MAX_P_VALUE = 1e-4

RowPairs = list[tuple[int, int]]  # (row in the new data set, row in the earlier one)
RowsByPattern = dict[bytes, list[int]]


def find_shared_responses(responses: Responses, earlier: Responses) -> Mask:
    """Return a mask of `responses.item_scores` that is True for the cells that `earlier` holds."""
    is_shared = np.zeros(responses.item_scores.shape, dtype=bool)
    earlier_indexes = {code: index for index, code in enumerate(earlier.items)}
    columns = [index for index, code in enumerate(responses.items) if code in earlier_indexes]
    if not columns:
        return is_shared
    scores = responses.item_scores[:, columns].astype(np.int8)
    earlier_columns = [earlier_indexes[responses.items[index]] for index in columns]
    earlier_scores = earlier.item_scores[:, earlier_columns].astype(np.int8)
    id_pairs = _match_ids(responses, earlier)
    if not id_pairs or _compute_kappa(scores, earlier_scores, id_pairs) < MIN_KAPPA:
        id_pairs = []
    if pairs := max(_match_patterns(scores, earlier_scores), id_pairs, key=len):
        rows, earlier_rows = np.array(pairs).T
        is_shared[np.ix_(rows, columns)] = earlier_scores[earlier_rows] != NOT_TAKEN
    return is_shared & (responses.item_scores != NOT_TAKEN)


def remove_responses(responses: Responses, is_removed: Mask) -> Responses:
    """Set the masked cells to NOT_TAKEN, and drop the rows that this leaves empty."""
    scores = np.where(is_removed, NOT_TAKEN, responses.item_scores)
    is_retained = (scores != NOT_TAKEN).any(axis=1) | ~is_removed.any(axis=1)

    def select_rows(column: CategoricalColumn) -> CategoricalColumn:
        return drop_unused_labels(column.codes[is_retained], column.labels)

    hashes = responses.person_hashes
    return replace(
        responses,
        persons=list(compress(responses.persons, is_retained)),
        person_hashes=None if hashes is None else hashes[is_retained],
        item_scores=scores[is_retained],
        starts=None if responses.starts is None else responses.starts[is_retained],
        raw_answers={name: select_rows(column) for name, column in responses.raw_answers.items()},
        groupings={name: select_rows(column) for name, column in responses.groupings.items()},
    )


def _match_ids(responses: Responses, earlier: Responses) -> RowPairs:
    rows, earlier_rows = _index_unique_ids(responses), _index_unique_ids(earlier)
    return [(row, earlier_rows[person]) for person, row in rows.items() if person in earlier_rows]


def _index_unique_ids(responses: Responses) -> dict[int, int]:
    hashes = [] if responses.person_hashes is None else responses.person_hashes.tolist()
    counts = Counter(hashes)
    return {
        person: row
        for row, person in enumerate(hashes)
        if counts[person] == 1 and person != NO_PERSON_HASH
    }


def _compute_kappa(scores: Integers, earlier_scores: Integers, pairs: RowPairs) -> float:
    """Return Cohen's kappa over the cells that both rows of a pair have.

    Expected agreement comes from each item's score distribution.
    """
    rows, earlier_rows = np.array(pairs).T
    paired, earlier_paired = scores[rows], earlier_scores[earlier_rows]
    is_compared = (paired != NOT_TAKEN) & (earlier_paired != NOT_TAKEN)
    categories = range(max(int(scores.max()), int(earlier_scores.max()), 0) + 1)
    proportions = [
        np.array([(matrix == category).sum(axis=0) for category in categories])
        / np.maximum((matrix != NOT_TAKEN).sum(axis=0), 1)
        for matrix in (scores, earlier_scores)
    ]
    expected = is_compared.sum(axis=0) @ (1 - (proportions[0] * proportions[1]).sum(axis=0))
    disagreement_count = (is_compared & (paired != earlier_paired)).sum()
    return float(1 - disagreement_count / expected) if expected > 0 else 0.0


def _match_patterns(scores: Integers, earlier_scores: Integers) -> RowPairs:
    rows, earlier_rows = _index_patterns(scores), _index_patterns(earlier_scores)
    if not _has_significant_overlap(*sorted((rows, earlier_rows), key=len)):
        return []
    return [
        pair
        for pattern in rows.keys() & earlier_rows.keys()
        for pair in zip(rows[pattern], earlier_rows[pattern], strict=False)
    ]


def _index_patterns(scores: Integers) -> RowsByPattern:
    rows = defaultdict(list)
    for row in np.flatnonzero((scores != NOT_TAKEN).any(axis=1)).tolist():
        rows[scores[row].tobytes()].append(row)
    return dict(rows)


def _has_significant_overlap(smaller: RowsByPattern, larger: RowsByPattern) -> bool:
    """Return True if more of `smaller`'s patterns occur in `larger` than new persons' would.

    That probability is the Good-Turing coverage of `larger` at the pattern's raw score, which makes
    it independent of the groups' abilities. The p-value is the Chernoff bound of the binomial tail.
    """
    if not (match_count := len(smaller.keys() & larger.keys())):
        return False
    row_counts, repeat_counts = Counter[int](), Counter[int]()
    for pattern, rows in larger.items():
        stratum = sum(pattern)  # NOT_TAKEN is the byte 255, so test length counts too
        row_counts[stratum] += len(rows)
        repeat_counts[stratum] += len(rows) if len(rows) > 1 else 0
    expected = np.mean(
        [(repeat_counts[stratum] + 1) / (row_counts[stratum] + 2) for stratum in map(sum, smaller)]
    )
    observed = match_count / len(smaller)
    log_p_value = match_count * np.log(expected / observed)
    if observed < 1:
        log_p_value += (len(smaller) - match_count) * np.log((1 - expected) / (1 - observed))
    overlap = (observed - expected) / (1 - expected)
    return bool(overlap >= MIN_PATTERN_OVERLAP and log_p_value <= np.log(MAX_P_VALUE))
