"""Assemble parallel forms, or a linked series for groups of ascending ability."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from string import ascii_uppercase

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.assembly import constraints, single_form
from design.assembly.bounds import BoundSet, CountBound
from design.assembly.candidates import CandidateItems
from design.assembly.constraints import AllOrNone, Constraint, Exclude, Include, Quota
from design.assembly.nearest import select_nearest_items
from design.assembly.single_form import Assembly, AssemblySpecification, assemble_form
from design.planning.plans import Plan
from itembank.irt.base import Floats, Integers
from itembank.irt.scale import Scale

MAX_FORMS = 6
_SWAP_DISTANCE = 2  # forms exchange items up to this many positions apart; more if they are fixed
_SWAP_BATCH_SIZE = 4000  # swaps evaluated per iteration for a pair of fixed forms
Pins = tuple[tuple[str, int], ...]  # (item code, index of the test that must contain it)


def assemble_parallel_forms(
    candidates: CandidateItems,
    spec: AssemblySpecification,
    scale: Scale,
    form_count: int,
    overlap: int = 0,
    pins: Pins = (),
) -> list[Assembly]:
    """Return forms with matched SEM curves: `overlap` items in all, and the rest disjoint."""
    if not 1 <= form_count <= MAX_FORMS:
        message = _("Ask for 1 to {maximum} forms; got {count}.")
        message = message.format(maximum=MAX_FORMS, count=form_count)
        raise InputError(message, "forms", code="form_count_out_of_range")
    pinned = group_pins_by_test(candidates, pins, form_count)
    if form_count == 1:
        return [_assemble_including(candidates, spec, scale, pinned[0])]
    prototype = assemble_form(candidates, spec, scale)
    pinned = [np.setdiff1d(items, prototype.bounds.required) for items in pinned]
    _validate_form_overlap(prototype, form_count, overlap)
    common = _select_common_items(prototype, scale, overlap, np.concatenate(pinned))
    if spec.target_sem is None:
        return _assemble_disjoint_forms(prototype, scale, pinned, common, spec.plan.length)
    # The best items are divided among the forms, so each must be longer than a single test.
    length = len(prototype.selected)
    max_length = spec.plan.length if spec.plan.is_uniform else len(candidates)
    while True:
        forms = _assemble_disjoint_forms(prototype, scale, pinned, common, length)
        required_length = length * (max(form.sem for form in forms) / spec.target_sem) ** 2
        next_length = min(int(np.ceil(required_length)), max_length)
        distinct_count = _count_distinct_items(next_length, form_count, overlap)
        if next_length <= length or distinct_count > len(prototype.bounds.allowed):
            return forms
        length = next_length


def assemble_linked_series(
    candidates: CandidateItems,
    specs: Sequence[AssemblySpecification],
    scale: Scale,
    link_count: int,
    pins: Pins = (),
) -> list[Assembly]:
    """Return a test per specification, each sharing `link_count` or more with the previous."""
    pinned_by_test = group_pins_by_test(candidates, pins, len(specs))
    tests = [_assemble_including(candidates, specs[0], scale, pinned_by_test[0])]
    for spec, pinned in zip(specs[1:], pinned_by_test[1:], strict=True):
        previous = tests[-1]
        _validate_overlap(link_count, min(len(previous.selected), spec.plan.length))
        # Link items lie in the intersection of the difficulty ranges, or else at the nearer end.
        link_range = np.clip(spec.plan.difficulties[[0, -1]], *previous.difficulties[[0, -1]])
        # Not `previous.bounds.required`, which includes the links to its own predecessor.
        bounds = constraints.build_bound_set(candidates, spec.constraints, spec.plan.length)
        required = np.intersect1d(bounds.required, previous.selected)
        links = _select_link_items(previous, link_range, max(link_count, len(required)), required)
        tests.append(_assemble_including(candidates, spec, scale, np.union1d(links, pinned)))
    return tests


def format_form_name(index: int) -> str:
    return _("Form {letter}").format(letter=ascii_uppercase[index])


def are_parallel(tests: Sequence[Assembly]) -> bool:
    """Return False for a linked series; True for parallel forms or a single test."""
    return all(test.specification is tests[0].specification for test in tests)


def compute_max_sem_difference(forms: Sequence[Assembly]) -> float:
    """Return the greatest difference between the SEM curves over the target, in logits."""
    plan = forms[0].plan
    curves = [plan.compute_sem_curve(form.model, _build_ability_grid(plan)) for form in forms]
    return float(np.ptp(curves, axis=0).max())


def group_pins_by_test(candidates: CandidateItems, pins: Pins, test_count: int) -> list[Integers]:
    """Return the pinned items of each test. An index beyond the last test maps to the last."""
    return [
        candidates.find_indices(code for code, test in pins if min(test, test_count - 1) == index)
        for index in range(test_count)
    ]


def _assemble_including(
    candidates: CandidateItems, spec: AssemblySpecification, scale: Scale, items: Integers
) -> Assembly:
    rules = [Include(candidates.get_codes(items))] if len(items) else []
    return assemble_form(candidates, spec.add_constraints(*rules), scale)


def _select_common_items(form: Assembly, scale: Scale, overlap: int, pinned: Integers) -> Integers:
    """Return the `overlap` items common to all forms, excluding those in `pinned`."""
    if overlap and np.isin(pinned, form.selected).any():
        exclusion = Exclude(form.candidates.get_codes(pinned), _("those that are pinned"))
        form = assemble_form(form.candidates, form.specification.add_constraints(exclusion), scale)
    return _select_link_items(form, form.difficulties[[0, -1]], overlap, form.bounds.required)


def _build_ability_grid(plan: Plan) -> Floats:
    if plan.pass_mark is not None:
        return plan.pass_mark + np.linspace(-1, 1, 5)
    return np.linspace(plan.target.lowest, plan.target.highest, 21)


def _count_distinct_items(length: int, form_count: int, overlap: int) -> int:
    return form_count * (length - overlap) + overlap


def _validate_overlap(overlap: int, length: int) -> None:
    if not 0 <= overlap < length:
        message = _("The shared items must be from 0 to {maximum}; got {count}.")
        message = message.format(maximum=length - 1, count=overlap)
        raise InputError(message, "overlap", code="overlap_out_of_range")


def _validate_form_overlap(prototype: Assembly, form_count: int, overlap: int) -> None:
    length, available = len(prototype.selected), len(prototype.bounds.allowed)
    _validate_overlap(overlap, length)
    if (required := len(prototype.bounds.required)) > overlap:
        message = _("Required items are in every form. Let the forms share at least {required}.")
        raise InputError(message.format(required=required), "overlap", code="overlap_out_of_range")
    if (needed := _count_distinct_items(length, form_count, overlap)) > available:
        message = _(
            "{count} forms of {length} that share {overlap} need {needed} items, and the bank has "
            "{available} to choose from. Let them share {minimum}, or add {missing} items."
        ).format(
            count=form_count,
            length=length,
            overlap=overlap,
            needed=needed,
            available=available,
            minimum=-((available - form_count * length) // (form_count - 1)),
            missing=needed - available,
        )
        raise InputError(message, "overlap", code="overlap_out_of_range")


def _select_link_items(
    test: Assembly, link_range: Floats, link_count: int, required: Integers
) -> Integers:
    """Return `link_count` items of `test`, evenly spaced in difficulty over `link_range`."""
    candidates = test.candidates
    if link_count == 0:
        return test.selected[:0]
    low, high = link_range
    designed = low + (np.arange(link_count) + 0.5) / link_count * (high - low)
    outside = np.flatnonzero(~test.bounds.build_mask(test.selected))
    rules: list[Constraint] = [
        *(rule for rule in test.specification.all_constraints if isinstance(rule, AllOrNone)),
        Include(candidates.get_codes(required)),
        Exclude(candidates.get_codes(outside), _("outside the first test")),
    ]
    solver = partial(select_nearest_items, designed, candidates.model.locations)
    try:
        return single_form.solve_with_constraints(candidates, rules, link_count, solver)[0]
    except InputError:
        message = _(
            "The tests cannot share just {count} items without separating some that must come "
            "together. Share another number."
        ).format(count=link_count)
        raise InputError(message, "overlap", code="infeasible_overlap") from None


@dataclass(frozen=True, eq=False)
class _QuotaReservation:
    """Reserves enough of a quota's items for the forms not yet assembled."""

    quota: Quota
    bound: CountBound

    def __str__(self) -> str:
        return _("{quota} in each of the other forms too").format(quota=self.quota)

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]:
        return [self.bound]

    def suggest_fix(self, candidates: CandidateItems, bound: CountBound, selected: Integers) -> str:
        message = _("Add {count} items for {label}, or let the forms share more.")
        return message.format(count=len(selected) - bound.maximum, label=self.quota.label)


