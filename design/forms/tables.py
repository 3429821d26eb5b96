from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import NumberField
from design.planning.target import MAX_SD
from itembank.irt.scale import MAX_LOGITS, Scale, Unit
from itembank.models.banks import UNITS


class TablesForm(forms.Form):
    unit = forms.ChoiceField(label=_("Unit"), choices=UNITS, required=False)
    width = NumberField(
        label=_("Your test’s width"),
        help_text=_("About hardest item minus easiest."),
        min_value=0,
        required=False,
    )
    spread = NumberField(
        label=_("Your pupils’ spread"),
        help_text=_("A quarter of their range."),
        min_value=0,
        required=False,
    )

    @property
    def scale(self) -> Scale:
        return Scale(Unit(self.cleaned_data.get("unit") or Unit.BRYTE))

    def clean(self) -> dict[str, Any]:
        for name, limit in (("width", MAX_LOGITS), ("spread", MAX_SD)):
            maximum = int(self.scale.to_distance(limit))
            if (self.cleaned_data.get(name) or 0) > maximum:
                message = _("Type at most {maximum}, or check the unit.").format(maximum=maximum)
                self.add_error(name, message)
        return self.cleaned_data
