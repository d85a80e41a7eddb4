from collections.abc import Callable
from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.translation import gettext, gettext_noop, ngettext
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import Actor, Role, actor_of, require
from sessions_app.catalog.lookup import session_at
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import home_with
from sessions_app.interface.pages import selected_sessions
from sessions_app.lib.forms import InputForm
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import join_sentences
from sessions_app.models import Session
from trash_app.trash.change import writable

from . import actions


class RenameForm(InputForm):
    title = forms.CharField(strip=False)


@require_POST
def rearrange(request: HttpRequest, key: str | None = None) -> HttpResponse:
    actor, sessions = actor_of(request), selected_sessions(request, key)
    count = len(sessions)
    act: Callable[[Actor, Home, list[Session]], object]
    match request.GET.get("to"):
        case "archive":
            act = partial(actions.set_archived, archived=True)
            done = ngettext("Archived %(n)s session.", "Archived %(n)s sessions.", count)
        case "unarchive":
            act = partial(actions.set_archived, archived=False)
            done = ngettext("Unarchived %(n)s session.", "Unarchived %(n)s sessions.", count)
        case "workspace":
            act = actions.assign_workspace
            done = ngettext("Put %(n)s session in its workspace.", "Put %(n)s sessions in their workspaces.", count)
        case "ungrouped":
            act = actions.ungroup
            done = ngettext("Ungrouped %(n)s session.", "Ungrouped %(n)s sessions.", count)
        case _:
            raise Refusal(gettext_noop("There is no such action."))
    require(actor, Role.OPERATOR)
    for home in [writable(home_with(key)) for key in sorted({session.home_key for session in sessions})]:
        act(actor, home, [session for session in sessions if session.home_key == home.key])
    messages.success(request, done % {"n": count})
    return HttpResponseClientRefresh()


@require_http_methods(["GET", "POST"])
def rename(request: HttpRequest, key: str) -> HttpResponse:
    actor, session = actor_of(request), session_at(key)
    require(actor, Role.OPERATOR)
    if request.method == "GET":
        return render(request, "sidebar/rename.html", {"title": session.title})
    typed = RenameForm(request.POST).checked()["title"]
    try:
        renamed = actions.rename_session(actor, session.home, session, typed)
    except Refusal as refusal:
        # The dialog stays, so that what was typed is not lost.
        return render(
            request, "sidebar/rename.html", {"title": typed, "problem": refusal.sentence(gettext)}, status=400
        )
    messages.success(request, join_sentences([gettext("Renamed the session."), *renamed.remarks]))
    return HttpResponseClientRefresh()


urlpatterns = [
    path("session/<key>/place/", rearrange, name="live-place"),
    path("session/<key>/rename/", rename, name="live-rename"),
    path("sessions/place/", rearrange, name="live-place-many"),
]
