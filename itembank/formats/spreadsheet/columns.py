"""Detect the role of each column of a bank table from its header."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number, parse_number
from btd_site.core.tables.table import Table, normalize_header
from itembank.formats.spreadsheet import graded_columns
from itembank.irt.scale import RASCH_UNITS, Unit

CHOICE = "choice"  # several columns may have the role CHOICE or GRADED
GRADED = "graded"
UNUSED = ""
# For each role, its header keys in order of precedence.
HEADERS = {
    role: tuple(keys.split())
    for role, keys in {
        "item": "item item_id item_code question_id id code idnumber item_name name label "
        "item_no item_number question_no question_number no number nr entry",
        "difficulty": "difficulty item_difficulty rasch_difficulty measure item_measure location "
        "delta b",
        "se": "se s_e standard_error std_error std_err stderr model_se model_s_e modlse error sem",
        "text": "text question_text item_text question stem wording prompt problem task",
        "answer": "answer answers correct_answer right_answer key answer_key correct solution "
        "correct_answers correct_answer_s correct_option correct_choice",
        "choices": "choices options alternatives answer_choices answer_options",
        "kind": "kind question_type item_type type",
        "tolerance": "tolerance margin",
        "passage": "passage stimulus",
        "topic": "topic strand domain content_area category skill subject",
        "tags": "tags tag keywords",
        "enemies": "enemies enemy not_with",
        "status": "status",
        "provenance": "provenance",
        "position": "position",
    }.items()
}
ROLES = (*HEADERS, CHOICE, GRADED)
_UNIT_PATTERN = re.compile(r"(?:^|_)(?:in_)?(logit|bryte)s?(?:_|$)")
_CHOICE_HEADER = re.compile(r"(choice|option|alternative)(_[a-z]|[a-j]|_?\d\d?)|answer_?[a-j]")
_ASYMPTOTES = ("c", "g", "guessing", "guess", "lower_asymptote", "c_parameter", "c_param")
_OTHER_MODELS = re.compile(r"[234]-?pl.*|g?pcm?", re.IGNORECASE)
_GRADED_MODELS = re.compile(r"grm?|graded", re.IGNORECASE)

_MEASURE_HEADERS = HEADERS["difficulty"] + HEADERS["se"]
_UNIT_HEADERS = {f"{key}_{unit.plural}" for key in _MEASURE_HEADERS for unit in RASCH_UNITS}
KNOWN_HEADERS = graded_columns.GRADED_HEADERS.union(*HEADERS.values(), _UNIT_HEADERS) - {"b"}


@dataclass(frozen=True)
class ColumnRoles:
    by_column: tuple[str, ...]

    def __getitem__(self, role: str) -> int | None:
        return self.by_column.index(role) if role in self.by_column else None

    def get_indices(self, role: str) -> list[int]:
        return [column for column, column_role in enumerate(self.by_column) if column_role == role]

    def replace_roles(self, replacements: Mapping[str, str]) -> ColumnRoles:
        return ColumnRoles(tuple(replacements.get(role, role) for role in self.by_column))


def parse_header_unit(header: str) -> Unit | None:
    match = _UNIT_PATTERN.search(normalize_header(header))
    return Unit(match[1]) if match else None


def build_column_names(table: Table) -> list[str]:
    """Return the headers, with the column number appended to empty and duplicate ones."""
    keys = Counter(map(normalize_header, table.headers))
    return [
        header
        if header and keys[normalize_header(header)] == 1
        else _("{header} (column {number})").format(header=header, number=number).strip()
        for number, header in enumerate(table.headers, start=1)
    ]


def find_columns(table: Table, overrides: Mapping[str, str] | None = None) -> ColumnRoles:
    """Return the column roles. `overrides` gives roles by header or by column name."""
    role_by_key = {normalize_header(header): role for header, role in (overrides or {}).items()}
    keys = [normalize_header(header) for header in table.headers]
    labels = [*enumerate(keys), *enumerate(map(normalize_header, build_column_names(table)))]
    known_labels = {label for _column, label in labels}
    if missing := [name for name in overrides or {} if normalize_header(name) not in known_labels]:
        message = _("{file} has no column called “{name}”. Its columns are: {headers}.").format(
            file=table.name, name=missing[0], headers=format_truncated_list(table.headers)
        )
        raise InputError(message, code="missing_column")
    roles = {column: role_by_key[label] for column, label in labels if label in role_by_key}
    roles = dict.fromkeys(graded_columns.find_graded_columns(keys), GRADED) | roles
    if CHOICE not in roles.values():
        roles = dict.fromkeys(_find_choice_columns(table, keys), CHOICE) | roles
    names = [_strip_unit(key) for key in keys]
    for role, synonyms in HEADERS.items():
        candidates = [
            column for column, name in enumerate(names) if name in synonyms and column not in roles
        ]
        if candidates and role not in roles.values():
            best = min(candidates, key=lambda i: (names[i] == keys[i], synonyms.index(names[i])))
            table.find_column(keys[best])  # raises for a duplicate header
            roles[best] = role
    if not overrides:
        _resolve_item_column(table, names, roles)
    columns = ColumnRoles(tuple(roles.get(column, UNUSED) for column in range(len(keys))))
    for role in HEADERS:
        if len(duplicates := columns.get_indices(role)) > 1:
            message = _("The columns {names} cannot have the same role. Leave one out.").format(
                names=format_truncated_list(table.headers[column] for column in duplicates)
            )
            raise InputError(message, field="columns", code="duplicate_column_role")
    return columns


def _strip_unit(key: str) -> str:
    """Return `key` without its unit. A bare unit, such as 'Logits', means "difficulty"."""
    return (_UNIT_PATTERN.sub("_", key).strip("_") or "difficulty") if key else ""


def _find_choice_columns(table: Table, keys: list[str]) -> list[int]:
    if columns := [column for column, key in enumerate(keys) if _CHOICE_HEADER.fullmatch(key)]:
        return columns
    letter_columns = []
    for letter in "abcdefghij":
        if letter not in keys:
            break
        letter_columns.append(keys.index(letter))
    # a, b and c are also the parameters of the 3PL model, which are numbers of many decimals.
    cells = [cell for column in letter_columns for cell in table.get_texts(column) if cell]
    has_parameters = all(map(is_number, cells)) and (
        not set(keys) & set(HEADERS["answer"] + HEADERS["text"])
        or 2 * sum(bool(re.search(r"[.,]\d{3}", cell)) for cell in cells) > len(cells)
    )
    return letter_columns if len(letter_columns) > 1 and not has_parameters else []


def sort_choice_columns(table: Table, columns: ColumnRoles) -> list[int]:
    """Return the choice columns sorted by their headers' letters or numbers, which the key uses."""
    indices = columns.get_indices(CHOICE)
    positions = []
    for key in (normalize_header(table.headers[column]) for column in indices):
        label = re.search(r"\d+$|.$", key)
        if not label or not (_CHOICE_HEADER.fullmatch(key) or re.fullmatch("[a-z]", key)):
            return indices
        positions.append(int(label[0]) if label[0].isdecimal() else ord(label[0]) - ord("a") + 1)
    if sorted(positions) not in ([*range(len(indices))], [*range(1, len(indices) + 1)]):
        message = _("Among the choices {names}, a letter or number is missing or repeated.").format(
            names=format_truncated_list(table.headers[column] for column in indices)
        )
        raise InputError(message, field="columns", code="column_numbering")
    return [column for _position, column in sorted(zip(positions, indices, strict=True))]


