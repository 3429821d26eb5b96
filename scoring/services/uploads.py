"""Match a file of returns to a sitting's pupils, preview its effect, and save it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import User
from scoring.analysis.mark_scheme import MarkScheme
from scoring.analysis.observations import Observation
from scoring.formats.people import MAX_CLASS_SIZE, Person
from scoring.formats.returns import ParsedReturns, read_returns
from scoring.formats.roster import Roster, normalize_name
from scoring.models import Return, Sitting
from scoring.services.classes import add_pupils, build_roster
from scoring.services.mark_schemes import get_mark_scheme
from scoring.services.returns import lock_sitting, save_returns


class Effect(StrEnum):
    NEW = "new"
    REPLACES = "replaces"
    SAME = "same"
    ABSENT = "absent"
    EMPTY = "empty"
    UNKNOWN = "unknown"  # nobody in the class has this name or id
    AMBIGUOUS = "unclear"  # it could be more than one pupil
    INVALID = "problem"


@dataclass(frozen=True)
class UploadLine:
    number: int  # unique in the file
    row_label: str  # as a spreadsheet numbers it, with its sheet if there are several
    person: Person
    effect: Effect
    observation: Observation | None = None  # None on a valid line means absent
    pupil: int | None = None
    error_message: str = ""


@dataclass(frozen=True)
class UploadPreview:
    program: str
    messages: Sequence[str]
    lines: Sequence[UploadLine]
    roster: Roster
    saved: Mapping[int, Return]  # what the sitting holds now, by pupil
    edition: int
    assumes_order: bool

    def filter_lines(self, *effects: Effect) -> list[UploadLine]:
        return [line for line in self.lines if line.effect in effects]

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(line.effect.value for line in self.lines))

    @property
    def missing(self) -> list[int]:
        """The pupils who are not in the file and have no return."""
        matched_ids = {line.pupil for line in self.lines} | self.saved.keys()
        return [pupil for pupil in self.roster.people if pupil not in matched_ids]

    @property
    def fingerprint(self) -> str:
        """A hash of the edition and of the revisions that the upload would replace."""
        replaced = [
            (line.number, line.pupil, self.saved[line.pupil].revision)
            for line in self.filter_lines(Effect.REPLACES)
            if line.pupil
        ]
        return hashlib.sha256(repr((self.edition, replaced)).encode()).hexdigest()


def preview_upload(sitting: Sitting, file: UserFile) -> UploadPreview:
    scheme = get_mark_scheme(sitting.booklet)
    returns = read_returns(file, scheme, max_rows=MAX_CLASS_SIZE)
    roster = build_roster(sitting.get_roster())
    saved = {row.pupil_id: row for row in sitting.returns.all()}
    lines = [_match_line(_build_line(returns, row, scheme), roster, saved) for row in returns.rows]
    lines = _resolve_duplicates(lines, file.name)
    edition = sitting.booklet.edition.pk
    return UploadPreview(
        returns.program, returns.messages, lines, roster, saved, edition, returns.assumes_order
    )


@transaction.atomic
def save_upload(
    user: User, sitting: Sitting, upload: UploadPreview, add_unknown: bool, matches: dict[int, int]
) -> int:
    """Return the number of returns saved. `matches` maps unmatched line numbers to pupil ids."""
    if lock_sitting(sitting).pk != upload.edition:
        raise _build_stale_preview_error()
    if len(set(matches.values()).intersection(upload.missing)) < len(matches):
        message = _("Give each row a different pupil, who has no return yet.")
        raise InputError(message, code="invalid_match")
    changes = upload.filter_lines(Effect.NEW, Effect.REPLACES, Effect.ABSENT)
    matched = [(line.pupil, line) for line in changes]
    unmatched = upload.filter_lines(Effect.UNKNOWN, Effect.AMBIGUOUS)
    matched += [(matches[line.number], line) for line in unmatched if line.number in matches]
    if add_unknown:
        unknown = [
            line for line in upload.filter_lines(Effect.UNKNOWN) if line.number not in matches
        ]
        added = add_pupils(sitting.school_class, [line.person for line in unknown], user)
        matched += [(pupil.pk, line) for pupil, line in zip(added, unknown, strict=True)]
    lines = {pupil: line for pupil, line in matched if pupil}
    if len(lines) < len(matched):
        message = _("Two rows of the file are for one pupil. Keep one, and upload it again.")
        raise InputError(message, code="duplicate_pupil")
    revisions = {pupil: getattr(upload.saved.get(pupil), "revision", 0) for pupil in lines}
    by_pupil = {pupil: line.observation for pupil, line in lines.items() if line.observation}
    save_returns(sitting, by_pupil, user, revisions, absent=lines.keys() - by_pupil.keys())
    return len(by_pupil)


def require_unchanged(upload: UploadPreview, fingerprint: str) -> None:
    if upload.fingerprint != fingerprint:
        raise _build_stale_preview_error()


def _build_stale_preview_error() -> InputError:
    message = _("This sitting has changed since the preview. Check it again, then save.")
    return InputError(message, code="stale_preview")


def _build_line(returns: ParsedReturns, row: int, scheme: MarkScheme) -> UploadLine:
    table, person = returns.table, returns.people[row]
    line = UploadLine(table.row_numbers[row], table.get_row_label(row), person, Effect.EMPTY)
    if not (row in returns.errors or returns.has_return[row] or returns.is_absent[row]):
        return line
    if row in returns.errors or person.error_message:
        message = returns.errors.get(row) or table.format_row_error(row, person.error_message)
        return replace(line, effect=Effect.INVALID, error_message=message)
    if not returns.has_return[row]:
        return replace(line, effect=Effect.ABSENT)
    try:
        return replace(line, effect=Effect.NEW, observation=returns.build_observation(row, scheme))
    except InputError as error:
        return replace(line, effect=Effect.INVALID, error_message=str(error))


def _match_line(line: UploadLine, roster: Roster, saved: Mapping[int, Return]) -> UploadLine:
    candidates = roster.find_candidates(line.person)
    pupil, effect = candidates[0] if len(candidates) == 1 else None, line.effect
    if effect in (Effect.NEW, Effect.ABSENT):
        if pupil is None:
            effect = Effect.AMBIGUOUS if candidates else Effect.UNKNOWN
        elif pupil in saved:
            is_same = line.observation and _adds_nothing(line.observation, saved[pupil].observation)
            effect = Effect.SAME if is_same else Effect.REPLACES
    return replace(line, pupil=pupil, effect=effect)


def _adds_nothing(observation: Observation, saved: Observation) -> bool:
    """Return True if `saved` has all of `observation`: totals must not erase marks or a start."""
    if saved.positions:
        return False
    pairs = ((value, getattr(saved, name)) for name, value in vars(observation).items())
    return all(value in (None, {}) or value == stored for value, stored in pairs)


def _resolve_duplicates(lines: Sequence[UploadLine], file_name: str) -> list[UploadLine]:
    """Mark a pupil's conflicting lines INVALID, since only the teacher can choose among them."""
    by_pupil = defaultdict(list)
    for line in lines:
        if line.effect not in (Effect.EMPTY, Effect.INVALID, Effect.AMBIGUOUS):
            name, code, email = line.person
            by_pupil[line.pupil or code or (normalize_name(name), email)].append(line)
    changed: dict[int, UploadLine] = {}
    for first, *others in by_pupil.values():
        is_identified = first.pupil or first.person.code
        if is_identified and all(line.observation == first.observation for line in others):
            changed |= {line.number: replace(line, effect=Effect.SAME) for line in others}
        elif others:
            numbers = format_truncated_list(line.row_label for line in (first, *others))
            message = _(
                "{file}, rows {rows}: {name} is there more than once. Keep one row, or give "
                "different pupils different ids."
            ).format(file=file_name, rows=numbers, name=first.person.label)
            for line in (first, *others):
                changed[line.number] = replace(line, effect=Effect.INVALID, error_message=message)
    return [changed.get(line.number, line) for line in lines]
