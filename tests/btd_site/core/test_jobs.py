from datetime import timedelta

from django.db import OperationalError
from django.utils import timezone

from btd_site.core import jobs
from btd_site.core.files import UserFile
from btd_site.core.log_formatting import RedactingFormatter
from btd_site.core.models import Job, StoredFile
from btd_site.core.services.colleagues import deactivate_colleague
from tests.support.sample_app import tasks  # noqa: F401 (registers the sample tasks)


def get_past_time(**duration):
    return timezone.now() - timedelta(**duration)


def test_job_page_redirects_after_completion(
    authenticated_client, owner, outsider_client, run_jobs
):
    url = jobs.start_job(owner, "Work", "sample.succeed").get_absolute_url()
    assert "Starting" in authenticated_client.get(url).text
    run_jobs()
    assert authenticated_client.get(url).url == "/banks/"
    assert authenticated_client.get(url, headers={"HX-Request": "true"})["HX-Redirect"] == "/banks/"
    assert outsider_client.get(url).status_code == 404


def test_input_error_is_displayed_and_crash_is_logged_without_its_message(
    authenticated_client, owner, run_jobs, caplog
):
    rejected = jobs.start_job(owner, "Work", "sample.refuse")
    crashed = jobs.start_job(owner, "Work", "sample.crash")
    run_jobs()
    assert (
        "Row 3 has no &lt;item&gt;." in authenticated_client.get(rejected.get_absolute_url()).text
    )
    assert "Something went wrong" in authenticated_client.get(crashed.get_absolute_url()).text
    (record,) = [record for record in caplog.records if record.exc_info]
    record.exc_info[1].args = ("typed by a user",)
    logged = RedactingFormatter().format(record)
    assert "KeyError" in logged
    assert "tasks.py" in logged
    assert "typed by a user" not in logged


def test_job_is_retried_after_heartbeat_timeout_up_to_max_attempts(owner, run_jobs):
    for heartbeat, attempts in [
        (get_past_time(seconds=5), 1),
        (get_past_time(minutes=1), 1),
        (get_past_time(minutes=1), 3),
    ]:
        job = jobs.start_job(owner, "Work", "sample.succeed")
        job.state, job.heartbeat, job.attempts = "running", heartbeat, attempts
        job.save()
    run_jobs()
    assert [job.state for job in Job.objects.order_by("pk")] == ["running", "done", "failed"]


def test_expired_files_and_finished_jobs_are_deleted(owner, run_jobs):
    StoredFile.store_file(owner, UserFile("old.csv", b"1"))
    jobs.start_job(owner, "Old", "sample.succeed")
    run_jobs()
    jobs.start_job(owner, "Waiting", "sample.succeed")
    StoredFile.objects.update(created=get_past_time(days=3))
    Job.objects.update(heartbeat=get_past_time(days=3))
    StoredFile.store_file(owner, UserFile("new.csv", b"1"))
    jobs.delete_expired_rows()
    assert (StoredFile.objects.count(), Job.objects.get().title) == (2, "Waiting")
    run_jobs()  # which might have needed the old file
    jobs.delete_expired_rows()
    assert StoredFile.objects.get().name == "new.csv"


def test_a_removed_colleagues_job_is_not_run(owner, make_user, run_jobs, tmp_path):
    for user in (owner, removed_user := make_user("leaver", owner.workspace)):
        jobs.start_job(user, "Work", "sample.leave_mark", {"output_directory": str(tmp_path)})
    deactivate_colleague(owner, removed_user)
    run_jobs()
    assert [job.state for job in Job.objects.order_by("pk")] == ["done", "failed"]
    assert len(list(tmp_path.iterdir())) == 1


def test_health_reports_stalled_jobs_and_unreachable_database(client, owner, monkeypatch):
    jobs.start_job(owner, "Work", "sample.succeed")
    assert client.get("/health/").json()["jobs"] == "ok"
    Job.objects.update(created=get_past_time(minutes=5))
    assert client.get("/health/").json()["jobs"] == "stalled"

    def raise_database_error():
        raise OperationalError

    monkeypatch.setattr("btd_site.core.views.health.is_stalled", raise_database_error)
    assert client.get("/health/").status_code == 503
