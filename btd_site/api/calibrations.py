from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from btd_site.api.fields import (
    EnumField,
    NaturalField,
    RowIdField,
    StrictSerializer,
    StringsField,
    UserFileField,
)
from btd_site.api.viewsets import FILE_RESPONSE, IsDesigner, WorkspaceViewSet
from btd_site.core.models import Job
from btd_site.core.responses import build_download
from itembank.calibration.priors import PriorMode
from itembank.formats.responses.blanks import BlankPolicy
from itembank.formats.responses.inspection import ParseOptions
from itembank.irt.base import NOT_TAKEN
from itembank.irt.responses import AdministrationDesign
from itembank.models import Bank, CalibrationRun
from itembank.services import calibration_adoption
from itembank.services.calibration_runs import calibrate_files

FILE_FIELDS = ("responses", "key", "data_file")


class NewCalibrationSerializer(StrictSerializer):
    bank = RowIdField(Bank)
    responses = UserFileField(help_text="Wide or long, or a Winsteps control file.")
    key = UserFileField(required=False, help_text="The columns item and key.")
    data_file = UserFileField(required=False, help_text="A Winsteps data file.")
    stance = EnumField(
        PriorMode, default=PriorMode.REFINE, help_text="How the bank's difficulties are used."
    )
    design = EnumField(
        AdministrationDesign, required=False, help_text="Required if the file is ambiguous."
    )
    blanks = EnumField(BlankPolicy, required=False)
    holds_answers = serializers.BooleanField(default=False, help_text="Mark by the bank's keys.")
    missing = StringsField(default=(), help_text="Codes that mean not taken.")
    wrong = StringsField(default=(), help_text="Codes that mean skipped, and so wrong.")
    not_items = StringsField(default=(), help_text="Columns that hold groups, such as a class.")
    items = StringsField(default=(), help_text="Item columns whose names differ from the others'.")


class CalibrationSerializer(StrictSerializer):
    id = serializers.IntegerField()
    bank = serializers.IntegerField(source="bank_id")
    title = serializers.CharField()
    state = serializers.SerializerMethodField(help_text="working, failed, ready or adopted")
    problem = serializers.SerializerMethodField()
    pupils = serializers.IntegerField(source="respondent_count", allow_null=True)

    def get_state(self, run: CalibrationRun) -> str:
        if run.respondent_count is not None:
            return "adopted" if run.adopted else "ready"
        return "working" if run.is_running else "failed"

    def get_problem(self, run: CalibrationRun) -> str:
        has_failed = run.job and run.job.state == Job.State.FAILED
        return run.job.message if run.job and has_failed else run.error_message


class EstimateSerializer(StrictSerializer):
    code = serializers.CharField()
    difficulty_logits = serializers.FloatField(source="difficulty", allow_null=True)
    se_logits = serializers.FloatField(source="standard_error", allow_null=True)
    a = serializers.FloatField(source="estimate.discrimination", allow_null=True)
    b = serializers.ListField(source="estimate.borders", allow_null=True)
    infit = serializers.FloatField(source="infit.value", allow_null=True)
    outfit = serializers.FloatField(source="outfit.value", allow_null=True)
    infit_z = serializers.FloatField(source="infit.z", allow_null=True)
    outfit_z = serializers.FloatField(source="outfit.z", allow_null=True)
    point_measure = serializers.FloatField(allow_null=True)
    notes = serializers.SerializerMethodField()

    def get_notes(self, item: dict[str, Any]) -> list[str]:
        return [flag["text"] for flag in item["notes"]]


class PupilMeasuresSerializer(StrictSerializer):
    mean_logits = serializers.FloatField(source="mean")
    sd_logits = serializers.FloatField(source="sd", help_text="With error variance removed.")


