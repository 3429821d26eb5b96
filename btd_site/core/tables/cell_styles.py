"""Find each cell's number format in an XLSX or ODS file, which calamine does not report."""

import posixpath
import re
import zipfile
from collections.abc import Callable, Mapping
from functools import lru_cache
from xml.parsers import expat

from btd_site.core.files import ZIP_ERRORS, UserFile, build_damaged_error
from btd_site.core.tables.number_formats import NumberFormat, infer_number_format, parse_format_code

Attributes = dict[str, str]
SheetEnd = tuple[int, int]  # the indexes of the last row and the last column that hold a value
RowFormats = list[NumberFormat | None]  # by column index, up to the last formatted cell
SheetFormats = dict[int, RowFormats]  # by row index

CHUNK_SIZE = MAX_TOKEN_SIZE = 2**20
# A cell tag that is not <c r="…" s="…" t="…">, with those attributes in that order.
_NONCANONICAL_CELL = re.compile(
    rb"""<(?:c(?=[\s/>])(?! r="[A-Z]{1,3}\d{1,7}"(?: s="\d+")?(?: t="\w+")?/?>)|\w++:c[\s/>])"""
)

# The formats that styles.xml may use without defining them. The currency sign is the locale's.
_BUILT_IN_CODES = {
    **dict.fromkeys(("1", "3", "5", "6", "37", "38", "41", "42"), "0"),
    **dict.fromkeys(("2", "4", "7", "8", "39", "40", "43", "44"), "0.00"),
    "9": "0%",
    "10": "0.00%",
    "12": "# ?/?",
    "13": "# ??/??",
}


def read_number_formats(file: UserFile, ends: Mapping[str, SheetEnd]) -> dict[str, SheetFormats]:
    """An entry for each sheet named in `ends`, or none for a binary workbook (XLS, XLSB)."""
    if not file.is_zip or "xl/workbook.bin" in (archive := file.open_archive()).namelist():
        return {}
    formats: dict[str, SheetFormats] = {name: {} for name in ends}
    try:
        if "content.xml" in archive.namelist():
            reader = _OdsReader(ends, formats)
            handlers = reader.handle_start, reader.handle_end, reader.add_text
            _parse_member(archive, "content.xml", *handlers)
        elif {"xl/workbook.xml", "xl/styles.xml"} <= set(archive.namelist()):
            styles = _read_xlsx_styles(archive)
            for name, member in _find_xlsx_sheets(archive).items():
                if styles and name in ends:
                    arguments = archive, member, styles, ends[name]
                    scanned = _scan_xlsx_sheet(*arguments)
                    formats[name] = _read_xlsx_sheet(*arguments) if scanned is None else scanned
    except (expat.ExpatError, KeyError, *ZIP_ERRORS):
        raise build_damaged_error(file.name) from None
    return formats


def _parse_member(
    archive: zipfile.ZipFile,
    member: str,
    on_start: Callable[[str, Attributes], None],
    on_end: Callable[[str], None] | None = None,
    on_text: Callable[[str], None] | None = None,
) -> None:
    """Stream the XML: a tree of ten million cells would not fit in memory."""

    def reject_doctype(*_declaration: object) -> None:
        raise ValueError(f"{member} has a DOCTYPE, which can declare entities")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = reject_doctype
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.CharacterDataHandler = on_text
    with archive.open(member) as source:
        parser.ParseFile(source)


def _set_format(row: RowFormats, column_index: int, number_format: NumberFormat) -> None:
    row += [None] * (column_index + 1 - len(row))
    row[column_index] = number_format


def _read_xlsx_styles(archive: zipfile.ZipFile) -> dict[str, NumberFormat]:
    """By the style index in a cell's `s` attribute. Styles with no number format are omitted."""
    codes, format_ids, section = dict(_BUILT_IN_CODES), [], ""

    def handle_start(name: str, attributes: Attributes) -> None:
        nonlocal section
        tag = name.rpartition(":")[2]
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            codes[attributes.get("numFmtId", "")] = attributes.get("formatCode", "")
        elif (section, tag) == ("cellXfs", "xf"):
            format_ids.append(attributes.get("numFmtId", "0"))

    _parse_member(archive, "xl/styles.xml", handle_start)
    formats = {format_id: parse_format_code(code) for format_id, code in codes.items()}
    styles = enumerate(map(formats.get, format_ids))
    return {str(index): number_format for index, number_format in styles if number_format}


def _find_xlsx_sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """Map each sheet's name to its member of the archive."""
    targets, members = {}, {}

    def handle_start(name: str, attributes: Attributes) -> None:
        local = {key.rpartition(":")[2]: value for key, value in attributes.items()}
        if (tag := name.rpartition(":")[2]) == "Relationship":
            target = local["Target"].removeprefix("xl/")
            targets[local["Id"]] = posixpath.normpath(posixpath.join("/xl", target))[1:]
        elif tag == "sheet" and local.get("id") in targets:
            members[local["name"]] = targets[local["id"]]

    _parse_member(archive, "xl/_rels/workbook.xml.rels", handle_start)
    _parse_member(archive, "xl/workbook.xml", handle_start)
    return members


