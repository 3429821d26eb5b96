import logging
from typing import Any, override

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from btd_site.core.forms import accounts as forms
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.models import User
from btd_site.core.permissions import Request
from btd_site.core.services import accounts, colleagues
from btd_site.core.throttling import set_browser_cookie

logger = logging.getLogger(__name__)


def _sign_in_user(
    request: HttpRequest, user: User, next_url: str = "home", is_persistent: bool = False
) -> HttpResponse:
    login(request, user)
    request.session.set_expiry(None if is_persistent else 0)  # 0: until the browser closes
    logger.info("User %s signed in from %s", user.pk, request.META["REMOTE_ADDR"])
    return set_browser_cookie(redirect(next_url), user.username)


@login_not_required
def set_up_site(request: HttpRequest, token: str) -> HttpResponse:
    if not accounts.needs_owner():
        return redirect("home")
    if not constant_time_compare(token, accounts.compute_setup_token()):
        raise Http404
    form = forms.OwnerForm(request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            name = form.cleaned_data["workspace_name"]
            owner = accounts.create_owner(form.save(commit=False), name)
            return _sign_in_user(request, owner, is_persistent=True)
    return render(request, "core/set_up.html", {"form": form})


@login_not_required
def accept_invitation(request: HttpRequest, token: str) -> HttpResponse:
    if not (invitation := colleagues.find_invitation(token)):
        return render(request, "core/invalid_link.html", status=404)
    form = forms.NewAccountForm(request.POST or None, initial={"first_name": invitation.name})
    if form.is_valid():
        with capture_form_errors(form):
            user = colleagues.accept_invitation(invitation, form.save(commit=False))
            return _sign_in_user(request, user)
    return render(request, "core/join.html", {"form": form, "invitation": invitation})


class SignInView(LoginView):
    template_name = "core/sign_in.html"
    form_class = forms.SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(needs_owner=accounts.needs_owner(), **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        is_persistent = form.cleaned_data["stay"]
        return _sign_in_user(self.request, form.get_user(), self.get_success_url(), is_persistent)

    def get_redirect_url(self, request: HttpRequest | None = None) -> str:
        url = super().get_redirect_url(request)
        return url if url.startswith("/") else ""  # redirect() takes a bare word for a view's name

    def form_invalid(self, form: Any) -> HttpResponse:
        logger.warning("A sign-in from %s was refused", self.request.META["REMOTE_ADDR"])
        return super().form_invalid(form)


@login_not_required
def request_password_reset(request: HttpRequest) -> HttpResponse:
    form = forms.PasswordResetRequestForm(request.POST or None) if settings.MAILERS else None
    if form and form.is_valid():
        accounts.queue_password_mail(form.cleaned_data["email"])
        messages.success(request, _("If an account has that address, a link is on its way."))
        return redirect("sign-in")
    return render(request, "core/forgotten_password.html", {"form": form})


class NewPasswordView(PasswordResetConfirmView):
    template_name = "core/new_password.html"
    form_class = forms.NewPasswordForm

    @override
    def setup(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().setup(request, *args, **kwargs)
        self.token_generator = accounts.PasswordLinkGenerator()  # reads the current salt

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None

    def form_valid(self, form: Any) -> HttpResponse:
        user = form.save()
        user.tokens.all().delete()  # anyone with the old password could have created them
        colleagues.log_account_change(user, _("Chose a new password through a link"))
        return _sign_in_user(self.request, user)

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        if not context["validlink"]:
            return render(self.request, "core/invalid_link.html", status=404)
        return super().render_to_response(context, **options)


def edit_account(request: Request) -> HttpResponse:
    user = request.user
    initial = {"name": user.first_name, "email": user.email}
    form = forms.AccountDetailsForm(request.POST or None, initial=initial)
    if form.is_valid():
        with capture_form_errors(form):
            form.verify_password(request, user)
            user.first_name, user.email = form.cleaned_data["name"], form.cleaned_data["email"]
            user.save(update_fields=["first_name", "email"])
            messages.success(request, _("Your details are saved."))
            return redirect("account")
    return render(request, "core/account.html", {"form": form})


def change_password(request: Request) -> HttpResponse:
    form = forms.ChangePasswordForm(request.user, request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            form.verify_password(request, request.user)
            update_session_auth_hash(request, form.save())
            colleagues.log_account_change(request.user, _("Changed their password"))
            messages.success(request, _("Your password is changed. Other browsers are signed out."))
            return redirect("account")
    return render(request, "core/change_password.html", {"form": form})
