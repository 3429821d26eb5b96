"""Exceptions whose messages are meant for the user."""

from collections.abc import Sequence

from btd_site.core.i18n import gettext as _

MAX_LISTED_ERRORS = 10


class InputError(Exception):
    """Invalid user input. `message` names the cause and the fix, and may be translated.

    `field` is the invalid form field or column, if any. `code` is a stable name for the kind of
    error, for programs and tests.
    """

    def __init__(self, message: str, field: str | None = None, *, code: str) -> None:
        super().__init__(message)
        self.field, self.code = field, code


class ConflictError(InputError):
    """Another user changed the data after this user read it. The API responds with 409.

    Where a merge is possible, `current` is the stored value, and saving again with `revision`
    overwrites the conflicting parts.
    """

    def __init__(self, message: str, current: object = None, revision: str = "") -> None:
        super().__init__(message, code="conflict")
        self.current, self.revision = current, revision


def raise_if_errors(messages: Sequence[str], *, code: str) -> None:
    """Raise one InputError that lists `messages`, a line each, unless there are none."""
    lines = list(messages[:MAX_LISTED_ERRORS])
    if len(messages) > MAX_LISTED_ERRORS:
        lines.append(_("… and {count} more.").format(count=len(messages) - MAX_LISTED_ERRORS))
    if lines:
        raise InputError("\n".join(lines), code=code)
