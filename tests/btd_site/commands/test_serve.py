import http.client
import json
import os
import signal
import socket
import sys
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from django.core.files import locks

from btd_site.server import listeners
from btd_site.server.http_server import KEEP_ALIVE_LIMIT
from tests.support.errors import raises_input_error
from tests.support.live_server import HttpClient, execute_on_postgresql, wait_until

START_JOB = """
from btd_site.core.jobs import start_job
job = start_job(User.objects.get(), "Work", "sample.{}", {{"output_directory": {!r}}})
print(job.get_absolute_url())
"""


def has_exited(lock_path):
    with lock_path.open() as file:
        return locks.lock(file, locks.LOCK_EX | locks.LOCK_NB)


def test_setup_link_creates_an_owner_that_persists_after_restart(site):
    server = site.start_server()
    anonymous_client = HttpClient(server.url)
    assert "no owner yet" in anonymous_client.get("/").text
    assert anonymous_client.get(f"/setup/{'0' * 32}/").status == 404
    assert anonymous_client.get("/static/css/site.css").status == 200
    assert anonymous_client.get("/", headers={"Host": "elsewhere.example"}).status == 400
    assert json.loads(anonymous_client.get("/health/").data) == {"database": "ok", "jobs": "ok"}
    owner = server.create_owner_client()
    assert "Sign out" in owner.get("/").text
    assert anonymous_client.get(server.setup_link).url.endswith("/sign-in/")
    assert all(
        path.stat().st_mode & 0o077 == 0
        for path in [site.data_directory, *site.data_directory.iterdir()]
    )

    server.process.send_signal(signal.SIGINT)
    assert server.process.wait() == 0
    assert "Traceback" not in server.output
    restarted = site.start_server()
    assert "/setup/" not in restarted.output
    assert "Sign out" in owner.get(restarted.url).text

    port = urlsplit(restarted.url).port
    link = site.run_command("accounts", "--reset", "Owner", "--port", port).stdout.strip()
    assert "Choose a new password" in anonymous_client.get(link).text
    assert site.run_command("accounts").stdout.split() == ["owner", "owner"]


def test_killed_worker_restarts_retries_its_job_and_exits_with_the_server(site):
    site.environment["DJANGO_SETTINGS_MODULE"] = "tests.support.sample_app.settings"
    server = site.start_server()
    owner = server.create_owner_client()
    job = site.run_python(START_JOB.format("hang_once", str(site.directory)))
    first = wait_until(lambda: list(site.directory.glob("*.worker")))[0]
    os.kill(int(first.stem), signal.SIGKILL)
    site.run_python("Job.objects.update(heartbeat='2000-01-01 00:00Z')")  # skips the 30 s timeout
    wait_until(lambda: owner.get(job).url.endswith("/banks/"))

    (second,) = set(site.directory.glob("*.worker")) - {first}
    assert not has_exited(second)
    server.process.kill()
    wait_until(lambda: has_exited(second))


def test_concurrent_processes_use_one_database_and_run_each_job_once(site):
    site.environment["DJANGO_SETTINGS_MODULE"] = "tests.support.sample_app.settings"
    # Machines share a PostgreSQL database and nothing else. SQLite is for one machine.
    is_distributed = bool(site.environment["DATABASE_URL"])
    processes = [
        site.start_process(
            *command, BTD_DATA_DIR=f"{site.data_directory}{number if is_distributed else ''}"
        )
        for number, command in enumerate(2 * [("serve", "--port", 0, "--no-worker"), ("worker",)])
    ]
    first, _, second, _ = [process.wait_until_ready() for process in processes]
    assert urlsplit(first.setup_link).path == urlsplit(second.setup_link).path
    assert "Sign out" in first.create_owner_client().get(second.url).text

    site.run_python(START_JOB.format("leave_mark", str(site.directory)) * 30)
    wait_until(lambda: sum(p.output.count("ended after") for p in processes) >= 30)
    marks = [mark.name.split("-")[0] for mark in site.directory.glob("*.mark")]
    assert len(marks) == len(set(marks)) == 30


