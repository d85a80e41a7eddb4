from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.http import require_GET, require_http_methods

from sessions_app.access import Role, actor_of, require
from sessions_app.catalog.lookup import session_at
from sessions_app.lib.forms import Flag, InputForm
from sessions_app.lib.masking import mask
from sessions_app.lib.refusals import Refusal

from . import controls
from .controls import fetch_notice, progress_of
from .model.shelf import DEFAULT_MODEL, default_hub
from .queries import is_available, similar_sessions


class MeaningForm(InputForm):
    enabled = Flag(initial=False)
    model = forms.CharField()
    hub = forms.CharField()


@require_http_methods(["GET", "POST"])
def settings_card(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return render(request, "meaning/settings.html", card_context())
    actor = actor_of(request)
    require(actor, Role.ADMIN)
    chosen = MeaningForm(request.POST).checked()
    try:
        if chosen["enabled"]:
            controls.turn_on(actor, chosen["model"], chosen["hub"])
        else:
            controls.turn_off(actor)
    except Refusal as refusal:
        # The card stays, so that what was typed is not lost.
        refused = {"problem": refusal.sentence(gettext), "typed": chosen}
        return render(request, "meaning/settings.html", card_context() | refused, status=400)
    return render(request, "meaning/settings.html", card_context())


def card_context() -> dict[str, object]:
    status, hub = controls.meaning_status(), mask(default_hub())
    fetch = status["fetch"]
    return {
        "meaning": status,
        "progress": progress_of(status),
        "notice": fetch_notice(DEFAULT_MODEL, hub),
        "defaults": {"model": DEFAULT_MODEL, "hub": hub},
        "problem": fetch and fetch["error"],
        "typed": fetch,
    }


@require_GET
def similar_card(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    return render(request, "meaning/similar.html", {"similar": similar_sessions(session) if is_available() else []})
