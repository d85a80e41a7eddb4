"""The tag and note controls of a session's page and of the list."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import Role, actor_of, require
from sessions_app.annotations import change_tags, set_note, tag_counts
from sessions_app.lookup import selected_sessions, session_at
from sessions_app.payloads import tags_by_session


@require_POST
def tag(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    change_tags(actor_of(request), [session.session_id], request.POST.getlist("add"), request.POST.getlist("remove"))
    return render(request, "housekeeping/session_card.html", {"session": session})


@require_POST
def note(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    set_note(actor_of(request), session.session_id, request.POST.get("text", ""), request.POST.get("version"))
    return render(request, "housekeeping/session_card.html", {"session": session})


@require_POST
def choose_tags(request: HttpRequest) -> HttpResponse:
    require(actor_of(request), Role.OPERATOR)
    sessions, tags = selected_sessions(request), tags_by_session()
    carried = sorted({name for session in sessions for name in tags.get(session.session_id, [])})
    context = {"count": len(sessions), "carried": carried, "suggestions": list(tag_counts())}
    return render(request, "housekeeping/tag_dialog.html", context)


@require_POST
def tag_many(request: HttpRequest) -> HttpResponse:
    session_ids = [session.session_id for session in selected_sessions(request)]
    change_tags(actor_of(request), session_ids, request.POST.getlist("add"), request.POST.getlist("remove"))
    return HttpResponseClientRefresh()