def test_server_and_worker_recover_from_a_postgresql_outage(make_site):
    site = make_site(postgresql=True)
    site.environment["DJANGO_SETTINGS_MODULE"] = "tests.support.sample_app.settings"
    server = site.start_server()
    owner, name = server.create_owner_client(), site.directory.name
    execute_on_postgresql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    execute_on_postgresql(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    assert owner.get("/health/").status == 503
    wait_until(lambda: "The worker cannot reach" in server.output)
    execute_on_postgresql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    job = site.run_python(START_JOB.format("leave_mark", str(site.directory)))
    wait_until(lambda: owner.get(job).url.endswith("/banks/"))
    assert urlsplit(site.environment["DATABASE_URL"]).password not in server.output


@pytest.mark.parametrize(
    ("path", "headers", "expected_text"),
    [
        ("/health/", {}, b"ok"),
        ("/static/css/site.css", {}, b"body"),
        ("/static/css/site.css", {"If-Modified-Since": "Fri, 01 Jan 2100 00:00:00 GMT"}, b"body"),
    ],
)
def test_idle_connections_are_limited_but_a_slow_request_is_kept(
    site, path, headers, expected_text
):
    netloc = urlsplit(site.start_server("--no-worker").url).netloc
    with ExitStack() as stack:
        slow, *devices = (
            stack.enter_context(closing(http.client.HTTPConnection(netloc))) for _ in range(700)
        )
        slow.putrequest("POST", "/go/")
        slow.putheader("Content-Length", "6")
        slow.endheaders(b"cod")
        for device in devices:
            device.request("GET", path, headers=headers)
            response = device.getresponse()
            assert expected_text in response.read() or response.status == 304
        assert sum(device.sock is not None for device in devices) == KEEP_ALIVE_LIMIT
        slow.send(b"e=A")  # a wait for the ordinary timeout would have dropped this one first
        assert slow.getresponse().status == 200


def test_bind_error_names_the_port(btd):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        outcome = btd("serve", "--port", port)
    assert (outcome.exit_code, outcome.error_code) == (1, "bind_failed")
    assert f"port {port}" in outcome.err


def test_log_contains_ids_and_omits_tokens_and_names(site):
    server = site.start_server("--no-worker", BTD_LOG_REQUESTS="1")
    owner = server.create_owner_client()
    for path in ("/join/SECRET/", "/jion/SECRET/", "/log/?q=SECRET", "/colleagues/77/"):
        owner.get(path)
    assert owner.get("/join/SECRET/", data=b"no=token").status == 403
    owner.sign_in("SECRET", "SECRET")
    log = server.output.split("Ctrl+C")[1]
    assert "GET /colleagues/77/ 404" in log
    assert "User 1 signed in from 127.0.0.1" in log
    assert "SECRET" not in log
    assert server.setup_link.split("/")[-2] not in log


@pytest.mark.skipif(sys.platform != "linux", reason="needs more than one loopback address")
def test_classroom_mode_forbids_teacher_pages_to_remote_clients(site):
    server = site.start_server("--classroom", "--host", "127.0.0.2", "--no-worker")
    port = urlsplit(server.url).port
    assert f"lead to http://127.0.0.2:{port}/" in server.output

    def get_remote_status(path, **headers):
        device = http.client.HTTPConnection("127.0.0.2", port, source_address=("127.0.0.3", 0))
        device.request("GET", path, headers={"X-Forwarded-For": "127.0.0.1", **headers})
        return device.getresponse().status

    assert get_remote_status(urlsplit(server.setup_link).path) == 403
    owner = server.create_owner_client()
    assert owner.get("/banks/").status == 200
    session = "; ".join(f"{cookie.name}={cookie.value}" for cookie in owner.cookies)
    assert {get_remote_status(path, Cookie=session) for path in ("/", "/sign-in/", "/banks/")} == {
        403
    }
    assert get_remote_status("/static/css/site.css") == 200


def test_classroom_mode_binds_only_private_addresses(monkeypatch):
    local_ips = ["127.0.0.1", "172.17.0.1", "203.0.113.9", "192.168.1.20"]
    monkeypatch.setattr(listeners, "_list_local_ips", lambda: local_ips)
    assert listeners.find_classroom_hosts(None) == ["192.168.1.20", "172.17.0.1"]
    local_ips[:] = ["127.0.0.1", "203.0.113.9"]
    with raises_input_error("no_local_network"):
        listeners.find_classroom_hosts("0.0.0.0")
