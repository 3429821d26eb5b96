"""Returns (each pupil's observed results) and the measures estimated from them."""

from typing import Any

from django.db.models import F, QuerySet
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from btd_site.api.fields import NaturalField, RowIdField, StrictSerializer
from btd_site.api.stateless import EXTREMES, FiguresSerializer
from btd_site.api.viewsets import WorkspaceViewSet
from btd_site.core.exceptions import InputError
from design.planning.plans import MAX_LENGTH
from itembank.records import MAX_ITEM_SCORE
from scoring.analysis.mark_scheme import MarkScheme
from scoring.analysis.observations import Observation
from scoring.analysis.row_text import EntryMode, ReturnInput, build_observation
from scoring.formats.people import MAX_CLASS_SIZE
from scoring.models import Return, Sitting
from scoring.services.mark_schemes import get_adaptive_item_codes, get_mark_scheme
from scoring.services.returns import NO_RETURN, build_pupil_filter, remove_return, save_returns


def _build_list_field(
    child: serializers.Field[Any, Any, Any, Any], **options: Any
) -> serializers.ListField:
    return serializers.ListField(child=child, required=False, max_length=MAX_LENGTH, **options)


def _build_recheck_field() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.IntegerField(),
        source="recheck",
        help_text="Positions marked by hand under a key that has since been corrected. The score "
        "and the measure may be wrong until this is empty.",
    )


class NewReturnSerializer(StrictSerializer):
    pupil = NaturalField()
    easiest = NaturalField(required=False, help_text="1-based. Omit for a fixed test.")
    hardest = NaturalField(required=False)
    score = NaturalField(required=False)
    start = NaturalField(required=False)
    item_scores = _build_list_field(
        NaturalField(max_value=MAX_ITEM_SCORE), help_text="Starting at `easiest`."
    )
    answers = _build_list_field(
        serializers.CharField(allow_blank=True, max_length=2000),
        help_text="Marked to give `item_scores`.",
    )
    trial_scores = _build_list_field(
        NaturalField(max_value=9, allow_null=True), help_text="From A. Null if not attempted."
    )
    absent = serializers.BooleanField(default=False)
    checked = serializers.BooleanField(
        default=False, help_text="Clears mark_again. With no results, the saved ones are kept."
    )
    revision = NaturalField(default=NO_RETURN, help_text="The revision of the return to correct.")


class NewReturnsSerializer(StrictSerializer):
    sitting = RowIdField(Sitting)
    replace = serializers.BooleanField(default=False, help_text="Overwrite any revision.")
    returns = serializers.ListField(child=NewReturnSerializer(), max_length=MAX_CLASS_SIZE)


class SavedSerializer(StrictSerializer):
    saved = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    absent = serializers.IntegerField()


class ReturnSerializer(StrictSerializer):
    id = serializers.IntegerField()
    sitting = serializers.IntegerField(source="sitting_id")
    pupil = serializers.IntegerField(source="pupil_id")
    easiest = serializers.IntegerField()
    hardest = serializers.IntegerField()
    score = serializers.IntegerField()
    start = serializers.IntegerField(allow_null=True)
    item_scores = serializers.ListField(child=serializers.IntegerField(), allow_null=True)
    answers = serializers.ListField(child=serializers.CharField(allow_null=True), allow_null=True)
    trial_scores = serializers.DictField(child=serializers.IntegerField())
    mark_again = _build_recheck_field()
    revision = serializers.IntegerField()
    updated = serializers.DateTimeField()
    adaptive_items = serializers.SerializerMethodField(
        help_text="For an adaptive test, the administered items' ids, in the order of item_scores "
        "and answers. Then easiest and hardest are not booklet positions."
    )

    def get_adaptive_items(self, return_: Return) -> list[str] | None:
        return get_adaptive_item_codes(return_)


class ReturnFilters(StrictSerializer):
    sitting = NaturalField(required=False)
    pupil = NaturalField(required=False)
    school_class = NaturalField(required=False, source="sitting__school_class")
    bank = NaturalField(required=False, source="sitting__booklet__bank")


