from typing import Self, override

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext as _

from btd_site.core.models import User, WorkspaceScopedModel
from itembank.irt.scale import Scale, Unit
from itembank.models import Bank


class Design(WorkspaceScopedModel):
    """A draft: the wizard's raw answers, which may be invalid."""

    workspace_path = "bank__workspace"

    bank = models.ForeignKey(Bank, models.CASCADE, related_name="designs")
    answers = models.JSONField(default=dict)
    # The scale in which the answers were typed. The bank's may change later.
    unit = models.CharField(max_length=10)
    origin = models.FloatField()
    pinned = models.JSONField(default=list)  # item ids
    excluded = models.JSONField(default=list)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    # True once `answers` holds a class's measures: only the author and owners then see it.
    is_private = models.BooleanField(default=False)
    updated = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-updated"]

    def __str__(self) -> str:
        return str(self.answers.get("title") or _("Untitled test"))

    def get_absolute_url(self) -> str:
        return reverse("design-target", args=[self.pk])

    @classmethod
    @override
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        designs = super().filter_visible(user)
        if user.is_owner:
            return designs
        return designs.filter(models.Q(is_private=False) | models.Q(author=user))

    @property
    def scale(self) -> Scale:
        return Scale(Unit(self.unit), self.origin)
