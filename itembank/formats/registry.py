"""Select a file's reader or writer. Each is imported lazily, to shorten command startup."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.reading import is_workbook
from btd_site.core.tables.table import normalize_header
from itembank.formats import bank_file
from itembank.formats.rescaled import DeclaredUnit
from itembank.formats.spreadsheet import columns
from itembank.formats.spreadsheet.reading import open_bank_table, parse_bank_table
from itembank.irt.scale import Unit
from itembank.records import BankContents, BankExport
lazy from btd_site.core.xml_parsing import read_xml
lazy from itembank.formats import winsteps
lazy from itembank.formats.quiz import aiken, gift, moodle_xml, qti_package
lazy from itembank.formats.spreadsheet import writing


class ColumnPreview(NamedTuple):
    header: str
    role: str
    examples: list[str]


EXPORT_FORMATS = {  # format name: file extension
    "bank": ".btdbank",
    "csv": ".csv",
    "xlsx": ".xlsx",
    "moodle": ".xml",
    "gift": ".gift",
    "qti": ".zip",
    "winsteps": ".txt",
    "winsteps-control": ".txt",
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
_SIGNATURES = {
    "winsteps": r"^[; ]*ENTRY +MEASURE\b|^; *ENTRY |^ *&(INST|END)\b|\A\s*(\d+ +-?\d*\.\d+.*\n)",
    "aiken": r"^[ \t]*\(?[A-Z][.)].*\n\s*ANSWER *:",
    "gift": r"^\$CATEGORY:|^::.*::|\{\s*([=~#]|(T|F|TRUE|FALSE)\s*[#}])|\{\s*\}\s*$",
}


def read_bank(
    file: UserFile, unit: DeclaredUnit = None, roles: Mapping[str, str] | None = None
) -> BankContents:
    """Return the contents of `file`. `unit` is the default for difficulties; `roles` is by header.

    An InputError's field is "unit" or "columns" if supplying `unit` or `roles` would fix it.
    """
    match detect_format(file):
        case "bank":
            return bank_file.read_bank_file(file)
        case "xml":
            return _read_xml(file)
        case "qti":
            return qti_package.read_qti_package(file)
        case "gift":
            return gift.read_gift(file)
        case "aiken":
            return aiken.read_aiken(file)
        case "winsteps":
            return winsteps.read_winsteps(file, unit)
    table = open_bank_table(file, list(roles or ()))
    if winsteps.is_item_table(table):
        return winsteps.parse_item_table(table, unit)
    return parse_bank_table(table, columns.find_columns(table, roles), unit)


def describe_columns(file: UserFile, roles: Mapping[str, str]) -> list[ColumnPreview]:
    """Return each column's role and sample cells, or [] if `file` has a fixed layout."""
    if detect_format(file) != "table":
        return []
    table = open_bank_table(file, list(roles))
    if winsteps.is_item_table(table):
        return []
    names = columns.build_column_names(table)
    try:
        column_roles = columns.find_columns(table, roles).by_column
    except InputError:
        column_roles = tuple(roles.get(header, columns.UNUSED) for header in names)
    return [
        ColumnPreview(
            header, role, [cell[:60] for cell in islice(filter(None, table.get_texts(column)), 3)]
        )
        for column, (header, role) in enumerate(zip(names, column_roles, strict=True))
    ]


def detect_format(file: UserFile) -> str:
    """Return the format of `file` from its contents: Moodle, Winsteps and Excel all use .txt."""
    if file.is_zip:
        members = file.open_archive().namelist()
        if bank_file.INDEX_FILE_NAME in members:
            return "bank"
        return "qti" if _WORKBOOK_PARTS.isdisjoint(members) else "table"
    if is_workbook(file) or file.suffix in (".csv", ".tsv"):
        return "table"
    if file.suffix in (".gift", ".aiken"):
        return file.suffix[1:]
    if file.is_xml:
        return "xml"
    text = file.decode_text()[:100_000]
    lines = [line[:2000].rstrip() for line in text.splitlines() if line.strip()]
    if any(_is_table_header(line) for line in lines[:10]):
        return "table"
    text = "\n".join(lines) + "\n"
    names = (name for name, regex in _SIGNATURES.items() if re.search(regex, text, re.M | re.I))
    return next(names, "table")


def _is_table_header(line: str) -> bool:
    keys = [normalize_header(cell) for cell in re.split("[,;\t|]", line) if cell]
    known_keys = columns.KNOWN_HEADERS.intersection(keys)
    return len(known_keys) > 1 and not re.search(r"[{}?]|ENTRY +MEASURE", line)


def _read_xml(file: UserFile) -> BankContents:
    root = read_xml(file)
    if root.tag == "quiz":
        return moodle_xml.read_moodle_xml(file, root)
    if root.tag in qti_package.ROOT_TAGS:
        return qti_package.read_qti_file(file, root)
    message = _(
        "{name} holds <{tag}>, not Moodle or QTI questions. If it came in a zip file, use the "
        "whole zip file."
    )
    raise InputError(message.format(name=file.name, tag=root.tag[:40]), code="unsupported_format")


def write_bank(bank: BankContents, format_name: str, unit: Unit) -> BankExport:
    if format_name == "bank":
        return bank_file.write_bank_file(bank)
    if format_name.startswith("winsteps") and any(item.is_polytomous for item in bank.items):
        message = _("Winsteps anchors are Rasch difficulties, and these items are graded.")
        raise InputError(message, code="unsupported_model")
    quiz_writer = {
        "moodle": moodle_xml.write_moodle_xml,
        "gift": gift.write_gift,
        "qti": qti_package.write_qti,
    }.get(format_name)
    table_writers = {
        "csv": writing.write_csv,
        "xlsx": writing.write_xlsx,
        "winsteps": winsteps.write_anchors,
        "winsteps-control": winsteps.write_control,
    }
    export = quiz_writer(bank) if quiz_writer else table_writers[format_name](bank, unit)
    history_warnings = bank_file.strip_history(bank).warnings[len(bank.warnings) :]
    return BankExport(export.data, export.warnings + history_warnings)
