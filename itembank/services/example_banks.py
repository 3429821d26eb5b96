"""Samejima's item sets as banks of a workspace."""

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from btd_site.core.models import User
from itembank.examples import load_samejima_items
from itembank.models import Bank
from itembank.services.banks import create_bank
from itembank.services.item_store import store_records

EXAMPLE_TITLES = {
    "hypothetical": gettext_lazy("Samejima's 24 hypothetical items"),
    "numerical": gettext_lazy("Samejima's numerical subtest"),
    "figural": gettext_lazy("Samejima's figural subtest"),
}


@transaction.atomic
def add_example_bank(user: User, name: str) -> Bank:
    """Return the workspace's bank of the example `name`, creating it if necessary."""
    if bank := Bank.filter_visible(user).filter(example_key=name).first():
        return bank
    source = _("Samejima, Graded Response Model of the Latent Trait Theory and Tailored Testing")
    description = _("The parameters are from {source} (1975), which does not print the questions.")
    description = description.format(source=source)
    bank = create_bank(user, str(EXAMPLE_TITLES[name]), description=description, example_key=name)
    store_records(bank, load_samejima_items(name), user, source)
    return bank
