import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

from itembank.irt.provisional import interpolate_difficulties, solve_difficulty


@pytest.mark.parametrize("sd", [0.5, 1, 2])
@pytest.mark.parametrize("proportion", [0.01, 0.2, 0.5, 0.9, 0.99])
def test_difficulty_reproduces_expected_proportion(proportion, sd):
    difficulty = solve_difficulty(proportion, sd)
    success, _ = integrate.quad(
        lambda ability: special.expit(ability - difficulty) * stats.norm.pdf(ability, 0, sd),
        -20,
        20,
    )
    assert success == approx(proportion, abs=1e-7)


def test_unrated_items_are_interpolated_linearly():
    difficulties = interpolate_difficulties(7, {0: 0.9, 2: 0.5, 6: 0.1}, 1.0)
    assert difficulties / difficulties[-1] == approx(
        np.array([-1, -0.5, 0, 0.25, 0.5, 0.75, 1]), abs=1e-9
    )
