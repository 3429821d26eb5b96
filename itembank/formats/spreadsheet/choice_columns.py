"""Read the choice and answer columns of a bank table."""

from btd_site.core.i18n import gettext as _
from btd_site.core.tables.table import Table
from itembank.formats import keys
from itembank.formats.number_keys import read_key_column
from itembank.formats.spreadsheet.columns import ColumnRoles, sort_choice_columns
from itembank.records import CHOICE_LETTERS


def read_choices(table: Table, columns: ColumnRoles, errors: list[str]) -> list[tuple[str, ...]]:
    choice_columns = sort_choice_columns(table, columns)
    if not choice_columns:
        return [keys.split_choices(cell) for cell in table.get_texts(columns["choices"])]
    all_choices = []
    for row, cells in enumerate(zip(*map(table.get_texts, choice_columns), strict=True)):
        choices = tuple(filter(None, cells))
        if "" in cells[: len(choices)]:  # skipping it would shift the later letters
            message = _("this choice is empty, and a later one is not.")
            errors.append(table.format_cell_error(row, choice_columns[cells.index("")], message))
        all_choices.append(choices)
    return all_choices


def read_answers(
    table: Table, column: int | None, all_choices: list[tuple[str, ...]], errors: list[str]
) -> list[tuple[str, ...]]:
    if column is None:
        return [()] * len(table)
    row_choices = {
        row: choices[: len(CHOICE_LETTERS)] for row, choices in enumerate(all_choices) if choices
    }
    cells = read_key_column(table, column, errors, choice_rows=row_choices)
    letters, row_errors = keys.read_keys(
        {row: (cells[row], row_choices[row]) for row in row_choices}
    )
    errors += [table.format_cell_error(row, column, error) for row, error in row_errors.items()]
    if None in letters.values():  # keys are positions only if every row parses as one
        by_position = {
            row: keys.parse_choice_positions(cells[row], row_choices[row]) for row in row_choices
        }
        letters = letters if None in by_position.values() else by_position
    for row in row_choices:
        if letters[row] is None:
            message = _("“{cell}” names none of the choices. Give a letter from A to {last}.")
            last = CHOICE_LETTERS[len(row_choices[row]) - 1]
            message = message.format(cell=cells[row][:40], last=last)
            errors.append(table.format_cell_error(row, column, message))
    return [
        (letters[row] or ()) if row in row_choices else keys.split_parts(cell)
        for row, cell in enumerate(cells)
    ]
