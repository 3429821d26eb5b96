import argparse
import json

from btd_site.commands.console import get_scale, print_messages
from btd_site.commands.target_options import add_target_options
from design.assembly.inputs import build_precision, build_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    scale = get_scale(arguments)
    target = build_target(scale, arguments.mean, arguments.sd, arguments.shape)
    precision = build_precision(scale, arguments.sem, arguments.length, arguments.segment)
    plan = precision.build_plan(target)
    print_messages(plan.notes)
    print(json.dumps(plan.to_dict(scale), indent=2))
