from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from btd_site.core.forms.base import MultipleRowsField
from scoring.models import Sitting


class SittingSelectionForm(forms.Form):
    def __init__(self, sittings: QuerySet[Sitting], data: QueryDict | None) -> None:
        super().__init__(data)
        self.fields["sittings"] = MultipleRowsField(sittings, required=False)
