from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_noop
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.access import Role, actor_of, require
from sessions_app.annotations.marks import tag_counts
from sessions_app.catalog.filters import SessionFilter
from sessions_app.catalog.workspaces import folder_choices
from sessions_app.interface.pages import selected_sessions
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from trash_app.trash.forms import ConfirmedForm
from trash_app.trash.notices import announce

from .importing import import_backup
from .mapping import as_map
from .payloads import import_reply
from .writing import backup_for_download

_SHOWN_WARNINGS = 50
_LEFT_OUT = "dshadmin_backup_left_out"  # a cookie, and a key in the login session
_OFFERED_FOLDERS = 50


class ImportForm(ConfirmedForm):
    file = forms.FileField(allow_empty_file=True)
    # The button that asks for the plan again, which is sent beside the confirmation.
    preview = forms.BooleanField()


@require_GET
def backup_page(request: HttpRequest) -> HttpResponse:
    require(actor_of(request), Role.OPERATOR)
    return render(request, "backup/page.html", {"folders": folder_choices(), "tags": list(tag_counts())})


@require_POST
def backup_selected(request: HttpRequest) -> HttpResponseBase:
    return _download(request, selected_sessions(request))


@require_POST
def backup_matching(request: HttpRequest) -> HttpResponseBase:
    return _download(request, list(SessionFilter(request.POST.dict() | {"all": True}).sessions()))


def _download(request: HttpRequest, sessions: list[Session]) -> HttpResponseBase:
    export, written = backup_for_download(actor_of(request), settings.DSH_HOME, sessions)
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
    confirm = form["confirm"] if "confirm" in request.POST and not form["preview"] else None
    rows = zip(request.POST.getlist("old"), request.POST.getlist("new"), strict=False)
    pairs = [(old, new) for old, new in rows if new.strip()]
    plan = import_backup(actor_of(request), settings.DSH_HOME, form["file"].file, confirm, as_map(pairs))
    if not plan.result:
        unmapped = [(folder, "") for folder in plan.missing_folders[:_OFFERED_FOLDERS]]
        new_first = sorted(import_reply(plan)["sessions"], key=lambda session: bool(session["alreadyAt"]))
        context = {"plan": plan, "sessions": new_first, "pairs": pairs + unmapped}
        return render(request, "backup/import_plan.html", context)
    announce(request, plan.result, plan.outcome)
    return HttpResponseClientRedirect(reverse("admin:sessions_app_session_changelist"))
