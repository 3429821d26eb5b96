"""Provisional difficulties from a teacher's ranking of the items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.models import AuditLogEntry, User
from itembank.irt.base import Floats
from itembank.irt.provisional import DEFAULT_SD, interpolate_difficulties, solve_difficulty
from itembank.irt.scale import MAX_LOGITS
from itembank.models import Bank, Item
from itembank.records import CALIBRATION_FIELDS, ItemRecord, Provenance
from itembank.services.item_store import store_records

MAX_RANKED_ITEMS = 200


@dataclass(frozen=True)
class DifficultyJudgement:
    """The proportions correct, from 0.01 to 0.99, that a teacher expects of one class."""

    proportions: Mapping[int, float]  # by rank: the first, the last, and any between
    sd: float = DEFAULT_SD
    # An existing item's (difficulty, proportion), which locates the class on the bank's scale.
    anchor: tuple[float, float] | None = None

    def compute_difficulties(self, item_count: int) -> Floats:
        values = [self.proportions[rank] for rank in sorted(self.proportions)]
        if values != sorted(values, reverse=True) or (item_count > 1 and values[0] == values[-1]):
            message = _("The percentages must decrease from the easiest item to the hardest.")
            raise InputError(message, code="invalid_order")
        mean = self.anchor[0] - solve_difficulty(self.anchor[1], self.sd) if self.anchor else 0.0
        difficulties = mean + interpolate_difficulties(item_count, self.proportions, self.sd)
        return difficulties.clip(-MAX_LOGITS, MAX_LOGITS)


def query_guessable_items(bank: Bank) -> QuerySet[Item]:
    """Return the items without a measured difficulty, which a guess must never replace."""
    return bank.items.filter(
        Q(parameters=None) | Q(parameters__calibration__provenance=Provenance.GUESSED)
    )


@transaction.atomic
def guess_difficulties(
    user: User, bank: Bank, ids: Sequence[int], judgement: DifficultyJudgement
) -> None:
    """`ids` run from the easiest item to the hardest."""
    bank.invalidate_caches()
    codes = dict(query_guessable_items(bank).filter(pk__in=ids).values_list("pk", "code"))
    if len(codes) < len(ids):
        message = _("Some of these items have been measured or deleted meanwhile.")
        raise InputError(message, code="stale_data")
    difficulties = judgement.compute_difficulties(len(ids)).tolist()
    records = [
        ItemRecord(codes[pk], difficulty=difficulty, provenance=Provenance.GUESSED)
        for pk, difficulty in zip(ids, difficulties, strict=True)
    ]
    values = ", ".join(f"{value:.0%}" for _rank, value in sorted(judgement.proportions.items()))
    note = _("Guessed from an order of {count} and shares of {values}")
    note = note.format(count=len(ids), values=values)
    store_records(bank, records, user, note, CALIBRATION_FIELDS)
    text = _("Guessed difficulties in “{bank}”: {count} in all.").format(bank=bank, count=len(ids))
    bank.log_change(user, text, AuditLogEntry.Subject.CALIBRATIONS)
