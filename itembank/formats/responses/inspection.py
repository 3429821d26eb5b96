"""Inspect an uploaded response file, and build its responses from the user's parse options."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from itembank.formats.responses import marks, preparation
from itembank.formats.responses.answers import ABSENT, REDACTED, RawResponses, match_key_case
from itembank.formats.responses.blanks import BlankPolicy
from itembank.formats.responses.marks import NA_VALUES, CodeScores, contains_scores, normalize_code
from itembank.formats.responses.preparation import PreparationOptions, find_unkeyed_items
from itembank.irt.base import NOT_TAKEN
from itembank.irt.responses import AdministrationDesign, CategoricalColumn, Responses
from itembank.marking import can_mark, is_correct_answer
from itembank.records import ItemRecord

MAX_LISTED_CODES = 12  # undefined codes listed in the options form
MAX_CODES_AMONG_SCORES = 3
SAMPLE_PERSONS, SAMPLE_COLUMNS = 4, 12
COMMON_MISSING_CODES = frozenset({*NA_VALUES, *".-–—*?_", "9", "99", "999", "-1", "-9", "-99"})


@dataclass(frozen=True)
class FileInspection:
    """A summary of a response file, as stored in `CalibrationRun.inspection`."""

    respondent_count: Annotated[int, "pupils"]
    matched_count: Annotated[int, "matched"]  # columns that are items of the bank
    unmatched_columns: Annotated[Sequence[str], "unmatched"]  # columns that could become new items
    groupings: Annotated[Sequence[str], "groupings"]
    sample: Annotated[Sequence[Sequence[str]], "sample"]  # the first rows and columns
    has_raw_answers: Annotated[bool, "holds_answers"]  # inferred; False if the cells hold scores
    is_content_ambiguous: Annotated[bool, "may_hold_either"]
    has_key: Annotated[bool, "has_key"]
    codes: Annotated[Sequence[tuple[str, int]], "codes"]  # (undefined code, cell count)
    blank_count: Annotated[int, "blanks"]  # empty cells that no rule resolves
    design: Annotated[str, "design"]  # empty if ambiguous
    design_error: Annotated[str, "doubt"]
    ambiguous_columns: Annotated[Sequence[str], "ambiguous"] = ()  # unmatched, not named like items


@dataclass(frozen=True)
class ParseOptions:
    """The user's choices for interpreting a response file."""

    has_raw_answers: Annotated[bool, "holds_answers"] = False
    code_scores: Annotated[Mapping[str, int], "meanings"] = field(default_factory=dict)
    blank_policy: Annotated[str, "blanks"] = ""
    design: Annotated[str, "design"] = ""
    non_item_columns: Annotated[Sequence[str], "not_items"] = ()
    item_columns: Annotated[Sequence[str], "items"] = ()  # not in the bank, but confirmed as items


