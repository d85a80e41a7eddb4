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

from sessions_app.catalog.waiting import waiting_now
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.discovery import short_name
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Exclusion, MirrorState, Preferences, Session


def page_context(request: HttpRequest) -> dict[str, Any]:
    return {
        "actor": getattr(request, "actor", None),
        "demo": settings.DEMO,
        "dsh": SimpleLazyObject(lambda: dsh_state(settings.DSH_HOME)),
        "home_name": short_name(settings.DSH_HOME.root),
        "home_path": settings.DSH_HOME.root,
        "sessions_path": settings.DSH_HOME.sessions,
        "waiting": SimpleLazyObject(waiting_now),
        "mirror": SimpleLazyObject(_mirror_status),
    }


def _mirror_status() -> dict[str, Any]:
    state = MirrorState.load()
    totals = Session.with_trashed.aggregate(count=Count("updated_at"), newest=Max("updated_at"))
    trashed = Session.with_trashed.filter(trashed=True).aggregate(Count("pk"), Sum("pk"))
    excluded = list(Exclusion.objects.values_list("pk", flat=True))
    dsh = dsh_state(settings.DSH_HOME)
    signs = [totals, trashed, excluded, bool(state.logs_due), bool(state.synced_at)]
    signs += [sorted(dsh.open_ids), sorted(dsh.running_ids), waiting_now().kinds]
    return {
        "done": state.logs_done,
        "due": state.logs_due,
        "synced_at": state.synced_at,
        "has_trashed_sessions": bool(trashed["pk__count"]),
        "index_enabled": Preferences.load().index_enabled,
        "warnings": [Refusal.from_stored(warning).sentence(gettext) for warning in state.warnings],
        # Open lists compare this to know when to refresh themselves.
        "revision": zlib.crc32(repr(signs).encode()),
    }


@require_GET
def status(request: HttpRequest) -> HttpResponse:
    return render(request, "interface/status.html")
