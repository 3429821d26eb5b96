"""Pinning, excluding and swapping a draft's items. A swap is a pin and an exclusion together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from design.assembly.constraints import Exclude, Include
from design.assembly.multiple_forms import are_parallel
from design.assembly.specification import DesignSpecification
from design.models import Design
from design.planning.matching import DISCREPANCY_TOLERANCE
from design.services.assembly import Proposal
from design.services.candidates import get_bank_candidates

ALTERNATIVE_COUNT = 6


def update_overrides(
    design: Design,
    pin: int | None = None,
    exclude: int | None = None,
    free: int | None = None,
    test_index: int | None = None,
) -> None:
    """Pin in the test at `test_index`, or in all if it is None. Exclusions apply to all tests.

    The caller saves `design`.
    """
    affected = (pin, exclude, free)
    design.pinned = [pk for pk in design.pinned if pk not in affected] + ([pin] if pin else [])
    design.excluded = [pk for pk in design.excluded if pk not in affected]
    design.excluded += [exclude] if exclude else []
    test_indices = {pk: index for pk, index in _get_pins(design).items() if pk not in affected}
    if pin and test_index is not None:
        test_indices[pin] = test_index
    design.answers["pinned_to"] = list(test_indices.items())


def find_pin_test_index(item_id: int, proposals: Sequence[Proposal], test_index: int) -> int | None:
    """Return `test_index`, or None if `item_id` is common to all parallel forms."""
    is_common = all(item_id in proposal.item_ids for proposal in proposals)
    is_parallel = are_parallel([proposal.assembly for proposal in proposals])
    return None if is_common and is_parallel else test_index


def apply_overrides(design: Design, specification: DesignSpecification) -> DesignSpecification:
    """Return `specification` with the pins and exclusions of `design` that name usable items."""
    source, test_indices = get_bank_candidates(design.bank), _get_pins(design)

    def find_codes(item_ids: list[int]) -> dict[int, str]:
        indices = np.flatnonzero(np.isin(source.ids, item_ids))
        codes = source.candidates.get_codes(indices)
        return dict(zip(source.ids[indices].tolist(), codes, strict=True))

    constraints = list(specification.constraints)
    if included := find_codes([pk for pk in design.pinned if pk not in test_indices]):
        constraints.append(Include(tuple(included.values())))
    if excluded := find_codes(design.excluded):
        constraints.append(Exclude(tuple(excluded.values())))
    pins = tuple((code, test_indices[pk]) for pk, code in find_codes(list(test_indices)).items())
    return replace(specification, constraints=tuple(constraints), pins=pins)


def find_alternatives(
    design: Design, proposals: Sequence[Proposal], test_index: int, item_id: int
) -> list[int]:
    """Return the ids of the unused items nearest to the designed difficulty of `item_id`."""
    if item_id not in proposals[test_index].item_ids:
        return []
    test, ids = proposals[test_index].assembly, get_bank_candidates(design.bank).ids
    designed_difficulty = test.designed_difficulties[ids[test.selected].tolist().index(item_id)]
    used = np.concatenate([proposal.assembly.selected for proposal in proposals])
    unused = np.setdiff1d(test.bounds.allowed, used)
    distances = np.abs(test.candidates.model.locations[unused] - designed_difficulty)
    # Penalise a candidate that would force further replacements.
    leaving = np.flatnonzero(ids == item_id)
    is_infeasible = ~test.bounds.find_feasible_swaps(test.selected, leaving, unused)
    nearest = np.argsort(distances + DISCREPANCY_TOLERANCE * is_infeasible)[:ALTERNATIVE_COUNT]
    return ids[unused[np.sort(nearest)]].tolist()


def _get_pins(design: Design) -> dict[int, int]:
    """Return the test index by item id, for items that are pinned to a single test."""
    return dict(design.answers.get("pinned_to", ()))
