from django.http import HttpRequest
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session
from sessions_app.interface.api import ContractRouter, SessionRef

from . import actions

router = ContractRouter(tags=["DSH"])


class ArchiveRequest(SessionRef):
    archived: bool


class Archived(TypedDict):
    sessionId: str
    archived: bool


@router.post("/sessions/archive", response=Archived)
def archive_session(request: HttpRequest, body: ArchiveRequest) -> Archived:
    """Archive a session in DSH, or bring it back to the sidebar."""
    session = find_session(body.session_id)
    actions.set_archived(actor_of(request), session.home, [session], body.archived)
    return {"sessionId": body.session_id, "archived": body.archived}


class RenameRequest(SessionRef):
    title: str = Field(description="White space is collapsed, and the title is cut to 80 bytes, as DSH does")


class NewTitle(TypedDict):
    sessionId: str
    title: str
    restartRequired: bool


@router.post("/sessions/rename", response=NewTitle)
def rename(request: HttpRequest, body: RenameRequest) -> NewTitle:
    """Give a session a new title, in DSH as well. One that is open in DSH needs the bridge."""
    session = find_session(body.session_id)
    renamed = actions.rename_session(actor_of(request), session.home, session, body.title)
    return {"sessionId": body.session_id, "title": renamed.title, "restartRequired": renamed.restart_required}


class AssignRequest(SessionRef):
    workspace_id: str | None = Field(None, description="Default: the only one that DSH accepts")


class Grouped(TypedDict):
    sessionId: str
    workspaceId: str | None


@router.post("/sessions/assign-workspace", response=Grouped)
def assign_workspace(request: HttpRequest, body: AssignRequest) -> Grouped:
    """Put a session in the workspace at its own directory."""
    session = find_session(body.session_id)
    [workspace_id] = actions.assign_workspace(actor_of(request), session.home, [session], body.workspace_id)
    return {"sessionId": body.session_id, "workspaceId": workspace_id}


@router.post("/sessions/unassign-workspace", response=Grouped)
def unassign_workspace(request: HttpRequest, body: SessionRef) -> Grouped:
    """Take a session out of its workspace."""
    session = find_session(body.session_id)
    actions.ungroup(actor_of(request), session.home, [session])
    return {"sessionId": body.session_id, "workspaceId": None}
