"""`btd assemble`: select items from a bank file for a target."""

import argparse
import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from btd_site.commands import console
from btd_site.commands.assembly_options import add_assembly_options, build_specification
from btd_site.commands.assembly_pdfs import add_print_options, write_documents
from btd_site.commands.target_options import add_target_options
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.tables.writing import Cell
from design.assembly.candidates import CandidateItems
from design.assembly.single_form import Assembly
from design.assembly.specification import NamedTest, assemble_forms
from itembank.formats.registry import read_bank
from itembank.formats.spreadsheet.graded_columns import iter_parameter_rows
from itembank.graded_items import assign_link
from itembank.irt.graded.links import LinkFunction
from itembank.irt.scale import Scale
from itembank.records import CHOICE_LETTERS, BankContents, Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bank", metavar="BANK", help="a file with item and difficulty_U columns")
    add_target_options(parser, required=False)
    console.add_link_option(parser, "of a graded bank, which is assembled by information, in theta")
    add_assembly_options(parser)
    add_print_options(parser)


def run_command(arguments: argparse.Namespace) -> None:
    for output_path in (arguments.pdf, arguments.kit):
        console.validate_output_path(output_path, arguments.bank, *arguments.without)
    contents = read_bank(UserFile.from_path(arguments.bank), arguments.unit)
    candidates = _build_candidates(contents, arguments.link)
    if arguments.unit not in candidates.model.units:
        arguments.unit = candidates.model.units[0]
    specification = build_specification(arguments, {item.code: item for item in contents.items})
    scale = specification.scale
    with suppress_solver_output():
        tests = assemble_forms(specification, candidates)
    labels = CHOICE_LETTERS[: len(tests)] if arguments.forms > 1 else [test.name for test in tests]
    for label, test in zip(labels, tests, strict=True):
        notes = _build_notes(test.assembly, scale)
        for item, position in test.trials:
            notes.append(f"Trial item {item.code} follows position {position}.")
        console.print_messages(f"{test.name}: {note}" if test.name else note for note in notes)
        write_documents(arguments, test, label, contents)
    rows = _build_rows(tests, labels, scale)
    console.print_rows(rows if len(tests) > 1 else [row[:-1] for row in rows])


def _build_rows(
    tests: list[NamedTest], labels: Sequence[str], scale: Scale
) -> list[Sequence[Cell]]:
    items = [item for test in tests for item in test.items]
    parameter_table: list[Sequence[Cell]] = [[f"difficulty_{scale.unit.plural}"]]
    if tests[0].assembly.candidates.model.is_polytomous:
        parameter_table = list(iter_parameter_rows(items))
    else:
        parameter_table += [[scale.to_position(item.difficulty or 0.0)] for item in items]
    header, *values = parameter_table
    remaining_values = iter(values)
    rows = [
        (position, item.code, *next(remaining_values), label)
        for label, test in zip(labels, tests, strict=True)
        for position, item in enumerate(test.items, 1)
    ]
    return [("position", "item", *header, "form"), *rows]


@contextmanager
def suppress_solver_output() -> Iterator[None]:
    """Discard C-level stdout: HiGHS can print a debugging line, which would corrupt the CSV."""
    saved_stdout = os.dup(1)
    with Path(os.devnull).open("wb") as null_device:
        os.dup2(null_device.fileno(), 1)
    try:
        yield
    finally:
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
        os.dup2(saved_stdout, 1)
        os.close(saved_stdout)


def _build_candidates(contents: BankContents, link: LinkFunction | None) -> CandidateItems:
    active = [item for item in contents.items if item.status is Status.ACTIVE]
    console.print_messages(contents.warnings)
    if codes := format_truncated_list(item.code for item in active if item.difficulty is None):
        console.print_messages([f"Left out, having no difficulty: {codes}."])
    usable = [item for item in active if item.difficulty is not None]
    return CandidateItems.from_records(assign_link(usable, link))


def _build_notes(form: Assembly, scale: Scale) -> list[str]:
    notes = [*form.plan.notes, *form.build_notes(scale)]
    if form.specification.is_optimal:
        length = len(form.selected)
        note = f"{length} items, SEM {scale.to_distance(form.sem):.4f} {scale.unit.plural}."
        uniform_note = f" The uniform design needs {length + form.saved_item_count} for that."
        notes.append(note + uniform_note if form.plan.is_uniform else note)
    return notes
