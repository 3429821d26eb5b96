"""Create and update a draft design, and assemble its tests."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import Any

from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import User
from design.assembly.constraints import SeparateEnemies
from design.assembly.single_form import AssemblyMethod
from design.assembly.specification import DesignSpecification
from design.forms import wizard
from design.forms.constraints import MAX_RULES, StoredRule, load_constraints
from design.forms.wizard import OptionsForm, PrecisionForm, TargetForm, TitleForm
from design.models import Booklet, Design
from design.models.booklets import MAX_TITLE_LENGTH
from design.planning.groups import Group, combine_targets
from design.planning.plans import MIN_LENGTH, Precision
from design.planning.target import Target
from design.services import assembly
from design.services.assembly import Proposal
from design.services.candidates import get_bank_candidates
from design.services.item_overrides import apply_overrides, find_pin_test_index, update_overrides
from design.services.selection import ItemSelection
from itembank.irt.scale import Scale
from itembank.models import Bank
from itembank.records import ItemRecord, Status
from itembank.services.item_pool import get_pool
from itembank.services.item_store import load_records
lazy from design.assembly.infeasibility import find_feasible_length  # imports scipy


def create_design(bank: Bank, user: User, target: Target | None = None, title: str = "") -> Design:
    design = build_design(bank, user, bank.scale, target, title)
    design.save()
    return design


def build_design(
    bank: Bank, author: User, scale: Scale, target: Target | None = None, title: str = ""
) -> Design:
    """Return an unsaved draft with default answers."""
    validate_bank_size(bank)
    answers = wizard.build_initial_answers(get_pool(bank), scale, target)
    answers["title"] = title or bank.name[:MAX_TITLE_LENGTH]
    if answers["by"] == "length" and (candidates := get_bank_candidates(bank).candidates).enemies:
        length = find_feasible_length(candidates, [SeparateEnemies()], int(answers["length"]))
        answers["length"] = str(max(length or 0, MIN_LENGTH))
    return Design(bank=bank, answers=answers, unit=scale.unit, origin=scale.origin, author=author)


def validate_bank_size(bank: Bank) -> None:
    if len(get_pool(bank)) < MIN_LENGTH:
        message = _(
            "A test needs at least {minimum} active items that have a difficulty. "
            "Add items to this bank, or give its items difficulties."
        )
        raise InputError(message.format(minimum=MIN_LENGTH), code="too_few_items")


def save_answers(design: Design, answers: Mapping[str, Any]) -> None:
    design.answers |= answers
    design.save(update_fields=["answers", "updated"])


def get_rules(design: Design) -> list[StoredRule]:
    return list(design.answers.get("rules", []))


def add_rule(design: Design, rule: StoredRule) -> None:
    rules = get_rules(design)
    if len(rules) >= MAX_RULES:
        message = _("A design takes at most {maximum} rules.")
        raise InputError(message.format(maximum=MAX_RULES), code="too_many_rules")
    if rule not in rules:
        save_answers(design, {"rules": [*rules, rule]})


def hash_rule(rule: StoredRule) -> str:
    """Return a key for `rule`. Unlike an index, it stays valid if a removal is repeated."""
    return sha256(json.dumps(rule, sort_keys=True).encode()).hexdigest()[:16]


def remove_rule(design: Design, key: str) -> None:
    save_answers(design, {"rules": [rule for rule in get_rules(design) if hash_rule(rule) != key]})


def load_trial_items(design: Design) -> list[ItemRecord]:
    if not (item_ids := design.answers.get("trials")):
        return []
    items = list(load_records(design.bank.items.filter(pk__in=item_ids).order_by("pk")))
    if retired := sorted(item.code for item in items if item.status is Status.RETIRED):
        message = _("Cannot try out {codes}: the bank has no such item, or it is retired.")
        codes = format_truncated_list(retired)
        raise InputError(message.format(codes=codes), "trials", code="unusable_item")
    return items


class Draft:
    """Parses a design's answers once, on first use. Create it after the answers are saved.

    The properties raise InputError if an answer that they depend on is invalid.
    """

    def __init__(self, design: Design, specification: DesignSpecification | None = None) -> None:
        """Given a `specification`, assembly does not parse the answers."""
        self.design = design
        if specification:
            self.specification = specification

    @cached_property
    def precision_form(self) -> PrecisionForm:
        design = self.design
        return PrecisionForm(design.answers, design.scale, get_pool(design.bank).model)

    @cached_property
    def options_form(self) -> OptionsForm:
        return OptionsForm(self.design.answers, self.design.scale, self.design.bank.model_type)

    @cached_property
    def groups(self) -> list[Group]:
        """The groups that get a test of their own."""
        groups = parse_groups(self.design)
        if len(groups) > 1 and self.precision_form.get_required("strategy") == "one":
            return [Group(combine_targets([group.target for group in groups]))]
        return groups

    @cached_property
    def is_fixed(self) -> bool:
        return not any(self.precision.build_plan(group.target).rule for group in self.groups)

    @cached_property
    def precision(self) -> Precision:
        return self.precision_form.build_precision()

    @cached_property
    def specification(self) -> DesignSpecification:
        """Without item overrides. Answers to fields that the page hides are ignored."""
        design, form = self.design, self.options_form
        objective = form.get_required("objective") if self.is_fixed else "match"
        if len(self.groups) > 1:
            form_count, overlap = 1, self.precision_form.get_optional("link_item_count")
        else:
            form_count = 1 if (requested := form.get_optional("form_count")) is None else requested
            overlap = form.get_optional("overlap") if form_count > 1 else 0
        pass_mark = form.get_required("pass_mark") if objective == "pass" else None
        return DesignSpecification(
            self.groups,
            self.precision,
            design.scale,
            tuple(load_constraints(design.bank, get_rules(design))),
            AssemblyMethod.MATCH if objective == "match" else AssemblyMethod.OPTIMAL,
            None if pass_mark is None else design.scale.from_position(pass_mark),
            form.get_optional("mix_topics"),
            form.get_optional("whole_passages"),
            form_count,
            overlap or 0,
            load_trial_items(design),
        )

    @cached_property
    def basis(self) -> str:
        """A hash of the tests that `specification` yields. It is stored with the selection."""
        proposals = assembly.build_proposals(self.design.bank, self.specification)
        basis = [proposal.item_ids for proposal in proposals], self.specification.whole_passages
        return sha256(repr(basis).encode()).hexdigest()

    def build_proposals(self) -> list[Proposal]:
        """Return the stored selection's tests if it still applies, otherwise a new assembly."""
        design = self.design
        specification = apply_overrides(design, self.specification)
        if (selection := ItemSelection.from_design(design)) and selection.basis == self.basis:
            items = design.bank.items.filter(pk__in=set[int]().union(*selection.item_ids))
            codes = dict(items.values_list("pk", "code"))
            # A deleted item gets a placeholder that is no valid code, and is therefore replaced.
            previous = (tuple(codes.get(pk, f"\0{pk}") for pk in ids) for ids in selection.item_ids)
            specification = replace(specification, previous=tuple(previous))
        return assembly.build_proposals(design.bank, specification)

    def override_items(
        self, displayed_index: int, pin: int | None, exclude: int | None, free: int | None
    ) -> None:
        """Pin, exclude or free items of the test at `displayed_index`; retain the others."""
        design = self.design
        selection, test_index = ItemSelection.from_design(design), None
        with suppress(InputError):  # no feasible test at present; this action may restore one
            proposals = self.build_proposals()
            item_ids = [proposal.item_ids for proposal in proposals]
            if selection is None or selection.basis != self.basis:
                selection = ItemSelection.from_item_ids(self.basis, item_ids)
            selection.update_slots(item_ids)
            if pin and len(proposals) > 1:
                test_index = find_pin_test_index(exclude or pin, proposals, displayed_index)
        update_overrides(design, pin, exclude, free, test_index)
        if selection:
            selection.previous_ids = selection.item_ids
            if free:
                usable_ids = get_bank_candidates(design.bank).ids.tolist()
                selection.undo_replacements(design.pinned, design.excluded, usable_ids)
            selection.write_to_design(design)
            with suppress(InputError):  # the page reports it; the selection is kept for the undo
                if selection.basis == self.basis:
                    item_ids = [proposal.item_ids for proposal in self.build_proposals()]
                    selection.update_slots(item_ids, pin, exclude)
                    selection.write_to_design(design)
        design.save(update_fields=["pinned", "excluded", "answers", "updated"])


