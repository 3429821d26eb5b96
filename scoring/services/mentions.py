"""Searches temporary files and job texts for a pupil's name, email or id, and redacts uploads."""

import html
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile, read_zip_member
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.reading import read_sheets, read_table
from btd_site.core.tables.redacting import write_redacted
from btd_site.core.tables.table import Table, normalize_header
from itembank.formats.responses.reading import PERSON_HEADERS
from scoring.formats.people import ID, Person, read_people
from scoring.formats.plain import HEADERS
from scoring.formats.returns import unpack_csv
from scoring.formats.roster import Roster, normalize_id

MIN_DISTINCTIVE_ID_LENGTH = 6  # a shorter id counts only in a column of ids
_ID_HEADERS = {*PERSON_HEADERS, *ID}
_SEPARATOR = r"(?:<[^<>]*>|\W){1,12}+"  # whitespace, or the boundary between two cells


def is_mentioned_in_file(file: UserFile, person: Person) -> bool:
    text = f"{file.name}\n{_extract_text(file)}"
    return is_mentioned(text, person) or _contains_id(file, person.code)


def redact_file(file: UserFile, person: Person, roster: Roster) -> UserFile | None:
    """Return `file` without the rows of `person`, or None if it is not a readable table.

    A row that identifies only other pupils of `roster` is kept, even if it mentions `person`.
    """
    try:
        sheets = [
            replace(sheet, name="") if is_mentioned(sheet.name, person) else sheet
            for sheet in read_sheets(unpack_csv(file), HEADERS | _ID_HEADERS)
        ]
        if not sheets:
            return None
        data = write_redacted(sheets, partial(_select_rows, person=person, roster=roster))
    except InputError:
        return None
    stem = _("Returns") if is_mentioned(file.name, person) else PurePath(file.name).stem[:200]
    name = _("{name} (a pupil was erased)").format(name=stem)
    return UserFile(name + (".csv" if sheets[0].is_delimited else ".xlsx"), data)


def _select_rows(sheet: Table, person: Person, roster: Roster) -> set[int]:
    rows = [sheet.get_row(index) for index in range(len(sheet))]
    header_index = rows.index(sheet.headers) if sheet.headers in rows else -1
    body = [index for index in range(header_index + 1, len(rows)) if any(rows[index])]
    matches = {index for index, row in enumerate(rows) if is_mentioned(" ".join(row), person)}
    matches.update(body[index] for index in _find_id_rows(sheet.select_rows(body), person.code))
    if not HEADERS.isdisjoint(map(normalize_header, sheet.headers)):
        matches.discard(header_index)
    people = read_people(sheet, fallback_column=0)
    candidates = {index: roster.find_candidates(people[index]) for index in matches}
    return {
        index
        for index, ids in candidates.items()
        if not ids or any(roster.people[pk] == person for pk in ids)
    }


def is_mentioned(text: str, person: Person) -> bool:
    """Ignores case, accents and middle names, and accepts the surname first."""
    forms = [_split_tokens(person.email)]
    if len(person.code) >= MIN_DISTINCTIVE_ID_LENGTH:
        forms.append(_split_tokens(person.code))
    if person.name != person.code:  # a pupil with no name has the id as `name`
        tokens = _split_tokens(person.name)
        for name in (tokens, tokens[:1] + tokens[1:][-1:]):
            forms += [name, name[1:] + name[:1], name[-1:] + name[:-1]]
    pattern = "|".join(_SEPARATOR.join(form) for form in forms if form)
    return bool(pattern and re.search(rf"\b(?:{pattern})\b", _normalize_text(text)))


def _normalize_text(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()


def _split_tokens(text: str) -> list[str]:
    return re.findall(r"\w+", _normalize_text(text))


def _contains_id(file: UserFile, code: str) -> bool:
    try:
        table = read_table(unpack_csv(file), _ID_HEADERS, reports_unread=True)
    except InputError:
        return False
    return bool(_find_id_rows(table, code))


def _find_id_rows(table: Table, code: str) -> set[int]:
    """Return the rows with `code` in an identity column. Row numbers 1, 2, 3… are not ids."""
    if not code:
        return set()
    rows, key = set[int](), normalize_id(code)
    columns = [i for i, name in enumerate(table.headers) if normalize_header(name) in _ID_HEADERS]
    if not columns and len(set(table.get_texts(0))) == len(table):  # scores would repeat
        columns = [0]
    for column in columns:
        cells = table.get_texts(column)
        ids = list(dict.fromkeys(cells))
        if ids != [str(row) for row in range(1, len(ids) + 1)]:
            rows |= {row for row, cell in enumerate(cells) if cell and normalize_id(cell) == key}
    return rows


def _extract_text(file: UserFile) -> str:
    with suppress(InputError):
        if not file.is_zip:
            return file.decode_text()
        archive = file.open_archive()
        parts = (read_zip_member(archive, name) for name in archive.namelist())
        return html.unescape(b" ".join(parts).decode(errors="ignore"))
    return file.data.replace(b"\0", b"").decode("latin-1")  # such as an old .xls
