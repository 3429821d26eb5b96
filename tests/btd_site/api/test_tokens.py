import re

from django.test import Client
from rest_framework.throttling import UserRateThrottle

from btd_site.api.models import Token
from btd_site.core.services import colleagues


def get_status_code(secret):
    return Client().get("/api/banks/", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_a_token_is_shown_once_stored_hashed_and_works_until_revoked(authenticated_client):
    page = authenticated_client.post("/account/tokens/", {"name": "Gradebook"}).text
    secret = re.search(r'value="(btd_[^"]+)"', page)[1]
    token = Token.objects.get()
    assert secret[4:] not in str(vars(token)) + authenticated_client.get("/account/tokens/").text
    assert (get_status_code(secret), get_status_code(token.digest), get_status_code("é")) == (
        200,
        401,
        401,
    )
    assert "Last used" in authenticated_client.get("/account/tokens/").text
    authenticated_client.post(f"/account/tokens/{token.pk}/revoke/")
    assert get_status_code(secret) == 401


def test_reactivated_user_has_no_old_tokens(owner, make_user):
    colleague = make_user("colleague", owner.workspace, "teacher")
    secret = Token.issue_secret(colleague, "Old")
    colleagues.deactivate_colleague(owner, colleague)
    colleague.is_active = True
    colleague.save()
    assert get_status_code(secret) == 401


def test_a_session_cannot_write_without_the_csrf_token(owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    assert client.get("/api/banks/").status_code == 200
    assert client.post("/api/banks/", {"name": "x"}, "application/json").status_code == 403


def test_throttle_is_per_user(api, make_api_client, make_user, monkeypatch):
    monkeypatch.setattr(UserRateThrottle, "THROTTLE_RATES", {"user": "2/minute"})
    responses = [api.get("/api/banks/") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert int(responses[-1]["Retry-After"]) <= 60
    assert make_api_client(make_user("next")).get("/api/banks/").status_code == 200
