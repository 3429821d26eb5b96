import numpy as np
import pytest
from pytest import approx

from design.planning.plans import build_plan
from design.planning.stopping import ExamineeBehaviour, StoppingRule, simulate_pupils
from design.planning.target import Shape, Target
from itembank.irt.rasch.model import Rasch
from tests.support.errors import raises_input_error


def simulate_measures(plan, ability, behaviour):
    abilities = np.full(10_000, float(ability))
    rng = np.random.default_rng(7)
    responses = simulate_pupils(plan.difficulties, plan.rule, abilities, rng, behaviour)
    model = Rasch(plan.difficulties)
    return responses, model.estimate_from_totals(
        responses.easiest, responses.hardest, responses.scores
    )


@pytest.mark.parametrize("ability", [-4, 0, 4])
@pytest.mark.parametrize(
    "behaviour",
    [
        ExamineeBehaviour(),
        ExamineeBehaviour(start_offset=0),
        ExamineeBehaviour(cross_probability=0.6),
    ],
    ids=str,
)
def test_24_item_segment_matches_sem_of_54_item_fixed_test(ability, behaviour):
    responses, measures = simulate_measures(
        build_plan(Target(0, 2), sem=0.5, segment=24), ability, behaviour
    )

    sem, bias = measures.standard_errors.mean(), measures.abilities.mean() - ability
    print(f"mean SEM {sem:.3f}, bias {bias:.3f}, of {len(measures.abilities)} pupils")
    assert sem <= 0.51
    assert abs(bias) < 0.05
    assert responses.lengths.mean() < 25


@pytest.mark.parametrize(("sd", "sem", "segment"), [(1, 0.5, 24), (3, 0.4, 38), (1.5, 0.7, 13)])
def test_stopping_rule_achieves_designed_sem(sd, sem, segment):
    plan = build_plan(Target(1, sd), sem=sem, segment=segment)

    for ability in (1 - 2 * sd, 1, 1 + 2 * sd):
        assert (
            simulate_measures(plan, ability, ExamineeBehaviour())[1].standard_errors.mean()
            <= sem * 1.02
        )


def test_no_shorter_booklet_reaches_the_sem():
    plan = build_plan(Target(0, 2), sem=0.5, segment=24)

    assert plan.sem <= 0.5 < build_plan(Target(0, 2), length=plan.length - 1, segment=24).sem


def test_tailored_plan_reports_segment_sem():
    tailored = build_plan(Target(0, 2), length=120, segment=20)

    assert tailored.sem > 2 / 20**0.5 > build_plan(Target(0, 2), length=120).sem


@pytest.mark.parametrize("segment", [10, 16, 18])
def test_short_segment_error_reports_feasible_minimum(segment):
    with raises_input_error("segment_too_short", "take 17 ", "at least 19 ", field="segment"):
        build_plan(Target(0, 2), sem=0.5, segment=segment)
    assert build_plan(Target(0, 2), sem=0.5, segment=19).sem <= 0.5


def test_narrow_target_yields_fixed_plan_with_note():
    plan = build_plan(Target(0, 0.4), sem=0.5, segment=18)

    assert (plan.rule, plan.width) == (None, 0)
    assert "fixed test serves" in plan.notes[0]


def test_sem_above_half_sd_produces_note():
    assert "not well below" in build_plan(Target(0, 0.8), sem=0.5).notes[0]
    assert not build_plan(Target(0, 2), sem=0.5).notes


@pytest.mark.parametrize("shape", list(Shape))
def test_formula_sem_matches_summed_item_information(shape):
    plan = build_plan(Target(1, 1.75, shape), sem=0.4)

    assert plan.compute_sem(plan.model) == approx(plan.sem, rel=0.002)


@pytest.mark.parametrize(
    ("field", "value", "code"),
    [
        ("sem", 0, "sem_out_of_range"),
        ("sem", -1, "sem_out_of_range"),
        ("sem", 0.02, "sem_unreachable"),
        ("length", 10**6, "item_count_out_of_range"),
        ("length", 0, "item_count_out_of_range"),
    ],
)
def test_invalid_precision_reports_field(field, value, code):
    with raises_input_error(code, field=field):
        build_plan(Target(0, 2), **{field: value})


@pytest.mark.parametrize(
    ("start", "crossed", "segment"),
    [
        (6, [7, 9], (5, 9)),  # two crosses, then back to make up five
        (2, [8, 9], (2, 9)),  # a start that was too easy costs more items
        (1, [1, 2], (1, 5)),  # nothing to go back to, so on again
        (9, [], (6, 10)),  # out of items before the crosses
        (6, [4, 5, 6, 7], (3, 7)),  # crosses on the way back do not count
    ],
)
def test_stopping_rule_segment_bounds(start, crossed, segment):
    marks = np.isin(np.arange(1, 11), crossed)[None, :].astype(float)
    easiest, hardest = StoppingRule(item_count=5, cross_count=2).compute_segments(
        marks, np.array([start])
    )

    assert (easiest[0], hardest[0]) == segment


@pytest.mark.parametrize("markers", [(-1, None, 3), (-1, 1, None), (None, 1, 3)])
def test_any_two_marker_items_give_the_same_target(markers):
    assert Target.from_items(*markers, Shape.INTERVAL) == Target(1, 1)


def test_tail_proportion_uses_normal_quantile():
    assert Target.from_items(-1.645, None, 1.645, Shape.NORMAL, 0.05).sd == approx(1, abs=1e-3)
