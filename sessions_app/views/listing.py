"""Actions of the session list."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import actor_of
from sessions_app.export.files import export_zip
from sessions_app.export.table import as_csv
from sessions_app.favourites import set_favourite
from sessions_app.filters import SessionFilter
from sessions_app.lookup import selected_sessions, session_at
from sessions_app.mirror.sync import sync
from sessions_app.payloads import session_payloads
from sessions_app.progress import describe
from sessions_app.terminal import json_text


@require_GET
def row_menu(request: HttpRequest, key: str) -> HttpResponse:
    return render(request, "sessions/row_menu.html", {"session": session_at(key)})


@require_POST
def star(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    set_favourite(actor_of(request), [session], request.POST.get("pinned") == "1")
    return render(request, "sessions/star.html", {"session": session})


@require_POST
def star_many(request: HttpRequest) -> HttpResponse:
    set_favourite(actor_of(request), selected_sessions(request), request.POST.get("pinned") == "1")
    return HttpResponseClientRefresh()


@require_POST
def refresh(request: HttpRequest) -> HttpResponse:
    messages.success(request, describe(sync()))
    return HttpResponseClientRefresh()


@require_GET
def export_list(request: HttpRequest, extension: str) -> HttpResponse:
    sessions = session_payloads(SessionFilter(request.GET).sessions())
    if extension == "csv":
        response = HttpResponse(as_csv(sessions), content_type="text/csv; charset=utf-8")
    else:
        text = json_text({"sessions": sessions, "total": len(sessions)}, indent=2)
        response = HttpResponse(text, content_type="application/json")
    name = f"dsh-sessions-{timezone.localdate()}.{extension}"
    response["Content-Disposition"] = str(content_disposition_header(True, name))
    return response


@require_POST
def export_selected(request: HttpRequest) -> HttpResponseBase:
    return export_zip(actor_of(request), selected_sessions(request), request.POST.get("format", "md"), False).response()
