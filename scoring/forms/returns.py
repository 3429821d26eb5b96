"""Forms that enter returns, typed or from a file."""

from typing import Any, override

from django import forms
from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _

from btd_site.core.models import User
from design.models import Booklet
from scoring.analysis import row_text
from scoring.analysis.mark_scheme import MarkScheme
from scoring.analysis.row_text import EntryMode
from scoring.forms.base import NO_AUTOFILL, PastedOrFileForm, set_queryset
from scoring.forms.classes import PupilNameForm
from scoring.models import Sitting
from scoring.services.sittings import DEFAULT_CLASS_NAME

MAX_LISTED_SITTINGS = 20


class ReturnsFileForm(PastedOrFileForm):
    field_order = ["file", "pasted"]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["file"].label = _("A spreadsheet, or another program's export")
        self.fields["pasted"].label = _("Or paste rows here, each with the pupil's name or id")

    @override
    def clean(self) -> dict[str, Any]:
        self.cleaned_data["source"] = self.get_source_file()
        if not (self.cleaned_data["source"] or self.errors):
            self.add_error("file", _("Choose a file, or paste some rows."))
        return self.cleaned_data


class ReturnRowForm(forms.Form):
    """A return's cells as text. `parse_row` validates them."""

    def __init__(self, scheme: MarkScheme, mode: EntryMode, data: Any) -> None:
        super().__init__(data)
        labels, optional = row_text.get_field_labels(mode), row_text.get_optional_fields(scheme)
        self.cell_names = row_text.get_required_fields(scheme, mode) + optional
        for name in self.cell_names:
            attributes = {} if name in ("items", "trials") else {"inputmode": "numeric"}
            self.fields[name] = forms.CharField(
                label=_("{} (optional)").format(labels[name]) if name in optional else labels[name],
                required=False,
                widget=forms.TextInput(NO_AUTOFILL | attributes),
            )
        self.fields[self.cell_names[0]].widget.attrs["autofocus"] = True

    @property
    def cells(self) -> list[forms.BoundField]:
        return [self[name] for name in self.cell_names]


class SaveForNameForm(PupilNameForm):
    sitting: forms.Field = forms.ModelChoiceField(None, label=_("Keep it with"), required=False)

    def __init__(self, user: User, booklet: Booklet, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.sittings = Sitting.filter_visible(user).filter(booklet=booklet)
        set_queryset(self.fields["sitting"], self.sittings.select_related("school_class"))
        self.fields["name"].widget.attrs["list"] = "known-names"

    def select_sitting(self, selected: Sitting | None) -> None:
        """Offer `selected` and the latest sittings. Older ones are edited in their own grids."""
        self.initial["sitting"] = selected
        latest = self.sittings.select_related("school_class")[:MAX_LISTED_SITTINGS]
        labels = {
            sitting.pk: f"{sitting.school_class.name}, {date_format(sitting.date, 'j M Y')}"
            for sitting in filter(None, [*latest, selected])
        }
        today = _("{}, today").format(DEFAULT_CLASS_NAME)
        self.fields["sitting"].widget.choices = [("", today), *labels.items()]
