"""Dialogs and buttons that act on DSH."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext, gettext_noop, ngettext
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import session_at
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.interface.pages import selected_sessions
from sessions_app.lib.forms import Flag, InputForm, Texts
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.sentences import join_sentences
from sessions_app.models import Session

from . import actions, placing
from .renaming import rename_session


class StopForm(InputForm):
    confirm = Texts()


class RenameForm(InputForm):
    title = forms.CharField(strip=False)


class BridgeForm(InputForm):
    installed = Flag(initial=False)


def _sessions(request: HttpRequest, key: str | None) -> list[Session]:
    return [session_at(key)] if key else selected_sessions(request)


@require_http_methods(["GET", "POST"])
def stop(request: HttpRequest, key: str | None = None) -> HttpResponse:
    """Ask first, then stop. `then` names a dialog to go on to, such as the trash preview."""
    actor, sessions = actor_of(request), _sessions(request, key)
    require(actor, Role.OPERATOR)
    if "confirm" not in request.POST:
        state = dsh_state(settings.DSH_HOME, fresh=True)
        # Without the bridge nobody can tell which are running, and the action says so.
        if state.mode != "running":
            sessions = [session for session in sessions if session.session_id in state.running_ids]
        stops = [(session, actions.stop_confirmation(session)) for session in sessions]
        return render(request, "live/stop.html", {"stops": stops})
    confirmations = StopForm(request.POST).checked()["confirm"]
    for session, confirm in zip(sessions, confirmations, strict=False):
        actions.stop_session(actor, settings.DSH_HOME, session, confirm)
    if url_has_allowed_host_and_scheme(then := request.GET.get("then", ""), None):
        return HttpResponseRedirect(then)
    count = min(len(sessions), len(confirmations))
    messages.success(request, ngettext("Stopped %(n)s session.", "Stopped %(n)s sessions.", count) % {"n": count})
    return HttpResponseClientRefresh()


@require_POST
def rearrange(request: HttpRequest, key: str | None = None) -> HttpResponse:
    actor, sessions = actor_of(request), _sessions(request, key)
    count = len(sessions)
    match request.GET.get("to"):
        case "archive":
            placing.set_archived(actor, settings.DSH_HOME, sessions, True)
            done = ngettext("Archived %(n)s session.", "Archived %(n)s sessions.", count)
        case "unarchive":
            placing.set_archived(actor, settings.DSH_HOME, sessions, False)
            done = ngettext("Unarchived %(n)s session.", "Unarchived %(n)s sessions.", count)
        case "workspace":
            placing.assign_workspace(actor, settings.DSH_HOME, sessions)
            done = ngettext("Put %(n)s session in its workspace.", "Put %(n)s sessions in their workspaces.", count)
        case "ungrouped":
            placing.ungroup(actor, settings.DSH_HOME, sessions)
            done = ngettext("Ungrouped %(n)s session.", "Ungrouped %(n)s sessions.", count)
        case _:
            raise Refusal(gettext_noop("There is no such action."))
    messages.success(request, done % {"n": count})
    return HttpResponseClientRefresh()


@require_http_methods(["GET", "POST"])
def rename(request: HttpRequest, key: str) -> HttpResponse:
    actor, session = actor_of(request), session_at(key)
    require(actor, Role.OPERATOR)
    if request.method == "GET":
        return render(request, "live/rename.html", {"title": session.title})
    typed = RenameForm(request.POST).checked()["title"]
    try:
        renamed = rename_session(actor, settings.DSH_HOME, session, typed)
    except Refusal as refusal:
        # The dialog stays, so that what was typed is not lost.
        return render(request, "live/rename.html", {"title": typed, "problem": refusal.sentence(gettext)}, status=400)
    messages.success(request, join_sentences([gettext("Renamed the session."), *renamed.remarks]))
    return HttpResponseClientRefresh()


@require_POST
def bridge(request: HttpRequest) -> HttpResponse:
    actions.set_bridge_installed(actor_of(request), settings.DSH_HOME, BridgeForm(request.POST).checked()["installed"])
    return HttpResponseClientRefresh()


@require_http_methods(["GET", "POST"])
def restart(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return render(request, "live/restart.html")
    actions.restart_dsh(actor_of(request), settings.DSH_HOME)
    messages.success(request, gettext("DSH is restarting."))
    return HttpResponseClientRefresh()
