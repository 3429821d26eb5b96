from django import forms
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import NumberField, WholeNumberField
from itembank.records import MAX_TEXT_LENGTH


class KeyCorrectionForm(forms.Form):
    position = WholeNumberField(label=_("Item's number in the booklet"))
    key = forms.CharField(
        label=_("The right answer"),
        max_length=MAX_TEXT_LENGTH,
        help_text=_("For a choice, its letter. Separate several right answers with “ | ”."),
    )
    tolerance = NumberField(
        label=_("For a number, how far off is still right"),
        required=False,
        min_value=0,
        help_text=_("Leave it empty to keep it as it is."),
    )


class AdoptEditionForm(forms.Form):
    number = WholeNumberField(widget=forms.HiddenInput)
    correct_bank = forms.BooleanField(
        label=_("Mend the item in the bank too, for future booklets"), required=False
    )
