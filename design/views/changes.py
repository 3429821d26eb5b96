"""The differences between a draft's tests and those that the user last reviewed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from btd_site.core.i18n import format_truncated_list
from design.models import Design
from design.services.assembly import Proposal
from design.services.selection import ItemSelection


@dataclass(frozen=True)
class SelectionChanges:
    added_ids: set[int] = field(default_factory=set)  # in the test shown
    notice: str = ""  # empty if only the item named in the last action was replaced


def describe_changes(
    design: Design, proposals: Sequence[Proposal], test_index: int
) -> SelectionChanges:
    selection = ItemSelection.from_design(design)
    current = [proposal.item_ids for proposal in proposals]
    if selection is None or len(selection.slots) != len(current):
        return SelectionChanges()
    is_override = selection.matches_items(current)
    reviewed = selection.previous_ids if is_override else selection.item_ids
    differences = [
        (set(new) - set(old), set(old) - set(new))
        for old, new in zip(reviewed, current, strict=True)
    ]
    added_ids = differences[test_index][0]
    if is_override and all(len(ids) <= 1 for pair in differences for ids in pair):
        return SelectionChanges(added_ids)

    def format_codes(ids: set[int]) -> str:
        items = design.bank.items.filter(pk__in=ids).order_by("pk")
        return format_truncated_list(items.values_list("code", flat=True)) or _("none")

    sentences = [
        _("To keep to the rules, more than one item had to change.")
        if is_override
        else _("The draft or the bank has changed, and so have the items.")
    ]
    for proposal, (added, removed) in zip(proposals, differences, strict=True):
        if added or removed:
            sentence = _("New: {added}. Taken out: {removed}.").format(
                added=format_codes(added), removed=format_codes(removed)
            )
            sentences.append(f"{proposal.name} – {sentence}" if proposal.name else sentence)
    return SelectionChanges(added_ids, " ".join(sentences))
