"""Assemble a single test form."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from typing import Self

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from design.assembly import constraints
from design.assembly.bounds import BoundSet
from design.assembly.candidates import CandidateItems
from design.assembly.constraints import Constraint, Rules, WholePassages, build_bound_set
from design.assembly.content_balancing import equalize_topics
from design.assembly.nearest import select_nearest_items
from design.planning import matching
from design.planning.plans import MAX_LENGTH, MIN_LENGTH, Plan
from design.planning.uniform import compute_length
from itembank.irt.base import Floats, Integers, ResponseModel
from itembank.irt.scale import Scale
lazy from design.assembly.infeasibility import build_infeasibility_error, find_passage_splits
lazy from design.assembly.optimal import maximize_information

type Solver[Solution] = Callable[[BoundSet], Solution | None]  # None if infeasible


class AssemblyMethod(StrEnum):
    MATCH = "match"
    OPTIMAL = "optimal"


@dataclass(frozen=True)
class AssemblySpecification:
    """The plan, constraints and method for one form."""

    plan: Plan
    constraints: tuple[Constraint, ...] = ()
    method: AssemblyMethod = AssemblyMethod.MATCH
    target_sem: float | None = None  # optimal: minimise the length that reaches it
    mix_topics: bool = True  # along a self-tailored booklet
    whole_passages: bool = True

    def __post_init__(self) -> None:
        if self.is_optimal and self.plan.rule:
            message = _(
                "Optimal assembly is for fixed tests: a self-tailored booklet must stay "
                "evenly spaced. Match the design, or make it a fixed test."
            )
            raise InputError(message, "method", code="optimal_requires_fixed_test")
        if self.plan.pass_mark is not None and not self.is_optimal:
            message = _("A pass mark needs the optimal method.")
            raise InputError(message, "pass_mark", code="pass_mark_requires_optimal")

    @property
    def is_optimal(self) -> bool:
        return self.method is AssemblyMethod.OPTIMAL

    @property
    def all_constraints(self) -> tuple[Constraint, ...]:
        passage_rules = [WholePassages()] if self.whole_passages else []
        return (*self.constraints, constraints.SeparateEnemies(), *passage_rules)

    def add_constraints(self, *rules: Constraint) -> Self:
        return replace(self, constraints=(*self.constraints, *rules))

    def fix_length(self, length: int) -> Self:
        return replace(self, plan=replace(self.plan, length=length), target_sem=None)


@dataclass(frozen=True)
class Assembly:
    specification: AssemblySpecification
    candidates: CandidateItems
    selected: Integers  # easiest first
    bounds: BoundSet
    sem_lower_bound: float | None = None  # optimal: from the LP relaxation

    @property
    def plan(self) -> Plan:
        return self.specification.plan

    @property
    def difficulties(self) -> Floats:
        return self.candidates.model.locations[self.selected]

    @property
    def model(self) -> ResponseModel:
        return self.candidates.model.select_items(self.selected)

    @property
    def designed_difficulties(self) -> Floats:
        """The plan's difficulties; for an optimal test, those of the selected items."""
        return self.difficulties if self.specification.is_optimal else self.plan.difficulties

    @cached_property
    def sem(self) -> float:
        if self.plan.rule:
            return self.plan.compute_sem(self.model)
        objective = self.plan.objective
        information = self.candidates.model.compute_information(objective.abilities)
        return objective.compute_sem(information[:, self.selected])

    @property
    def designed_sem(self) -> float:
        if self.plan.pass_mark is None:
            return self.plan.sem
        return self.specification.target_sem or self.plan.compute_sem(self.plan.model)

    @property
    def exceeds_designed_sem(self) -> bool:
        expected = max(self.designed_sem, self.specification.target_sem or 0)
        return self.sem > expected * matching.SEM_WARNING_RATIO

    @property
    def saved_item_count(self) -> int:
        """Relative to an ideal uniform test with the same SEM."""
        if not self.plan.is_uniform:
            return 0
        coefficient = self.plan.compute_sem(self.plan.model) ** 2 * self.plan.length
        sem = max(self.sem, self.specification.target_sem or 0)
        return compute_length(coefficient, sem) - len(self.selected)

    @property
    def printed_order(self) -> Integers:
        """Ascending difficulty, except that a fixed test keeps each passage's items adjacent."""
        if self.plan.rule:
            return self.selected
        sort_keys, first_positions = self.difficulties.copy(), np.arange(len(self.selected))
        passages = np.array([self.candidates.items[item].passage for item in self.selected], object)
        for passage in set(passages) - {""}:
            mask = passages == passage
            sort_keys[mask], first_positions[mask] = sort_keys[mask].mean(), mask.argmax()
        return self.selected[np.lexsort((first_positions, sort_keys))]

    def build_notes(self, scale: Scale) -> list[str]:
        """Return warnings about an excess SEM, difficulty gaps and split passages."""
        notes = []
        if self.exceeds_designed_sem:
            message = _(
                "These items are less precise than the design: SEM {achieved} {unit} where "
                "{designed} was planned."
            )
            notes.append(message.format(**self.format_sems(scale), unit=scale.unit.plural))
        if self.gaps:
            notes.append(_("The bank has too few items for part of the design."))
            notes += [gap.format_advice(scale) for gap in self.gaps]
        split = self.candidates.find_split_passages(self.selected)
        if split and self.specification.whole_passages:
            message = _("No test of this length keeps passages whole. Split: those of {codes}.")
            notes.append(message.format(codes=format_truncated_list(split)))
        return notes

    def format_sems(self, scale: Scale) -> dict[str, str]:
        """Return both SEMs, with enough decimals to differ if `exceeds_designed_sem`."""
        sem, designed, is_worse = self.sem, self.designed_sem, self.exceeds_designed_sem
        return {
            "achieved": scale.format_distance(sem, versus=designed if is_worse else None),
            "designed": scale.format_distance(designed, versus=sem if is_worse else None),
        }

    @cached_property
    def gaps(self) -> tuple[matching.DifficultyGap, ...]:
        plan, locations = self.plan, self.candidates.model.locations
        if not plan.is_uniform or (self.specification.is_optimal and not self.exceeds_designed_sem):
            return ()
        designed = plan.difficulties
        if plan.pass_mark is not None:
            designed = np.full(len(self.selected), plan.pass_mark)
        return matching.find_gaps(designed, np.sort(locations[self.bounds.allowed]))


