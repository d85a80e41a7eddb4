"""The settings page that lists private marks, and the buttons that set them."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.homes import all_homes
from sessions_app.lib.forms import Flag, InputForm
from sessions_app.models import Session

from .marks import private_marks, set_private


class MarkForm(InputForm):
    session = forms.CharField(strip=False)
    workspace = forms.CharField()
    home = forms.CharField()
    private = Flag(initial=True)


@require_GET
def settings_page(request: HttpRequest) -> HttpResponse:
    marks, homes = private_marks(actor_of(request)), [home.name for home in all_homes()]
    rows = Session.with_trashed.filter(session_id__in=any_of(marks["privateSessions"])).order_by("-trashed")
    sessions = {session.session_id: session for session in rows}
    context = {
        "marks": marks,
        "sessions": [(session_id, sessions.get(session_id)) for session_id in marks["privateSessions"]],
        "folders": [choice for choice in folder_choices() if choice[0] not in marks["privateWorkspaces"]],
        "markable_homes": list(dict.fromkeys((homes if len(homes) > 1 else []) + marks["privateHomes"])),
    }
    return render(request, "privacy/settings.html", context)


@require_POST
def mark(request: HttpRequest) -> HttpResponse:
    asked = MarkForm(request.GET or request.POST).checked()
    if refusal := set_private(actor_of(request), asked["session"], asked["workspace"], asked["home"], asked["private"]):
        messages.warning(request, refusal.sentence(gettext))
    elif asked["private"]:
        messages.success(request, gettext("It is private: only admins see it. Settings lists what is private."))
    else:
        messages.success(request, gettext("It is no longer private."))
    return HttpResponseClientRefresh()
