from datetime import datetime, timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from btd_site.core.clock import get_clock_step
from btd_site.core.models import WorkspaceScopedModel
from scoring.models.pupils import Pupil
from scoring.models.sittings import Sitting


class ScreenTest(WorkspaceScopedModel):
    """A sitting that has been opened on screen."""

    workspace_path = "sitting__school_class__workspace"
    teachers_path = "sitting__school_class__teachers"

    sitting = models.OneToOneField(Sitting, models.CASCADE, related_name="screen_test")
    adaptive = models.BooleanField()  # from the sitting's pool; or else its booklet, as on paper
    minutes = models.PositiveIntegerField(null=True)  # for each pupil, from their own start
    sem = models.FloatField(null=True)  # logits. This and the next three are adaptive only
    length = models.PositiveIntegerField(null=True)
    has_initial_testlet = models.BooleanField()
    balance_topics = models.BooleanField()
    closed = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.sitting)

    @property
    def booklet_id(self) -> int:
        return (self.adaptive and self.sitting.pool_id) or self.sitting.booklet_id

    def compute_deadline(self) -> datetime | None:
        return timezone.now() + timedelta(minutes=self.minutes) if self.minutes else None


class TestAttempt(WorkspaceScopedModel):
    """One pupil's credentials and answers for a ScreenTest. Items are identified by label."""

    workspace_path = "test__sitting__school_class__workspace"
    teachers_path = "test__sitting__school_class__teachers"

    class State(models.TextChoices):
        WAITING = "waiting", _("not started")
        WORKING = "working", _("working")
        MARKING = "marking", _("needs marking")
        CONFLICT = "clash", _("has another return")
        DONE = "done", _("finished")
        DISCARDED = "set aside", _("not counted")
        CLOSED = "closed", _("gave no answers")

    test = models.ForeignKey(ScreenTest, models.CASCADE, related_name="attempts")
    pupil = models.ForeignKey(Pupil, models.CASCADE, related_name="attempts")
    token = models.CharField(max_length=32, unique=True)
    code = models.CharField(max_length=8, unique=True)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    deadline = models.DateTimeField(null=True)  # as it was set: read `adjusted_deadline`
    clock_id = models.CharField(max_length=32, default="")  # of the process that set the deadline
    clock_offset = models.FloatField(default=0)  # at that time: see btd_site.core.clock
    # Submitted automatically at the deadline. A request that arrived in time resumes the attempt.
    timed_out = models.BooleanField(default=False)
    # In order: an adaptive test's items so far, or the booklet's as they were first answered.
    administered_items = models.JSONField(default=list)
    answers = models.JSONField(default=dict)  # raw text by label; "" is "can't do"
    marks = models.JSONField(default=dict)  # the teacher's, for items that have no key
    version = models.PositiveIntegerField(default=0)  # optimistic lock: see update_attempt
    # Of the return saved from this attempt. Replacing any other needs the teacher's confirmation.
    revision = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["test", "pupil"], name="one_seat_per_pupil")]

    def __str__(self) -> str:
        return str(self.pupil)

    def get_absolute_url(self) -> str:
        return reverse("take", args=[self.token])

    @property
    def adjusted_deadline(self) -> datetime | None:
        """`deadline`, shifted by any step of the system clock since it was set."""
        return self.deadline and self.deadline + get_clock_step(self.clock_id, self.clock_offset)

    @property
    def is_open(self) -> bool:
        return self.state in (TestAttempt.State.WAITING, TestAttempt.State.WORKING)

    @property
    def formatted_code(self) -> str:
        return f"{self.code[:4]}-{self.code[4:]}"
