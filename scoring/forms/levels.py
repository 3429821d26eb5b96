from typing import Any, override

from django import forms
from django.utils.translation import gettext as _

from btd_site.core.forms.base import NumberField
from btd_site.core.numerals import serialize_number
from itembank.models import Bank
from scoring.models.levels import MAX_LEVEL_NAME_LENGTH
from scoring.services.levels import MAX_LEVELS


class LevelsForm(forms.Form):
    def __init__(self, bank: Bank, data: Any) -> None:
        super().__init__(data)
        self.scale = bank.scale
        cut_label = _("Begins at ({unit})").format(unit=self.scale.unit.plural)
        for index in range(MAX_LEVELS):
            self.fields[f"name{index}"] = forms.CharField(
                label=_("Level {number}").format(number=index + 1),
                max_length=MAX_LEVEL_NAME_LENGTH,
                required=False,
            )
            self.fields[f"cut{index}"] = NumberField(label=cut_label, required=False)
        for index, level in enumerate(bank.levels.all()):
            cut = serialize_number(round(self.scale.to_position(level.cut), 6))
            self.initial.update({f"name{index}": level.name, f"cut{index}": cut})
        self.levels: list[tuple[str, float]] = []

    def get_rows(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"name{index}"], self[f"cut{index}"]) for index in range(MAX_LEVELS)]

    @override
    def clean(self) -> None:
        for name_field, cut_field in self.get_rows():
            if name_field.errors or cut_field.errors:
                continue
            name, cut = self.cleaned_data[name_field.name], self.cleaned_data[cut_field.name]
            if name and cut is not None:
                self.levels.append((name, self.scale.from_position(cut)))
            elif name:
                self.add_error(cut_field.name, _("Say where this level begins."))
            elif cut is not None:
                self.add_error(name_field.name, _("Give this level a name."))
