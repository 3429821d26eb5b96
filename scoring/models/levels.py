from django.db import models

from btd_site.core.models import WorkspaceScopedModel
from itembank.models import Bank

MAX_LEVEL_NAME_LENGTH = 40


class Level(WorkspaceScopedModel):
    """A named ability range of a bank, from `cut` up to the next level's cut."""

    workspace_path = "bank__workspace"

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="levels")
    name = models.CharField(max_length=MAX_LEVEL_NAME_LENGTH)
    cut = models.FloatField()  # logits

    class Meta:
        ordering = ["cut"]

    def __str__(self) -> str:
        return self.name
