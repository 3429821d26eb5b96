from functools import partial
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from btd_site.core.forms.base import NumberField, UserFileFormField
from itembank.formats.merging import ImportMode
from itembank.formats.registry import ColumnPreview
from itembank.formats.spreadsheet.columns import CHOICE, GRADED, UNUSED
from itembank.irt.graded.links import LinkFunction
from itembank.irt.scale import Unit
from itembank.models import Upload
from itembank.services.uploads import CUSTOM_SCALE

ROLE_NAMES = {
    UNUSED: _("Leave it out"),
    "item": _("The item's id"),
    "text": _("The question"),
    "answer": _("The right answer"),
    CHOICE: _("One of the choices"),
    "choices": _("All the choices"),
    "difficulty": _("Difficulty"),
    "se": _("The difficulty's standard error"),
    "topic": _("Topic"),
    "tags": _("Tags"),
    "kind": _("Kind of question"),
    "tolerance": _("Tolerance of a number"),
    "passage": _("A shared passage"),
    "enemies": _("Items it must not appear with"),
    "status": _("Draft, active or retired"),
    "provenance": _("Guessed, imported or calibrated"),
    GRADED: _("Of a graded item, as its heading says"),
    "position": _("Place in a booklet (not stored)"),
}
UNITS = {
    Unit.LOGIT.value: _("Logits: mostly from −5 to 5, as R and Winsteps give them"),
    Unit.BRYTE.value: _("Brytes, which Winsteps calls CHIPs: mostly from −25 to 25"),
    CUSTOM_SCALE: _("Logits that were rescaled, for example to run from 0 to 100"),
}
LINKS = {
    LinkFunction.LOGISTIC.value: _("Logistic, as mirt, ltm and IRTPRO give them"),
    LinkFunction.NORMAL.value: _("Normal ogive, as in Samejima's papers"),
}
IMPORT_MODES = {
    ImportMode.ALL.value: _("Everything: add new items and update those with the same id"),
    ImportMode.AS_NEW.value: _("Everything, as new items: an id that is taken gets a number added"),
    ImportMode.DIFFICULTIES.value: _("Only difficulties, for the items that the bank has"),
    ImportMode.CONTENT.value: _("Everything, but the bank's items keep their difficulties"),
}
_build_radio_field = partial(forms.ChoiceField, widget=forms.RadioSelect, required=False)


class BankFileForm(forms.Form):
    file = UserFileFormField(label=_("Your file"), max_length=255)


class ImportOptionsForm(forms.Form):
    """It has fields only for the options that the file does not specify."""

    name = forms.CharField(label=_("Name of the new bank"), max_length=200)
    unit = _build_radio_field(
        label=_("What unit are the file's difficulties in?"),
        choices=UNITS,
        help_text=_(
            "The file does not say: ask whoever made it. If they are ratings from 1 to 5, or the "
            "share of pupils who got each item right, they are none of these: leave the column out."
        ),
    )
    zero = NumberField(label=_("Zero logits is (UMEAN)"), required=False)
    per_logit = NumberField(label=_("One logit spans (USCALE)"), required=False)
    link = _build_radio_field(
        label=_("Which form of the graded model are a, b1, b2… for?"),
        choices=LINKS,
        help_text=_("The file does not say, and the same a means something else in each."),
    )
    import_mode = _build_radio_field(label=_("What to take from the file"), choices=IMPORT_MODES)

    def __init__(self, upload: Upload, data: Any) -> None:
        super().__init__(data, initial={name: getattr(upload, name) for name in self.base_fields})
        self.upload = upload
        is_visible = {
            "name": not upload.bank,
            **dict.fromkeys(("unit", "zero", "per_logit"), upload.preview["unit_asked"]),
            "link": upload.preview.get("link_asked"),
            "import_mode": upload.bank and "has_difficulties" in upload.preview,
        }
        self.fields = {name: field for name, field in self.fields.items() if is_visible[name]}
        mode_field = self.fields.get("import_mode")
        if isinstance(mode_field, forms.ChoiceField) and not upload.preview["has_difficulties"]:
            modes = ImportMode.ALL, ImportMode.AS_NEW
            mode_field.choices = [(mode.value, IMPORT_MODES[mode]) for mode in modes]
        self.columns = [ColumnPreview(*column) for column in upload.preview["columns"]]
        for index, column in enumerate(self.columns):
            self.fields[f"column{index}"] = forms.ChoiceField(
                label=column.header,
                choices=ROLE_NAMES,
                required=False,
                initial=column.role,
                help_text=" · ".join(column.examples),
            )

    def get_column_fields(self) -> list[forms.BoundField]:
        return [self[f"column{index}"] for index in range(len(self.columns))]

    def is_preview_stale(self) -> bool:
        """Return True if the options or the bank changed after the preview was computed."""
        bank = self.upload.bank
        is_bank_changed = bank and str(bank.cache_version) != self.upload.preview.get("stamp")
        return bool(is_bank_changed or set(self.changed_data) - {"name"})

    def apply_options(self) -> None:
        for name in self.base_fields.keys() & self.fields.keys():
            setattr(self.upload, name, self.cleaned_data[name])
        if any(name.startswith("column") for name in self.changed_data):
            self.upload.roles = {
                column.header: self.cleaned_data[f"column{index}"]
                for index, column in enumerate(self.columns)
            }
            if "import_mode" not in self.changed_data:
                self.upload.import_mode = ""  # the default mode depends on the columns
