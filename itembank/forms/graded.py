from django import forms
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import NumberField
from itembank.irt.scale import MAX_LOGITS, Scale


class IntervalForm(forms.Form):
    low = NumberField(label=_("For pupils from"))
    high = NumberField(label=_("To"), required=False, help_text=_("Empty for one point."))

    def get_interval(self, scale: Scale) -> tuple[float, float]:
        """Return the interval in logits, or (-1, 1) if the form is invalid."""
        if self.is_valid():
            values = [value for value in self.cleaned_data.values() if value is not None]
            bounds = sorted(map(scale.from_position, values))
            if max(map(abs, bounds)) <= MAX_LOGITS:
                return bounds[0], bounds[-1]
            message = _("The interval must be within ±{limit:g}.").format(limit=MAX_LOGITS)
            self.add_error("low", forms.ValidationError(message, "out_of_range"))
        return -1.0, 1.0
