"""Convert raw responses and the user's options to scored responses for calibration."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from itembank.formats.responses import blanks, marks
from itembank.formats.responses.answers import (
    ABSENT,
    REDACTED,
    RawResponses,
    compute_natural_order,
    match_key_case,
    merge_case_variants,
    relabel_codes,
)
from itembank.formats.responses.blanks import BLANK, UNSTATED, BlankPolicy, ResolvedBlanks
from itembank.formats.responses.marks import NA_VALUES, CodeScores
from itembank.irt.base import NOT_TAKEN, Integers, Mask
from itembank.irt.rasch.design_detection import detect_design, has_stopping_rule
from itembank.irt.responses import AdministrationDesign, CategoricalColumn, Responses
from itembank.records import ItemRecord


@dataclass(frozen=True)
class PreparationOptions:
    key: Mapping[str, ItemRecord] = field(default_factory=dict)
    code_scores: CodeScores = field(default_factory=dict)
    blank_policy: BlankPolicy | None = None
    design: AdministrationDesign | None = None
    items: Collection[str] = ()  # columns that a bank or the user declares to be items


def prepare_responses(answers: RawResponses, options: PreparationOptions) -> Responses:
    """Return the scored responses for `answers`.

    An InputError's field is "key", "codes", "columns" or "design" if that input is missing.
    """
    key = match_key_case({**answers.key, **options.key}, answers.columns)
    code_scores = {**answers.code_scores, **options.code_scores}
    _validate_keyed_columns(answers, key)
    columns = _select_item_columns(answers, key, code_scores)
    declared = match_key_case(dict.fromkeys([*options.items, *key]), answers.columns)
    scored = [
        name for name in columns if name in key or marks.contains_scores(columns[name], code_scores)
    ]
    if ambiguous := find_ambiguous_columns(answers, scored, declared):
        message = _(
            "These columns are not named like the items, so each could be an item or a group "
            "of pupils. Say which: {}."
        ).format(format_truncated_list(ambiguous))
        raise InputError(message, field="columns", code="ambiguous_columns")
    unkeyed = find_unkeyed_items(answers, columns, declared)
    default_design = None if answers.starts is None else AdministrationDesign.SELF_TAILORED
    design = options.design or default_design
    is_self_tailored = design is AdministrationDesign.SELF_TAILORED
    starts = answers.starts if is_self_tailored else None
    if is_self_tailored and starts is None:
        message = _(
            "Self-tailored responses need a column called “start”, with the position of the "
            "first item that each pupil tried. Without it every method distorts the scale. If "
            "they only worked forwards, it is the position of their first answer. If they all "
            "began at the same item, the design is adaptive, and if they were told which items "
            "to do, it is fixed."
        )
        raise InputError(message, field="design", code="missing_start")
    easiest, hardest, policy = answers.easiest, answers.hardest, options.blank_policy
    has_segments = is_self_tailored or easiest is not None or hardest is not None
    if unkeyed and has_segments:
        message = _(
            "These items have no key and do not hold scores: {}. Positions count along every "
            "item, so give them a key."
        ).format(format_truncated_list(unkeyed))
        raise InputError(message, field="key", code="missing_key")
    _validate_positions(answers, len(columns))
    absent_mark = BLANK if has_segments else NOT_TAKEN
    item_marks = marks.mark_columns(columns, answers.persons, code_scores, key, absent_mark)
    if key and not (item_marks == 1).any():
        message = _(
            "No answer matches the key. If the file holds scores of 1 and 0, it needs no key."
        )
        raise InputError(message, field="key", code="no_correct_answers")
    if starts is not None:
        is_answered = item_marks >= 0
        _validate_column_order(answers.file_name, list(columns), is_answered, starts)
        if policy is not BlankPolicy.NOT_TAKEN:  # the start item was attempted, even if it is blank
            rows = np.flatnonzero((starts != UNSTATED) & is_answered.any(axis=1))
            cells = (rows, starts[rows] - 1)
            item_marks[cells] = np.where(item_marks[cells] == BLANK, 0, item_marks[cells])
    resolved = blanks.resolve_blanks(
        item_marks, easiest, hardest, has_segments=is_self_tailored, blank_policy=policy
    )
    item_scores = resolved.item_scores
    item_names = {*columns, *unkeyed}
    non_items = {name: column for name, column in answers.columns.items() if name not in item_names}
    unkeyed_message = _("Left out, since these items have no key and do not hold scores: {}.")
    messages = [
        *answers.messages,
        *([unkeyed_message.format(format_truncated_list(unkeyed))] if unkeyed else []),
        *_describe_columns(columns, non_items, key, code_scores),
        *_describe_blanks(answers.persons, resolved),
    ]
    if starts is not None:
        has_no_start = (starts == UNSTATED) & (item_scores >= 0).any(axis=1)
        if has_no_start.any():
            item_scores[has_no_start] = NOT_TAKEN
            names = _format_person_names(answers.persons, has_no_start)
            messages.append(_("Left out, because their start is not given: {}.").format(names))
    return Responses(
        persons=answers.persons,
        items=list(columns),
        item_scores=item_scores,
        design=design or _infer_fixed_design(item_scores),
        starts=starts,
        raw_answers={item: _normalize_choices(columns[item]) for item in columns if item in key},
        groupings={
            name: _normalize_groups(column)
            for name, column in {**answers.groupings, **non_items}.items()
        },
        messages=messages,
        person_hashes=answers.person_hashes,
    )


def find_ambiguous_columns(
    answers: RawResponses, item_columns: Collection[str], declared: Collection[str]
) -> list[str]:
    """Return the `item_columns` that are neither `declared` nor numbered, if most of them are."""
    names = [name for name in item_columns if not _has_item_name(answers, name, declared)]
    return names if 2 * len(names) < len(item_columns) else []


def find_unkeyed_items(
    answers: RawResponses, item_columns: Collection[str], declared: Collection[str]
) -> list[str]:
    """Return the columns outside `item_columns` that have an item's name or the items' answers."""
    labels = {"", *(label for name in item_columns for label in answers.columns[name].labels)}
    return [
        name
        for name, column in answers.columns.items()
        if name not in item_columns
        and (_has_item_name(answers, name, declared) or labels.issuperset(column.labels))
    ]


def _has_item_name(answers: RawResponses, name: str, declared: Collection[str]) -> bool:
    return answers.declares_items or name in declared or any(map(str.isdecimal, name))


def _validate_keyed_columns(answers: RawResponses, key: Mapping[str, ItemRecord]) -> None:
    """Reject dates and redacted columns for a `key` supplied after the file was read."""
    keyed = {name: column for name, column in answers.columns.items() if name in key}
    date_errors = [error for name, error in answers.date_errors.items() if name in keyed]
    raise_if_errors(date_errors, code="date_cell")
    if redacted := [name for name, column in keyed.items() if REDACTED in column.labels]:
        message = _(
            "These columns had no key and could hold names, so they were not stored: {}. "
            "Upload the responses again."
        ).format(format_truncated_list(redacted))
        raise InputError(message, field="key", code="redacted_columns")


def _select_item_columns(
    answers: RawResponses, key: Mapping[str, ItemRecord], code_scores: CodeScores
) -> dict[str, CategoricalColumn]:
    if key and not key.keys() & answers.columns.keys():
        message = _("The key's items ({items}) match no column of {file} ({columns}).").format(
            items=format_truncated_list(key, 4),
            file=answers.file_name,
            columns=format_truncated_list(answers.columns, 4),
        )
        raise InputError(message, field="key", code="key_mismatch")
    is_scored = marks.contains_only_scores if key else marks.contains_scores
    columns = {
        name: column
        for name, column in answers.columns.items()
        if name in key or is_scored(column, code_scores)
    }
    if 2 * len(columns) < len(answers.columns) and not key and len(columns) < 5:
        return dict(answers.columns)  # not 0/1 scores: `mark_columns` reports the unknown codes
    if len(columns) < 2:
        message = _(
            "{file} needs a column for each item, at least two, or the three columns person, "
            "item and response."
        )
        raise InputError(message.format(file=answers.file_name), code="too_few_items")
    return columns


def _validate_positions(answers: RawResponses, item_count: int) -> None:
    unstated = np.full(len(answers.persons), UNSTATED)
    easiest, hardest, starts = (
        unstated if column is None else column
        for column in (answers.easiest, answers.hardest, answers.starts)
    )
    last = np.where(hardest == UNSTATED, item_count, hardest)
    is_too_high = np.maximum.reduce([easiest, hardest, starts]) > item_count
    is_outside = (starts != UNSTATED) & ((starts < easiest) | (starts > last))
    is_outside &= ~is_too_high & (easiest <= last)
    range_message = _("easiest, hardest and start must be positions from 1 to {}.")
    checks = (
        (is_too_high, range_message.format(item_count)),
        (~is_too_high & (easiest > last), _("easiest comes after hardest.")),
        (is_outside, _("start is not between easiest and hardest.")),
    )
    template = _("{file}, pupil {person}: {message}")
    errors = [
        template.format(file=answers.file_name, person=answers.persons[person], message=message)
        for is_invalid, message in checks
        for person in np.flatnonzero(is_invalid).tolist()
    ]
    raise_if_errors(errors, code="invalid_position")


def _validate_column_order(
    file_name: str, items: Sequence[str], is_answered: Mask, starts: Integers
) -> None:
    """Reject `items` out of booklet order, which would score items not taken as skipped."""
    is_present = is_answered.any(axis=1) & (starts != UNSTATED)
    is_answered, starts = is_answered[is_present], starts[is_present]
    first, last = is_answered.argmax(axis=1) + 1, len(items) - is_answered[:, ::-1].argmax(axis=1)
    outlier_count = np.count_nonzero((starts < first - 3) | (starts > last + 3))
    gap_count, sorted_gap_count = (
        np.count_nonzero(np.diff(flags, prepend=False, append=False)) // 2 - len(flags)
        for flags in (is_answered, is_answered[:, compute_natural_order(items)])
    )
    if max(outlier_count, gap_count - 2 * sorted_gap_count) > max(len(starts) / 5, 3):
        message = _(
            "The item columns of {file} do not seem to be in the booklet's order, along which "
            "“start” counts from 1. Put them in that order."
        )
        raise InputError(message.format(file=file_name), code="column_order")


def _infer_fixed_design(item_scores: Integers) -> AdministrationDesign:
    match detect_design(item_scores):
        case AdministrationDesign.SELF_TAILORED:
            message = _(
                "These responses look self-tailored: the pupils took runs of items that begin in "
                "many places. If they chose where to begin, add a column called “start” with the "
                "position of the first item that each tried. Otherwise say whether the design "
                "was fixed or adaptive."
            )
        case _ if has_stopping_rule(item_scores):
            message = _(
                "The pupils seem to have stopped by a rule, such as three wrong in a row: nearly "
                "all who stopped early had just failed an item. If so, and they all began at the "
                "same item, the design is adaptive. If they chose where to begin, add a column "
                "called “start”. Otherwise say that it was fixed."
            )
        case AdministrationDesign.ADAPTIVE:
            message = _(
                "These responses look adaptive: the pupils took different items, and abler pupils "
                "took other items than weaker ones. Say whether the design was adaptive or fixed."
            )
        case _:
            return AdministrationDesign.FIXED
    raise InputError(message, field="design", code="ambiguous_design")


def _describe_columns(
    columns: Mapping[str, CategoricalColumn],
    non_items: Mapping[str, CategoricalColumn],
    key: Mapping[str, ItemRecord],
    code_scores: CodeScores,
) -> Iterator[str]:
    if non_items:
        message = (
            _("Not read as items, since they have no key and hold more than 1 and 0: {}.")
            if key
            else _("Not read as items, since they hold no 1 or 0: {}.")
        )
        yield message.format(format_truncated_list(non_items))
    if key and (scored := [item for item in columns if item not in key]):
        yield _("Read as scores, since they have no key: {}.").format(format_truncated_list(scored))
    defined_codes = set(map(marks.normalize_code, code_scores))
    for is_keyed, message in (
        (False, _("Read as an empty cell: {}.")),
        (True, _("Marked as a wrong answer: {}. If it means not taken, say so.")),
    ):
        if na_labels := {
            f"“{label}”"
            for item, column in columns.items()
            if (item in key) == is_keyed
            for label in column.labels
            if label.casefold() in NA_VALUES and label.casefold() not in defined_codes
        }:
            yield message.format(format_truncated_list(sorted(na_labels)))


def _describe_blanks(persons: Sequence[str], resolved: ResolvedBlanks) -> Iterator[str]:
    skipped, outside = resolved.skipped_counts, resolved.outside_counts
    for counts, message in (
        (skipped, _("Empty cells counted as skipped, and so wrong: {count}, of {names}.")),
        (outside, _("Answers beyond easiest and hardest, not counted: {count}, of {names}.")),
    ):
        if counts.any():
            yield message.format(count=counts.sum(), names=_format_person_names(persons, counts))


def _format_person_names(persons: Sequence[str], is_selected: Integers | Mask) -> str:
    return format_truncated_list(persons[person] for person in np.flatnonzero(is_selected).tolist())


def _normalize_choices(column: CategoricalColumn) -> CategoricalColumn:
    labels = ["" if label == ABSENT else label for label in column.labels]
    return merge_case_variants(relabel_codes(column.codes, labels))


def _normalize_groups(column: CategoricalColumn) -> CategoricalColumn:
    labels = ["" if label.casefold() in NA_VALUES else label for label in column.labels]
    return _normalize_choices(relabel_codes(column.codes, labels))
