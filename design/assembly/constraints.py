"""Constraint types. Each has a description, builds its bounds and suggests a relaxation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from design.assembly.bounds import BoundSet, CountBound
from design.assembly.candidates import CandidateItems, normalize_label
from itembank.irt.base import Integers


class Constraint(Protocol):
    """`str()` gives a clause, such as “at least 5 items on Algebra”."""

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]: ...

    def suggest_fix(self, candidates: CandidateItems, bound: CountBound, selected: Integers) -> str:
        """Return a sentence on how to relax `bound` so that it permits its `selected` members."""


Rules = Sequence[Constraint]


@dataclass(frozen=True)
class Quota:
    """A count, or a percentage of the length, of the items with a topic or a tag."""

    label: str
    minimum: float | None = None
    maximum: float | None = None
    is_percentage: bool = False
    is_tag: bool = False

    def __post_init__(self) -> None:
        bounds = [bound for bound in (self.minimum, self.maximum) if bound is not None]
        if not bounds:
            message = _("The quota for {label} needs a minimum, a maximum, or both.")
        elif min(bounds) < 0 or bounds != sorted(bounds):
            message = _("The minimum for {label} must be from 0 to its maximum; got {values}.")
        elif self.is_percentage and max(bounds) > 100:
            message = _("The percentage for {label} must be at most 100; got {values}.")
        elif not self.is_percentage and any(bound % 1 for bound in bounds):
            message = _("The count for {label} must be a whole number; got {values}.")
        else:
            return
        values = ", ".join(f"{bound:g}" for bound in dict.fromkeys(bounds))
        raise InputError(message.format(label=self.label, values=values), code="invalid_quota")

    def __str__(self) -> str:
        if self.minimum == self.maximum:
            amount = _("exactly {maximum:g}")
        elif self.maximum is None:
            amount = _("at least {minimum:g}")
        else:
            amount = _("{minimum:g} to {maximum:g}") if self.minimum else _("at most {maximum:g}")
        clause = _("{amount} tagged {label}") if self.is_tag else _("{amount} on {label}")
        amount = amount.format(minimum=self.minimum, maximum=self.maximum)
        return clause.format(amount=amount + "%" * self.is_percentage, label=self.label)

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]:
        by_label = candidates.by_tag if self.is_tag else candidates.by_topic
        if (members := by_label.get(normalize_label(self.label))) is None:
            if self.minimum:
                raise self._build_unknown_label_error(candidates)
            return []
        items_per_unit = length / 100 if self.is_percentage else 1
        low = round((self.minimum or 0) * items_per_unit, 6)
        high = length if self.maximum is None else round(self.maximum * items_per_unit, 6)
        minimum, maximum = math.ceil(low), math.floor(high)
        # A fractional count, such as a third of 50, may be rounded either way.
        if minimum > maximum and self.maximum is not None:
            minimum, maximum = maximum, minimum
        return [CountBound(members, minimum, math.inf if self.maximum is None else maximum)]

    def suggest_fix(self, candidates: CandidateItems, bound: CountBound, selected: Integers) -> str:
        item_count, minimum = len(selected), bound.minimum
        if item_count > bound.maximum:
            message = _("Allow {count} items for {label} in place of {maximum}.")
            return message.format(count=item_count, label=self.label, maximum=bound.maximum)
        if item_count < len(bound.members):
            return self.suggest_lower_minimum(bound, item_count)
        return _(
            "{label} needs {minimum} items and the bank has {count}. "
            "Add {missing}, or lower the quota to {count}."
        ).format(label=self.label, minimum=minimum, count=item_count, missing=minimum - item_count)

    def suggest_lower_minimum(self, bound: CountBound, item_count: int) -> str:
        message = _("Lower {label} from {minimum} items to {count}.")
        return message.format(label=self.label, minimum=bound.minimum, count=item_count)

    def _build_unknown_label_error(self, candidates: CandidateItems) -> InputError:
        if self.is_tag:
            message = _("No usable item has the tag “{label}”. The tags are: {known}.")
        else:
            message = _("No usable item has the topic “{label}”. The topics are: {known}.")
        labels = candidates.tags if self.is_tag else candidates.topics
        label_list = format_truncated_list(labels, 12) or _("none")
        return InputError(message.format(label=self.label, known=label_list), code="unknown_label")


@dataclass(frozen=True)
class Include:
    codes: tuple[str, ...]

    def __str__(self) -> str:
        return _("include {codes}").format(codes=format_truncated_list(self.codes))

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]:
        if unknown := [code for code in self.codes if code not in candidates.index_by_code]:
            message = _("Cannot include {codes}: only an active item with a difficulty can be.")
            codes = format_truncated_list(unknown)
            raise InputError(message.format(codes=codes), code="unusable_item")
        members = candidates.find_indices(self.codes)
        return [CountBound(members, minimum=len(members))]

    def suggest_fix(self, candidates: CandidateItems, bound: CountBound, selected: Integers) -> str:
        codes = candidates.format_codes(item for item in bound.members if item not in selected)
        return _("Do without {codes}.").format(codes=codes)


@dataclass(frozen=True)
class Exclude:
    codes: tuple[str, ...]
    source: str = ""  # the earlier booklet that contains them

    def __str__(self) -> str:
        if self.source:
            return _("no items from {source}").format(source=self.source)
        return _("leave out {codes}").format(codes=format_truncated_list(self.codes))

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]:
        return [CountBound(candidates.find_indices(self.codes), maximum=0)]

    def suggest_fix(self, candidates: CandidateItems, bound: CountBound, selected: Integers) -> str:
        if self.source:
            message = _("Allow {count} of the items from {source}, such as {codes}.")
        else:
            message = _("Stop leaving out {codes}.")
        codes = candidates.format_codes(selected)
        return message.format(count=len(selected), source=self.source, codes=codes)


@dataclass(frozen=True)
class MutualExclusion:
    """At most one of these items."""

    codes: tuple[str, ...]

    def __str__(self) -> str:
        return _("at most one of {codes}").format(codes=format_truncated_list(self.codes))

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]:
        return [CountBound(candidates.find_indices(self.codes), maximum=1)]

    def suggest_fix(self, candidates: CandidateItems, bound: CountBound, selected: Integers) -> str:
        return _("Let {codes} appear together.").format(codes=candidates.format_codes(selected))


@dataclass(frozen=True)
class AllOrNone:
    codes: tuple[str, ...]

    def __str__(self) -> str:
        return _("all or none of {codes}").format(codes=format_truncated_list(self.codes))

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]:
        members = candidates.find_indices(self.codes)
        if len(members) < len(set(self.codes)):  # some are not candidates, so exclude all
            return [CountBound(members, maximum=0)]
        return [CountBound(members, is_all_or_none=True)]

    def suggest_fix(self, candidates: CandidateItems, bound: CountBound, selected: Integers) -> str:
        rest = candidates.format_codes(item for item in bound.members if item not in selected)
        message = _("Let {codes} appear without {rest}.")
        return message.format(codes=candidates.format_codes(selected), rest=rest or _("the others"))


@dataclass(frozen=True)
class SeparateEnemies(MutualExclusion):
    """At most one item of each enemy pair in the bank."""

    codes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return _("items marked as enemies stay apart")

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]:
        return [CountBound(pair, maximum=1) for pair in candidates.enemies]


@dataclass(frozen=True)
class WholePassages(AllOrNone):
    """All or none of each passage's items, except for passages of the items in `codes`."""

    codes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return _("a passage comes with all its items")

    def build_bounds(self, candidates: CandidateItems, length: int) -> list[CountBound]:
        split_items = set(candidates.find_indices(self.codes).tolist())
        groups = filter(split_items.isdisjoint, candidates.passages)
        return [CountBound(group, is_all_or_none=True) for group in groups]


def allow_split(rules: Rules, codes: tuple[str, ...]) -> list[Constraint]:
    """Return `rules`, with the passages of the items in `codes` allowed to be split."""
    return [WholePassages(codes) if rule == WholePassages() else rule for rule in rules]


def build_bound_set(candidates: CandidateItems, rules: Rules, length: int) -> BoundSet:
    bounds = [bound for rule in rules for bound in rule.build_bounds(candidates, length)]
    return BoundSet(bounds, len(candidates), length)
