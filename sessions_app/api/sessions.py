"""Routes that read sessions and their files."""

from typing import Literal

from django.http import HttpRequest, HttpResponseBase
from ninja import Query
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.export.files import FORMATS, export_session
from sessions_app.favourites import set_favourite
from sessions_app.files.history import FileHistory, file_history
from sessions_app.files.listing import folder_contents
from sessions_app.files.reveal import reveal_listed
from sessions_app.filters import SessionFilter
from sessions_app.lookup import find_session
from sessions_app.models import Workspace
from sessions_app.payloads import (
    FilePayload,
    SessionDetail,
    SessionPayload,
    file_payload,
    session_detail,
    session_payloads,
)
from sessions_app.transcript.history import History, history

from .base import ContractRouter, Fields, Offset, SessionRef

router = ContractRouter(tags=["Sessions"])


class SessionQuery(Fields):
    q: str = ""
    workspace: str = Field("", description="A workspace's id or folder, or `ungrouped`")
    pinned: bool | None = None
    archived: bool | None = None
    blank: bool | None = None
    damaged: bool | None = None
    tag: str = ""
    after: str = ""
    before: str = ""
    all: bool = Field(False, description="Add subagents")
    limit: Offset | None = None
    offset: Offset = 0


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


class HistoryQuery(SessionRef):
    offset: Offset = 0
    limit: Offset | None = Field(None, description="Default: the page size setting")
    raw: bool = Field(False, description="Reveal credentials; needs the operator role")


@router.get("/session/history", response=History)
def get_history(request: HttpRequest, query: Query[HistoryQuery]) -> History:
    """The transcript, oldest first."""
    return history(actor_of(request), find_session(query.session_id), query.offset, query.limit, query.raw)


class ExportQuery(SessionRef):
    format: Literal["md", "json", "html"] = "md"
    raw: bool = Field(False, description="Leave credentials unmasked; needs the operator role")


_DOWNLOAD = {"description": "A download", "content": {kind.media_type: {} for kind in FORMATS.values()}}


@router.get("/session/export", response=None, openapi_extra={"responses": {200: _DOWNLOAD}})
def export(request: HttpRequest, query: Query[ExportQuery]) -> HttpResponseBase:
    """One session as Markdown, JSON or a self-contained page."""
    return export_session(actor_of(request), find_session(query.session_id), query.format, query.raw).response()


class PinRequest(SessionRef):
    pinned: bool


class Pinned(TypedDict):
    sessionId: str
    pinned: bool


@router.post("/sessions/pin", response=Pinned)
def pin_session(request: HttpRequest, body: PinRequest) -> Pinned:
    """Add a session to the favourites, or remove it."""
    set_favourite(actor_of(request), [find_session(body.session_id)], body.pinned)
    return {"sessionId": body.session_id, "pinned": body.pinned}


class WorkspacePayload(TypedDict):
    id: str
    workspaceId: str
    path: str
    title: str
    sessionIds: list[str]


class WorkspaceList(TypedDict):
    workspaces: list[WorkspacePayload]


@router.get("/workspaces", response=WorkspaceList)
def list_workspaces(request: HttpRequest) -> WorkspaceList:
    """DSH's workspaces, in the order of its sidebar."""
    members: dict[str, list[str]] = {}
    for workspace_id, session_id in SessionFilter({}).sessions().values_list("workspace_id", "session_id"):
        members.setdefault(workspace_id, []).append(session_id)
    return {
        "workspaces": [
            {"id": w.pk, "workspaceId": w.pk, "path": w.path, "title": w.title, "sessionIds": members.get(w.pk, [])}
            for w in Workspace.objects.all()
        ]
    }


class PathQuery(Fields):
    path: str


@router.get("/files", response=FileHistory, tags=["Files"])
def get_file_history(request: HttpRequest, query: Query[PathQuery]) -> FileHistory:
    """The sessions that created, changed or read a file, or anything in a folder."""
    return file_history(query.path)


class SessionPath(SessionRef):
    path: str


class FolderQuery(SessionPath):
    offset: Offset = 0


class FolderPage(TypedDict):
    files: list[FilePayload]
    total: int


@router.get("/session/folder", response=FolderPage, tags=["Files"])
def get_folder(request: HttpRequest, query: Query[FolderQuery]) -> FolderPage:
    """What is directly inside a folder that the session named, 100 entries at a time."""
    entries, total = folder_contents(find_session(query.session_id), query.path, query.offset)
    return {"files": [file_payload(entry) for entry in entries], "total": total}


class Revealed(TypedDict):
    revealed: str


@router.post("/files/reveal", response=Revealed, tags=["Files"])
def reveal_file(request: HttpRequest, body: SessionPath) -> Revealed:
    """Show one of the session's files in the file manager of the machine that dshadmin runs on."""
    return {"revealed": reveal_listed(actor_of(request), find_session(body.session_id), body.path)}
