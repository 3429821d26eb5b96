import shutil
import sqlite3
import threading
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import connection

from btd_site.core import jobs
from btd_site.core.log_formatting import RedactingFormatter


def test_full_disk_is_reported_and_logged(client, db, monkeypatch, caplog, settings):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL does not store its data in the data directory")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=4096))
    response = client.get("/health/")
    assert (response.status_code, response.json()["database"]) == (503, "disk full")
    assert f"The disk is full: 4,096 bytes are free in {settings.DATA_DIR}" in caplog.text


@pytest.mark.parametrize(("is_blocked", "expected"), [(True, "stalled"), (False, "ok")])
def test_blocked_job_is_reported_and_busy_job_is_not(
    client, transactional_db, owner, run_jobs, monkeypatch, caplog, is_blocked, expected
):
    statuses, duration_seconds = [], 4

    def run_task(job):
        end_time = time.monotonic() + duration_seconds
        while time.monotonic() < end_time:
            if is_blocked:
                threading.Event().wait(duration_seconds)
        statuses.append(client.get("/health/").json()["jobs"])
        return jobs.TaskResult("/banks/")

    jobs.start_job(owner, "Work", "sample.succeed")
    monkeypatch.setitem(jobs.load_tasks(), "sample.succeed", run_task)
    monkeypatch.setattr(jobs, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(jobs, "BLOCKED_TIMEOUT_SECONDS", 1, raising=False)
    monkeypatch.setattr(jobs, "HEARTBEAT_TIMEOUT", timedelta(seconds=1))
    run_jobs()
    assert statuses == [expected]
    assert ("in run_task" in caplog.text) == is_blocked


def test_log_quotes_the_sqlite_driver_error():
    error = sqlite3.OperationalError("database or disk is full")
    logged = RedactingFormatter().formatException((type(error), error, None))
    assert logged == "OperationalError: database or disk is full"
