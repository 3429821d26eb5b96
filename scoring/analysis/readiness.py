"""Predictions from a measure: item readiness zones and the expected score."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from itembank.irt.base import Floats, Integers, Measures, ResponseModel
from scoring.analysis.bands import Z_95, compute_confidence_intervals

MASTERY_PROBABILITY = 0.75  # five brytes above an item
READY_PROBABILITY = 0.25  # five brytes below it
ASYMPTOTE_LOGITS = 30.0  # beyond every item by this much, the expected score is at its limit


class ReadinessZone(IntEnum):
    CAN_DO = 0
    READY = 1
    AHEAD = 2


@dataclass(frozen=True)
class ScorePredictions:
    """Scores on a whole booklet, one entry for each pupil, with a 95% range."""

    scores: Floats
    lower_bounds: Floats
    upper_bounds: Floats
    max_score: int


def compute_success_probabilities(model: ResponseModel, abilities: ArrayLike) -> Floats:
    """Return expected score / maximum score, of shape (abilities, items)."""
    return model.compute_expected_scores(abilities) / model.max_scores


def classify_zones(probabilities: Floats) -> Integers:
    return (probabilities < MASTERY_PROBABILITY).astype(int) + (probabilities < READY_PROBABILITY)


def predict_scores(model: ResponseModel, measures: Measures) -> ScorePredictions:
    """Return expected totals, whose ranges combine measurement error and response variance."""
    limits = model.locations.min() - ASYMPTOTE_LOGITS, model.locations.max() + ASYMPTOTE_LOGITS

    def compute_total(abilities: Floats) -> Floats:
        return model.compute_expected_scores(abilities.clip(*limits)).sum(axis=1)

    abilities, step = measures.abilities.clip(*limits), 0.01
    scores = compute_total(abilities)
    # A score's SD is its slope over √information: exactly so for Rasch items.
    slopes = (compute_total(abilities + step) - compute_total(abilities - step)) / (2 * step)
    margins = Z_95 * slopes / np.sqrt(model.compute_information(abilities).sum(axis=1) + 1e-12)
    intervals, max_score = compute_confidence_intervals(measures), int(model.max_scores.sum())
    lower = scores - np.hypot(scores - compute_total(intervals.lower_bounds), margins)
    upper = scores + np.hypot(compute_total(intervals.upper_bounds) - scores, margins)
    return ScorePredictions(
        scores, lower.round().clip(0, max_score), upper.round().clip(0, max_score), max_score
    )
