"""The `btd` command. File commands run before, and without, Django."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

lazy from django.core.management import execute_from_command_line

from btd_site.commands.site import raise_gc_threshold, set_up_django
from btd_site.core.exceptions import InputError

# Each is a module of btd_site.commands with add_arguments(parser) and run_command(arguments).
COMMANDS = {
    "serve": "run the site",
    "worker": "run long jobs (serve starts one itself)",
    "backup": "save everything in one file, while the site runs",
    "restore": "bring a backup back, on SQLite or PostgreSQL",
    "accounts": "list the accounts, or give one a link to a new password",
    "design": "design the best test for a target",
    "assemble": "pick a bank's items for a target",
    "score": "turn returns into measures",
    "calibrate": "estimate item difficulties from responses",
    "tailor": "simulate tailored testing on graded items",
    "convert": "convert a bank from one file format to another",
}


def main(argv: Sequence[str] | None = None) -> int:
    raise_gc_threshold()
    name, *arguments = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help"):
        summaries = "\n".join(f"  {command:<11}{text}" for command, text in COMMANDS.items())
        print(f"usage: btd COMMAND [--help]\n\n{summaries}\n")
        print("Django's own commands, such as changepassword, work too.")
        return 0
    try:
        _dispatch_command(name, arguments)
    except BrokenPipeError:  # the reader, such as head, closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        print_input_error(name, error)
        return 1
    except OSError as error:
        print(f"btd {name}: {error.filename or ''}: {error.strerror}", file=sys.stderr)
        return 1
    return 0


def print_input_error(command: str, error: InputError) -> None:
    hint = "\nUse --unit logit or --unit bryte." if error.field == "unit" else ""
    print(f"btd {command}: {error}{hint}", file=sys.stderr)


def _dispatch_command(name: str, arguments: list[str]) -> None:
    if name not in COMMANDS:
        set_up_django()
        execute_from_command_line(["btd", name, *arguments])
        return
    command = import_module(f"btd_site.commands.{name}")
    parser = argparse.ArgumentParser(prog=f"btd {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    command.run_command(parser.parse_args(arguments))
