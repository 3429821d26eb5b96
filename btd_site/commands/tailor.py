"""btd tailor: Samejima's simulated tailored testing."""

import argparse
import math

import numpy as np

from btd_site.commands.console import add_link_option, print_messages, print_rows
from btd_site.commands.target_options import number
from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from design.adaptive import simulation
from design.adaptive.explanations import describe_items, explain_splitting
from design.adaptive.initial_items import parse_step
from design.adaptive.selection import SelectionRule
from itembank.formats.registry import read_bank
from itembank.formats.responses.graded_scores import read_complete_scores
from itembank.graded_items import build_item_model
from itembank.irt.graded.model import as_graded
from itembank.irt.scale import MAX_LOGITS, Unit
from itembank.records import Status

MAX_PERSONS = 200_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("items", metavar="ITEMS", help="item,a,b1,b2,…; or a Rasch bank, in which all is in logits")
    add_link_option(parser, "of the items' parameters, unless the file has a column link")
    add("--theta", type=number, default=0.0, help="the persons' true ability (default: 0)")
    add("--sd", type=number, default=0.0, help="the SD of their normally distributed abilities")
    add("--persons", type=int, default=1000, help="how many to simulate (default: 1000)")
    add("--responses", metavar="FILE", help="replay these item scores instead of simulating")
    add("--first", metavar="ITEM[:BORDER]", help="graded, or split (default: the best at 0)")
    add("--length", type=int, help="stop after this many items (default: all)")
    add("--graded", dest="split", action="store_false", help="do not dichotomize later items")
    add("--seed", type=int, default=1)


def run_command(arguments: argparse.Namespace) -> None:
    _validate_arguments(arguments)
    contents = read_bank(UserFile.from_path(arguments.items), Unit.LOGIT)
    active_items = (item for item in contents.items if item.status is Status.ACTIVE)
    if not (items := [item for item in active_items if item.difficulty is not None]):
        message = "No active item has parameters. The columns are item,a,b1,b2,…"
        raise InputError(message, code="no_items")
    codes = [item.code for item in items]
    print_messages(contents.warnings)
    if excluded := format_truncated_list(sorted({item.code for item in contents.items} - {*codes})):
        print_messages([f"Left out, being inactive or without parameters: {excluded}."])
    model = as_graded(build_item_model(items, arguments.link))
    initial_items = (parse_step(arguments.first, codes, model),) if arguments.first else ()
    rule = SelectionRule(initial_items, max_items=arguments.length)
    selector = simulation.BatchItemSelector(model, rule, is_dichotomized=arguments.split)
    rng = np.random.default_rng(arguments.seed)
    if arguments.responses:
        max_scores = {item.code: item.max_score for item in items}
        scores, messages = read_complete_scores(UserFile.from_path(arguments.responses), max_scores)
        simulation.validate_cost(selector.cost_per_person * len(scores))
        print_messages([*messages, "Errors are against each person's estimate from all items."])
        abilities = model.build_patterns(scores).estimate_ml()
    else:
        simulation.validate_cost(selector.cost_per_person * arguments.persons)
        abilities = rng.normal(arguments.theta, arguments.sd, arguments.persons)
        scores = model.simulate_scores(abilities, rng)
    estimates = simulation.replay_responses(selector, scores, rng).estimates
    accuracy = simulation.compute_accuracy(estimates, abilities)
    rows = [
        (item_count, *(None if math.isnan(value) else value for value in row))
        for item_count, row in enumerate(np.transpose([accuracy.rmse, accuracy.bias]).tolist(), 1)
    ]
    if not arguments.first:
        print_messages([f"{describe_items(codes, model)} Choose the first with --first."])
    if arguments.split and (explanation := explain_splitting(model, selector.max_length)):
        print_messages([" ".join([*explanation, "Add --graded to count all grades."])])
    print_rows([("items", "rmse", "bias"), *rows])


def _validate_arguments(arguments: argparse.Namespace) -> None:
    for option, minimum, maximum in (
        ("theta", -MAX_LOGITS, MAX_LOGITS),
        ("sd", 0, 10),
        ("persons", 1, MAX_PERSONS),
        ("length", 1, 10_000),
        ("seed", 0, 2**128),
    ):
        if (value := getattr(arguments, option)) is not None and not minimum <= value <= maximum:
            message = f"--{option} must be from {minimum:,g} to {maximum:,g}; got {value}."
            raise InputError(message, code="out_of_range")
