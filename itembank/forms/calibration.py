"""Forms for a calibration's files and options."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from btd_site.core.files import UserFile
from btd_site.core.forms.base import OptionsField, UserFileFormField
from itembank.calibration.priors import PriorMode
from itembank.calibration.registry import build_calibrator
from itembank.formats.responses.blanks import BlankPolicy
from itembank.formats.responses.inspection import FileInspection, ParseOptions
from itembank.irt.base import NOT_TAKEN
from itembank.irt.graded.categories import MIN_CATEGORY_COUNT
from itembank.irt.responses import AdministrationDesign
from itembank.irt.stored_keys import from_stored
from itembank.models import CalibrationRun

PRIOR_MODES: Mapping[str, tuple[Any, Any]] = {
    PriorMode.REFINE: (
        _("Refine them"),
        _("Weigh the old with the new. A single class can improve a value, and cannot wreck it."),
    ),
    PriorMode.ANCHOR: (
        _("Hold them as anchors"),
        _("Only new and guessed items get values, so earlier measures stay exactly comparable."),
    ),
    PriorMode.REESTIMATE: (
        _("Start afresh"),
        _("Use these responses alone, and keep only the bank's average. For large samples."),
    ),
}
DESIGNS: Mapping[str, tuple[Any, Any]] = {
    AdministrationDesign.FIXED: (
        _("They were given them"),
        _("One test, or booklets that share some items."),
    ),
    AdministrationDesign.SELF_TAILORED: (
        _("They chose where to start"),
        _("A self-tailored booklet. The file needs a column called “start”."),
    ),
    AdministrationDesign.ADAPTIVE: (
        _("Their answers decided"),
        _("A computer chose each item, or all began alike and a rule told them when to stop."),
    ),
}
BLANKS: Mapping[str, tuple[Any, Any]] = {
    BlankPolicy.WRONG: (_("Skipped"), _("The pupil had the item and left it. It counts as wrong.")),
    BlankPolicy.NOT_TAKEN: (_("Not taken"), _("The pupil never had the item. It does not count.")),
}
CONTENTS = {
    "scores": (_("Scores"), _("1 is right and 0 is wrong.")),
    "answers": (_("The pupils' answers"), _("Mark them by the bank's keys.")),
}
CODE_SCORES = {str(NOT_TAKEN): _("Not taken"), "0": _("Wrong (skipped)"), "1": _("Right")}
RAW_ANSWER = "answer"
LINKS = {
    "logistic": (_("Logistic"), _("As in most programs.")),
    "normal": (_("Normal ogive"), _("As in Samejima's paper. Measures hardly differ.")),
}
METHODS = {
    "marginal": (_("Marginal maximum likelihood"), _("It gives errors, and allows missing data.")),
    "factor": (_("The paper's route"), _("From a factor of the polychoric correlations.")),
}
DEFAULT_OPTIONS = {"link": "logistic", "method": "marginal", "merge_thin": False}


class ResponseFilesForm(forms.Form):
    responses = UserFileFormField(
        label=_("Responses"), help_text=_("CSV, XLSX or ODS, or a Winsteps control file.")
    )
    key = UserFileFormField(
        label=_("Key file"),
        required=False,
        help_text=_(
            "Two columns, item and key. Needed only for answers that the bank cannot mark."
        ),
    )
    data_file = UserFileFormField(
        label=_("Winsteps data file"),
        required=False,
        help_text=_("Needed only if the control file does not hold the responses itself."),
    )

    def get_files(self) -> dict[str, UserFile]:
        return {role: file for role, file in self.cleaned_data.items() if file}


class ExtraFilesForm(ResponseFilesForm):
    responses = UserFileFormField(label=_("Other responses, in place of these"), required=False)


class CalibrationOptionsForm(forms.Form):
    """Has only the fields that `run` needs, and no default that could bias the scale."""

    def __init__(self, run: CalibrationRun, data: Mapping[str, Any] | None) -> None:
        super().__init__(data, initial={"stance": run.prior_mode, **DEFAULT_OPTIONS, **run.options})
        self.inspection = from_stored(FileInspection, run.inspection) if run.inspection else None
        if self.inspection:
            previous = from_stored(ParseOptions, run.parse_options) if run.parse_options else None
            self._add_parse_fields(self.inspection, previous)
        label = _("What should become of the difficulties that the bank has?")
        self.fields["stance"] = OptionsField(label, PRIOR_MODES)
        if not run.bank.items.filter(parameters__isnull=False).exists():
            self.fields["stance"].widget = forms.HiddenInput()
        label = _("Merge each score that fewer than {} pupils got with its neighbour")
        option_fields = {
            "link": OptionsField(_("Which graded response model?"), LINKS),
            "method": OptionsField(_("How should it be estimated?"), METHODS),
            "merge_thin": forms.BooleanField(
                label=label.format(MIN_CATEGORY_COUNT), required=False
            ),
        }
        if run.bank.link:
            del option_fields["link"]
        option_names = build_calibrator(run.bank.model).option_names
        self.fields |= {name: option_fields[name] for name in option_fields if name in option_names}

    def get_model_options(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in DEFAULT_OPTIONS if name in self.fields}

    def _add_parse_fields(self, inspection: FileInspection, previous: ParseOptions | None) -> None:
        fields, initial = self.fields, self.initial
        if inspection.is_content_ambiguous:
            fields["holds"] = OptionsField(_("What do the cells hold?"), CONTENTS)
            initial["holds"] = "answers" if (previous or inspection).has_raw_answers else "scores"
        choices = {value: (text, "") for value, text in CODE_SCORES.items()}
        if inspection.has_key:
            choices[RAW_ANSWER] = (_("A pupil's answer"), "")
        for index, (code, cell_count) in enumerate(inspection.codes):
            label = ngettext(
                "What does “{code}” mean? It is in {count:,} cell.",
                "What does “{code}” mean? It is in {count:,} cells.",
                cell_count,
            )
            label = label.format(code=code, count=cell_count)
            fields[f"code{index}"] = OptionsField(label, choices)
            initial[f"code{index}"] = previous and str(previous.code_scores.get(code, RAW_ANSWER))
        if inspection.blank_count:
            question = _("What does an empty cell mean? The file has {count:,}.")
            fields["blanks"] = OptionsField(question.format(count=inspection.blank_count), BLANKS)
        fields["design"] = OptionsField(
            _("How did the pupils come by their items?"),
            DESIGNS,
            required=bool(inspection.design_error),
            help_text=inspection.design_error,
        )
        if inspection.unmatched_columns:
            fields["not_items"] = forms.MultipleChoiceField(
                label=_("Tick any that is no item, but a group such as a class"),
                choices=[(name, name) for name in inspection.unmatched_columns],
                widget=forms.CheckboxSelectMultiple(attrs={"class": "columns"}),
                required=False,
            )
        initial.update(design=inspection.design, not_items=inspection.ambiguous_columns)
        if previous:
            initial.update(blanks=previous.blank_policy, design=previous.design)
            initial["not_items"] = previous.non_item_columns

    def get_question_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name != "not_items"]

    def build_parse_options(self) -> ParseOptions | None:
        if not (inspection := self.inspection):
            return None
        data = self.cleaned_data
        scores = {code: data[f"code{index}"] for index, (code, _n) in enumerate(inspection.codes)}
        not_items, content = data.get("not_items", []), data.get("holds")
        return ParseOptions(
            has_raw_answers=content == "answers" if content else inspection.has_raw_answers,
            code_scores={code: int(score) for code, score in scores.items() if score != RAW_ANSWER},
            blank_policy=data.get("blanks", ""),
            design=data["design"],
            non_item_columns=not_items,
            item_columns=[name for name in inspection.unmatched_columns if name not in not_items],
        )
