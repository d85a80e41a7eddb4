"""The guards that every request passes, so that no new page can be left open."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext, gettext_noop
from django_htmx.http import HttpResponseClientRefresh, reswap, retarget

from sessions_app.access import actor_of, identify
from sessions_app.catalog.lookup import InTheTrash
from sessions_app.interface.api import API_PATH, failure
from sessions_app.lib.refusals import Forbidden, NotFound, Refusal
from sessions_app.sight import Sight, seeing

from .failures import as_refusal

Handler = Callable[[HttpRequest], HttpResponseBase]
_PUBLIC_VIEWS = {"admin:login", "admin:logout", "login-link", "set_language", "favicon"}
_DOCS_VIEWS = {"api:openapi-view", "api:openapi-json"}


def known_hosts_only(get_response: Handler) -> Handler:
    """A page on another site can point its own name at 127.0.0.1. The Host header gives it away."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        try:
            request.get_host()
        except DisallowedHost:
            return failure("dshadmin does not answer to this host name. See serve --allow-host.", "bad-request")
        return get_response(request)

    return middleware


class Gate:
    """Requires a login for every page, shows nothing before one, forbids caching, and words refusals."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        with seeing(Sight.NOTHING):
            response = self.get_response(request)
        if request.path.startswith(API_PATH) and response.status_code == 405:
            allowed = response["Allow"]
            response = failure(
                gettext("This route takes %(methods)s.") % {"methods": allowed}, "method-not-allowed", 405
            )
            response["Allow"] = allowed
        response["Cache-Control"] = "no-store"
        return response

    def process_view(self, request: HttpRequest, view: Handler, *_: Any) -> HttpResponse | None:
        name = request.resolver_match.view_name if request.resolver_match else ""
        # API routes also take tokens, and check for themselves.
        if name in _PUBLIC_VIEWS or (request.path.startswith(API_PATH) and name not in _DOCS_VIEWS):
            return None
        if name in _DOCS_VIEWS:
            from .api import admit_to_docs

            return admit_to_docs(request)
        if not request.user.is_authenticated:
            return HttpResponseClientRefresh() if _is_partial(request) else redirect_to_login(request.get_full_path())
        identify(request, request.user)
        try:
            actor_of(request)
            if any("\0" in str(values) for _, values in request.GET.items()):
                raise Refusal(gettext_noop("The address holds a character that is not text."))
        except Refusal as refusal:
            return refusal_page(request, refusal)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        refusal = as_refusal(exception)
        return refusal_page(request, refusal) if refusal else None


def _is_partial(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def refusal_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    status = 403 if isinstance(refusal, Forbidden) else 404 if isinstance(refusal, NotFound) else 400
    context = {"sentence": refusal.sentence(gettext), "status": status}
    if isinstance(refusal, InTheTrash):
        context["trashed_id"] = refusal.values["id"]
    if not _is_partial(request):
        return render(request, "interface/refusal.html", context, status=status)
    response = retarget(render(request, "interface/refusal_dialog.html", context, status=status), "#dialog")
    response["HX-Reselect"] = ".dialog-body"
    return reswap(response, "innerHTML")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return failure(gettext("There is no such route."), "not-found", 404)
    identify(request, request.user)
    return refusal_page(request, NotFound(gettext_noop("There is no page at this address.")))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_page(request, Forbidden(gettext_noop("Your role does not allow this.")))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal_page(request, Forbidden(gettext_noop("This form has expired. Reload the page and try again.")))
