"""Real `btd` processes on loopback, each site with a new data directory and database.

With DATABASE_URL set, `site` uses a new database on that PostgreSQL server.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from http.cookiejar import CookieJar
from pathlib import Path
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin, urlsplit

import psycopg
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

ROOT = Path(__file__).resolve().parents[2]
POSTGRESQL = os.environ.get("DATABASE_URL")
PASSWORD = "a long password"
TIMEOUT_SECONDS = 120


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition still false after {TIMEOUT_SECONDS} s"
        time.sleep(0.1)
    return result


@dataclass
class ServerResponse:
    status: int
    url: str
    headers: object
    data: bytes

    @property
    def text(self):
        return self.data.decode()

    @property
    def path(self):
        return urlsplit(self.url).path

    @property
    def json(self):
        assert self.status < 300, self.text
        return json.loads(self.data)


class HttpClient:
    """Keeps cookies and follows redirects, as a browser does."""

    def __init__(self, url, *handlers):
        self.url, self.cookies = url, CookieJar()
        self._opener = request.build_opener(
            request.ProxyHandler({}), request.HTTPCookieProcessor(self.cookies), *handlers
        )

    def get(self, path, data=None, headers=None):
        http_request = request.Request(urljoin(self.url, path), data, headers or {})
        try:
            response = self._opener.open(http_request, timeout=TIMEOUT_SECONDS)
        except HTTPError as error:
            response = error
        with response:
            return ServerResponse(response.status, response.url, response.headers, response.read())

    def post(self, path, fields=(), headers=None):
        """POST a form. A page with a form must be fetched first, for the CSRF cookie."""
        return self._post_body(path, urlencode(fields, doseq=True).encode(), headers or {})

    def post_json(self, path, body):
        return self._post_body(
            path, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )

    def upload_file(self, path, field, name, data, **fields):
        body = encode_multipart(BOUNDARY, {field: SimpleUploadedFile(name, data), **fields})
        return self._post_body(path, body, {"Content-Type": MULTIPART_CONTENT})

    def _post_body(self, path, body, headers):
        token = next(cookie.value for cookie in self.cookies if cookie.name == "btd_csrf")
        return self.get(path, body, {"X-CSRFToken": token, "Origin": self.url, **headers})

    def create_owner(self, link):
        self.get(link)
        self.post(link, {"username": "owner", "password1": PASSWORD, "password2": PASSWORD})
        return self

    def sign_in(self, username="owner", password=PASSWORD):
        self.get("/sign-in/")
        return self.post("/sign-in/", {"username": username, "password": password})


class ServerProcess:
    """A `btd serve` or `btd worker` process, in its own process group."""

    def __init__(self, command, environment, log_path):
        self._log = log_path
        with log_path.open("w") as file:
            self.process = subprocess.Popen(
                command, env=environment, cwd=log_path.parent, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=file, stderr=file,
                # A suite run as a background job ignores SIGINT, and children would inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )  # fmt: skip

    @property
    def output(self):
        return self._log.read_text()

    @property
    def url(self):
        return re.search(r"running at (\S+)/", self.output)[1]

    @property
    def setup_link(self):
        return re.search(r"\S+/setup/\S+", self.output)[0]

    def wait_until_ready(self):
        wait_until(lambda: "Ctrl+C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        return self

    def create_owner_client(self):
        """Create the first account through the setup link, and return its signed-in client."""
        return HttpClient(self.url).create_owner(self.setup_link)

    def kill_group(self):
        """Send SIGKILL to the process and its worker."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class SiteInstance:
    """A data directory and a database. Methods' keyword arguments are environment variables."""

    def __init__(self, directory, database_url, cleanup):
        self.directory, self.data_directory, self._cleanup = directory, directory / "data", cleanup
        directory.mkdir()
        excluded_prefixes = ("BTD_", "DJANGO_", "DATABASE_URL")
        self.environment = {
            k: v for k, v in os.environ.items() if not k.startswith(excluded_prefixes)
        }
        self.environment |= {"BTD_DATA_DIR": str(self.data_directory), "DATABASE_URL": database_url}
        self.environment["PYTHONPATH"] = str(ROOT)

    def start_process(self, *arguments, **environment):
        log_path = self.directory / f"{uuid.uuid4().hex}.log"
        process = ServerProcess(_build_command(arguments), self.environment | environment, log_path)
        self._cleanup.callback(process.kill_group)
        return process

    def start_server(self, *arguments, **environment):
        return self.start_process(
            "serve", "--port", 0, *arguments, **environment
        ).wait_until_ready()

    def run_command(self, *arguments, **environment):
        return subprocess.run(
            _build_command(arguments), env=self.environment | environment, cwd=self.directory,
            capture_output=True, text=True, timeout=TIMEOUT_SECONDS,
        )  # fmt: skip

    def run_python(self, code):
        """Run `code` in the Django shell, with the models imported, and return its stdout."""
        process = self.run_command("shell", "--verbosity", 0, "--command", code)
        assert process.returncode == 0, process.stderr
        return process.stdout.strip()


def _build_command(arguments):
    return [sys.executable, "-m", "btd_site", *map(str, arguments)]


def execute_on_postgresql(statement):
    with psycopg.connect(POSTGRESQL, autocommit=True) as server:
        server.execute(statement)


@pytest.fixture
def make_site(tmp_path):
    with ExitStack() as cleanup:

        def create_site(postgresql=POSTGRESQL):
            name, url = f"btd_test_{uuid.uuid4().hex}", ""
            if postgresql:
                if not POSTGRESQL:
                    pytest.skip("needs PostgreSQL: run it through .ci/postgres")
                execute_on_postgresql(f"CREATE DATABASE {name}")
                cleanup.callback(execute_on_postgresql, f"DROP DATABASE {name} WITH (FORCE)")
                url = urlsplit(POSTGRESQL)._replace(path=name).geturl()
            return SiteInstance(tmp_path / name, url, cleanup)

        yield create_site


@pytest.fixture
def site(make_site):
    return make_site()
