"""Winsteps item files (IFILE) and anchors (IAFILE)."""

import re
from dataclasses import replace

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.table import Table, normalize_header
from itembank.formats.rescaled import DeclaredUnit
from itembank.formats.spreadsheet.columns import ColumnRoles
from itembank.formats.spreadsheet.reading import parse_bank_table
from itembank.irt.scale import Scale, Unit
from itembank.records import BankContents, BankExport, validate_item_count

ESTIMATED, ANCHORED = 1, 2  # any other status: extreme, unanswered, deleted or inestimable
UNMEASURED = 9999
_EXPORT_HEADER = "; ENTRY MEASURE ; NAME"
_EXPORT_UNIT = re.compile(r"^; Anchors in (logit|bryte)s", re.MULTILINE)
_HEADER = re.compile(r"[;\s]*(?=(?:\S+\s+)*?ENTRY\s)(?:\S+\s+)*?MEASURE(?:\s|$)", re.IGNORECASE)


def is_item_table(table: Table) -> bool:
    """Return True if `table` is an IFILE saved as CSV, TSV or a workbook."""
    keys = set(map(normalize_header, table.headers))
    has_status_or_name = bool(keys & {"st", "status", "name"})
    return {"entry", "measure"} <= keys and has_status_or_name and "text" not in keys


def read_winsteps(file: UserFile, unit: DeclaredUnit) -> BankContents:
    lines = file.decode_lines()
    prefix = "\n".join(lines[:30])
    matches = (index for index, line in enumerate(lines[:30]) if _HEADER.match(line[:500]))
    if (header_index := next(matches, None)) is None:
        message = _(
            "{name} has no heading with ENTRY and MEASURE. Write Winsteps' item file with "
            "HLINES=Yes. A control file holds responses: calibrate it instead."
        )
        raise InputError(message.format(name=file.name), code="missing_header")
    if re.match(r"[;\s]*PERSON\b", prefix):
        message = _("{name} holds persons. Write the IFILE instead.")
        raise InputError(message.format(name=file.name), code="person_file")
    if match := _EXPORT_UNIT.search(prefix):
        unit = Unit(match[1])
    return parse_item_table(_parse_table(file.name, lines, header_index), unit)


def _parse_table(file_name: str, lines: list[str], header_index: int) -> Table:
    headers = lines[header_index].replace(";", " ").split()
    is_name_last = headers[-1].upper() == "NAME"
    name_offset = lines[header_index].upper().rfind("NAME")
    cells, row_numbers = [], []
    for line_number, line in enumerate(lines[header_index + 1 :], start=header_index + 2):
        if line.strip() == "*":  # closes a list inside a control file
            break
        if not line.strip() or re.match(r"\s*;(?!\s*\d+\s+-?[\d.])", line):
            continue  # a ";" before numbers only flags the item
        line = line.replace(";", " ", 1) if line.lstrip().startswith(";") else line
        if lines[header_index].strip() == _EXPORT_HEADER:
            values, _separator, label = line.partition(";")
            row = [*values.split(), label]
        elif not is_name_last:
            row = line.partition(";")[0].split()[: len(headers)]
        elif (
            line[name_offset - 1 : name_offset] == " "
            and len(line[:name_offset].split()) < len(headers) - 1
        ):
            row = _split_fixed_width(lines[header_index], line, name_offset)
        else:
            row = line.split(maxsplit=len(headers) - 1)
        row += [""] * (is_name_last and len(row) == len(headers) - 1)
        if len(row) != len(headers):
            message = _("{name}, line {line} does not fit the heading's {count} columns.").format(
                name=file_name, line=line_number, count=len(headers)
            )
            raise InputError(message, code="column_count_mismatch")
        cells += row
        row_numbers.append(line_number)
        validate_item_count(len(row_numbers), file_name)
    return Table(file_name, headers, cells, row_numbers, is_delimited=False)


