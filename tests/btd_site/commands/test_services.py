"""The start, the queue and the shutdown of real `btd serve` and `btd worker` processes."""

import shutil
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date

import pytest

from btd_site.database.backups import create_backup
from scoring.formats.people import Person
from scoring.onscreen.actions import GRACE_PERIOD, begin_attempt
from scoring.onscreen.administration import ScreenTestSettings, open_test
from scoring.services.classes import create_class
from scoring.services.sittings import create_sitting
from tests.support.live_server import HttpClient, wait_until

START_JOB = """
from btd_site.core.jobs import start_job
start_job(User.objects.get(), "Work", "sample.record_standard_input", {{"output_directory": {!r}}})
"""
EXPIRE_SOON = """
from scoring.onscreen.actions import GRACE_PERIOD
from datetime import timedelta
from django.utils import timezone
TestAttempt.objects.update(deadline=timezone.now() - GRACE_PERIOD + timedelta(seconds={}))
"""


@pytest.fixture
def backup_path(transactional_db, owner, tmp_path):
    create_backup(path := tmp_path / "backup.zip")
    return path


@pytest.mark.parametrize("command", [("serve", "--port", 0, "--no-worker"), ("worker",)])
def test_restore_is_refused_until_the_process_exits(site, backup_path, command):
    site.run_command("restore", backup_path)
    # On PostgreSQL, the process may be on another machine.
    data_directory = f"{site.data_directory}{'-other' if site.environment['DATABASE_URL'] else ''}"
    service = site.start_process(*command, BTD_DATA_DIR=data_directory).wait_until_ready()
    site.run_python("Workspace.objects.update(name='Acknowledged')")

    result = site.run_command("restore", backup_path, "--replace")
    assert result.returncode == 1
    assert "The site is running" in result.stderr
    assert site.run_python("print(Workspace.objects.get())") == "Acknowledged"

    service.kill_group()
    assert site.run_command("restore", backup_path, "--replace").returncode == 0


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_database_file_is_complete_after_a_clean_stop(make_site, tmp_path, stop_signal):
    site = make_site(postgresql=False)
    server = site.start_server()
    server.create_owner_client()
    # SQLite checkpoints by itself only when the last connection closes.
    with closing(sqlite3.connect(site.data_directory / "btd.sqlite3")) as idle_connection:
        idle_connection.execute("SELECT 1 FROM core_user").fetchall()
        server.process.send_signal(stop_signal)
        assert server.process.wait() == 0
        copy_path = shutil.copy(site.data_directory / "btd.sqlite3", tmp_path)
    with closing(sqlite3.connect(copy_path)) as copy:
        assert copy.execute("SELECT username FROM core_user").fetchall() == [("owner",)]
    assert "Traceback" not in server.output


def test_worker_has_no_pipe_on_standard_input(site):
    site.environment["DJANGO_SETTINGS_MODULE"] = "tests.support.sample_app.settings"
    site.start_server().create_owner_client()
    site.run_python(START_JOB.format(str(site.directory)))
    output_path = site.directory / "stdin.txt"
    assert wait_until(lambda: output_path.exists() and output_path.read_text()) == "no pipe"


def test_answers_queued_past_the_deadline_are_counted(
    transactional_db, make_site, owner, booklet, tmp_path
):
    pupil_count, seconds_left = 30, GRACE_PERIOD.total_seconds()
    school_class = create_class(owner, "7B", [Person(f"Pupil {n}") for n in range(pupil_count)])
    sitting = create_sitting(school_class, booklet, date(2026, 3, 2))
    attempts = [
        begin_attempt(attempt)
        for attempt in open_test(owner, sitting, ScreenTestSettings(minutes=10)).attempts.all()
    ]
    create_backup(tmp_path / "backup.zip")
    site = make_site(postgresql=False)
    site.run_command("restore", tmp_path / "backup.zip")
    url = site.start_server("--no-worker").url
    HttpClient(url).get(attempts[0].get_absolute_url())  # loads the views

    def send_answer(attempt):
        return (
            HttpClient(url).get(attempt.get_absolute_url(), b"action=answer&q=5&answer-5=17").text
        )

    site.run_python(EXPIRE_SOON.format(seconds_left))
    with (
        ThreadPoolExecutor(pupil_count) as executor,
        closing(sqlite3.connect(site.data_directory / "btd.sqlite3")) as writer,
    ):
        writer.execute("BEGIN IMMEDIATE")  # blocks every request thread until after the deadline
        pages = executor.map(send_answer, attempts)
        time.sleep(seconds_left + 1)
    assert sum("not counted" in page for page in pages) == 0
    counted = site.run_python("print(Return.objects.filter(easiest=5, hardest=5).count())")
    assert counted == str(pupil_count)
