"""Join difficulties from a second file to a bank's items, by code."""

from collections.abc import Sequence
from dataclasses import replace

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from itembank.records import CALIBRATION_FIELDS, BankContents, ItemRecord


def join_difficulties(bank: BankContents, calibrated_items: Sequence[ItemRecord]) -> BankContents:
    """Return `bank` with the parameters of `calibrated_items`, and warn of unmatched codes."""
    sources = {
        item.code: item.get_values(CALIBRATION_FIELDS)
        for item in calibrated_items
        if item.difficulty is not None
    }
    codes = dict.fromkeys(item.code for item in bank.items)
    if not sources:
        raise InputError(_("The difficulty file contains no difficulties."), code="no_difficulties")
    if codes.keys().isdisjoint(sources):
        message = _("No id matches. The difficulties are for {source}; the items are {target}.")
        source, target = format_truncated_list(sources, 3), format_truncated_list(codes, 3)
        raise InputError(message.format(source=source, target=target), code="no_matching_items")
    items = tuple(
        replace(item, **sources[item.code]) if item.code in sources else item for item in bank.items
    )
    warnings = bank.warnings
    if unmatched := ", ".join(code for code in sources if code not in codes):
        warnings += (_("Difficulties that match no item: {ids}.").format(ids=unmatched),)
    if missing := ", ".join(item.code for item in items if item.difficulty is None):
        warnings += (_("Items for which there is no difficulty: {ids}.").format(ids=missing),)
    fields = bank.provided_fields | CALIBRATION_FIELDS
    return replace(bank, items=items, warnings=warnings, provided_fields=fields)
