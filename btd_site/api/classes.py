"""Classes, pupils and sittings."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from btd_site.api.fields import EnumField, NaturalField, RowIdField, StrictSerializer
from btd_site.api.viewsets import FILE_RESPONSE, WorkspaceViewSet
from btd_site.core.exceptions import InputError
from btd_site.core.responses import build_download
from design.models import Booklet
from itembank.irt.base import Estimator
from scoring.formats.people import MAX_CLASS_SIZE, MAX_ID_LENGTH, MAX_NAME_LENGTH, Person
from scoring.models import Pupil, SchoolClass, Sitting
from scoring.reports.exports import SITTING_EXPORTERS, export_sitting
from scoring.services import classes, sittings
from scoring.services.privacy import can_see_full_record, erase_pupil


class PupilSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=MAX_NAME_LENGTH, required=False, allow_blank=True)
    code = serializers.CharField(
        max_length=MAX_ID_LENGTH, required=False, allow_blank=True, help_text="The school's own id."
    )
    email = serializers.CharField(max_length=MAX_NAME_LENGTH, required=False, allow_blank=True)


class NewPupilsSerializer(StrictSerializer):
    school_class = RowIdField(SchoolClass)
    pupils = serializers.ListField(child=PupilSerializer(), max_length=MAX_CLASS_SIZE)


class PupilFilters(StrictSerializer):
    school_class = NaturalField(required=False, source="classes__in")

    def validate_school_class(self, pk: int) -> QuerySet[SchoolClass]:
        return SchoolClass.filter_visible(self.context["request"].user).filter(pk=pk)


class PupilViewSet(WorkspaceViewSet):
    model = Pupil
    serializer_class = PupilSerializer
    filters = PupilFilters
    lookup_url_kwarg = "pupil_id"

    @extend_schema(request=NewPupilsSerializer, responses={201: PupilSerializer(many=True)})
    def create(self, request: Request) -> Response:
        """Add pupils to a class, and return them in the same order. A retry adds none."""
        body = self.validate_body(NewPupilsSerializer)
        people = [Person(**values) for values in body["pupils"]]
        pupils = classes.add_pupils(body["school_class"], people, self.user)
        return Response(self.get_serializer(pupils, many=True).data, status.HTTP_201_CREATED)

    def partial_update(self, request: Request, pupil_id: int) -> Response:
        pupil = self.get_object()
        is_current = SchoolClass.filter_visible(self.user).filter(pupils=pupil).exists()
        if not is_current and not can_see_full_record(self.user, pupil):
            self.permission_denied(request, "This pupil has moved to a class that is not yours.")
        classes.edit_pupil(pupil, pupil.person._replace(**self.validate_body()))
        return self.build_response(pupil)

    def destroy(self, request: Request, pupil_id: int) -> Response:
        """Erase the pupil and all their returns."""
        erase_pupil(self.user, self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class ClassSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=MAX_NAME_LENGTH)


class ClassViewSet(WorkspaceViewSet):
    model = SchoolClass
    serializer_class = ClassSerializer
    lookup_url_kwarg = "class_id"

    def create(self, request: Request) -> Response:
        school_class = classes.create_class(self.user, self.validate_body()["name"])
        return self.build_response(school_class, status.HTTP_201_CREATED)

    def destroy(self, request: Request, class_id: int) -> Response:
        classes.delete_class(self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class SittingSerializer(StrictSerializer):
    id = serializers.IntegerField(read_only=True)
    school_class = RowIdField(SchoolClass)
    booklet = RowIdField(Booklet)
    date = serializers.DateField(required=False, help_text="Default: today.")
    estimator = EnumField(Estimator, required=False)


class SittingFilters(StrictSerializer):
    school_class = NaturalField(required=False)
    booklet = NaturalField(required=False)
    bank = NaturalField(required=False, source="booklet__bank")
    since = serializers.DateField(required=False, source="date__gte")


class SittingExportQuery(StrictSerializer):
    format = serializers.ChoiceField(list(SITTING_EXPORTERS))


class SittingViewSet(WorkspaceViewSet):
    model = Sitting
    serializer_class = SittingSerializer
    filters = SittingFilters
    lookup_url_kwarg = "sitting_id"

    def create(self, request: Request) -> Response:
        body: dict[str, Any] = {"date": timezone.localdate(), "estimator": Estimator.ML}
        body |= self.validate_body()
        sitting = sittings.create_sitting(
            body["school_class"], body["booklet"], body["date"], body["estimator"]
        )
        return self.build_response(sitting, status.HTTP_201_CREATED)

    def partial_update(self, request: Request, sitting_id: int) -> Response:
        """Update the sitting. A change of `estimator` recomputes every measure."""
        sitting, body = self.get_object(), self.validate_body()
        for name, current in (("school_class", sitting.school_class), ("booklet", sitting.booklet)):
            if body.get(name, current) != current:
                message = _("A sitting's class and booklet cannot be changed.")
                raise InputError(message, name, code="immutable_field")
        estimator = Estimator(body.get("estimator", sitting.estimator))
        sittings.update_sitting(self.user, sitting, body.get("date", sitting.date), estimator)
        return self.build_response(sitting)

    def destroy(self, request: Request, sitting_id: int) -> Response:
        """Delete the sitting and its returns."""
        sittings.delete_sitting(self.user, self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(parameters=[SittingExportQuery], responses=FILE_RESPONSE)
    @action(["get"], detail=True, url_path="export")
    def export_file(self, request: Request, sitting_id: int) -> HttpResponseBase:
        sitting = self.get_object()
        query = self.validate_data(SittingExportQuery, request.query_params)
        file = export_sitting(sitting, query["format"])
        return build_download(file.name, file.data)
