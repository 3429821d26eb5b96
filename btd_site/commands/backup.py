import argparse
from pathlib import Path

lazy from django.conf import settings

from btd_site.commands.site import use_database
from btd_site.core.exceptions import InputError
lazy from btd_site.database.backups import create_backup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the zip file to write")
    parser.add_argument("--replace", action="store_true", help="write over the file if it exists")


def run_command(arguments: argparse.Namespace) -> None:
    path = arguments.file
    if path.is_dir() or not path.parent.is_dir():
        message = f"{path} is not a file name in an existing directory."
        raise InputError(message, code="invalid_output_path")
    if path.exists() and not arguments.replace:
        message = f"{path} exists. Choose another name, or add --replace."
        raise InputError(message, code="output_exists")
    with use_database():
        if path.exists() and path.resolve().parent == settings.DATA_DIR:
            message = f"{path} is in the site's data directory. Choose another directory."
            raise InputError(message, code="invalid_output_path")
        print(f"Saved {create_backup(path)} in {path}")
