"""Select the most informative feasible test, under any response model.

The LP relaxation gives a lower bound on the error variance. Its solution is rounded and improved
by swaps. If the result is not close to the bound, branch and bound searches the items with the
smallest reduced costs.
"""

from dataclasses import dataclass

import numpy as np

from design.assembly.bounds import BoundSet
from design.assembly.milp import MilpModel
from design.planning.objectives import MIN_INFORMATION, Objective
from itembank.irt.base import Floats, Integers, ResponseModel

MAX_EXACT_CANDIDATES = 40
TARGET_RATIO = 1.005  # error variance / its lower bound
BRANCHING_RATIO = 1.01  # the same; branch and bound is slow, so it runs only above this
SWAP_CANDIDATES = 400
RESTART_COUNT = 8
SOFTMIN_SCALES = (15, 60, 240, 1000)  # β times the minimum information
SEARCH_CANDIDATES = 60
# 1/I is convex, so its tangents bound it from below. They are at multiples of the reference I.
_LOG_OFFSETS = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1, 1.5, 2.2, 3])
_TANGENT_POINTS = np.exp(np.concatenate([-_LOG_OFFSETS, [0], _LOG_OFFSETS]))


@dataclass(frozen=True)
class OptimalSelection:
    selected: Integers
    sem: float
    sem_lower_bound: float  # over all feasible tests of this length


