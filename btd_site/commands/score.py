"""btd score: measures from a booklet and a file of returns."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from btd_site.commands.console import add_link_option, add_unit_option, print_messages, print_rows
from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.tables.writing import Cell
from itembank.formats.responses.answers import match_key_case
from itembank.formats.responses.blanks import BlankPolicy
from itembank.formats.responses.reading import read_key
from itembank.formats.spreadsheet.reading import read_booklet_table
from itembank.graded_items import assign_link, build_item_model
from itembank.irt.base import NOT_TAKEN, Estimator, Integers, Measures, ResponseModel
from itembank.irt.scale import Scale
from itembank.records import Provenance
from scoring.analysis.flags import suggest_next_step
from scoring.analysis.mark_scheme import MarkScheme, read_mark
from scoring.analysis.observations import TOTAL_FIELDS, estimate_returns
from scoring.formats.returns import ParsedReturns, read_returns

HINTS_BY_FIELD = {
    "easiest": "\nIf everyone took every item, add --fixed.",
    "form": "\nUse --form NAME.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("booklet", metavar="BOOKLET", help="position,item,difficulty, as btd assemble prints it")
    add("returns", metavar="RETURNS", help="person,easiest,hardest,score, or a column an item")
    add("--estimator", type=Estimator, choices=list(Estimator), default=Estimator.ML)
    add("--form", help="which of the forms in BOOKLET the pupils sat")
    add("--fixed", action="store_true", help="everyone took every item: person,score is enough")
    add("--same-order", action="store_true", help="everyone had the booklet's items, in its order")
    add("--blanks", type=BlankPolicy, choices=list(BlankPolicy), help="how to read blank cells")
    add("--key", help="a table of item,key, when the cells are the pupils' own answers")
    add("--missing", metavar="CODE", action="append", default=[], help="means not taken")
    add_unit_option(parser)
    add_link_option(parser, "of a booklet of graded items, unless it has a column link")


def run_command(arguments: argparse.Namespace) -> None:
    """Print a row per pupil. Invalid rows have no measure, and raise InputError at the end."""
    try:
        scheme = _read_mark_scheme(arguments)
        file = UserFile.from_path(arguments.returns)
        # Where a key is 1 or 0, the cells alone cannot tell answers from marks.
        is_raw = bool(arguments.key) and any(
            read_mark(answer) is not None for item in scheme.items for answer in item.answers
        )
        returns = read_returns(file, scheme, arguments.blanks, arguments.missing, is_raw=is_raw)
    except InputError as error:
        hint = HINTS_BY_FIELD.get(error.field or "", "")
        raise InputError(f"{error}{hint}", error.field, code=error.code) from None
    print_messages(returns.messages)
    # If everyone took every item, the measures do not depend on the items' order.
    if returns.assumes_order and not (arguments.same_order or scheme.fixed):
        raise InputError(
            f"{file.name} does not show which question each pupil had. If everyone had the "
            "booklet's items in the booklet's order, add --same-order. For a Moodle quiz with "
            "random questions, download the Responses report with its question text.",
            code="order_unconfirmed",
        )
    if any(item.provenance is Provenance.GUESSED for item in scheme.items):
        print_messages(["These measures are provisional: some difficulties are guesses."])
    units = scheme.model.units
    scale = Scale(arguments.unit if arguments.unit in units else units[0])
    print_rows(_build_rows(returns, scheme, arguments.estimator, scale))
    raise_if_errors(list(returns.errors.values()), code="invalid_rows")


def _read_mark_scheme(arguments: argparse.Namespace) -> MarkScheme:
    file = UserFile.from_path(arguments.booklet)
    items = list(read_booklet_table(file, arguments.unit, arguments.form))
    codes = [item.code for item in items]
    key = read_key(UserFile.from_path(arguments.key)) if arguments.key else {}
    key = match_key_case(key, codes)
    if key and key.keys().isdisjoint(codes):
        raise InputError(
            f"The key's items ({format_truncated_list(key, 4)}) are none of the booklet's "
            f"({format_truncated_list(codes, 4)}).",
            code="key_mismatch",
        )
    for index, code in enumerate(codes):
        if code in key:
            items[index] = replace(items[index], kind=key[code].kind, answers=key[code].answers)
    items = assign_link(items, arguments.link)
    return MarkScheme(items, arguments.fixed or not build_item_model(items).supports_uniform_design)


def _estimate_rows(returns: ParsedReturns, model: ResponseModel, estimator: Estimator) -> Measures:
    """Return an entry for each row of the table. Rows with no return have a NaN ability."""
    totals = np.array([returns.totals[name] for name in TOTAL_FIELDS])
    row_count, resolved = len(returns.table), returns.resolved
    item_scores = resolved.item_scores if resolved else np.empty((row_count, 0), int)
    lengths, taken_counts = totals[1] - totals[0] + 1, (item_scores != NOT_TAKEN).sum(axis=1)
    has_gaps = returns.has_item_scores & (taken_counts != lengths)
    rows = np.flatnonzero(returns.has_return & ~(has_gaps & (taken_counts == 0)))
    measures = estimate_returns(
        model, totals[:, rows], has_gaps[rows], lambda subset: item_scores[rows[subset]], estimator
    )
    abilities, errors = np.full((2, row_count), np.nan)
    extremes = np.zeros(row_count, dtype=np.int8)
    abilities[rows], errors[rows] = measures.abilities, measures.standard_errors
    extremes[rows] = measures.extremes
    return Measures(abilities, errors, extremes)


def _build_rows(
    returns: ParsedReturns, scheme: MarkScheme, estimator: Estimator, scale: Scale
) -> Iterator[tuple[Cell, ...]]:
    measures = _estimate_rows(returns, scheme.model, estimator)
    abilities, errors = measures.abilities, measures.standard_errors
    notes = _build_notes(returns, measures.extremes, len(scheme), estimator)
    for row in np.flatnonzero(np.isnan(abilities)).tolist():
        error = returns.errors.get(row)
        notes[row] = f"not scored: {error}" if error else "absent: no return"
    if returns.table.find_column("person") is None:
        labels = [person.code or person.label for person in returns.people]
    else:
        labels = [person.name for person in returns.people]
    positions, distances = scale.to_position(abilities).tolist(), scale.to_distance(errors).tolist()
    yield "person", f"measure_{scale.unit.plural}", f"sem_{scale.unit.plural}", "note"
    for row in returns.rows:
        label = labels[row] or f"row {returns.table.get_row_label(row)}"
        yield label, positions[row], distances[row], notes.get(row, "")


def _build_notes(
    returns: ParsedReturns, extremes: Integers, item_count: int, estimator: Estimator
) -> dict[int, str]:
    notes: dict[int, list[str]] = {}
    for row in np.flatnonzero(extremes).tolist():
        is_perfect = extremes[row] > 0
        note = "perfect score" if is_perfect else "zero score"
        if estimator is Estimator.ML:
            note += ": a lower bound" if is_perfect else ": an upper bound"
        easiest, hardest = (int(returns.totals[name][row]) for name in ("easiest", "hardest"))
        notes[row] = [note, suggest_next_step(easiest, hardest, is_perfect, item_count)]
    if resolved := returns.resolved:
        for counts, note in (
            (resolved.skipped_counts, "blanks counted wrong: {}"),
            (resolved.outside_counts, "answers outside the stated ends, not counted: {}"),
        ):
            for row in np.flatnonzero(counts * returns.has_item_scores).tolist():
                notes.setdefault(row, []).append(note.format(counts[row]))
    return {row: "; ".join(parts) for row, parts in notes.items()}
