"""Stateless design and scoring routes, equivalent to `btd design` and `btd score`."""

from itertools import chain
from typing import Any

import numpy as np
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from btd_site.api.fields import EnumField, FiniteField, NaturalField, StrictSerializer
from btd_site.core.exceptions import InputError
from design.assembly.inputs import build_precision, build_target
from design.planning.plans import MAX_LENGTH
from design.planning.target import Shape
from itembank.irt.base import Estimator, ExtremeScore
from itembank.irt.rasch.model import Rasch
from itembank.irt.scale import MAX_LOGITS, RASCH_UNITS, Scale, Unit
from scoring.analysis.observations import Observation, find_invalid_totals, validate_totals

MAX_TRIPLES = 100_000
EXTREMES: dict[int, str | None] = {
    ExtremeScore.ZERO: "zero",
    ExtremeScore.NONE: None,
    ExtremeScore.PERFECT: "perfect",
}


class PrecisionSerializer(StrictSerializer):
    shape = EnumField(Shape, default=Shape.INTERVAL)
    sem = FiniteField(required=False, help_text="Send either `sem` or `length`.")
    length = NaturalField(required=False)
    segment = NaturalField(required=False, help_text="Items per pupil, for a self-tailored test.")


class TargetSerializer(PrecisionSerializer):
    unit = EnumField(RASCH_UNITS, default=Unit.BRYTE)
    mean = FiniteField()
    sd = FiniteField()


class PlanSerializer(StrictSerializer):
    unit = serializers.CharField()
    height = serializers.FloatField()
    width = serializers.FloatField()
    length = serializers.IntegerField()
    sem = serializers.FloatField()
    error_coefficient = serializers.FloatField()
    lod = serializers.FloatField(help_text="The least observable difference.")
    lsd = serializers.FloatField(help_text="The least significant difference.")
    segment = serializers.IntegerField(allow_null=True)
    crosses = serializers.IntegerField(allow_null=True)
    difficulties = serializers.ListField(child=serializers.FloatField())


class NotedPlanSerializer(PlanSerializer):
    notes = serializers.ListField(child=serializers.CharField())


@extend_schema(request=TargetSerializer, responses=NotedPlanSerializer)
@api_view(["POST"])
def design_test(request: Request) -> Response:
    """Return the best uniform test for a target."""
    body = TargetSerializer(data=request.data).validate_data()
    scale = Scale(body["unit"])
    precision = build_precision(scale, body.get("sem"), body.get("length"), body.get("segment"))
    plan = precision.build_plan(build_target(scale, body["mean"], body["sd"], body["shape"]))
    return Response({**plan.to_dict(scale), "notes": plan.notes})


class TripleListField(serializers.ListField):
    """Validates all rows at once: a child field for each of 100,000 rows would take seconds."""

    child = serializers.ListField(child=NaturalField(), min_length=3, max_length=3)

    def run_child_validation(self, data: Any) -> Any:
        is_matrix = set(map(type, data)) == {list} and set(map(len, data)) == {3}
        if is_matrix and set(map(type, chain.from_iterable(data))) == {int}:
            return data
        return super().run_child_validation(data)


class ScoringSerializer(StrictSerializer):
    unit = EnumField(RASCH_UNITS, help_text="The unit of difficulties and measures.")
    difficulties = serializers.ListField(
        child=FiniteField(), min_length=1, max_length=MAX_LENGTH, help_text="In booklet order."
    )
    estimator = EnumField([Estimator.ML, Estimator.WARM], default=Estimator.ML)
    returns = TripleListField(
        min_length=1, max_length=MAX_TRIPLES, help_text="Each is [easiest, hardest, score]."
    )


class FiguresSerializer(StrictSerializer):
    measure = serializers.FloatField()
    sem = serializers.FloatField()
    extreme = serializers.CharField(
        allow_null=True, help_text="For a zero or a perfect score the measure is only a bound."
    )


@extend_schema(request=ScoringSerializer, responses=FiguresSerializer(many=True))
@api_view(["POST"])
def score_returns(request: Request) -> Response:
    """Return a measure for each return, in request order."""
    body = ScoringSerializer(data=request.data).validate_data()
    scale = Scale(body["unit"])
    difficulties = scale.from_position(np.array(body["difficulties"]))
    if np.abs(difficulties).max() > MAX_LOGITS:
        message = f"Each difficulty must be within ±{MAX_LOGITS:g} logits. Check the unit."
        raise InputError(message, "difficulties", code="difficulty_out_of_range")
    model = Rasch(difficulties)
    totals = np.array([*chain.from_iterable(body["returns"])]).reshape(-1, 3).T
    for index in np.flatnonzero(find_invalid_totals(totals, model.max_scores)):
        try:
            validate_totals(Observation(*body["returns"][index]), model.max_scores)
        except InputError as error:
            raise serializers.ValidationError({"returns": {str(index): [str(error)]}}) from None
    easiest, hardest, scores = totals
    measures = model.estimate_from_totals(easiest, hardest, scores, body["estimator"])
    positions = scale.to_position(measures.abilities).tolist()
    sems = scale.to_distance(measures.standard_errors).tolist()
    rows = zip(positions, sems, map(EXTREMES.get, measures.extremes.tolist()), strict=True)
    return Response([{"measure": value, "sem": sem, "extreme": side} for value, sem, side in rows])
