"""Revert calibrations whose scores a key correction has changed."""

from collections.abc import Collection

from itembank.models import Bank
from itembank.services.calibration_adoption import restore_parameters


def revert_calibrations(bank: Bank, sources: Collection[str], item_ids: Collection[int]) -> None:
    """Delete the unadopted runs of `sources`, and revert `item_ids` in the adopted ones."""
    bank.invalidate_caches()  # first, to block a concurrent adoption
    items = bank.items.in_bulk(item_ids)
    for run in bank.runs.defer("result", "basis").order_by("-adopted"):
        if set(run.sources).isdisjoint(sources):
            continue
        if run.adopted:
            restore_parameters(run, items)
        else:
            run.delete()
