from dataclasses import fields

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import NumberField, OptionsField, WholeNumberField
from itembank.irt.scale import Unit
from itembank.models import Bank
from scoring.models import ScreenTest
from scoring.onscreen.administration import ScreenTestSettings

DEFAULT_THETA_SEM = 0.3  # in population SDs
SEM_RANGE = (0.1, 2.0)  # logits
MAX_TEST_LENGTH = 200
TEST_KINDS = {
    "booklet": (_("This booklet"), _("The same questions and the same rule as on paper.")),
    "adaptive": (
        _("Adaptive"),
        _("The computer picks each question from the whole bank, to suit the answers so far."),
    ),
}


class ScreenTestSettingsForm(forms.Form):
    kind = OptionsField(_("What pupils take"), TEST_KINDS)
    minutes = WholeNumberField(
        label=_("Time limit in minutes"),
        required=False,
        min_value=1,
        max_value=600,
        help_text=_("Each pupil's clock starts when they begin. Leave it empty for no limit."),
    )
    sem = NumberField(required=False)
    length = WholeNumberField(
        label=_("Or after this many questions"), min_value=1, max_value=MAX_TEST_LENGTH
    )
    has_initial_testlet = forms.BooleanField(
        label=_("Open with a question in parts, which finds the level sooner"), required=False
    )
    balance_topics = forms.BooleanField(label=_("Take the topics in turn"), required=False)

    def __init__(self, bank: Bank, test: ScreenTest | None, data: QueryDict | None) -> None:
        self.scale = scale = bank.scale
        default_sem = DEFAULT_THETA_SEM if scale.unit is Unit.THETA else ScreenTestSettings.sem
        current = test or ScreenTestSettings(sem=default_sem)
        initial = {field.name: getattr(current, field.name) for field in fields(ScreenTestSettings)}
        initial["kind"] = "adaptive" if current.adaptive else "booklet"
        initial["sem"] = current.sem and scale.format_distance(current.sem)
        self.exact_sem = current.sem
        super().__init__(data, initial=initial)
        label = _("Stop when the error is down to ± ({unit})")
        self.fields["sem"].label = label.format(unit=scale.unit.plural)
        self.fields["sem"].help_text = _("Half the error takes about four times the questions.")

    def clean_sem(self) -> float | None:
        if (sem := self.cleaned_data["sem"]) is None:
            return None
        if self.data["sem"] == self.initial["sem"]:  # unchanged: keep the unrounded value
            return self.exact_sem
        low, high = map(self.scale.format_distance, SEM_RANGE)
        if not float(low) <= sem <= float(high):
            message = _("Choose from {low} to {high}, or leave it empty.")
            raise forms.ValidationError(message.format(low=low, high=high), code="sem_out_of_range")
        return self.scale.from_distance(sem)

    def build_settings(self) -> ScreenTestSettings:
        values = dict(self.cleaned_data)
        return ScreenTestSettings(adaptive=values.pop("kind") == "adaptive", **values)
