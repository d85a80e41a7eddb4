"""Settings come from the environment; docs/configuration.md lists the variables."""

import os
from importlib.util import find_spec
from pathlib import Path

from sessions_app.dsh.home.discovery import find_home
from sessions_app.lib.refusals import Refusal, gettext_noop
from sessions_app.lib.time_zone import machine_zone

from .stores import folder, sqlite_files


def _number(variable: str, default: int) -> int:
    value = os.environ.get(variable, "").strip() or str(default)
    if not value.isdecimal() or not int(value):
        message = gettext_noop("%(variable)s must be a whole number above zero, not %(value)s.")
        raise Refusal(message, variable=variable, value=value)
    return int(value)


_PACKAGE = Path(__file__).resolve().parent
# Listing ninja as an app would import pydantic in every command; only its offline docs page is needed.
_NINJA = Path(find_spec("ninja").origin).parent  # type: ignore[union-attr, arg-type]

DSH_HOME = find_home(os.environ)
DATA_DIR = folder.locate(DSH_HOME)
DEMO = os.environ.get("DSHADMIN_DEMO") == str(DSH_HOME.root)
MAX_EXPORT_BYTES = _number("DSHADMIN_MAX_EXPORT_BYTES", 2**30)
MESSAGES_PER_PAGE = _number("DSHADMIN_PREVIEW_MESSAGE_LIMIT", 200)

SECRET_KEY = folder.secret_key(DATA_DIR)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
ROOT_URLCONF = "dshadmin.urls"
WSGI_APPLICATION = "dshadmin.wsgi.application"

INSTALLED_APPS = [
    "dshadmin.apps.DshadminConfig",
    "trash_app",
    "sessions_app",
    "sessions_app.people",
    "dshadmin.apps.LateAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "whitenoise.runserver_nostatic",
    "django.contrib.staticfiles",
    "django_htmx",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "dshadmin.middleware.known_hosts_only",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "dshadmin.middleware.Gate",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the templates inside the package.
        "DIRS": [
            _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates",
            _NINJA / "templates",
        ],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.i18n", "django.templatetags.static", "sessions_app.templatetags.display"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dshadmin.navigation.page_context",
            ],
        },
    }
]

# This is the people's database. `stores.prepare` attaches the mirror to each connection.
_DATABASE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / sqlite_files.PEOPLE_NAME,
    "CONN_MAX_AGE": None,
    "OPTIONS": {
        # A writer takes its lock up front and waits its turn, instead of failing halfway.
        "transaction_mode": "IMMEDIATE",
        "timeout": sqlite_files.WAIT_SECONDS,
    },
}
# See sessions_app/sight.py.
DATABASES = {"default": _DATABASE, "screened": _DATABASE}
DATABASE_ROUTERS = ["sessions_app.sight.Router"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend", "sesame.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
LOGOUT_REDIRECT_URL = "admin:login"
SESAME_ONE_TIME = True
SESAME_MAX_AGE = 24 * 3600
SESAME_TOKEN_NAME = "key"

# Browsers share cookies among all the ports of a host, so each installation names its own.
SESSION_COOKIE_NAME = f"dshadmin_session_{folder.fingerprint(DATA_DIR)}"
SESSION_COOKIE_AGE = 30 * 24 * 3600
CSRF_COOKIE_NAME = "dshadmin_csrftoken"
CSRF_FAILURE_VIEW = "dshadmin.middleware.csrf_failure"
LANGUAGE_COOKIE_NAME = "dshadmin_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "style-src": ["'self'", "'unsafe-inline'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [_PACKAGE / "locale"]
TIME_ZONE = machine_zone()

STATIC_URL = "/static/"
STATICFILES_DIRS = [_NINJA / "static"]
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "django.security": {"level": "CRITICAL"},
        "waitress.queue": {"level": "ERROR"},
    },
}
