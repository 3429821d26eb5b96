import uuid
from typing import Any, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from btd_site.core.models import AuditLogEntry, User, Workspace, WorkspaceScopedModel, order_by_name
from itembank.irt.base import ModelType
from itembank.irt.graded.links import LinkFunction
from itembank.irt.registry import MODEL_TYPES
from itembank.irt.scale import Scale, Unit
from itembank.records import MAX_CODE_LENGTH, MAX_TOPIC_LENGTH, ItemRecord, Kind, Status

UNITS = {Unit.BRYTE.value: _("brytes"), Unit.LOGIT.value: _("logits")}
KINDS = {
    Kind.TEXT.value: _("Open answer: text"),
    Kind.NUMBER.value: _("Open answer: a number"),
    Kind.SINGLE.value: _("Single choice"),
    Kind.MULTIPLE.value: _("Multiple choice"),
    Kind.TRUE_FALSE.value: _("True or false"),
    Kind.MARKED.value: _("Marked by the teacher"),
    Kind.PARTS.value: _("In parts: a point for each"),
}
LINKS = {LinkFunction.LOGISTIC.value: _("logistic"), LinkFunction.NORMAL.value: _("normal ogive")}
STATUSES = {
    Status.DRAFT.value: _("Draft"),
    Status.ACTIVE.value: _("Active"),
    Status.RETIRED.value: _("Retired"),
}


class Bank(WorkspaceScopedModel):
    """Items that measure one variable under one model."""

    class Model(models.TextChoices):
        RASCH = "rasch", _("Right or wrong (Rasch)")
        GRADED = "graded", _("Scored in grades, such as 0 to 3 (Samejima)")

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="banks")
    name = models.CharField(_("name"), max_length=200)
    description = models.TextField(_("description"), blank=True, max_length=2000)
    model = models.CharField(_("model"), max_length=20, choices=Model, default=Model.RASCH)
    # Of a graded bank; empty until its first parameters arrive.
    link = models.CharField(_("link"), max_length=10, choices=LINKS, blank=True)
    unit = models.CharField(_("unit"), max_length=10, choices=UNITS, default=Unit.BRYTE.value)
    origin = models.FloatField(_("origin"), default=0)
    # Identifies a built-in example, whose name is translated. Empty for any other bank.
    example_key = models.CharField(max_length=20, blank=True, editable=False)
    cache_version = models.UUIDField(default=uuid.uuid4, editable=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = [order_by_name("name"), "pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("bank", args=[self.pk])

    @property
    def unit_name(self) -> str:
        return str(UNITS.get(self.scale.unit.value, _("theta")))

    @property
    def model_type(self) -> ModelType:
        return MODEL_TYPES[self.model]

    @property
    def scale(self) -> Scale:
        return Scale(self.resolve_unit(), self.origin)

    def resolve_unit(self, requested_unit: str | None = None) -> Unit:
        """Return `requested_unit` or else `unit`; the model's default if it lacks that unit."""
        unit, units = Unit(requested_unit or self.unit), self.model_type.units
        return unit if unit in units else units[0]

    def invalidate_caches(self) -> None:
        """Call it in any transaction that changes this bank's items: it also locks the row."""
        self.cache_version = uuid.uuid4()
        self.save(update_fields=["cache_version"])

    def log_change(self, user: User, text: str, subject: AuditLogEntry.Subject) -> None:
        AuditLogEntry.log_change(user, subject, text, self.get_absolute_url())


class ItemContent(models.Model):
    """The versioned fields of an item, as defined by ItemRecord."""

    kind = models.CharField(_("kind"), max_length=12, choices=KINDS, default=Kind.TEXT.value)
    text = models.TextField(_("question"), blank=True)
    choices = models.JSONField(default=list, blank=True)
    answers = models.JSONField(default=list, blank=True)
    tolerance = models.FloatField(default=0)
    passage = models.TextField(_("passage"), blank=True)
    rubric = models.JSONField(default=list, blank=True)

    class Meta:
        abstract = True

    def get_content(self) -> dict[str, Any]:
        return {
            "kind": Kind(self.kind),
            "text": self.text,
            "choices": tuple(self.choices),
            "answers": tuple(self.answers),
            "tolerance": self.tolerance,
            "passage": self.passage,
            "rubric": tuple(self.rubric),
        }

    def set_content(self, record: ItemRecord) -> Self:
        self.kind, self.text, self.passage = record.kind, record.text, record.passage
        self.choices, self.answers = record.choices, record.answers
        self.tolerance, self.rubric = record.tolerance, record.rubric
        return self


class Item(WorkspaceScopedModel, ItemContent):
    """It duplicates its newest version's content, so that lists and searches need no join."""

    workspace_path = "bank__workspace"

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="items")
    code = models.CharField(_("id"), max_length=MAX_CODE_LENGTH)
    version = models.PositiveIntegerField(default=1)
    status = models.CharField(
        _("status"), max_length=10, choices=STATUSES, default=Status.ACTIVE.value
    )
    topic = models.CharField(_("topic"), max_length=MAX_TOPIC_LENGTH, blank=True)
    tags = models.JSONField(default=list, blank=True)
    enemies = models.ManyToManyField("self", blank=True)
    parameters = models.ForeignKey(
        "itembank.Parameters", models.SET_NULL, null=True, blank=True, related_name="+"
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "code"], name="one_item_per_code")]

    def __str__(self) -> str:
        return self.code

    def get_absolute_url(self) -> str:
        return reverse("item", args=[self.pk])

    def to_record(self, enemies: tuple[str, ...] = ()) -> ItemRecord:
        """Select `parameters__calibration` with the item, or this costs two queries."""
        return ItemRecord(
            code=self.code,
            topic=self.topic,
            tags=tuple(self.tags),
            enemies=enemies,
            status=Status(self.status),
            **self.get_content(),
            **(self.parameters.get_record_fields() if self.parameters else {}),
        )


class ItemVersion(WorkspaceScopedModel, ItemContent):
    """Immutable, since issued booklets refer to it."""

    workspace_path = "item__bank__workspace"

    item = models.ForeignKey(Item, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "number"], name="one_version_per_number")
        ]

    def __str__(self) -> str:
        return f"{self.item} v{self.number}"


class Image(WorkspaceScopedModel):
    """Immutable, and named by a hash of `data`."""

    workspace_path = "bank__workspace"

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="images")
    name = models.CharField(max_length=100)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "name"], name="one_image_per_name")]

    def __str__(self) -> str:
        return self.name
