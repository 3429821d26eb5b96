import argparse
from pathlib import Path

from btd_site.commands.site import use_database
lazy from btd_site.database.backups import describe_database, restore_backup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="made by btd backup")
    parser.add_argument("--replace", action="store_true", help="back up and replace existing data")


def run_command(arguments: argparse.Namespace) -> None:
    with use_database():
        summary, previous_path = restore_backup(arguments.file, arguments.replace)
        print(f"Restored {summary} to {describe_database()}")
        print(
            "Sessions, invitations and password links are revoked, and so is each API token that "
            "was not valid here before the restore."
        )
        if previous_path:
            print(f"What was there before is kept in {previous_path}")
