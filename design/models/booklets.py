from collections.abc import Sequence
from functools import cached_property
from typing import Self

from django.db import models
from django.urls import reverse

from btd_site.core.models import User, WorkspaceScopedModel
from design.models.designs import Design
from design.models.pools import AbstractBooklet
from design.planning.plans import Plan
from design.planning.stopping import StoppingRule
from design.planning.target import Shape, Target
from itembank.irt.base import ItemParameters, ModelType, ResponseModel
from itembank.irt.registry import MODEL_TYPES, build_model
from itembank.models import Bank, ItemVersion
from itembank.records import MAX_CODE_LENGTH, ItemRecord, Provenance

MAX_TITLE_LENGTH = 120


class Booklet(AbstractBooklet):
    """An issued test. Its item content, order and stopping rule are immutable."""

    workspace_path = "bank__workspace"

    bank = models.ForeignKey(Bank, models.PROTECT, related_name="booklets")
    design = models.ForeignKey(Design, models.SET_NULL, null=True, related_name="booklets")
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    code = models.CharField(max_length=12, unique=True)
    length = models.PositiveIntegerField()
    segment = models.PositiveIntegerField(null=True)  # with `crosses`, the rule; null if fixed
    crosses = models.PositiveIntegerField(null=True)
    target_mean = models.FloatField()  # the plan's target, in logits
    target_sd = models.FloatField()
    target_shape = models.CharField(max_length=10)
    width = models.FloatField()
    sem = models.FloatField()
    pass_mark = models.FloatField(null=True)  # logits; null unless it was assembled for one
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    issued = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("booklet-editions" if self.is_pool else "booklet", args=[self.pk])

    def can_be_deleted_by(self, user: User) -> bool:
        """Restricted, because a booklet with no sitting may already have been printed."""
        return user.can_edit_banks or self.author_id == user.pk

    @property
    def title_and_code(self) -> str:
        return f"{self.title} ({self.code})"

    @property
    def rule(self) -> StoppingRule | None:
        return StoppingRule(self.segment, self.crosses) if self.segment and self.crosses else None

    @property
    def plan(self) -> Plan:
        target = Target(self.target_mean, self.target_sd, Shape(self.target_shape))
        edition = self.edition
        return Plan(
            target,
            self.width,
            self.length,
            self.sem,
            self.rule,
            selected_items=None if edition.model_type.supports_uniform_design else edition.model,
            pass_mark=self.pass_mark,
        )

    @property
    def model_type(self) -> ModelType:
        return self.bank.model_type

    @cached_property
    def edition(self) -> Edition:
        """The latest edition, which scores new returns."""
        return self.editions.latest("number")


class BookletItem(WorkspaceScopedModel):
    workspace_path = "booklet__bank__workspace"

    booklet = models.ForeignKey(Booklet, models.CASCADE, related_name="entries")
    position = models.PositiveIntegerField()
    code = models.CharField(max_length=MAX_CODE_LENGTH)  # the item's id when it was printed
    version = models.ForeignKey(ItemVersion, models.PROTECT, related_name="uses")

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["booklet", "position"], name="one_item_per_position")
        ]

    def __str__(self) -> str:
        return f"{self.position}. {self.code}"

    def has_same_question(self, other: Self) -> bool:
        names = ("item_id", "kind", "text", "choices")
        return all(getattr(self.version, name) == getattr(other.version, name) for name in names)


class Edition(WorkspaceScopedModel):
    """The keys and difficulties that score a booklet. Immutable: a correction adds an edition."""

    workspace_path = "booklet__bank__workspace"

    booklet = models.ForeignKey(Booklet, models.CASCADE, related_name="editions")
    number = models.PositiveIntegerField()
    reason = models.TextField(blank=True)
    difficulties = models.JSONField()  # logits, by position
    model_name = models.CharField(max_length=20)  # a key of MODEL_TYPES
    # [discrimination or null, threshold 1, threshold 2…] by position; empty if dichotomous.
    polytomous_parameters = models.JSONField(default=list)
    link = models.CharField(max_length=10, blank=True)
    keys = models.JSONField()  # {"answers": [...], "tolerance": ...}, by position
    provisional = models.BooleanField()  # some of the difficulties are guesses
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["booklet", "number"], name="one_edition_per_number")
        ]

    def __str__(self) -> str:
        return f"{self.booklet.code}/{self.number}"

    @property
    def model_type(self) -> ModelType:
        return MODEL_TYPES[self.model_name]

    @property
    def item_parameters(self) -> list[ItemParameters]:
        rows = self.polytomous_parameters or [[None]] * len(self.difficulties)
        return [
            ItemParameters(location, row[1:], row[0])
            for location, row in zip(self.difficulties, rows, strict=True)
        ]

    @cached_property
    def model(self) -> ResponseModel:
        return build_model(self.model_name, self.item_parameters, self.link)

    def set_parameters(self, items: Sequence[ItemRecord]) -> None:
        """Call it on an unsaved edition, before reading `model`."""
        self.difficulties = [item.difficulty for item in items]
        self.polytomous_parameters = [
            [item.discrimination, *item.thresholds] for item in items if item.thresholds
        ]
        self.provisional = any(item.provenance is Provenance.GUESSED for item in items)


class BookletFile(WorkspaceScopedModel):
    """A rendered document, stored so that a reprint is byte-identical."""

    workspace_path = "booklet__bank__workspace"

    booklet = models.ForeignKey(Booklet, models.CASCADE, related_name="files")
    variant = models.CharField(max_length=200)  # cache key of the document type, layout and edition
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["booklet", "variant"], name="one_file_per_variant")
        ]

    def __str__(self) -> str:
        return self.variant
