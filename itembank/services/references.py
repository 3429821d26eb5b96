"""Which banks and items other apps refer to.

The relations come from the model metadata that Django's deletion collector reads, so itembank
names none of them. Unlike the collector, these queries load no referring row.
"""

from django.db.models import PROTECT, Exists, ManyToOneRel, Model, OuterRef, Q

from itembank.models import Bank, ItemVersion


def is_bank_protected(bank: Bank) -> bool:
    """Return True if a row, such as an issued booklet, prevents the deletion of `bank`."""
    return Bank.objects.filter(_build_protected_filter(Bank, "pk"), pk=bank.pk).exists()


def build_protected_item_filter() -> Q:
    """Return a filter for the items that cannot be deleted because a version is in use."""
    return _build_protected_filter(ItemVersion, "item")


def _build_protected_filter(model: type[Model], lookup: str) -> Q:
    """Match the outer query's rows whose key is `lookup` of a protected row of `model`."""
    condition = Q(pk__in=[])
    for relation in model._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel) and relation.on_delete is PROTECT:
            path = f"{relation.field.name}__{lookup}"
            rows = relation.field.model._base_manager.filter(**{path: OuterRef("pk")})
            condition |= Q(Exists(rows))
    return condition
