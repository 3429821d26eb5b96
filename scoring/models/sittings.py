from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from btd_site.core.models import WorkspaceScopedModel
from design.models import Booklet
from itembank.irt.base import Estimator
from scoring.models.pupils import Pupil, SchoolClass

ESTIMATORS = {
    Estimator.ML.value: _("Maximum likelihood, as in the paper"),
    Estimator.WARM.value: _("Warm's weighted likelihood"),
    Estimator.EAP.value: _("The posterior mean (EAP), drawn towards the calibration's pupils"),
}


class Sitting(WorkspaceScopedModel):
    """A class, a booklet and a date."""

    workspace_path = "school_class__workspace"
    teachers_path = "school_class__teachers"

    school_class = models.ForeignKey(SchoolClass, models.PROTECT, related_name="sittings")
    booklet = models.ForeignKey(Booklet, models.PROTECT, related_name="sittings")
    # The item pool of its adaptive tests, whose returns are on the same scale as the booklet's.
    pool = models.ForeignKey(Booklet, models.PROTECT, null=True, related_name="adaptive_sittings")
    date = models.DateField(_("date"), default=timezone.localdate)
    estimator = models.CharField(max_length=5, choices=ESTIMATORS, default=Estimator.ML.value)
    simulated = models.BooleanField(default=False)  # the demonstration's
    absent = models.ManyToManyField(Pupil, related_name="missed", blank=True)

    class Meta:
        ordering = ["-date", "-pk"]

    def __str__(self) -> str:
        return f"{self.school_class}: {self.booklet}"

    def get_absolute_url(self) -> str:
        return reverse("sitting", args=[self.pk])

    @staticmethod
    def build_booklet_filter(booklet: Booklet) -> models.Q:
        return models.Q(pool=booklet) if booklet.is_pool else models.Q(booklet=booklet)

    def build_earlier_filter(self, prefix: str = "") -> models.Q:
        """Return a filter for sittings before this one, by date and then by order of creation.

        `prefix` is the lookup path from the filtered model to Sitting, such as "sitting__".
        """
        same_day = models.Q((f"{prefix}date", self.date), (f"{prefix}pk__lt", self.pk))
        return models.Q((f"{prefix}date__lt", self.date)) | same_day

    def count_absent(self) -> int:
        return self.absent.filter(classes=self.school_class_id).count()

    @property
    def file_stem(self) -> str:
        return f"{self.school_class.name[:40]} {self.booklet.title[:40]} {self.date}"

    def get_roster(self) -> models.QuerySet[Pupil]:
        """Return the class's current members, and past members with a return in this sitting."""
        members = SchoolClass.pupils.through.objects.filter(schoolclass=self.school_class_id)
        respondents = self.returns.values("pupil")
        pupils = Pupil.objects.filter(pk__in=members.values("pupil").union(respondents, all=True))
        return self.school_class.sort_pupils(pupils)
