"""The matching step's further options: rules, the method, parallel forms and trial items."""

from functools import cached_property

from django import forms
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import capture_form_errors
from btd_site.core.permissions import Request
from design.assembly.trials import MAX_TRIAL_ITEMS
from design.forms.constraints import ItemCodesField, RuleForm, load_constraints
from design.forms.wizard import OptionsForm
from design.models import Design
from design.services import drafts
from design.services.candidates import get_bank_candidates
from design.views.wizard import read_raw_answers
from itembank.records import Status

CHECKBOX_KEYS = {"mix_topics", "whole_passages"}  # answer keys


class OptionsPanel:
    """The state of the options panel, which is collapsed until it is submitted."""

    def __init__(self, design: Design) -> None:
        self.design, self.candidates = design, get_bank_candidates(design.bank).candidates
        self.is_submitted = self.has_errors = False

    def handle_post(self, request: Request) -> None:
        """Save the options, whichever button was pressed, and add any rule that was typed."""
        posted = request.POST
        self.is_submitted = "do" in posted or "drop" in posted
        if not self.is_submitted:
            return
        self._save_options(request)
        if "drop" in posted:
            drafts.remove_rule(self.design, posted["drop"])
        has_input = any(map(posted.get, ("least", "most", "items")))
        if has_input or posted.get("do") == "add" or posted.get("kind") == "booklet":
            self._add_rule(RuleForm(self.design.bank, self.candidates, posted))

    def _add_rule(self, form: RuleForm) -> None:
        with capture_form_errors(form):
            drafts.add_rule(self.design, form.build_rule())
            return
        self.rule_form, self.has_errors = form, True

    def _save_options(self, request: Request) -> None:
        keys = OptionsForm({}, self.design.scale, self.design.bank.model_type).answer_keys
        answers = read_raw_answers(request, keys - CHECKBOX_KEYS)
        displayed_keys = request.POST.getlist("offered")
        answers |= {name: name in request.POST for name in CHECKBOX_KEYS if name in displayed_keys}
        form = self._build_trials_form(request.POST.get("trials", ""))
        if form.is_valid():
            answers["trials"] = form.cleaned_data["trials"]
        else:
            self.trials_form, self.has_errors = form, True
        drafts.save_answers(self.design, answers)

    @cached_property
    def rule_form(self) -> RuleForm:
        return RuleForm(self.design.bank, self.candidates)

    @cached_property
    def draft(self) -> drafts.Draft:
        """Read it only after `handle_post`."""
        return drafts.Draft(self.design)

    @cached_property
    def trials_form(self) -> forms.Form:
        items = self.design.bank.items.filter(pk__in=self.design.answers.get("trials", []))
        codes = items.order_by("pk").values_list("code", flat=True)
        return self._build_trials_form(", ".join(codes))

    @cached_property
    def rules(self) -> list[tuple[str, str]]:
        rules = drafts.get_rules(self.design)
        clauses = map(str, load_constraints(self.design.bank, rules))
        return list(zip(map(drafts.hash_rule, rules), clauses, strict=True))

    @cached_property
    def applicable_options(self) -> dict[str, bool]:
        """Whether each option applies to this draft and bank, by answer key."""
        try:
            groups, is_fixed = self.draft.groups, self.draft.is_fixed
        except InputError:  # an earlier step has an invalid answer
            return {}
        return {
            "aim": is_fixed,
            "forms": len(groups) == 1,
            "mix_topics": not is_fixed and len(self.candidates.topics) > 1,
            "whole_passages": bool(self.candidates.passages),
        }

    def _build_trials_form(self, raw_codes: str) -> forms.Form:
        bank = self.design.bank
        uncalibrated = bank.items.filter(status=Status.ACTIVE, parameters=None).order_by("pk")
        codes = list(uncalibrated.values_list("code", flat=True)[:MAX_TRIAL_ITEMS])
        form = forms.Form({"trials": raw_codes})
        hint = _("Without a difficulty so far: {codes}").format(codes=", ".join(codes))
        form.fields["trials"] = ItemCodesField(
            bank, label=_("Ids of new items to try out"), help_text=hint if codes else ""
        )
        return form
