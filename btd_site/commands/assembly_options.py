"""Parse the groups, constraints and method of `btd assemble`."""

import argparse
from collections.abc import Iterator, Mapping
from itertools import chain

from btd_site.commands.console import get_scale
from btd_site.commands.target_options import number
from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from design.assembly import constraints
from design.assembly.constraints import Constraint, Exclude, Include, Quota
from design.assembly.inputs import build_precision, build_target
from design.assembly.single_form import AssemblyMethod
from design.assembly.specification import DesignSpecification
from design.planning.groups import Group
from itembank.formats.spreadsheet.columns import find_columns
from itembank.formats.spreadsheet.reading import open_bank_table
from itembank.irt.scale import Scale
from itembank.records import ItemRecord


def add_assembly_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--group",
        nargs=3,
        action="append",
        default=[],
        metavar=("NAME", "MEAN", "SD"),
        help="in place of --mean and --sd: a test for each group",
    )
    add(
        "--method",
        choices=list(AssemblyMethod),
        default=AssemblyMethod.MATCH,
        help="match (default) follows the uniform design; optimal makes the most precise fixed "
        "test of that --length, or the shortest of that --sem",
    )
    add("--pass-mark", type=number, help="optimal: be most precise at this measure")
    for option, metavar, nargs, help_text in (
        ("--quota", "TOPIC=N", None, "a count (10), a range (5-10, 5-, -10) or a share (20%%)"),
        ("--tag-quota", "TAG=N", None, "the same for a tag"),
        ("--include", "ITEM", None, "an item that must be in the test"),
        ("--exclude", "ITEM", None, "an item that must not"),
        ("--apart", "ITEM", "+", "at most one of these"),
        ("--together", "ITEM", "+", "all of these or none"),
        ("--without", "BOOKLET", None, "no items from this earlier booklet"),
        ("--trial", "ITEM", None, "print it lettered, outside the score"),
    ):
        add(option, action="append", nargs=nargs, default=[], metavar=metavar, help=help_text)
    add("--forms", type=int, default=1, help="parallel forms; adds a form column")
    add("--overlap", type=int, default=0, help="items that all forms, or neighbouring tests, share")
    add("--unmixed", action="store_true", help="do not mix topics along a self-tailored booklet")
    add("--split-passages", action="store_true", help="a passage may come without all its items")


def _build_groups(arguments: argparse.Namespace, scale: Scale) -> list[Group]:
    moments = (arguments.mean, arguments.sd)
    if any((value is None) != bool(arguments.group) for value in moments):
        message = "Give --mean and --sd, or else --group for each group."
        raise InputError(message, code="invalid_target_options")
    if not arguments.group:
        return [Group(build_target(scale, *moments, arguments.shape))]
    names = [name for name, _mean, _sd in arguments.group]
    if len(set(map(str.casefold, names))) < len(names) or set("".join(names)) & set("/\\"):
        message = f"--group names must be unique, with no slash; got {', '.join(names)}."
        raise InputError(message, code="invalid_group_name")
    try:
        rows = [(name, number(mean), number(sd)) for name, mean, sd in arguments.group]
    except ValueError:
        message = "--group takes a name and two numbers: --group Year5 -4 6"
        raise InputError(message, code="invalid_number") from None
    return [Group(build_target(scale, mean, sd, arguments.shape), name) for name, mean, sd in rows]


def build_specification(
    arguments: argparse.Namespace, items_by_code: Mapping[str, ItemRecord]
) -> DesignSpecification:
    codes_by_action = {
        "exclude": arguments.exclude,
        "try out": arguments.trial,
        "keep apart": chain(*arguments.apart),
        "keep together": chain(*arguments.together),
    }
    for action, codes in codes_by_action.items():
        if unknown := format_truncated_list(sorted(set(codes) - items_by_code.keys())):
            message = f"Cannot {action} {unknown}: the bank has no such item."
            raise InputError(message, code="unknown_item")
    scale, pass_mark = get_scale(arguments), arguments.pass_mark
    return DesignSpecification(
        _build_groups(arguments, scale),
        build_precision(scale, arguments.sem, arguments.length, arguments.segment),
        scale,
        tuple(_iter_constraints(arguments)),
        AssemblyMethod(arguments.method),
        None if pass_mark is None else scale.from_position(pass_mark),
        mix_topics=not arguments.unmixed,
        whole_passages=not arguments.split_passages,
        form_count=arguments.forms,
        overlap=arguments.overlap,
        trial_items=[items_by_code[code] for code in dict.fromkeys(arguments.trial)],
    )


def _iter_constraints(arguments: argparse.Namespace) -> Iterator[Constraint]:
    yield from (_parse_quota(text, is_tag=False) for text in arguments.quota)
    yield from (_parse_quota(text, is_tag=True) for text in arguments.tag_quota)
    if arguments.include:
        yield Include(tuple(arguments.include))
    if arguments.exclude:
        yield Exclude(tuple(arguments.exclude))
    yield from (constraints.MutualExclusion(tuple(codes)) for codes in arguments.apart)
    yield from (constraints.AllOrNone(tuple(codes)) for codes in arguments.together)
    for path in arguments.without:
        table = open_bank_table(UserFile.from_path(path))
        column = find_columns(table)["item"]
        codes = table.get_texts(table.require_column("item") if column is None else column)
        yield Exclude(tuple(codes), table.name)


def _parse_quota(text: str, is_tag: bool) -> Quota:
    label, _equals, amount = text.rpartition("=")
    raw_bounds = amount.replace("%", "").replace("–", "-").split("-")
    try:
        bounds = [number(raw_bound) if raw_bound.strip() else None for raw_bound in raw_bounds]
    except ValueError, InputError:
        bounds = []
    if not label.strip() or len(bounds) not in (1, 2):
        message = f"Cannot read the quota “{text}”. Write Algebra=10, Algebra=5-10 or Algebra=20%."
        raise InputError(message, code="invalid_quota")
    return Quota(label.strip(), bounds[0], bounds[-1], is_percentage="%" in amount, is_tag=is_tag)
