"""Act on a session through a running DSH: start it, stop it, hand it text, rename it. Relaunch DSH."""

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.dsh.log.titles import write_title
from sessions_app.lib.refusals import DshUnavailable, Refusal, Unsupported, gettext_noop

from .client import unsupported
from .handover import SessionTree, out_of_reach
from .sidebar import own_workspace
from .state import DshState, dsh_state, expire_state, needs_bridge

Mode = Literal["inject", "steer", "followup"]

STOP_SECONDS = 15.0
SETTLE_SECONDS = 0.2


def stop_tree(home: Home, session_ids: Collection[str]) -> list[str]:
    """Cancel the turns and jobs of these sessions and their subagents; reminders stay. Returns who was at work."""
    state = dsh_state(home, fresh=True)
    if state.mode == "running" or not state.unbridged_open_ids.isdisjoint(session_ids):
        raise needs_bridge()
    stopped: dict[str, None] = {}
    deadline = time.monotonic() + STOP_SECONDS
    # A subagent or job that ends wakes its parent, so look again until all is quiet.
    while busy := [
        (bridge, ids)
        for bridge in state.bridges
        if (ids := [agent.id for agent in bridge.family([*session_ids, *stopped]) if agent.busy])
    ]:
        if time.monotonic() > deadline:
            raise DshUnavailable(gettext_noop("DSH was asked to stop the session, but it is still at work."))
        for bridge, ids in busy:
            bridge.pairing.call("cancel", sessionIds=ids)
            stopped |= dict.fromkeys(ids)
        time.sleep(SETTLE_SECONDS)
        state = dsh_state(home, fresh=True)
    return list(stopped)


def _bridged_state(home: Home) -> DshState:
    state = dsh_state(home, fresh=True)
    if state.mode == "stopped":
        raise DshUnavailable(gettext_noop("DSH is not running. Start it and try again."))
    if state.mode == "running":
        raise needs_bridge()
    return state


def start_session(home: Home, folder: str, text: str) -> str:
    """Returns its id. It joins the workspace at that folder, if there is one."""
    # Of several processes, one with a page can also show it.
    bridges = sorted(_bridged_state(home).offering("start"), key=lambda bridge: not bridge.url)
    if not bridges:
        message = gettext_noop("This bridge cannot start a session. Install it again in Settings, or update DSH.")
        raise Unsupported(message)
    place = {"cwd": folder}
    with suppress(Refusal):
        place = {"workspaceId": own_workspace(read_registry(home), folder).id}
    session_id = str(bridges[0].pairing.call("start", place=place, text=text))
    expire_state(home)
    return session_id


def fork_session(home: Home, session_id: str, last_seq: int) -> str:
    """Returns the id of a new session that holds this one's events up to that one."""
    bridges = sorted(_bridged_state(home).offering("fork"), key=lambda bridge: not bridge.holds(session_id))
    if not bridges:
        raise unsupported("fork")
    fork_id = str(bridges[0].pairing.call("fork", sessionId=session_id, atSeq=last_seq))
    expire_state(home)
    return fork_id


def deliver(home: Home, session_id: str, text: str, mode: Mode) -> Mode:
    """Returns the mode used: a session that is not open can only be woken by a follow-up."""
    state = _bridged_state(home)
    if session_id in state.unbridged_open_ids:
        raise needs_bridge()
    if session_id in read_registry(home).archived:
        raise Refusal(
            gettext_noop("Session %(session)s is archived and would ignore the text. Unarchive it."), session=session_id
        )
    holders = [bridge for bridge in state.bridges if bridge.holds(session_id)]
    bridges = holders or state.offering("deliver")
    if not bridges:
        raise unsupported("deliver")
    used = mode if holders else "followup"
    bridges[0].pairing.call("deliver", sessionId=session_id, mode=used, text=text)
    expire_state(home)
    return used


def rename(home: Home, session_id: str, directory: Path, title: str) -> bool:
    """Through the bridge if it can, else in the log. Returns whether a running DSH still lists the old title."""
    state = dsh_state(home, fresh=True)
    holders = [bridge for bridge in state.bridges if bridge.holds(session_id)]
    if not holders and (refusal := out_of_reach(state, SessionTree(session_id, {session_id: directory}))):
        raise refusal
    if bridges := holders or state.offering("rename"):
        try:
            bridges[0].pairing.call("rename", sessionId=session_id, title=title)
        except Refusal:
            # DSH opens a session to rename it, which some builds cannot do with a log in an older format.
            if holders:
                raise
        else:
            expire_state(home)
            return False
    write_title(home, directory, title)
    return state.mode != "stopped"


def relaunch(home: Home) -> None:
    bridges = dsh_state(home, fresh=True).offering("relaunch")
    if not bridges:
        raise Unsupported(gettext_noop("This DSH cannot be restarted from here. Quit it and start it again yourself."))
    bridges[0].pairing.call("relaunch")
    expire_state(home)


def session_url(state: DshState, session_id: str) -> str | None:
    """The address that opens a session in DSH's page, on the process that has it open if there is one."""
    url = next((bridge.url for bridge in state.bridges if bridge.url and bridge.holds(session_id)), state.url)
    return f"{url.rstrip('/')}/#session={quote(session_id, safe='')}" if url else None
