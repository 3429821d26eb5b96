from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from btd_site.api.models import Token, hash_secret
from btd_site.core.models import User


class BearerTokenAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        tokens = Token.objects.filter(digest=hash_secret(key), user__is_active=True)
        token = tokens.select_related("user").first()
        if token is None:
            raise AuthenticationFailed(_("This token is invalid or has been revoked."))
        if token.last_used != (today := timezone.localdate()):
            tokens.update(last_used=today)
        return token.user, token
