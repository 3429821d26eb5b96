from django.http import HttpResponse
from django.urls import include, path

from btd_site.core.permissions import allow_pupils, build_pupil_url


@allow_pupils
def render_pupil_page(request):
    return HttpResponse(build_pupil_url(request, "/sample/"))


urlpatterns = [path("sample/", render_pupil_page), path("", include("btd_site.urls"))]


def test_pupil_view_allows_remote_clients_and_uses_classroom_url(client, settings, db):
    settings.ROOT_URLCONF = __name__
    assert client.get("/sample/").text == "http://testserver/sample/"
    settings.CLASSROOM_URL = "http://127.0.0.2:8000"
    assert client.get("/sample/", REMOTE_ADDR="127.0.0.3").text == "http://127.0.0.2:8000/sample/"
    assert client.post("/sign-in/", REMOTE_ADDR="127.0.0.3").status_code == 403
