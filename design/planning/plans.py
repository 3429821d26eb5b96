"""From a target and a precision to a design T(H, W, L), fixed or self-tailored."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.planning import uniform
from design.planning.information_plans import select_items_greedily
from design.planning.objectives import Objective
from design.planning.search import find_first_true, minimize_scalar
from design.planning.stopping import StoppingRule, compute_segment_sems
from design.planning.target import Shape, Target, validate_range
from itembank.irt.base import Floats, ResponseModel, compute_standard_errors
from itembank.irt.rasch.model import Rasch
from itembank.irt.scale import Scale

MIN_LENGTH = 3
MAX_LENGTH = 1000
MIN_SEM, MAX_SEM = 0.01, 10.0  # logits
MIN_ERROR_COEFFICIENT = 4  # a Rasch item's information is at most 1/4
DEFAULT_SEGMENT_COEFFICIENT = 6  # below this, the booklet length increases steeply
_TARGET_GRID = np.linspace(-1, 1, 5)  # the target, from edge to edge


@dataclass(frozen=True)
class Plan:
    target: Target
    width: float
    length: int
    sem: float  # the maximum over the target; the root mean square for a fixed, normal one
    rule: StoppingRule | None = None  # None for a fixed test
    is_tailoring_declined: bool = False
    selected_items: ResponseModel | None = field(default=None, compare=False)  # None if uniform
    pass_mark: float | None = None  # if set, `compute_sem` evaluates it instead of the target

    @property
    def height(self) -> float:
        return self.target.mean

    @property
    def difficulties(self) -> Floats:
        if self.selected_items:
            return self.selected_items.locations
        return uniform.compute_uniform_difficulties(self.height, self.width, self.length)

    @property
    def is_uniform(self) -> bool:
        """True for a design T(H, W, L); False if bank items were selected by information."""
        return self.selected_items is None

    @property
    def model(self) -> ResponseModel:
        return self.selected_items or Rasch(self.difficulties)

    @property
    def objective(self) -> Objective:
        if self.pass_mark is not None:
            return Objective.from_pass_mark(self.pass_mark)
        shape = Shape.INTERVAL if self.rule else self.target.shape
        return Objective.from_target(replace(self.target, shape=shape))

    @property
    def administered_count(self) -> int:
        return self.rule.item_count if self.rule else self.length

    @property
    def error_coefficient(self) -> float:
        return self.sem**2 * self.administered_count

    @property
    def least_observable_difference(self) -> float:
        return self.sem**2

    @property
    def least_significant_difference(self) -> float:
        return 2 * math.sqrt(2) * self.sem

    @property
    def notes(self) -> list[str]:
        declined = _(
            "A fixed test serves this target better: there is nothing to gain by "
            "tailoring. This design is a fixed test, and everyone works all of it."
        )
        imprecise = _(
            "This test will tell these pupils apart only roughly: its error is not well below "
            "their spread. It still shows where the class stands. A longer test would do better."
        )
        notes = (declined, self.is_tailoring_declined), (imprecise, self.sem > self.target.sd / 2)
        return [note for note, applies in notes if applies]

    def to_dict(self, scale: Scale) -> dict[str, object]:
        """Return the JSON object that the command and the API output, in the unit of `scale`."""
        return {
            "unit": scale.unit,
            "height": scale.to_position(self.height),
            "width": scale.to_distance(self.width),
            "length": self.length,
            "sem": scale.to_distance(self.sem),
            "error_coefficient": self.error_coefficient,
            "lod": scale.to_distance(self.least_observable_difference),
            "lsd": scale.to_distance(self.least_significant_difference),
            "segment": self.rule and self.rule.item_count,
            "crosses": self.rule and self.rule.cross_count,
            "difficulties": scale.to_position(self.difficulties).tolist(),
        }

    def compute_sem_curve(self, model: ResponseModel, abilities: Floats) -> Floats:
        """Return the SEM at `abilities` under `rule`. The items of `model` must be ascending."""
        if self.rule:
            return compute_segment_sems(model.locations, self.rule, abilities)
        return compute_standard_errors(model, abilities)

    def compute_sem(self, model: ResponseModel) -> float:
        """Return the SEM of `model` at `pass_mark` if it is set, otherwise as `sem` is defined."""
        objective = self.objective
        sems, weights = self.compute_sem_curve(model, objective.abilities), objective.weights
        return float(sems.max()) if weights is None else math.sqrt(weights @ sems**2)


@dataclass(frozen=True)
class Precision:
    """Give `sem` or `length`. With `segment`, each pupil works about that many of the items."""

    sem: float | None = None
    length: int | None = None
    segment: int | None = None
    bank: ResponseModel | None = None  # unused if its model supports uniform design

    def __post_init__(self) -> None:
        if (self.sem is None) == (self.length is None):
            message = _("Give either the SEM or the length.")
            raise InputError(message, "sem", code="invalid_precision")

    def build_plan(self, target: Target) -> Plan:
        return build_plan(target, self.sem, self.length, self.segment, self.bank)


def build_plan(
    target: Target,
    sem: float | None = None,
    length: int | None = None,
    segment: int | None = None,
    bank: ResponseModel | None = None,
) -> Plan:
    if sem is not None:
        validate_range("sem", _("The SEM"), sem, target.scale, (MIN_SEM, MAX_SEM))
    for name, item_count in (("length", length), ("segment", segment)):
        if item_count is not None and not MIN_LENGTH <= item_count <= MAX_LENGTH:
            message = _("The {field} must be from {low} to {high} items; got {count}.")
            message = message.format(field=name, low=MIN_LENGTH, high=MAX_LENGTH, count=item_count)
            raise InputError(message, name, code="item_count_out_of_range")
    if bank and not bank.supports_uniform_design:
        return _build_information_plan(bank, target, sem, length, segment)
    fixed = _build_fixed_plan(target, sem, length)
    if segment is None:
        return fixed
    if sem is None and segment > fixed.length:
        message = _("The segment ({segment}) cannot be longer than the booklet ({length}).")
        message = message.format(segment=segment, length=length)
        raise InputError(message, "segment", code="segment_too_long")
    if fixed.width == 0 or fixed.length <= segment:
        return replace(fixed, is_tailoring_declined=True)
    if sem is None:
        return _build_tailored_plan(target, fixed.length, segment)
    return _find_shortest_plan(target, sem, fixed.length, segment)


def compute_default_segment(sem: float) -> int:
    """Return the segment length for `sem`, in logits, when the user gives none."""
    length = uniform.compute_length(DEFAULT_SEGMENT_COEFFICIENT, max(sem, MIN_SEM))
    return min(max(length, MIN_LENGTH), MAX_LENGTH)


def _build_fixed_plan(target: Target, sem: float | None, length: int | None) -> Plan:
    width = uniform.find_optimal_width(target)
    coefficient = uniform.compute_error_coefficient(target, width)
    if length is None:
        assert sem is not None
        length = max(uniform.compute_length(coefficient, sem), MIN_LENGTH)
    if length > MAX_LENGTH:
        message = _("That SEM needs {length:,} items, and the limit is {maximum:,}. Raise the SEM.")
        message = message.format(length=length, maximum=MAX_LENGTH)
        raise InputError(message, "sem", code="sem_unreachable")
    return Plan(target, width, length, math.sqrt(coefficient / length))


def _build_information_plan(
    bank: ResponseModel, target: Target, sem: float | None, length: int | None, segment: int | None
) -> Plan:
    if segment is not None:
        message = _("Graded items make a fixed test on paper. To tailor it, give it on screen.")
        raise InputError(message, "segment", code="tailoring_unsupported")
    if (length or MIN_LENGTH) > len(bank):
        message = _("The bank has only {count} items to choose from. Ask for a shorter test.")
        raise InputError(message.format(count=len(bank)), "length", code="too_few_items")
    min_length, max_length = length or MIN_LENGTH, length or min(len(bank), MAX_LENGTH)
    selected, achieved = select_items_greedily(bank, target, min_length, max_length, sem or 0)
    if sem is not None and achieved > sem:
        message = _(
            "Even {count} items give this target an error of {achieved:.2f}. Accept that, narrow "
            "the target, or add items."
        ).format(count=max_length, achieved=achieved + 0.005)
        raise InputError(message, "sem", code="sem_unreachable")
    items = bank.select_items(selected)
    return Plan(target, float(np.ptp(items.locations)), len(items), achieved, selected_items=items)


def _compute_max_sem(target: Target, width: float, length: int, segment: int) -> float:
    abilities = _TARGET_GRID * (target.highest - target.mean)
    difficulties = uniform.compute_uniform_difficulties(0, width, length)
    sems = compute_segment_sems(difficulties, StoppingRule.from_segment(segment), abilities)
    return float(sems.max())


@lru_cache(maxsize=1024)
def _build_tailored_plan(target: Target, length: int, segment: int) -> Plan:
    """Return the plan whose width minimises the maximum SEM for `length` and `segment`."""
    compute_max_sem = partial(_compute_max_sem, target, length=length, segment=segment)
    width = minimize_scalar(compute_max_sem, 0, 4 * target.sd + 10, 0.02)
    return Plan(target, width, length, compute_max_sem(width), StoppingRule.from_segment(segment))


def _find_shortest_plan(target: Target, sem: float, fixed_length: int, segment: int) -> Plan:
    if segment <= MIN_ERROR_COEFFICIENT / sem**2:
        raise _build_segment_error(target, sem, fixed_length, segment)
    # A segment is never more precise than the optimal fixed test of the booklet's length.
    lengths = range(fixed_length, MAX_LENGTH + 1)
    # The optimal width barely depends on the length, so one width gives a cheap initial value.
    length = min(round(fixed_length * 1.1), MAX_LENGTH)
    width = _build_tailored_plan(target, length, segment).width
    length = find_first_true(
        lambda length: _compute_max_sem(target, width, length, segment) <= sem, lengths, length
    )
    length = find_first_true(
        lambda length: _build_tailored_plan(target, length, segment).sem <= sem, lengths, length
    )
    if length not in lengths:
        raise _build_segment_error(target, sem, fixed_length, segment)
    return _build_tailored_plan(target, length, segment)


def _build_segment_error(target: Target, sem: float, fixed_length: int, segment: int) -> InputError:
    theoretical_minimum = math.floor(MIN_ERROR_COEFFICIENT / sem**2 + 1e-9) + 1
    start = max(theoretical_minimum, segment + 1)
    build_longest = partial(_build_tailored_plan, target, MAX_LENGTH)
    segments = range(start, fixed_length)
    minimum = find_first_true(lambda size: build_longest(size).sem <= sem, segments, start)
    suggested = max(compute_default_segment(sem), minimum)
    message = _(
        "A segment of {segment} items cannot reach that SEM. It would take {ideal} if every "
        "item were exactly right for the pupil, and takes at least {minimum} in a real booklet. "
        "Try {suggested}, or raise the SEM."
    ).format(segment=segment, ideal=theoretical_minimum, minimum=minimum, suggested=suggested)
    return InputError(message, "segment", code="segment_too_short")
