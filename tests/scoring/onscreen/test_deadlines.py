import time
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from btd_site.core.jobs import run_periodic_tasks
from scoring.models import TestAttempt
from scoring.onscreen.administration import close_test, submit_expired_attempts

HOUR = 3600


@pytest.fixture
def set_clock(monkeypatch):
    """Shift the system clock from the real time. With `stepped`, the monotonic clock stays."""
    real_now, real_time = timezone.now, time.time

    def shift_clock(seconds, stepped=False):
        monkeypatch.setattr(timezone, "now", lambda: real_now() + timedelta(seconds=seconds))
        monkeypatch.setattr(time, "time", lambda: real_time() + seconds * stepped)

    return shift_clock


@pytest.fixture
def pupil(open_screen_test, booklet, make_pupil_client):
    _sitting, attempts = open_screen_test(booklet, minutes=10)
    return make_pupil_client(attempts[0]).begin_test().answer_with_ability(9, ["10"])


def send_answer(pupil, arrived_at):
    fields = {"action": "answer", "q": "11", "answer-11": "7"}
    return Client().post(pupil.url, fields, follow=True, **{"btd.arrival_time": arrived_at}).text


@pytest.mark.parametrize(("delay_seconds", "expected_length"), [(-1, 2), (6, 1)])
def test_deadline_applies_to_arrival_time_after_auto_submission(
    pupil, set_clock, delay_seconds, expected_length
):
    set_clock(HOUR)
    run_periodic_tasks()
    page = send_answer(pupil, pupil.attempt.deadline + timedelta(seconds=delay_seconds))
    assert pupil.attempt.test.sitting.returns.get().item_count == expected_length
    assert pupil.attempt.state == "done"
    assert ("not counted" in page) == (expected_length == 1)


def test_answer_that_arrived_before_the_test_was_closed_is_counted(pupil, owner):
    arrived_at, test = timezone.now(), pupil.attempt.test
    close_test(owner, test)
    submit_expired_attempts(test)
    assert "Your teacher has closed the test" in send_answer(pupil, arrived_at)
    assert (test.sitting.returns.get().item_count, pupil.attempt.state) == (2, "done")


@pytest.mark.parametrize("step_seconds", [HOUR, -HOUR])
def test_clock_step_does_not_change_the_time_left(pupil, set_clock, step_seconds):
    set_clock(step_seconds, stepped=True)
    run_periodic_tasks()
    assert pupil.attempt.state == "working"
    assert 540 < pupil.answer_with_ability(9).response.context["seconds"] <= 600


def test_attempt_timed_out_by_incorrect_clock_resumes(pupil, set_clock):
    set_clock(HOUR)  # as in a process that cannot detect the step
    run_periodic_tasks()
    assert pupil.attempt.state == "done"
    set_clock(0)
    assert 'name="q" value="11"' in Client().get(pupil.url).text
    pupil.answer_with_ability(9).post_form(action="finish")
    assert (pupil.attempt.test.sitting.returns.get().item_count, pupil.attempt.state) == (2, "done")


def test_closing_is_final_for_attempt_that_timed_out_early(pupil, set_clock, owner):
    set_clock(HOUR)
    run_periodic_tasks()
    set_clock(0)
    close_test(owner, pupil.attempt.test)
    assert pupil.answer_with_ability(9).error_code == "test_ended"
    assert pupil.attempt.state == "done"


def test_attempt_submitted_by_pupil_does_not_resume(pupil):
    pupil.post_form(action="finish")
    assert "not counted" in send_answer(pupil, timezone.now() - timedelta(seconds=1))
    assert list(TestAttempt.objects.get(state="done").answers) == ["10"]
