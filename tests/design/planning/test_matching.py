import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linear_sum_assignment

from design.assembly.candidates import CandidateItems
from design.assembly.constraints import Include
from design.assembly.single_form import AssemblySpecification, assemble_form
from design.planning.plans import build_plan
from design.planning.target import Target
from itembank.irt.scale import Scale, Unit
from itembank.records import ItemRecord
from tests.support.errors import raises_input_error

LOGITS = Scale(Unit.LOGIT)
PLAN = build_plan(Target(0, 2), sem=0.5)


def match_items(bank, pinned=()):
    candidates = CandidateItems.from_records(
        [ItemRecord(str(n), difficulty=difficulty) for n, difficulty in enumerate(bank)]
    )
    return assemble_form(
        candidates, AssemblySpecification(PLAN, (Include(candidates.get_codes(pinned)),)), LOGITS
    )


@pytest.mark.parametrize("seed", range(20))
def test_match_equals_optimal_assignment_with_pins(seed):
    rng = np.random.default_rng(seed)
    bank = rng.normal(0, 2, rng.integers(54, 300)).round(1)  # with ties
    pinned = rng.choice(len(bank), seed % 4, replace=False)
    costs = np.subtract.outer(PLAN.difficulties, bank) ** 2
    best = linear_sum_assignment(costs - 1e4 * np.isin(np.arange(len(bank)), pinned))

    match = match_items(bank, pinned.tolist())

    assert ((match.difficulties - match.designed_difficulties) ** 2).sum() == approx(
        costs[best].sum()
    )
    assert len(set(match.selected)) == 54
    assert set(pinned) <= set(match.selected)
    assert (np.diff(match.difficulties) >= 0).all()


def test_dense_bank_produces_no_notes():
    assert match_items(np.linspace(-7, 7, 200)).build_notes(LOGITS) == []


def test_gap_bounds_and_missing_count():
    bank = np.r_[np.linspace(-7, 0, 80), np.linspace(3, 7, 50)]
    (gap,) = match_items(bank).gaps

    assert 0 < gap.low < 0.7
    assert 2.3 < gap.high < 3
    assert (
        gap.missing_count == ((PLAN.difficulties > 0.45) & (PLAN.difficulties < 2.55)).sum() == 11
    )


def test_narrow_bank_fills_test_and_reports_gaps():
    match = match_items(np.linspace(-2, 2, 100))
    notes = match.build_notes(LOGITS)

    assert len(match.selected) == 54
    assert "less precise" in notes[0]
    assert [gap.high < -2 for gap in match.gaps] == [True, False]
    assert notes[-1].startswith("Write 15 items between 2.")


def test_item_shortage_error_reports_gaps():
    with raises_input_error("too_few_items", "54 items", "has 30", "Write"):
        match_items(np.linspace(-5, 0, 30))
