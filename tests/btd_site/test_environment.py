import socketserver
import threading
from email import message_from_bytes, policy

import pytest

from btd_site import environment
from tests.support.errors import raises_input_error
from tests.support.live_server import HttpClient, wait_until


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("BTD_URL", "tests.school.example", environment.read_site_url),
        ("BTD_URL", "https://school.example/tests", environment.read_site_url),
        ("BTD_URL", "https://school.example:port", environment.read_site_url),
        ("BTD_MAIL_URL", "imap://user:hidden@school.example", environment.read_mailers),
        ("BTD_MAIL_URL", "smtps://user:hidden@school.example", environment.read_mailers),
        ("BTD_API_RATE", "600", environment.read_api_rate),
        ("BTD_TIME_ZONE", "London", environment.read_time_zone),
        ("DATABASE_URL", "mysql://user:hidden@school.example/btd", environment.read_database_url),
        (
            "DATABASE_URL",
            "postgres://user:hidden/@school.example/btd",
            environment.read_database_url,
        ),
        ("DATABASE_URL", "hidden", environment.read_database_url),
    ],
)
def test_invalid_setting_error_names_the_variable_and_omits_its_value(
    monkeypatch, name, value, read
):
    monkeypatch.setenv(name, value)
    with raises_input_error(
        "missing_setting" if value.startswith("smtps:") else "invalid_setting", name
    ) as raised:
        read()
    assert "hidden" not in str(raised.value)


def test_site_url_is_normalized_to_an_origin(monkeypatch):
    monkeypatch.setenv("BTD_URL", " HTTPS://Tests.School.example:443/ ")
    assert environment.read_site_url() == "https://tests.school.example"


class SmtpHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(message_from_bytes(text, policy=policy.default))
            self.wfile.write(b"250 fine\r\n")


def test_worker_sends_password_link_through_configured_smtp_server(site):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SmtpHandler) as smtp_server:
        smtp_server.messages, smtp_server.daemon_threads = [], True
        threading.Thread(target=smtp_server.handle_request, daemon=True).start()
        server = site.start_server(
            BTD_MAIL_URL=f"smtp://127.0.0.1:{smtp_server.server_address[1]}",
            BTD_MAIL_FROM="tests@school.example",
            BTD_URL="http://tests.school.example",
        )
        site.run_python(
            "User.objects.create(username='head', email='head@school.example',"
            " workspace=Workspace.objects.create())"
        )
        http_client = HttpClient(server.url)
        http_client.get("/password/")
        http_client.post("/password/", {"email": "head@school.example"})
        (message,) = wait_until(lambda: smtp_server.messages)
    assert (message["From"], message["To"]) == ("tests@school.example", "head@school.example")
    path = message.get_content().split("http://tests.school.example")[1].split()[0]
    assert "Choose a new password" in http_client.get(path).text
