"""A bank's named levels."""

from collections.abc import Sequence

import numpy as np
from django.db import transaction
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from itembank.irt.base import Floats, Integers
from itembank.irt.scale import MAX_LOGITS
from itembank.models import Bank
from scoring.models import Level
from scoring.models.levels import MAX_LEVEL_NAME_LENGTH

MAX_LEVELS = 8


@transaction.atomic
def set_levels(bank: Bank, levels: Sequence[tuple[str, float]]) -> None:
    """Replace the levels of `bank`. Each of `levels` is a name and a cut in logits."""
    if len(levels) > MAX_LEVELS:
        message = _("A bank has at most {} levels.")
        raise InputError(message.format(MAX_LEVELS), code="too_many_levels")
    for index, (name, cut) in enumerate(levels):
        if len(name) > MAX_LEVEL_NAME_LENGTH:
            message = _("A level's name has at most {maximum} characters.")
            raise InputError(message.format(maximum=MAX_LEVEL_NAME_LENGTH), code="too_long")
        if abs(cut) > MAX_LOGITS:
            message = _("“{name}” begins outside the range of measures. Check its unit.")
            raise InputError(message.format(name=name), code="cut_out_of_range")
        for other, other_cut in levels[:index]:
            if other.casefold() == name.casefold():
                message = _("Two levels are named “{name}”. Rename one.").format(name=name)
                raise InputError(message, code="duplicate_level_name")
            if other_cut == cut:
                message = _("“{other}” and “{name}” begin at the same measure. Move one.")
                raise InputError(message.format(other=other, name=name), code="duplicate_cut")
    Bank.objects.select_for_update(no_key=True).get(pk=bank.pk)
    bank.levels.all().delete()
    Level.objects.bulk_create(Level(bank=bank, name=name, cut=cut) for name, cut in levels)


def get_level_names(levels: Sequence[Level]) -> list[str]:
    """Return a name for abilities below the lowest cut, then the names of `levels`."""
    names = [level.name for level in levels]
    return [_("Working towards {level}").format(level=names[0]), *names]


def compute_level_indices(levels: Sequence[Level], abilities: Floats) -> Integers:
    """Return each ability's index into `get_level_names(levels)`."""
    return np.searchsorted([level.cut for level in levels], abilities, side="right")
