"""Rule 5: assign items to the designed difficulties, and find the gaps in a bank."""

from dataclasses import dataclass

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.planning.plans import Plan
from itembank.irt.base import Floats, Integers, Mask
from itembank.irt.scale import Scale

DISCREPANCY_TOLERANCE = 0.5  # logits: the discrepancy that the paper's robust region allows
SEM_WARNING_RATIO = 1.02  # achieved SEM over designed SEM
UNASSIGNED = -1
_PIN_REWARD = 1e7  # outweighs any sum of squared discrepancies


@dataclass(frozen=True)
class DifficultyGap:
    """A range of designed difficulties for which the bank has too few items."""

    low: float
    high: float
    missing_count: int

    def format_advice(self, scale: Scale) -> str:
        low, high = scale.format_position(self.low), scale.format_position(self.high)
        if self.missing_count == 1:
            message = _("Write 1 item of about {low} {unit}.")
        elif low == high:
            message = _("Write {count} items of about {low} {unit}.")
        else:
            message = _("Write {count} items between {low} and {high} {unit}.")
        return message.format(count=self.missing_count, low=low, high=high, unit=scale.unit.plural)


class InfeasibleLengthError(InputError):
    """The requested length is infeasible, and `length` is feasible."""

    def __init__(self, message: str, field: str | None, length: int, *, code: str) -> None:
        super().__init__(message, field, code=code)
        self.length = length


def find_gaps(designed: Floats, ascending: Floats) -> tuple[DifficultyGap, ...]:
    """Return the ranges of `designed` that have no item within DISCREPANCY_TOLERANCE."""
    rewards, skip_cost = np.zeros(len(ascending)), DISCREPANCY_TOLERANCE**2
    unassigned = designed[_solve_assignment(designed, ascending, rewards, skip_cost) == UNASSIGNED]
    runs = np.split(unassigned, np.flatnonzero(np.diff(unassigned) > 2 * DISCREPANCY_TOLERANCE) + 1)
    return tuple(DifficultyGap(run[0], run[-1], len(run)) for run in runs if len(run))


def _solve_assignment(
    designed: Floats, ascending: Floats, rewards: Floats, skip_cost: float
) -> Integers:
    """Return an index into `ascending`, or UNASSIGNED, for each designed position.

    In one dimension, the optimal assignment under squared distance preserves order. Dynamic
    programming therefore matches `linear_sum_assignment`, in O(positions × items) time.
    """
    item_count = len(ascending)
    min_costs = np.zeros(item_count + 1)  # [j]: the positions so far, using the first j items
    is_assigned = np.zeros((len(designed), item_count + 1), dtype=bool)
    is_skipped = np.zeros_like(is_assigned)
    for position, difficulty in enumerate(designed):
        assign_costs = np.append(np.inf, min_costs[:-1] + (ascending - difficulty) ** 2 - rewards)
        skip_costs = min_costs + skip_cost
        min_costs = np.minimum.accumulate(np.minimum(assign_costs, skip_costs))
        is_assigned[position] = assign_costs == min_costs
        is_skipped[position] = skip_costs == min_costs
    assignment = np.full(len(designed), UNASSIGNED)
    for position in reversed(range(len(designed))):
        is_minimal = is_assigned[position] | is_skipped[position]
        item_count = int(np.flatnonzero(is_minimal[: item_count + 1])[-1])
        if is_assigned[position, item_count]:
            item_count -= 1
            assignment[position] = item_count
    return assignment


def assign_items(designed: Floats, ascending: Floats, pinned: Mask | None = None) -> Integers:
    """Return the assignment that includes `pinned` and minimises the squared discrepancies."""
    rewards = np.zeros(len(ascending)) if pinned is None else np.where(pinned, _PIN_REWARD, 0.0)
    return _solve_assignment(designed, ascending, rewards, np.inf)


def build_shortage_error(plan: Plan, ascending: Floats, scale: Scale) -> InputError:
    message = _(
        "The design needs {length} items and the bank has {count} to choose from. "
        "Ask for less precision, narrow the target, or add items."
    ).format(length=plan.length, count=len(ascending))
    gaps = find_gaps(plan.difficulties, ascending)
    advice = " ".join([message, *(gap.format_advice(scale) for gap in gaps)])
    return InfeasibleLengthError(advice, None, len(ascending), code="too_few_items")
