from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from btd_site.core.models import AuditLogEntry
from btd_site.core.permissions import Request
from btd_site.core.services.colleagues import get_colleagues


class AuditLogFilterForm(forms.Form):
    subject = forms.ChoiceField(
        label=_("What"),
        choices=[("", _("Everything")), *AuditLogEntry.Subject.choices],
        required=False,
    )
    user: Any = forms.ModelChoiceField(
        None, label=_("Who"), empty_label=_("Everyone"), required=False
    )

    def __init__(self, request: Request) -> None:
        super().__init__(request.GET)
        self.fields["user"].queryset = get_colleagues(request.user)  # type: ignore[attr-defined]
