from typing import Any, ClassVar, Self, override

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.fields.related_lookups import RelatedExact
from django.db.models.functions import Collate
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from btd_site.core.collation import COLLATION
from btd_site.core.files import UserFile


def order_by_name(field: str) -> models.OrderBy:
    """Return an alphabetical ordering on the text column `field`, for either database."""
    return Collate(field, COLLATION).asc()


class Workspace(models.Model):
    """One teacher, or a school. Everything belongs to one."""

    name = models.CharField(_("name"), max_length=200)

    def __str__(self) -> str:
        return self.name


class User(AbstractUser):
    class Role(models.TextChoices):
        OWNER = "owner", _("Owner")
        DESIGNER = "designer", _("Designer")
        TEACHER = "teacher", _("Teacher")

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="members")
    role = models.CharField(_("role"), max_length=10, choices=Role, default=Role.TEACHER)

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    @property
    def is_owner(self) -> bool:
        return self.role == self.Role.OWNER

    @property
    def can_edit_banks(self) -> bool:
        return self.role != self.Role.TEACHER


@models.ForeignKey.register_lookup
class LikelyExact(RelatedExact):
    """`bank__likely=bank` is `bank=bank`, where that is likely to hold for most rows.

    SQLite assumes that an indexed equality is selective. It would start from the workspace or
    the bank, and scan all its sittings to find one pupil's returns.
    """

    lookup_name = "likely"

    @override
    def get_rhs_op(self, connection: Any, rhs: str) -> str:
        return f"= {rhs}"

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        equality, parameters = self.as_sql(compiler, connection)
        return f"likely({equality})", parameters


class WorkspaceScopedModel(models.Model):
    """A row that belongs to a workspace, directly or through its parents."""

    workspace_path: ClassVar[str] = "workspace"
    # For rows about pupils: the lookup path to their teachers. Only they and owners see the row.
    teachers_path: ClassVar[str] = ""

    class Meta:
        abstract = True

    @classmethod
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        """Return the rows that `user` may see. Every query for a user starts here."""
        rows = cls._default_manager.filter(**{f"{cls.workspace_path}__likely": user.workspace_id})
        if cls.teachers_path and not user.is_owner:
            return rows.filter(**{cls.teachers_path: user})
        return rows


class Invitation(WorkspaceScopedModel):
    """A single-use link that creates an account. Only a hash of its token is stored."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    inviter = models.ForeignKey(User, models.CASCADE, related_name="invitations")
    name = models.CharField(_("name"), max_length=150)
    role = models.CharField(_("role"), max_length=10, choices=User.Role, default=User.Role.TEACHER)
    digest = models.CharField(max_length=64, unique=True)
    expires = models.DateTimeField()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        pending = super().filter_visible(user).filter(expires__gt=timezone.now())
        return pending if user.is_owner else pending.none()


class ThrottleRecord(models.Model):
    """A recent password attempt. See btd_site.core.throttling."""

    counter = models.CharField(max_length=64, db_index=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.counter


class SharedKey(models.Model):
    """The one secret key of all the machines that use a PostgreSQL database."""

    key = models.TextField()

    def __str__(self) -> str:
        return "secret key"


class AuditLogEntry(WorkspaceScopedModel):
    """Who changed what. It never names a pupil, who may be erased."""

    class Subject(models.TextChoices):
        ITEMS = "items", _("Items")
        CALIBRATIONS = "calibrations", _("Calibrations")
        RETURNS = "returns", _("Returns")
        ACCOUNTS = "accounts", _("Accounts")

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    subject = models.CharField(max_length=20, choices=Subject)
    text = models.TextField()
    url = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.text

    @classmethod
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        """Owners see all entries; others see their own and those about banks."""
        entries = super().filter_visible(user)
        if user.is_owner:
            return entries
        bank_filter = models.Q(subject__in=[cls.Subject.ITEMS, cls.Subject.CALIBRATIONS])
        return entries.filter(bank_filter | models.Q(user=user))

    @classmethod
    def log_change(cls, user: User, subject: Subject, text: str, url: str = "") -> None:
        """Call it once for each operation, in the operation's transaction."""
        cls.objects.create(
            workspace_id=user.workspace_id, user=user, subject=subject, text=text, url=url
        )


class StoredFile(WorkspaceScopedModel):
    """An upload that waits for its preview to be confirmed, or a job's output. It is temporary."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    data = models.BinaryField()
    created = models.DateTimeField(auto_now_add=True, db_index=True)
    designers_only = models.BooleanField(default=False)  # checked at download: roles can change

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("stored-file", args=[self.pk])

    @classmethod
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        files = super().filter_visible(user).filter(user=user)
        return files if user.can_edit_banks else files.filter(designers_only=False)

    @classmethod
    def store_file(cls, user: User, file: UserFile, *, designers_only: bool = False) -> StoredFile:
        return cls.objects.create(
            workspace_id=user.workspace_id,
            user=user,
            name=file.name,
            data=file.data,
            designers_only=designers_only,
        )

    @property
    def file(self) -> UserFile:
        return UserFile(self.name, bytes(self.data))


class Job(WorkspaceScopedModel):
    """Work that may take over two seconds. See btd_site.core.jobs."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    UNFINISHED = (State.WAITING, State.RUNNING)

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    title = models.TextField()
    kind = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    heartbeat = models.DateTimeField(null=True)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True)
    result_url = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @classmethod
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        return super().filter_visible(user).filter(user=user)

    def report_progress(self, progress: float, message: str = "") -> None:
        """`progress` is from 0 to 1. Inside a transaction, other connections do not see it."""
        if self.pk:  # `run_or_queue` passes an unsaved job to a task that runs now
            Job.objects.filter(pk=self.pk).update(progress=progress, message=message)
