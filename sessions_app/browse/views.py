"""Actions of the session list."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.catalog.lookup import find_sessions, session_at
from sessions_app.interface.pages import SelectionForm
from sessions_app.interface.progress import describe
from sessions_app.mirror.all_homes import sync_all
from sessions_app.sight import sees_all


@require_GET
def row_menu(request: HttpRequest, key: str) -> HttpResponse:
    return render(request, "browse/row_menu.html", {"session": session_at(key)})


@require_POST
def gone(request: HttpRequest) -> HttpResponse:
    """Which of the sessions that a page still holds are no longer in the list."""
    session_ids = SelectionForm(request.POST).checked()["session"]
    return JsonResponse({"gone": sorted(set(session_ids) - find_sessions(session_ids).keys())})


@require_POST
def refresh(request: HttpRequest) -> HttpResponse:
    report = sync_all()
    # Its figures count what is private.
    messages.success(request, describe(report) if sees_all() else gettext("The lists are up to date."))
    return HttpResponseClientRefresh()
