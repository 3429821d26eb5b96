"""The suite runs on SQLite, or on PostgreSQL if DATABASE_URL is set: see .ci/postgres."""

import atexit
import os
import shutil
import tempfile

os.environ["BTD_DATA_DIR"] = tempfile.mkdtemp(prefix="btd-tests-")
atexit.register(shutil.rmtree, os.environ["BTD_DATA_DIR"], ignore_errors=True)

from btd_site.settings import *  # noqa: E402, F403
from btd_site.settings import DATA_DIR, DATABASES, MIDDLEWARE, SQLITE  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # otherwise every test client lists the static files anew
# A file, so that the live server's threads and the worker have connections of their own.
SQLITE["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
SQLITE["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0
# It would hide bugs in tests without concurrent requests. tests/test_races.py restores it.
CONCURRENCY_MIDDLEWARE = "btd_site.core.middleware.ConcurrentModificationMiddleware"
MIDDLEWARE = [name for name in MIDDLEWARE if name != CONCURRENCY_MIDDLEWARE]
