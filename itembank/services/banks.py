from typing import Any

from django.db import transaction
from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import AuditLogEntry, User
from itembank.irt.scale import MAX_ORIGIN
from itembank.models import Bank
from itembank.services.references import is_bank_protected


@transaction.atomic
def create_bank(user: User, name: str, **settings: Any) -> Bank:
    bank = Bank(workspace_id=user.workspace_id)
    _save_settings(user, bank, {"name": name, **settings})
    text = _("Made the bank “{bank}”.").format(bank=bank)
    bank.log_change(user, text, AuditLogEntry.Subject.ITEMS)
    return bank


@transaction.atomic
def update_bank(user: User, bank: Bank, **settings: Any) -> None:
    """The unit and origin affect only display: difficulties are stored in logits."""
    _save_settings(user, bank, settings)
    text = _("Changed the settings of “{bank}”.").format(bank=bank)
    bank.log_change(user, text, AuditLogEntry.Subject.ITEMS)


def explain_bank_protection(bank: Bank) -> str:
    if not is_bank_protected(bank):
        return ""
    return _("Booklets were issued from this bank, and their results rest on its items.")


@transaction.atomic
def delete_bank(user: User, bank: Bank) -> None:
    try:
        bank.delete()
    except ProtectedError:
        message = explain_bank_protection(bank) or _("Tests still use this bank.")
        raise InputError(message, code="bank_in_use") from None
    text = _("Deleted the bank “{bank}”.").format(bank=bank)
    AuditLogEntry.log_change(user, AuditLogEntry.Subject.ITEMS, text)


def _save_settings(user: User, bank: Bank, settings: dict[str, Any]) -> None:
    name = settings.get("name", bank.name)
    if name != bank.name and "example_key" not in settings:  # a name that the user typed
        if Bank.filter_visible(user).filter(name=name).exists():
            message = _("There is already a bank called “{name}”. Choose another name.")
            raise InputError(message.format(name=name), "name", code="duplicate_name")
        settings["example_key"] = ""  # once renamed, an example can be loaded again
    if not abs(settings.get("origin", 0)) <= MAX_ORIGIN:
        message = _("The origin must be within ±{limit:,}.")
        raise InputError(message.format(limit=MAX_ORIGIN), "origin", code="out_of_range")
    for field, value in settings.items():
        setattr(bank, field, value)
    bank.save(update_fields=list(settings) if bank.pk else None)  # not a stale cache_version
