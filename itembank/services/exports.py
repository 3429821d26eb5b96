from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from itembank.formats.registry import EXPORT_FORMATS, write_bank
from itembank.irt.scale import Unit
from itembank.models import Bank
from itembank.records import BankContents, find_image_names
from itembank.services.bank_archive import build_bank_archive
from itembank.services.item_store import load_images, load_records


def export_bank(bank: Bank, format_name: str, unit: Unit) -> tuple[UserFile, tuple[str, ...]]:
    """Return the file and its omissions. `format_name` is a key of EXPORT_FORMATS."""
    export = write_bank(_load_contents(bank, has_history=format_name == "bank"), format_name, unit)
    return UserFile(bank.name + EXPORT_FORMATS[format_name], export.data), export.warnings


def _load_contents(bank: Bank, has_history: bool) -> BankContents:
    bank.refresh_from_db()
    items = tuple(load_records(bank.items.order_by("pk")))
    if not has_history:
        names = {name for item in items for name in find_image_names(item)}
        return BankContents(items, load_images(bank, names))
    try:
        return build_bank_archive(bank, BankContents(items, load_images(bank)))
    finally:  # no lock is held, so a concurrent edit can cause a KeyError or a mixed archive
        if not Bank.objects.filter(pk=bank.pk, cache_version=bank.cache_version).exists():
            message = _("The bank was edited while its file was being made. Export it again.")
            raise InputError(message, code="stale_data")
