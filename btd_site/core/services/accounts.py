"""Create the first account, with a token from the server's output, and reset passwords."""

import secrets
from contextlib import suppress

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.jobs import start_job
from btd_site.core.models import Invitation, SharedKey, User, Workspace
from btd_site.core.throttling import record_attempt

LINK_SALT_ID = 2  # a row of SharedKey, which backups leave out


class PasswordLinkGenerator(PasswordResetTokenGenerator):
    """Salted anew by each restore, which resets the fields that make a used token invalid."""

    def __init__(self) -> None:
        super().__init__()
        salt = SharedKey.objects.filter(pk=LINK_SALT_ID).values_list("key", flat=True).first()
        self.key_salt += salt or ""


def revoke_account_links(database_alias: str) -> None:
    """Invalidate every invitation and password link."""
    Invitation.objects.using(database_alias).all().delete()
    SharedKey(pk=LINK_SALT_ID, key=secrets.token_urlsafe()).save(using=database_alias)


def needs_owner() -> bool:
    return not User.objects.exists()


def compute_setup_token() -> str:
    """The token is valid until an account exists."""
    return salted_hmac("btd.setup", "owner", algorithm="sha256").hexdigest()[:32]


@transaction.atomic
def create_owner(user: User, workspace_name: str) -> User:
    if not needs_owner():
        raise InputError(_("This site has an owner already. Sign in instead."), code="owner_exists")
    user.workspace = Workspace.objects.create(name=workspace_name or _("My workspace"))
    user.role = User.Role.OWNER
    save_account(user)
    return user


def save_account(user: User) -> None:
    """Default `user.email` to the user name, if that is an email address."""
    if not user.email and "@" in user.username:
        user.email = user.username
    try:
        user.save()
    except IntegrityError:  # created since the form was validated
        message = _("Someone has that user name already.")
        raise InputError(message, "username", code="duplicate_username") from None


def find_user(name: str) -> User | None:
    """Fall back to a case-insensitive match, since phones capitalize the first letter."""
    users = User.objects.filter(is_active=True)
    return users.filter(username=name).first() or users.filter(username__iexact=name).first()


def build_password_path(user: User) -> str:
    """The link is valid for a day, or until `user` signs in or changes their password."""
    encoded_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("new-password", args=[encoded_id, PasswordLinkGenerator().make_token(user)])


def queue_password_mail(email: str) -> None:
    """Use a job, so that response time does not reveal whether `email` is registered."""
    for user in User.objects.filter(is_active=True, email__iexact=email):
        with suppress(InputError):
            record_attempt({f"mail {user.pk}": 1})
            start_job(user, _("Sending a password link"), "core.send_password_link")
