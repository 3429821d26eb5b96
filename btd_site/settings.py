"""Safe by default. docs/running.md lists what the environment may change."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.http.request import split_domain_port
from django.utils.csp import CSP
from platformdirs import user_data_dir

from btd_site import environment
from btd_site.core.i18n import LOCALE_DIRECTORY
from btd_site.core.pdf import typefaces

PACKAGE_DIR = Path(__file__).resolve().parent
# In a wheel, templates/ and static/ lie inside the package; in a checkout, beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

DATA_DIR = Path(os.getenv("BTD_DATA_DIR") or user_data_dir("best-test-design")).resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = os.getenv("BTD_SECRET_KEY") or environment.load_secret_key(DATA_DIR / "secret-key")
DEBUG = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 20_000_000  # a body apart from its files: a large paste, or JSON
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += os.getenv("BTD_ALLOWED_HOSTS", "").replace(",", " ").split()

# The public URL, if it differs from the address that `btd serve` listens on.
SITE_URL = environment.read_site_url()
if SITE_URL:
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(SITE_URL).netloc)[0])
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
BEHIND_TLS = SITE_URL.startswith("https:")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS
if BEHIND_TLS:
    SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# Set by `btd serve --classroom`: the base URL for pupils' devices.
CLASSROOM_URL = ""

MAILERS = environment.read_mailers()
SILENCED_SYSTEM_CHECKS = ["mail.W001"]  # mail is optional, so MAILERS may be empty
DEFAULT_FROM_EMAIL = os.getenv("BTD_MAIL_FROM", "")

INSTALLED_APPS = [
    "btd_site.core",
    "itembank",
    "design",
    "scoring",
    "btd_site.api",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "btd_site.core.log_formatting.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "btd_site.core.middleware.ClassroomMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "btd_site.core.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "btd_site.core.middleware.ConcurrentModificationMiddleware",
]
ROOT_URLCONF = "btd_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "btd_site.core.templatetags.pages",
                "itembank.templatetags.items",
            ],
        },
    }
]
FORM_RENDERER = "btd_site.core.forms.base.FormRenderer"

SQLITE: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / "btd.sqlite3",
    "CONN_MAX_AGE": None,
    "OPTIONS": {
        # Writers queue at BEGIN. A deferred transaction would fail immediately on contention.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # An erased pupil must not remain in the file's free pages.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
    },
}
DATABASES = {"default": environment.read_database_url() or SQLITE}

AUTH_USER_MODEL = "core.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
PASSWORD_RESET_TIMEOUT = 24 * 3600
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
# Cookies ignore the port, so Django's default names would collide with other sites on localhost.
SESSION_COOKIE_NAME = "btd_session"
CSRF_COOKIE_NAME = "btd_csrf"
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],  # Pico's icons
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "btd_site.api.authentication.BearerTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "btd_site.api.policy.IgnoreAcceptNegotiation",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_PAGINATION_CLASS": "btd_site.api.policy.ApiPagination",
    "DEFAULT_SCHEMA_CLASS": "btd_site.api.schema.ApiSchema",
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": environment.read_api_rate()},
    "EXCEPTION_HANDLER": "btd_site.api.policy.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Best Test Design",
    "DESCRIPTION": "Make a token on your account's page. Send `Authorization: Bearer TOKEN`.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

LANGUAGE_CODE = "en-gb"
LOCALE_PATHS = [LOCALE_DIRECTORY]
TIME_ZONE = environment.read_time_zone()

STATIC_URL = "static/"
STATICFILES_DIRS = [
    ASSETS_DIR / "static",
    *(("print-fonts", directory) for directory in typefaces.FONT_DIRECTORIES),
]
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacting": {"()": "btd_site.core.log_formatting.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "btd_site": {"level": "INFO"},
        "btd_site.requests": {"level": "INFO" if os.getenv("BTD_LOG_REQUESTS") else "WARNING"},
        "waitress.queue": {"level": "ERROR"},
    },
}
