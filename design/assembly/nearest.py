"""Rule 5 under constraints: select the feasible items nearest to the designed difficulties."""

import numpy as np

from design.assembly.bounds import BoundSet
from design.planning.matching import assign_items
from itembank.irt.base import Floats, Integers
lazy from design.assembly.milp import MilpModel

MAX_PAIRS = 12_000  # (item, position) variables; up to this count the solution is exact
MAX_ITEM_GROUPS = 40  # all-or-none groups retained, or enough to fill the test four times


def select_nearest_items(designed: Floats, locations: Floats, bounds: BoundSet) -> Integers | None:
    """Return the items that minimise the sum of squared discrepancies, or None if infeasible."""
    items = bounds.allowed[np.argsort(locations[bounds.allowed], kind="stable")]
    if len(items) < bounds.length or len(bounds.required) > bounds.length:
        return None
    is_required = bounds.build_mask(bounds.required)[items]
    relaxed = items[assign_items(designed, locations[items], is_required)]
    if bounds.is_feasible(relaxed):
        return relaxed
    # From each equivalence class, an optimum needs only the items that an unconstrained
    # assignment within that class selects.
    classes = [
        group[assign_items(designed, locations[group])] if len(group) > bounds.length else group
        for group in bounds.group_equivalent_items(items)
    ]
    candidates = np.concatenate(classes)
    pruned = _prune_item_groups(designed, locations, bounds, candidates)
    selected = _solve_assignment(designed, locations, bounds, pruned, relaxed)
    if selected is None and len(pruned) < len(candidates):
        return _solve_assignment(designed, locations, bounds, candidates, relaxed)
    return selected


def _prune_item_groups(
    designed: Floats, locations: Floats, bounds: BoundSet, candidates: Integers
) -> Integers:
    """Return `candidates` with all-or-none groups thinned to a sample that spans `designed`."""
    groups = [bounds.bounds[row].members for row in np.flatnonzero(bounds.is_all_or_none).tolist()]
    if len(groups) <= MAX_ITEM_GROUPS:
        return candidates
    centres = np.array([locations[members].mean() for members in groups])
    mean_size = bounds.member_counts[bounds.is_all_or_none].mean()
    group_count = max(MAX_ITEM_GROUPS, round(4 * bounds.length / mean_size))
    if len(groups) <= group_count:
        return candidates
    order, quantiles = np.argsort(centres), np.quantile(designed, np.linspace(0, 1, group_count))
    retained = order[assign_items(quantiles, centres[order])]
    is_retained = bounds.build_mask(np.concatenate([groups[index] for index in retained]))
    is_required = bounds.build_mask(bounds.required)
    for members in groups:
        is_retained[members] |= is_required[members].any()
    return candidates[(is_retained | ~bounds.is_grouped)[candidates]]


def _solve_assignment(
    designed: Floats, locations: Floats, bounds: BoundSet, candidates: Integers, relaxed: Integers
) -> Integers | None:
    """Solve a MILP in which each candidate may take a window of positions.

    The window is centred on the candidate's rank in `relaxed`, the unconstrained selection.
    """
    length, candidate_count = bounds.length, len(candidates)
    window_size = min(length, max(MAX_PAIRS // candidate_count, 3))
    ranks = np.searchsorted(locations[relaxed], locations[candidates])
    window_starts = np.clip(ranks - window_size // 2, 0, length - window_size)
    positions = window_starts[:, None] + np.arange(window_size)
    costs = (locations[candidates, None] - designed[positions]) ** 2

    milp = MilpModel(bounds, candidates)
    assignments = milp.add_variables(costs.ravel()).reshape(positions.shape)
    item_rows, position_rows = milp.add_rows(candidate_count, 0, 0), milp.add_rows(length, 1, 1)
    milp.add_coefficients(item_rows, np.arange(candidate_count), -1)
    milp.add_coefficients(item_rows[:, None], assignments, 1)
    milp.add_coefficients(position_rows[positions], assignments, 1)
    if window_size < length:  # penalised slack outside the window keeps every test feasible
        milp.add_coefficients(item_rows, milp.add_variables(2 * costs.max(axis=1) + 1), 1)
        milp.add_coefficients(position_rows, milp.add_variables(np.zeros(length)), 1)
    if candidate_count > 2 * MAX_ITEM_GROUPS and (relaxation := milp.solve_relaxation()):
        fractions = relaxation.fractions
        rounded = candidates[fractions > 0.5]
        if bounds.is_feasible(rounded) and np.allclose(fractions, fractions.round()):
            return rounded
        return milp.solve_integer(gap=0.3)
    return milp.solve_integer()
