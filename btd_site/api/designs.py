"""Designs. Each is stored as a wizard draft, and can be opened in the wizard."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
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
from btd_site.api.stateless import PlanSerializer, PrecisionSerializer
from btd_site.api.viewsets import WorkspaceViewSet
from btd_site.core.exceptions import InputError
from btd_site.core.i18n import format_truncated_list
from btd_site.core.models import User
from design.assembly.constraints import Quota
from design.assembly.inputs import build_precision, build_target, prefix_errors, validate_groups
from design.assembly.single_form import AssemblyMethod
from design.assembly.specification import DesignSpecification
from design.forms.constraints import (
    MAX_RULES,
    StoredRule,
    build_booklet_exclusion,
    load_constraints,
    serialize_quota,
)
from design.forms.wizard import GROUP_KEYS
from design.models import Booklet, Design
from design.models.booklets import MAX_TITLE_LENGTH
from design.planning.groups import MAX_GROUPS, Group
from design.services import drafts
from design.services.assembly import Proposal
from itembank.irt.scale import RASCH_UNITS, Scale
from itembank.models import Bank

# The keys that are the same in a request body and in `Design.answers`.
SHARED_KEYS = (
    *("mean", "sd", "shape", "sem", "length", "segment"),
    *("pass_mark", "forms", "overlap", "mix_topics", "whole_passages"),
)


class GroupSerializer(StrictSerializer):
    name = serializers.CharField(max_length=40)
    mean = FiniteField()
    sd = FiniteField()


class QuotaSerializer(StrictSerializer):
    name = serializers.CharField(help_text="The name of a topic or tag.")
    least = FiniteField(required=False, max_value=10_000)
    most = FiniteField(required=False, max_value=10_000)
    percent = serializers.BooleanField(default=False)
    tag = serializers.BooleanField(default=False)


def _build_code_lists_field(help_text: str) -> serializers.ListField:
    codes = StringsField(min_length=2)
    return serializers.ListField(
        child=codes, default=list, max_length=MAX_RULES, help_text=help_text
    )


class NewDesignSerializer(PrecisionSerializer):
    bank = RowIdField(Bank)
    title = serializers.CharField(max_length=MAX_TITLE_LENGTH, required=False)
    unit = EnumField(RASCH_UNITS, required=False, help_text="Default: the bank's unit and origin.")
    mean = FiniteField(required=False)
    sd = FiniteField(required=False)
    groups = serializers.ListField(
        child=GroupSerializer(),
        required=False,
        min_length=2,
        max_length=MAX_GROUPS,
        help_text="Replaces `mean` and `sd`. Each group gets a test.",
    )
    method = EnumField(AssemblyMethod, default=AssemblyMethod.MATCH)
    pass_mark = FiniteField(required=False)
    forms = NaturalField(default=1, help_text="Parallel forms.")
    overlap = NaturalField(default=0, help_text="Items shared by forms or by adjacent tests.")
    quotas = serializers.ListField(child=QuotaSerializer(), default=list, max_length=MAX_RULES)
    include = StringsField(default=(), help_text="Items' codes.")
    exclude = StringsField(default=())
    apart = _build_code_lists_field("At most one item of each list.")
    together = _build_code_lists_field("All the items of a list, or none.")
    without = serializers.ListField(
        child=RowIdField(Booklet),
        default=list,
        max_length=MAX_RULES,
        help_text="Booklets whose items are excluded.",
    )
    mix_topics = serializers.BooleanField(default=True, help_text="In a self-tailored booklet.")
    whole_passages = serializers.BooleanField(default=True)
    trials = StringsField(default=(), help_text="Codes of unscored, lettered trial items.")


class DesignSerializer(StrictSerializer):
    id = serializers.IntegerField()
    bank = serializers.IntegerField(source="bank_id")
    title = serializers.CharField(source="__str__")
    unit = serializers.CharField()
    origin = serializers.FloatField()
    updated = serializers.DateTimeField()


class ProposalSerializer(StrictSerializer):
    name = serializers.CharField()
    plan = PlanSerializer()
    sem = serializers.FloatField(help_text="The SEM that these items achieve.")
    notes = StringsField()
    items = serializers.ListField(child=serializers.IntegerField(), help_text="In booklet order.")


class ProposedDesignSerializer(DesignSerializer):
    problem = serializers.CharField(help_text="The error message, if `tests` is empty.")
    tests = ProposalSerializer(many=True)


class DesignFilters(StrictSerializer):
    bank = NaturalField(required=False)


class DesignViewSet(WorkspaceViewSet):
    model = Design
    serializer_class = DesignSerializer
    filters = DesignFilters
    lookup_url_kwarg = "design_id"

    @extend_schema(request=NewDesignSerializer, responses={201: ProposedDesignSerializer})
    def create(self, request: Request) -> Response:
        """Select items for a target. POST the design's id to /api/booklets/ to issue it."""
        body = self.validate_body(NewDesignSerializer)
        design = _create_design(body, self.user)
        specification = _build_specification(body, design)
        proposals = drafts.Draft(design, specification).build_proposals()
        design.answers |= _build_wizard_answers(body, proposals[0].assembly.specification.method)
        design.save()
        return Response(_serialize_design(design, proposals), status.HTTP_201_CREATED)

    @extend_schema(responses=ProposedDesignSerializer)
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Return the design, with items selected from the bank's current contents."""
        design = self.get_object()
        try:
            return Response(_serialize_design(design, drafts.build_proposals(design)))
        except InputError as error:
            return Response(_serialize_design(design, [], str(error)))

    def destroy(self, request: Request, design_id: int) -> Response:
        """Delete the design. Booklets issued from it remain."""
        self.get_object().delete()
        return Response(status=status.HTTP_204_NO_CONTENT)


