from django import forms
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import NumberField, UserFileFormField, WholeNumberField


class SimulationForm(forms.Form):
    first = forms.CharField(
        label=_("First items to compare"),
        max_length=600,
        required=False,
        help_text=_(
            "Up to five ids, with commas between them. Add :2 to count 2 or more as right. "
            "Empty takes the best and the worst."
        ),
    )
    length = WholeNumberField(label=_("Items in a test"), min_value=1, max_value=1000)
    mean = NumberField(label=_("Their mean"))
    sd = NumberField(label=_("Their spread"), min_value=0)
    persons = WholeNumberField(label=_("Pupils"), min_value=2, max_value=20_000)
    seed = WholeNumberField(label=_("Seed of the random numbers"), min_value=0)
    responses = UserFileFormField(
        label=_("Real responses, in place of simulated pupils"),
        required=False,
        help_text=_("A row for each pupil, and a column of scores for every item. It is not kept."),
    )
