"""Revise assembled tests for changed constraints, replacing as few items as possible."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, pairwise

import numpy as np

from btd_site.core.exceptions import InputError
from design.assembly import single_form
from design.assembly.bounds import BoundSet
from design.assembly.candidates import CandidateItems
from design.assembly.constraints import Constraint, Exclude, Include, allow_split, build_bound_set
from design.assembly.single_form import Assembly, AssemblySpecification, solve_with_constraints
from itembank.irt.base import Integers
from itembank.irt.scale import Scale
lazy from design.assembly.milp import MilpModel

Codes = tuple[str, ...]


def revise_tests(
    candidates: CandidateItems,
    specs: Sequence[AssemblySpecification],
    scale: Scale,
    previous: Sequence[Codes],
    pinned: Sequence[Integers],
    overlap: int,
) -> list[Assembly] | None:
    """Return the tests closest to `previous` that satisfy `specs`, or None if none are found.

    The sequences have one entry per test. Parallel forms share one specification instance.
    An item common to several tests gets the same replacement in each.
    """
    is_parallel = all(spec is specs[0] for spec in specs)
    current = [set(codes) for codes in previous]
    replacements: dict[str, str] = {}
    tests: dict[int, Assembly] = {}
    pins = [set(candidates.get_codes(items)) for items in pinned]
    # A test with a newly pinned item is revised first, so that the others adopt that item.
    for index in sorted(range(len(specs)), key=lambda index: pins[index] <= current[index]):
        old_codes = current[index]
        other_codes = set[str]().union(*current[:index], *current[index + 1 :])
        required = pins[index] | {replacements[code] for code in old_codes & replacements.keys()}
        constraints: list[Constraint] = [Include(tuple(sorted(required)))] if required else []
        if is_parallel:
            excluded = other_codes - old_codes - required | replacements.keys()
            constraints.append(Exclude(tuple(excluded)))
        shared = candidates.find_indices(other_codes)
        test = _revise_test(candidates, specs[index], scale, constraints, previous[index], shared)
        if test is None:
            return None
        tests[index], current[index] = test, set(candidates.get_codes(test.selected))
        # Sorted so that an excluded item pairs with the pinned item that replaces it.
        allowed, forced = map(candidates.get_codes, (test.bounds.allowed, test.bounds.required))
        removed = sorted(old_codes - current[index], key=lambda code: (code in allowed, code))
        added = sorted(current[index] - old_codes, key=lambda code: (code not in forced, code))
        replacements = dict(zip(removed, added, strict=True)) | replacements
    if not _satisfies_overlap(current, overlap, is_parallel):
        return None
    return [tests[index] for index in range(len(specs))]


def _satisfies_overlap(tests: Sequence[set[str]], overlap: int, is_parallel: bool) -> bool:
    if not is_parallel:
        return all(len(first & second) >= overlap for first, second in pairwise(tests))
    common = set.intersection(*tests)
    pairs = combinations(tests, 2)
    return all(first & second == common and len(common) == overlap for first, second in pairs)


def _revise_test(
    candidates: CandidateItems,
    spec: AssemblySpecification,
    scale: Scale,
    extra_constraints: Sequence[Constraint],
    previous: Codes,
    shared: Integers,
) -> Assembly | None:
    """Retain a maximal subset of `previous`, and fill the remainder by `spec.method`."""
    length, items = len(previous), candidates.find_indices(previous)
    # A passage that assembly had to split may stay split.
    constraints = allow_split(spec.all_constraints, candidates.find_split_passages(items))
    constraints += extra_constraints
    bounds = build_bound_set(candidates, constraints, length)
    if not bounds.is_feasible(items):
        if len(bounds.allowed) < length:
            return None
        solver = partial(_select_retained_items, candidates, items, shared)
        try:
            retained, bounds = solve_with_constraints(candidates, constraints, length, solver)
        except InputError:  # infeasible with the other tests fixed
            return None
        refill = spec.add_constraints(*extra_constraints, Include(candidates.get_codes(retained)))
        items = single_form.assemble_form(candidates, refill.fix_length(length), scale).selected
    return Assembly(spec, candidates, candidates.sort_by_difficulty(items), bounds)


def _select_retained_items(
    candidates: CandidateItems, previous: Integers, shared: Integers, bounds: BoundSet
) -> Integers | None:
    """Return the largest subset of `previous` that a test within `bounds` can contain.

    Items in `shared` count double. Ties drop the items closest to a newly required item.
    """
    locations = candidates.model.locations
    entering = np.setdiff1d(bounds.required, previous)
    distances = abs(locations[previous, None] - locations[entering]).min(axis=1, initial=np.inf)
    weights = np.zeros(len(candidates))
    weights[previous] = 1 + np.isin(previous, shared) + np.tanh(distances / 4) / bounds.length
    classes = bounds.group_equivalent_items(bounds.allowed)
    indices = np.union1d(previous, np.concatenate([group[: bounds.length] for group in classes]))
    milp = MilpModel(bounds, indices)
    milp.costs = -weights[indices]
    selected = milp.solve_integer()
    return None if selected is None else np.intersect1d(selected, previous)
