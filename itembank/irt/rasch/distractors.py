"""Distractor analysis, and detection of a probable wrong key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from itembank.irt.base import Integers
from itembank.irt.rasch.item_fit import PersonMeasures
from itembank.irt.responses import CategoricalColumn

MAX_CHOICES = 10
ALTERNATIVE_KEY_Z = 2.25
MAJORITY_ANSWER_Z = 1.0  # enough for an answer that is given three times as often as the key
MIN_PERSONS = 4
MIN_PROPORTION = 0.05


@dataclass(frozen=True)
class ChoiceStatistics:
    answer: Annotated[str, "answer"]  # empty for a skip
    is_correct: Annotated[bool, "right"]
    person_count: Annotated[int, "persons"]
    proportion: Annotated[float, "share"]
    mean_ability: Annotated[float, "ability"]  # on the other items
    standard_error: Annotated[float, "error"]
    z: Annotated[float, "z"]  # of that mean, against other respondents'


def analyse_choices(
    persons: PersonMeasures, answers: CategoricalColumn, scores: Integers, difficulty: float
) -> list[ChoiceStatistics]:
    """Return statistics for the MAX_CHOICES most frequent `answers`, correct ones first."""
    respondents = (scores >= 0).nonzero()[0]
    cases = persons.cases.case_indexes[respondents]
    abilities = persons.estimate_rest_abilities(cases, scores[respondents], difficulty)
    respondents, abilities = respondents[~np.isnan(abilities)], abilities[~np.isnan(abilities)]
    if not len(respondents):
        return []
    codes = answers.codes[respondents]
    counts, correct_counts = np.bincount(codes), np.bincount(codes, scores[respondents])
    means = np.bincount(codes, abilities) / np.maximum(counts, 1)
    errors = abilities.std() * np.sqrt(1 / np.maximum(counts, 1) - 1 / len(respondents))
    z = (means - abilities.mean()) / np.where(errors > 1e-9, errors, np.inf)
    return [
        ChoiceStatistics(
            answer=answers.labels[int(code)],
            is_correct=bool(correct_counts[code]),
            person_count=int(counts[code]),
            proportion=float(counts[code] / len(respondents)),
            mean_ability=float(means[code]),
            standard_error=float(abilities.std() / np.sqrt(counts[code])),
            z=float(z[code]),
        )
        for code in np.lexsort((-counts, correct_counts == 0))[:MAX_CHOICES]
        if counts[code]
    ]


def find_alternative_key(choices: Sequence[ChoiceStatistics]) -> ChoiceStatistics | None:
    """Return a distractor that abler persons prefer, or the majority's if none chose the key."""
    keyed = [choice for choice in choices if choice.is_correct]
    if keyed:
        counts = [key.person_count for key in keyed]
        min_ability = float(np.average([key.mean_ability for key in keyed], weights=counts))
        majority = max(3 * sum(key.proportion for key in keyed), 0.5)
        majority_z = MAJORITY_ANSWER_Z
    else:
        min_ability = majority_z = -np.inf
        majority = (1 - sum(choice.proportion for choice in choices if not choice.answer)) / 2
    candidates = [
        choice
        for choice in choices
        if choice.answer
        and not choice.is_correct
        and choice.person_count >= MIN_PERSONS
        and choice.proportion >= MIN_PROPORTION
        and choice.mean_ability > min_ability
        and choice.z > (majority_z if choice.proportion > majority else ALTERNATIVE_KEY_Z)
    ]
    return max(candidates, key=lambda choice: choice.z, default=None)
