"""Flags on a measure that may be unreliable, each with advice for the teacher."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from itembank.irt.scale import Scale
from scoring.analysis.mark_scheme import MarkScheme
from scoring.analysis.observations import Observation
from scoring.analysis.person_fit import PersonFit, compute_person_fit

MIN_ITEM_PROPORTION = 2 / 3  # of the stopping rule's item count
MAX_ADAPTIVE_SEM = 1.0  # logits; an adaptive test above this ended too early
JUMP_Z = 3.0  # standard errors of the difference
JUMP_LOGITS = 2.0  # a smaller change is plausible growth


@dataclass(frozen=True)
class ScoreFlag:
    kind: str
    label: str
    advice: str


@dataclass(frozen=True)
class Measure:
    ability: float
    standard_error: float


def compute_return_fit(
    scheme: MarkScheme, observation: Observation, ability: float
) -> PersonFit | None:
    scores = observation.item_scores
    if scores is None or _is_extreme(scheme, observation):
        return None
    model = scheme.model.select_items(observation.item_indices)
    return compute_person_fit(model, scores, ability, observation.attempted_positions)


def compute_score_flags(
    scheme: MarkScheme,
    observation: Observation,
    measure: Measure,
    scale: Scale,
    previous: Measure | None = None,
    recheck: Sequence[int] = (),
) -> list[ScoreFlag]:
    flags = (
        _check_corrected_key(recheck),
        _check_extreme_score(scheme, observation),
        _check_early_stop(observation, measure)
        if observation.positions
        else _check_item_count(scheme, observation),
        _check_guessing(scheme, observation),
        _check_jump(measure, previous, scale),
        _check_fit(compute_return_fit(scheme, observation, measure.ability)),
    )
    return [flag for flag in flags if flag]


def suggest_next_step(easiest: int, hardest: int, is_perfect: bool, item_count: int) -> str:
    """Return advice on which items to try after a zero or perfect score."""
    if is_perfect and hardest < item_count:
        return _("continue from item {}").format(hardest + 1)
    if not is_perfect and easiest > 1:
        return _("continue from item {}, working backwards").format(easiest - 1)
    return _("use a harder booklet") if is_perfect else _("use an easier booklet")


def _check_corrected_key(recheck: Sequence[int]) -> ScoreFlag | None:
    if not recheck:
        return None
    advice = _(
        "The key was corrected after this sheet was marked by hand. Mark these items again: {}. "
        "Then correct the return, or confirm it."
    )
    return ScoreFlag("recheck", _("Mark again"), advice.format(format_truncated_list(recheck)))


def _is_extreme(scheme: MarkScheme, observation: Observation) -> bool:
    return observation.score in (0, scheme.model.max_scores[observation.item_indices].sum())


def _check_extreme_score(scheme: MarkScheme, observation: Observation) -> ScoreFlag | None:
    if not _is_extreme(scheme, observation):
        return None
    is_perfect = observation.score > 0
    step = suggest_next_step(observation.easiest, observation.hardest, is_perfect, len(scheme))
    if observation.positions:
        step = _("set harder questions") if is_perfect else _("set easier questions")
    if is_perfect:
        advice = _("Every item was right, so the pupil may stand higher. To find out, {}.")
        return ScoreFlag("extreme", _("Perfect score"), advice.format(step))
    advice = _("No item was right, so the pupil may stand lower. To find out, {}.")
    return ScoreFlag("extreme", _("Zero score"), advice.format(step))


def _check_item_count(scheme: MarkScheme, observation: Observation) -> ScoreFlag | None:
    expected = scheme.rule.item_count if scheme.rule else len(scheme)
    if (item_count := observation.item_count) >= MIN_ITEM_PROPORTION * expected:
        return None
    advice = _(
        "The pupil tried {count} of the {expected} items asked for, so the measure is rough. Check "
        "the two ends, or have the pupil try {more} more next to them."
    ).format(count=item_count, expected=expected, more=expected - item_count)
    return ScoreFlag("few", _("Few items"), advice)


def _check_early_stop(observation: Observation, measure: Measure) -> ScoreFlag | None:
    if measure.standard_error <= MAX_ADAPTIVE_SEM:
        return None
    advice = _(
        "The adaptive test ended after {count} items, so the measure is rough. If the pupil ran "
        "out of time, reopen their test."
    )
    return ScoreFlag("few", _("Few items"), advice.format(count=observation.item_count))


def _check_guessing(scheme: MarkScheme, observation: Observation) -> ScoreFlag | None:
    probabilities = scheme.guessing_probabilities[observation.item_indices]
    mean, sd = float(probabilities.sum()), math.sqrt(probabilities @ (1 - probabilities))
    if not 0 < observation.score < observation.item_count or observation.score > mean + sd:
        return None
    advice = _(
        "Blind guessing would get about {count} of these right, so the measure may be too high. "
        "Have the pupil try easier items, and cross those that they cannot do."
    )
    return ScoreFlag("guessing", _("Could be guessing"), advice.format(count=max(round(mean), 1)))


def _check_jump(measure: Measure, previous: Measure | None, scale: Scale) -> ScoreFlag | None:
    if previous is None:
        return None
    error = math.hypot(measure.standard_error, previous.standard_error)
    if abs(measure.ability - previous.ability) <= max(JUMP_Z * error, JUMP_LOGITS):
        return None
    advice = _(
        "The pupil's last measure was {last} ± {error}, a long way from this one. Check the "
        "numbers against the sheet, and that it is this pupil's."
    )
    last = scale.format_position(previous.ability)
    sem = scale.format_distance(previous.standard_error)
    return ScoreFlag("jump", _("Big jump"), advice.format(last=last, error=sem))


def _check_fit(fit: PersonFit | None) -> ScoreFlag | None:
    if not (fit and fit.is_misfit):
        return None
    advice = _(
        "Easy items were missed and hard ones were right, more than chance explains. Check the "
        "marks, then ask the pupil about these items: {}."
    ).format(format_truncated_list(response.position for response in fit.unexpected_responses))
    return ScoreFlag("misfit", _("Odd pattern"), advice)
