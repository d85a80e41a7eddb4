from operator import attrgetter
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_noop
from django.views.decorators.http import require_GET, require_POST

from sessions_app.access import Role, actor_of, require
from sessions_app.annotations.marks import tag_counts
from sessions_app.catalog.filters import SessionFilter
from sessions_app.catalog.lookup import home_holding, require_sessions, session_at
from sessions_app.catalog.twins import standings
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.homes import all_homes, home_named, within
from sessions_app.interface.pages import asked_home, selected_sessions
from sessions_app.lib.forms import InputForm
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from trash_app.trash.plans.pages import form_data, plan_page
from trash_app.trash.plans.plan import PREVIEW, Consent

from .bring import bring
from .folders import as_map
from .imports import Import, import_backup
from .writer import backup_for_download

_SHOWN_WARNINGS = 50
_LEFT_OUT = "dshadmin_backup_left_out"  # a cookie, and a key in the login session


class ImportForm(InputForm):
    file = forms.FileField(allow_empty_file=True)
    # The button that asks for the plan again, which is sent beside the confirmation.
    preview = forms.BooleanField()
    keep_both = forms.BooleanField()
    allow_secrets = forms.BooleanField()


@require_GET
def backup_page(request: HttpRequest) -> HttpResponse:
    require(actor_of(request), Role.OPERATOR)
    with within(asked_home(request)):
        return render(request, "backup/page.html", {"folders": folder_choices(), "tags": list(tag_counts())})


@require_POST
def backup_selected(request: HttpRequest) -> HttpResponseBase:
    return _download(request, selected_sessions(request))


@require_POST
def backup_matching(request: HttpRequest) -> HttpResponseBase:
    chosen = request.POST.dict() | {"all": True, "home": asked_home(request).name}
    return _download(request, list(SessionFilter(chosen).sessions()))


def _download(request: HttpRequest, sessions: list[Session]) -> HttpResponseBase:
    export, written = backup_for_download(actor_of(request), sessions)
    response, warnings = export.response(), written.warnings
    # A download leaves the page as it is, so download.js watches for this cookie and then asks for `left_out`.
    response.set_cookie(_LEFT_OUT, str(len(warnings)), max_age=600, samesite="Strict")
    request.session[_LEFT_OUT] = {"warnings": warnings[:_SHOWN_WARNINGS], "count": len(warnings)}
    return response


@require_GET
def left_out(request: HttpRequest) -> HttpResponse:
    """What the latest download lacks."""
    require(actor_of(request), Role.OPERATOR)
    return render(request, "backup/left_out.html", request.session.get(_LEFT_OUT, {"count": 0}))


@require_POST
def import_upload(request: HttpRequest) -> HttpResponse:
    """The form sends its file for the preview and again with the confirmation, so no copy has to be kept."""
    form = ImportForm(request.POST, request.FILES).checked()
    if not form["file"]:
        raise Refusal(gettext_noop("Choose a backup file."))
    pairs = _folder_pairs(request)

    def act(consent: Consent) -> Import:
        given = PREVIEW if form["preview"] else consent
        return import_backup(
            actor_of(request),
            asked_home(request),
            form["file"].file,
            given,
            as_map(pairs),
            form["keep_both"],
            allow_secrets=form["allow_secrets"],
        )

    sessions = reverse("admin:sessions_app_session_changelist")
    return plan_page(
        request, act, "backup/import_plan.html", attrgetter("outcome"), sessions, fields="#upload", pairs=pairs
    )


def _folder_pairs(request: HttpRequest) -> list[tuple[str, str]]:
    rows = zip(request.POST.getlist("old"), request.POST.getlist("new"), strict=False)
    return [(old, new) for old, new in rows if new.strip()]


@require_POST
def bring_dialog(request: HttpRequest) -> HttpResponse:
    require(actor := actor_of(request), Role.ADMIN)
    data, pairs = form_data(request), _folder_pairs(request)
    named = request.GET.getlist("session")
    sessions = require_sessions(named) if named else selected_sessions(request)
    origin, home = home_holding(sessions), home_named(data.get("into"))
    references = [session.directory or session.session_id for session in sessions]

    def act(consent: Consent) -> Import:
        given = PREVIEW if "preview" in data else consent
        return bring(
            actor, home, references, given, origin, as_map(pairs), "keep_both" in data, "allow_secrets" in data
        )

    targets = [each for each in all_homes() if not each.read_only and each != origin]
    context: dict[str, Any] = {
        "pairs": pairs,
        "sessions": sessions,
        "origin": origin,
        "targets": targets,
        "fields": "#dialog form",
    }
    return plan_page(request, act, "backup/bring.html", attrgetter("outcome"), **context)


@require_GET
def other_copies(request: HttpRequest, key: str) -> HttpResponse:
    session = session_at(key)
    return render(request, "backup/other_copies.html", {"session": session, "standings": standings(session)})
