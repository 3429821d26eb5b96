from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from btd_site.core.models import User, WorkspaceScopedModel
from itembank.irt.graded.links import LinkFunction
from itembank.models.banks import Bank, Item
from itembank.records import Provenance

PROVENANCES = {
    Provenance.GUESSED.value: _("guessed"),
    Provenance.IMPORTED.value: _("imported"),
    Provenance.CALIBRATED.value: _("calibrated"),
}


class Calibration(WorkspaceScopedModel):
    """One occasion on which some of a bank's items were given parameters."""

    workspace_path = "bank__workspace"

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="calibrations")
    provenance = models.CharField(max_length=12, choices=PROVENANCES)
    note = models.TextField(blank=True)
    # The bank from which a link copied the parameters.
    source_bank = models.ForeignKey(Bank, models.SET_NULL, null=True, related_name="+")
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.note


class Parameters(WorkspaceScopedModel):
    """In logits. Rows are immutable: an update points the item at a new row."""

    workspace_path = "calibration__bank__workspace"

    calibration = models.ForeignKey(Calibration, models.CASCADE, related_name="parameters")
    item = models.ForeignKey(Item, models.CASCADE, related_name="parameter_history")
    difficulty = models.FloatField()
    standard_error = models.FloatField(null=True)
    discrimination = models.FloatField(null=True)  # a graded item's a
    thresholds = models.JSONField(default=list)  # a graded item's b1…bm
    link = models.CharField(max_length=10, blank=True)

    def __str__(self) -> str:
        return f"{self.item}: {self.difficulty}"

    def get_record_fields(self) -> dict[str, Any]:
        """Return keyword arguments for ItemRecord."""
        return {
            "difficulty": self.difficulty,
            "standard_error": self.standard_error,
            "provenance": Provenance(self.calibration.provenance),
            "discrimination": self.discrimination,
            "thresholds": tuple(self.thresholds),
            "link": LinkFunction(self.link) if self.link else None,
        }
