"""Detect that another request changed a row between this request's read and its write."""

from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError
from django.utils.translation import gettext_lazy as _

CONFLICT_MESSAGE = _(
    "Someone changed or deleted this just now. Look at it again, and then try once more."
)
# A foreign-key violation on PostgreSQL and on SQLite, and a deadlock.
_ERROR_CODES = ("23503", "SQLITE_CONSTRAINT_FOREIGNKEY", "40P01")


def is_concurrent_modification(error: BaseException) -> bool:
    """Return True for a missing row, a foreign-key violation or a deadlock."""
    if not isinstance(error, DatabaseError):
        return isinstance(error, ObjectDoesNotExist)
    codes = (getattr(error.__cause__, name, "") for name in ("sqlstate", "sqlite_errorname"))
    return any(code in _ERROR_CODES for code in codes) or "did not affect any rows" in str(error)
