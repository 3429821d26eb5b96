"""Differential item functioning, by Mantel and Haenszel's method, in the ETS classes."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from itembank.irt.base import Integers
from itembank.irt.rasch.item_fit import PersonMeasures
from itembank.irt.rasch.sufficient_statistics import group_cases, pack_scores
from itembank.irt.responses import AdministrationDesign, CategoricalColumn, Responses

MAX_GROUPS = 20
STRATUM_WIDTH = 0.25  # logits
DELTA_PER_LOG_ODDS = -2.35


@dataclass(frozen=True)
class Dif:
    item: Annotated[int, "item"]
    reference: Annotated[str, "reference"]
    focal: Annotated[str, "focal"]
    # Above 1 favours the reference group. None for 0 or infinity.
    odds_ratio: Annotated[float | None, "odds_ratio"]
    delta: Annotated[float | None, "delta"]
    favours_reference: Annotated[bool, "favours_reference"]
    chi_square: Annotated[float, "chi_square"]  # with the continuity correction
    p_value: Annotated[float, "p_value"]
    ets_class: Annotated[str, "ets_class"]  # A negligible, B moderate, C large


def assign_strata(responses: Responses, persons: PersonMeasures) -> Integers:
    """Return each person's stratum: by booklet and score or, if those are sparse, by ability."""
    if responses.design is AdministrationDesign.FIXED:
        cases = group_cases(pack_scores(responses.item_scores))
        is_single_booklet = (cases.lengths[cases.lengths > 0] == len(responses.items)).all()
        if is_single_booklet or 3 * len(cases.counts) <= len(cases.case_indexes):
            return cases.case_indexes
    strata = np.unique(persons.abilities // STRATUM_WIDTH, return_inverse=True)[1]
    return strata[persons.cases.case_indexes]


def compute_mantel_haenszel(
    item_scores: Integers,
    strata: Integers,
    grouping: CategoricalColumn,
    reference: str | None = None,
) -> list[Dif]:
    """Compare each group with `reference` (default: the largest group) on each item."""
    sizes = np.bincount(grouping.codes, minlength=len(grouping.labels))
    groups = [code for code in np.argsort(-sizes, kind="stable").tolist() if grouping.labels[code]]
    if not 2 <= len(groups) <= MAX_GROUPS:
        return []
    reference_code = groups[0] if reference is None else grouping.labels.index(reference)
    focal_codes = [code for code in groups if code != reference_code]
    shape = (len(sizes), int(strata.max()) + 1, 3)  # last axis: not taken, 0, 1
    cells = (grouping.codes.astype(np.intp) * shape[1] + strata) * 3 + 1
    results = []
    for item, scores in enumerate(np.ascontiguousarray(item_scores.T)):
        tables = np.bincount(cells + scores, minlength=math.prod(shape)).reshape(shape)[..., 1:]
        for focal in focal_codes:
            names = (grouping.labels[reference_code], grouping.labels[focal])
            if dif := _compare_groups(item, names, tables[reference_code], tables[focal]):
                results.append(dif)
    return results


def _compare_groups(
    item: int, names: tuple[str, str], reference: Integers, focal: Integers
) -> Dif | None:
    """Return DIF from (incorrect, correct) counts by stratum, or None if their variance is 0."""
    has_both = reference.any(axis=1) & focal.any(axis=1)
    (b, a), (d, c) = (reference[has_both].T.astype(float), focal[has_both].T.astype(float))
    n = a + b + c + d
    variance = ((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))).sum()
    if not variance:
        return None
    r, s = a * d / n, b * c / n
    residual = r.sum() - s.sum()  # the reference group's observed minus expected correct count
    chi_square = float((abs(residual) - 0.5 * (abs(residual) >= 0.5)) ** 2 / variance)
    p_value = math.erfc(math.sqrt(chi_square / 2))
    odds_ratio = delta = None
    ets_class = "A" if p_value >= 0.05 else "B"
    if r.sum() and s.sum():
        odds_ratio = float(r.sum() / s.sum())
        delta = DELTA_PER_LOG_ODDS * math.log(odds_ratio)
        # Robins, Breslow and Greenland's variance of the log odds ratio
        weights = (a + d) / n / r.sum() + (b + c) / n / s.sum()
        error = abs(DELTA_PER_LOG_ODDS) * math.sqrt(weights @ (r / r.sum() + s / s.sum()) / 2)
        if abs(delta) < 1:
            ets_class = "A"
        elif ets_class == "B" and abs(delta) >= 1.5 and abs(delta) - 1 > 1.645 * error:
            ets_class = "C"
    elif p_value < 0.001:
        ets_class = "C"
    return Dif(item, *names, odds_ratio, delta, bool(residual > 0), chi_square, p_value, ets_class)
