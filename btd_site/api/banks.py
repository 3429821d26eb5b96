from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from btd_site.api.fields import (
    EnumField,
    FiniteField,
    StrictSerializer,
    StringsField,
    UserFileField,
)
from btd_site.api.items import ItemSerializer
from btd_site.api.viewsets import FILE_RESPONSE, IsDesigner, IsDesignerOrReadOnly, WorkspaceViewSet
from btd_site.core.files import UserFile
from btd_site.core.responses import build_download
from itembank.formats.merging import ImportMode, MergeResult
from itembank.formats.registry import EXPORT_FORMATS, read_bank
from itembank.irt.scale import RASCH_UNITS
from itembank.models import Bank
from itembank.services.banks import create_bank, delete_bank, update_bank
from itembank.services.exports import export_bank
from itembank.services.imports import import_items, plan_import
from itembank.services.item_diff import get_changed_fields, get_erased_fields


class BankSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=200)
    description = serializers.CharField(max_length=2000, required=False, allow_blank=True)
    model = serializers.CharField(read_only=True, help_text="Determined by the first items.")
    unit = EnumField(RASCH_UNITS, required=False, help_text="The unit of a Rasch bank's measures.")
    origin = FiniteField(required=False, help_text="The value of zero logits, in `unit`.")


class ImportSerializer(StrictSerializer):
    file = UserFileField(help_text="Any format that the import page reads.")
    unit = EnumField(RASCH_UNITS, required=False, help_text="For difficulties without a unit.")
    take = EnumField(ImportMode, required=False)
    preview = serializers.BooleanField(default=False, help_text="Count the changes without saving.")


class ItemEditSerializer(StrictSerializer):
    code = serializers.CharField()
    changed = StringsField(help_text="Names of the item's fields.")
    erased = StringsField(help_text="The changed fields that become empty.")


class ImportedSerializer(StrictSerializer):
    added = serializers.IntegerField(source="added_count")
    changed = serializers.IntegerField(source="changed_count")
    unchanged = serializers.IntegerField(source="unchanged_count")
    left_out = StringsField(source="omissions")
    unprintable = StringsField(source="print_errors")
    edits = serializers.SerializerMethodField(help_text="Each existing item that changes.")

    @extend_schema_field(ItemEditSerializer(many=True))
    def get_edits(self, result: MergeResult) -> list[dict[str, object]]:
        api_names = {field.source: name for name, field in ItemSerializer().fields.items()}
        return [
            {
                "code": new.code,
                "changed": [api_names[name] for name in get_changed_fields(old, new)],
                "erased": [api_names[name] for name in get_erased_fields(old, new)],
            }
            for old, new in result.pairs
            if old and old != new
        ]


class ExportQuery(StrictSerializer):
    format = serializers.ChoiceField(list(EXPORT_FORMATS))
    unit = EnumField(RASCH_UNITS, required=False)


class BankViewSet(WorkspaceViewSet):
    model = Bank
    serializer_class = BankSerializer
    permission_classes = [IsDesignerOrReadOnly]
    lookup_url_kwarg = "bank_id"

    def create(self, request: Request) -> Response:
        bank = create_bank(self.user, **self.validate_body())
        return self.build_response(bank, status.HTTP_201_CREATED)

    def partial_update(self, request: Request, bank_id: int) -> Response:
        bank = self.get_object()
        update_bank(self.user, bank, **self.validate_body())
        return self.build_response(bank)

    def destroy(self, request: Request, bank_id: int) -> Response:
        delete_bank(self.user, self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=ImportSerializer, responses=ImportedSerializer)
    @action(["post"], detail=True, url_path="import", parser_classes=[MultiPartParser])
    def import_file(self, request: Request, bank_id: int) -> Response:
        """Add the file's items and update those with the same id, atomically."""
        bank, body = self.get_object(), self.validate_body(ImportSerializer)
        contents, mode = read_bank(body["file"], body.get("unit")), body.get("take")
        if body["preview"]:
            result = plan_import(bank, contents, mode).merge_result
        else:
            result = import_items(self.user, bank, contents, body["file"].name, mode).merge_result
        return Response(ImportedSerializer(result).data)

    @extend_schema(parameters=[ExportQuery], responses=FILE_RESPONSE)
    @action(["get"], detail=True, url_path="export", permission_classes=[IsDesigner])
    def export_file(self, request: Request, bank_id: int) -> HttpResponseBase:
        """Export the bank. The header `Left-Out` is the number of omissions in this format."""
        file, omissions = self._export_bank()
        response = build_download(file.name, file.data)
        response["Left-Out"] = len(omissions)
        return response

    @extend_schema(parameters=[ExportQuery], responses=list[str])
    @action(
        ["get"],
        detail=True,
        url_path="export/left-out",
        pagination_class=None,
        permission_classes=[IsDesigner],
    )
    def list_omissions(self, request: Request, bank_id: int) -> Response:
        """List the omissions of the same export, with their reasons."""
        return Response(self._export_bank()[1])

    def _export_bank(self) -> tuple[UserFile, tuple[str, ...]]:
        bank, query = self.get_object(), self.validate_data(ExportQuery, self.request.query_params)
        return export_bank(bank, query["format"], bank.resolve_unit(query.get("unit")))
