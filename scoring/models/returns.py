from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from btd_site.core.models import User, WorkspaceScopedModel
from design.models import Booklet, Edition
from scoring.analysis.observations import Observation
from scoring.models.pupils import Pupil
from scoring.models.sittings import ESTIMATORS, Sitting


class AbstractReturn(WorkspaceScopedModel):
    """An Observation, whose fields these are, and the measure derived from it."""

    workspace_path = "sitting__school_class__workspace"
    teachers_path = "sitting__school_class__teachers"

    easiest = models.PositiveIntegerField()
    hardest = models.PositiveIntegerField()
    score = models.PositiveIntegerField()
    start = models.PositiveIntegerField(null=True)
    answers = models.JSONField(null=True)
    item_scores = models.JSONField(null=True)
    trial_answers = models.JSONField(default=dict)
    trial_scores = models.JSONField(default=dict)
    positions = models.JSONField(null=True)
    pool = models.ForeignKey(Booklet, models.PROTECT, null=True, related_name="+")
    # Positions that were marked by hand under a key that has since been corrected.
    recheck = models.JSONField(default=list)
    revision = models.PositiveIntegerField(default=1)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    updated = models.DateTimeField(default=timezone.now)

    estimator = models.CharField(max_length=5, choices=ESTIMATORS)
    ability = models.FloatField()  # logits
    standard_error = models.FloatField()
    extreme = models.SmallIntegerField()  # an ExtremeScore

    class Meta:
        abstract = True

    @property
    def observation(self) -> Observation:
        return Observation(
            self.easiest,
            self.hardest,
            self.score,
            self.start,
            self.item_scores,
            self.answers,
            self.trial_scores,
            self.trial_answers,
            self.positions,
            self.pool_id,
        )

    @property
    def item_count(self) -> int:
        return self.observation.item_count


class Return(AbstractReturn):
    """What was observed of one pupil at one sitting. An absent pupil has none.

    Only scoring.services.returns writes these.
    """

    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="returns")
    pupil = models.ForeignKey(Pupil, models.CASCADE, related_name="returns")
    edition = models.ForeignKey(Edition, models.PROTECT, related_name="returns")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["sitting", "pupil"], name="one_return_per_pupil"),
            models.CheckConstraint(
                condition=models.Q(easiest__gte=1, hardest__gte=models.F("easiest")),
                name="segment_runs_upward",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.pupil}: {self.sitting}"


class ReturnRevision(AbstractReturn):
    """A return's state before it was corrected, removed or rescored."""

    class ChangeType(models.TextChoices):
        CORRECTED = "corrected", _("corrected")
        REMOVED = "removed", _("removed")
        RESCORED = "rescored", _("rescored")

    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="return_revisions")
    pupil = models.ForeignKey(Pupil, models.CASCADE, related_name="return_revisions")
    edition = models.ForeignKey(Edition, models.PROTECT, related_name="return_revisions")
    change_type = models.CharField(max_length=10, choices=ChangeType)

    class Meta:
        ordering = ["-revision"]
        constraints = [
            models.UniqueConstraint(
                fields=["sitting", "pupil", "revision"], name="one_return_per_revision"
            )
        ]

    def __str__(self) -> str:
        return f"{self.pupil}: {self.sitting} ({self.revision})"
