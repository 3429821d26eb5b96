"""The editor's fields, to and from an ItemRecord."""

from dataclasses import replace
from typing import Any, override

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import NumberField
from btd_site.core.numerals import is_number, serialize_number
from itembank import records
from itembank.formats.keys import split_list
from itembank.forms.difficulty import DifficultyForm
from itembank.models.banks import KINDS, STATUSES, Bank
from itembank.records import CHOICE_LETTERS, MAX_TEXT_LENGTH, ItemRecord, Kind, Status
from itembank.services.items import DifficultyPolicy, compute_revision


class ItemTextField(forms.CharField):
    def __init__(self, label: Any, rows: int, help_text: Any = "") -> None:
        super().__init__(
            label=label, help_text=help_text, required=False, max_length=MAX_TEXT_LENGTH
        )
        # This widget has no maxlength, with which a browser would silently truncate pasted text.
        self.widget = forms.Textarea(attrs={"rows": rows, "dir": "auto"})

    @override
    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")


class ItemForm(DifficultyForm):
    revision = forms.CharField(widget=forms.HiddenInput, required=False)
    kind = forms.ChoiceField(label=_("Kind of answer"), choices=KINDS)
    text = ItemTextField(_("Question"), 5)
    passage = ItemTextField(_("Passage"), 6, _("Items that have the same passage share it."))
    whole_passage = forms.BooleanField(required=False)
    correct = forms.MultipleChoiceField(
        choices=[(letter, letter) for letter in CHOICE_LETTERS], required=False
    )
    answers = ItemTextField(
        _("Right answers"), 2, _("One to a line, if there are several. Capitals do not matter.")
    )
    notes = ItemTextField(
        _("Notes for the marker"), 3, _("What earns the mark. Pupils never see it.")
    )
    tolerance = NumberField(
        label=_("Give or take"), required=False, min_value=0, help_text=_("Empty means exact.")
    )
    truth = forms.ChoiceField(
        label=_("The statement is"),
        choices={"true": _("True"), "false": _("False")},
        widget=forms.RadioSelect,
        required=False,
    )
    code = forms.CharField(label=_("Id"), max_length=records.MAX_CODE_LENGTH, required=False)
    topic = forms.CharField(
        label=_("Topic"),
        max_length=records.MAX_TOPIC_LENGTH,
        required=False,
        widget=forms.TextInput(attrs={"list": "topics", "autocomplete": "off"}),
    )
    tags = forms.CharField(
        label=_("Tags"), max_length=2000, required=False, help_text=_("With commas between them.")
    )
    enemies = forms.CharField(
        label=_("Never in a test with"),
        max_length=MAX_TEXT_LENGTH,
        required=False,
        help_text=_("The ids of items that give this one away, with commas between them."),
    )
    status = forms.ChoiceField(
        label=_("Status"), choices=STATUSES, help_text=_("Tests pick only active items.")
    )
    guide = ItemTextField(
        _("Scoring guide"),
        4,
        _("A line for each score, beginning with 0: what earns it. Empty means right or wrong."),
    )
    holds = forms.TypedChoiceField(
        label=_("The wording changed. Does the difficulty still hold?"),
        choices={
            DifficultyPolicy.KEEP.value: _("Yes: this is a small mend"),
            DifficultyPolicy.KEEP_AS_GUESS.value: _(
                "Roughly: keep it as a guess, so results say “provisional”"
            ),
            DifficultyPolicy.CLEAR.value: _("No: clear it"),
        },
        coerce=DifficultyPolicy,
        empty_value=None,
        widget=forms.RadioSelect,
        required=False,
    )
    trial = forms.CharField(label=_("Try an answer"), required=False)

    def __init__(self, data: Any, stored: ItemRecord, bank: Bank) -> None:
        super().__init__(data, stored, bank)
        self.initial.update(_build_initial_data(stored))
        if not bank.model_type.is_polytomous:
            kinds = {kind: label for kind, label in KINDS.items() if kind != Kind.PARTS}
            self.fields["kind"].choices = kinds  # type: ignore[attr-defined]
        for letter in CHOICE_LETTERS:
            label = gettext("Choice {letter}").format(letter=letter)
            self.fields[f"choice_{letter}"] = ItemTextField(label, 1)

    def build_choice_rows(self) -> list[tuple[str, forms.BoundField, bool]]:
        """Return (letter, field, is_hidden) rows. One empty row follows the last choice."""
        fields = [self[f"choice_{letter}"] for letter in CHOICE_LETTERS]
        end = max([4, *(index + 2 for index, field in enumerate(fields) if field.value())])
        return [(CHOICE_LETTERS[index], field, index >= end) for index, field in enumerate(fields)]

    def build_draft_record(self) -> ItemRecord:
        """Return the item as far as its fields are valid, for the preview. Call is_valid first."""
        if not self.is_bound:
            return self.stored
        data, stored = self.cleaned_data, self.stored
        kind = Kind(data.get("kind", stored.kind))
        valid_letters = CHOICE_LETTERS if kind in (Kind.SINGLE, Kind.MULTIPLE) else ""
        letters = [letter for letter in valid_letters if data.get(f"choice_{letter}")]
        tolerance = data.get("tolerance") if self._is_edited("tolerance") else stored.tolerance
        is_rubric_edited = self._is_edited("guide")
        record = replace(
            stored,
            code=data.get("code", ""),
            kind=kind,
            text=self._get_text("text"),
            passage=self._get_text("passage"),
            choices=tuple(self._get_text(f"choice_{letter}") for letter in letters),
            answers=self._get_key(kind, letters),
            tolerance=tolerance if tolerance and kind in (Kind.NUMBER, stored.kind) else 0.0,
            topic=data.get("topic", ""),
            tags=self._get_list("tags"),
            enemies=self._get_list("enemies"),
            status=Status(data.get("status", stored.status)),
            rubric=_split_lines(data.get("guide", "")) if is_rubric_edited else stored.rubric,
        )
        return self.apply_parameters(record)

    def build_validated_record(self) -> ItemRecord:
        record, stored = self.build_draft_record(), self.stored
        if not record.text and (stored.text or not stored.code):
            raise InputError(gettext("Type the question."), "text", code="required")
        if record.kind in (Kind.SINGLE, Kind.MULTIPLE):
            if len(record.choices) < 2:
                message = gettext("Fill in at least two choices.")
                raise InputError(message, "correct", code="too_few_choices")
            if len(record.answers) < len(self.cleaned_data["correct"]):
                message = gettext("A choice that is ticked as right is empty.")
                raise InputError(message, "correct", code="empty_choice")
        if record.kind is Kind.NUMBER and record.has_differences(stored, ("kind", "answers")):
            _validate_numbers(record.answers)
        self.validate_parameters(record)
        return record

    def _get_text(self, name: str) -> str:
        return (self.cleaned_data if self._is_edited(name) else self.initial).get(name, "")

    def _is_edited(self, name: str) -> bool:
        """Compare normalized values, so that an unedited field keeps its exact stored text."""
        return self.cleaned_data.get(name) != self.fields[name].to_python(self.initial.get(name))

    def _get_list(self, name: str) -> tuple[str, ...]:
        if not self._is_edited(name):
            return getattr(self.stored, name)
        return tuple(dict.fromkeys(split_list(self.cleaned_data.get(name, ""), ",;")))

    def _get_key(self, kind: Kind, letters: list[str]) -> tuple[str, ...]:
        data = self.cleaned_data
        if kind in (Kind.SINGLE, Kind.MULTIPLE):  # relettered, since empty choices are dropped
            pairs = zip(letters, CHOICE_LETTERS, strict=False)
            return tuple(new for old, new in pairs if old in data.get("correct", ()))
        if kind is Kind.TRUE_FALSE:
            return (data["truth"],) if data.get("truth") else ()
        name = "notes" if kind is Kind.MARKED else "answers"
        if kind is self.stored.kind and not self._is_edited(name):
            return self.stored.answers
        text = data.get(name, "")
        return (text,) if text and kind is Kind.MARKED else _split_lines(text)


