"""Mixed-integer linear models of item selection. Import it lazily: scipy is slow to load."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog, milp

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.assembly.bounds import BoundSet
from itembank.irt.base import Floats, Integers, Mask

# A node limit gives the same result on any machine. The time limit is only a safeguard.
MAX_NODES = 300
MAX_SECONDS = 20
COLUMN_BATCH_SIZE = 250  # initial columns of a large relaxation, and those added per iteration
COST_TOLERANCE = 2e-4  # costs are scaled to be near 1
_INFEASIBLE = 2


@dataclass(frozen=True)
class Relaxation:
    """The optimum of the LP relaxation, in which selection variables may be fractional."""

    cost: float
    fractions: Floats  # one per candidate
    reduced_costs: Floats  # absolute value, one per candidate


class MilpModel:
    """One binary selection variable per candidate, then any added continuous variables ≥ 0."""

    def __init__(self, bounds: BoundSet, candidates: Integers) -> None:
        self.candidates, self.bounds = candidates, bounds
        self.costs = np.zeros(len(candidates))
        self._entries: list[list[np.ndarray]] = []
        self._lower, self._upper = np.zeros(0), np.zeros(0)
        self.length_row = self.add_rows(1, bounds.length, bounds.length)
        self.add_coefficients(self.length_row, np.arange(len(candidates)), 1)

        column = np.full(bounds.candidate_count, -1)
        column[candidates] = np.arange(len(candidates))
        columns = column[bounds.members]
        is_candidate = columns >= 0
        self.bound_rows = self.add_rows(len(bounds.bounds), bounds.minimums, bounds.maximums)
        self.add_coefficients(self.bound_rows[bounds.rows[is_candidate]], columns[is_candidate], 1)

        # All-or-none: each member's variable equals the next's. A non-candidate counts as 0.
        pairs = np.flatnonzero((np.diff(bounds.rows) == 0) & bounds.is_all_or_none[bounds.rows[1:]])
        pairs = pairs[is_candidate[pairs] | is_candidate[pairs + 1]]
        self.equality_rows = self.add_rows(len(pairs), 0, 0)
        self.equality_bound_indices = bounds.rows[pairs]
        for entries, sign in ((pairs, 1), (pairs + 1, -1)):
            mask = is_candidate[entries]
            self.add_coefficients(self.equality_rows[mask], columns[entries[mask]], sign)

    def add_rows(self, row_count: int, lower: ArrayLike, upper: ArrayLike) -> Integers:
        self._lower = np.append(self._lower, np.broadcast_to(lower, row_count))
        self._upper = np.append(self._upper, np.broadcast_to(upper, row_count))
        return np.arange(len(self._lower) - row_count, len(self._lower))

    def add_variables(self, costs: Floats) -> Integers:
        self.costs = np.append(self.costs, costs)
        return np.arange(len(self.costs) - len(costs), len(self.costs))

    def add_coefficients(self, rows: ArrayLike, columns: ArrayLike, values: ArrayLike) -> None:
        self._entries.append([part.ravel() for part in np.broadcast_arrays(rows, columns, values)])

    def add_slack(self, rows: Integers, cost: ArrayLike) -> None:
        """Add slack variables in both directions to `rows`, at `cost` per unit of violation."""
        for sign in (1, -1):
            slack = self.add_variables(np.full(len(rows), cost, dtype=float))
            self.add_coefficients(rows, slack, sign)

    def solve_integer(self, gap: float = 0.0, node_limit: int = MAX_NODES) -> Integers | None:
        """Return the selected items, or None if the model is infeasible."""
        if not len(self.costs):
            return None
        is_item = np.arange(len(self.costs)) < len(self.candidates)
        result = milp(
            self.costs,
            integrality=is_item,
            bounds=(0, np.where(is_item, 1, np.inf)),
            constraints=LinearConstraint(self._build_matrix(), self._lower, self._upper),
            options={"mip_rel_gap": gap, "node_limit": node_limit, "time_limit": MAX_SECONDS},
        )
        if result.status == _INFEASIBLE:
            return None
        if result.x is None:
            message = _("The search for a test reached its limit. Remove or relax some rules.")
            raise InputError(message, code="solver_limit_reached")
        return self.candidates[result.x[is_item] > 0.5]

    def solve_relaxation(self) -> Relaxation | None:
        """Solve the LP relaxation by column generation. Return None if it is infeasible."""
        matrix, item_count = self._build_matrix(), len(self.candidates)
        is_equality = self._lower == self._upper
        has_lower = ~is_equality & np.isfinite(self._lower)
        has_upper = ~is_equality & np.isfinite(self._upper)
        inequality_rows = sparse.vstack([matrix[has_upper], -matrix[has_lower]]).tocsc()
        equality_rows = matrix[is_equality].tocsc()
        is_item = np.arange(len(self.costs)) < item_count
        variable_bounds = np.column_stack([np.zeros(len(is_item)), np.where(is_item, 1, np.inf)])
        is_active = ~is_item
        is_active[:item_count] = self._select_initial_columns()
        while True:
            result = linprog(
                self.costs[is_active],
                inequality_rows[:, is_active],
                np.append(self._upper[has_upper], -self._lower[has_lower]),
                equality_rows[:, is_active],
                self._lower[is_equality],
                variable_bounds[is_active],
                options={"presolve": False},
            )
            if result.x is None:
                if is_active.all():
                    return None
                is_active[:] = True
                continue
            reduced_costs = self.costs - inequality_rows.T @ result.ineqlin.marginals
            reduced_costs -= equality_rows.T @ result.eqlin.marginals
            entering = np.flatnonzero(~is_active & (reduced_costs < 0))
            entering = entering[np.argsort(reduced_costs[entering], kind="stable")]
            # At most `length` columns can enter, which bounds the possible decrease in cost.
            max_saving = -reduced_costs[entering[: self.bounds.length]].sum()
            if max_saving < COST_TOLERANCE:
                fractions = np.zeros(len(is_item))
                fractions[is_active] = result.x
                cost = result.fun - max_saving
                return Relaxation(cost, fractions[:item_count], abs(reduced_costs[:item_count]))
            is_active[entering[:: len(entering) // COLUMN_BATCH_SIZE + 1]] = True
            is_active[entering[: COLUMN_BATCH_SIZE // 4]] = True

    def _select_initial_columns(self) -> Mask:
        """Return a mask of all candidates, or of a sample if they are many and outnumber rows."""
        bounds, item_count = self.bounds, len(self.candidates)
        if item_count <= 4 * COLUMN_BATCH_SIZE or len(self._lower) > item_count:
            return np.ones(item_count, dtype=bool)
        is_active = bounds.is_grouped.copy()
        for members in bounds.group_equivalent_items(self.candidates):
            stride = max(min(item_count // COLUMN_BATCH_SIZE, len(members) // bounds.length), 1)
            is_active[members[::stride]] = True
        return is_active[self.candidates]

    def _build_matrix(self) -> sparse.csr_array:
        rows, columns, values = map(np.concatenate, zip(*self._entries, strict=True))
        shape = (len(self._lower), len(self.costs))
        return sparse.csr_array((values.astype(float), (rows, columns)), shape=shape)