def _split_fixed_width(header: str, line: str, name_offset: int) -> list[str]:
    """Split `line` where each word of `header` ends, for rows with blank or adjacent values."""
    ends = [word.end() for word in re.finditer(r"[^\s;]+", header[:name_offset])]
    values = [line[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return [*values, line[name_offset:]]


def parse_item_table(table: Table, unit: DeclaredUnit) -> BankContents:
    if not len(table):
        raise InputError(
            _("{name} has a header but no items.").format(name=table.name), code="no_items"
        )
    entries = table.parse_integers(table.require_column("entry"))
    measure_column = table.require_column("measure")
    se_column = table.find_column("modlse", "error", "se", "s_e", "realse")
    scores, counts = (table.parse_numbers(table.find_column(name)) for name in ("score", "count"))
    if any(score and limit and score > limit for score, limit in zip(scores, counts, strict=True)):
        message = _(
            "The items of {name} score more than one point each, so their measures are not "
            "difficulties of right-or-wrong items."
        )
        raise InputError(message.format(name=table.name), code="unsupported_model")
    names = table.get_texts(table.find_column("name"))
    codes = [name or str(entry or "") for name, entry in zip(names, entries, strict=True)]
    statuses = table.parse_integers(table.find_column("st", "status"))
    cells, unmeasured = [], []
    measures, standard_errors = table.parse_numbers(measure_column), table.get_texts(se_column)
    for code, status, value, se in zip(codes, statuses, measures, standard_errors, strict=True):
        if status in (None, ESTIMATED, ANCHORED) and value not in (None, UNMEASURED):
            cells += [code, str(value), se]
        else:
            cells += [code, "", ""]
            unmeasured.append(code)
    headers = ("NAME", table.headers[measure_column], "SE")
    bank_table = Table(table.name, headers, cells, table.row_numbers, is_delimited=False)
    bank = parse_bank_table(bank_table, ColumnRoles(("item", "difficulty", "se")), unit)
    warnings = []
    if unmeasured:
        message = _("The measures of extreme, deleted or unanswered items: {items}.")
        warnings.append(message.format(items=", ".join(unmeasured)))
    if not all(names):
        warnings.append(_("Where the file names no item, its entry number is the id."))
    return replace(bank, warnings=tuple(warnings))


def write_anchors(bank: BankContents, unit: Unit) -> BankExport:
    """Return an IAFILE. Winsteps matches by position; the codes are comments, used on import."""
    scale = Scale(unit)
    labels = [" ".join(item.code.split()) for item in bank.items]
    anchors = [
        f"{entry} {scale.to_position(item.difficulty):z.6f} ; {label}"
        for entry, (item, label) in enumerate(zip(bank.items, labels, strict=True), start=1)
        if item.difficulty is not None
    ]
    lines = [
        f"; Anchors in {unit.plural}, for IAFILE= with USCALE={scale.per_logit:.6g}.",
        f"; ENTRY is the item's place among the bank's {len(labels)}: keep that order in the data.",
        _EXPORT_HEADER,
        *anchors,
    ]
    warnings = []
    if any(item.text or item.answers or item.topic for item in bank.items):
        warnings.append(
            _("Wording, keys and topics: an anchor file holds only ids and difficulties.")
        )
    if codes := [item.code for item in bank.items if item.difficulty is None]:
        message = _("Items with no difficulty, whose entry numbers are skipped: {items}.")
        warnings.append(message.format(items=", ".join(codes)))
    return BankExport("".join(line + "\n" for line in lines).encode(), tuple(warnings))


def write_control(bank: BankContents, unit: Unit) -> BankExport:
    """Return a control file with anchors and matching item labels, but no response data."""
    anchors = write_anchors(bank, unit)
    settings = [
        "&INST",
        "NAME1=1",
        "NAMELENGTH=30",
        "ITEM1=32",
        f"NI={len(bank.items)}",
        "CODES=01",
        f"USCALE={Scale(unit).per_logit:.6g}",
        "IAFILE=*",
    ]
    labels = (" ".join(item.code.split()) for item in bank.items)
    lines = [*settings, anchors.data.decode() + "*", "&END", *labels, "END NAMES", ""]
    return BankExport("\n".join(lines).encode(), anchors.warnings)
