"""Item fit and separation statistics (Wright & Masters, 1982, chapter 5)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from itembank.irt.base import Floats, Integers, Measures
from itembank.irt.rasch.calibration import RaschCalibration
from itembank.irt.rasch.model import Rasch, compute_logistic
from itembank.irt.rasch.sufficient_statistics import group_cases, pack_scores

CURVE_POINTS = 8
PERSONS_PER_POINT = 10


@dataclass(frozen=True)
class MeanSquare:
    value: Annotated[float, "value"]
    z: Annotated[float, "z"]


@dataclass(frozen=True)
class CurvePoint:
    ability: Annotated[float, "ability"]
    person_count: Annotated[int, "persons"]
    observed: Annotated[float, "observed"]
    expected: Annotated[float, "expected"]


@dataclass(frozen=True)
class Separation:
    reliability: Annotated[float, "reliability"]
    ratio: Annotated[float, "ratio"]  # the true SD, in standard errors


class PersonMeasures:
    """Abilities estimated from the calibrated items. Arrays have shape (cases,)."""

    def __init__(self, item_scores: Integers, calibration: RaschCalibration) -> None:
        has_estimate = calibration.has_estimate
        scores = item_scores if has_estimate.all() else item_scores[:, has_estimate]
        difficulties = calibration.difficulties[has_estimate]
        self.cases = cases = group_cases(pack_scores(scores))
        self.has_measure = cases.lengths > 0
        representatives = np.empty(len(cases.counts), dtype=np.intp)
        representatives[cases.case_indexes] = np.arange(len(scores))
        measures = Rasch(difficulties).estimate_abilities(scores[representatives[self.has_measure]])
        self.abilities, self.standard_errors = np.zeros((2, len(cases.counts)))
        self.abilities[self.has_measure] = measures.abilities
        self.standard_errors[self.has_measure] = measures.standard_errors
        self.is_non_extreme = (cases.scores > 0) & (cases.scores < cases.lengths)
        self._sums = [np.einsum("ci,i->c", cases.taken, difficulties**power) for power in (1, 2)]

    def compute_separation(self) -> Separation | None:
        arrays = self.abilities, self.standard_errors, self.cases.counts
        return compute_separation(*(array[self.is_non_extreme] for array in arrays))

    def get_measures(self) -> Measures:
        """Return an entry for each person who has a measure."""
        cases = self.cases.case_indexes[self.has_measure[self.cases.case_indexes]]
        extremes = np.where(self.is_non_extreme, 0, np.where(self.cases.scores > 0, 1, -1))
        return Measures(self.abilities[cases], self.standard_errors[cases], extremes[cases])

    def estimate_rest_abilities(
        self, cases: Integers, correct: Integers | int, difficulty: float
    ) -> Floats:
        """Return PROX abilities of `cases` without one item, or NaN if there is no other item.

        `correct` is that item's score. If its `difficulty` is NaN, the totals already exclude it.
        """
        is_counted = int(not np.isnan(difficulty))
        lengths = self.cases.lengths[cases] - is_counted
        scores = np.clip(self.cases.scores[cases] - is_counted * correct, 0, lengths)
        divisor = np.where(lengths > 0, lengths, np.nan)
        mean, square = (
            (sums[cases] - (difficulty**power if is_counted else 0)) / divisor
            for power, sums in enumerate(self._sums, 1)
        )
        log_odds = np.log((scores + 0.5) / (lengths - scores + 0.5))
        return mean + np.sqrt(1 + np.maximum(square - mean**2, 0) / 2.9) * log_odds


class ItemStatistics:
    """One item's correct and incorrect counts, by case, and the statistics that follow."""

    def __init__(self, persons: PersonMeasures, scores: Integers, difficulty: float) -> None:
        self.persons, self.difficulty = persons, difficulty
        size = len(persons.abilities)
        # Three bins per case: not taken, incorrect, correct.
        bins = np.bincount(persons.cases.case_indexes * 3 + (scores + 1), minlength=3 * size)
        incorrect, correct = bins[1::3], bins[2::3]
        self.correct_total = int(correct.sum())
        self.respondent_count = self.correct_total + int(incorrect.sum())
        self.cases = ((incorrect + correct > 0) & persons.has_measure).nonzero()[0]
        self.incorrect_counts, self.correct_counts = incorrect[self.cases], correct[self.cases]
        self.abilities = persons.abilities[self.cases]

    def compute_mean_squares(self) -> tuple[MeanSquare, MeanSquare] | tuple[None, None]:
        """Return infit and outfit, excluding zero and perfect scores."""
        non_extreme = self.persons.is_non_extreme[self.cases]
        if np.isnan(self.difficulty) or not non_extreme.any():
            return None, None
        correct, incorrect = self.correct_counts[non_extreme], self.incorrect_counts[non_extreme]
        counts, odds = correct + incorrect, np.exp(self.abilities[non_extreme] - self.difficulty)
        p, q = odds / (1 + odds), 1 / (1 + odds)
        variances = p * q
        information, person_count = counts @ variances, counts.sum()
        infit = (correct @ q**2 + incorrect @ p**2) / information
        outfit = (correct @ (1 / odds) + incorrect @ odds) / person_count
        excess = (p - q) ** 2  # a residual's fourth moment is variance × (excess + variance)
        return (
            _standardize_mean_square(infit, np.sqrt(counts @ (variances * excess)) / information),
            _standardize_mean_square(outfit, np.sqrt(counts @ (excess / variances)) / person_count),
        )

    def compute_point_measure(self) -> float | None:
        return self._compute_correlation(self.abilities, self.abilities)

    def compute_rest_z(self) -> float:
        """Return the z statistic of the correlation between item score and rest ability."""
        if_correct, if_incorrect = (
            self.persons.estimate_rest_abilities(self.cases, correct, self.difficulty)
            for correct in (1, 0)
        )
        correlation = self._compute_correlation(if_correct, if_incorrect) or 0.0
        return correlation * float(np.sqrt(self.respondent_count))

    def compute_empirical_curve(self) -> list[CurvePoint]:
        """Return proportions correct in ability bins of about equal size."""
        non_extreme = self.persons.is_non_extreme[self.cases].nonzero()[0]
        if np.isnan(self.difficulty) or not len(non_extreme):
            return []
        order = non_extreme[self.abilities[non_extreme].argsort()]
        abilities, correct = self.abilities[order], self.correct_counts[order]
        counts = correct + self.incorrect_counts[order]
        point_count = np.clip(counts.sum() // PERSONS_PER_POINT, 2, CURVE_POINTS)
        bins = ((counts.cumsum() - counts / 2) * point_count / counts.sum()).astype(int)
        expected = counts * compute_logistic(abilities - self.difficulty)
        sums = (np.bincount(bins, part) for part in (counts * abilities, counts, correct, expected))
        return [
            CurvePoint(float(ability / n), int(n), float(observed / n), float(predicted / n))
            for ability, n, observed, predicted in zip(*sums, strict=True)
            if n
        ]

    def _compute_correlation(self, if_correct: Floats, if_incorrect: Floats) -> float | None:
        usable = ~np.isnan(if_correct)
        correct, incorrect = self.correct_counts[usable], self.incorrect_counts[usable]
        if_correct, if_incorrect = if_correct[usable], if_incorrect[usable]
        correct_total, incorrect_total = int(correct.sum()), int(incorrect.sum())
        if not correct_total or not incorrect_total:
            return None
        total = correct_total + incorrect_total
        mean = (correct @ if_correct + incorrect @ if_incorrect) / total
        squares = correct @ (if_correct - mean) ** 2 + incorrect @ (if_incorrect - mean) ** 2
        if (variance := squares / total) < 1e-12:
            return None
        difference = correct @ if_correct / correct_total - mean
        return float(difference * np.sqrt(correct_total / incorrect_total / variance))


def compute_separation(estimates: Floats, errors: Floats, counts: Floats) -> Separation | None:
    if counts.sum() < 2:
        return None
    deviations = estimates - np.average(estimates, weights=counts)
    error_variance = np.average(errors**2, weights=counts)
    true_variance = max(np.average(deviations**2, weights=counts) - error_variance, 0.0)
    reliability = true_variance / (true_variance + error_variance)
    return Separation(float(reliability), float(np.sqrt(true_variance / error_variance)))


def _standardize_mean_square(mean_square: float, sd: float) -> MeanSquare:
    """Apply the Wilson–Hilferty cube-root transformation."""
    z = (np.cbrt(mean_square) - 1) * 3 / sd + sd / 3 if sd > 1e-6 else 0.0
    return MeanSquare(float(mean_square), float(z))