def assemble_form(
    candidates: CandidateItems, spec: AssemblySpecification, scale: Scale
) -> Assembly:
    """Select items from `candidates`. If infeasible, raise InputError with suggested fixes."""
    plan, locations = spec.plan, candidates.model.locations
    available = build_bound_set(candidates, spec.constraints, plan.length).allowed
    target_sem = spec.target_sem if spec.is_optimal else None
    if len(available) < plan.length:
        if target_sem and len(available) >= MIN_LENGTH:
            shorter = _assemble_optimal(candidates, spec, len(available))
            if not shorter.exceeds_designed_sem:
                return _minimize_length(shorter, target_sem)
        if len(candidates) < plan.length:
            raise matching.build_shortage_error(plan, np.sort(locations[available]), scale)
    if spec.is_optimal:
        assembly = _assemble_optimal(candidates, spec, plan.length)
        if not plan.is_uniform and target_sem:  # plan.length ignores the constraints
            assembly = _extend_to_sem(assembly, target_sem, min(len(available), MAX_LENGTH))
        return _minimize_length(assembly, target_sem) if target_sem else assembly
    solver = partial(select_nearest_items, plan.difficulties, locations)
    selected, bounds = solve_with_constraints(candidates, spec.all_constraints, plan.length, solver)
    selected = candidates.sort_by_difficulty(selected)
    if plan.rule and spec.mix_topics:
        selected = equalize_topics(candidates, plan, bounds, selected)
    return Assembly(spec, candidates, selected, bounds)


def solve_with_constraints[Solution](
    candidates: CandidateItems, rules: Rules, length: int, solver: Solver[Solution]
) -> tuple[Solution, BoundSet]:
    """Return the result of `solver` and its bounds. Requires at least `length` candidates.

    If `rules` are infeasible, split as few passages as possible before raising InputError.
    """
    bounds = build_bound_set(candidates, rules, length)
    if (solution := solver(bounds)) is not None:
        return solution, bounds
    if split := find_passage_splits(candidates, rules, length):
        bounds = build_bound_set(candidates, constraints.allow_split(rules, split), length)
        if (solution := solver(bounds)) is not None:
            return solution, bounds
    others = [rule for rule in rules if rule != WholePassages()]
    raise build_infeasibility_error(candidates, others, length)


def _assemble_optimal(
    candidates: CandidateItems, spec: AssemblySpecification, length: int
) -> Assembly:
    solver = partial(maximize_information, candidates.model, spec.plan.objective)
    best, bounds = solve_with_constraints(candidates, spec.all_constraints, length, solver)
    selected = candidates.sort_by_difficulty(best.selected)
    return Assembly(spec, candidates, selected, bounds, best.sem_lower_bound)


def _extend_to_sem(test: Assembly, sem: float, max_length: int) -> Assembly:
    while test.sem > sem and (item_count := len(test.selected)) < max_length:
        length = max(math.ceil(item_count * (test.sem / sem) ** 2), item_count + 1)
        try:
            test = _assemble_optimal(test.candidates, test.specification, min(length, max_length))
        except InputError:  # the constraints allow no more
            break
    return test


def _minimize_length(best: Assembly, target_sem: float) -> Assembly:
    """Return the shortest test that reaches `target_sem`, starting from `best`.

    Information per item falls as the length grows, so it predicts a sufficient length. Decrease
    the length while the SEM is reached, and bisect after a length that fails.
    """
    candidates, spec = best.candidates, best.specification
    failed_length = MIN_LENGTH - 1
    while best.sem <= target_sem and len(best.selected) - 1 > failed_length:
        item_count = len(best.selected)
        length = min(math.ceil(item_count * (best.sem / target_sem) ** 2), item_count - 1)
        if length <= failed_length:
            length = (failed_length + item_count) // 2
        bounds = build_bound_set(candidates, spec.all_constraints, length)
        solution = maximize_information(candidates.model, spec.plan.objective, bounds)
        if solution and solution.sem <= target_sem:
            selected = candidates.sort_by_difficulty(solution.selected)
            best = Assembly(spec, candidates, selected, bounds, solution.sem_lower_bound)
        else:
            failed_length = length
    return best
