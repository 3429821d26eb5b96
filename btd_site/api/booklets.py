from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from btd_site.api.fields import EnumField, NaturalField, RowIdField, StrictSerializer, StringsField
from btd_site.api.viewsets import FILE_RESPONSE, WorkspaceViewSet
from btd_site.core.responses import build_download
from design.models import Booklet, Design
from design.printing.printable import MAX_INSTRUCTIONS_LENGTH, MAX_SCHOOL_LENGTH, Layout, PaperSize
from design.services import drafts
from design.services.booklets import delete_booklet, load_booklet_records
from design.services.documents import DocumentType, format_document_name, get_or_render_document

DOCUMENTS = [member.value for member in DocumentType]


class NewBookletSerializer(StrictSerializer):
    design = RowIdField(Design)


class BookletSerializer(StrictSerializer):
    id = serializers.IntegerField()
    bank = serializers.IntegerField(source="bank_id")
    design = serializers.IntegerField(source="design_id", allow_null=True)
    title = serializers.CharField()
    code = serializers.CharField()
    length = serializers.IntegerField()
    segment = serializers.IntegerField(allow_null=True, help_text="Null for a fixed test.")
    crosses = serializers.IntegerField(allow_null=True)
    issued = serializers.DateTimeField()


class BookletItemSerializer(StrictSerializer):
    code = serializers.CharField()
    difficulty_logits = serializers.FloatField(source="difficulty")
    answers = StringsField()


class WholeBookletSerializer(BookletSerializer):
    edition = serializers.IntegerField(source="edition.number")
    provisional = serializers.BooleanField(source="edition.provisional")
    items = serializers.SerializerMethodField(help_text="In booklet order.")

    @extend_schema_field(BookletItemSerializer(many=True))
    def get_items(self, booklet: Booklet) -> Any:
        return BookletItemSerializer(load_booklet_records(booklet), many=True).data


class LayoutQuery(StrictSerializer):
    paper = EnumField(PaperSize, required=False)
    write_in = serializers.BooleanField(required=False)
    columns = NaturalField(required=False, min_value=1, max_value=2)
    large_print = serializers.BooleanField(required=False)
    saddle_stitch = serializers.BooleanField(required=False)
    school = serializers.CharField(required=False, max_length=MAX_SCHOOL_LENGTH)
    instructions = serializers.CharField(required=False, max_length=MAX_INSTRUCTIONS_LENGTH)


class BookletFilters(StrictSerializer):
    bank = NaturalField(required=False)
    design = NaturalField(required=False)
    code = serializers.CharField(required=False)


class BookletViewSet(WorkspaceViewSet):
    model = Booklet
    filters = BookletFilters
    lookup_url_kwarg = "booklet_id"

    def get_serializer_class(self) -> type[StrictSerializer]:
        return BookletSerializer if self.action == "list" else WholeBookletSerializer

    def optimize_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.select_related("bank")

    @extend_schema(request=NewBookletSerializer, responses={201: WholeBookletSerializer(many=True)})
    def create(self, request: Request) -> Response:
        """Issue a booklet for each form or group of a design. A retry returns the same ones."""
        design = self.validate_body(NewBookletSerializer)["design"]
        booklets = drafts.issue_design(design, None, self.user)
        return Response(self.get_serializer(booklets, many=True).data, status.HTTP_201_CREATED)

    def destroy(self, request: Request, booklet_id: int) -> Response:
        booklet = self.get_object()
        if not booklet.can_be_deleted_by(self.user):
            self.permission_denied(request, "Only its issuer or a designer may delete a booklet.")
        delete_booklet(booklet)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(
        operation_id="booklets_document",
        parameters=[OpenApiParameter("document", location="path", enum=DOCUMENTS), LayoutQuery],
        responses=FILE_RESPONSE,
    )
    @action(["get"], detail=True, url_path="<slug:document>")
    def download_file(self, request: Request, booklet_id: int, document: str) -> HttpResponseBase:
        """Return one PDF, or for `kit` a zip file of all of them."""
        if document not in DOCUMENTS:
            raise Http404
        booklet, document_type = self.get_object(), DocumentType(document)
        layout = Layout.from_dict(self.validate_data(LayoutQuery, request.query_params))
        data = get_or_render_document(booklet, document_type, layout)
        return build_download(format_document_name(booklet, document_type), data)