class ResponseFile:
    """A file's raw responses, matched to the items of `bank` and to an optional `key`."""

    def __init__(
        self, answers: RawResponses, key: Mapping[str, ItemRecord], bank: Mapping[str, ItemRecord]
    ) -> None:
        self.bank = bank
        self.columns = match_key_case(answers.columns, bank)
        self.key = match_key_case({**answers.key, **key}, self.columns)
        date_errors = match_key_case(answers.date_errors, bank)
        self.answers = replace(answers, columns=self.columns, key={}, date_errors=date_errors)

    def inspect_file(self) -> FileInspection:
        answers, columns = self.answers, self.columns
        known_items = {name for name in columns if name in self.bank or name in self.key}
        items = [
            name for name in columns if name in known_items or contains_scores(columns[name], {})
        ]
        counts = _count_labels([columns[name] for name in items or columns])
        defined_codes = {"", "0", "1", ABSENT, *map(normalize_code, answers.code_scores)}
        codes = {label: normalize_code(label) for label, _cells in counts.most_common()}
        codes = {label: code for label, code in codes.items() if code not in defined_codes}
        item_codes = set(
            map(normalize_code, _count_labels([columns[name] for name in known_items]))
        )
        unrecognized_codes = item_codes - defined_codes - COMMON_MISSING_CODES
        has_key = bool(self.key or self._get_bank_key({}))
        has_raw_answers = bool(self.key) or (
            has_key
            and bool(unrecognized_codes)
            and (len(unrecognized_codes) > MAX_CODES_AMONG_SCORES or "0" not in item_codes)
        )
        if has_raw_answers:
            undefined = [label for label, code in codes.items() if code in COMMON_MISSING_CODES]
        else:
            undefined = [label for label, code in codes.items() if code not in ("true", "false")]
        design, design_error = "", ""
        try:
            trial = ParseOptions(has_raw_answers, dict.fromkeys(undefined, NOT_TAKEN))
            design = self.build_responses(replace(trial, item_columns=items)).design
        except InputError as error:  # other errors are reported after options are submitted
            design_error = str(error) if error.field == "design" else ""
        positions = (answers.starts, answers.easiest, answers.hardest)
        has_rule = "" in answers.code_scores or any(column is not None for column in positions)
        item_names = (
            {*items, *find_unkeyed_items(answers, items, known_items)} if items else columns
        )
        unredacted = [name for name, column in columns.items() if REDACTED not in column.labels]
        code_counts = [(label, counts[label]) for label in undefined if len(label) < 100]
        return FileInspection(
            respondent_count=len(answers.persons),
            matched_count=sum(name in self.bank for name in columns),
            unmatched_columns=[name for name in items if name not in self.bank],
            groupings=[
                *answers.groupings,
                *(name for name in unredacted if name not in item_names),
            ],
            sample=self._build_sample(),
            has_raw_answers=has_raw_answers,
            is_content_ambiguous=has_key and bool(codes) and not self.key,
            has_key=has_key,
            codes=code_counts[:MAX_LISTED_CODES],
            blank_count=0 if has_rule else counts[""],
            design=design,
            design_error=design_error,
            ambiguous_columns=preparation.find_ambiguous_columns(answers, items, known_items),
        )

    def build_responses(self, options: ParseOptions) -> Responses:
        columns = dict(self.columns)
        excluded = {name: columns.pop(name) for name in options.non_item_columns if name in columns}
        groupings = {**self.answers.groupings, **excluded}
        answers = replace(self.answers, columns=columns, groupings=groupings)
        needs_key = options.has_raw_answers or self.key
        bank_key = self._get_bank_key(options.code_scores) if needs_key else {}
        if overridden := [
            code
            for code, item in self.key.items()
            if code in bank_key and item.answers != bank_key[code].answers
        ]:
            message = _("Marked by the uploaded key, which differs from the bank's: {}.")
            messages = [*answers.messages, message.format(format_truncated_list(overridden))]
            answers = replace(answers, messages=messages)
        preparation_options = PreparationOptions(
            key={**bank_key, **self.key},
            items={*self.bank, *options.item_columns},
            code_scores=options.code_scores,
            blank_policy=BlankPolicy(options.blank_policy) if options.blank_policy else None,
            design=AdministrationDesign(options.design) if options.design else None,
        )
        return preparation.prepare_responses(answers, preparation_options)

    def _get_bank_key(self, code_scores: CodeScores) -> dict[str, ItemRecord]:
        """Return markable bank items by column, except where the column is already marked."""
        return {
            name: item
            for name, column in self.columns.items()
            if (item := self.bank.get(name))
            and can_mark(item)
            and (
                not marks.contains_only_scores(column, code_scores)
                or any(is_correct_answer(item, label) for label in column.labels)
            )
        }

    def _build_sample(self) -> list[list[str]]:
        sample_columns = dict(list(self.columns.items())[:SAMPLE_COLUMNS])
        rows = (
            [person, *(column.labels[column.codes[index]] for column in sample_columns.values())]
            for index, person in enumerate(self.answers.persons[:SAMPLE_PERSONS])
        )
        return [[cell.strip(ABSENT)[:30] for cell in row] for row in (["", *sample_columns], *rows)]


def _count_labels(columns: Sequence[CategoricalColumn]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for column in columns:
        counts.update(dict(zip(column.labels, np.bincount(column.codes).tolist(), strict=False)))
    return counts
