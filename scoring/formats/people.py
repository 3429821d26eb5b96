"""Read pupils' names, ids and emails from tables and class lists."""

import csv
import re
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.files import MEGABYTE, UserFile
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.reading import HEADER_SEARCH_ROWS, is_workbook, read_table
from btd_site.core.tables.table import Table, normalize_header

MAX_NAME_LENGTH = 200
MAX_ID_LENGTH = 100
MAX_CLASS_SIZE = 20_000
MAX_LIST_MB = 20

# Header keys, in order of precedence.
NAME = (
    *("person", "pupil", "student", "name", "full_name", "pupil_name", "student_name"),
    *("your_name", "names", "pupils", "students", "candidate", "examinee", "respondent"),
)
FIRST_NAME = ("first_name", "firstname", "given_name", "forename", "vorname", "prénom", "nombre")
LAST_NAME = ("last_name", "lastname", "surname", "family_name", "nachname", "nom", "apellido_s")
ID = (
    *("person_id", "pupil_id", "pupil_code", "customid", "custom_id", "external_id", "externalid"),
    *("sis_user_id", "student_id", "studentid", "student_number", "id_number", "idnumber", "id"),
    *("zipgradeid", "zipgrade_id", "code"),
)
EMAIL = ("email", "email_address", "e_mail", "e_mail_adresse", "adresse_de_courriel", "username")
HEADERS = frozenset((*NAME, *FIRST_NAME, *LAST_NAME, *ID, *EMAIL))
_LIST_MARKER = re.compile(r"^\s*(?:\d{1,3}[.)]|[-•*])\s+")


class Person(NamedTuple):
    name: str = ""
    code: str = ""
    email: str = ""

    @property
    def label(self) -> str:
        return self.name or self.code or self.email

    @property
    def error_message(self) -> str:
        if not self.label:
            return _("there is no name or id.")
        if max(len(self.name), len(self.email)) > MAX_NAME_LENGTH:
            return _("a name may have up to {} characters.").format(MAX_NAME_LENGTH)
        if "\0" in "".join(self):
            return _("the name or id has a character that cannot be stored.")
        if len(self.code) > MAX_ID_LENGTH:
            return _("an id may have up to {} characters.").format(MAX_ID_LENGTH)
        return ""


def read_people(
    table: Table, fallback_column: int | None = None, item_columns: Collection[int] = ()
) -> list[Person]:
    """Return a Person per row. `fallback_column` has the names if no header identifies them."""

    def read_column(names: tuple[str, ...]) -> list[str]:
        """Return each row's first non-empty cell among the columns in `names`."""
        cells = table.get_texts(None)
        for column in map(table.find_column, names):
            if column is not None and column not in item_columns:
                texts = table.get_texts(column)
                cells = [cell or text for cell, text in zip(cells, texts, strict=True)]
        return cells

    names, codes, emails = read_column(NAME), read_column(ID), read_column(EMAIL)
    firsts, lasts = read_column(FIRST_NAME), read_column(LAST_NAME)
    if any(firsts) or any(lasts):
        names = [_join_name(*parts) for parts in zip(names, firsts, lasts, strict=True)]
    if not (any(names) or any(codes)):
        names = table.get_texts(fallback_column)
    return list(map(Person, names, codes, emails, strict=True))


def _join_name(name: str, first: str, last: str) -> str:
    """If only one of `first` and `last` is present, `name` may be the other part."""
    if (first and last) or not name:
        return f"{first} {last}".strip()
    return name if (first or last) in name.split() else f"{first} {name} {last}".strip()


def has_header(text: str, headers: Collection[str]) -> bool:
    first_lines = [line for line in text.splitlines() if line.strip()][:HEADER_SEARCH_ROWS]
    cells = re.split("[\t;,|]", "\t".join(first_lines))
    return any(normalize_header(cell) in headers for cell in cells)


def read_class_list(file: UserFile) -> list[Person]:
    """A table with a header, or bare lines that each hold a name and perhaps an id."""
    if len(file.data) > MAX_LIST_MB * MEGABYTE:
        message = _("{name} is over {limit} MB, which is too large for a class list.")
        raise InputError(message.format(name=file.name, limit=MAX_LIST_MB), code="file_too_large")
    if is_workbook(file) or has_header(file.decode_text(), HEADERS):
        table = read_table(file, HEADERS, stop_at=MAX_CLASS_SIZE + 2)  # see Canvas below
        if not HEADERS & set(map(normalize_header, table.headers)):
            table.require_column("name")
        rows = [(table.get_row_label(row), person) for row, person in enumerate(read_people(table))]
    else:
        numbered = enumerate(file.decode_text().splitlines(), 1)
        lines = ((number, line) for number, line in numbered if line.strip("\t;, "))
        rows = [(str(row), _parse_line(line)) for row, line in islice(lines, MAX_CLASS_SIZE + 2)]
    # Canvas's gradebook has this row where a pupil would be.
    rows = [
        (number, person._replace(name=" ".join(person.name.split())))
        for number, person in rows
        if person.name != "Points Possible"
    ]
    if not 0 < len(rows) <= MAX_CLASS_SIZE:
        message = _("{name} must list from 1 to {maximum:,} pupils.")
        raise InputError(
            message.format(name=file.name, maximum=MAX_CLASS_SIZE), code="class_size_out_of_range"
        )
    errors, by_code = [], dict[str, Person]()
    for number, person in rows:
        error = person.error_message
        if person.code and (other := by_code.setdefault(person.code, person)) != person:
            message = _("{name} has the id “{code}” too. Give each pupil their own.")
            error = message.format(name=other.label, code=person.code)
        if error:
            errors.append(_("Row {row}: {error}").format(row=number, error=error))
    raise_if_errors(errors, code="invalid_rows")
    return [person for _row, person in rows if not person.code or by_code[person.code] is person]


def _parse_line(line: str) -> Person:
    """A token with a digit is the id. A name such as "Lee, Ann" is not reordered."""
    line = _LIST_MARKER.sub("", line)
    delimiter = next((sign for sign in "\t;" if sign in line), ",")
    row = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
    cells = [cell.strip() for cell in row if cell.strip()]
    email = next((cell for cell in cells if "@" in cell), "")
    cells = [cell for cell in cells if cell != email]
    code = next((cell for cell in cells if re.fullmatch(r"[^\s\d]*\d\S*", cell)), "")
    name = (", " if delimiter == "," else " ").join(cell for cell in cells if cell != code)
    return Person(name, code, email)
