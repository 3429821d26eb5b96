"""Measures are read from the PDF's own text, as a teacher would, and checked by root finding."""

import io
import re
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from pypdf import PdfReader
from scipy.optimize import brentq
from scipy.special import expit

from design.planning.stopping import StoppingRule
from design.printing.documents import render_scoring_tables
from design.printing.printable import Layout, PaperSize, PrintableBooklet, ScoringTableInput
from itembank.irt.base import Estimator
from itembank.irt.rasch.model import Rasch
from itembank.irt.scale import Scale, Unit
from itembank.records import ItemRecord


def generate_difficulties(length, width=11.5):
    jitter = np.random.default_rng(5).normal(0, 0.08, length)
    return np.sort(np.linspace(-width / 2, width / 2, length) + jitter)


def render_page_texts(difficulties, design_length, paper=PaperSize.A4, **scoring):
    items = tuple(ItemRecord(str(index)) for index in range(len(difficulties)))
    printable = PrintableBooklet("T", "C", items, design_length and StoppingRule(design_length, 7))
    pdf = render_scoring_tables(
        printable, Layout(paper), ScoringTableInput(Rasch(np.array(difficulties, float)), **scoring)
    )
    return [page.extract_text().replace("−", "-") for page in PdfReader(io.BytesIO(pdf)).pages]


def solve_exact_measure(difficulties, score, scale):
    target_score = np.clip(score, 0.3, len(difficulties) - 0.3)
    ability = brentq(
        lambda theta: expit(theta - difficulties).sum() - target_score, -30, 30, xtol=1e-6
    )
    probabilities = expit(ability - difficulties)
    return scale.to_position(ability), scale.to_distance(
        (probabilities * (1 - probabilities)).sum() ** -0.5
    )


def parse_table_rows(text):
    """Return (values, SEMs from the next SEM row) by row label."""
    rows, pending_rows = {}, {}
    for label, values in re.findall(r"^(\d+|SEM)((?: ?-?\d+\.\d+)+) *$", text, re.MULTILINE):
        values = [Decimal(value) for value in re.findall(r"-?\d+\.\d+", values)]
        if label == "SEM":
            rows |= {number: (row, values) for number, row in pending_rows.items()}
            pending_rows = {}
        else:
            pending_rows[int(label)] = values
    return rows


@pytest.mark.parametrize(
    ("difficulties", "scale", "limit"),
    [
        (generate_difficulties(59), Scale(), 0.5),
        (generate_difficulties(30, 7) + np.repeat([0, 1.5], 15), Scale(Unit.LOGIT, 3), np.inf),
    ],
    ids=["nearly even", "with a gap"],
)
def test_measures_read_from_the_page_are_within_the_stated_error(difficulties, scale, limit):
    first, second = render_page_texts(difficulties, 24, scale=scale)
    stated = re.search(
        r"within (\S+) \w+ of exact scoring, and an SEM within (\S+)\.", " ".join(first.split())
    )
    direct_rows = parse_table_rows(first.partition("Any number")[0])
    totals = {
        int(position): Decimal(total)
        for position, total in re.findall(
            r"(\d+) (\d+\.\d+)", first.rpartition("Running totals")[2]
        )
    }
    adjustments = parse_table_rows(second)
    assert len(direct_rows) == len(difficulties) - 23

    errors = []
    for length in range(10, len(difficulties) + 1):
        offsets, sems = adjustments[length]
        for easiest in range(1, len(difficulties) - length + 2):
            hardest = easiest + length - 1
            level = (totals[hardest] - totals[easiest - 1]) / length
            level = level.quantize(totals[0], ROUND_HALF_UP)
            for score in range(length + 1):
                column = min(score, length - score)
                sign = 1 if score > length - score else -1
                readings = [(level + sign * offsets[column], sems[column])]
                if length == 24:
                    readings.append(
                        (direct_rows[easiest][0][score], direct_rows[easiest][1][score])
                    )
                expected = solve_exact_measure(difficulties[easiest - 1 : hardest], score, scale)
                errors += [np.abs(np.array(reading, float) - expected) for reading in readings]
    max_error, max_sem_error = np.max(errors, axis=0)
    # The statement allows for rounding the level, and is itself rounded up.
    assert max_error <= float(stated[1]) < min(max_error + 10**-scale.decimals + 0.01, limit)
    assert max_sem_error <= float(stated[2]) <= max_sem_error + 0.011


def test_worked_example_matches_exact_measure():
    difficulties = generate_difficulties(59)
    page = " ".join(render_page_texts(difficulties, 24)[0].split())
    match = re.search(r"easiest (\d+), hardest (\d+), (\d+) right.* = (\S+), with SEM", page)
    easiest, hardest, score = map(int, match.groups()[:3])
    measure, _ = solve_exact_measure(difficulties[easiest - 1 : hardest], score, Scale())
    assert float(match[4]) == pytest.approx(measure, abs=0.5)


def test_a_fixed_test_has_an_exact_measure_for_every_score():
    difficulties, scale = generate_difficulties(20, 5), Scale(origin=50)
    (page,) = render_page_texts(difficulties, None, scale=scale, is_provisional=True)
    rows = re.findall(r"^(\d+) ([≤≥]?) ?(\S+) (\d\.\d)$", page, re.MULTILINE)
    assert [bound for _, bound, *_ in rows] == ["≤", *[""] * 19, "≥"]
    for score, _, *values in rows:
        expected = solve_exact_measure(difficulties, int(score), scale)
        assert np.array(values, float) == pytest.approx(expected, abs=0.051)
    assert "provisional" in page


@pytest.mark.parametrize(
    ("length", "design_length"),
    [(1, 1), (4, 24), (102, 59), (132, 89), (400, 30), (123, None), (400, None)],
)
def test_tables_fit_two_pages(length, design_length):
    scoring = {"scale": Scale(origin=500), "is_provisional": True, "estimator": Estimator.WARM}
    assert (
        len(
            render_page_texts(
                generate_difficulties(length), design_length, PaperSize.LETTER, **scoring
            )
        )
        <= 2
    )
