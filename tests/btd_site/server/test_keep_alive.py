from btd_site.server import keep_alive


def test_keep_alive_slot_is_released_after_the_timeout(monkeypatch):
    def send_response(environ, start_response):
        start_response("200 OK", [("Content-Length", "0")])

    def is_persistent(port, now):
        monkeypatch.setattr(keep_alive.time, "monotonic", lambda: now)
        sent_headers = []
        environ = {"REMOTE_ADDR": "127.0.0.1", "REMOTE_PORT": port}
        application(environ, lambda status, headers: sent_headers.extend(headers))
        return ("Content-Length", "0") in sent_headers

    application = keep_alive.limit_keep_alive(send_response, limit=1, timeout=15)
    assert is_persistent("1", now=0)
    assert not is_persistent("2", now=5)
    assert is_persistent("1", now=10)
    assert not is_persistent("2", now=20)
    assert is_persistent("2", now=26)