def parse_groups(design: Design) -> list[Group]:
    return TargetForm(design.answers, design.scale).build_groups()


def build_proposals(design: Design) -> list[Proposal]:
    return Draft(design).build_proposals()


def compute_fingerprint(proposals: list[Proposal]) -> str:
    """Queued jobs store this hash, so its input must not depend on Python field names."""
    parts = []
    for proposal in proposals:
        rule = proposal.plan.rule
        rule_text = rule and f"StoppingRule(items={rule.item_count}, crosses={rule.cross_count})"
        parts.append(f"({proposal.item_ids}, {proposal.trials}, {rule_text})")
    return sha256(f"[{', '.join(parts)}]".encode()).hexdigest()


def issue_design(design: Design, reviewed_fingerprint: str | None, author: User) -> list[Booklet]:
    """Issue the tests if they match `reviewed_fingerprint`. None skips that check."""
    form, proposals = TitleForm({"title": design.answers.get("title")}), build_proposals(design)
    if not form.is_valid():
        raise InputError(_("Give the booklet a title."), code="title_required")
    if reviewed_fingerprint not in (None, compute_fingerprint(proposals)):
        message = _("The bank or the draft has changed. Check the items, then issue.")
        raise InputError(message, code="draft_changed")
    title = form.cleaned_data["title"]
    return assembly.issue_proposals(author, design.bank, title, proposals, design)
