"""btd convert: a bank from one file format to another."""

import argparse
import codecs
import io
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

from btd_site.commands.console import add_unit_option, get_scale, validate_output_path
from btd_site.core.exceptions import InputError
from btd_site.core.files import MAX_FILE_BYTES, UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import parse_number
from itembank.formats.bank_file import strip_history
from itembank.formats.difficulty_join import join_difficulties
from itembank.formats.printability import find_item_print_errors
from itembank.formats.registry import EXPORT_FORMATS, read_bank, write_bank
from itembank.formats.rescaled import build_custom_scale
from itembank.formats.spreadsheet.columns import ROLES
from itembank.records import BankContents, find_image_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="IN", help="a bank file, or an unzipped QTI package")
    parser.add_argument("target", metavar="OUT", help="the file to write; - is standard output")
    parser.add_argument("--to", choices=EXPORT_FORMATS, help="default: by OUT's extension")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        type=_parse_column_option,
        metavar="HEADER=ROLE",
        help=f"what a column holds: {', '.join(ROLES)}; or nothing, to leave it out",
    )
    parser.add_argument("--difficulties", metavar="FILE", help="join these to the items, by id")
    parser.add_argument(
        "--rescaled",
        nargs=2,
        type=parse_number,
        metavar=("UMEAN", "USCALE"),
        help="the difficulties read are UMEAN + USCALE × logits",
    )
    add_unit_option(parser)


def run_command(arguments: argparse.Namespace) -> None:
    format_name = arguments.to or _infer_format(arguments.target)
    validate_output_path(arguments.target, arguments.source, arguments.difficulties)
    bank = _read_input_bank(arguments)
    export = write_bank(bank, format_name, get_scale(arguments).unit)
    data = export.data.removeprefix(codecs.BOM_UTF8)  # a BOM breaks scripts that read it
    if arguments.target == "-":
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    else:
        Path(arguments.target).write_bytes(data)
    unprintable = [  # missing images are already in bank.warnings
        f"{item.code}: {error}"
        for item in bank.items
        for error in find_item_print_errors(item, find_image_names(item))
    ]
    for line in (*bank.warnings, *unprintable, *export.warnings):
        print(line, file=sys.stderr if arguments.target == "-" else sys.stdout)
    print(_("Items read: {count}.").format(count=len(bank.items)), file=sys.stderr)


def _read_input_bank(arguments: argparse.Namespace) -> BankContents:
    unit = build_custom_scale(*arguments.rescaled) if arguments.rescaled else arguments.unit
    try:
        bank = read_bank(_load_source_file(Path(arguments.source)), unit, dict(arguments.column))
        if arguments.difficulties:
            calibrated = read_bank(UserFile.from_path(arguments.difficulties), unit)
            bank = join_difficulties(strip_history(bank), calibrated.items)
            return replace(bank, warnings=bank.warnings + calibrated.warnings)
    except InputError as error:
        if error.field == "columns":
            raise InputError(f"{error} See --column HEADER=ROLE.", code=error.code) from None
        raise
    return bank


def _load_source_file(path: Path) -> UserFile:
    if not path.is_dir():
        return UserFile.from_path(str(path))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member in path.rglob("*"):
            if member.is_file() and not member.is_symlink() and buffer.tell() <= MAX_FILE_BYTES:
                name = member.relative_to(path).as_posix()
                archive.writestr(name, UserFile.from_path(str(member)).data)
    return UserFile(path.name, buffer.getvalue())


def _infer_format(path: str) -> str:
    suffix = ".csv" if path == "-" else Path(path).suffix.lower()
    names = [name for name, extension in EXPORT_FORMATS.items() if extension == suffix]
    if len(names) == 1:
        return names[0]
    message = _("Cannot infer the format from {name}. Add --to and one of: {formats}.")
    message = message.format(name=path, formats=", ".join(EXPORT_FORMATS))
    raise InputError(message, code="unknown_format")


def _parse_column_option(pair: str) -> tuple[str, str]:
    header, separator, role = pair.rpartition("=")
    if not separator or role not in (*ROLES, ""):
        raise argparse.ArgumentTypeError(f"write HEADER=ROLE, with one of: {', '.join(ROLES)}")
    return header, role
