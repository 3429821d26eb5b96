from typing import Any

from django import forms
from django.contrib.auth import forms as auth
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import OptionsField, capture_form_errors
from btd_site.core.models import User
from btd_site.core.services.accounts import find_user
from btd_site.core.throttling import throttle_password_attempt

ROLE_HINTS = {
    User.Role.TEACHER: _("Designs, prints and scores tests. Sees only their own classes."),
    User.Role.DESIGNER: _("Also keeps the banks and calibrates them."),
    User.Role.OWNER: _("Also sees every class, and looks after accounts."),
}


def _label_password_fields(password: forms.Field, confirmation: forms.Field) -> None:
    password.help_text = _("At least 8 characters, and not a common one.")
    confirmation.help_text, confirmation.label = "", _("The same again")


class NewAccountForm(auth.UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["first_name", "username"]
        labels = {"first_name": _("Your name (optional)"), "username": _("User name")}
        help_texts = {"username": _("No spaces. Your email address will do.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _label_password_fields(self.fields["password1"], self.fields["password2"])


class OwnerForm(NewAccountForm):
    workspace_name = forms.CharField(label=_("School (optional)"), max_length=200, required=False)


class SignInForm(auth.AuthenticationForm):
    stay = forms.BooleanField(label=_("Keep me signed in on this computer"), required=False)
    error_messages = {"invalid_login": _("That user name and password do not go together.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = _("User name")

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            assert self.request
            if user := find_user(self.cleaned_data["username"]):
                self.cleaned_data["username"] = user.username
            username = self.cleaned_data["username"]
            with capture_form_errors(self), throttle_password_attempt(self.request, username):
                super().clean()
        return self.cleaned_data


class NewPasswordForm(auth.SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _label_password_fields(self.fields["new_password1"], self.fields["new_password2"])


class PasswordConfirmationForm(forms.Form):
    """Asks for the password, since a pupil may find a teacher's computer signed in."""

    password = forms.CharField(
        label=_("Your present password"),
        strip=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "current-password"}),
    )

    def verify_password(self, request: HttpRequest, user: User) -> None:
        with throttle_password_attempt(request, user.username):
            if not user.check_password(self.cleaned_data["password"]):
                message = gettext("That is not your password.")
                raise InputError(message, "password", code="wrong_password")


class ChangePasswordForm(NewPasswordForm, PasswordConfirmationForm):
    field_order = ["password"]


class AccountDetailsForm(PasswordConfirmationForm):
    name = forms.CharField(label=_("Your name"), max_length=150, required=False)
    email = forms.EmailField(
        label=_("Email address"),
        max_length=254,
        required=False,
        help_text=_("Used only to send you a link if you forget your password."),
    )
    field_order = ["name", "email"]


class PasswordResetRequestForm(forms.Form):
    email = forms.EmailField(label=_("Email address"))


class RoleForm(forms.Form):
    role = OptionsField(
        _("Role"),
        {role.value: (role.label, hint) for role, hint in ROLE_HINTS.items()},
        initial=User.Role.TEACHER.value,
    )


class InvitationForm(RoleForm):
    name = forms.CharField(label=_("Their name"), max_length=150)
    field_order = ["name"]


class SchoolForm(forms.Form):
    school = forms.CharField(label=_("The school's name"), max_length=200)
