"""Views that create, list and revoke a user's API tokens."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from btd_site.api.models import Token
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import confirm_deletion

TokenForm = forms.modelform_factory(Token, fields=["name"])


def list_tokens(request: Request) -> HttpResponse:
    form, secret = TokenForm(request.POST or None), None
    if form.is_valid():
        form, secret = TokenForm(), Token.issue_secret(request.user, form.cleaned_data["name"])
    context = {"form": form, "secret": secret, "tokens": Token.filter_visible(request.user)}
    return render(request, "api/tokens.html", context)


def revoke_token(request: Request, token_id: int) -> HttpResponse:
    token = get_visible_or_404(request, Token, token_id)
    if request.method == "POST":
        token.delete()
        return redirect("tokens")
    consequence = _("Programs that use this token will lose access at once.")
    return confirm_deletion(request, token, consequence, reverse("tokens"))
