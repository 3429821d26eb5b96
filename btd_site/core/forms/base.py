"""Form fields and widgets for every app."""

import html
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, override

from django import forms
from django.forms.renderers import TemplatesSetting
from django.forms.utils import flatatt
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.numerals import parse_integer, parse_number


class FormRenderer(TemplatesSetting):
    form_template_name = "core/form.html"
    field_template_name = "core/field.html"


def _parse_field[Number](value: Any, parse: Callable[[str], Number], message: Any) -> Number | None:
    try:
        return parse(str(value)) if value is not None and str(value).strip() else None
    except ValueError:
        raise forms.ValidationError(message, "invalid") from None


class NumberField(forms.FloatField):
    """Accepts a decimal comma. It uses a text input, since type=number discards invalid text."""

    widget = forms.TextInput(attrs={"autocomplete": "off", "class": "number"})

    @override
    def to_python(self, value: Any) -> Any:  # a float; Django derives FloatField from IntegerField
        return _parse_field(value, parse_number, _("Type a number, such as 2.5."))


class WholeNumberField(forms.IntegerField):
    widget = forms.TextInput(
        attrs={"autocomplete": "off", "class": "number", "inputmode": "numeric"}
    )

    @override
    def to_python(self, value: Any) -> int | None:
        return _parse_field(value, parse_integer, _("Type a whole number."))


class OptionsField(forms.ChoiceField):
    """Radio buttons with a line of explanation each: {value: (label, explanation)}."""

    def __init__(self, label: Any, options: Mapping[str, tuple[Any, Any]], **kwargs: Any) -> None:
        widget = forms.RadioSelect(attrs={"class": "options"})
        widget.template_name = "core/options.html"
        choices = [(value, _OptionLabel(*texts)) for value, texts in options.items()]
        super().__init__(label=label, choices=choices, widget=widget, **kwargs)


class _OptionLabel:
    def __init__(self, label: str, explanation: str) -> None:
        self.label, self.explanation = label, explanation


class MultipleRowsField(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    """Rejects an id too large for SQLite, which Django's field passes to the database."""

    def clean(self, value: Any) -> Any:
        try:
            return super().clean(value)
        except OverflowError:
            raise forms.ValidationError(_("Choose from the list."), "invalid_choice") from None


class _FastChoiceWidget(forms.widgets.ChoiceWidget):
    """Django renders a template for each choice, which for hundreds is most of a page's time."""

    container_html: str
    choice_html: str
    selected_attribute: str

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        selected, name = set(self.format_value(value) or ()), html.escape(name)
        choices = "".join(
            self.choice_html.format(
                name=name,
                value=html.escape(str(key)),
                selected=self.selected_attribute if str(key) in selected else "",
                label=html.escape(str(label)),
            )
            for key, label in self.choices
        )
        attrs = flatatt(self.build_attrs(self.attrs, attrs))
        return SafeString(self.container_html.format(name=name, attrs=attrs, choices=choices))


class FastSelect(_FastChoiceWidget, forms.Select):
    container_html = '<select name="{name}"{attrs}>{choices}</select>'
    choice_html = '<option value="{value}"{selected}>{label}</option>'
    selected_attribute = " selected"


class FastCheckboxes(_FastChoiceWidget, forms.CheckboxSelectMultiple):
    container_html = "<div{attrs}>{choices}</div>"
    choice_html = (
        '<div><label><input type="checkbox" name="{name}" value="{value}"{selected}> {label}'
        "</label></div>"
    )
    selected_attribute = " checked"


class UserFileFormField(forms.FileField):
    """Cleans to a UserFile, or to None if it is optional and left empty."""

    def clean(self, data: Any, initial: Any = None) -> UserFile | None:
        upload = super().clean(data, initial)
        try:
            return UserFile.from_upload(upload.name, upload.size, upload) if upload else None
        except InputError as error:
            raise forms.ValidationError(str(error), error.code) from None


@contextmanager
def capture_form_errors(form: forms.BaseForm) -> Iterator[None]:
    """Catch an InputError and add it to `form`, on the field that it names."""
    try:
        yield
    except InputError as error:
        field = error.field if error.field in form.fields else None
        form.add_error(field, forms.ValidationError(str(error), code=error.code))
