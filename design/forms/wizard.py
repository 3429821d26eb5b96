"""The wizard's answers, and the target and plan that they describe."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, override

import numpy as np
from django import forms
from django.forms import BooleanField
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import NumberField, OptionsField, WholeNumberField
from design.assembly.inputs import build_precision, build_target, prefix_errors, validate_groups
from design.models.booklets import MAX_TITLE_LENGTH
from design.planning.groups import MAX_GROUPS, Group
from design.planning.plans import MAX_LENGTH, MIN_LENGTH, Precision, compute_default_segment
from design.planning.target import Shape, Target
from itembank.irt.base import ModelType, ResponseModel
from itembank.irt.scale import Scale
from itembank.services.item_pool import ItemPool

MARKERS = ("easy", "just_right", "hard")
GROUP_KEYS = [(f"name{n}", f"mean{n}", f"sd{n}") for n in range(1, MAX_GROUPS + 1)]
# The keys of `Design.answers` and of the HTML form. Stored drafts depend on them.
_FIELD_NAME_KEYS = (
    *(*MARKERS, "lowest", "highest", "mean", "sd", "shape", *chain.from_iterable(GROUP_KEYS)),
    *("sem", "length", "segment", "strategy"),
    *("pass_mark", "overlap", "mix_topics", "whole_passages"),
)
ANSWER_KEYS = {key: key for key in _FIELD_NAME_KEYS} | {  # by form field name
    "audience": "who",
    "input_method": "way",
    "marker_pair": "pair",
    "tail_proportion": "tail_share",
    "test_type": "use",
    "criterion": "by",
    "link_item_count": "links",
    "objective": "aim",
    "form_count": "forms",
}
DEFAULT_ANSWERS = {
    "strategy": "each",
    "aim": "match",
    "forms": "1",
    "mix_topics": True,
    "whole_passages": True,
}
MAX_WORKSHEET_ITEMS = 40  # a bank this small is for one class: its default target spans it
DEFAULT_SEM = 0.5  # logits
DEFAULT_NONUNIFORM_LENGTH = 10
DEFAULT_SEGMENT_PROPORTION = 0.4  # of a self-tailored booklet


class AnswersForm(forms.Form):
    """Only the fields read through `get_optional` or `get_required` have to be valid."""

    def __init__(self, answers: Mapping[str, Any], scale: Scale) -> None:
        super().__init__({**DEFAULT_ANSWERS, **answers}, use_required_attribute=False)
        self.scale = scale

    @override
    def add_prefix(self, field_name: str) -> str:
        return ANSWER_KEYS[field_name]

    @override
    def add_initial_prefix(self, field_name: str) -> str:
        return f"initial-{field_name}"  # Django also passes HTML ids, which have no answer key

    @property
    def answer_keys(self) -> set[str]:
        return set(map(self.add_prefix, self.fields))

    def get_optional(self, name: str) -> Any:
        if name in self.errors:
            error = self.errors[name].as_data()[0]
            message = f"{self[name].label}: {error.messages[0]}"
            raise InputError(message, self.add_prefix(name), code=error.code or "invalid")
        return self.cleaned_data[name]

    def get_required(self, name: str) -> Any:
        if (value := self.get_optional(name)) is None:
            message = gettext("Fill in “{field}”.").format(field=self[name].label)
            raise InputError(message, self.add_prefix(name), code="required")
        return value


class TargetForm(AnswersForm):
    audience = OptionsField(
        _("Who will take it?"),
        {
            "group": (_("A class"), ""),
            "person": (_("One pupil"), ""),
            "several": (_("Several groups"), ""),
        },
    )
    input_method = OptionsField(
        _("How would you like to describe them?"),
        {
            "items": (_("By questions"), _("Point at what they can and cannot do.")),
            "bounds": (_("By range"), _("The lowest and highest likely measure.")),
            "moments": (_("By mean and spread"), _("If you have measured them before.")),
        },
    )
    marker_pair = forms.ChoiceField(
        label=_("Which two questions will you pick?"),
        choices={
            "easy hard": _("An easy one and a hard one"),
            "easy just_right": _("An easy one and one that is just right"),
            "just_right hard": _("One that is just right and a hard one"),
        },
    )
    # The marker items' difficulties, in logits. The page renders them as sliders.
    easy = NumberField(required=False)
    just_right = NumberField(required=False)
    hard = NumberField(required=False)
    tail_proportion = forms.TypedChoiceField(
        label=_("How many is “a few”?"),
        choices={"": _("I am not sure (the paper's rule)"), "0.05": "5%", "0.1": "10%"},
        coerce=float,
        empty_value=None,
        required=False,
    )
    lowest = NumberField(label=_("Lowest plausible measure"), required=False)
    highest = NumberField(label=_("Highest plausible measure"), required=False)
    mean = NumberField(label=_("Mean (M)"), required=False)
    sd = NumberField(label=_("Spread (S)"), required=False)
    shape = OptionsField(
        _("Where do you expect them within that range?"),
        {
            Shape.INTERVAL: (
                _("Anywhere (interval)"),
                _("The safe choice: the test is precise right out to both ends."),
            ),
            Shape.NORMAL: (
                _("Mostly near the middle (normal)"),
                _("A fixed test gets shorter, and less precise at the ends."),
            ),
        },
    )

    def __init__(self, answers: Mapping[str, Any], scale: Scale) -> None:
        super().__init__(answers, scale)
        for number, (name, mean, sd) in enumerate(GROUP_KEYS, 1):
            label = gettext("Group {number}").format(number=number)
            self.fields |= {
                name: forms.CharField(label=label, max_length=40, required=False),
                mean: NumberField(label=_("Mean (M)"), required=False),
                sd: NumberField(label=_("Spread (S)"), required=False),
            }

    @property
    def group_rows(self) -> list[list[forms.BoundField]]:
        return [[self[key] for key in row] for row in GROUP_KEYS]

    def build_groups(self) -> list[Group]:
        if self.get_required("audience") != "several":
            return [Group(self._build_target())]
        shape, groups = Shape(self.get_required("shape")), []
        for name, mean, sd in self.group_rows:
            if any(str(field.data or "").strip() for field in (name, mean, sd)):
                group_name = self.get_optional(name.name) or str(name.label)
                with prefix_errors(group_name):
                    moments = self.get_required(mean.name), self.get_required(sd.name)
                    groups.append(Group(build_target(self.scale, *moments, shape), group_name))
        validate_groups(groups)
        return sorted(groups, key=lambda group: group.target.mean)

    def _build_target(self) -> Target:
        shape, input_method = Shape(self.get_required("shape")), self.get_required("input_method")
        if input_method == "moments":
            mean, sd = map(self.get_required, ("mean", "sd"))
            return build_target(self.scale, mean, sd, shape)
        if input_method == "bounds":
            bounds = map(self.get_required, ("lowest", "highest"))
            lowest, highest = (self.scale.from_position(bound) for bound in bounds)
            return Target.from_bounds(lowest, highest, shape, self.scale)
        pair = self.get_required("marker_pair").split()
        easy, middle, hard = (self.get_required(name) if name in pair else None for name in MARKERS)
        tail_proportion = self.get_optional("tail_proportion")
        return Target.from_items(easy, middle, hard, shape, tail_proportion, self.scale)


class PrecisionForm(AnswersForm):
    test_type = OptionsField(
        _("What kind of test?"),
        {
            "tailored": (
                _("Self-tailored booklet"),
                _("Each pupil works only the stretch of items that suits them."),
            ),
            "fixed": (_("Fixed test"), _("Everyone works every item.")),
        },
    )
    criterion = OptionsField(
        _("What do you want to decide?"),
        {
            "sem": (_("How precise it is"), _("We find the fewest items that will do.")),
            "length": (_("How long it is"), _("We make it as precise as it can be.")),
        },
    )
    sem = NumberField(label=_("Error of a measure (SEM)"), required=False)
    length = WholeNumberField(label=_("Items in the test"), required=False)
    segment = WholeNumberField(
        label=_("Items that each pupil works"),
        help_text=_("Leave it empty and we choose. Fewer items need a thicker booklet."),
        required=False,
    )
    strategy = OptionsField(
        _("One test, or several?"),
        {
            "each": (_("A test for each group"), _("Shorter. The measures are still comparable.")),
            "one": (_("One test for all"), _("Only one booklet to print and hand out.")),
        },
    )
    link_item_count = WholeNumberField(
        label=_("Items that each test shares with the next, at least"),
        help_text=_("For a linked series. Shared items let you check the scale across the groups."),
        required=False,
    )

    def __init__(self, answers: Mapping[str, Any], scale: Scale, model: ResponseModel) -> None:
        """`model` holds the bank's items. Self-tailoring requires a uniform design."""
        overrides = {} if model.supports_uniform_design else {"use": "fixed"}
        super().__init__({**answers, **overrides}, scale)
        self.model = model

    def build_precision(self) -> Precision:
        sem = self.get_required("sem") if self.get_required("criterion") == "sem" else None
        length = self.get_required("length") if sem is None else None
        precision = build_precision(self.scale, sem, length)
        segment, is_tailored = None, self.get_required("test_type") == "tailored"
        if is_tailored and (segment := self.get_optional("segment")) is None:
            segment = _choose_segment(precision)
        return replace(precision, segment=segment, bank=self.model)


