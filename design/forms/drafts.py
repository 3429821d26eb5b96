from django import forms

from btd_site.core.forms.base import NumberField
from btd_site.core.permissions import Request
from design.models import Design


class InitialTargetForm(forms.Form):
    """A target that another page posts to initialise the wizard, in logits."""

    mean = NumberField()
    sd = NumberField()
    title = forms.CharField(required=False)


class ItemOverrideForm(forms.Form):
    def __init__(self, request: Request, design: Design) -> None:
        super().__init__(request.POST)
        for name in ("pin", "exclude", "free"):
            self.fields[name] = forms.ModelChoiceField(design.bank.items.all(), required=False)