@lru_cache(maxsize=2**14)
def _parse_column_letters(letters: str) -> int:
    index = 0
    for letter in letters[:4]:
        index = 26 * index + int(letter, 36) - 9
    return index - 1


def _scan_xlsx_sheet(
    archive: zipfile.ZipFile, member: str, styles: Mapping[str, NumberFormat], end: SheetEnd
) -> SheetFormats | None:
    """A fast path that visits only the formatted cells. None if the sheet needs the XML parser."""
    if "0" in styles:  # the style of cells with no `s` attribute
        return None
    formatted_cell = re.compile(rf'<c r="([A-Z]+)(\d+)" s="({"|".join(styles)})"')
    formats: SheetFormats = {}
    remainder = b""
    with archive.open(member) as source:
        while chunk := source.read(CHUNK_SIZE):
            tags, _bracket, remainder = (remainder + chunk).rpartition(b">")
            if len(remainder) > MAX_TOKEN_SIZE or _NONCANONICAL_CELL.search(tags + b">"):
                return None
            for letters, row_number, style in formatted_cell.findall(tags.decode("latin-1")):
                row_index, column_index = int(row_number) - 1, _parse_column_letters(letters)
                if 0 <= row_index <= end[0] and column_index <= end[1]:
                    _set_format(formats.setdefault(row_index, []), column_index, styles[style])
    return formats


def _read_xlsx_sheet(
    archive: zipfile.ZipFile, member: str, styles: Mapping[str, NumberFormat], end: SheetEnd
) -> SheetFormats:
    formats: SheetFormats = {}
    row_index = column_index = -1

    def handle_start(name: str, attributes: Attributes) -> None:
        nonlocal row_index, column_index
        if name == "c" or name.endswith(":c"):
            letters = attributes.get("r", "").rstrip("0123456789")
            column_index = _parse_column_letters(letters) if letters else column_index + 1
            number_format = styles.get(attributes.get("s", "0"))
            if number_format and 0 <= row_index <= end[0] and 0 <= column_index <= end[1]:
                _set_format(formats.setdefault(row_index, []), column_index, number_format)
        elif name == "row" or name.endswith(":row"):
            row_index = int(attributes["r"]) - 1 if "r" in attributes else row_index + 1
            column_index = -1

    _parse_member(archive, member, handle_start)
    return formats


class _OdsReader:
    """Expat handlers that fill `formats`. Equal neighbouring rows and cells are stored once."""

    def __init__(self, ends: Mapping[str, SheetEnd], formats: dict[str, SheetFormats]) -> None:
        self.ends, self.formats = ends, formats
        self.sheet_name, self.displayed = "", ""
        self.rows = self.columns = range(0)
        self.row_formats: RowFormats = []
        self.cell: Attributes = {}
        self.path: list[str] = []
        self.cell_depth = 0

    def handle_start(self, name: str, attributes: Attributes) -> None:
        self.path.append(name)
        if name == "table:table":
            self.sheet_name, self.rows = attributes.get("table:name", ""), range(0)
        elif name == "table:table-row":
            repeat_count = max(int(attributes.get("table:number-rows-repeated", 1)), 1)
            self.rows = range(self.rows.stop, self.rows.stop + repeat_count)
            self.columns, self.row_formats = range(0), []
        elif name in ("table:table-cell", "table:covered-table-cell"):
            repeat_count = max(int(attributes.get("table:number-columns-repeated", 1)), 1)
            self.columns = range(self.columns.stop, self.columns.stop + repeat_count)
            self.cell, self.displayed, self.cell_depth = attributes, "", len(self.path)
        elif name == "text:s":
            self.add_text(" ")

    def add_text(self, text: str) -> None:
        # A comment's paragraphs are nested deeper than the cell's own.
        if "office:value" in self.cell and self.path[self.cell_depth :][:1] == ["text:p"]:
            self.displayed = (self.displayed + text)[:255]

    def handle_end(self, name: str) -> None:
        self.path.pop()
        if self.sheet_name not in self.ends:
            return
        last_row, last_column = self.ends[self.sheet_name]
        if name == "table:table-row" and self.row_formats:
            for row_index in range(self.rows.start, min(self.rows.stop, last_row + 1)):
                self.formats[self.sheet_name][row_index] = self.row_formats
        elif name == "table:table-cell" and (number_format := self._infer_cell_format()):
            for column_index in range(self.columns.start, min(self.columns.stop, last_column + 1)):
                _set_format(self.row_formats, column_index, number_format)

    def _infer_cell_format(self) -> NumberFormat | None:
        if (value := self.cell.get("office:value", self.displayed)) == self.displayed:
            return None
        is_percentage = self.cell.get("office:value-type") == "percentage"
        return infer_number_format(self.displayed, float(value), is_percentage)
