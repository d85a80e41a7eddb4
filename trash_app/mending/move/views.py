"""Ask for the new folder, show the plan as it is typed, and carry it out."""

from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import replace_url

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import home_holding, home_of
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.interface.pages import address_in, asked_home_name, selected_sessions
from sessions_app.lib.forms import InputForm, Texts
from sessions_app.lib.refusals import Refusal
from trash_app.trash.plans.pages import plan_page
from trash_app.trash.plans.plan import Plan

from .actions import move_sessions


class MoveForm(InputForm):
    session = Texts()
    old = forms.CharField()
    new = forms.CharField()


@require_GET
def folder_page(request: HttpRequest) -> HttpResponse:
    """For everything under a folder."""
    require(actor_of(request), Role.OPERATOR)
    form = MoveForm(request.GET).checked() | {"session": []}
    return render(request, "mending/move/page.html", {"form": form, "folders": folder_choices()})


@require_http_methods(["GET", "POST"])
def dialog(request: HttpRequest) -> HttpResponse:
    """For the selected sessions."""
    require(actor_of(request), Role.OPERATOR)
    sessions = selected_sessions(request)
    home_holding(sessions)
    leaving = {session.cwd for session in sessions}
    context = {
        "form": {"session": [session.session_id for session in sessions]},
        "shared_folder": leaving.pop() if len(leaving) == 1 else "",
        "folders": folder_choices(),
    }
    return render(request, "mending/move/dialog.html", context)


@require_POST
def preview_or_move(request: HttpRequest) -> HttpResponse:
    require(actor := actor_of(request), Role.OPERATOR)
    form = MoveForm(request.POST).checked()
    template = "mending/move/plan.html"
    context: dict[str, Any] = {"form": form, "fields": "#move-choice"}
    home = home_of(form["session"], asked_home_name(request))
    act = partial(move_sessions, actor, home, form["session"], form["old"], form["new"])
    then = "" if form["session"] else reverse("admin:sessions_app_session_changelist")
    try:
        response = plan_page(request, act, template, _moved, then, **context)
    except Refusal as refusal:
        # Under the field, so that what was typed can be corrected.
        response = render(request, template, context | {"mistake": form["new"] and refusal.sentence(gettext)})
    if not form["session"]:
        # The page's address holds what was typed.
        replace_url(response, address_in(home, reverse("move-folder", query={"old": form["old"], "new": form["new"]})))
    return response


def _moved(plan: Plan) -> str:
    sentence = ngettext(
        "Moved %(n)s session to its new folder.", "Moved %(n)s sessions to their new folder.", plan.count
    )
    return sentence % {"n": plan.count}


urlpatterns = [
    path("mending/move/", folder_page, name="move-folder"),
    path("mending/move/sessions/", dialog, name="move-dialog"),
    path("mending/move/plan/", preview_or_move, name="move-plan"),
]
