"""Read settings from the environment. An invalid one raises an InputError that names it."""

import os
import re
import secrets
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit
from zoneinfo import ZoneInfo

import dj_database_url
from django.core.files import locks
from tzlocal import get_localzone_name

from btd_site.core.exceptions import InputError

MAIL_PORTS = {"smtp+starttls": 587, "smtps": 465, "smtp": 25}
WEB_PORTS = {"https": 443, "http": 80}


def load_secret_key(path: Path) -> str:
    """Create the key on first use. The lock gives concurrent processes the same key."""
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        locks.lock(file, locks.LOCK_EX)
        if not (key := file.read()):
            file.write(key := secrets.token_urlsafe(50))
        return key


def read_site_url() -> str:
    """Return BTD_URL as an origin: in lower case, and without the default port."""
    example = "https://tests.school.example"
    if not (url := _read_url("BTD_URL", WEB_PORTS, example)):
        return ""
    if url.path.strip("/") or url.query or url.username:
        message = f"BTD_URL takes a host name with nothing after it, such as {example}."
        raise InputError(message, code="invalid_setting")
    host = url.netloc.lower().removesuffix(f":{WEB_PORTS[url.scheme]}")
    return f"{url.scheme}://{host}"


def read_mailers() -> dict[str, Any]:
    url = _read_url("BTD_MAIL_URL", MAIL_PORTS, "smtp+starttls://USER:PASSWORD@HOST:587")
    if not url:
        return {}
    if not os.environ.get("BTD_MAIL_FROM") or not read_site_url():
        message = "BTD_MAIL_URL needs BTD_MAIL_FROM, and BTD_URL for the links in the mail."
        raise InputError(message, code="missing_setting")
    options = {
        "host": url.hostname,
        "port": url.port or MAIL_PORTS[url.scheme],
        "username": unquote(url.username or ""),
        "password": unquote(url.password or ""),
        "use_tls": url.scheme == "smtp+starttls",
        "use_ssl": url.scheme == "smtps",
        "timeout": 20,
    }
    return {"default": {"OPTIONS": options}}


def read_database_url() -> dict[str, Any] | None:
    if not (url := os.environ.get("DATABASE_URL", "").strip()):
        return None
    error = _build_setting_error("DATABASE_URL", "postgresql://USER:PASSWORD@HOST:5432/DATABASE")
    try:
        database = dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True)
    except ValueError:
        raise error from None
    if database["ENGINE"] != "django.db.backends.postgresql" or not database["NAME"]:
        raise error
    if not find_spec("psycopg"):
        message = "PostgreSQL needs its driver. Install best-test-design[postgres]."
        raise InputError(message, code="missing_driver")
    return {**database, "OPTIONS": {"connect_timeout": 10, **(database.get("OPTIONS") or {})}}


def read_time_zone() -> str:
    name = os.environ.get("BTD_TIME_ZONE") or get_localzone_name() or "UTC"
    try:
        return ZoneInfo(name).key
    except KeyError, ValueError, OSError:
        raise _build_setting_error("BTD_TIME_ZONE", "Europe/London") from None


def read_api_rate() -> str:
    default = "1200/minute"
    rate = os.environ.get("BTD_API_RATE", "").strip() or default
    if not re.fullmatch("[1-9][0-9]*/(second|minute|hour|day)", rate):
        raise _build_setting_error("BTD_API_RATE", default)
    return rate


def _read_url(name: str, ports: dict[str, int], example: str) -> SplitResult | None:
    if not (text := os.environ.get(name, "").strip()):
        return None
    with suppress(ValueError):
        url = urlsplit(text)
        if url.scheme in ports and url.hostname and url.port != 0:
            return url
    raise _build_setting_error(name, example)


def _build_setting_error(name: str, example: str) -> InputError:
    """The value is not repeated, since it may hold a password."""
    message = f"{name} cannot be read. It should look like {example}."
    return InputError(message, code="invalid_setting")
