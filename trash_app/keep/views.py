"""The page of lost sessions, their dialogs, and the keep's settings."""

from functools import partial
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.translation import ngettext
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from sessions_app.access import Actor, actor_of
from sessions_app.homes import home_with, within
from sessions_app.interface.pages import address_in, asked_home
from trash_app.trash.plans.pages import form_data, plan_page

from .actions import turn_off, turn_on, warnings_of_keeps
from .lost import disappeared, forget, lost_sessions, recover, recovered
from .upkeep import lost_rows

_PER_PAGE = 200


@require_GET
def lost_page(request: HttpRequest) -> HttpResponse:
    with within(asked_home(request)):
        lost = lost_sessions(actor_of(request))
    page = Paginator(lost, _PER_PAGE).get_page(request.GET.get("p"))
    return render(request, "keep/lost.html", {"page": page, "heading": disappeared(len(lost))})


@require_POST
def recover_dialog(request: HttpRequest) -> HttpResponse:
    act = partial(recover, actor_of(request), asked_home(request), form_data(request).getlist("session") or None)
    sessions = reverse("admin:sessions_app_session_changelist")
    return plan_page(request, act, "keep/recover.html", recovered, sessions)  # type: ignore[arg-type]


@require_POST
def forget_dialog(request: HttpRequest) -> HttpResponse:
    home = asked_home(request)
    act = partial(forget, actor_of(request), home, form_data(request).getlist("session") or None)

    def done(plan: Any) -> str:
        return ngettext("Forgot %(n)s session.", "Forgot %(n)s sessions.", plan.count) % {"n": plan.count}

    return plan_page(request, act, "keep/forget.html", done, address_in(home, reverse("lost")))


@require_POST
def switch(request: HttpRequest) -> HttpResponse:
    (turn_on if request.POST.get("enabled") == "1" else turn_off)(actor_of(request))
    return HttpResponseClientRefresh()


def keep_notices(actor: Actor) -> dict[str, Any]:
    counts = lost_rows().order_by("home_key").values_list("home_key").annotate(Count("session_id", distinct=True))
    return {
        "lost": [(disappeared(count), address_in(home_with(key), reverse("lost"))) for key, count in counts],
        "warnings": warnings_of_keeps() if actor.is_admin else [],
    }


urlpatterns = [
    path("lost/", lost_page, name="lost"),
    path("lost/recover/", recover_dialog, name="lost-recover"),
    path("lost/forget/", forget_dialog, name="lost-forget"),
    path("settings/keep/", switch, name="keep-settings"),
]
