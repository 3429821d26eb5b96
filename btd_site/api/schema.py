"""drf-spectacular extensions for the OpenAPI schema."""

from typing import Any

from drf_spectacular import openapi
from drf_spectacular.authentication import TokenScheme


class ApiSchema(openapi.AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        view: Any = self.view
        is_list = getattr(view, "action", None) == "list"
        return [view.filters] if is_list and view.filters().fields else []

    def get_operation(
        self, path: str, path_regex: str, path_prefix: str, method: str, registry: Any
    ) -> Any:
        view: Any = self.view  # one instance per operation
        if method != "GET":
            view.pagination_class = None  # a list in the response to a POST is not paginated
        return super().get_operation(path, path_regex, path_prefix, method, registry)


class BearerScheme(TokenScheme):  # type: ignore[no-untyped-call]
    target_class = "btd_site.api.authentication.BearerTokenAuthentication"
    name = "token"
