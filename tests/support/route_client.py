"""Send the cases of tests.support.routes to a school as each actor, and roll them back."""

import json
import re
from dataclasses import dataclass
from urllib.parse import urlencode

from django.conf import settings
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import get_resolver, reverse

from btd_site.api.models import Token
from btd_site.core.services.colleagues import deactivate_colleague
from tests.support.routes import PATH, STAFF, RowId

WRITE_PATTERN = re.compile(
    r'(INSERT .*?INTO|UPDATE|DELETE FROM) "(?!django_session|api_token" SET)\w+"'
)


@dataclass(frozen=True)
class RouteResponse:
    status: int
    headers: object
    data: bytes
    writes: list  # each statement's verb and table, and how many rows it changed

    @property
    def text(self):
        return self.data.decode(errors="replace")

    @property
    def is_denied(self):
        is_sign_in_redirect = self.headers.get("Location", "").startswith(reverse("sign-in"))
        return is_sign_in_redirect or 400 <= self.status < 500


def find_row_ids(case):
    row_ids = []
    _resolve_placeholders([_get_path_parameters(case), case.data], None, row_ids.append)
    return list(dict.fromkeys(row_ids))


class RouteClient:
    def __init__(self, school, outsider=None):
        self.school = school
        users = {actor: getattr(school, actor) for actor in (*STAFF, "removed")}
        self._credentials = {"anonymous": ("", ""), "pupil": (school.attempt.token,) * 2}
        for actor, user in (users | {"outsider": outsider or school.removed}).items():
            client, last_login = Client(), user.last_login
            client.force_login(user)
            user.last_login = last_login  # a change would invalidate the password link
            user.save(update_fields=["last_login"])
            self._credentials[actor] = (
                client.session.session_key,
                Token.issue_secret(user, "Route tests"),
            )
        deactivate_colleague(school.owner, school.removed)

    def send_with_rollback(self, actor, case, id_overrides=None, is_forged=False):
        """Send `case` as `actor`. With `is_forged`, it has the session cookie and no token."""
        writes = []

        def record_write(execute, sql, values, many, context):
            result = execute(sql, values, many, context)
            if match := WRITE_PATTERN.match(sql):
                writes.append((match[0], context["cursor"].rowcount))
            return result

        with transaction.atomic(), connection.execute_wrapper(record_write):
            response = self.send_request(actor, case, id_overrides, is_forged)
            transaction.set_rollback(True)
        cache.clear()  # the API's throttle
        return RouteResponse(response.status_code, response.headers, response.getvalue(), writes)

    def send_request(self, actor, case, id_overrides=None, is_forged=False):
        def resolve_id(row_id):
            return (id_overrides or {}).get(row_id) or getattr(self.school, row_id.row).pk

        path, data = _resolve_placeholders(
            [_get_path_parameters(case), case.data], self.school, resolve_id
        )
        query = {name[1:]: path.pop(name) for name in list(path) if name.startswith("?")}
        url, body, content_type = reverse(case.route, kwargs=path), b"", MULTIPART_CONTENT
        is_api = url.startswith("/api/")
        if case.method == "GET":
            query |= data
        elif is_api and not any(isinstance(value, SimpleUploadedFile) for value in data.values()):
            body, content_type = json.dumps(data), "application/json"
        else:
            body = encode_multipart(BOUNDARY, data or {"sent": ""})
        (session, token), headers = self._credentials[actor], {}
        if is_api and token and not is_forged:
            session, headers = "", {"Authorization": f"Bearer {token}"}
        client = Client(enforce_csrf_checks=is_forged, raise_request_exception=False)
        client.cookies[settings.SESSION_COOKIE_NAME] = session
        url += f"?{urlencode(query)}"
        return client.generic(case.method, url, body, content_type, headers=headers)


def _get_path_parameters(case):
    # `reverse_dict` includes the parameters of enclosing include() prefixes.
    _url_format, names = get_resolver().reverse_dict[case.route][0][0]
    return {name: PATH.get(name) for name in names} | case.path


def _resolve_placeholders(value, school, resolve_id):
    if isinstance(value, dict):
        return {
            name: _resolve_placeholders(child, school, resolve_id) for name, child in value.items()
        }
    if isinstance(value, list):
        return [_resolve_placeholders(child, school, resolve_id) for child in value]
    if isinstance(value, bytes):
        return SimpleUploadedFile("file.csv", value)
    if isinstance(value, RowId):
        return resolve_id(value)
    return school and value(school) if callable(value) else value
