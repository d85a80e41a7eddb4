"""Routes that list sessions and workspaces."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.text import capfirst
from ninja import Query
from pydantic import Field, create_model
from typing_extensions import TypedDict

from sessions_app.catalog.filters import Choice, SessionFilter
from sessions_app.catalog.lookup import find_session
from sessions_app.catalog.payloads import SessionPayload, session_payloads
from sessions_app.homes import home_names
from sessions_app.interface.api import ContractRouter, Fields, Offset, SessionRef
from sessions_app.lib.forms import Flag
from sessions_app.models import Workspace

from .payloads import SessionDetail, session_detail

router = ContractRouter(tags=["Sessions"])


class _Paging(Fields):
    limit: Offset | None = None
    offset: Offset = 0


def _parameter(field: forms.Field) -> Any:
    kind = bool if isinstance(field, Flag) else int if isinstance(field, forms.IntegerField) else str
    choices = f": {', '.join(field.names)}" if isinstance(field, Choice) else ""
    return kind | None, Field(None, description=f"{capfirst(field.help_text)}{choices}")


SessionQuery: Any = create_model(
    "SessionQuery", __base__=_Paging, **{name: _parameter(field) for name, field in SessionFilter.offered().items()}
)


class SessionList(TypedDict):
    sessions: list[SessionPayload]
    total: int


@router.get("/sessions", response=SessionList)
def list_sessions(request: HttpRequest, query: Query[SessionQuery]) -> SessionList:
    """Every primary session, newest activity first."""
    found = SessionFilter(query.model_dump()).sessions()
    end = None if query.limit is None else query.offset + query.limit
    return {"sessions": session_payloads(found[query.offset : end]), "total": found.count()}


class OneSession(TypedDict):
    session: SessionDetail


@router.get("/session", response=OneSession)
def get_session(request: HttpRequest, query: Query[SessionRef]) -> OneSession:
    """One session, with its files checked against the disk."""
    return {"session": session_detail(find_session(query.session_id))}


class WorkspacePayload(TypedDict):
    id: str
    workspaceId: str
    home: str
    path: str
    title: str
    sessionIds: list[str]


class WorkspaceList(TypedDict):
    workspaces: list[WorkspacePayload]


@router.get("/workspaces", response=WorkspaceList)
def list_workspaces(request: HttpRequest) -> WorkspaceList:
    """DSH's workspaces, in the order of its sidebar."""
    members: dict[tuple[int, str], list[str]] = {}
    rows, names = SessionFilter({}).sessions().values_list("home_key", "workspace_id", "session_id"), home_names()
    for home_key, workspace_id, session_id in rows:
        members.setdefault((home_key, workspace_id), []).append(session_id)
    return {
        "workspaces": [
            {
                "id": w.workspace_id,
                "workspaceId": w.workspace_id,
                "home": names.get(w.home_key, ""),
                "path": w.path,
                "title": w.title,
                "sessionIds": members.get((w.home_key, w.workspace_id), []),
            }
            for w in Workspace.objects.all()
        ]
    }
