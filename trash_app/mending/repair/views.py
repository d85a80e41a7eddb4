"""The page that previews and confirms a repair, and the notice on a session's page."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_GET, require_http_methods

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import find_sessions, selection_of, session_at
from sessions_app.interface.pages import address_in, asked_home_name
from sessions_app.lib.forms import InputForm, Texts
from sessions_app.lib.refusals import Refusal
from trash_app.trash.plans.pages import form_data, plan_page
from trash_app.trash.plans.plan import Plan

from ..folders import existing_folder
from .actions import repair_selection
from .checkups import check_sessions
from .treatment import NeedsWorkspace


class RepairForm(InputForm):
    """With no session, all that need it."""

    session = Texts()
    cwd = forms.CharField()


@require_http_methods(["GET", "POST"])
def preview_or_repair(request: HttpRequest) -> HttpResponse:
    require(actor := actor_of(request), Role.OPERATOR)
    form = RepairForm(form_data(request)).checked()
    problem = _problem_with_folder(form["cwd"])
    selection = selection_of(form["session"], asked_home_name(request))
    home = next(iter(selection.by_home))
    act = partial(repair_selection, actor, selection, "" if problem else form["cwd"], or_all=True)
    named = list(find_sessions(form["session"]).values())
    then = (
        named[0].get_absolute_url() if len(named) == len(form["session"]) == 1 else address_in(home, reverse("doctor"))
    )
    template = "mending/repair/page.html" if request.method == "GET" else "mending/repair/plan.html"
    return plan_page(request, act, template, _repaired, then, _details, form=form, folder_problem=problem)


def _problem_with_folder(typed: str) -> str:
    """It is shown at the field, beside the plan as it is without that folder."""
    try:
        if typed.strip():
            existing_folder(typed)
    except Refusal as refusal:
        return refusal.sentence(gettext)
    return ""


def _details(plan: Plan) -> dict[str, bool]:
    return {"needs_workspace": any(isinstance(item.refusal, NeedsWorkspace) for item in plan.items)}


def _repaired(plan: Plan) -> str:
    return ngettext("Repaired %(n)s session.", "Repaired %(n)s sessions.", plan.count) % {"n": plan.count}


@require_GET
def outlook(request: HttpRequest, key: str) -> HttpResponse:
    """The notice on a session's page, for a log that is too large to check while the page waits."""
    session = session_at(key)
    checkup = check_sessions(session.home, [session]).flawed.get(session.pk)
    return render(request, "mending/repair/notice.html", {"session": session, "checkup": checkup})


urlpatterns = [
    path("repair/", preview_or_repair, name="repair"),
    path("repair/outlook/<str:key>/", outlook, name="session-outlook"),
]
