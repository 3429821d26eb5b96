import numpy as np
import pytest

from design.planning.groups import combine_targets, compare_strategies, predict_scores
from design.planning.target import Target
from design.planning.uniform import compute_uniform_difficulties

A, B = Target(-1.5, 1.5), Target(2, 1)
# Wright & Douglas (1975), Table 6. Ability; score and SEM on the compound test; on the group's own
# test, and the SEM of its short version; on the other group's test.
TABLE_6 = np.array(
    [
        [-4.5, 6, 0.58, 6, 0.52, 0.60, 1, 1.00],
        [-3, 10, 0.54, 13, 0.47, 0.55, 1, 0.95],
        [-1.5, 16, 0.52, 20, 0.45, 0.53, 2, 0.70],
        [0, 21, 0.52, 27, 0.47, 0.55, 8, 0.44],
        [1.5, 26, 0.54, 34, 0.52, 0.60, 17, 0.38],
        [0, 21, 0.52, 8, 0.45, 0.58, 27, 0.47],
        [1, 24, 0.52, 14, 0.39, 0.50, 32, 0.48],
        [2, 28, 0.54, 20, 0.38, 0.48, 35, 0.57],
        [3, 31, 0.55, 26, 0.39, 0.50, 37, 0.73],
        [4, 34, 0.58, 32, 0.44, 0.56, 39, 1.00],
    ]
)


def test_compound_target_spans_all_groups():
    assert combine_targets([A, B]) == Target(-0.25, 2.125)


@pytest.mark.parametrize(
    ("rows", "group_test", "short", "other"),
    [(TABLE_6[:5], (-1.5, 8), 30, (2, 5)), (TABLE_6[5:], (2, 5), 25, (-1.5, 8))],
)
def test_table_6(rows, group_test, short, other):
    """The paper read its figures from Tables 3 and 4, at whole scores and two digits of √C."""
    abilities = rows[:, 0]
    for test, column in (((-0.25, 11), 1), (group_test, 3), (other, 6)):
        predicted = predict_scores(compute_uniform_difficulties(*test, 40), abilities)
        assert predicted.scores == pytest.approx(rows[:, column], abs=1)
        # Where it shows a score of 1 or 2, or 39, its SEM is that score's and not the ability's.
        inner = (rows[:, column] > 2) & (rows[:, column] < 37)
        assert predicted.standard_errors[inner] == pytest.approx(rows[inner, column + 1], abs=0.025)
    shorter = predict_scores(compute_uniform_difficulties(*group_test, short), abilities)
    assert shorter.standard_errors == pytest.approx(rows[:, 5], abs=0.025)


def test_per_group_tests_save_published_10_and_15_items():
    """The paper matched the SEMs "approximately", in round fives."""
    first, second = compare_strategies([A, B], length=40).groups
    assert first.saved_item_count == pytest.approx(10, abs=2)
    assert second.saved_item_count == pytest.approx(15, abs=2)
    assert round(second.group_predictions[0].scores[2]) == 35
    assert round(first.group_predictions[0].scores[2]) == 20
