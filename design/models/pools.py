"""An adaptive pool is a frozen bank, stored as a booklet so that it has entries and editions."""

from typing import Self, override
from uuid import UUID

from django.db import models

from btd_site.core.models import User, WorkspaceScopedModel


class BookletQuerySet[Row: models.Model](models.QuerySet[Row]):
    def exclude_pools(self) -> Self:
        return self.filter(pool_version=None)

    def filter_pools(self, bank_version: UUID | None = None) -> Self:
        """Return the pools: with `bank_version`, only those frozen at that version."""
        pools = self.exclude(pool_version=None)
        return pools.filter(pool_version=bank_version) if bank_version else pools


class AbstractBooklet(WorkspaceScopedModel):
    """The part of Booklet that distinguishes pools. No other module refers to `pool_version`."""

    pool_version = models.UUIDField(null=True)  # the bank's cache_version; null unless a pool

    objects = BookletQuerySet.as_manager()

    class Meta:
        abstract = True

    @classmethod
    @override
    def filter_visible(cls, user: User) -> models.QuerySet[Self]:
        """A pool is never listed, printed or set for a class."""
        return cls.filter_visible_with_pools(user).filter(pool_version=None)

    @classmethod
    def filter_visible_with_pools(cls, user: User) -> models.QuerySet[Self]:
        return super().filter_visible(user)

    @property
    def is_pool(self) -> bool:
        return self.pool_version is not None

    def mark_as_pool(self, bank_version: UUID) -> None:
        self.pool_version = bank_version
        self.save(update_fields=["pool_version"])
