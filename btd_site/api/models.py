import hashlib
import secrets
from typing import Self

from django.db import connection, models
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from btd_site.core.models import User, WorkspaceScopedModel
from btd_site.database.signals import pre_restore


class Token(WorkspaceScopedModel):
    """Authenticates API requests as `user`. Only the secret's digest is stored."""

    workspace_path = "user__workspace"

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(_("What is it for?"), max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    last_used = models.DateField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        return super().filter_visible(user).filter(user=user)

    @classmethod
    def issue_secret(cls, user: User, name: str) -> str:
        """Create a token for `user` and return its secret, which cannot be retrieved later."""
        secret = f"btd_{secrets.token_urlsafe(32)}"
        user.tokens.create(name=name, digest=hash_secret(secret))
        return secret


@receiver(pre_restore)
def delete_revoked_tokens(using: str, **_signal: object) -> None:
    """Delete the backup's tokens that the current database lacks: they may have been revoked."""
    has_tokens = Token._meta.db_table in connection.introspection.table_names()
    valid_digests = list(Token.objects.values_list("digest", flat=True)) if has_tokens else []
    Token.objects.using(using).exclude(digest__in=valid_digests).delete()


def hash_secret(secret: str) -> str:
    """Return the SHA-256 digest. 256 random bits need no salt or slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()
