"""Form parts shared by classes, sittings and returns."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from btd_site.core.files import UserFile
from btd_site.core.forms.base import UserFileFormField

EXTENSIONS = ".csv,.tsv,.txt,.xlsx,.xls,.ods,.zip"
NO_AUTOFILL = {"autocomplete": "off"}


class PastedOrFileForm(forms.Form):
    pasted = forms.CharField(
        required=False, strip=False, widget=forms.Textarea({"rows": 6, "spellcheck": "false"})
    )
    file = UserFileFormField(required=False, widget=forms.FileInput({"accept": EXTENSIONS}))

    def get_source_file(self) -> UserFile | None:
        file, text = self.cleaned_data.get("file"), self.cleaned_data.get("pasted", "")
        if file and text.strip():
            raise forms.ValidationError(_("Paste a list or choose a file, but not both."))
        return UserFile(str(_("The pasted list")), text.encode()) if text.strip() else file


def set_queryset(field: Any, queryset: QuerySet[Any]) -> None:
    field.queryset = queryset
