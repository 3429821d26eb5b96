"""The demonstration bank. A model wrote its items and guessed their difficulties."""

from dataclasses import replace
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.files import UserFile
from btd_site.core.models import User
from itembank.formats.registry import read_bank
from itembank.models import Bank
from itembank.records import Provenance
from itembank.services.item_store import store_records

BANK_PATH = Path(__file__).with_name("mathematics.csv")
EXAMPLE_KEY = "demonstration"


@transaction.atomic
def load_demonstration_bank(user: User) -> Bank:
    """Return the existing demonstration bank unchanged, or create it."""
    if bank := Bank.filter_visible(user).filter(example_key=EXAMPLE_KEY).first():
        return bank
    bank = user.workspace.banks.create(
        example_key=EXAMPLE_KEY,
        name=_("Mathematics (demonstration)"),
        description=_(
            "From counting to algebra. The difficulties are illustrative: they are model-labelled "
            "guesses, not measured on pupils, so results are marked provisional."
        ),
    )
    contents = read_bank(UserFile.from_path(str(BANK_PATH)))
    records = [replace(record, provenance=Provenance.GUESSED) for record in contents.items]
    store_records(bank, records, user, _("Illustrative difficulties"))
    return bank
