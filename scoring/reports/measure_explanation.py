"""The details of one measure: variable map, item scores, fit and table-method estimate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _

from btd_site.core.charts.axis import Color
from btd_site.core.charts.variable_map import MarkerSeries, MeasureMarker, VariableMap
from design.models import Booklet
from itembank.formats.keys import join_parts
from itembank.irt.base import Estimator, ResponseModel
from scoring.analysis.flags import Measure, ScoreFlag, compute_return_fit, compute_score_flags
from scoring.analysis.mark_scheme import CANNOT_DO
from scoring.analysis.observations import Observation, estimate_measures
from scoring.analysis.person_fit import PersonFit
from scoring.analysis.table_method import TableMethodEstimate, estimate_by_table
from scoring.services.mark_schemes import get_mark_scheme


@dataclass(frozen=True)
class MeasureExplanation:
    """`ability` and `standard_error` are in logits."""

    observation: Observation
    ability: float
    standard_error: float
    extreme: int
    estimator: str
    is_provisional: bool
    nearest_position: int  # of the item whose location is closest to `ability`
    map: VariableMap
    flags: Sequence[ScoreFlag]
    fit: PersonFit | None
    table: TableMethodEstimate | None
    model: ResponseModel
    wrong_answers: Sequence[tuple[int, str, str]]  # position, answer, key

    @property
    def marks(self) -> list[tuple[int, int, int, bool]]:
        """Per item: position, score, maximum score, and whether the response is unexpected."""
        responses = self.fit.unexpected_responses if self.fit else ()
        unexpected = {response.position for response in responses}
        observation, max_scores = self.observation, self.model.max_scores.tolist()
        marks = zip(observation.attempted_positions, observation.item_scores or (), strict=False)
        return [
            (position, mark, max_scores[position - 1], position in unexpected)
            for position, mark in marks
        ]


def explain_measure(
    booklet: Booklet,
    observation: Observation,
    estimator: Estimator = Estimator.ML,
    flags: Sequence[ScoreFlag] | None = None,
) -> MeasureExplanation:
    """Pass a saved return's `flags`, which also reflect the pupil's earlier measures."""
    scheme, scale, model = get_mark_scheme(booklet), booklet.bank.scale, booklet.edition.model
    measures = estimate_measures(model, [observation], estimator)
    estimate = Measure(float(measures.abilities[0]), float(measures.standard_errors[0]))
    item_scores, answers = observation.item_scores or (), observation.answers or ()
    responses = zip(observation.attempted_positions, item_scores, answers, strict=False)
    return MeasureExplanation(
        observation,
        estimate.ability,
        estimate.standard_error,
        int(measures.extremes[0]),
        estimator.value,
        booklet.edition.provisional,
        int(np.abs(model.locations - estimate.ability).argmin()) + 1,
        _build_map(booklet, observation, estimate),
        compute_score_flags(scheme, observation, estimate, scale) if flags is None else flags,
        compute_return_fit(scheme, observation, estimate.ability),
        None
        if observation.positions or not model.supports_uniform_design
        else estimate_by_table(scheme.difficulties[observation.item_indices], observation.score),
        model,
        [
            (position, answer, join_parts(scheme.items[position - 1].answers))
            for position, mark, answer in responses
            if answer and not mark and answer.casefold() not in CANNOT_DO
        ],
    )


def _build_map(booklet: Booklet, observation: Observation, estimate: Measure) -> VariableMap:
    scale, ability, error = booklet.bank.scale, estimate.ability, estimate.standard_error
    locations = scale.to_position(booklet.edition.model.locations)
    numbers = np.arange(1, len(locations) + 1)
    is_tried = np.isin(numbers, observation.attempted_positions)
    groups = [(is_tried, _("Items tried"), Color.MAIN)]
    if observation.item_scores:
        is_zero = np.zeros(len(locations), dtype=bool)
        is_zero[observation.item_indices] = np.array(observation.item_scores) == 0
        names = _("Right"), _("Wrong")
        if booklet.model_type.is_polytomous:
            names = _("Some marks"), _("No marks")
        groups = [(is_tried & ~is_zero, names[0], Color.MAIN), (is_zero, names[1], Color.WARNING)]
    if not observation.positions:
        groups.append((~is_tried, _("The rest of the booklet"), Color.MUTED))
    series = [
        MarkerSeries(locations[mask], name, color, list(map(_("Item {}").format, numbers[mask])))
        for mask, name, color in groups
    ]
    label = f"{scale.format_position(ability)} ± {scale.format_distance(error)}"
    pointer = MeasureMarker(scale.to_position(ability), scale.to_distance(error), label)
    description = _("The pupil above the ruler, and the booklet's items below")
    return VariableMap(description, scale.unit.plural, series, pointer=pointer)
