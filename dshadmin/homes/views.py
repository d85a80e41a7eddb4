"""The Settings page, which lists the homes, and its buttons that add and remove one."""

import os

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from sessions_app.access import Role, actor_of, require
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import answering, home_named
from sessions_app.interface.pages import asked_home

from .actions import add_found_home, found_homes, homes_reply, remove_home


@require_GET
def settings_page(request: HttpRequest) -> HttpResponse:
    home = asked_home(request)
    context = {
        "home": home,
        "has_bridge": not home.read_only and answering([home]) and not _is_closed(home),
        "data_dir": settings.DATA_DIR,
        "listed_homes": homes_reply()["homes"],
        "found_homes": list(found_homes().values()) if actor_of(request).is_admin else [],
    }
    return render(request, "accounts/settings.html", context)


def _is_closed(home: Home) -> bool:
    try:
        os.listdir(home.root)
    except OSError as error:
        # For one that DSH has yet to make, the card says what to do.
        return not isinstance(error, FileNotFoundError)
    return False


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    """The server's watcher reads it."""
    home = add_found_home(actor_of(request), request.POST.get("path", ""))
    messages.success(request, gettext("Added the home %(name)s.") % {"name": home.name})
    return HttpResponseClientRefresh()


@require_http_methods(["GET", "POST"])
def remove(request: HttpRequest) -> HttpResponse:
    require(actor := actor_of(request), Role.ADMIN)
    name = request.GET.get("home", "")
    if request.method == "GET":
        return render(request, "homes/remove.html", {"home": home_named(name)})
    home = remove_home(actor, name)
    messages.success(request, gettext("Removed the home %(name)s. Its files are untouched.") % {"name": home.name})
    return HttpResponseClientRedirect(reverse("settings"))


urlpatterns = [
    path("settings/", settings_page, name="settings"),
    path("settings/homes/add/", add, name="home-add"),
    path("settings/homes/remove/", remove, name="home-remove"),
]