def _choose_segment(precision: Precision) -> int:
    if precision.sem is not None:
        return compute_default_segment(precision.sem)
    length = min(precision.length or 0, MAX_LENGTH)
    return max(round(length * DEFAULT_SEGMENT_PROPORTION), MIN_LENGTH)


class OptionsForm(AnswersForm):
    objective = OptionsField(
        _("How should the items be picked?"),
        {
            "match": (_("Evenly spaced"), _("The paper's uniform test.")),
            "optimal": (_("Optimal"), _("The most precision from the fewest items.")),
            "pass": (_("For a pass mark"), _("Most precise where pass and fail are decided.")),
        },
    )
    pass_mark = NumberField(label=_("Pass mark"), required=False)
    form_count = WholeNumberField(label=_("Parallel forms"), required=False)
    overlap = WholeNumberField(label=_("Items in common"), required=False)
    mix_topics = BooleanField(label=_("Mix the topics along the booklet"), required=False)
    whole_passages = BooleanField(label=_("Take a passage with all its items"), required=False)

    def __init__(self, answers: Mapping[str, Any], scale: Scale, model_type: ModelType) -> None:
        super().__init__(answers, scale)
        if not model_type.supports_uniform_design:  # remove "match"
            self.fields["objective"].choices = self.fields["objective"].choices[1:]  # type: ignore[attr-defined]


