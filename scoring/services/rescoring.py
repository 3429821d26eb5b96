"""Create a booklet's next edition, with a corrected key or newer difficulties, and rescore."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import AuditLogEntry, User
from design.models import Booklet, BookletItem, Edition
from design.services.booklets import load_booklet_records
from itembank.formats.keys import join_parts, parse_boolean_key, resolve_choice_letters, split_parts
from itembank.formats.number_keys import find_ambiguous_key
from itembank.irt.base import Estimator
from itembank.records import ItemRecord, Kind, Provenance, find_item_error
from itembank.services.calibration_withdrawal import revert_calibrations
from itembank.services.item_store import store_records
from scoring.analysis.observations import AbilityEstimate, Observation, compute_ability_estimates
from scoring.analysis.remarking import find_corrected_positions, remark_observation
from scoring.models import Return, Sitting
from scoring.services.mark_schemes import get_mark_scheme
from scoring.services.recalibration import format_source_name
from scoring.services.returns import ChangeType, lock_sitting, write_returns


@dataclass(frozen=True)
class RescoredReturn:
    before: Return
    observation: Observation
    recheck: list[int]  # positions that need manual re-marking
    after: AbilityEstimate

    @property
    def shift(self) -> float:
        return self.after.ability - self.before.ability

    @property
    def needs_marking(self) -> bool:
        return self.recheck != self.before.recheck


def build_key_edition(
    booklet: Booklet, position: int, key: str, tolerance: float | None = None
) -> Edition:
    """Return the next edition, unsaved. `key` has " | " between accepted answers."""
    if not 1 <= position <= booklet.length:
        message = _("The item's number must be from 1 to {}.").format(booklet.length)
        raise InputError(message, "position", code="position_out_of_range")
    old = get_mark_scheme(booklet).items[position - 1]
    tolerance = old.tolerance if tolerance is None else tolerance
    item = replace(old, answers=_parse_key(old, key.strip()), tolerance=tolerance)
    if error := find_item_error(replace(item, provenance=Provenance.IMPORTED)):
        raise InputError(_("That cannot be the key: {}").format(error), "key", code="invalid_key")
    if error := find_ambiguous_key(item, old):
        raise InputError(error, "key", code="ambiguous_key")
    if item == old:
        raise InputError(_("That is the key already."), "key", code="key_unchanged")
    keys = list(booklet.edition.keys)
    keys[position - 1] = {"answers": list(item.answers), "tolerance": tolerance}
    reason = _("The key of item {position} was “{old}” and is now “{new}”.")
    reason = reason.format(position=position, old=_format_key(old), new=_format_key(item))
    return _build_next_edition(booklet, reason, keys)


def build_difficulty_edition(booklet: Booklet) -> Edition:
    """Return the next edition, unsaved. Items with no usable bank difficulty keep their own."""
    current, records = booklet.edition, []
    entries = booklet.entries.select_related("version__item__parameters__calibration")
    for entry, printed in zip(entries, load_booklet_records(booklet), strict=True):
        record = entry.version.item.to_record()
        has_same_categories = len(record.thresholds) == len(printed.thresholds)
        records.append(record if record.difficulty is not None and has_same_categories else printed)
    new = _build_next_edition(booklet, "")
    new.set_parameters(records)
    if (new.item_parameters, new.provisional) == (current.item_parameters, current.provisional):
        message = _("The bank's difficulties are the ones that this booklet uses already.")
        raise InputError(message, code="difficulties_unchanged")
    moved = sum(a != b for a, b in zip(new.difficulties, current.difficulties, strict=True))
    new.reason = _("The bank's difficulties were adopted. Items that moved: {}.").format(moved)
    return new


def find_newer_edition(booklet: Booklet) -> Edition | None:
    try:
        return build_difficulty_edition(booklet)
    except InputError:
        return None


def get_linked_booklets(booklet: Booklet) -> QuerySet[Booklet]:
    """Return the adaptive pools of `booklet`'s sittings or, for a pool, its sittings' booklets."""
    sittings = Sitting.objects.filter(Sitting.build_booklet_filter(booklet))
    return Booklet.objects.filter(pk__in=sittings.values("booklet" if booklet.is_pool else "pool"))


def build_linked_editions(edition: Edition) -> list[Edition]:
    """Return unsaved editions that apply `edition`'s key changes to the linked booklets.

    A key is copied only to an entry of the same item with the same kind, text and choices.
    """
    source = edition.booklet
    positions = find_corrected_positions(source.edition.keys, edition.keys)
    keys_by_booklet: dict[Booklet, list[Any]] = {}
    for entry in source.entries.filter(position__in=positions).select_related("version"):
        key = edition.keys[entry.position - 1]
        for match in BookletItem.objects.filter(
            booklet__in=get_linked_booklets(source), version__item=entry.version.item_id
        ).select_related("booklet", "version"):
            current_keys = match.booklet.edition.keys
            if match.has_same_question(entry) and current_keys[match.position - 1] != key:
                keys = keys_by_booklet.setdefault(match.booklet, list(current_keys))
                keys[match.position - 1] = key
    reason = _("Follows “{booklet}”: {reason}").format(booklet=source, reason=edition.reason)
    return [_build_next_edition(booklet, reason, keys) for booklet, keys in keys_by_booklet.items()]


def get_sittings(booklets: Iterable[Booklet]) -> QuerySet[Sitting]:
    """Return the sittings, in any class, that use one of `booklets` on paper or as a pool."""
    return Sitting.objects.filter(reduce(or_, map(Sitting.build_booklet_filter, booklets)))


def can_rescore(user: User, booklets: Iterable[Booklet]) -> bool:
    """Return True if `user` manages banks, or teaches every class that uses `booklets`."""
    sittings = get_sittings(booklets)
    return user.can_edit_banks or not sittings.exclude(school_class__teachers=user).exists()


def require_rescore_permission(user: User, booklets: Iterable[Booklet], correct_bank: bool) -> None:
    if not can_rescore(user, booklets) or (correct_bank and not user.can_edit_banks):
        raise PermissionDenied


def preview_edition(edition: Edition) -> list[RescoredReturn]:
    """Return every return of the booklet, in any class, rescored by `edition` but not saved."""
    returns = Return.objects.filter(edition__booklet=edition.booklet)
    return _rescore_returns(edition, edition.booklet.edition, list(returns))


@transaction.atomic
def adopt_edition(user: User, edition: Edition, correct_bank: bool = False) -> int:
    """Save `edition` and its linked editions, and return the number of returns rescored."""
    new_editions = {new.booklet_id: new for new in (edition, *build_linked_editions(edition))}
    rows = Booklet.objects.select_for_update(no_key=True).filter(pk__in=new_editions)
    booklets = list(rows.order_by("pk"))
    booklet = rows.get(pk=edition.booklet_id)
    require_rescore_permission(user, booklets, correct_bank)
    sittings = list(get_sittings(booklets).order_by("pk"))
    for sitting in sittings:
        lock_sitting(sitting)
    positions = find_corrected_positions(booklet.edition.keys, edition.keys)
    total, remarked = 0, []
    for locked in booklets:
        return_count, sources = _save_edition(user, new_editions[locked.pk], locked, sittings)
        total += return_count
        remarked += sources
    if remarked:
        entries = booklet.entries.filter(position__in=positions)
        item_ids = list(entries.values_list("version__item", flat=True))
        revert_calibrations(booklet.bank, remarked, item_ids)
    if correct_bank:
        _update_bank_keys(user, edition, positions)
    text = _("Made edition {number} of “{booklet}” (returns rescored: {count}). {reason}")
    text = text.format(number=edition.number, booklet=booklet, count=total, reason=edition.reason)
    url = reverse("booklet-editions", args=[booklet.pk])
    AuditLogEntry.log_change(user, AuditLogEntry.Subject.RETURNS, text, url)
    return total


def serialize_edition(edition: Edition) -> dict[str, Any]:
    """Return the `fields` argument of the "scoring.adopt_edition" task."""
    return {
        "number": edition.number,
        "reason": edition.reason,
        "difficulties": edition.difficulties,
        "graded": edition.polytomous_parameters,
        "link": edition.link,
        "keys": edition.keys,
        "provisional": edition.provisional,
    }


def deserialize_edition(booklet: Booklet, data: dict[str, Any]) -> Edition:
    """Columns that `data` does not hold are copied from the current edition of `booklet`."""
    edition = _build_next_edition(booklet, data["reason"])
    edition.number, edition.difficulties = data["number"], data["difficulties"]
    edition.polytomous_parameters, edition.link = data["graded"], data["link"]
    edition.keys, edition.provisional = data["keys"], data["provisional"]
    return edition


def _save_edition(
    user: User, edition: Edition, booklet: Booklet, sittings: Iterable[Sitting]
) -> tuple[int, list[str]]:
    """Save `edition` and rescore its returns in `sittings`. The caller locks them and `booklet`.

    Return the number of returns, and the calibration source names whose marks are outdated.
    """
    previous, return_count, sources = booklet.edition, 0, []
    if edition.number != previous.number + 1:
        message = _("This booklet has had a new edition since the preview. Look at it again.")
        raise InputError(message, code="stale_preview")
    edition.author = user
    edition.save()
    for sitting in sittings:
        before = list(sitting.returns.filter(edition__booklet=booklet))
        rescored = _rescore_returns(edition, previous, before)
        by_pupil = {result.before.pupil_id: result.observation for result in rescored}
        rechecks = {result.before.pupil_id: result.recheck for result in rescored}
        write_returns(sitting, edition, by_pupil, before, user, ChangeType.RESCORED, rechecks)
        return_count += len(before)
        if any(row.needs_marking or row.observation != row.before.observation for row in rescored):
            sources.append(format_source_name(sitting, booklet))
    return return_count, sources


def _build_next_edition(booklet: Booklet, reason: str, keys: list[Any] | None = None) -> Edition:
    current = booklet.edition
    return Edition(
        booklet=booklet,
        number=current.number + 1,
        reason=reason,
        model_name=current.model_name,
        difficulties=current.difficulties,
        polytomous_parameters=current.polytomous_parameters,
        link=current.link,
        keys=keys or current.keys,
        provisional=current.provisional,
    )


def _parse_key(item: ItemRecord, key: str) -> tuple[str, ...]:
    if not key:
        raise InputError(_("Type the right answer."), "key", code="required")
    if item.choices:
        return resolve_choice_letters(key, item.choices) or (key,)
    return (parse_boolean_key(key) or key,) if item.kind is Kind.TRUE_FALSE else split_parts(key)


def _format_key(item: ItemRecord) -> str:
    return join_parts(item.answers) + (f" ± {item.tolerance:g}" if item.tolerance else "")


def _rescore_returns(
    edition: Edition, previous: Edition, returns: Sequence[Return]
) -> list[RescoredReturn]:
    booklet, positions = edition.booklet, find_corrected_positions(previous.keys, edition.keys)
    scheme = get_mark_scheme(booklet, previous)
    if positions and returns:
        scheme = replace(scheme, items=load_booklet_records(booklet, edition))
    rescored = []
    for estimator in dict.fromkeys(saved.estimator for saved in returns):
        group = [saved for saved in returns if saved.estimator == estimator]
        marked = [
            remark_observation(scheme, saved.observation, positions, saved.recheck)
            for saved in group
        ]
        observations = [observation for observation, _recheck in marked]
        estimates = compute_ability_estimates(edition.model, observations, Estimator(estimator))
        rescored += [
            RescoredReturn(saved, *marks, estimate)
            for saved, marks, estimate in zip(group, marked, estimates, strict=True)
        ]
    return rescored


def _update_bank_keys(user: User, edition: Edition, positions: Sequence[int]) -> None:
    """Copy the keys at `positions` to the bank. Raise if an item differs from the printed one."""
    booklet, records = edition.booklet, load_booklet_records(edition.booklet, edition)
    for entry in booklet.entries.filter(position__in=positions).select_related("version__item"):
        item, record = entry.version.item, records[entry.position - 1]
        printed = (record.kind, record.text, record.choices)
        if (item.kind, item.text, tuple(item.choices)) != printed:
            message = _("This item has been reworded in the bank. Correct its key there instead.")
            raise InputError(message, "correct_bank", code="item_edited")
        corrected, fields = [replace(record, code=item.code)], ("answers", "tolerance")
        store_records(booklet.bank, corrected, user, edition.reason, provided_fields=fields)
