"""Forms that create a sitting and change its settings."""

from typing import Any, override

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import FastSelect
from btd_site.core.models import User
from design.forms.constraints import BookletField
from design.models import Booklet
from itembank.irt.base import Estimator
from scoring.formats.people import MAX_NAME_LENGTH
from scoring.forms.base import set_queryset
from scoring.forms.classes import ClassListForm
from scoring.models import SchoolClass
from scoring.models.sittings import ESTIMATORS


class IsoDateField(forms.DateField):
    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")


class NewSittingForm(ClassListForm):
    booklet = BookletField(None, label=_("Booklet"), empty_label=None, widget=FastSelect)
    date = IsoDateField(label=_("Date"), initial=timezone.localdate)
    school_class: forms.Field = forms.ModelChoiceField(
        None, label=_("Class"), required=False, empty_label=_("A new class…"), widget=FastSelect
    )
    name = forms.CharField(label=_("Name of the class"), max_length=MAX_NAME_LENGTH, required=False)

    def __init__(self, user: User, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        set_queryset(self.fields["booklet"], Booklet.filter_visible(user))
        self.classes = SchoolClass.filter_visible(user)
        set_queryset(self.fields["school_class"], self.classes)

    @override
    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("school_class"):
            return self.cleaned_data
        if not self.cleaned_data.get("name") and not self.has_error("name"):
            self.add_error("name", _("Give the new class a name."))
        elif self.classes.filter(name__iexact=self.cleaned_data.get("name", "")).exists():
            self.add_error("name", _("There is such a class. Choose it above, or add the year."))
        return super().clean()


class SittingSettingsForm(forms.Form):
    date = IsoDateField(label=_("Date"))
    estimator = forms.TypedChoiceField(
        label=_("How measures are estimated"),
        choices=ESTIMATORS,
        coerce=Estimator,
        widget=forms.RadioSelect,
        help_text=_(
            "They differ very little, except near a zero or perfect score, where Warm's is less "
            "extreme. A change measures every return again, and keeps the history."
        ),
    )

    def __init__(self, booklet: Booklet, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        field: Any = self.fields["estimator"]
        field.choices = {key.value: ESTIMATORS[key] for key in booklet.model_type.estimators}
