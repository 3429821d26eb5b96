"""Wright & Douglas's printed figures, from the formulas."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from design.planning import normal_tests, uniform
from design.planning.plans import Plan, build_plan
from design.planning.target import Shape, Target
from itembank.irt.rasch.model import Rasch
from itembank.irt.scale import BRYTES_PER_LOGIT, Scale

BRYTES = Scale()


def read_table(name):
    with (Path(__file__).parent / "tables" / f"{name}.csv").open() as file:
        rows = csv.DictReader(file)
        return [{key: float(cell) for key, cell in row.items() if cell} for row in rows]


@pytest.mark.parametrize("row", read_table("table1_min_error_coefficient"))
@pytest.mark.parametrize("shape", list(Shape))
def test_table_1_minimum_error_coefficients(row, shape):
    target = Target(0, row["s"], shape)
    width = uniform.find_optimal_width(target)

    # One unit in the last printed place. The normal columns also mix 2.9 with 1.7² = 2.89.
    assert uniform.compute_error_coefficient(target, width) == approx(
        row[f"{shape}_target_uniform_test"], abs=0.01
    )
    assert normal_tests.compute_min_coefficient(target) == approx(
        row[f"{shape}_target_normal_test"], abs=0.015
    )
    if shape is Shape.NORMAL:  # found "by inspection", in steps of an eighth
        assert width == approx(row["normal_target_uniform_width"], abs=0.125)


@pytest.mark.parametrize("row", read_table("table2_best_width_logits"))
@pytest.mark.parametrize("shape", list(Shape))
def test_table_2_best_widths_and_the_simple_rule(row, shape):
    target = Target(0, row["s"], shape)
    simple = uniform.evaluate_simple_rules(target)

    assert uniform.find_optimal_width(target) == approx(row[f"{shape}_w"], abs=1)  # printed whole
    assert round(simple.width) == row["simple_w"]
    if f"{shape}_efficiency" in row:
        assert 100 * simple.efficiency == approx(row[f"{shape}_efficiency"], abs=1)


@pytest.mark.parametrize("row", read_table("table3a_best_width_brytes"))
@pytest.mark.parametrize("shape", list(Shape))
def test_table_3a_best_widths_in_brytes(row, shape):
    target = Target(0, BRYTES.from_distance(row["s"]), shape)

    assert BRYTES.to_distance(uniform.find_optimal_width(target)) == approx(
        row[f"{shape}_w"], abs=5
    )
    assert BRYTES.to_distance(uniform.evaluate_simple_rules(target).width) == approx(
        row["simple_w"]
    )


def compute_root_coefficient(f, w):
    return math.sqrt(uniform.compute_score_coefficient(f, w))


@pytest.mark.parametrize(
    ("name", "formula", "unit"),
    [
        ("table3_measure_logits", uniform.compute_relative_ability, 1),
        ("table4_root_c_logits", compute_root_coefficient, 1),
        ("table4a_measure_brytes", uniform.compute_relative_ability, BRYTES_PER_LOGIT),
        ("table5a_root_c_brytes", compute_root_coefficient, BRYTES_PER_LOGIT),
    ],
)
def test_scoring_tables_match_except_misprints(name, formula, unit):
    cells = read_table(name)
    mismatches = [abs(unit * formula(c["f"], c["w"] / unit) - c["printed"]) > 0.1 for c in cells]

    assert len(cells) >= 264
    assert mismatches == [bool(cell["misprint"]) for cell in cells]


@pytest.mark.parametrize(
    ("length", "coefficient", "logits", "brytes"),
    [(100, 4, (0.04, 0.20, 0.57), (0.2, 1, 3)), (20, 9, (0.45, 0.67, 1.88), (2, 3, 9))],
)
def test_table_1a_boundary_values(length, coefficient, logits, brytes):
    plan = Plan(Target(0, 0), 0, length, math.sqrt(coefficient / length))
    values = (plan.least_observable_difference, plan.sem, plan.least_significant_difference)

    assert values == approx(logits, abs=0.02)  # the paper's 1.88 is 2.8 × 0.67
    assert [float(f"{BRYTES.to_distance(value):.1g}") for value in values] == approx(
        brytes, abs=0.11
    )


def test_table_2a_success_probabilities():
    abilities = BRYTES.from_position(np.arange(-20.0, 21, 5))
    probabilities = Rasch(np.zeros(1)).compute_expected_scores(abilities).ravel()

    assert probabilities.round(2).tolist() == [0.01, 0.04, 0.1, 0.25, 0.5, 0.75, 0.9, 0.96, 0.99]


def test_example_1_design():
    target = Target.from_items(None, 0.0, 4.0, Shape.INTERVAL)
    plan = build_plan(target, sem=0.5)

    assert (target.mean, target.sd) == (0, 2)
    assert (plan.height, plan.length) == (0, 54)
    assert (plan.width, plan.error_coefficient) == approx((11.01, 13.46), abs=0.005)
    assert (
        uniform.compute_length(uniform.evaluate_simple_rules(target).nominal_coefficient, 0.5) == 64
    )


def test_example_1_measure():
    actual = uniform.describe_test(np.r_[-4.2, -4.2, -4.0, np.zeros(54), 4.2, 4.3, 4.5])

    assert actual.width == approx(8.90, abs=0.005)  # the paper's 8.4 is a slip
    assert round(0.4 + uniform.compute_relative_ability(42 / 60, 8), 1) == 2.1
    assert round(compute_root_coefficient(42 / 60, 8) / math.sqrt(60), 1) == 0.4
