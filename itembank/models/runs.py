from django.db import models
from django.urls import reverse

from btd_site.core.files import UserFile
from btd_site.core.models import Job, User, WorkspaceScopedModel
from itembank.models.banks import Bank

MATRIX = "matrix"  # the role of scored responses that were passed in memory
ANSWERS = "answers"  # the role of an uploaded file's anonymized answers
SCORES = "scores"  # the role of a result's item scores, and the name of their CountedSource
SIMULATED = "simulated"  # in `sources`, marks simulated responses


class CalibrationRun(WorkspaceScopedModel):
    """A calibration's inputs and result. The bank changes only when the run is adopted."""

    workspace_path = "bank__workspace"

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="runs")
    title = models.CharField(max_length=255)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    prior_mode = models.CharField(max_length=10)  # a PriorMode
    sources = models.JSONField(default=list)  # as CountedSource names them
    inspection = models.JSONField(default=dict)  # an uploaded file's FileInspection
    parse_options = models.JSONField(default=dict)  # a ParseOptions
    bank_keys = models.JSONField(null=True)  # by item code, when the uploaded key was read
    options = models.JSONField(default=dict)  # a graded run's link, method and merge_thin
    error_message = models.TextField(blank=True)
    error_field = models.CharField(max_length=50, blank=True)
    respondent_count = models.PositiveIntegerField(null=True)  # None until there is a result
    result = models.JSONField(default=dict)  # a CalibrationResult, "new_keys" and "versions"
    basis = models.JSONField(default=dict)  # by item code, the id of the parameters it began with
    adopted = models.DateTimeField(null=True)
    moves = models.JSONField(default=list)  # item id, old and new parameters' ids, whether added

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("calibration", args=[self.pk])

    @property
    def is_running(self) -> bool:
        return self.job is not None and self.job.state in Job.UNFINISHED

    @property
    def is_uploaded(self) -> bool:
        return not self.files.filter(role=MATRIX).exists()

    @property
    def is_simulated(self) -> bool:
        return SIMULATED in self.sources

    def get_file(self, role: str) -> UserFile | None:
        stored = self.files.filter(role=role).first()
        return UserFile(stored.name, bytes(stored.data)) if stored else None

    def store_file(self, role: str, file: UserFile) -> None:
        self.files.update_or_create(role=role, defaults={"name": file.name, "data": file.data})


class RunFile(WorkspaceScopedModel):
    """A run's inputs, so that it can be repeated once a key is corrected, and its exports."""

    workspace_path = "run__bank__workspace"

    run = models.ForeignKey(CalibrationRun, models.CASCADE, related_name="files")
    role = models.CharField(max_length=20)
    name = models.TextField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "role"], name="one_file_per_role")]

    def __str__(self) -> str:
        return self.name


class CountedSource(WorkspaceScopedModel):
    """Responses that the bank's parameters include. Counting them again would shrink the errors.

    A row outlives its run, as the parameters do.
    """

    workspace_path = "bank__workspace"

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="counted_sources")
    run = models.ForeignKey(CalibrationRun, models.SET_NULL, null=True, related_name="counted")
    name = models.CharField(max_length=100)
    data = models.BinaryField(default=b"")  # the packed item scores, if `name` is SCORES

    def __str__(self) -> str:
        return self.name
