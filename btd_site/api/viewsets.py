"""The base viewset and permissions of the API."""

from typing import Any, ClassVar, cast

from django.db.models import Model, QuerySet
from drf_spectacular.types import OpenApiTypes
from rest_framework import permissions, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from btd_site.api.fields import StrictSerializer
from btd_site.core.models import User, WorkspaceScopedModel

FILE_RESPONSE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


class IsDesigner(permissions.IsAuthenticated):
    message = "Only designers and owners may do this."

    def has_permission(self, request: Request, view: APIView) -> bool:
        return isinstance(request.user, User) and request.user.can_edit_banks


class IsDesignerOrReadOnly(IsDesigner):
    def has_permission(self, request: Request, view: APIView) -> bool:
        is_read = request.method in permissions.SAFE_METHODS and request.user.is_authenticated
        return is_read or super().has_permission(request, view)


class WorkspaceViewSet(viewsets.ReadOnlyModelViewSet[Any]):
    """The rows of `model` visible to the user. Each `filters` field's `source` is an ORM lookup."""

    model: ClassVar[type[WorkspaceScopedModel]]
    filters: ClassVar[type[StrictSerializer]] = StrictSerializer
    lookup_value_converter = "int"

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):  # set during schema generation
            return self.model._default_manager.none()
        return self.optimize_queryset(self.model.filter_visible(self.user).order_by("pk"))

    def optimize_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """Return `queryset` with related rows preloaded, for a constant query count per page."""
        return queryset

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.action != "list":
            return queryset
        query = self.request.query_params.dict()
        filter_values = {name: query[name] for name in query.keys() - {"page", "page_size"}}
        return queryset.filter(**self.validate_data(self.filters, filter_values))

    def validate_data(
        self, serializer: type[StrictSerializer], data: Any, partial: bool = False
    ) -> dict[str, Any]:
        context = self.get_serializer_context()
        return serializer(data=data, partial=partial, context=context).validate_data()

    def validate_body(self, serializer: type[StrictSerializer] | None = None) -> dict[str, Any]:
        serializer = serializer or cast(type[StrictSerializer], self.get_serializer_class())
        return self.validate_data(serializer, self.request.data, self.request.method == "PATCH")

    def build_response(self, instance: Model, status_code: int = status.HTTP_200_OK) -> Response:
        """Return a response with `instance`, reloaded from the database."""
        stored = self.get_queryset().get(pk=instance.pk)
        return Response(self.get_serializer(stored).data, status_code)
