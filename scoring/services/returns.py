"""The only write path for returns: entry, upload, restoration and rescoring."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import batched
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from btd_site.core.exceptions import ConflictError, InputError
from btd_site.core.models import AuditLogEntry, User
from design.models import Edition
from itembank.irt.base import Estimator, ResponseModel
from scoring.analysis import observations, remarking
from scoring.analysis.observations import Observation
from scoring.models import Pupil, Return, ReturnRevision, Sitting
from scoring.services.mark_schemes import get_mark_scheme

NO_RETURN = 0  # the revision of a row that is empty, or marked absent
BATCH_SIZE = 500
ChangeType = ReturnRevision.ChangeType
CONFLICT_MESSAGE = gettext_lazy("Someone else has changed this return. Look at it again first.")


def save_return(
    sitting: Sitting,
    pupil: Pupil,
    observation: Observation,
    author: User | None,
    revision: int | None = None,
) -> Return:
    """Save `observation` if the stored revision is `revision` (None skips that check).

    Saving an unchanged observation does nothing, so a retry is safe.
    """
    return revise_return(sitting, pupil, lambda _edition, _saved: observation, author, revision)


@transaction.atomic
def revise_return(
    sitting: Sitting,
    pupil: Pupil,
    read_observation: Callable[[Edition, Observation | None], Observation],
    author: User | None,
    revision: int | None,
    is_checked: bool = False,
) -> Return:
    """Save the result of `read_observation(edition, stored observation)`, called under the lock.

    `is_checked` confirms the marks against the current key, which clears `Return.recheck`.
    """
    edition = lock_sitting(sitting)
    current = sitting.returns.filter(pupil=pupil).first()
    observation = read_observation(edition, current.observation if current else None)
    if current and current.observation == observation and not (is_checked and current.recheck):
        return current
    _require_revision(current, revision)
    by_pupil, replaced = {pupil.pk: observation}, [current] if current else []
    checked = [pupil.pk] if is_checked else []
    (saved,) = write_returns(sitting, edition, by_pupil, replaced, author, checked=checked)
    log_change(sitting, author, _("Corrected a return") if current else _("Entered a return"))
    return saved


@transaction.atomic
def save_returns(
    sitting: Sitting,
    by_pupil: Mapping[int, Observation],
    author: User | None,
    revisions: Mapping[int, int] | None = None,
    absent: Collection[int] = (),
    marked_by: Edition | None = None,
    checked: Collection[int] = (),
) -> list[Return]:
    """Save the observations in `by_pupil` atomically, and return the returns that changed.

    A retry is safe. Pupil ids that are not in `revisions` skip the revision check.
    Give `marked_by` if answers were marked before this call, and so outside the lock.
    `checked` has the ids of pupils whose marks are confirmed, which clears `Return.recheck`.
    """
    edition, absent_ids = lock_sitting(sitting), set(absent)
    if marked_by and marked_by.keys != edition.keys:
        raise ConflictError(_("A key has just been corrected. Send the returns again."))
    _validate_returns(sitting, by_pupil, absent_ids, edition.model)
    existing = sitting.returns.filter(**build_pupil_filter([*by_pupil, *absent_ids]))
    current = {row.pupil_id: row for row in existing}
    changed = {
        pupil: observation
        for pupil, observation in by_pupil.items()
        if pupil not in current
        or current[pupil].observation != observation
        or (pupil in checked and current[pupil].recheck)
    }
    removed = [current[pupil] for pupil in absent_ids if pupil in current]
    for pupil in (*changed, *(row.pupil_id for row in removed)):
        _require_revision(current.get(pupil), (revisions or {}).get(pupil))
    replaced = [current[pupil] for pupil in changed if pupil in current]
    saved = write_returns(sitting, edition, changed, replaced, author, checked=checked)
    _delete_returns(removed)
    sitting.absent.add(*absent_ids)
    if saved or removed:
        text = _("Saved returns (new: {new}, replaced: {replaced}, removed: {removed})")
        new = len(saved) - len(replaced)
        log_change(
            sitting, author, text.format(new=new, replaced=len(replaced), removed=len(removed))
        )
    return saved


@transaction.atomic
def remove_return(
    sitting: Sitting,
    pupil: Pupil,
    revision: int | None = None,
    *,
    absent: bool = False,
    author: User | None = None,
) -> None:
    """Archive and delete the pupil's return, and set their absence to `absent`."""
    lock_sitting(sitting)
    if current := sitting.returns.filter(pupil=pupil).first():
        _require_revision(current, revision)
        _delete_returns([current])
        log_change(sitting, author, _("Removed a return"))
    (sitting.absent.add if absent else sitting.absent.remove)(pupil)


@transaction.atomic
def restore_return(
    sitting: Sitting, pupil: Pupil, target_revision: int, author: User, revision: int | None = None
) -> Return:
    """Save `target_revision` as a new revision, re-marked by the current key."""
    edition = lock_sitting(sitting)
    archived = sitting.return_revisions.filter(pupil=pupil, revision=target_revision).first()
    if archived is None:
        raise InputError(_("That version is not in the history."), code="unknown_revision")
    edition = archived.pool.edition if archived.pool else edition
    positions = remarking.find_corrected_positions(archived.edition.keys, edition.keys)
    scheme = get_mark_scheme(edition.booklet, edition)
    observation, recheck = remarking.remark_observation(
        scheme, archived.observation, positions, archived.recheck
    )
    current = sitting.returns.filter(pupil=pupil).first()
    if current and (current.observation, current.recheck) == (observation, recheck):
        return current
    _require_revision(current, revision)
    log_change(sitting, author, _("Restored an earlier return"))
    by_pupil, rechecks = {pupil.pk: observation}, {pupil.pk: recheck}
    replaced = [current] if current else []
    return write_returns(sitting, edition, by_pupil, replaced, author, rechecks=rechecks)[0]


