from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import NumberField, OptionsField, UserFileFormField
from itembank.irt.scale import Scale
from itembank.models.banks import KINDS, STATUSES, UNITS, Bank
from itembank.records import Provenance, Status
from itembank.services.bulk_edits import BulkAction
from itembank.services.search_index import NO_DIFFICULTY, SORT_KEYS, SearchIndex, SearchQuery

MAX_SELECT_OPTIONS = 150
NO_TOPIC = "\N{EM DASH}"


class BankForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=200,
        help_text=_("One subject to a bank, such as “Fractions” or “Reading”."),
    )
    description = forms.CharField(
        label=_("Description"),
        max_length=2000,
        required=False,
        widget=forms.Textarea(attrs={"rows": 2}),
    )


class NewBankForm(BankForm):
    model = OptionsField(
        _("How are its items marked?"),
        {
            Bank.Model.RASCH: (_("Right or wrong"), _("The Rasch model. It suits most tests.")),
            Bank.Model.GRADED: (_("In grades"), _("Such as 0 to 3, by a guide. Samejima's model.")),
        },
        initial=Bank.Model.RASCH,
        required=False,
    )

    def clean_model(self) -> str:
        return self.cleaned_data["model"] or Bank.Model.RASCH


class FixedUnitSettingsForm(BankForm):
    origin = NumberField(
        label=_("Origin"),
        help_text=_(
            "What a theta of zero reads as. 5 keeps minus signs out of reports to parents. No "
            "pupil or item moves: only the labels do."
        ),
    )


class BankSettingsForm(BankForm):
    unit = forms.ChoiceField(
        label=_("Unit"),
        choices=UNITS,
        help_text=_(
            "A pupil 5 brytes above an item gets it right three times in four. Other programs "
            "use logits: one logit is 4.55 brytes."
        ),
    )
    origin = NumberField(
        label=_("Origin"),
        help_text=_(
            "What the zero of the ruler reads as, in that unit. 50 brytes keeps minus signs out "
            "of reports to parents. No pupil or item moves: only the labels do."
        ),
    )


class SearchForm(forms.Form):
    q = forms.CharField(
        label=_("Search"),
        required=False,
        max_length=200,
        widget=forms.SearchInput(attrs={"placeholder": _("Words, an id, a tag…")}),
    )
    topic = forms.CharField(label=_("Topic"), required=False, widget=forms.Select)
    tag = forms.CharField(label=_("Tag"), required=False, widget=forms.Select)
    status = forms.ChoiceField(
        label=_("Status"), required=False, choices={"": _("Any"), **STATUSES}
    )
    kind = forms.ChoiceField(label=_("Kind"), required=False, choices={"": _("Any"), **KINDS})
    source = forms.ChoiceField(
        label=_("Difficulty is"),
        required=False,
        choices={
            "": _("Any"),
            NO_DIFFICULTY: _("Missing"),
            Provenance.GUESSED.value: _("Guessed"),
            Provenance.IMPORTED.value: _("Imported"),
            Provenance.CALIBRATED.value: _("Calibrated"),
        },
    )
    low = NumberField(label=_("Difficulty from"), required=False)
    high = NumberField(label=_("Up to, not including"), required=False)
    sort = forms.ChoiceField(
        required=False,
        widget=forms.HiddenInput,
        choices=[(sign + name, name) for name in SORT_KEYS for sign in ("", "-")],
    )

    def __init__(self, data: Any, index: SearchIndex, scale: Scale) -> None:
        super().__init__(data)
        self.scale = scale
        self.is_valid()
        topics = {name or NO_TOPIC: size for name, size in index.topics.counts.items()}
        for name, counts in (("topic", topics), ("tag", index.tags)):
            frequent = set(sorted(counts, key=counts.__getitem__)[-MAX_SELECT_OPTIONS:])
            options = {"": _("Any"), **{value: value for value in counts if value in frequent}}
            if selected_value := self.cleaned_data.get(name):
                options[selected_value] = selected_value
            self.fields[name].widget.choices = list(options.items())

    @property
    def has_more_filters(self) -> bool:
        return any(self.data.get(name) for name in ("tag", "kind", "source", "low", "high"))

    def build_query(self) -> SearchQuery:
        data = self.cleaned_data
        low, high = (
            None if data.get(name) is None else self.scale.from_position(data[name]) - 1e-9
            for name in ("low", "high")
        )
        topic = data.get("topic") or None
        return SearchQuery(
            text=data.get("q", ""),
            topic="" if topic == NO_TOPIC else topic,
            tag=data.get("tag", ""),
            status=data.get("status", ""),
            kind=data.get("kind", ""),
            provenance=data.get("source", ""),
            low=low,
            high=high,
            sort=data.get("sort") or SearchQuery.sort,
        )


class BulkEditForm(forms.Form):
    action = forms.ChoiceField(
        label=_("With the ticked items"),
        choices={
            BulkAction.TOPIC.value: _("Set the topic"),
            BulkAction.ADD_TAG.value: _("Add a tag"),
            BulkAction.REMOVE_TAG.value: _("Take a tag off"),
            Status.ACTIVE.value: _("Make active"),
            Status.DRAFT.value: _("Make drafts"),
            Status.RETIRED.value: _("Retire"),
            BulkAction.MARK_ENEMIES.value: _("Never put two in one test"),
            "guess": _("Guess difficulties…"),
            "delete": _("Delete…"),
        },
    )
    value = forms.CharField(label=_("Topic or tag"), required=False)
    everything = forms.BooleanField(required=False)
    confirmed = forms.BooleanField(required=False)
    cache_version = forms.CharField(required=False)


class ImageUploadForm(forms.Form):
    image = UserFileFormField(label=_("A PNG, JPEG or SVG file"))
    description = forms.CharField(
        label=_("What it shows"),
        max_length=500,
        help_text=_("For pupils who cannot see it. Do not give the answer away."),
        error_messages={"required": _("Say what the picture shows.")},
    )
