from django.urls import include, path

from btd_site import views

urlpatterns = [
    path("", views.render_home, name="home"),
    path("banks/demonstration/", views.load_demonstration, name="load-demonstration"),
    path("", include("btd_site.api.urls")),
    path("", include("btd_site.core.urls")),
    path("", include("itembank.urls")),
    path("", include("design.urls")),
    path("", include("scoring.urls")),
]