class ReturnViewSet(WorkspaceViewSet):
    model = Return
    serializer_class = ReturnSerializer
    filters = ReturnFilters
    lookup_url_kwarg = "return_id"

    def optimize_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.prefetch_related("pool")

    @extend_schema(request=NewReturnsSerializer, responses={200: SavedSerializer})
    def create(self, request: Request) -> Response:
        """Save a sitting's returns atomically. The request is idempotent.

        The status is 409 if a pupil already has a different return, unless its `revision` is sent.
        """
        body = self.validate_body(NewReturnsSerializer)
        sitting, rows = body["sitting"], body["returns"]
        revisions = {row["pupil"]: row["revision"] for row in rows}
        if len(revisions) < len(rows):
            raise InputError(_("A pupil is listed twice."), "returns", code="duplicate_pupil")
        edition = sitting.booklet.edition
        checked = {row["pupil"] for row in rows if row["checked"]}
        current = sitting.returns.filter(**build_pupil_filter(checked))
        stored = {return_.pupil_id: return_.observation for return_ in current}
        observations = _build_observations(get_mark_scheme(sitting.booklet, edition), rows, stored)
        absent = revisions.keys() - observations.keys()
        expected = None if body["replace"] else revisions
        saved = save_returns(sitting, observations, self.user, expected, absent, edition, checked)
        unchanged_count = len(observations) - len(saved)
        return Response({"saved": len(saved), "unchanged": unchanged_count, "absent": len(absent)})

    def destroy(self, request: Request, return_id: int) -> Response:
        """Delete the return. It remains in the sitting's history."""
        return_ = self.get_object()
        remove_return(return_.sitting, return_.pupil, return_.revision, author=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


def _build_observations(
    scheme: MarkScheme, rows: list[dict[str, Any]], stored: dict[int, Observation]
) -> dict[int, Observation]:
    """Return the observations by pupil id, except absentees. Errors are keyed by row index.

    A checked row with no results takes its pupil's observation from `stored`.
    """
    observations, errors = {}, {}
    for index, row in enumerate(rows):
        has_results = bool(row.keys() - {"pupil", "absent", "checked", "revision"})
        try:
            if row["absent"]:
                if has_results or row["checked"]:
                    message = _("An absent pupil cannot have results.")
                    raise InputError(message, "absent", code="conflicting_fields")
            elif has_results or not row["checked"]:
                observations[row["pupil"]] = build_observation(scheme, _build_input(scheme, row))
            elif row["pupil"] in stored:
                observations[row["pupil"]] = stored[row["pupil"]]
            else:
                message = _("This pupil has no return to confirm.")
                raise InputError(message, "checked", code="missing_return")
        except InputError as error:
            errors[str(index)] = {error.field or "non_field_errors": [str(error)]}
    if errors:
        raise serializers.ValidationError({"returns": errors})
    return observations


def _build_input(scheme: MarkScheme, row: dict[str, Any]) -> ReturnInput:
    if "item_scores" in row and "answers" in row:
        message = _("Send either item_scores or answers, not both.")
        raise InputError(message, "answers", code="conflicting_fields")
    if len(row.get("trial_scores", ())) > len(scheme.trials):
        message = _("The booklet has {count} lettered items.").format(count=len(scheme.trials))
        raise InputError(message, "trial_scores", code="too_many_trial_scores")
    field = "answers" if "answers" in row else "item_scores"
    mode = EntryMode.ANSWERS if "answers" in row else EntryMode.MARKS
    easiest, hardest, score, start = map(row.get, ("easiest", "hardest", "score", "start"))
    items, trials = row.get(field), row.get("trial_scores")
    return ReturnInput(mode, easiest, hardest, score, start, items, trials, field)


class MeasureSerializer(FiguresSerializer):
    id = serializers.IntegerField(help_text="The return's id.")
    sitting = serializers.IntegerField()
    pupil = serializers.IntegerField()
    bank = serializers.IntegerField(help_text="Measures of different banks cannot be compared.")
    date = serializers.DateField()
    unit = serializers.CharField()
    provisional = serializers.BooleanField(help_text="True if based on guessed difficulties.")
    mark_again = _build_recheck_field()
    estimator = serializers.CharField()
    edition = serializers.IntegerField()

    def to_representation(self, return_: Any) -> dict[str, Any]:
        sitting = return_.sitting
        bank = sitting.booklet.bank
        return {
            "id": return_.pk,
            "sitting": sitting.pk,
            "pupil": return_.pupil_id,
            "bank": bank.pk,
            "date": sitting.date.isoformat(),
            "measure": bank.scale.to_position(return_.ability),
            "sem": bank.scale.to_distance(return_.standard_error),
            "extreme": EXTREMES[return_.extreme],
            "unit": bank.scale.unit,
            "provisional": return_.provisional,
            "mark_again": return_.recheck,
            "estimator": return_.estimator,
            "edition": return_.edition_number,
        }


class MeasureViewSet(WorkspaceViewSet):
    model = Return
    serializer_class = MeasureSerializer
    filters = ReturnFilters
    lookup_url_kwarg = "return_id"

    def optimize_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        names = "sitting", "pupil", "ability", "standard_error", "extreme", "estimator", "recheck"
        edition = {"provisional": F("edition__provisional"), "edition_number": F("edition__number")}
        return queryset.only(*names).annotate(**edition).prefetch_related("sitting__booklet__bank")
