"""The star, tag and note controls of a session's page and of the list."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import Actor, Role, actor_of, require
from sessions_app.catalog.lookup import session_at
from sessions_app.catalog.tags import tags_by_session
from sessions_app.interface.pages import selected_sessions
from sessions_app.lib.forms import Flag, InputForm, Texts
from sessions_app.models import Session

from .marks import (
    MAX_NOTE_LENGTH,
    NoteConflict,
    change_tags,
    note_of,
    note_version,
    set_favourite,
    set_note,
    tag_counts,
    tags_of,
)


class TagForm(InputForm):
    add = Texts()
    remove = Texts()


class StarForm(InputForm):
    pinned = Flag(initial=False)


class NoteForm(InputForm):
    text = forms.CharField(strip=False)
    version = forms.CharField()


@require_POST
def tag(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    change_tags(actor_of(request), [session.session_id], **TagForm(request.POST).checked())
    return render(request, "annotations/card.html", {"session": session})


@require_POST
def note(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    note = NoteForm(request.POST).checked()
    based_on = note["version"] if "version" in request.POST else None
    try:
        set_note(actor_of(request), session.session_id, note["text"], based_on)
    except NoteConflict:
        context = {"session": session, "conflict": True, "typed": note["text"], "based_on": based_on}
        return render(request, "annotations/card.html", context, status=400)
    return render(request, "annotations/card.html", {"session": session})


@require_POST
def choose_tags(request: HttpRequest) -> HttpResponse:
    require(actor_of(request), Role.OPERATOR)
    sessions, tags = selected_sessions(request), tags_by_session()
    carried = sorted({name for session in sessions for name in tags.get(session.session_id, [])})
    context = {"count": len(sessions), "carried": carried, "suggestions": list(tag_counts())}
    return render(request, "annotations/tag_dialog.html", context)


@require_POST
def tag_many(request: HttpRequest) -> HttpResponse:
    session_ids = [session.session_id for session in selected_sessions(request)]
    change_tags(actor_of(request), session_ids, **TagForm(request.POST).checked())
    return HttpResponseClientRefresh()


@require_POST
def star(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    set_favourite(actor_of(request), [session], **StarForm(request.POST).checked())
    return render(request, "annotations/star.html", {"session": session})


@require_POST
def star_many(request: HttpRequest) -> HttpResponse:
    set_favourite(actor_of(request), selected_sessions(request), **StarForm(request.POST).checked())
    return HttpResponseClientRefresh()


def annotations_of(actor: Actor, session: Session) -> dict[str, Any]:
    note = note_of(actor, session.session_id)
    return {
        "tags": tags_of(session.session_id),
        "suggestions": list(tag_counts()),
        "note": note,
        "version": note_version(note),
        "longest_note": MAX_NOTE_LENGTH,
        "editable": actor.is_operator and not session.trashed,
    }
