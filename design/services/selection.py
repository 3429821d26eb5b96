"""A draft's items after the last override, and the history needed to undo each replacement."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from design.models import Design

ItemIds = list[list[int]]  # one list per test


class SlotEntry(NamedTuple):
    """An item, and the ids pinned and excluded by the action that selected it; a JSON array."""

    item_id: int
    pin: int | None = None
    exclude: int | None = None


Slot = list[SlotEntry]  # successive occupants, oldest first; the last is the current item


@dataclass
class ItemSelection:
    """Stored as JSON in `Design.answers["selection"]`."""

    basis: str  # fingerprint of the assembly without overrides; the selection applies only to it
    slots: list[list[Slot]]  # one list per test
    previous_ids: ItemIds  # before the last action

    @classmethod
    def from_item_ids(cls, basis: str, item_ids: ItemIds) -> Self:
        return cls(basis, [[[SlotEntry(pk)] for pk in ids] for ids in item_ids], item_ids)

    @classmethod
    def from_design(cls, design: Design) -> Self | None:
        if (stored := design.answers.get("selection")) is None:
            return None
        slots = [[list(map(SlotEntry._make, slot)) for slot in test] for test in stored["slots"]]
        return cls(stored["basis"], slots, stored["previous_ids"])

    def write_to_design(self, design: Design) -> None:
        """Write to `design.answers`. The caller saves `design`."""
        design.answers["selection"] = {
            "basis": self.basis,
            "slots": [[list(map(list, slot)) for slot in test] for test in self.slots],
            "previous_ids": self.previous_ids,
        }

    @property
    def item_ids(self) -> ItemIds:
        return [[slot[-1].item_id for slot in test] for test in self.slots]

    def matches_items(self, item_ids: ItemIds) -> bool:
        return list(map(set, item_ids)) == list(map(set, self.item_ids))

    def update_slots(
        self, item_ids: ItemIds, pin: int | None = None, exclude: int | None = None
    ) -> None:
        """Record `item_ids`. A replacement can be undone only if `pin` or `exclude` caused it."""
        for test, ids in zip(self.slots, item_ids, strict=True):
            by_id = {slot[-1].item_id: slot for slot in test}
            vacated = [slot for pk, slot in by_id.items() if pk not in ids]
            vacated.sort(key=lambda slot: slot[-1].item_id != exclude)
            for pk in sorted((pk for pk in ids if pk not in by_id), key=lambda pk: pk != pin):
                slot = by_id[pk] = vacated.pop(0) if vacated else []
                if slot and not (pin or exclude):
                    slot[-1] = slot[-1]._replace(item_id=pk)
                else:
                    slot.append(SlotEntry(pk, pin, exclude))
            test[:] = [by_id[pk] for pk in ids]

    def undo_replacements(
        self, pinned: Collection[int], excluded: Collection[int], usable: Sequence[int]
    ) -> None:
        """Restore each slot's oldest item whose replacement no pin or exclusion still requires."""
        unused = set(usable).difference(excluded, *self.item_ids)
        for test in self.slots:
            available = unused.copy()
            for slot in test:
                if slot[-1].item_id in pinned:
                    continue
                for index, successor in enumerate(slot[1:]):
                    required = successor.pin in pinned or successor.exclude in excluded
                    if not required and slot[index].item_id in available:
                        available.remove(slot[index].item_id)
                        del slot[index + 1 :]
                        break
