"""Seeded input data. Each file is written once per run."""

import os
import sys
from functools import cache
from pathlib import Path

import numpy as np

from itembank.examples import load_samejima_items
from itembank.graded_items import build_item_model
from itembank.irt.graded.links import LinkFunction
from itembank.irt.graded.model import Graded
from tests.support import simulated_responses as simulated

BTD = (sys.executable, "-m", "btd_site")
TOPICS = "ABCDE"
# The first four have speed goals. The others detect over-tuning to those four.
DESIGNS = {
    "small": ("1,000 × 30", simulated.simulate_complete, 1000, 30),
    "large": ("100,000 × 100", simulated.simulate_complete, 100_000, 100),
    "ring": ("20,000 × 300, a ring", simulated.simulate_ring, 20_000, 300, 20, 45),
    "runs": ("5,000 × 120, runs", simulated.simulate_segments, 5000, 120, 20, 40),
    "wide": ("200 × 800", simulated.simulate_complete, 200, 800),
    "tall": ("400,000 × 8", simulated.simulate_complete, 400_000, 8),
    "scattered": ("8,000 × 500, 25 each", simulated.simulate_sparse, 8000, 500, 25),
}
BOOKLET = np.linspace(-6, 6, 120)


def get_directory():
    return Path(os.environ["BTD_BENCH_FOLDER"])


def write_file(name, text):
    (path := get_directory() / name).write_text(text)
    return path


def write_table(name, header, rows):
    lines = (",".join(map(str, row)) for row in rows)
    return write_file(name, "\n".join([header, *lines, ""]))


def simulate_item_scores(design):
    _, simulate, *sizes = DESIGNS[design]
    return simulate(np.random.default_rng(1), *sizes)[0]


@cache
def write_responses(design):
    return write_file(f"{design}.csv", simulated.format_csv(simulate_item_scores(design)))


def simulate_triples(return_count=100_000):
    rng = np.random.default_rng(1)
    lengths = rng.integers(20, 41, return_count)
    easiest = rng.integers(1, len(BOOKLET) + 2 - lengths)
    return easiest, easiest + lengths - 1, rng.binomial(lengths, 0.5)


def simulate_marks():
    """Return the item scores of `simulate_triples()`, with -1 outside each segment."""
    easiest, hardest, scores = (column[:, None] for column in simulate_triples())
    offsets = np.arange(1, len(BOOKLET) + 1) - easiest
    return np.where((offsets >= 0) & (offsets <= hardest - easiest), offsets < scores, -1).astype(
        np.int8
    )


@cache
def write_booklet_and_returns(by_item=False):
    items = ((f"I{n}", difficulty) for n, difficulty in enumerate(BOOKLET, 1))
    booklet = write_table("booklet.csv", "item,difficulty_logits", items)
    if by_item:
        return booklet, write_file("marks.csv", simulated.format_csv(simulate_marks()))
    rows = ((f"P{n}", *triple) for n, triple in enumerate(zip(*simulate_triples(), strict=True)))
    return booklet, write_table("triples.csv", "person,easiest,hardest,score", rows)


def simulate_graded_scores():
    published, rng = build_item_model(load_samejima_items("hypothetical")), np.random.default_rng(1)
    model = Graded(1.702 * published.discriminations, published.thresholds, LinkFunction.LOGISTIC)
    return model.simulate_scores(rng.normal(size=10_000), rng)


@cache
def write_graded_responses():
    header = ",".join(["person", *(f"I{n}" for n in range(24))])
    rows = ((f"P{n}", *row) for n, row in enumerate(simulate_graded_scores().tolist()))
    return write_table("graded.csv", header, rows)


def simulate_bank(item_count, seed):
    """Return difficulties and topics. Topics differ in difficulty, so that quotas bind."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(len(TOPICS), size=item_count)
    return rng.normal((topics - 2) * 0.5, 2), np.array(list(TOPICS))[topics]


@cache
def write_bank_file(seed=0):
    pairs = zip(*simulate_bank(5000, seed), strict=True)
    rows = ((f"I{n}", *pair) for n, pair in enumerate(pairs))
    return write_table(f"bank-{seed}.csv", "item,difficulty_logits,topic", rows)
