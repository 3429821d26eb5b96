"""Forms for a class and its pupils."""

from typing import Any, override

from django import forms
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import capture_form_errors
from scoring.formats.people import MAX_ID_LENGTH, MAX_NAME_LENGTH, read_class_list
from scoring.forms.base import NO_AUTOFILL, PastedOrFileForm


class ClassListForm(PastedOrFileForm):
    """Sets `cleaned_data["people"]`, which may be empty."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["pasted"].label = _("Pupils, one to a line")
        self.fields["pasted"].help_text = _(
            "Type the names, or paste them from a spreadsheet. With the school's id beside each "
            "name, a pupil's measures follow them into other classes."
        )
        self.fields["file"].label = _("Or a class list as a file")

    @override
    def clean(self) -> dict[str, Any]:
        with capture_form_errors(self):
            source = self.get_source_file()
            self.cleaned_data["people"] = read_class_list(source) if source else []
        return self.cleaned_data


class ClassNameForm(forms.Form):
    name = forms.CharField(
        label=_("Name of the class"),
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput(NO_AUTOFILL),
    )


class NewClassForm(ClassNameForm, ClassListForm):
    pass


class PupilForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=MAX_NAME_LENGTH)
    code = forms.CharField(label=_("The school's id"), max_length=MAX_ID_LENGTH, required=False)
    email = forms.CharField(
        label=_("Email"),
        max_length=MAX_NAME_LENGTH,
        required=False,
        help_text=_("Used only to match Moodle's and Google's files to this pupil."),
    )


class PupilNameForm(forms.Form):
    name = forms.CharField(
        label=_("Pupil's name"), max_length=MAX_NAME_LENGTH, widget=forms.TextInput(NO_AUTOFILL)
    )