def log_change(sitting: Sitting, author: User | None, action: str) -> None:
    """Log `action`, unless `author` is None, as for a pupil's on-screen return."""
    if author:
        text = _("{action} in “{sitting}”").format(action=action, sitting=sitting)
        url = sitting.get_absolute_url()
        AuditLogEntry.log_change(author, AuditLogEntry.Subject.RETURNS, text, url)


def build_pupil_filter(pupil_ids: Collection[int]) -> dict[str, Any]:
    """Return filter keywords for `pupil_ids`, or none if they could exceed the parameter limit."""
    return {"pupil__in": list(pupil_ids)} if len(pupil_ids) < BATCH_SIZE else {}


def lock_sitting(sitting: Sitting) -> Edition:
    """Lock the row of `sitting`, refresh its estimator, and return the current edition."""
    rows = Sitting.objects.select_for_update().filter(pk=sitting.pk)
    sitting.estimator = rows.values_list("estimator", flat=True).get()
    return Edition.objects.filter(booklet=sitting.booklet_id).latest("number")


def write_returns(
    sitting: Sitting,
    edition: Edition,
    by_pupil: Mapping[int, Observation],
    replaced: Collection[Return],
    author: User | None,
    change_type: ChangeType = ChangeType.CORRECTED,
    rechecks: Mapping[int, list[int]] | None = None,
    checked: Collection[int] = (),
) -> list[Return]:
    """Validate, measure and store, under `lock_sitting`. `replaced` are the existing returns.

    `rechecks` is `Return.recheck` by pupil id. If None, positions not re-marked stay pending,
    except for the pupil ids in `checked`.
    """
    if rechecks is None:
        rechecks = {
            old.pupil_id: remarking.get_pending_positions(
                old.observation, by_pupil[old.pupil_id], old.recheck
            )
            for old in replaced
            if old.pupil_id not in checked
        }
    estimated = []
    for pool in {observation.pool_id for observation in by_pupil.values()}:
        group = {pupil: value for pupil, value in by_pupil.items() if value.pool_id == pool}
        scored_by = Edition.objects.filter(booklet=pool).latest("number") if pool else edition
        model, estimator = scored_by.model, Estimator(sitting.estimator)
        for observation in group.values():
            observations.validate_observation(observation, model)
        results = observations.compute_ability_estimates(model, list(group.values()), estimator)
        estimated += [
            (pupil, group[pupil], scored_by, result)
            for pupil, result in zip(group, results, strict=True)
        ]
    _archive_returns(replaced, change_type)
    last_revisions = {row.pupil_id: row.revision for row in replaced}
    if new_pupil_ids := by_pupil.keys() - last_revisions.keys():
        history = sitting.return_revisions.filter(**build_pupil_filter(new_pupil_ids)).order_by()
        last_revisions |= dict(history.values_list("pupil").annotate(Max("revision")))
        for batch in batched(new_pupil_ids, BATCH_SIZE, strict=False):
            Sitting.absent.through.objects.filter(sitting=sitting, pupil__in=batch).delete()
    returns = [
        Return(
            sitting=sitting,
            pupil_id=pupil,
            easiest=observation.easiest,
            hardest=observation.hardest,
            score=observation.score,
            start=observation.start,
            item_scores=observation.item_scores,
            answers=observation.answers,
            trial_scores=observation.trial_scores,
            trial_answers=observation.trial_answers,
            positions=observation.positions,
            pool_id=observation.pool_id,
            recheck=rechecks.get(pupil, []),
            revision=last_revisions.get(pupil, NO_RETURN) + 1,
            author=author,
            edition=scored_by,
            estimator=sitting.estimator,
            ability=result.ability,
            standard_error=result.standard_error,
            extreme=result.extreme,
        )
        for pupil, observation, scored_by, result in estimated
    ]
    Return.objects.bulk_create(
        returns,
        batch_size=BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["sitting", "pupil"],
        update_fields=[name for name in _COLUMNS if name not in ("sitting_id", "pupil_id")],
    )
    return returns


_COLUMNS = [field.attname for field in Return._meta.fields if not field.primary_key]


def _validate_returns(
    sitting: Sitting, by_pupil: Mapping[int, Observation], absent: set[int], model: ResponseModel
) -> None:
    roster_ids = sitting.get_roster().order_by().values_list("pk", flat=True)
    if not absent.union(by_pupil) <= set(roster_ids):
        message = _("Some of these pupils are not in this sitting's class.")
        raise InputError(message, "pupil", code="unknown_pupil")
    for pupil, observation in by_pupil.items():
        try:
            if pupil in absent:
                message = _("A pupil who was absent can have no return.")
                raise InputError(message, "absent", code="absent_with_return")
            observations.validate_observation(observation, model)
        except InputError as error:
            message = f"{Pupil.objects.get(pk=pupil)}: {error}"
            raise InputError(message, error.field, code=error.code) from None


def _delete_returns(returns: Sequence[Return]) -> None:
    _archive_returns(returns, ChangeType.REMOVED)
    for batch in batched(returns, BATCH_SIZE, strict=False):
        Return.objects.filter(pk__in=[row.pk for row in batch]).delete()


def _require_revision(current: Return | None, revision: int | None) -> None:
    if revision is not None and revision != (current.revision if current else NO_RETURN):
        raise ConflictError(str(CONFLICT_MESSAGE))


def _archive_returns(returns: Iterable[Return], change_type: ChangeType) -> None:
    rows = ({name: getattr(row, name) for name in _COLUMNS} for row in returns)
    revisions = (ReturnRevision(change_type=change_type, **row) for row in rows)
    ReturnRevision.objects.bulk_create(revisions, BATCH_SIZE)