def _split_lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split("\n"))))


def _validate_numbers(answers: tuple[str, ...]) -> None:
    for answer in answers:
        if not is_number(answer):
            message = gettext(
                "“{answer}” is not a plain number. For a fraction or a unit, choose the kind "
                "“Open answer: text”."
            )
            raise InputError(message.format(answer=answer[:60]), "answers", code="invalid_number")


def _build_initial_data(record: ItemRecord) -> dict[str, Any]:
    key, choices = "\n".join(record.answers), zip(CHOICE_LETTERS, record.choices, strict=False)
    return {
        **record.get_values(("code", "text", "passage", "topic")),
        **{f"choice_{letter}": choice for letter, choice in choices},
        "revision": compute_revision(record),
        "kind": record.kind.value,
        "status": record.status.value,
        "whole_passage": True,
        "correct": record.answers if record.choices else (),
        "answers": key if record.kind in (Kind.TEXT, Kind.NUMBER, Kind.PARTS) else "",
        "notes": key if record.kind is Kind.MARKED else "",
        "truth": key if record.kind is Kind.TRUE_FALSE else "",
        "tolerance": serialize_number(record.tolerance) if record.tolerance else "",
        "tags": ", ".join(record.tags),
        "enemies": ", ".join(record.enemies),
        "guide": "\n".join(record.rubric),
    }