class DifSerializer(StrictSerializer):
    item = serializers.IntegerField(help_text="The 0-based index in `items`.")
    grouping = serializers.CharField()
    reference = serializers.CharField()
    focal = serializers.CharField()
    odds_ratio = serializers.FloatField(allow_null=True, help_text="Over 1 favours the reference.")
    p_value = serializers.FloatField()
    ets_class = serializers.CharField()


class CalibrationReportSerializer(CalibrationSerializer):
    method = serializers.CharField(source="result.method", default="")
    messages = StringsField(source="result.messages", default=())
    items = EstimateSerializer(source="result.items", many=True, default=())
    pupil_measures = PupilMeasuresSerializer(source="result.pupils", allow_null=True)
    reliability = serializers.FloatField(
        source="result.separation.pupil.reliability", allow_null=True
    )
    dif = DifSerializer(source="result.dif", many=True, default=())

    def to_representation(self, run: CalibrationRun) -> dict[str, Any]:
        # On an empty dictionary, the source "result.items" would resolve to `dict.items`.
        run.result = {"items": [], **run.result}
        return super().to_representation(run)


class AdoptionSerializer(StrictSerializer):
    add_new = serializers.BooleanField(default=True, help_text="Add columns that match no item.")
    doubted = serializers.BooleanField(default=False, help_text="Include likely miskeyed items.")


class CalibrationFilters(StrictSerializer):
    bank = NaturalField(required=False)


class CalibrationViewSet(WorkspaceViewSet):
    model = CalibrationRun
    filters = CalibrationFilters
    permission_classes = [IsDesigner]
    parser_classes = [JSONParser, MultiPartParser]
    lookup_url_kwarg = "run_id"

    def get_serializer_class(self) -> type[StrictSerializer]:
        return CalibrationSerializer if self.action == "list" else CalibrationReportSerializer

    def optimize_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.action == "list":
            queryset = queryset.defer("result", "inspection", "basis", "moves")
        return queryset.select_related("job").defer("bank_keys")

    @extend_schema(
        request={"multipart/form-data": NewCalibrationSerializer},
        responses={202: CalibrationReportSerializer},
    )
    def create(self, request: Request) -> Response:
        """Start a calibration job. Poll the calibration until its `state` is not `working`."""
        body = self.validate_body(NewCalibrationSerializer)
        parse_options = ParseOptions(
            body["holds_answers"],
            dict.fromkeys(body["missing"], NOT_TAKEN) | dict.fromkeys(body["wrong"], 0),
            body.get("blanks", ""),
            body.get("design", ""),
            body["not_items"],
            body["items"],
        )
        files = {role: body[role] for role in FILE_FIELDS if role in body}
        run = calibrate_files(self.user, body["bank"], files, body["stance"], parse_options)
        return self.build_response(run, status.HTTP_202_ACCEPTED)

    def destroy(self, request: Request, run_id: int) -> Response:
        """Delete the report and its copy of the responses. The bank is unchanged."""
        self.get_object().delete()
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=AdoptionSerializer)
    @action(["post"], detail=True, url_path="adopt")
    def adopt_run(self, request: Request, run_id: int) -> Response:
        """Store the estimates in the bank."""
        run = self.get_object()
        body = self.validate_body(AdoptionSerializer)
        calibration_adoption.adopt_run(self.user, run, body["add_new"], body["doubted"])
        return self.build_response(run)

    @extend_schema(request=None)
    @action(["post"], detail=True, url_path="undo")
    def undo_adoption(self, request: Request, run_id: int) -> Response:
        """Restore the values that the bank had before the adoption."""
        run = self.get_object()
        calibration_adoption.undo_adoption(self.user, run)
        return self.build_response(run)

    @extend_schema(responses=FILE_RESPONSE)
    @action(["get"], detail=True, url_path="workbook")
    def download_workbook(self, request: Request, run_id: int) -> HttpResponseBase:
        """Return the full report as XLSX."""
        run = self.get_object()
        if run.respondent_count is None or not (file := run.get_file("xlsx")):
            raise Http404
        return build_download(file.name, file.data)
