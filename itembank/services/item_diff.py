"""Word-level differences between two records of an item."""

import re
from dataclasses import dataclass, fields
from difflib import SequenceMatcher
from itertools import starmap

from django.utils.translation import gettext as _

from btd_site.core.numerals import format_number, serialize_number
from itembank.irt.scale import Scale
from itembank.models.banks import KINDS, STATUSES
from itembank.models.calibrations import PROVENANCES
from itembank.records import CALIBRATION_FIELDS, CHOICE_LETTERS, ItemRecord

_TOKEN = re.compile(r"\w+(?:[.,]\d+)*|\s+|.")
_FIELD_NAMES = tuple(field.name for field in fields(ItemRecord))
_AUTOJUNK_TOKEN_COUNT = 600  # beyond it, matching the commonest words too would take seconds


@dataclass(frozen=True)
class DiffSegment:
    removed: str = ""
    added: str = ""
    unchanged: str = ""


@dataclass(frozen=True)
class FieldDiff:
    label: str
    segments: list[DiffSegment]


def compare_items(old: ItemRecord, new: ItemRecord, scale: Scale) -> list[FieldDiff]:
    before, after = _format_fields(old), _format_fields(new)
    diffs = [
        FieldDiff(label, _compute_segments(before[label], after[label]))
        for label in before
        if before[label] != after[label]
    ]
    if not old.has_differences(new, CALIBRATION_FIELDS):
        return diffs
    removed, added = _format_parameters(old, new, scale), _format_parameters(new, old, scale)
    segments = [DiffSegment(removed=removed), DiffSegment(unchanged=" ", added=added)]
    return [*diffs, FieldDiff(_("Difficulty"), segments)]


def get_changed_fields(old: ItemRecord, new: ItemRecord) -> list[str]:
    return [name for name in _FIELD_NAMES if getattr(old, name) != getattr(new, name)]


def get_erased_fields(old: ItemRecord, new: ItemRecord) -> list[str]:
    """Return the fields, other than parameters, that are set in `old` and empty in `new`."""
    names = get_changed_fields(old, new)
    return [name for name in names if name not in CALIBRATION_FIELDS and not getattr(new, name)]


def _format_parameters(record: ItemRecord, other: ItemRecord, scale: Scale) -> str:
    """The difficulty has enough decimals to differ from that of `other`."""
    if record.difficulty is None:
        return ""
    parts = [scale.format_position(record.difficulty, versus=other.difficulty)]
    if record.standard_error is not None:
        parts[0] += f" ± {scale.format_distance(record.standard_error)}"
    if record.discrimination is not None:
        parts.append(f"a = {format_number(record.discrimination, 2)}")
        parts.append(f"b = {' '.join(map(scale.format_position, record.thresholds))}")
    return ", ".join([*parts, str(PROVENANCES[record.provenance])])


def _format_fields(record: ItemRecord) -> dict[str, str]:
    choices = zip(CHOICE_LETTERS, record.choices, strict=False)
    return {
        _("Kind"): str(KINDS[record.kind]),
        _("Passage"): record.passage,
        _("Question"): record.text,
        _("Choices"): "\n".join(f"{letter}  {choice}" for letter, choice in choices),
        _("Key"): "\n".join(record.answers),
        _("Scoring guide"): "\n".join(starmap("{}  {}".format, enumerate(record.rubric))),
        _("Tolerance"): serialize_number(record.tolerance),
        _("Id"): record.code,
        _("Topic"): record.topic,
        _("Tags"): ", ".join(record.tags),
        _("Never with"): ", ".join(sorted(record.enemies)),
        _("Status"): str(STATUSES[record.status]),
    }


def _compute_segments(old: str, new: str) -> list[DiffSegment]:
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    matcher = SequenceMatcher(None, before, after, autojunk=len(after) > _AUTOJUNK_TOKEN_COUNT)
    return [
        DiffSegment(unchanged="".join(before[start:end]))
        if opcode == "equal"
        else DiffSegment("".join(before[start:end]), "".join(after[new_start:new_end]))
        for opcode, start, end, new_start, new_end in matcher.get_opcodes()
    ]
