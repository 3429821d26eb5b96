"""Remove names from the reports that version 0.1.0 stored."""

import io
import re
from collections.abc import Sequence

lazy from python_calamine import CalamineWorkbook

from btd_site.core.files import UserFile
from btd_site.core.tables.writing import Rows, encode_xlsx
from itembank.formats.responses.answers import REDACTED, RawResponses


def redact_messages(messages: Sequence[str], answers: RawResponses) -> list[str]:
    """Drop the messages that list one of `answers.persons`, as `format_truncated_list` does."""
    return [
        message
        for message in messages
        if not any(
            re.search(rf"(?<=[:,f] ){re.escape(person)}(?!\w)", message)
            for person in answers.persons
            if person in message
        )
    ]


def redact_workbook(file: UserFile, answers: RawResponses) -> UserFile:
    """Replace the persons by their row labels, and drop the notes that list any."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
    labels = dict(zip(answers.persons, answers.row_labels, strict=True))
    sheets: dict[str, Rows] = {}
    for name in workbook.sheet_names:
        rows = [
            [cell if isinstance(cell, int | float) else str(cell) for cell in row]
            for row in workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        ]
        if name == "Persons":
            rows[1:] = [[labels.get(str(person), ""), *values] for person, *values in rows[1:]]
        elif name in ("Summary", "Notes"):
            rows = [row for row in rows if redact_messages([str(row[-1])], answers)]
        sheets[name] = rows
    return UserFile(file.name, encode_xlsx(sheets))


def redact_winsteps(file: UserFile, anonymized: RawResponses) -> UserFile:
    """Blank every person label field but the start and the groupings that `anonymized` has."""
    header, separator, body = file.data.decode().partition("\r\nEND LABELS\r\n")
    settings = dict(re.findall(r"^(\S+) = (\S+)", header, re.MULTILINE))
    columns = {**anonymized.columns, **anonymized.groupings}
    retained = {"@START"} | {
        f"@{name.upper()}" for name, column in columns.items() if REDACTED not in column.labels
    }
    retained.discard("@PERSON")
    rows = body.splitlines()
    for name, value in settings.items():
        if name not in retained and (field := re.fullmatch(r"\$S(\d+)W(\d+)", value)):
            start, width = int(settings["NAME1"]) + int(field[1]) - 2, int(field[2])
            rows = [(row[:start] + " " * width + row[start + width :]).rstrip() for row in rows]
    return UserFile(file.name, (header + separator + "\r\n".join([*rows, ""])).encode())
