from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pytest

from btd_site.core.files import UserFile
from btd_site.demo.bank import BANK_PATH
from design.assembly.candidates import CandidateItems
from design.assembly.constraints import AllOrNone, Exclude, Include, MutualExclusion, Quota
from design.assembly.optimal import maximize_information
from design.assembly.single_form import (
    AssemblyMethod,
    AssemblySpecification,
    assemble_form,
    build_bound_set,
)
from design.planning.objectives import Objective
from design.planning.plans import build_plan
from design.planning.target import Shape, Target
from itembank.formats.registry import read_bank
from itembank.irt.rasch.model import Rasch
from itembank.irt.scale import Scale
from itembank.records import ItemRecord
from tests.support.errors import raises_input_error


def build_items(difficulties, topics="ABC"):
    return [
        ItemRecord(f"I{n}", topic=topics[n % len(topics)], difficulty=float(difficulty))
        for n, difficulty in enumerate(difficulties)
    ]


def select_items(items, specification):
    return [
        items[index]
        for index in assemble_form(
            CandidateItems.from_records(items), specification, Scale()
        ).printed_order
    ]


def satisfies_constraints(test):
    codes, topics = {item.code for item in test}, Counter(item.topic for item in test)
    return (
        topics["A"] == 2
        and topics["B"] <= 1
        and sum("oral" in item.tags for item in test) >= 2
        and "I2" in codes
        and "I5" not in codes
        and not {"I0", "I3"} <= codes
        and not {"I8", "I9"} <= codes
        and ("I6" in codes) == ("I7" in codes)
        and ("I10" in codes) == ("I11" in codes)
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("objective", ["match", "interval", "normal", "pass mark"])
def test_small_cases_equal_brute_force(objective, seed):
    items = build_items(np.random.default_rng(seed).normal(0, 2, 14))
    items = [replace(item, tags=("oral",) * (n % 2)) for n, item in enumerate(items)]
    items[0] = replace(items[0], enemies=("I3",))
    items[6:8] = [replace(item, passage="A story") for item in items[6:8]]
    constraints = (
        Quota("a", 2, 2),
        Quota("B", maximum=20, is_percentage=True),
        Quota("Oral", minimum=2, is_tag=True),
        Include(("I2",)),
        Exclude(("I5",)),
        MutualExclusion(("I8", "I9")),
        AllOrNone(("I10", "I11")),
    )
    plan = build_plan(
        Target(0, 1.5, Shape.NORMAL if objective == "normal" else Shape.INTERVAL), length=5
    )

    def compute_cost(test):
        difficulties = np.sort([item.difficulty for item in test])
        if objective == "match":
            return ((difficulties - plan.difficulties) ** 2).sum()
        if objective == "pass mark":
            return plan.compute_sem_curve(Rasch(difficulties), np.array([1.0]))[0]
        return plan.compute_sem(Rasch(difficulties))

    method = AssemblyMethod.MATCH if objective == "match" else AssemblyMethod.OPTIMAL
    plan = replace(plan, pass_mark=1.0 if objective == "pass mark" else None)
    test = select_items(items, AssemblySpecification(plan, constraints, method))
    assert satisfies_constraints(test)
    best = min(map(compute_cost, filter(satisfies_constraints, combinations(items, 5))))
    assert compute_cost(test) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(("sd", "min_coefficient"), [(1, 7.48), (1.5, 9.51), (2, 11.49)])
def test_optimal_variance_is_within_1_percent_of_lower_bound(sd, min_coefficient):
    candidates = CandidateItems.from_records(
        build_items(np.random.default_rng(1).uniform(-6, 6, 5000), "ABCDE")
    )
    quotas = tuple(Quota(topic, 10, 10) for topic in "ABCDE")
    specification = AssemblySpecification(
        build_plan(Target(0, sd), length=50), quotas, AssemblyMethod.OPTIMAL
    )
    test = assemble_form(candidates, specification, Scale())
    assert set(Counter(candidates.items[index].topic for index in test.selected).values()) == {10}
    assert test.sem_lower_bound**2 * 50 == pytest.approx(min_coefficient, abs=0.02)
    assert test.sem_lower_bound**2 <= test.sem**2 <= test.sem_lower_bound**2 * 1.01


def test_optimal_reduces_example_1_from_54_to_47_items():
    plan = build_plan(Target(0, 2), sem=0.5)
    specification = AssemblySpecification(plan, method=AssemblyMethod.OPTIMAL, target_sem=0.5)
    test = assemble_form(
        CandidateItems.from_records(build_items(np.linspace(-6, 6, 1500))), specification, Scale()
    )
    assert test.sem <= 0.5
    assert len(test.selected) in (46, 47)  # 11.49 / 0.5² is 45.96
    assert len(test.selected) + test.saved_item_count == 54


def test_optimal_uses_information_of_any_model():
    @dataclass
    class Discriminating:
        slopes: np.ndarray

        def compute_information(self, abilities):
            return self.slopes**2 / 4 / np.cosh(np.outer(abilities, self.slopes) / 2) ** 2

    candidates = CandidateItems(
        build_items(np.zeros(6)), Discriminating(np.array([1, 3, 0.5, 2, 1, 2.5]))
    )
    best = maximize_information(
        candidates.model, Objective.from_pass_mark(0), build_bound_set(candidates, [], 3)
    )
    assert sorted(best.selected) == [1, 3, 5]


def test_optimal_method_rejects_self_tailored_plan():
    with raises_input_error("optimal_requires_fixed_test", field="method"):
        AssemblySpecification(
            build_plan(Target(0, 2), sem=0.5, segment=24), method=AssemblyMethod.OPTIMAL
        )


def test_fractional_percentage_quota_rounds_either_way():
    quotas = tuple(Quota(topic, 33.3, 33.3, is_percentage=True) for topic in "ABC")
    specification = AssemblySpecification(build_plan(Target(0, 1), length=20), quotas)
    test = select_items(build_items(np.linspace(-3, 3, 90)), specification)
    assert sorted(Counter(item.topic for item in test).values()) == [6, 7, 7]


def test_passages_are_complete_and_contiguous_in_fixed_test():
    items = build_items(np.linspace(-3, 3, 40))
    items = [replace(item, passage=f"P{n % 8}") for n, item in enumerate(items)]
    test = select_items(items, AssemblySpecification(build_plan(Target(0, 1), length=15)))
    assert [len({item.passage for item in test[index : index + 5]}) for index in (0, 5, 10)] == [
        1,
        1,
        1,
    ]


def test_passage_split_required_by_length_is_reported():
    items = build_items(np.linspace(-3, 3, 40))
    items = [replace(item, passage=f"P{n % 8}") for n, item in enumerate(items)]
    test = assemble_form(
        CandidateItems.from_records(items),
        AssemblySpecification(build_plan(Target(0, 1), length=17)),
        Scale(),
    )
    assert sorted(Counter(items[n].passage for n in test.selected).values()) == [2, 5, 5, 5]
    assert "passage" in test.build_notes(Scale())[-1]


def compute_modal_topic_proportion(test, segment):
    """Return the mean proportion of a segment's items that have its most frequent topic."""
    topics = [item.topic for item in test]
    segments = [topics[index : index + segment] for index in range(len(topics) - segment + 1)]
    return np.mean([max(Counter(segment_topics).values()) for segment_topics in segments]) / segment


@pytest.mark.parametrize(
    "quotas", [(), tuple(Quota(t, 25, 25, is_percentage=True) for t in "ABCD")]
)
def test_topic_balancing_preserves_order_sem_and_quotas(quotas):
    rng = np.random.default_rng(3)
    topics = rng.integers(4, size=800)
    items = build_items(rng.normal((topics - 1.5) * 1.5, 3), ["ABCD"[topic] for topic in topics])
    plan = build_plan(Target(0, 2), sem=0.5, segment=24)
    unbalanced = select_items(items, AssemblySpecification(plan, quotas, mix_topics=False))
    balanced = select_items(items, AssemblySpecification(plan, quotas))
    assert (
        compute_modal_topic_proportion(balanced, 24)
        < 0.33
        < 0.38
        < compute_modal_topic_proportion(unbalanced, 24)
    )
    difficulties = np.array([item.difficulty for item in balanced])
    assert (np.diff(difficulties) >= 0).all()
    assert len({item.code for item in balanced}) == plan.length
    assert plan.compute_sem(Rasch(difficulties)) < plan.sem * 1.01
    if quotas:
        assert np.ptp(list(Counter(item.topic for item in balanced).values())) <= 1


def test_topic_balancing_preserves_demo_booklet_sem():
    plan = build_plan(Target(0, 2), sem=0.5, segment=24)
    items = read_bank(UserFile.from_path(str(BANK_PATH))).items
    test = assemble_form(CandidateItems.from_records(items), AssemblySpecification(plan), Scale())
    assert test.sem < 0.505


def capture_assembly_error(*constraints, length=10, items=None, code="infeasible_constraints"):
    items = items or build_items(np.linspace(-3, 3, 27))
    with raises_input_error(code) as caught:
        select_items(
            items, AssemblySpecification(build_plan(Target(0, 1), length=length), constraints)
        )
    return str(caught.value)


def test_quota_exceeding_bank_reports_missing_item_count():
    message = capture_assembly_error(Quota("A", 12), Quota("B", 1), length=20)
    assert "This cannot hold: at least 12 on A." in message
    assert "A needs 12 items and the bank has 9. Add 3, or lower the quota to 9." in message


def test_infeasibility_reports_minimal_conflict_and_both_fixes():
    message = capture_assembly_error(Quota("A", 6), Exclude(("I2",)), Quota("B", 6))
    assert "at least 6 on A; at least 6 on B; a length of 10 items." in message
    assert "from 6 items to 4" in message or message.count("from 6 items to 5") == 2
    assert "Or make the test 12 items long." in message
    assert "I2" not in message


def test_included_enemies_are_reported():
    items = build_items(np.linspace(-3, 3, 27))
    items[4] = replace(items[4], enemies=("I9",))
    message = capture_assembly_error(Include(("I4", "I9")), items=items)
    assert "include I4, I9; items marked as enemies stay apart." in message
    assert "Do without I" in message


def test_infeasible_booklet_exclusion_reports_count_to_allow():
    message = capture_assembly_error(Exclude(tuple(f"I{n}" for n in range(20)), "Spring"))
    assert "Allow 3 of the items from Spring" in message
    assert "Or make the test 7 items long." in message


def test_unknown_topic_error_lists_topics():
    assert "The topics are: A, B, C." in capture_assembly_error(
        Quota("Algerba", 2), code="unknown_label"
    )


def test_user_constraint_takes_precedence_over_passage():
    items = [ItemRecord(f"I{n}", passage="Story" * (n < 6), difficulty=n / 10) for n in range(8)]
    specification = AssemblySpecification(
        build_plan(Target(0, 1), length=7), (AllOrNone(("I6", "I7")),)
    )
    test = assemble_form(CandidateItems.from_records(items), specification, Scale())
    assert {6, 7} < set(test.selected)
    assert "Split" in test.build_notes(Scale())[-1]


@pytest.mark.parametrize("shape", Shape)
def test_column_generation_matches_full_relaxation_bound(shape, monkeypatch):
    candidates = CandidateItems.from_records(
        build_items(np.random.default_rng(0).normal(1, 2, 1500))
    )
    specification = AssemblySpecification(
        build_plan(Target(0, 1.5, shape), length=30), method=AssemblyMethod.OPTIMAL
    )
    lower_bound = assemble_form(candidates, specification, Scale()).sem_lower_bound
    monkeypatch.setattr("design.assembly.milp.COLUMN_BATCH_SIZE", 1500)
    # Column generation stops within 0.02% of the variance.
    assert lower_bound == pytest.approx(
        assemble_form(candidates, specification, Scale()).sem_lower_bound, rel=2e-4
    )


@pytest.mark.parametrize(("sd", "seed"), [(1.5, 0), (2.5, 0), (2.5, 3)])
def test_optimal_is_within_1_percent_despite_local_minima(sd, seed):
    rng = np.random.default_rng(seed)
    topics = rng.integers(5, size=5000)
    items = [
        ItemRecord(str(n), topic=str(topics[n]), difficulty=difficulty)
        for n, difficulty in enumerate(rng.normal((topics - 2) * 0.5, 2))
    ]
    quotas = tuple(Quota(str(topic), 10, 10) for topic in range(5))
    specification = AssemblySpecification(
        build_plan(Target(0, sd), length=50), quotas, AssemblyMethod.OPTIMAL
    )
    test = assemble_form(CandidateItems.from_records(items), specification, Scale())
    assert 0.99 < (test.sem_lower_bound / test.sem) ** 2 <= 1
