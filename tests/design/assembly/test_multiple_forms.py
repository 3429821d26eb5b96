from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

from design.assembly.candidates import CandidateItems
from design.assembly.constraints import Include, Quota
from design.assembly.multiple_forms import (
    assemble_linked_series,
    assemble_parallel_forms,
    compute_max_sem_difference,
)
from design.assembly.single_form import AssemblyMethod, AssemblySpecification
from design.assembly.trials import compute_trial_positions
from design.planning.plans import build_plan
from design.planning.target import Target
from itembank.irt.scale import Scale
from itembank.records import ItemRecord
from tests.support.errors import raises_input_error

PLAN = build_plan(Target(0, 1.5), length=30)


def build_candidates(item_count, topics="ABC"):
    difficulties = np.random.default_rng(2).uniform(-6, 6, item_count)
    return CandidateItems.from_records(
        [
            ItemRecord(f"I{n}", topic=topics[n % len(topics)], difficulty=difficulty)
            for n, difficulty in enumerate(difficulties)
        ]
    )


@pytest.mark.parametrize("method", AssemblyMethod)
def test_parallel_forms_satisfy_overlap_quotas_and_sem_match(method):
    candidates, specification = (
        build_candidates(150),
        AssemblySpecification(PLAN, (Quota("A", 12, 12), Include(("I7",))), method),
    )
    forms = assemble_parallel_forms(candidates, specification, Scale(), 3, overlap=6)
    common = set.intersection(*(set(form.selected) for form in forms))
    assert len(common) == 6
    assert 7 in common
    for first, second in combinations(forms, 2):
        assert set(first.selected) & set(second.selected) == common
    for form in forms:
        assert len(set(form.selected)) == 30
        assert Counter(candidates.items[index].topic for index in form.selected)["A"] == 12
    assert compute_max_sem_difference(forms) < 0.01


def test_first_form_reserves_quota_items_for_later_forms():
    candidates = build_candidates(300)
    central = np.argsort(abs(candidates.model.locations))[:10]
    items = [
        replace(item, topic="Rare" * (n in central)) for n, item in enumerate(candidates.items)
    ]
    specification = AssemblySpecification(
        build_plan(Target(0, 0.3), length=20), (Quota("Rare", 5),)
    )
    forms = assemble_parallel_forms(CandidateItems.from_records(items), specification, Scale(), 2)
    assert [np.isin(form.selected, central).sum() for form in forms] == [5, 5]
    with raises_input_error("too_few_items", "5 items for Rare", field="constraints"):
        assemble_parallel_forms(CandidateItems.from_records(items), specification, Scale(), 3)


def test_minimum_length_forms_reach_target_sem():
    specification = AssemblySpecification(
        build_plan(Target(0, 1.5), sem=0.6), method=AssemblyMethod.OPTIMAL, target_sem=0.6
    )
    forms = assemble_parallel_forms(build_candidates(300), specification, Scale(), 2)
    assert max(form.sem for form in forms) <= 0.6
    assert len(forms[0].selected) == len(forms[1].selected) < specification.plan.length


def test_item_shortage_reports_minimum_overlap():
    with raises_input_error("overlap_out_of_range", "share 5", "10 items", field="overlap"):
        assemble_parallel_forms(build_candidates(80), AssemblySpecification(PLAN), Scale(), 3)
    assert (
        len(
            assemble_parallel_forms(
                build_candidates(80), AssemblySpecification(PLAN), Scale(), 3, overlap=5
            )
        )
        == 3
    )


def test_adjacent_series_tests_have_link_items():
    specifications = [
        AssemblySpecification(build_plan(Target(mean, 1), length=25)) for mean in (-3, 0, 3)
    ]
    candidates = build_candidates(2000)
    series = assemble_linked_series(candidates, specifications, Scale(), link_count=6)
    for lower, upper in pairwise(series):
        assert len(np.intersect1d(lower.selected, upper.selected)) >= 6
        assert upper.sem < upper.specification.plan.sem * 1.01


def test_trial_position_follows_difficulty_or_defaults_to_middle_half():
    items = [ItemRecord(f"I{n}", passage="Story" * (n in (24, 25))) for n in range(40)]
    trials = [ItemRecord("X"), ItemRecord("Y", difficulty=2.5), ItemRecord("Z")]
    assert compute_trial_positions(trials, items, np.arange(40.0)) == [15, 3, 26]
    with raises_input_error("trial_enemy_conflict", "X", "I3", field="trials"):
        compute_trial_positions([ItemRecord("X", enemies=("I3",))], items, np.arange(40.0))
