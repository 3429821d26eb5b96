from collections.abc import Sequence
from typing import Any, override

from django import forms
from django.utils.text import Truncator
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import NumberField
from btd_site.core.markup.html import to_plain_text
from itembank.irt.provisional import DEFAULT_SD
from itembank.models import Item
from itembank.records import MAX_TOPIC_LENGTH
from itembank.services.difficulty_guesses import DifficultyJudgement
from itembank.services.worksheets import KeyConflictPolicy


class WorksheetForm(forms.Form):
    worksheet = forms.CharField(
        label=_("Your worksheet"),
        widget=forms.Textarea(attrs={"rows": 16, "dir": "auto", "spellcheck": "false"}),
        error_messages={"required": _("Paste the questions here.")},
    )
    name = forms.CharField(label=_("Name of the new bank"), max_length=200)
    topic = forms.CharField(
        label=_("Topic (optional)"),
        max_length=MAX_TOPIC_LENGTH,
        required=False,
        help_text=_("For the questions that stand under no heading."),
    )
    key_conflict = forms.TypedChoiceField(
        label=_("Where the keys differ"),
        choices={
            KeyConflictPolicy.REPLACE.value: _("Use the worksheet's key"),
            KeyConflictPolicy.KEEP.value: _("Keep the bank's key"),
        },
        coerce=KeyConflictPolicy,
        empty_value=None,
        widget=forms.RadioSelect,
        required=False,
    )


class PercentageField(NumberField):
    """Cleans a percentage to a proportion, clamped to the range 0.01 to 0.99."""

    def __init__(self, required: bool = True) -> None:
        super().__init__(label=_("Per cent who get it right"), required=required)

    @override
    def to_python(self, value: Any) -> Any:
        percent = super().to_python(str(value or "").strip().removesuffix("%"))
        if percent is not None and not (1 <= percent <= 100 or percent == 0):
            message = _("Type a percentage from 1 to 100, such as 80.")
            raise forms.ValidationError(message, "invalid")
        return None if percent is None else min(max(percent, 1), 99) / 100


class GuessForm(forms.Form):
    first = PercentageField()
    middle = PercentageField(required=False)
    last = PercentageField()
    anchor = forms.ChoiceField(label=_("Pick one that you can judge"))
    anchor_percentage = PercentageField()
    sd = forms.TypedChoiceField(
        label=_("How mixed is the class?"),
        choices={
            "0.5": _("Much alike, such as one set"),
            "": _("An ordinary class"),
            "2": _("Very mixed, such as several year groups"),
        },
        coerce=float,
        empty_value=None,
        required=False,
    )

    def __init__(self, data: Any, item_count: int, anchors: Sequence[Item]) -> None:
        super().__init__(data, use_required_attribute=False)
        self.anchors = {str(item.pk): item for item in anchors}
        self.positions = {"first": 0, "middle": (item_count - 1) // 2, "last": item_count - 1}
        for name in ("last", "middle")[max(item_count - 1, 0) :]:
            del self.fields[name], self.positions[name]
        if not anchors:
            del self.fields["anchor"], self.fields["anchor_percentage"]
            return
        self.initial["anchor"] = str(anchors[len(anchors) // 2].pk)
        self.fields["anchor"].choices = {  # type: ignore[attr-defined]
            pk: f"{item.code}: {Truncator(to_plain_text(item.text)).chars(70)}"
            for pk, item in self.anchors.items()
        }

    def build_judgement(self) -> DifficultyJudgement:
        data, anchor = self.cleaned_data, None
        if self.anchors:
            parameters = self.anchors[data["anchor"]].parameters
            if parameters is None:
                message = gettext("The selected item no longer has a difficulty.")
                raise InputError(message, "anchor", code="missing_difficulty")
            anchor = (parameters.difficulty, data["anchor_percentage"])
        proportions = {rank: data[name] for name, rank in self.positions.items() if data[name]}
        return DifficultyJudgement(proportions, data["sd"] or DEFAULT_SD, anchor)
