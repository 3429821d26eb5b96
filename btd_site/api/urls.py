from django.urls import include, path
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import DefaultRouter

from btd_site.api import (
    banks,
    booklets,
    calibrations,
    classes,
    designs,
    items,
    returns,
    stateless,
    tokens,
)

router = DefaultRouter(use_regex_path=False)
router.include_format_suffixes = False
for name, viewset in {
    "banks": banks.BankViewSet,
    "items": items.ItemViewSet,
    "calibrations": calibrations.CalibrationViewSet,
    "designs": designs.DesignViewSet,
    "booklets": booklets.BookletViewSet,
    "classes": classes.ClassViewSet,
    "pupils": classes.PupilViewSet,
    "sittings": classes.SittingViewSet,
    "returns": returns.ReturnViewSet,
    "measures": returns.MeasureViewSet,
}.items():
    router.register(name, viewset, basename=f"api-{name}")

schema_view = SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer])
swagger_view = SpectacularSwaggerSplitView.as_view(
    url_name="api-schema", template_name="api/browse.html"
)

urlpatterns = [
    path("api/schema/", schema_view, name="api-schema"),
    path("api/schema/browse/", swagger_view, name="api-browse"),
    path("api/design/", stateless.design_test, name="api-design"),
    path("api/score/", stateless.score_returns, name="api-score"),
    path("api/", include(router.urls)),
    path("account/tokens/", tokens.list_tokens, name="tokens"),
    path("account/tokens/<int:token_id>/revoke/", tokens.revoke_token, name="token-revoke"),
]
