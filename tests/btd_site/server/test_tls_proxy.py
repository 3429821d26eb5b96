"""The manual's nginx configuration, run by a real nginx on loopback."""

import http.client
import os
import re
import shutil
import socket
import ssl
import subprocess
from urllib.parse import urlsplit
from urllib.request import HTTPSHandler

import pytest

from tests.support.live_server import ROOT, HttpClient, wait_until

TEMP_PATH_NAMES = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def proxied_site(site):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    site.environment["BTD_URL"] = url = f"https://127.0.0.1:{port}"
    server, directory = site.start_server("--no-worker"), site.directory
    openssl_command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=btd"
        " -addext subjectAltName=IP:127.0.0.1 -keyout btd.key -out btd.crt"
    )
    subprocess.run(openssl_command.split(), cwd=directory, check=True, capture_output=True)
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/running.md").read_text(), re.S)[1]
    for original, replacement in [
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("/etc/ssl/btd", str(directory)),
        ("http://127.0.0.1:8000", server.url),
    ]:
        assert original in block
        block = block.replace(original, replacement)
    paths = "".join(f"{name}_temp_path {name};" for name in TEMP_PATH_NAMES)
    (directory / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {paths} {block} }}"
    )
    with subprocess.Popen([nginx, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            wait_until(lambda: proxy.poll() is not None or is_listening(port))
            ssl_context = ssl.create_default_context(cafile=directory / "btd.crt")
            yield server, HttpClient(url, HTTPSHandler(context=ssl_context))
        finally:
            proxy.kill()


def test_the_site_works_behind_the_manuals_nginx(site, proxied_site):
    server, owner = proxied_site
    result = site.run_command("check", "--deploy", "--fail-level", "WARNING")
    assert result.returncode == 0, result.stderr

    home = owner.create_owner(server.setup_link).get("/")
    assert "Sign out" in home.text
    assert "max-age=31536000" in home.headers["Strict-Transport-Security"]
    assert all(cookie.secure for cookie in owner.cookies)
    invitation = {"name": "Maths", "role": "teacher"}
    assert f"{owner.url}/join/" in owner.post("/colleagues/", invitation).text
    assert owner.post("/colleagues/", invitation, {"Origin": "https://a.example"}).status == 403
    # Larger than nginx takes by default.
    assert owner.post("/colleagues/", {**invitation, "padding": "x" * 2_000_000}).status == 200

    owner.post("/sign-in/", {"username": "x", "password": "x"}, {"X-Forwarded-For": "192.0.2.1"})
    assert "A sign-in from 127.0.0.1 was refused" in server.output

    http_connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    for path, status, location in [("/log/", 301, f"{owner.url}/log/"), ("/health/", 200, None)]:
        http_connection.request("GET", path)
        with http_connection.getresponse() as response:
            assert (response.status, response.headers["Location"]) == (status, location)
            response.read()
