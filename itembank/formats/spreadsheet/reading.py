"""Read a bank or a booklet from a table: CSV, TSV, XLSX or ODS."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import is_number
from btd_site.core.tables.reading import read_table
from btd_site.core.tables.table import Table, normalize_header
from itembank import records
from itembank.formats import keys
from itembank.formats.codes import assign_codes
from itembank.formats.number_keys import find_rounded_keys
from itembank.formats.rescaled import CustomScale, DeclaredUnit
from itembank.formats.spreadsheet import columns, graded_columns
from itembank.formats.spreadsheet.choice_columns import read_answers, read_choices
from itembank.formats.spreadsheet.columns import CHOICE, GRADED, UNUSED, ColumnRoles
from itembank.irt.scale import MAX_LOGITS, Scale, Unit
from itembank.marking import normalize_number_key
from itembank.records import BankContents, ItemRecord, Kind, Provenance, Status

MAX_BANK_COLUMNS = 500

# "Multiple choice" usually means one right answer, so its kind is inferred from the key.
_KINDS = {
    name: kind
    for kind, names in {
        Kind.TEXT: "text short_answer shortanswer short fill_in",
        Kind.NUMBER: "number numeric numerical",
        Kind.SINGLE: "single single_choice",
        Kind.MULTIPLE: "multiple multiple_answer multiple_answers multiple_response multi_select",
        Kind.TRUE_FALSE: "true_false truefalse tf t_f",
        Kind.MARKED: "marked teacher_marked essay",
        Kind.PARTS: "parts in_parts",
    }.items()
    for name in names.split()
}
_STATUSES = {status.value: status for status in Status}
_PROVENANCES = {provenance.value: provenance for provenance in Provenance}
_SUMMARY_LABELS = ("total", "totals", "grand_total", "sum", "mean", "average", "median", "sd")
_FIELDS = {
    "item": ("code",),
    "difficulty": records.CALIBRATION_FIELDS,
    "answer": ("answers",),
    "choices": ("choices",),
    GRADED: (),
    CHOICE: ("choices",),
    **{
        role: (role,)
        for role in ("text", "kind", "tolerance", "passage", "topic", "tags", "enemies", "status")
    },
}


def open_bank_table(file: UserFile, headers: Sequence[str] = ()) -> Table:
    expected = columns.KNOWN_HEADERS | set(map(normalize_header, headers)) - {""}
    table = read_table(file, expected, records.MAX_BANK_ITEMS + 1, reports_unread=True)
    if not len(table):
        raise InputError(
            _("{name} has a header but no items.").format(name=file.name), code="no_items"
        )
    records.validate_item_count(len(table), file.name)
    if len(table.headers) > MAX_BANK_COLUMNS:
        message = _("{name} has over {limit} columns. A bank has a row for each item.")
        raise InputError(
            message.format(name=file.name, limit=MAX_BANK_COLUMNS), code="too_many_columns"
        )
    return table


def read_bank_table(
    file: UserFile, unit: Unit | None = None, roles: Mapping[str, str] | None = None
) -> BankContents:
    """Return the bank in `file`. `unit` is the default for difficulties; `roles` is by header."""
    table = open_bank_table(file, list(roles or ()))
    return parse_bank_table(table, columns.find_columns(table, roles), unit)


def read_booklet_table(
    file: UserFile, unit: Unit | None = None, form: str | None = None
) -> tuple[ItemRecord, ...]:
    """Return the items of `form` in booklet order."""
    table = _select_form(open_bank_table(file), form)
    roles = columns.find_columns(table)
    if (difficulty_column := table.find_column("b1") or roles["difficulty"]) is None:
        difficulty_column = table.require_column("difficulty_brytes")
    if roles["position"] is not None:
        positions = table.parse_integers(roles["position"])
        if roles["item"] is None:
            roles = roles.replace_roles({"position": "item"})
    elif len(sheet_names := dict.fromkeys(sheet.name for sheet in table.row_sheets)) > 1:
        message = _(
            "{file} has items on several sheets: {names}. Keep one booklet in the file, or add a "
            "column called “position”."
        ).format(file=file.name, names=format_truncated_list(sheet_names))
        raise InputError(message, code="multiple_sheets")
    else:
        positions = list(range(1, len(table) + 1))
    items = parse_bank_table(table, roles, unit).items
    message = _("every item of a booklet needs a difficulty.")
    rows = [row for row, item in enumerate(items) if item.difficulty is None]
    errors = [table.format_cell_error(row, difficulty_column, message) for row in rows]
    raise_if_errors(errors, code="missing_difficulty")
    by_position = dict(zip(positions, items, strict=True))
    if missing := sorted(set(range(1, len(items) + 1)).difference(by_position)):
        message = _(
            "The positions in {file} must run from 1 to {last}. Missing: {missing}."
        ).format(file=file.name, last=len(items), missing=format_truncated_list(missing))
        raise InputError(message, code="invalid_position")
    return tuple(by_position[position] for position in range(1, len(items) + 1))


def _select_form(table: Table, form: str | None) -> Table:
    forms = table.get_texts(table.find_column("form"))
    if form is None and len(set(forms)) == 1:
        return table
    rows = [row for row, name in enumerate(forms) if form and name.casefold() == form.casefold()]
    if not rows:
        message = _("Say which form the pupils sat. The forms in {file} are: {names}.")
        names = format_truncated_list(filter(None, dict.fromkeys(forms))) or _("none")
        raise InputError(message.format(file=table.name, names=names), "form", code="unknown_form")
    return table.select_rows(rows)


def parse_bank_table(table: Table, roles: ColumnRoles, unit: DeclaredUnit) -> BankContents:
    columns.reject_unsupported_models(table, roles)
    _require_item_columns(table, roles)
    errors = _find_id_errors(table, roles["item"]) + _find_summary_row_errors(table)
    tolerances = table.parse_numbers(roles["tolerance"])
    for column, role in enumerate(roles.by_column):
        if role in ("text", "answer", CHOICE):
            errors += table.find_date_errors(column)
            errors += find_rounded_keys(table, column, tolerances)
    graded_indices = roles.get_indices(GRADED)
    if graded_columns.has_thresholds(table, graded_indices):  # they replace the difficulty
        roles = roles.replace_roles({"difficulty": UNUSED, "se": UNUSED})
    difficulties, standard_errors = _read_difficulties(table, roles, unit, errors)
    kinds = _read_enum_column(table, roles, "kind", _KINDS, errors)
    statuses = _read_enum_column(table, roles, "status", _STATUSES, errors)
    provenances = _read_enum_column(table, roles, "provenance", _PROVENANCES, errors)
    choices = read_choices(table, roles, errors)
    answers = read_answers(table, roles["answer"], choices, errors)
    codes, texts, passages, topics, tags, enemies = (
        table.get_texts(roles[role])
        for role in ("item", "text", "passage", "topic", "tags", "enemies")
    )
    items = []
    for row in range(len(table)):
        item = ItemRecord(
            code=codes[row],
            kind=kinds[row] or _infer_kind(choices[row], answers[row], tolerances[row]),
            text=texts[row],
            choices=choices[row],
            answers=answers[row],
            tolerance=tolerances[row] or 0.0,
            passage=passages[row],
            topic=topics[row],
            tags=keys.split_list(tags[row], ";,"),
            enemies=keys.split_list(enemies[row], ";,"),
            status=statuses[row] or Status.ACTIVE,
            difficulty=difficulties[row],
            standard_error=standard_errors[row],
            provenance=provenances[row] or Provenance.IMPORTED,
        )
        items.append(_normalize_answers(item))
    if graded_indices:
        items = list(graded_columns.read_graded_items(table, graded_indices, items, errors))
    for row, item in enumerate(items):
        if error_message := records.find_item_error(item):
            errors.append(table.format_row_error(row, error_message))
    raise_if_errors(errors, code="invalid_rows")
    fields = frozenset(field for role in roles.by_column for field in _FIELDS.get(role, ()))
    fields |= graded_columns.get_graded_fields(table, graded_indices)
    warnings = _describe_unread_data(table, roles)
    return BankContents(assign_codes(items), warnings=warnings, provided_fields=fields)


def _require_item_columns(table: Table, roles: ColumnRoles) -> None:
    has_item_fields = any(role in _FIELDS and role != "item" for role in roles.by_column)
    if roles["text"] is None and (roles["item"] is None or not has_item_fields):
        message = _(
            "{file} needs a column called “text”, or two called “item” and “difficulty”. "
            "Its columns are: {headers}. If it holds pupils' responses, make an empty bank and "
            "upload the file on its Calibration tab."
        ).format(file=table.name, headers=format_truncated_list(table.headers))
        raise InputError(message, field="columns", code="missing_column")


def _find_summary_row_errors(table: Table) -> list[str]:
    """Return an error for a final row of totals, which would otherwise be read as an item."""
    filled_cells = [cell for cell in map(str.strip, table.cells[-len(table.headers) :]) if cell]
    labels = [cell for cell in filled_cells if not is_number(cell)]
    if len(labels) != 1 or normalize_header(labels[0]) not in _SUMMARY_LABELS:
        return []
    message = _("“{word}” looks like a summary. Delete the row or, if it is an item, move it up.")
    return [table.format_row_error(len(table) - 1, message.format(word=labels[0]))]


def _find_id_errors(table: Table, column: int | None) -> list[str]:
    if column is None:
        return []
    errors = []
    first_rows: dict[str, int] = {}
    for row, code in enumerate(table.get_texts(column)):
        if not code:
            message = _("the item has no id. Give it one.")
            errors.append(table.format_cell_error(row, column, message))
        elif (first_row := first_rows.setdefault(code, row)) != row:
            message = _("“{code}” is already in row {row}. Give each item an id of its own.")
            message = message.format(code=code[:40], row=table.get_row_label(first_row))
            errors.append(table.format_cell_error(row, column, message))
    return errors


def _read_difficulties(
    table: Table, roles: ColumnRoles, unit: DeclaredUnit, errors: list[str]
) -> tuple[list[float | None], list[float | None]]:
    """Return (difficulties, standard errors), in logits."""
    column, se_column = roles["difficulty"], roles["se"]
    raw_difficulties = table.parse_numbers(column)
    if column is None or all(difficulty is None for difficulty in raw_difficulties):
        return raw_difficulties, raw_difficulties
    unit = columns.parse_header_unit(table.headers[column]) or unit
    if unit is None:
        message = _(
            "{file} does not say whether “{column}” is in logits or in brytes. State the "
            "unit, or call the column difficulty_logits or difficulty_brytes."
        ).format(file=table.name, column=table.headers[column])
        raise InputError(message, field="unit", code="missing_unit")
    scale = unit if isinstance(unit, CustomScale) else Scale(unit)
    se_unit = None if se_column is None else columns.parse_header_unit(table.headers[se_column])
    se_scale = Scale(se_unit) if se_unit else scale
    limit, units = Scale(scale.unit).to_distance(MAX_LOGITS), scale.unit.plural
    max_distance = scale.to_distance(MAX_LOGITS)
    difficulties: list[float | None] = [None] * len(table)
    standard_errors = difficulties.copy()
    raw_errors = table.parse_numbers(se_column)
    for row, (difficulty, se) in enumerate(zip(raw_difficulties, raw_errors, strict=True)):
        if difficulty is not None and abs(difficulty - scale.origin) > max_distance:
            message = _(
                "{value:g} is beyond ±{limit:.0f} {units}. Check the unit, or empty the cell if "
                "the item has no difficulty."
            ).format(value=difficulty, limit=limit, units=units)
            errors.append(table.format_cell_error(row, column, message))
        elif difficulty is not None:
            difficulties[row] = scale.from_position(difficulty)
            standard_errors[row] = None if se is None else se_scale.from_distance(se)
    return difficulties, standard_errors


def _read_enum_column[Member](
    table: Table, roles: ColumnRoles, role: str, members: Mapping[str, Member], errors: list[str]
) -> list[Member | None]:
    """Return each row's member. An unknown kind is inferred later; other unknowns are errors.

    An unknown status may mean 'do not use', so it has no safe default.
    """
    column = roles[role]
    cells = table.get_texts(column)
    member_by_cell = {cell: members.get(normalize_header(cell)) for cell in set(cells)}
    if column is not None and role != "kind":
        message, values = _("“{cell}” is not one of: {values}."), ", ".join(members)
        errors += [
            table.format_cell_error(row, column, message.format(cell=cell[:40], values=values))
            for row, cell in enumerate(cells)
            if cell and member_by_cell[cell] is None
        ]
    return [member_by_cell[cell] for cell in cells]


def _infer_kind(choices: Sequence[str], answers: Sequence[str], tolerance: float | None) -> Kind:
    """With a `tolerance`, 1,250 and £3.50 must be numbers: a text key has no tolerance."""
    if tolerance:
        answers = [normalize_number_key(answer) for answer in answers]
    return keys.infer_kind(choices, answers)


def _normalize_answers(item: ItemRecord) -> ItemRecord:
    if item.kind is Kind.NUMBER:
        answers = tuple(map(normalize_number_key, item.answers))
    elif item.kind is Kind.PARTS and len(item.answers) == 1:  # 3|4 and 3; 4 are two parts too
        answers = keys.split_list(item.answers[0], "\n;|")
    elif item.kind is Kind.TRUE_FALSE and item.choices:  # written as two choices
        return replace(item, kind=Kind.SINGLE)
    elif item.kind is Kind.TRUE_FALSE:
        answers = tuple(keys.parse_boolean_key(answer) or answer for answer in item.answers)
    else:
        return item
    return item if answers == item.answers else replace(item, answers=answers)


def _describe_unread_data(table: Table, roles: ColumnRoles) -> tuple[str, ...]:
    message = _("The column “{name}”: an item has no such field.")
    return tuple(table.describe_unread_sheets()) + tuple(
        message.format(name=table.headers[column] or column + 1)
        for column in roles.get_indices(UNUSED)
        if any(table.get_texts(column))
    )
