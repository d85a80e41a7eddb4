"""Dialogs and buttons that act on DSH."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import Role, actor_of, require
from sessions_app.dsh.bridge.state import dsh_states
from sessions_app.interface.pages import asked_home, selected_sessions
from sessions_app.lib.forms import Flag, InputForm, Texts

from . import actions


class StopForm(InputForm):
    confirm = Texts()


class BridgeForm(InputForm):
    installed = Flag(initial=False)


@require_http_methods(["GET", "POST"])
def stop(request: HttpRequest, key: str | None = None) -> HttpResponse:
    """Ask first, then stop. `then` names a dialog to go on to, such as the trash preview."""
    actor, sessions = actor_of(request), selected_sessions(request, key)
    require(actor, Role.OPERATOR)
    if "confirm" not in request.POST:
        homes = {session.home_key: session.home for session in sessions}
        states = {home.key: state for home, state in dsh_states(list(homes.values()), fresh=True).items()}
        # Without the bridge nobody can tell which are running, and the action says so.
        sessions = [
            session
            for session in sessions
            if (state := states[session.home_key]).mode == "running" or session.session_id in state.running_ids
        ]
        stops = [(session, actions.stop_confirmation(session)) for session in sessions]
        return render(request, "live/stop.html", {"stops": stops})
    confirmations = StopForm(request.POST).checked()["confirm"]
    for session, confirm in zip(sessions, confirmations, strict=False):
        actions.stop_session(actor, session.home, session, confirm)
    if url_has_allowed_host_and_scheme(then := request.GET.get("then", ""), None):
        return HttpResponseRedirect(then)
    count = min(len(sessions), len(confirmations))
    messages.success(request, ngettext("Stopped %(n)s session.", "Stopped %(n)s sessions.", count) % {"n": count})
    return HttpResponseClientRefresh()


@require_POST
def bridge(request: HttpRequest) -> HttpResponse:
    actions.set_bridge_installed(
        actor_of(request), asked_home(request), BridgeForm(request.POST).checked()["installed"]
    )
    return HttpResponseClientRefresh()


@require_http_methods(["GET", "POST"])
def restart(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return render(request, "live/restart.html")
    actions.restart_dsh(actor_of(request), asked_home(request))
    messages.success(request, gettext("DSH is restarting."))
    return HttpResponseClientRefresh()
