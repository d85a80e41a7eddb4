"""Routes that act on DSH."""

from django.http import HttpRequest
from ninja import Query
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session
from sessions_app.dsh.bridge.control import Mode, session_url
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.interface.api import ContractRouter, HomeRef, SessionRef
from sessions_app.search.excerpt import DEFAULT_CHARS, DEFAULT_TOKENS, MOST_CHARS, MOST_TOKENS

from . import actions
from .new_session import start_session
from .status import DshStatus, dsh_status

router = ContractRouter(tags=["DSH"])


@router.get("/dsh", response=DshStatus)
def get_dsh(request: HttpRequest, query: Query[HomeRef]) -> DshStatus:
    """Whether DSH runs, whether the bridge is connected, and which sessions are open."""
    return dsh_status(query.chosen_home)


class StopRequest(SessionRef):
    confirm: str = Field("", description="`STOP SESSION <sessionId>`")


class Stopped(TypedDict):
    stopped: list[str]


@router.post("/sessions/stop", response=Stopped)
def stop_session(request: HttpRequest, body: StopRequest) -> Stopped:
    """Stop the turns and background jobs of a session and its subagents. Its reminders stay."""
    session = find_session(body.session_id)
    return {"stopped": actions.stop_session(actor_of(request), session.home, session, body.confirm)}


class ContextRequest(SessionRef):
    text: str
    mode: Mode = "inject"
    max_chars: int = Field(DEFAULT_CHARS, ge=1, le=MOST_CHARS)
    max_tokens: int = Field(DEFAULT_TOKENS, ge=1, le=MOST_TOKENS)


class Delivered(TypedDict):
    sessionId: str
    mode: Mode
    requestedMode: Mode


@router.post("/context", response=Delivered)
def send_context(request: HttpRequest, body: ContextRequest) -> Delivered:
    """Send text to a session's agent. One that is not open gets it as a follow-up, which starts a turn."""
    session = find_session(body.session_id)
    used = actions.send_excerpt(
        actor_of(request), session.home, session, body.text, body.mode, body.max_chars, body.max_tokens
    )
    return {"sessionId": body.session_id, "mode": used, "requestedMode": body.mode}


class StartRequest(HomeRef):
    text: str = Field(description="The first prompt")
    workspace_id: str | None = None
    cwd: str | None = Field(None, description="A folder, in place of `workspaceId`")


class Started(TypedDict):
    sessionId: str
    url: str | None


@router.post("/sessions/start", response=Started)
def start(request: HttpRequest, body: StartRequest) -> Started:
    """Start a new session in DSH, which sets to work on the text at once. It needs the bridge."""
    session_id = start_session(actor_of(request), body.chosen_home, body.text, body.workspace_id, body.cwd)
    return {"sessionId": session_id, "url": session_url(dsh_state(body.chosen_home), session_id)}


class Restarting(TypedDict):
    restarting: bool


@router.post("/desktop/restart", response=Restarting)
def restart_desktop(request: HttpRequest, body: HomeRef | None = None) -> Restarting:
    """Relaunch a desktop app that runs DSH in Electron's main process. Any other host gives `unsupported`."""
    actions.restart_dsh(actor_of(request), (body or HomeRef()).chosen_home)
    return {"restarting": True}


@router.post("/bridge/install", response=DshStatus)
def install_bridge(request: HttpRequest, body: HomeRef | None = None) -> DshStatus:
    """Install or upgrade the bridge plugin. A running DSH loads it without a restart."""
    home = (body or HomeRef()).chosen_home
    actions.set_bridge_installed(actor_of(request), home, True)
    return dsh_status(home)


@router.post("/bridge/uninstall", response=DshStatus)
def uninstall_bridge(request: HttpRequest, body: HomeRef | None = None) -> DshStatus:
    """Remove the bridge plugin."""
    home = (body or HomeRef()).chosen_home
    actions.set_bridge_installed(actor_of(request), home, False)
    return dsh_status(home)