def _resolve_item_column(table: Table, names: list[str], roles: dict[int, str]) -> None:
    """Update `roles` for headers like 'ID, Item, Answer', where Item holds the question text."""
    if "text" in roles.values() or "item" not in names:
        return
    item_column = names.index("item")
    id_columns = [
        column
        for column, name in enumerate(names)
        if name in HEADERS["item"] and column not in roles
    ]
    cells = table.get_texts(item_column) if id_columns else []
    if 2 * sum(cell.count(" ") > 1 for cell in cells) > len(table):
        roles.update({item_column: "text", id_columns[0]: "item"})


def reject_unsupported_models(table: Table, columns: ColumnRoles) -> None:
    """Reject discrimination or guessing parameters, with which b is not a Rasch difficulty."""
    has_thresholds = graded_columns.has_thresholds(table, columns.get_indices(GRADED))
    if columns["difficulty"] is None and columns["text"] is not None and not has_thresholds:
        return
    for column in columns.get_indices(UNUSED):
        key, cells = normalize_header(table.headers[column]), set(table.get_texts(column))
        numbers = {parse_number(cell) for cell in cells if is_number(cell)}
        models = cells if key in ("model", "irt_model") else set()
        if (
            (key in graded_columns.DISCRIMINATION_HEADERS and numbers - {1})
            or (key in _ASYMPTOTES and numbers - {0})
            or any(map(_OTHER_MODELS.fullmatch, models))
            or (any(map(_GRADED_MODELS.fullmatch, models)) and not has_thresholds)
        ):
            message = _(
                "The column “{column}” shows that {file} holds parameters of a 2PL, 3PL or "
                "other model, which are not Rasch difficulties. Calibrate the items with the "
                "Rasch model or, if they already are, remove that column. A bank of graded "
                "response items has the columns a, b1, b2…"
            ).format(column=table.headers[column], file=table.name)
            raise InputError(message, field="columns", code="unsupported_model")
