import numpy as np
import pytest

from itembank.formats.responses.blanks import BLANK, BlankPolicy, resolve_blanks

MARKS = {"1": 1, "0": 0, "-": -1, "_": BLANK}


@pytest.mark.parametrize(
    ("row", "ends", "segments", "blanks", "expected", "skipped", "outside"),
    [
        ("_1_0__", (0, 0), False, None, "-1-0--", 0, 0),
        ("_1_0__", (0, 0), True, None, "-100--", 1, 0),
        ("_1_0__", (2, 5), False, None, "-1000-", 2, 0),
        ("_1_0__", (0, 5), False, None, "-1000-", 2, 0),
        ("_1-0__", (2, 5), True, None, "-1-00-", 1, 0),
        ("01_000", (2, 4), True, None, "-100--", 1, 3),
        ("_1_0__", (0, 0), False, BlankPolicy.WRONG, "010000", 4, 0),
        ("_1_0__", (2, 5), True, BlankPolicy.WRONG, "-1000-", 2, 0),
        ("_1_0__", (2, 5), True, BlankPolicy.NOT_TAKEN, "-1-0--", 0, 0),
        ("______", (0, 0), True, BlankPolicy.WRONG, "------", 0, 0),
        ("______", (2, 3), True, None, "-00---", 2, 0),
    ],
)
def test_resolve_blanks_distinguishes_skipped_not_taken_and_absent(
    row, ends, segments, blanks, expected, skipped, outside
):
    marks = np.array([[MARKS[cell] for cell in row]], dtype=np.int8)
    easiest, hardest = np.array(ends)[:, None]
    resolved = resolve_blanks(marks, easiest, hardest, has_segments=segments, blank_policy=blanks)
    assert resolved.item_scores.tolist() == [[MARKS[cell] for cell in expected]]
    assert (resolved.skipped_counts[0], resolved.outside_counts[0]) == (skipped, outside)
