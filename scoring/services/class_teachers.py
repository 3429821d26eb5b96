"""Assign teachers to classes, which grants them access to the pupils."""

from collections.abc import Iterable

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import AuditLogEntry, User
from scoring.models import SchoolClass


@transaction.atomic
def set_classes(owner: User, teacher: User, classes: Iterable[SchoolClass]) -> None:
    _authorize_and_log(owner, _("Set the classes of {name}: {names}"), teacher, classes)
    teacher.classes.set(classes)


@transaction.atomic
def set_teachers(owner: User, school_class: SchoolClass, teachers: Iterable[User]) -> None:
    _authorize_and_log(owner, _("Set the teachers of {name}: {names}"), school_class, teachers)
    school_class.teachers.set(teachers)


def _authorize_and_log(owner: User, text: str, name: object, names: Iterable[object]) -> None:
    if not owner.is_owner:
        raise PermissionDenied
    text = text.format(name=name, names=format_truncated_list(names, limit=30) or _("none"))
    AuditLogEntry.log_change(owner, AuditLogEntry.Subject.ACCOUNTS, text)
