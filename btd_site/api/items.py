from dataclasses import replace
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from btd_site.api.fields import (
    EnumField,
    FiniteField,
    NaturalField,
    RowIdField,
    StrictSerializer,
    StringsField,
)
from btd_site.api.viewsets import IsDesignerOrReadOnly, WorkspaceViewSet
from btd_site.core.exceptions import InputError
from itembank.graded_items import replace_parameters
from itembank.irt.graded.links import LinkFunction
from itembank.models import Bank, Item
from itembank.records import ALL_FIELDS, ItemRecord, Kind, Provenance, Status
from itembank.services.bulk_edits import delete_items
from itembank.services.items import (
    DifficultyPolicy,
    add_item,
    compute_revision,
    load_record,
    update_item,
)

OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}
# Omitted for teachers. `revision` is a digest of the key, from which a short key can be found.
DESIGNER_FIELDS = frozenset({"answers", "tolerance", "guide", "revision"})
_REQUEST_FIELDS = ("bank", "revision", "holds")  # every other `source` is an ItemRecord attribute


def _build_text_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, **options)


class ItemSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    bank = RowIdField(Bank)
    code = _build_text_field(help_text="Its id in the bank. Default: the next of Q1, Q2…")
    kind = EnumField(Kind, required=False)
    text = _build_text_field(help_text="Markdown with $LaTeX$.")
    choices = StringsField(required=False)
    answers = StringsField(required=False, help_text="Accepted answers, or the correct letters.")
    tolerance = FiniteField(required=False)
    passage = _build_text_field()
    guide = StringsField(source="rubric", required=False, help_text="The rubric, from score 0 up.")
    topic = _build_text_field()
    tags = StringsField(required=False)
    enemies = StringsField(required=False, help_text="Codes of items that must not appear with it.")
    status = EnumField(Status, required=False)
    difficulty_logits = FiniteField(source="difficulty", **OPTIONAL)
    se_logits = FiniteField(source="standard_error", **OPTIONAL)
    provenance = EnumField(Provenance, required=False)
    a = FiniteField(source="discrimination", help_text="Graded items only.", **OPTIONAL)
    b = serializers.ListField(
        source="thresholds", child=FiniteField(), required=False, max_length=100
    )
    link = EnumField(LinkFunction, **OPTIONAL)
    version = serializers.IntegerField(read_only=True)
    revision = serializers.CharField(
        required=False, help_text="Send it with a PATCH to get 409 after a concurrent edit."
    )
    holds = EnumField(
        DifficultyPolicy,
        required=False,
        write_only=True,
        help_text="Whether the difficulty is still valid. Required if the content changes.",
    )

    def to_representation(self, item: Item) -> dict[str, Any]:
        record = item.to_record(tuple(sorted(enemy.code for enemy in item.enemies.all())))
        values = record.get_values(ALL_FIELDS) | {"id": item.pk, "bank": item.bank}
        values |= {"version": item.version, "revision": compute_revision(record)}
        data = super().to_representation(values)
        if self.context["request"].user.can_edit_banks:
            return data
        return {name: value for name, value in data.items() if name not in DESIGNER_FIELDS}


class ItemFilters(StrictSerializer):
    bank = NaturalField(required=False)
    code = serializers.CharField(required=False)
    topic = serializers.CharField(required=False)
    status = EnumField(Status, required=False)
    kind = EnumField(Kind, required=False)
    text = serializers.CharField(required=False, source="text__icontains")
    from_logits = FiniteField(required=False, source="parameters__difficulty__gte")
    to_logits = FiniteField(required=False, source="parameters__difficulty__lte")


class ItemViewSet(WorkspaceViewSet):
    """The bank's items. `answers`, `tolerance`, `guide` and `revision` are omitted for teachers."""

    model = Item
    serializer_class = ItemSerializer
    filters = ItemFilters
    permission_classes = [IsDesignerOrReadOnly]
    lookup_url_kwarg = "item_id"

    def optimize_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        enemies = Prefetch("enemies", Item.filter_visible(self.user).only("code"))
        return queryset.select_related("parameters__calibration").prefetch_related("bank", enemies)

    def create(self, request: Request) -> Response:
        body = self.validate_body()
        item = add_item(self.user, body["bank"], _update_record(ItemRecord(""), body))
        return self.build_response(item, status.HTTP_201_CREATED)

    def partial_update(self, request: Request, item_id: int) -> Response:
        item, body = self.get_object(), self.validate_body()
        if body.get("bank", item.bank) != item.bank:
            raise InputError(_("An item's bank cannot be changed."), "bank", code="immutable_field")
        old = load_record(item)
        revision = body.get("revision", compute_revision(old))
        update_item(self.user, item, _update_record(old, body), revision, body.get("holds"))
        return self.build_response(item)

    def destroy(self, request: Request, item_id: int) -> Response:
        item = self.get_object()
        delete_items(self.user, item.bank, [item.pk])
        return Response(status=status.HTTP_204_NO_CONTENT)


def _update_record(old: ItemRecord, body: dict[str, Any]) -> ItemRecord:
    values = {name: value for name, value in body.items() if name not in _REQUEST_FIELDS}
    new = replace(old, **values)
    new = replace(new, thresholds=tuple(new.thresholds))
    is_changed = new.thresholds != old.thresholds or new.discrimination != old.discrimination
    if new.thresholds and is_changed:
        if new.discrimination is None:
            message = _("An item with thresholds (b) also needs a discrimination (a).")
            raise InputError(message, "a", code="missing_discrimination")
        new = replace_parameters(new, new.discrimination, new.thresholds, new.link)
    if new.difficulty == old.difficulty:
        return new
    # The old standard error and provenance do not apply to the new difficulty.
    provenance = values.get("provenance", Provenance.IMPORTED)
    return replace(new, standard_error=values.get("standard_error"), provenance=provenance)