def maximize_information(
    model: ResponseModel, objective: Objective, bounds: BoundSet
) -> OptimalSelection | None:
    """Return the selection that minimises `objective`, or None if `bounds` are infeasible."""
    allowed = bounds.allowed
    if len(allowed) < bounds.length:
        return None
    optimizer = _Optimizer(model.compute_information(objective.abilities), objective, bounds)
    reference = optimizer.estimate_greedy_information()
    relaxation = optimizer.build_milp(allowed, reference).solve_relaxation()
    if relaxation is None:
        return None
    if objective.weights is not None:  # solve again, with the tangents centred on the optimum
        reference = optimizer.information[:, allowed] @ relaxation.fractions
        relaxation = optimizer.build_milp(allowed, reference).solve_relaxation() or relaxation
    lower_bound = optimizer.convert_cost(relaxation.cost, reference)

    marginal = allowed[np.argsort(relaxation.reduced_costs, kind="stable")]
    support = allowed[relaxation.fractions > 1e-6]
    nearby = np.union1d(support, marginal[:SWAP_CANDIDATES])
    selected = allowed[np.argsort(-relaxation.fractions, kind="stable")[: bounds.length]]
    rounding_costs = relaxation.reduced_costs * (relaxation.fractions < 1e-6) - relaxation.fractions
    for candidates in (nearby, allowed):
        if not bounds.is_feasible(selected):
            rounding = MilpModel(bounds, candidates)
            rounding.costs = rounding_costs[np.searchsorted(allowed, candidates)]
            if (rounded := rounding.solve_integer(gap=0.02)) is not None:
                selected = rounded
    if not bounds.is_feasible(selected):
        return None
    selected = optimizer.apply_best_swaps(selected, nearby)
    compute_variance, target_variance = optimizer.compute_variance, lower_bound * TARGET_RATIO
    if objective.weights is None and compute_variance(selected) > target_variance:
        sample = np.union1d(nearby, allowed[:: len(allowed) // (2 * SWAP_CANDIDATES) + 1])
        selected = optimizer.run_restarts(selected, sample, target_variance)

    is_exact = len(allowed) <= MAX_EXACT_CANDIDATES
    gap, node_limit = (0.0, 20_000) if is_exact else (TARGET_RATIO - 1, 30)
    while is_exact or compute_variance(selected) > lower_bound * BRANCHING_RATIO:
        core = np.unique(np.concatenate([selected, support, marginal[:SEARCH_CANDIDATES]]))
        milp = optimizer.build_milp(core, optimizer.information[:, selected].sum(axis=1))
        result = milp.solve_integer(gap, node_limit)
        if result is None or compute_variance(result) >= compute_variance(selected):
            break
        selected = optimizer.apply_best_swaps(result, np.union1d(core, marginal[:SWAP_CANDIDATES]))
        if not is_exact:
            break
    return OptimalSelection(selected, compute_variance(selected) ** 0.5, lower_bound**0.5)


@dataclass(frozen=True)
class _Optimizer:
    information: Floats  # (abilities, items)
    objective: Objective
    bounds: BoundSet

    def compute_variance(self, selected: Integers) -> float:
        return float(self.objective.compute_variance(self.information[:, selected].sum(axis=1)))

    def estimate_greedy_information(self) -> Floats:
        """Return the information of a greedy test that ignores the bounds, to scale the MILP."""
        curves = self.information[:, self.bounds.allowed]
        curves = curves[:, :: max(curves.shape[1] // SWAP_CANDIDATES, 1)]
        total = np.zeros(len(curves))
        for _ in range(20):
            total += curves[:, self.objective.compute_variance(total[:, None] + curves).argmin()]
        return total * self.bounds.length / 20

    def build_milp(self, candidates: Integers, reference: Floats) -> MilpModel:
        """Return a model whose cost is relative to a test with the `reference` information."""
        milp, columns = MilpModel(self.bounds, candidates), np.arange(len(candidates))
        curves, reference = self.information[:, candidates], np.maximum(reference, MIN_INFORMATION)
        if self.objective.weights is None:
            rows = milp.add_rows(len(curves), 0, np.inf)
            milp.add_coefficients(rows[:, None], columns, np.minimum(curves / reference.min(), 1e6))
            milp.add_coefficients(rows, milp.add_variables(np.array([-1.0])), -1)
            return milp
        terms = self.objective.weights / reference / self.objective.compute_variance(reference)
        mask = terms > 1e-6
        ability_count = int(mask.sum())
        relative = milp.add_variables(np.zeros(ability_count))
        variances = milp.add_variables(terms[mask])
        rows = milp.add_rows(ability_count, 0, 0)
        # Past twice the last tangent point, more information does not change the solution.
        scaled = np.minimum(curves[mask] / reference[mask, None], 2 * _TANGENT_POINTS.max())
        milp.add_coefficients(rows[:, None], columns, scaled)
        milp.add_coefficients(rows, relative, -1)
        for point in _TANGENT_POINTS:
            rows = milp.add_rows(ability_count, 2 / point, np.inf)
            milp.add_coefficients(rows, variances, 1)
            milp.add_coefficients(rows, relative, point**-2)
        return milp

    def convert_cost(self, cost: float, reference: Floats) -> float:
        relative = cost if self.objective.weights is not None else 1 / max(-cost, MIN_INFORMATION)
        return float(self.objective.compute_variance(reference)) * relative

    def run_restarts(self, best: Integers, candidates: Integers, max_variance: float) -> Integers:
        """Iterate `maximize_softmin`, with two random swaps before each run but the first."""
        rng = np.random.default_rng(0)
        for restart in range(RESTART_COUNT):
            selected = best.copy()
            for position in rng.integers(len(best), size=2 if restart else 0):
                mask = self.bounds.find_feasible_swaps(selected, selected[[position]], candidates)
                if mask.any():
                    selected[position] = rng.choice(candidates[mask])
            for scale in SOFTMIN_SCALES:
                selected = self.maximize_softmin(selected, candidates, scale)
                best = min(best, selected, key=self.compute_variance)
            if self.compute_variance(best) <= max_variance:
                break
        return best

    def maximize_softmin(self, selected: Integers, candidates: Integers, scale: float) -> Integers:
        """Swap items to minimise Σ exp(−βI), a smooth surrogate for the minimum information.

        No single swap raises several equal minima, but it can lower this sum. The exponential
        factorises, so one matrix product evaluates every swap.
        """
        selected, curves = selected.copy(), self.information[:, candidates]
        largest = max(curves.max(), self.information[:, selected].max(), MIN_INFORMATION)
        beta = min(scale * self.compute_variance(selected), 300 / largest)  # or exp overflows
        entering = np.exp(-beta * curves)
        while True:
            current = self.information[:, selected]
            excess = current.sum(axis=1) - current.sum(axis=1).min()
            costs = np.exp(beta * (current - excess[:, None])).T @ entering
            is_feasible = self.bounds.find_feasible_swaps(selected, selected[:, None], candidates)
            costs[~is_feasible] = np.inf
            position, candidate = np.unravel_index(costs.argmin(), costs.shape)
            if costs[position, candidate] >= np.exp(-beta * excess).sum() * (1 - 1e-3):
                return selected
            selected[position] = candidates[candidate]

    def apply_best_swaps(self, selected: Integers, candidates: Integers) -> Integers:
        """Apply the best feasible swap until none reduces the variance."""
        selected, entering = selected.copy(), self.information[:, None, candidates]
        while True:
            current = self.information[:, selected]
            residual = current.sum(axis=1, keepdims=True) - current
            # In blocks, so that a long test's table of swaps stays small.
            blocks = np.array_split(residual, len(selected) // 64 + 1, axis=1)
            costs = np.vstack(
                [self.objective.compute_variance(block[:, :, None] + entering) for block in blocks]
            )
            is_feasible = self.bounds.find_feasible_swaps(selected, selected[:, None], candidates)
            costs[~is_feasible] = np.inf
            position, candidate = np.unravel_index(costs.argmin(), costs.shape)
            if costs[position, candidate] >= self.compute_variance(selected) * (1 - 1e-6):
                return selected
            selected[position] = candidates[candidate]
