"""What every page shows around its content."""

import zlib
from typing import Any

from django.conf import settings
from django.db.models import Count, Max, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext
from django.views.decorators.http import require_GET

from sessions_app.catalog.waits import dsh_now, waiting_now
from sessions_app.dsh.home.discovery import short_name
from sessions_app.homes import all_homes, first_home
from sessions_app.interface.pages import address_in, asked_home
from sessions_app.models import Exclusion, MirroredHome, MirrorState, Preferences, Session
from sessions_app.screen import shown_ids, unless_screened
from sessions_app.sight import sees_nothing


def page_context(request: HttpRequest) -> dict[str, Any]:
    return {
        "actor": getattr(request, "actor", None),
        "demo": settings.DEMO,
        "dsh": SimpleLazyObject(dsh_now),
        "home_name": short_name(first_home().root),
        "home_path": first_home().root,
        # Empty with one home, so that no page then speaks of homes.
        "homes": SimpleLazyObject(lambda: homes if len(homes := all_homes()) > 1 else []),
        "page_home": SimpleLazyObject(lambda: asked_home(request)),
        "in_page_home": SimpleLazyObject(lambda: address_in(asked_home(request), "")),
        "sessions_path": first_home().sessions,
        "waiting": SimpleLazyObject(waiting_now),
        "mirror": SimpleLazyObject(_mirror_status),
    }


def _mirror_status() -> dict[str, Any]:
    state = MirrorState.load()
    totals = Session.with_trashed.aggregate(count=Count("updated_at"), newest=Max("updated_at"))
    trashed = Session.with_trashed.filter(trashed=True).aggregate(Count("pk"), Sum("pk"))
    excluded = list(Exclusion.objects.values_list("pk", flat=True))
    dsh = dsh_now()
    signs = [totals, trashed, excluded, bool(state.logs_due), bool(state.synced_at)]
    signs += [shown_ids(dsh.open_ids), shown_ids(dsh.running_ids), waiting_now().kinds]
    return {
        "done": unless_screened(state.logs_done),
        "due": state.logs_due,
        "synced_at": state.synced_at,
        "has_trashed_sessions": bool(trashed["pk__count"]),
        "index_enabled": Preferences.load().index_enabled,
        "warnings": _warnings(),
        # Open lists compare this to know when to refresh themselves.
        "revision": zlib.crc32(repr(signs).encode()),
    }


def _warnings() -> list[str]:
    if sees_nothing() and Preferences.load().lost_tables:
        return [gettext("The database was damaged, so nothing is shown until an admin has looked at it.")]
    return [refusal.sentence(gettext) for home in MirroredHome.objects.all() for refusal in home.refusals]


@require_GET
def status(request: HttpRequest) -> HttpResponse:
    return render(request, "interface/status.html")
