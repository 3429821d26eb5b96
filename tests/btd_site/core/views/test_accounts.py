import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from btd_site.api.models import Token
from btd_site.core.models import ThrottleRecord, User
from btd_site.core.services.accounts import build_password_path, compute_setup_token
from tests.support.live_server import PASSWORD

NEW_PASSWORD_FIELDS = {"new_password1": "another good one", "new_password2": "another good one"}


def sign_in(
    username="owner", password=PASSWORD, browser=None, ip_address="127.0.0.1", **extra_fields
):
    fields = {"username": username, "password": password, **extra_fields}
    return (browser or Client()).post("/sign-in/", fields, REMOTE_ADDR=ip_address)


def is_throttled(response):
    return response.context["form"].has_error("__all__", "throttled")


def is_signed_in(browser):
    return browser.get("/account/").status_code == 200


def test_the_setup_link_refuses_a_weak_password_and_works_once(client, db):
    url = f"/setup/{compute_setup_token()}/"
    client.post(url, {"username": "a", "password1": "password", "password2": "password"})
    assert not User.objects.exists()
    for name in ("head@school.example", "second"):
        Client().post(url, {"username": name, "password1": PASSWORD, "password2": PASSWORD})
    owner = User.objects.get()
    assert (owner.is_owner, owner.email) == (True, "head@school.example")


def test_sign_in_ignores_case_and_persists_only_on_request(owner):
    assert sign_in(" Owner ").cookies["btd_session"]["max-age"] == ""
    assert sign_in(stay="on").cookies["btd_session"]["max-age"] > 0


@pytest.mark.parametrize(
    ("requested", "expected"),
    [("/log/", "/log/"), ("//elsewhere.example/", "/"), ("https://a.example", "/"), ("word", "/")],
)
def test_sign_in_redirects_only_to_local_paths(owner, requested, expected):
    assert sign_in(next=requested).url == expected


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 5000, "nobody"])
def test_invalid_usernames_are_rejected(owner, name):
    assert 'role="alert">' in sign_in(name).text.split("<main")[1]


def test_throttle_blocks_one_username_and_ip_for_two_minutes(owner, make_user):
    make_user("colleague", owner.workspace)
    for guess in ["owner", "OWNER", "Owner", "owner", "owner"]:
        assert sign_in(guess, "wrong").context["form"].has_error("__all__", "invalid_login")
    assert sign_in("colleague").status_code == 302
    assert sign_in(ip_address="127.0.0.9").status_code == 302
    ThrottleRecord.objects.update(created_at=F("created_at") - timedelta(seconds=110))
    for _ in range(6):  # rejected attempts do not extend the block
        assert is_throttled(sign_in())
    ThrottleRecord.objects.update(created_at=F("created_at") - timedelta(seconds=11))
    assert sign_in().status_code == 302


def test_known_browser_has_a_separate_throttle_counter(owner, make_user):
    known_browser, other_browser = Client(), Client()
    make_user("other")
    sign_in(browser=known_browser)
    sign_in("other", browser=other_browser)
    known_browser.post("/sign-out/")
    for number in range(15):
        sign_in(password="wrong", ip_address=f"127.0.0.{number + 1}")
    assert is_throttled(sign_in(browser=other_browser, ip_address="127.0.0.99"))
    assert sign_in(browser=known_browser).status_code == 302
    responses = [sign_in(password="wrong", browser=known_browser) for _ in range(6)]
    assert [is_throttled(response) for response in responses] == 5 * [False] + [True]


def test_correct_passwords_are_never_throttled(owner):
    assert {sign_in().status_code for _ in range(20)} == {302}


def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(
    authenticated_client, owner
):
    other = Client()
    other.force_login(owner)
    response = authenticated_client.post(
        "/account/password/", {"password": "x", **NEW_PASSWORD_FIELDS}
    )
    assert response.context["form"].has_error("password", "wrong_password")
    assert is_signed_in(other)
    authenticated_client.post("/account/password/", {"password": PASSWORD, **NEW_PASSWORD_FIELDS})
    assert (is_signed_in(authenticated_client), is_signed_in(other)) == (True, False)
    assert sign_in(password=NEW_PASSWORD_FIELDS["new_password1"]).status_code == 302


def test_changing_the_email_address_needs_the_password(authenticated_client):
    authenticated_client.post("/account/", {"email": "pupil@school.example", "password": "x"})
    assert User.objects.get().email == ""
    authenticated_client.post("/account/", {"email": "head@school.example", "password": PASSWORD})
    assert User.objects.get().email == "head@school.example"


def test_a_password_link_works_once_even_during_a_lock(client, owner):
    for _ in range(5):
        sign_in(password="wrong")
    link = build_password_path(owner)
    client.post(client.get(link).url, NEW_PASSWORD_FIELDS)
    assert is_signed_in(client)
    for invalid_link in (link, "/password/AA/x/", f"/password/{'OTk5' * 20}/x/"):
        assert Client().get(invalid_link).status_code == 404


def test_a_link_is_mailed_once_to_a_known_address_only(
    client, owner, settings, mailoutbox, run_jobs
):
    assert "Send me a link" not in client.get("/password/").text
    settings.MAILERS = {"default": {"BACKEND": "django.core.mail.backends.locmem.EmailBackend"}}
    settings.SITE_URL = "https://tests.school.example"
    User.objects.update(email="head@school.example")
    for email in ("Head@school.example", "head@school.example", "nobody@school.example"):
        assert "on its way" in client.post("/password/", {"email": email}, follow=True).text
    run_jobs()
    (mail,) = mailoutbox
    assert mail.to == ["head@school.example"]
    path = re.search(r"https://tests.school.example(\S+)", mail.body)[1]
    assert "Choose a new password" in client.get(path, follow=True).text


def test_a_new_password_by_link_revokes_the_tokens(client, owner):
    Token.issue_secret(owner, "Script")
    form = client.get(build_password_path(owner)).url
    assert owner.tokens.exists()
    client.post(form, NEW_PASSWORD_FIELDS)
    assert not owner.tokens.exists()
