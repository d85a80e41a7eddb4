"""The Files page."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Case, QuerySet, Value, When
from django.http import HttpRequest
from django.utils.translation import gettext

from sessions_app.dsh.fold.mentions.occurrences import COMMAND_ROLE
from sessions_app.homes import home_named, within_named
from sessions_app.interface.admin import ListAdmin
from sessions_app.lib.forms import Count, InputForm
from sessions_app.models import SessionFile

from .claims import upload_names
from .entries import ROLES
from .history import probably_created, recorded_touches, touches_matching

_RECORDED_ROLES = ("created", "modified", "deleted", COMMAND_ROLE, "read", "uploaded")
_MOST_RECORDED = 200
_PROBABLE = "probable"


class FileFilter(InputForm):
    q = forms.CharField(max_length=4096)
    role = forms.CharField()
    home = forms.CharField()
    p = Count(initial=1)


@admin.register(SessionFile)
class FileAdmin(ListAdmin):
    change_list_template = "files/list.html"
    list_display = ["path", "role", "last_time"]
    ordering = ["-last_time"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SessionFile]:
        chosen = FileFilter(request.GET).checked()
        with within_named(chosen["home"]):
            touches = touches_matching(chosen["q"]).prefetch_related("session")
        if chosen["home"]:
            touches = touches.filter(session__home_key=home_named(chosen["home"]).key)
        return touches.filter(role=chosen["role"]) if chosen["role"] else touches

    def shown_text(self, column: str) -> Any:
        if column != "role":
            return column
        return Case(*(When(role=role, then=Value(gettext(ROLES[role]))) for role in _RECORDED_ROLES))

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        response: Any = super().changelist_view(request)
        if not (context := getattr(response, "context_data", None)):
            return response
        chosen, touches = FileFilter(request.GET).checked(), context["cl"].result_list
        roles = {role: gettext(ROLES[role]) for role in _RECORDED_ROLES} | {_PROBABLE: gettext("probably created")}
        names = upload_names(touches)
        wants_probable = chosen["role"] == _PROBABLE or (chosen["q"] and not chosen["role"])
        with within_named(chosen["home"]):
            probable = probably_created(chosen["q"]) if wants_probable and chosen["p"] <= 1 else None
            is_narrowed = (chosen["q"] or chosen["role"] == "deleted") and chosen["p"] <= 1
            recorded = recorded_touches(chosen["q"]) if is_narrowed else []
        recorded = [touch for touch in recorded if chosen["role"] in ("", touch.role)]
        # These say more than what a command named.
        known = {(touch.session_id, touch.path) for touch in recorded}
        known |= {(claim.session.pk, entry.path) for entry, claim in (probable.found if probable else ())}
        listed = [
            touch for touch in touches if touch.role != COMMAND_ROLE or (touch.session_id, touch.path) not in known
        ]
        context |= {
            "roles": roles.items(),
            "rows": [
                (touch, roles[touch.role], names.get(touch.pk)) for touch in [*recorded[:_MOST_RECORDED], *listed]
            ],
            "more_recorded": len(recorded[_MOST_RECORDED:]),
            "probable": probable,
        }
        return response