class TitleForm(forms.Form):
    title = forms.CharField(label=_("Title on the cover"), max_length=MAX_TITLE_LENGTH)


def build_initial_answers(
    pool: ItemPool, scale: Scale, target: Target | None = None
) -> dict[str, Any]:
    """Return valid default answers for `target`, or else for the middle of `pool`."""
    tail = 0.1 if len(pool) <= MAX_WORKSHEET_ITEMS else 0.25
    quantiles = np.quantile(pool.difficulties, [tail, 0.5, 1 - tail], method="nearest").tolist()
    if pool.model.is_polytomous:  # the items' locations span less than the abilities they measure
        target = target or Target(round(quantiles[1], 1), 1.0, Shape.INTERVAL)
    is_worksheet = target is None and len(pool) <= MAX_WORKSHEET_ITEMS  # it uses every item
    initial_target = target or Target.from_bounds(quantiles[0], quantiles[2], Shape.INTERVAL, scale)
    answers = {
        "who": "group",
        "way": "moments" if target else "items",
        "pair": "easy hard",
        **dict(zip(MARKERS, quantiles, strict=True)),
        "lowest": scale.format_position(initial_target.lowest),
        "highest": scale.format_position(initial_target.highest),
        "mean": scale.format_position(initial_target.mean),
        "sd": scale.format_distance(initial_target.sd),
        "shape": initial_target.shape,
        "use": "tailored",
        "by": "sem",
        "sem": scale.format_distance(DEFAULT_SEM),
        "length": str(max(min(len(pool), 40), MIN_LENGTH)),
    }
    if not pool.model.supports_uniform_design:
        length = max(min(len(pool), DEFAULT_NONUNIFORM_LENGTH), MIN_LENGTH)
        return answers | {"by": "length", "length": str(length), "aim": "optimal"}
    form = PrecisionForm(answers, scale, pool.model)
    if is_worksheet or form.build_precision().build_plan(initial_target).length > len(pool):
        answers |= {"by": "length", "use": "fixed"}
    return answers
