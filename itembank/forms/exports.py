from django import forms
from django.utils.translation import gettext_lazy as _

from itembank.formats.registry import EXPORT_FORMATS
from itembank.models.banks import UNITS


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, name) for name in EXPORT_FORMATS])
    unit = forms.ChoiceField(label=_("Unit of the difficulties"), choices=UNITS, required=False)
