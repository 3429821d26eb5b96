"""Remove names and ids from a file's answers, so that the answers can be stored."""

import hashlib
import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from btd_site.core.numerals import is_number
from itembank.formats.responses.answers import (
    ABSENT,
    REDACTED,
    RawResponses,
    match_key_case,
    relabel_codes,
)
from itembank.formats.responses.marks import detect_non_score_labels
from itembank.irt.rasch.dif import MAX_GROUPS
from itembank.irt.responses import NO_PERSON_HASH, CategoricalColumn


def anonymize_answers(
    answers: RawResponses, keyed_items: Collection[str], secret: bytes
) -> RawResponses:
    """Replace each person by a row label and a hash keyed with `secret`, and redact every other
    column that could identify persons. Scores and answers to `keyed_items` are not redacted.
    """
    keyed_columns = match_key_case(dict.fromkeys([*keyed_items, *answers.key]), answers.columns)
    columns = {
        name: _redact_column(column)
        if name not in keyed_columns and _is_identifying(column) and not _is_mostly_scores(column)
        else column
        for name, column in answers.columns.items()
    }
    hashes = [
        NO_PERSON_HASH if person == label else _hash_person(person, secret)
        for person, label in zip(answers.persons, answers.row_labels, strict=True)
    ]
    return replace(
        answers,
        persons=answers.row_labels,
        person_hashes=np.array(hashes, dtype=np.int64),
        columns=columns,
        groupings={
            name: column
            for name, column in answers.groupings.items()
            if not _is_identifying(column)
        },
        date_errors={
            name: error
            for name, error in answers.date_errors.items()
            if REDACTED not in columns[name].labels
        },
    )


def _hash_person(person: str, secret: bytes) -> int:
    """Ignores case, punctuation and leading zeros in `person`."""
    tokens = re.findall(r"\w+", unicodedata.normalize("NFKC", person).casefold())
    normalized = " ".join(word.lstrip("0") for word in tokens)
    digest = hashlib.blake2b(normalized.encode(), digest_size=8, key=secret).digest()
    return int.from_bytes(digest, signed=True)


def _is_identifying(column: CategoricalColumn) -> bool:
    """Return True if the values rarely repeat, or hold more texts than a DIF grouping may have.

    Values of one or two ASCII characters are choices or codes, and do not count.
    """
    values = [label for label in column.labels if len(label) > 2 or not label.isascii()]
    is_filled = np.array([label not in ("", ABSENT) for label in column.labels])
    is_mostly_distinct = bool(values) and 2 * len(values) >= is_filled[column.codes].sum()
    return bool(is_mostly_distinct or sum(not is_number(value) for value in values) > MAX_GROUPS)


def _is_mostly_scores(column: CategoricalColumn) -> bool:
    """One score is not enough: a spreadsheet's lookup of a missing name gives 0."""
    is_non_score = np.array(detect_non_score_labels(column))
    is_filled = np.array([label not in ("", ABSENT) for label in column.labels])
    score_count = (is_filled & ~is_non_score)[column.codes].sum()
    return bool(score_count >= (is_filled & is_non_score).sum())


def _redact_column(column: CategoricalColumn) -> CategoricalColumn:
    labels = [label if label in ("", ABSENT) else REDACTED for label in column.labels]
    return relabel_codes(column.codes, labels)
