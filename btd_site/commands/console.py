"""Options and output for the file commands: results on stdout, messages on stderr."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from btd_site.core.exceptions import InputError
from btd_site.core.tables.writing import Rows, format_csv
from itembank.irt.graded.links import LinkFunction
from itembank.irt.scale import RASCH_UNITS, Scale, Unit


def parse_unit(text: str) -> Unit:
    """Accept the plural too, since column headers use it."""
    try:
        return Unit(text.casefold().removesuffix("s"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"invalid unit value: {text!r}") from None


def add_unit_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unit",
        type=parse_unit,
        choices=RASCH_UNITS,
        help="of the numbers typed and printed (default: bryte), and of a bare difficulty column",
    )


def add_link_option(parser: argparse.ArgumentParser, help_text: str) -> None:
    parser.add_argument("--link", type=LinkFunction, choices=list(LinkFunction), help=help_text)


def get_scale(arguments: argparse.Namespace) -> Scale:
    """`arguments.unit` has no default, so that a file's unit is never guessed."""
    return Scale(arguments.unit or Unit.BRYTE)


def validate_output_path(output_path: str | Path | None, *input_paths: str | None) -> None:
    for path in filter(None, input_paths):
        if output_path and Path(output_path).exists() and Path(output_path).samefile(path):
            message = f"{output_path} is the same file as the input {path}. Give another name."
            raise InputError(message, code="output_is_input")


def print_rows(rows: Rows) -> None:
    sys.stdout.buffer.write(format_csv(rows).encode())
    sys.stdout.flush()


def print_messages(messages: Iterable[str]) -> None:
    for message in messages:
        print(message, file=sys.stderr)
