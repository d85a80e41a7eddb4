"""Assemble the REST API: who may call it, how bodies are read and how failures are worded."""

import codecs
import logging
from typing import Any

import msgspec
from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext, gettext_noop
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.docs import DocsBase
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.security import APIKeyCookie, HttpBearer
from ninja.utils import check_csrf

from sessions_app.access import Actor, identify
from sessions_app.interface.api import failure
from sessions_app.lib.refusals import Forbidden

from .about import product_version
from .accounts.actions import user_for_token
from .failures import as_refusal

logger = logging.getLogger(__name__)

MAX_BODY_BYTES = 512 * 1024
_CODES = {413: "too-large", 415: "unsupported-media-type"}


def _admit(request: HttpRequest, actor: Actor | None) -> Actor | None:
    """Once the caller is known, refuse a body of the wrong size or type before reading it."""
    length = request.headers.get("Content-Length", "")
    if actor and length.isdecimal() and int(length):
        if int(length) > MAX_BODY_BYTES:
            raise HttpError(413, gettext("The body is larger than 512 KiB."))
        if (request.content_type or "").lower() != "application/json":
            raise HttpError(415, gettext("The body must be JSON, sent as application/json."))
    return actor


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        user = user_for_token(token)
        return _admit(request, identify(request, user)) if user else None


class LoginCookie(APIKeyCookie):
    param_name = settings.SESSION_COOKIE_NAME

    def _get_key(self, request: HttpRequest) -> str | None:
        # Ninja checks CSRF here, which would answer 403 to a caller who only lacks a login.
        return request.COOKIES.get(self.param_name)

    def authenticate(self, request: HttpRequest, key: str | None) -> Actor | None:
        if "Authorization" in request.headers or not (actor := identify(request, request.user)):
            return None
        if check_csrf(request):
            raise Forbidden(gettext_noop("The CSRF check failed. Send the X-CSRFToken header, or use a bearer token."))
        return _admit(request, actor)


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        # Unlike json, msgspec refuses half a surrogate pair, which SQLite could not store.
        return msgspec.json.decode(request.body.removeprefix(codecs.BOM_UTF8), type=dict)


class FastRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return msgspec.json.encode(data)


class OfflineDocs(DocsBase):
    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        options = {"url": self.get_openapi_url(api, kwargs), "layout": "BaseLayout", "validatorUrl": None}
        context = {"api": api, "add_csrf": True, "swagger_settings": msgspec.json.encode(options).decode()}
        return render(request, "ninja/swagger.html", context)


_AUTH = [BearerToken(), LoginCookie(csrf=True)]
api = NinjaAPI(
    title="dshadmin",
    version=product_version(),
    description="Browse, search, export, trash and restore DSH sessions. Destructive routes need an exact `confirm`.",
    urls_namespace="api",
    auth=_AUTH,
    parser=StrictParser(),
    renderer=FastRenderer(),
    docs=OfflineDocs(),
)
for feature in (
    "sessions_app.browse",
    "sessions_app.transcript",
    "sessions_app.export",
    "sessions_app.files",
    "sessions_app.annotations",
    "sessions_app.cost",
    "sessions_app.search",
    "sessions_app.meaning",
    "sessions_app.privacy",
    "sessions_app.live",
    "sessions_app.recording",
    "trash_app.trash",
    "trash_app.sidebar",
    "trash_app.cleanup",
    "trash_app.backup",
    "trash_app.keep",
    "trash_app.rollback",
    "trash_app.mending.move",
    "trash_app.mending.repair",
    "trash_app.mending.redact",
    "dshadmin.overview",
    "dshadmin.doctor",
    "dshadmin.homes",
):
    api.add_router("", f"{feature}.api.router")


def admit_to_docs(request: HttpRequest) -> HttpResponse | None:
    try:
        if any(authenticate(request) for authenticate in _AUTH):
            return None
    except (HttpError, Forbidden) as error:
        return _failed(request, error)
    wants_page = "text/html" in request.headers.get("Accept", "")
    return redirect_to_login(request.path) if wants_page else _failed(request, AuthenticationError())


def _failed(request: HttpRequest, error: Any) -> HttpResponse:
    if isinstance(error, AuthenticationError):
        response = failure(gettext("Log in, or send a token as Authorization: Bearer."), "unauthorized", 401)
        response["WWW-Authenticate"] = "Bearer"
        return response
    if isinstance(error, ValidationError):
        first = error.errors[0]
        field = ".".join(map(str, first["loc"][2:] if first["loc"][0] == "body" else first["loc"][-1:])) or "body"
        code = "invalid-session-id" if field == "sessionId" else "bad-request"
        return failure(f"{field}: {first['msg']}.", code)
    if isinstance(error, HttpError):
        sentence = gettext("The body is not a JSON object.") if error.status_code == 400 else str(error)
        return failure(sentence, _CODES.get(error.status_code, "bad-request"), error.status_code)
    if refusal := as_refusal(error):
        return failure(refusal.sentence(gettext), refusal.code, 403 if isinstance(refusal, Forbidden) else 400)
    logger.error("%s failed", request.path, exc_info=error)
    return failure(gettext("Something went wrong. The server’s output has the details."), "internal-error", 500)


for kind in (Exception, HttpError, ValidationError, AuthenticationError):
    api.add_exception_handler(kind, _failed)