def _build_quota_error(quota: Quota, form_count: int, missing_count: int) -> InputError:
    message = _(
        "The bank cannot give {count} forms {quota} each. "
        "Add {missing} items for {label}, lower the quota, or let the forms share more."
    ).format(count=form_count, quota=quota, missing=missing_count, label=quota.label)
    return InputError(message, "constraints", code="too_few_items")


def _assemble_disjoint_forms(
    prototype: Assembly, scale: Scale, pinned: list[Integers], common: Integers, length: int
) -> list[Assembly]:
    """Return a form per entry of `pinned`. They are disjoint apart from `common`."""
    candidates, spec, form_count = prototype.candidates, prototype.specification, len(pinned)
    forms: list[Integers] = []
    unused = np.setdiff1d(prototype.bounds.allowed, common)
    base_spec = spec.fix_length(length).add_constraints(Include(candidates.get_codes(common)))
    for index in range(form_count):
        reservations = []
        for quota in spec.constraints:
            if isinstance(quota, Quota) and quota.minimum and index < form_count - 1:
                (bound,) = quota.build_bounds(candidates, length)
                members = np.intersect1d(bound.members, unused)
                per_form = max(bound.minimum - len(np.intersect1d(bound.members, common)), 0)
                spare = len(members) - per_form * (form_count - 1 - index)
                if spare < per_form:
                    raise _build_quota_error(quota, form_count, per_form - spare)
                reservations.append(_QuotaReservation(quota, CountBound(members, maximum=spare)))
        pin_exclusions = [
            Exclude(candidates.get_codes(pinned[later]), format_form_name(later))
            for later in range(index + 1, form_count)
            if len(pinned[later])
        ]
        form_spec = base_spec.add_constraints(*reservations, *pin_exclusions)
        forms.append(_assemble_including(candidates, form_spec, scale, pinned[index]).selected)
        unique_items = np.setdiff1d(forms[-1], common)
        unused = np.setdiff1d(unused, unique_items)
        exclusion = Exclude(candidates.get_codes(unique_items), format_form_name(index))
        base_spec = base_spec.add_constraints(exclusion)
    bounds = constraints.build_bound_set(candidates, spec.all_constraints, length)
    _equalize_forms(prototype, bounds, forms, np.concatenate(pinned))
    return [Assembly(spec, candidates, items, bounds) for items in forms]


