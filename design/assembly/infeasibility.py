"""Diagnose infeasible constraints: find a minimal conflicting set and the smallest relaxation."""

from collections.abc import Iterator

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.assembly import constraints
from design.assembly.candidates import CandidateItems
from design.assembly.constraints import Quota, Rules, SeparateEnemies, WholePassages
from design.assembly.milp import MilpModel
from design.planning.matching import InfeasibleLengthError
from design.planning.plans import MAX_LENGTH, MIN_LENGTH

_ERROR_CODE = "infeasible_constraints"
_BANK_CONSTRAINT_COST = 1.01  # breaks ties in favour of relaxing the user's constraints


def find_passage_splits(candidates: CandidateItems, rules: Rules, length: int) -> tuple[str, ...]:
    """Return one code per passage of a minimal split; empty if no split is feasible."""
    others = [rule for rule in rules if not isinstance(rule, WholePassages)]
    if not candidates.passages or not _is_feasible(candidates, others, length):
        return ()
    milp = _build_milp(candidates, rules, length)
    owners = _list_owners(candidates, rules, length)
    is_passage = np.array([isinstance(owner, WholePassages) for owner in owners])
    milp.add_slack(milp.equality_rows[is_passage[milp.equality_bound_indices]], 1)
    selected = milp.solve_integer()
    assert selected is not None
    rows = np.flatnonzero(milp.bounds.find_violations(selected) & is_passage).tolist()
    return candidates.get_codes(milp.bounds.bounds[row].members[0] for row in rows)


def build_infeasibility_error(candidates: CandidateItems, rules: Rules, length: int) -> InputError:
    """Return an error that lists an irreducible infeasible subset, then the suggested fixes."""
    conflicting = rules = [rule for rule in rules if rule.build_bounds(candidates, length)]
    for rule in rules:
        remaining = [other for other in conflicting if other is not rule]
        if not _is_feasible(candidates, remaining, length):
            conflicting = remaining
    names = list(map(str, conflicting))
    if (new_length := find_feasible_length(candidates, conflicting, length)) is not None:
        names.append(_("a length of {length} items").format(length=length))
    heading = _("These cannot all hold: {}.") if len(names) > 1 else _("This cannot hold: {}.")
    changes = " ".join(_suggest_fixes(candidates, rules, length))
    message = heading.format("; ".join(names)) + "\n"
    message += _("The smallest change that would do: {changes}").format(changes=changes)
    new_length = (new_length and find_feasible_length(candidates, rules, length)) or 0
    # Percentage quotas depend on the length, so check the bounds of `new_length` too.
    if MIN_LENGTH <= new_length <= MAX_LENGTH and _is_feasible(candidates, rules, new_length):
        message += "\n" + _("Or make the test {length} items long.").format(length=new_length)
        return InfeasibleLengthError(message, "constraints", new_length, code=_ERROR_CODE)
    return InputError(message, "constraints", code=_ERROR_CODE)


def find_feasible_length(candidates: CandidateItems, rules: Rules, length: int) -> int | None:
    """Return the length nearest to `length` at which `rules` are feasible, or None."""
    milp = _build_milp(candidates, rules, length)
    milp.add_slack(milp.length_row, 1)
    selected = milp.solve_integer()
    return None if selected is None else len(selected)


def _suggest_fixes(candidates: CandidateItems, rules: Rules, length: int) -> Iterator[str]:
    owners = _list_owners(candidates, rules, length)
    milp = _build_milp(candidates, rules, length)
    is_enemy_bound = np.array([isinstance(owner, SeparateEnemies) for owner in owners])
    milp.add_slack(milp.bound_rows, np.where(is_enemy_bound, _BANK_CONSTRAINT_COST, 1))
    milp.add_slack(milp.equality_rows, _BANK_CONSTRAINT_COST)
    selected = milp.solve_integer()
    assert selected is not None  # there are at least `length` candidates
    for row in np.flatnonzero(milp.bounds.find_violations(selected)).tolist():
        bound = milp.bounds.bounds[row]
        owner, selected_members = owners[row], np.intersect1d(bound.members, selected)
        if isinstance(owner, Quota) and bound.minimum > length:  # more items would not help
            yield owner.suggest_lower_minimum(bound, len(selected_members))
        else:
            yield owner.suggest_fix(candidates, bound, selected_members)


def _list_owners(candidates: CandidateItems, rules: Rules, length: int) -> Rules:
    """Return the constraint that produced each bound, in the order of `build_bound_set`."""
    return [rule for rule in rules for _bound in rule.build_bounds(candidates, length)]


def _is_feasible(candidates: CandidateItems, rules: Rules, length: int) -> bool:
    return _build_milp(candidates, rules, length).solve_integer() is not None


def _build_milp(candidates: CandidateItems, rules: Rules, length: int) -> MilpModel:
    """Return a model over just enough items of each equivalence class to decide feasibility."""
    bounds = constraints.build_bound_set(candidates, rules, length)
    largest_group = int(bounds.member_counts[bounds.is_all_or_none].max(initial=0))
    class_size = max(length, int(bounds.minimums.sum()), largest_group)
    classes = bounds.group_equivalent_items(np.arange(len(candidates)))
    items = np.concatenate([members[:class_size] for members in classes], dtype=np.intp)
    return MilpModel(bounds, items)
