import base64
import io

import pytest
import zxingcpp
from django.test import Client
from django.urls import reverse
from PIL import Image

from itembank.records import ItemRecord, Kind
from scoring.formats.people import Person
from scoring.onscreen import attempts as attempt_module
from scoring.services.classes import add_pupils, remove_pupil

JOIN_URL = "/go/"


def get_error_code(client, access_code):
    return client.post(JOIN_URL, {"code": access_code}).context["error"].code


def create_client_with_cookie():
    client = Client()
    client.get(JOIN_URL)
    return client


def test_slip_qr_code_and_access_code_open_matching_attempt(
    open_screen_test, booklet, authenticated_client, settings
):
    sitting, attempts = open_screen_test(booklet)
    settings.CLASSROOM_URL = "http://classroom.test:8000"
    slip = authenticated_client.get(reverse("screen-slips", args=[sitting.pk])).context["slips"][3]
    (barcode,) = zxingcpp.read_barcodes(Image.open(io.BytesIO(base64.b64decode(slip["qr_image"]))))
    assert barcode.text == settings.CLASSROOM_URL + attempts[3].get_absolute_url()
    raw_code = f" {slip['attempt'].formatted_code.lower()} "
    page = Client(REMOTE_ADDR="192.0.2.7").post(JOIN_URL, {"code": raw_code}, follow=True)
    assert "Pupil 03" in page.text


def test_browser_throttle_does_not_block_other_browsers(open_screen_test, booklet):
    attempts, throttled_client = open_screen_test(booklet)[1], create_client_with_cookie()
    for _index in range(attempt_module.MAX_FAILURES_PER_BROWSER):
        assert get_error_code(throttled_client, "AAAA-AAAA") == "unknown_code"
    assert get_error_code(throttled_client, attempts[0].code) == "throttled"
    other_client = create_client_with_cookie()
    assert [
        other_client.post(JOIN_URL, {"code": attempt.code}).status_code for attempt in attempts
    ] == [302] * 12


def test_ip_throttle_applies_across_cookies(open_screen_test, booklet, monkeypatch):
    monkeypatch.setattr(attempt_module, "MAX_FAILURES_PER_IP", 3)
    attempt = open_screen_test(booklet)[1][0]
    codes = [get_error_code(create_client_with_cookie(), "AAAA-AAAA") for _index in range(4)]
    assert codes == ["unknown_code"] * 3 + ["throttled"]
    assert Client().get(attempt.get_absolute_url()).status_code == 200


@pytest.mark.parametrize("code", ["", "\0" * 8, "é" * 8, "9" * 9000])
def test_malformed_code_or_token_is_rejected(db, client, code):
    assert 'id="code-error"' in client.post(JOIN_URL, {"code": code}).text
    assert client.get(reverse("take", args=[code or "x"])).status_code == 404


def test_reset_removal_and_closing_revoke_access(
    open_screen_test, booklet, authenticated_client, client, school_class, make_pupil_client
):
    sitting, attempts = open_screen_test(booklet)
    make_pupil_client(attempts[1]).complete_test(0, "20")
    authenticated_client.post(
        reverse("screen-seat", args=[sitting.pk, attempts[0].pupil_id]), {"action": "restart"}
    )
    remove_pupil(school_class, attempts[1].pupil)
    assert [client.get(attempt.get_absolute_url()).status_code for attempt in attempts[:3]] == [
        404,
        404,
        200,
    ]
    authenticated_client.post(reverse("screen-close", args=[sitting.pk]))
    assert get_error_code(client, attempts[2].code) == "unknown_code"
    authenticated_client.post(reverse("screen-close", args=[sitting.pk]), {"open": ""})
    assert client.post(JOIN_URL, {"code": attempts[2].code}).status_code == 302


def test_teacher_views_require_class_teacher(
    open_screen_test, booklet, colleague_client, outsider_client, authenticated_client
):
    sitting, attempts = open_screen_test(booklet)
    names = ("sitting-screen", "screen-settings", "screen-slips", "screen-marking", "screen-close")
    urls = [reverse(name, args=[sitting.pk]) for name in names]
    for url in [*urls, reverse("screen-seat", args=[sitting.pk, attempts[0].pupil_id])]:
        assert [
            other_client.post(url).status_code
            for other_client in (colleague_client, outsider_client)
        ] == [404, 404]
        assert authenticated_client.post(url).status_code in (200, 302)
    assert (
        authenticated_client.get(reverse("screen-seat", args=[sitting.pk, 10**30])).status_code
        == 404
    )


def test_settings_change_until_a_pupil_begins(
    sitting, authenticated_client, make_pupil_client, school_class
):
    url = reverse("screen-settings", args=[sitting.pk])
    form_data = {"kind": "adaptive", "sem": "2,275", "length": "30"}
    form = authenticated_client.post(url, form_data | {"sem": "1e9"}).context["form"]
    assert form.has_error("sem", "sem_out_of_range")
    authenticated_client.post(url, form_data | {"kind": "booklet", "sem": "2.3"})
    assert sitting.screen_test.sem == 0.5  # the default, which is shown rounded
    add_pupils(school_class, [Person("Newcomer")])
    codes = set(sitting.screen_test.attempts.values_list("code", flat=True))
    authenticated_client.post(url, form_data)
    attempts = list(sitting.screen_test.attempts.model.objects.all())
    assert (len(attempts), attempts[0].test.sem) == (13, pytest.approx(0.5, abs=1e-3))
    assert codes < {attempt.code for attempt in attempts}
    make_pupil_client(attempts[0]).begin_test()
    form = authenticated_client.post(url, form_data | {"kind": "booklet"}).context["form"]
    assert form.has_error("__all__", "test_begun")


def test_images_are_served_only_for_pending_items(
    open_screen_test, issue_records, make_pupil_client, client
):
    records = [
        ItemRecord(f"P{n}", Kind.NUMBER, f"![a shape]({n}.png)", answers=("1",), difficulty=n - 3)
        for n in range(6)
    ]
    booklet = issue_records(records)
    for n in range(6):
        booklet.bank.images.create(name=f"{n}.png", data=b"picture")
    attempt = open_screen_test(booklet, adaptive=True, has_initial_testlet=False)[1][0]

    def list_served_images():
        urls = [reverse("take-picture", args=[attempt.token, f"{n}.png"]) for n in range(6)]
        return [str(n + 1) for n, url in enumerate(urls) if client.get(url).status_code == 200]

    assert list_served_images() == []
    pupil = make_pupil_client(attempt).begin_test()
    assert list_served_images() == pupil.visible_labels != []
    pupil.complete_test(0.5)
    assert list_served_images() == []


def test_pupil_with_unsubmitted_answers_cannot_be_removed(
    open_screen_test, make_pupil_client, booklet, school_class, authenticated_client, page_text
):
    _sitting, (attempt, *_others) = open_screen_test(booklet)
    pupil = make_pupil_client(attempt).begin_test().answer_with_ability(0, ["20"])
    url = reverse("class-pupil", args=[school_class.pk, attempt.pupil_id])
    assert "not counted yet" in page_text(
        authenticated_client.post(url, {"remove": "1"}, follow=True)
    )
    assert pupil.attempt.answers
    pupil.post_form(action="finish")
    authenticated_client.post(url, {"remove": "1"})
    assert not school_class.pupils.filter(pk=attempt.pupil_id).exists()
    assert attempt.pupil.returns.count() == 1
