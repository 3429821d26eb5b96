from typing import Any

from django import forms
from django.utils.translation import gettext as _

from scoring.services.uploads import Effect, UploadPreview

MAX_LISTED_ROWS = 40
MAX_PUPIL_CHOICES = 200


class ConfirmUploadForm(forms.Form):
    fingerprint = forms.CharField(widget=forms.HiddenInput)
    add_unknown = forms.BooleanField(required=False)

    def __init__(self, upload: UploadPreview, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.initial = {"add_unknown": not upload.roster.people}
        self.fields["add_unknown"].label = _(
            "Add the names that the class does not have as new pupils"
        )
        if upload.assumes_order:
            self.fields["same_order"] = forms.BooleanField(
                label=_("Every pupil had the booklet's questions, in the booklet's order"),
                error_messages={"required": _("Confirm this, or choose another file.")},
            )
        people, missing = upload.roster.people, upload.missing
        unmatched = upload.filter_lines(Effect.AMBIGUOUS, Effect.UNKNOWN)
        self.lines = unmatched[:MAX_LISTED_ROWS] if 0 < len(missing) <= MAX_PUPIL_CHOICES else []
        labels = upload.roster.namesakes
        pupils = [
            (pk, labels.get(pk) or _format_person(*people[pk])) for pk in missing if self.lines
        ]
        choices = [("", _("None of the class")), *pupils]
        for line in self.lines:
            name = _format_person(*line.person)
            label = _("Row {row}: {name}").format(row=line.row_label, name=name)
            self.fields[f"row-{line.number}"] = forms.TypedChoiceField(
                label=label, choices=choices, coerce=int, required=False
            )

    @property
    def choices(self) -> list[forms.BoundField]:
        return [self[f"row-{line.number}"] for line in self.lines]

    def get_matches(self) -> dict[int, int]:
        pupils = ((line.number, self.cleaned_data[f"row-{line.number}"]) for line in self.lines)
        return {number: pupil for number, pupil in pupils if pupil}


def _format_person(name: str, code: str, email: str) -> str:
    return " · ".join(filter(None, dict.fromkeys((name, code, email))))
