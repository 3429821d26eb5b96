"""Write a bank as a table, in the columns that reading.py accepts."""

from collections.abc import Callable, Iterator, Sequence
from string import ascii_lowercase

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.numerals import serialize_number
from btd_site.core.tables.writing import MAX_CELL_LENGTH, Cell, encode_csv, encode_xlsx
from itembank import records
from itembank.formats.keys import format_key, join_parts
from itembank.formats.spreadsheet.graded_columns import iter_parameter_rows
from itembank.irt.scale import Scale, Unit
from itembank.records import BankContents, BankExport, ItemRecord, Provenance, find_image_names


def write_csv(bank: BankContents, unit: Unit) -> BankExport:
    return BankExport(encode_csv(iter_bank_rows(bank.items, unit)), _describe_omitted_images(bank))


def write_xlsx(bank: BankContents, unit: Unit) -> BankExport:
    rows = list(iter_bank_rows(bank.items, unit))
    oversized_codes = [
        str(row[0])
        for row in rows
        if any(isinstance(cell, str) and len(cell) > MAX_CELL_LENGTH for cell in row)
    ]
    if oversized_codes:
        message = _(
            "An Excel cell holds {maximum:,} characters, which is too few for {items}. Choose CSV "
            "or the whole bank file."
        ).format(maximum=MAX_CELL_LENGTH, items=format_truncated_list(oversized_codes))
        raise InputError(message, code="cell_too_long")
    return BankExport(encode_xlsx({"Bank": rows}), _describe_omitted_images(bank))


def iter_bank_rows(items: Sequence[ItemRecord], unit: Unit) -> Iterator[list[Cell]]:
    """Yield the header and a row per item. Columns after `kind` are omitted if unused."""
    has_thresholds = unit is Unit.THETA or any(item.is_polytomous for item in items)
    parameters = (
        iter_parameter_rows(items) if has_thresholds else _iter_difficulty_rows(items, Scale(unit))
    )
    rubric_length = max((len(item.rubric) for item in items), default=0)
    choice_count = max((len(item.choices) for item in items), default=0)
    optional: dict[str, Callable[[ItemRecord], str]] = {
        "tolerance": lambda item: serialize_number(item.tolerance) if item.tolerance else "",
        "passage": lambda item: item.passage,
        "tags": lambda item: _format_list_cell(item.tags),
        "enemies": lambda item: _format_list_cell(item.enemies),
        "status": lambda item: "" if item.status is records.Status.ACTIVE else item.status.value,
        "provenance": lambda item: (
            "" if item.provenance is Provenance.IMPORTED else item.provenance.value
        ),
    }
    optional = {name: getter for name, getter in optional.items() if any(map(getter, items))}
    yield [
        *("item", *next(parameters), "topic", "text", "answer"),
        *(f"choice_{letter}" for letter in ascii_lowercase[:choice_count]),
        "kind",
        *(f"guide_{score}" for score in range(rubric_length)),
        *optional,
    ]
    for item, parameter_cells in zip(items, parameters, strict=True):
        yield [
            item.code,
            *parameter_cells,
            item.topic,
            item.text,
            format_key(item.answers, item.choices),
            *item.choices,
            *[""] * (choice_count - len(item.choices)),
            item.kind.value,
            *item.rubric,
            *[""] * (rubric_length - len(item.rubric)),
            *(getter(item) for getter in optional.values()),
        ]


def _iter_difficulty_rows(items: Sequence[ItemRecord], scale: Scale) -> Iterator[list[Cell]]:
    yield [f"difficulty_{scale.unit.plural}", f"se_{scale.unit.plural}"]
    for item in items:
        yield [
            None if item.difficulty is None else scale.to_position(item.difficulty),
            None if item.standard_error is None else scale.to_distance(item.standard_error),
        ]


def _format_list_cell(names: Sequence[str]) -> str:
    """Return `names` as one cell. A trailing bar stops a single 'Smith, 2020' from being split."""
    cell = join_parts(names)
    return cell + " |" if len(names) == 1 and ("," in cell or ";" in cell) else cell


def _describe_omitted_images(bank: BankContents) -> tuple[str, ...]:
    codes = [item.code for item in bank.items if find_image_names(item) & bank.images.keys()]
    message = _("The pictures of {items}: a table holds only their names.")
    return (message.format(items=", ".join(codes)),) if codes else ()
