"""How the bridge stands, in the words and fields that the page, the API and the command share."""

from typing import Literal

from django.utils.translation import gettext
from typing_extensions import TypedDict

from sessions_app.dsh.bridge.control import session_url
from sessions_app.dsh.bridge.install import BridgeStatus, bridge_status, patch_file
from sessions_app.dsh.bridge.sidebar import own_workspace
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.homes import answering
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from sessions_app.screen import shown_ids


class DshStatus(TypedDict):
    mode: Literal["bridged", "running", "stopped"]
    bridge: Literal["absent", "outdated", "current", "unreadable"]
    summary: str
    patchFile: str
    url: str | None
    capabilities: list[str]
    openSessionIds: list[str]
    runningSessionIds: list[str]


def dsh_status(home: Home) -> DshStatus:
    status = bridge_status(home)
    state = status.state
    return {
        "mode": state.mode,
        "bridge": status.installation,
        "summary": _summary(status),
        "patchFile": str(patch_file(home)),
        "url": state.url,
        "capabilities": sorted({name for bridge in state.bridges for name in bridge.capabilities}),
        "openSessionIds": shown_ids(state.open_ids),
        "runningSessionIds": shown_ids(state.running_ids),
    }


def _summary(status: BridgeStatus) -> str:
    if status.problem:
        return status.problem.sentence(gettext)
    if status.installation == "outdated":
        return gettext("The bridge is from another version of dshadmin, or its file is missing. Install it again.")
    if status.state.mode == "bridged":
        return gettext("DSH is running, and the bridge is connected.")
    if status.installation == "absent":
        if status.state.mode == "running":
            return gettext("DSH is running without the bridge, so the sessions that it has open cannot be changed.")
        return gettext("The bridge is not installed, and DSH is stopped.")
    if status.state.mode == "running":
        return gettext("The bridge is installed, but the running DSH does not answer. If that lasts, restart DSH.")
    return gettext("The bridge is installed, and connects when DSH starts.")


def url_in_dsh(session: Session) -> str | None:
    """None for archived sessions and subagents, which are not among the rows that DSH's page opens."""
    if session.archived or session.kind == Session.SUBAGENT or session.home.read_only or not answering([session.home]):
        return None
    return session_url(dsh_state(session.home), session.session_id)


def own_workspace_title(session: Session) -> str | None:
    if not answering([session.home]):
        return None
    try:
        return own_workspace(read_registry(session.home), session.cwd).title
    except Refusal:
        return None