def _equalize_forms(
    prototype: Assembly, bounds: BoundSet, forms: list[Integers], pinned: Integers
) -> None:
    """Swap items between `forms`, in place, until their information curves match.

    Sequential assembly gives the best items to the first form.
    """
    candidates, plan = prototype.candidates, prototype.plan
    information = candidates.model.compute_information(_build_ability_grid(plan))
    information = information / information[:, forms[0]].sum(axis=1, keepdims=True)
    # In a self-tailored booklet, swap only nearby positions, and preserve the topic balance.
    is_balanced = bool(plan.rule and prototype.specification.mix_topics)
    max_distance = max(0 if plan.rule else _SWAP_BATCH_SIZE // (2 * bounds.length), _SWAP_DISTANCE)
    positions, topics = np.arange(bounds.length), candidates.topic_numbers
    positions_a, positions_b = np.nonzero(abs(positions[:, None] - positions) <= max_distance)
    is_movable, has_swapped = ~bounds.build_mask(pinned), True
    while has_swapped:
        has_swapped = False
        for form_a, form_b in combinations(forms, 2):
            items_a, items_b = form_a[positions_a], form_b[positions_b]
            excess = information[:, form_a].sum(1) - information[:, form_b].sum(1)
            shift = 2 * (information[:, items_b] - information[:, items_a])
            gains = (excess**2).sum() - ((excess[:, None] + shift) ** 2).sum(axis=0)
            gains *= is_movable[items_a] & is_movable[items_b]
            gains *= bounds.find_feasible_swaps(form_a, items_a, items_b)
            gains *= bounds.find_feasible_swaps(form_b, items_b, items_a)
            if is_balanced:  # a cross-topic swap must gain 2% of information at every ability
                gains -= (topics[items_a] != topics[items_b]) * len(excess) * 0.02**2
            best = gains.argmax()
            if gains[best] > 1e-7:
                form_a[positions_a[best]], form_b[positions_b[best]] = items_b[best], items_a[best]
                form_a[:], form_b[:] = map(candidates.sort_by_difficulty, (form_a, form_b))
                has_swapped = True
