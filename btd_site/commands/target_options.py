"""The TARGET options that `design` and `assemble` share."""

import argparse

from btd_site.commands.console import add_unit_option
from btd_site.core.numerals import parse_number
from design.planning.target import Shape


def number(text: str) -> float:
    """A noun, because argparse prints this name: "invalid number value"."""
    return parse_number(text)


def add_target_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    add = parser.add_argument
    add("--mean", type=number, required=required, help="the target's centre, M")
    add("--sd", type=number, required=required, help="its standard deviation, S")
    add(
        "--shape",
        type=Shape,
        choices=list(Shape),
        default=Shape.INTERVAL,
        help="interval (default) holds the SEM out to M ± 2S; normal holds it on average",
    )
    precision = parser.add_mutually_exclusive_group(required=True)
    precision.add_argument("--sem", type=number, help="the standard error to reach")
    precision.add_argument("--length", type=int, help="the number of items")
    add("--segment", type=int, help="make it self-tailored: each pupil works about this many items")
    add_unit_option(parser)
