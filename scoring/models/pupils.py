from typing import Any, Self

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from btd_site.core.models import User, Workspace, WorkspaceScopedModel, order_by_name
from scoring.formats.people import MAX_ID_LENGTH, MAX_NAME_LENGTH, Person


class Pupil(WorkspaceScopedModel):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="pupils")
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH)  # two pupils may share one
    code = models.CharField(_("id"), max_length=MAX_ID_LENGTH, blank=True)  # the school's own
    email = models.CharField(_("email"), max_length=MAX_NAME_LENGTH, blank=True)

    class Meta:
        ordering = [order_by_name("name"), "pk"]
        indexes = [models.Index(fields=["workspace", "name"])]
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "code"],
                condition=~models.Q(code=""),
                name="one_pupil_per_code",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def person(self) -> Person:
        return Person(self.name, self.code, self.email)

    @classmethod
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        pupils = super().filter_visible(user)
        if user.is_owner:
            return pupils
        return pupils.filter(pk__in=select_pupil_ids(user.classes.all()))


class SchoolClass(WorkspaceScopedModel):
    teachers_path = "teachers"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="classes")
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH)
    pupils = models.ManyToManyField(Pupil, related_name="classes", blank=True)
    teachers = models.ManyToManyField(User, related_name="classes", blank=True)

    class Meta:
        ordering = [order_by_name("name"), "pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("class", args=[self.pk])

    def list_pupils(self) -> models.QuerySet[Pupil]:
        return self.sort_pupils(self.pupils.all())

    def get_past_pupils(self) -> models.QuerySet[Pupil]:
        ids = select_pupil_ids(SchoolClass.objects.filter(pk=self.pk))
        return Pupil.objects.filter(pk__in=ids).exclude(classes=self)

    def sort_pupils(self, pupils: models.QuerySet[Pupil]) -> models.QuerySet[Pupil]:
        """Return `pupils` in class-list order, non-members last, so that pasted columns align."""
        return pupils.order_by(self.build_list_ordering("pk"), "pk")

    def build_list_ordering(self, pupil_field: str) -> models.OrderBy:
        """Return the class-list ordering for a model whose `pupil_field` is a pupil's pk."""
        memberships = self.pupils.through.objects.filter(
            schoolclass=self, pupil=models.OuterRef(pupil_field)
        )
        return models.Subquery(memberships.values("pk")).asc(nulls_last=True)


def select_pupil_ids(classes: models.QuerySet[SchoolClass]) -> models.QuerySet[Any, Any]:
    """A subquery for the members of `classes`, and for former members who have results there."""
    members = SchoolClass.pupils.through.objects.filter(schoolclass__in=classes)
    with_results = (
        classes.order_by().values(f"sittings__{relation}__pupil")
        for relation in ("returns", "return_revisions")
    )
    return members.values("pupil").union(*with_results, all=True)
