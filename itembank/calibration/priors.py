"""Priors and anchors from a bank's difficulties."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from itembank.formats.responses.answers import match_key_case
from itembank.irt.rasch.calibration import ItemPriors
from itembank.records import ItemRecord, Provenance

# Standard errors in logits. The first two are for a difficulty that has none.
GUESSED_ERROR = 1.0
DEFAULT_ERROR = 0.3
MIN_ERROR = 0.01


class PriorMode(StrEnum):
    """How a calibration uses the bank's difficulties."""

    REFINE = "refine"
    ANCHOR = "anchor"
    REESTIMATE = "afresh"


def build_item_priors(bank: Sequence[ItemRecord], items: Sequence[str], anchor: bool) -> ItemPriors:
    """Return priors for the codes in `items`. `anchor` fixes all but guessed difficulties."""
    priors = ItemPriors.build_empty(len(items))
    indexes = {code: index for index, code in enumerate(items)}
    indexes = match_key_case(indexes, [record.code for record in bank])
    for record in bank:
        if record.difficulty is None or (index := indexes.get(record.code)) is None:
            continue
        is_guessed = record.provenance is Provenance.GUESSED
        priors.difficulties[index] = record.difficulty
        priors.is_anchored[index] = anchor and not is_guessed
        default_error = GUESSED_ERROR if is_guessed else np.nan if anchor else DEFAULT_ERROR
        error = record.standard_error
        priors.standard_errors[index] = max(error, MIN_ERROR) if error else default_error
    return priors
