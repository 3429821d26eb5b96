from typing import Self, override

from django.db import models
from django.urls import reverse

from btd_site.core.models import StoredFile, User, WorkspaceScopedModel
from itembank.models.banks import Bank


class Upload(WorkspaceScopedModel):
    """A bank file and its import options. It is deleted with its stored file."""

    workspace_path = "source__workspace"

    source = models.OneToOneField(StoredFile, models.CASCADE, related_name="+")
    bank = models.ForeignKey(Bank, models.CASCADE, null=True, related_name="+")  # none: a new one
    name = models.CharField(max_length=200, blank=True)  # for a new bank
    unit = models.CharField(max_length=10, blank=True)  # of difficulties that state none
    zero = models.FloatField(null=True)  # with `per_logit`, defines a custom scale
    per_logit = models.FloatField(null=True)
    link = models.CharField(max_length=10, blank=True)  # of graded parameters that state none
    import_mode = models.CharField(max_length=20, blank=True)
    roles = models.JSONField(default=dict)  # by header
    preview = models.JSONField(default=dict)
    imported = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.source.name

    def get_absolute_url(self) -> str:
        return reverse("bank-upload", args=[self.pk])

    @property
    def is_text_document(self) -> bool:
        extensions = (".doc", ".docx", ".odt", ".rtf", ".pages", ".pdf", ".txt")
        return self.source.name.lower().endswith(extensions)

    @classmethod
    @override
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        return super().filter_visible(user).filter(source__user=user)
