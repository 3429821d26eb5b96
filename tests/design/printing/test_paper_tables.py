"""Compared with the values in Wright & Douglas (1975), to the paper's precision."""

import csv

import pytest

from design.printing import paper_tables
from itembank.irt.scale import Scale, Unit

LOGITS, BRYTES = Scale(Unit.LOGIT), Scale()


def parse_row_values(table, heading):
    (row,) = (row for row in table.rows if row[0].startswith(heading))
    return [float(cell.rstrip("%")) for cell in row[1:]]


@pytest.mark.parametrize(
    ("name", "build", "scale"),
    [
        ("table3_measure_logits", paper_tables.build_measure_table, LOGITS),
        ("table4_root_c_logits", paper_tables.build_error_table, LOGITS),
        ("table4a_measure_brytes", paper_tables.build_measure_table, BRYTES),
        ("table5a_root_c_brytes", paper_tables.build_error_table, BRYTES),
    ],
)
def test_cells_match_published_tables(shared_directory, name, build, scale):
    table = build(scale, None)
    with (shared_directory / "reference" / "wright-douglas" / f"{name}.csv").open() as file:
        cells = [cell for cell in csv.DictReader(file) if cell["misprint"] == "0"]
    assert len(cells) > 250
    for cell in cells:
        actual = parse_row_values(table, f"{float(cell['f']):.0%}")[
            table.columns.index(cell["w"]) - 1
        ]
        assert actual == pytest.approx(float(cell["printed"]), abs=0.101)


def test_design_tables_match_example_1():
    assert parse_row_values(paper_tables.build_width_table(LOGITS, None), "2") == pytest.approx(
        [11, 8, 8, 84, 99], abs=1
    )
    assert parse_row_values(paper_tables.build_coefficient_table(LOGITS, None), "2")[0] == 13.46


def test_c_in_brytes_gives_the_same_length():
    table = paper_tables.build_coefficient_table(BRYTES, 9.1)
    coefficient = float(table.rows[table.highlighted_row][1])
    assert coefficient / BRYTES.to_distance(0.5) ** 2 == pytest.approx(13.46 / 0.5**2, abs=0.1)


def test_tables_1a_and_2a():
    edge = parse_row_values(paper_tables.build_precision_table(LOGITS), "Edge")
    assert edge == pytest.approx([0.45, 0.67, 1.88], abs=0.021)  # the paper rounds SEM first
    probabilities = [row[1] for row in paper_tables.build_success_table(BRYTES).rows]
    assert probabilities == ["1%", "4%", "10%", "25%", "50%", "75%", "90%", "96%", "99%"]
