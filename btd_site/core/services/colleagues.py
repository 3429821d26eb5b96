"""Workspace membership and roles, which only owners can change."""

import hashlib
import secrets
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import AuditLogEntry, Invitation, User, Workspace, order_by_name
from btd_site.core.services.accounts import build_password_path, save_account

INVITATION_LIFETIME = timedelta(days=7)


def get_colleagues(user: User) -> QuerySet[User]:
    """Include deactivated users, whose names remain on their work."""
    members = User.objects.filter(workspace=user.workspace_id)
    return members.order_by(order_by_name("first_name"), "username")


@transaction.atomic
def create_invitation(owner: User, name: str, role: str) -> str:
    """Return the link's path. Its token is not stored, so it cannot be retrieved later."""
    _lock_and_authorize(owner)
    token = secrets.token_urlsafe(24)
    invitation = Invitation.objects.create(
        workspace_id=owner.workspace_id,
        inviter=owner,
        name=name,
        role=role,
        digest=_hash_token(token),
        expires=timezone.now() + INVITATION_LIFETIME,
    )
    text = _("Invited {name} as {role}")
    log_account_change(owner, text.format(name=name, role=invitation.get_role_display().lower()))
    return reverse("join", args=[token])


@transaction.atomic
def withdraw_invitation(owner: User, invitation: Invitation) -> None:
    _lock_and_authorize(owner)
    invitation.delete()
    log_account_change(owner, _("Withdrew the invitation to {name}").format(name=invitation.name))


def find_invitation(token: str) -> Invitation | None:
    return Invitation.objects.filter(digest=_hash_token(token), expires__gt=timezone.now()).first()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> User:
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        message = _("This link has been used or withdrawn. Ask for a new one.")
        raise InputError(message, code="invalid_invitation")
    user.workspace_id, user.role = invitation.workspace_id, invitation.role
    save_account(user)
    text = _("Joined as {username}, through the invitation to {name}")
    log_account_change(user, text.format(username=user.username, name=invitation.name))
    return user


@transaction.atomic
def change_role(owner: User, colleague: User, role: str) -> None:
    _lock_and_authorize(owner, colleague)
    colleague.role = role
    colleague.save(update_fields=["role"])
    if not colleague.is_owner:
        colleague.invitations.all().delete()
    text, label = _("Changed the role of {name} to {role}"), colleague.get_role_display()
    log_account_change(owner, text.format(name=colleague, role=label.lower()))


@transaction.atomic
def deactivate_colleague(owner: User, colleague: User) -> None:
    """Revoke all access and class assignments of `colleague`. Their work is retained."""
    _lock_and_authorize(owner, colleague)
    colleague.is_active = False
    colleague.set_unusable_password()
    colleague.save(update_fields=["is_active", "password"])
    colleague.invitations.all().delete()
    colleague.tokens.all().delete()
    colleague.classes.clear()
    log_account_change(owner, _("Removed {name}").format(name=colleague))


@transaction.atomic
def issue_password_link(owner: User, colleague: User) -> str:
    """Return the link's path, and reactivate `colleague` if necessary."""
    _lock_and_authorize(owner, colleague)
    text = _("Made a password link for {name}") if colleague.is_active else _("Brought {name} back")
    colleague.is_active = True
    colleague.save(update_fields=["is_active"])
    log_account_change(owner, text.format(name=colleague))
    return build_password_path(colleague)


def _lock_and_authorize(owner: User, colleague: User | None = None) -> None:
    """Serialize owners' actions and forbid self-changes, so that one owner always remains."""
    Workspace.objects.select_for_update(no_key=True).get(pk=owner.workspace_id)
    owner.refresh_from_db(fields=["role", "is_active"])
    if not (owner.is_owner and owner.is_active):
        raise PermissionDenied
    if colleague == owner:
        raise InputError(_("Only another owner can do that to your account."), code="own_account")


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def log_account_change(user: User, text: str) -> None:
    AuditLogEntry.log_change(user, AuditLogEntry.Subject.ACCOUNTS, text)
