"""Create, update and delete sittings, and save a return by a pupil's name."""

from datetime import date

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from btd_site.core.exceptions import ConflictError, InputError
from btd_site.core.models import AuditLogEntry, User
from design.models import Booklet
from itembank.irt.base import Estimator
from scoring.analysis.observations import Observation
from scoring.models import Return, SchoolClass, Sitting
from scoring.services import returns
from scoring.services.classes import create_class, delete_orphaned_pupils, get_or_add_pupil

DEFAULT_CLASS_NAME = "My pupils"  # untranslated, because the class is looked up by it


def lock_booklet(booklet: Booklet) -> None:
    """Stops a rescoring from missing an uncommitted sitting. Take it before any other lock."""
    Booklet.objects.select_for_update(no_key=True).get(pk=booklet.pk)


@transaction.atomic
def create_sitting(
    school_class: SchoolClass, booklet: Booklet, day: date, estimator: Estimator = Estimator.ML
) -> Sitting:
    _validate_estimator(booklet, estimator)
    lock_booklet(booklet)
    return school_class.sittings.create(booklet=booklet, date=day, estimator=estimator.value)


@transaction.atomic
def update_sitting(user: User, sitting: Sitting, day: date, estimator: Estimator) -> None:
    """A change of `estimator` rescores every return."""
    _validate_estimator(sitting.booklet, estimator)
    edition = returns.lock_sitting(sitting)
    sitting.date, sitting.estimator = day, estimator.value
    sitting.save(update_fields=["date", "estimator"])
    if stale := list(sitting.returns.exclude(estimator=estimator.value)):
        by_pupil = {saved.pupil_id: saved.observation for saved in stale}
        rechecks = {saved.pupil_id: saved.recheck for saved in stale}
        returns.write_returns(
            sitting, edition, by_pupil, stale, user, returns.ChangeType.RESCORED, rechecks
        )
        returns.log_change(sitting, user, _("Changed the estimator"))


@transaction.atomic
def delete_sitting(user: User, sitting: Sitting) -> None:
    returns.lock_sitting(sitting)
    text = _("Deleted “{sitting}” of {date} (returns: {count})")
    text = text.format(sitting=sitting, date=sitting.date, count=sitting.returns.count())
    AuditLogEntry.log_change(user, AuditLogEntry.Subject.RETURNS, text)
    sitting.delete()
    if sitting.pool_id:
        delete_unused_pools(user.workspace_id)
    delete_orphaned_pupils(user.workspace_id)


@transaction.atomic
def save_named_return(
    user: User, booklet: Booklet, sitting: Sitting | None, name: str, observation: Observation
) -> Return:
    """Never replaces a return: the name may be a second pupil's."""
    sitting = sitting or _get_or_create_todays_sitting(user, booklet)
    returns.lock_sitting(sitting)  # before `add_pupils` locks the workspace, as an upload does
    try:
        pupil = get_or_add_pupil(sitting.school_class, name)
        return returns.save_return(sitting, pupil, observation, user, returns.NO_RETURN)
    except ConflictError:
        message = _(
            "{name} already has a return here. To correct it, open it from the list. If this is "
            "another {name}, add a surname or an initial."
        )
        raise InputError(message.format(name=name), "name", code="return_exists") from None


def _validate_estimator(booklet: Booklet, estimator: Estimator) -> None:
    if estimator not in booklet.model_type.estimators:
        message = _("EAP is for graded items. Choose ML or Warm.")
        raise InputError(message, "estimator", code="unsupported_estimator")


def delete_unused_pools(workspace_id: int) -> None:
    pools = Booklet.objects.filter_pools().filter(bank__workspace=workspace_id)
    pools.filter(adaptive_sittings=None).delete()


def _get_or_create_todays_sitting(user: User, booklet: Booklet) -> Sitting:
    lock_booklet(booklet)
    name, today = DEFAULT_CLASS_NAME, timezone.localdate()
    school_class = user.classes.filter(name=name).first() or create_class(user, name)
    existing = school_class.sittings.filter(booklet=booklet, date=today).first()
    return existing or create_sitting(school_class, booklet, today)
