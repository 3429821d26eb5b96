"""The editor's fields for an item's parameters."""

from dataclasses import replace
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import NumberField
from btd_site.core.numerals import format_number, is_number, parse_number
from itembank.graded_items import replace_parameters
from itembank.irt.graded.links import LinkFunction
from itembank.irt.scale import MAX_LOGITS, Scale
from itembank.models.banks import LINKS, Bank
from itembank.records import NO_CALIBRATION, ItemRecord, Provenance, find_item_error


class DifficultyForm(forms.Form):
    """Values are displayed rounded, and a calibration may replace them while the page is open.

    Each field therefore posts its initial value, and only edited fields are applied.
    """

    difficulty = NumberField(required=False)
    standard_error = NumberField(label=_("Its standard error"), required=False, min_value=0)
    provenance = forms.ChoiceField(label=_("It is"), required=False)
    discrimination = NumberField(label="a", required=False)
    thresholds = forms.CharField(
        label=_("Borders b1, b2…"), required=False, help_text=_("Rising, with spaces between them.")
    )
    link = forms.TypedChoiceField(
        label=_("They are for the model"),
        choices={"": _("of the bank's other items"), **LINKS},
        coerce=LinkFunction,
        empty_value=None,
        required=False,
    )

    def __init__(self, data: Any, stored: ItemRecord, bank: Bank) -> None:
        scale = bank.scale
        super().__init__(data, initial=_format_values(stored, scale), use_required_attribute=False)
        self.stored, self.scale, self.model_type = stored, scale, bank.model_type
        for name in self.initial:
            self.fields[name].show_hidden_initial = True
        label = gettext("Difficulty ({unit})").format(unit=scale.unit.plural)
        self.fields["difficulty"].label = label
        sources = {
            Provenance.GUESSED.value: _("a guess"),
            Provenance.IMPORTED.value: _("measured elsewhere"),
        }
        if stored.provenance is Provenance.CALIBRATED:
            sources[Provenance.CALIBRATED.value] = _("calibrated here")
        self.fields["provenance"].choices = sources  # type: ignore[attr-defined]

    def clean_thresholds(self) -> str:
        raw_value = self.cleaned_data["thresholds"]
        if not all(map(is_number, _split_numbers(raw_value))):
            raise forms.ValidationError(_("Type numbers, such as −1 0.2 1.5."), "invalid")
        return raw_value

    def apply_parameters(self, item: ItemRecord) -> ItemRecord:
        """Return `item` with its stored parameters replaced by the edited ones."""
        if self.model_type.is_polytomous:
            return self._apply_thresholds(item)
        return self._apply_difficulty(item)

    def validate_parameters(self, item: ItemRecord) -> None:
        if "thresholds" in self.changed_data and item.thresholds:
            # Entered thresholds must match the rubric even if they are guessed.
            if error := find_item_error(replace(item, provenance=Provenance.IMPORTED)):
                message = gettext("The item cannot be saved: {error}").format(error=error)
                raise InputError(message, "thresholds", code="invalid_item")
        elif abs(item.difficulty or 0) > MAX_LOGITS:
            message = gettext("The difficulty must be within ±{limit:g} logits. Check its unit.")
            raise InputError(message.format(limit=MAX_LOGITS), "difficulty", code="out_of_range")

    def _apply_difficulty(self, item: ItemRecord) -> ItemRecord:
        data = self.cleaned_data
        changed = {"difficulty", "standard_error", "provenance"}.intersection(self.changed_data)
        if not changed:
            return item
        if data.get("difficulty") is None:
            return replace(item, **NO_CALIBRATION)
        difficulty, error = item.difficulty, item.standard_error
        if "difficulty" in changed or difficulty is None:
            difficulty, error = self.scale.from_position(data["difficulty"]), None
        if "standard_error" in changed:
            raw_value = data.get("standard_error")
            error = None if raw_value is None else self.scale.from_distance(raw_value)
        provenance = self._resolve_provenance(is_edited="difficulty" in changed)
        return replace(item, difficulty=difficulty, standard_error=error, provenance=provenance)

    def _apply_thresholds(self, item: ItemRecord) -> ItemRecord:
        data = self.cleaned_data
        changed = {"discrimination", "thresholds", "provenance"}.intersection(self.changed_data)
        if not changed:
            return item
        discrimination, thresholds = item.discrimination, item.thresholds
        if "discrimination" in changed:
            discrimination = data.get("discrimination")
        if "thresholds" in changed:
            values = map(parse_number, _split_numbers(data.get("thresholds", "")))
            thresholds = tuple(map(self.scale.from_position, values))
        if discrimination is None or not thresholds:  # saving rejects one without the other
            cleared = replace(item, **NO_CALIBRATION)
            return replace(cleared, discrimination=discrimination, thresholds=thresholds)
        is_edited = changed != {"provenance"}
        return replace(
            replace_parameters(item, discrimination, thresholds, data.get("link") or item.link),
            standard_error=None if is_edited else item.standard_error,
            provenance=self._resolve_provenance(is_edited),
        )

    def _resolve_provenance(self, is_edited: bool) -> Provenance:
        """Never returns CALIBRATED, which is reserved for unedited results of a calibration."""
        selected = self.cleaned_data.get("provenance")
        if selected == Provenance.IMPORTED or (selected == Provenance.CALIBRATED and not is_edited):
            return Provenance.IMPORTED
        return Provenance.GUESSED


def _split_numbers(raw_value: str) -> list[str]:
    return raw_value.replace(";", " ").replace(", ", " ").split()


def _format_values(item: ItemRecord, scale: Scale) -> dict[str, Any]:
    difficulty, error = item.difficulty, item.standard_error
    return {
        "difficulty": "" if difficulty is None else scale.format_position(difficulty),
        "standard_error": "" if error is None else scale.format_distance(error),
        "discrimination": format_number(item.discrimination, 2) if item.discrimination else "",
        "thresholds": " ".join(map(scale.format_position, item.thresholds)),
        "provenance": (Provenance.GUESSED if difficulty is None else item.provenance).value,
    }
