"""Downloads of one session, of several, and of the list."""

from collections.abc import Iterable

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_POST

from sessions_app.access import actor_of
from sessions_app.catalog.filters import SessionFilter
from sessions_app.catalog.lookup import session_at
from sessions_app.catalog.payloads import SessionPayload, session_payloads
from sessions_app.interface.pages import selected_sessions
from sessions_app.lib import spreadsheet
from sessions_app.lib.forms import Flag, InputForm
from sessions_app.lib.text import json_text

from .files import export_session, export_zip

# Spreadsheets refer to columns by position, so a new one goes at the end.
_COLUMNS = """
    sessionId title label cwd createdAt updatedAt logPath logSize formatVersion kind parentSession isPrimary
    childSessionCount workspaceId archived pinned active running blank agentPreset model turns steps prompts toolCalls
    uploads problems tags inputTokens cacheReadTokens cacheWriteTokens outputTokens
    size waiting cost currency unpricedTokens
""".split()  # noqa: SIM905


class ExportForm(InputForm):
    format = forms.CharField(initial="md")
    raw = Flag(initial=False)


@require_GET
def export_list(request: HttpRequest, extension: str) -> HttpResponse:
    sessions = session_payloads(SessionFilter(request.GET).sessions())
    if extension == "csv":
        response = HttpResponse(as_csv(sessions), content_type="text/csv; charset=utf-8")
    else:
        text = json_text({"sessions": sessions, "total": len(sessions)}, indent=2)
        response = HttpResponse(text, content_type="application/json")
    name = f"dsh-sessions-{timezone.localdate()}.{extension}"
    response["Content-Disposition"] = str(content_disposition_header(True, name))
    return response


@require_POST
def export_selected(request: HttpRequest) -> HttpResponseBase:
    chosen = ExportForm(request.POST).checked()
    return export_zip(actor_of(request), selected_sessions(request), chosen["format"], raw=False).response()


@require_GET
def export(request: HttpRequest, key: str) -> HttpResponseBase:
    chosen = ExportForm(request.GET).checked()
    return export_session(actor_of(request), session_at(key), chosen["format"], chosen["raw"]).response()


def as_csv(sessions: Iterable[SessionPayload]) -> bytes:
    return spreadsheet.as_csv(_COLUMNS, map(_row, sessions)).encode()


def _row(session: SessionPayload) -> list[object]:
    tokens = {f"{name}Tokens": count for name, count in session["tokens"].items()}
    fields = {**session, **tokens, **session["cost"], "cost": session["cost"]["amount"]}
    return [fields[name] for name in _COLUMNS]