def _create_design(body: dict[str, Any], author: User) -> Design:
    """Return an unsaved design with everything in `body` that is stored by item id."""
    bank = body["bank"]
    unit = bank.resolve_unit(body.get("unit"))
    scale = bank.scale if unit is bank.scale.unit else Scale(unit)
    design = drafts.build_design(bank, author, scale, title=body.get("title", ""))
    design.answers["rules"] = _build_rules(body)
    design.pinned, design.excluded, design.answers["trials"] = (
        _get_item_ids(bank, body[name], name) for name in ("include", "exclude", "trials")
    )
    return design


def _build_specification(body: dict[str, Any], design: Design) -> DesignSpecification:
    scale, pass_mark = design.scale, body.get("pass_mark")
    groups = _build_groups(body, scale)
    precision = build_precision(scale, body.get("sem"), body.get("length"), body.get("segment"))
    method = body["method"] if pass_mark is None else AssemblyMethod.OPTIMAL
    if method is AssemblyMethod.OPTIMAL and "segment" in body:
        message = _("Optimal assembly and pass marks are for fixed tests. Omit segment.")
        raise InputError(message, "segment", code="optimal_requires_fixed_test")
    return DesignSpecification(
        groups,
        precision,
        scale,
        tuple(load_constraints(design.bank, drafts.get_rules(design))),
        method,
        None if pass_mark is None else scale.from_position(pass_mark),
        body["mix_topics"],
        body["whole_passages"],
        body["forms"],
        body["overlap"],
        drafts.load_trial_items(design),
    )


def _build_groups(body: dict[str, Any], scale: Scale) -> list[Group]:
    if any((name in body) == ("groups" in body) for name in ("mean", "sd")):
        raise InputError(_("Send either mean and sd, or groups."), "mean", code="invalid_target")
    if "groups" not in body:
        return [Group(build_target(scale, body["mean"], body["sd"], body["shape"]))]
    groups = []
    for group in body["groups"]:
        with prefix_errors(group["name"]):
            target = build_target(scale, group["mean"], group["sd"], body["shape"])
        groups.append(Group(target, group["name"]))
    validate_groups(groups)
    return groups


def _build_wizard_answers(body: dict[str, Any], method: AssemblyMethod) -> dict[str, Any]:
    """Return the `Design.answers` from which the wizard builds the same specification."""
    answers = {key: body[key] for key in SHARED_KEYS if key in body}
    for keys, group in zip(GROUP_KEYS, body.get("groups", ()), strict=False):
        answers |= zip(keys, (group["name"], group["mean"], group["sd"]), strict=True)
    return answers | {
        "who": "several" if "groups" in body else "group",
        "way": "moments",
        "by": "sem" if "sem" in body else "length",
        "use": "tailored" if "segment" in body else "fixed",
        "aim": "pass" if "pass_mark" in body else method,
        "links": body["overlap"],
    }


def _build_rules(body: dict[str, Any]) -> list[StoredRule]:
    bank = body["bank"]
    for booklet in body["without"]:
        if booklet.bank_id != bank.pk:
            message = _("Booklet {id} is from another bank.").format(id=booklet.pk)
            raise InputError(message, "without", code="bank_mismatch")
    rules = [
        serialize_quota(Quota(*map(quota.get, ("name", "least", "most", "percent", "tag"))))
        for quota in body["quotas"]
    ]
    for kind in ("apart", "together"):
        rules += [{"kind": kind, "items": _get_item_ids(bank, codes, kind)} for codes in body[kind]]
    return rules + [build_booklet_exclusion(booklet) for booklet in body["without"]]


def _get_item_ids(bank: Bank, codes: Sequence[str], field: str) -> list[int]:
    ids_by_code = dict(bank.items.filter(code__in=codes).values_list("code", "pk"))
    if unknown := [code for code in codes if code not in ids_by_code]:
        message = _("The bank has no item {}.").format(format_truncated_list(unknown))
        raise InputError(message, field, code="unknown_item")
    return list(ids_by_code.values())


def _serialize_design(design: Design, proposals: list[Proposal], error: str = "") -> dict[str, Any]:
    tests = [
        {
            "name": proposal.name,
            "plan": proposal.plan.to_dict(design.scale),
            "sem": design.scale.to_distance(proposal.assembly.sem),
            "notes": [*proposal.plan.notes, *proposal.assembly.build_notes(design.scale)],
            "items": proposal.item_ids,
        }
        for proposal in proposals
    ]
    return {**DesignSerializer(design).data, "problem": error, "tests": tests}
