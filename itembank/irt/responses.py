"""Responses that are ready to calibrate, whether they came from a file or from stored returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

from itembank.irt.base import Integers

NO_PERSON_HASH = 0  # in `person_hashes`, for a row without an id


class AdministrationDesign(StrEnum):
    FIXED = "fixed"
    SELF_TAILORED = "self-tailored"
    ADAPTIVE = "adaptive"


@dataclass(frozen=True)
class CategoricalColumn:
    """Person p has the text `labels[codes[p]]`. A blank's label is empty."""

    labels: Sequence[str]
    codes: Integers


Columns = Mapping[str, CategoricalColumn]


@dataclass(frozen=True)
class Responses:
    persons: Annotated[Sequence[str], "persons"]
    items: Annotated[Sequence[str], "items"]
    item_scores: Annotated[Integers, "item_scores"]  # (persons, items): 1, 0 or NOT_TAKEN
    design: Annotated[AdministrationDesign, "design"] = AdministrationDesign.FIXED
    starts: Annotated[Integers | None, "starts"] = None  # see `calibrate_rasch`
    # `raw_answers` is by item code, where known, and `groupings` by column name, such as gender.
    raw_answers: Annotated[Columns, "raw_answers"] = field(default_factory=dict)
    groupings: Annotated[Columns, "groupings"] = field(default_factory=dict)
    messages: Annotated[Sequence[str], "messages"] = ()  # the parser's exclusions and assumptions
    person_hashes: Annotated[Integers | None, "person_hashes"] = None  # of anonymized ids, keyed
