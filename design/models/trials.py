from django.db import models

from btd_site.core.models import WorkspaceScopedModel
from design.models.booklets import Booklet
from itembank.models import ItemVersion
from itembank.records import MAX_CODE_LENGTH


class TrialEntry(WorkspaceScopedModel):
    """An uncalibrated item in a booklet. It counts in neither the score nor the stopping rule."""

    workspace_path = "booklet__bank__workspace"

    booklet = models.ForeignKey(Booklet, models.CASCADE, related_name="trial_entries")
    letter = models.CharField(max_length=1)  # A, B, C… in printed order
    follows = models.PositiveIntegerField()  # the numbered position before it; 0 puts it first
    code = models.CharField(max_length=MAX_CODE_LENGTH)  # the item's id when it was printed
    version = models.ForeignKey(ItemVersion, models.PROTECT, related_name="trial_uses")

    class Meta:
        ordering = ["letter"]
        constraints = [
            models.UniqueConstraint(fields=["booklet", "letter"], name="one_trial_per_letter")
        ]

    def __str__(self) -> str:
        return f"{self.letter}. {self.code}"
