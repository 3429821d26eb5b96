"""A draft's stored constraints. They refer to items by primary key, so renaming is safe."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, override

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from btd_site.core.exceptions import InputError
from btd_site.core.forms.base import NumberField
from btd_site.core.i18n import format_truncated_list
from design.assembly import constraints
from design.assembly.candidates import CandidateItems
from design.assembly.constraints import Constraint, Exclude, Include, Quota
from design.models import Booklet
from itembank.models import Bank

MAX_RULES = 60
MAX_LIST_LENGTH = 5000  # characters
MAX_CHOICES = 500
ITEM_CONSTRAINT_TYPES: dict[str, Callable[[tuple[str, ...]], Constraint]] = {
    "include": Include,
    "exclude": Exclude,
    "apart": constraints.MutualExclusion,
    "together": constraints.AllOrNone,
}
QUOTA_KEYS = ("label", "least", "most", "percent", "tag")  # stored; in the order of Quota's fields

StoredRule = dict[str, Any]


class ItemCodesField(forms.CharField):
    """Item codes separated by commas or whitespace. Cleans to their primary keys."""

    def __init__(self, bank: Bank, **options: Any) -> None:
        super().__init__(required=False, max_length=MAX_LIST_LENGTH, **options)
        self.bank = bank

    @override
    def clean(self, value: Any) -> list[int]:
        raw_value = super().clean(value)
        parts = [part.strip() for part in re.split(r"[,;\t\n]", raw_value) if part.strip()]
        tokens = [token for part in parts for token in part.split()]
        items = self.bank.items.filter(code__in={raw_value, *parts, *tokens})
        ids = dict(items.values_list("code", "pk"))
        if raw_value in ids:
            return [ids[raw_value]]
        codes = [code for part in parts for code in ([part] if part in ids else part.split())]
        if unknown := [code for code in codes if code not in ids]:
            message = gettext("The bank has no item with the id {codes}.")
            message = message.format(codes=format_truncated_list(unknown))
            raise forms.ValidationError(message, "unknown_item")
        return list(dict.fromkeys(ids[code] for code in codes))


class BookletField(forms.ModelChoiceField):  # type: ignore[type-arg]
    @override
    def label_from_instance(self, booklet: Booklet) -> str:
        return booklet.title_and_code


class RuleForm(forms.Form):
    kind = forms.ChoiceField(label=_("Kind of rule"))
    topic = forms.ChoiceField(label=_("Topic"), required=False)
    tag = forms.ChoiceField(label=_("Tag"), required=False)
    least = NumberField(label=_("At least"), required=False, max_value=10_000)
    most = NumberField(label=_("At most"), required=False, max_value=10_000)
    counted = forms.ChoiceField(
        label=_("Counted in"), choices={"": _("items"), "percent": _("per cent")}, required=False
    )

    def __init__(
        self, bank: Bank, candidates: CandidateItems, data: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(data, use_required_attribute=False)
        booklets = bank.booklets.exclude_pools()
        self.fields["items"] = ItemCodesField(
            bank, label=_("Ids of the items"), help_text=_("With commas or spaces between them.")
        )
        self.fields["booklet"] = BookletField(
            booklets, label=_("Booklet"), required=False, empty_label=None
        )
        kinds = {
            "topic": candidates.topics and _("So many items on a topic"),
            "tag": candidates.tags and _("So many items with a tag"),
            "include": _("These items must be in it"),
            "exclude": _("These items must not be in it"),
            "apart": _("These items must not meet"),
            "together": _("These items come together or not at all"),
            "booklet": booklets.exists() and _("No items from an earlier booklet"),
        }
        self._set_choices("kind", ((kind, label) for kind, label in kinds.items() if label))
        for name, labels in (("topic", candidates.topics), ("tag", candidates.tags)):
            self._set_choices(name, ((label, label) for label in labels[:MAX_CHOICES]))

    def _set_choices(self, name: str, choices: Iterable[tuple[str, Any]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = list(choices)

    def build_rule(self) -> StoredRule:
        """Return the rule to store, validating only the fields that its kind uses."""
        self.is_valid()
        kind = self._get_value("kind")
        if kind in ("topic", "tag", "booklet"):
            if not (choice := self._get_value(kind)):
                raise InputError(gettext("Pick one from the list."), kind, code="required")
            if kind == "booklet":
                return build_booklet_exclusion(choice)
            minimum, maximum, unit = map(self._get_value, ("least", "most", "counted"))
            return serialize_quota(Quota(choice, minimum, maximum, bool(unit), kind == "tag"))
        ids = self._get_value("items")
        if not ids or (len(ids) < 2 and kind in ("apart", "together")):
            message = gettext("Type the id of each item that the rule is about.")
            raise InputError(message, "items", code="too_few_rule_items")
        return {"kind": kind, "items": ids}

    def _get_value(self, name: str) -> Any:
        if name in self.errors:
            error = self.errors.pop(name).as_data()[0]
            raise InputError(error.messages[0], name, code=error.code or "invalid")
        return self.cleaned_data[name]


def serialize_quota(quota: Quota) -> StoredRule:
    values = (quota.label, quota.minimum, quota.maximum, quota.is_percentage, quota.is_tag)
    return {"kind": "quota", "quota": dict(zip(QUOTA_KEYS, values, strict=True))}


def build_booklet_exclusion(booklet: Booklet) -> StoredRule:
    entry_sets = (booklet.entries, booklet.trial_entries)
    ids = [pk for rows in entry_sets for pk in rows.values_list("version__item", flat=True)]
    return {"kind": "exclude", "items": ids, "source": booklet.title_and_code}


def load_constraints(bank: Bank, rules: Sequence[StoredRule]) -> list[Constraint]:
    ids = {pk for rule in rules for pk in rule.get("items", ())}
    code_by_id = dict(bank.items.filter(pk__in=ids).values_list("pk", "code"))

    def build_constraint(rule: StoredRule) -> Constraint:
        if rule["kind"] == "quota":
            return Quota(*(rule["quota"][key] for key in QUOTA_KEYS))
        codes = tuple(code_by_id[pk] for pk in rule["items"] if pk in code_by_id)
        if "source" in rule:
            return Exclude(codes, rule["source"])
        return ITEM_CONSTRAINT_TYPES[rule["kind"]](codes)

    return [build_constraint(rule) for rule in rules]
