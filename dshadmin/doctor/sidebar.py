"""What the doctor mends in `workspace.json`, which holds DSH's sidebar."""

from collections import Counter

from sessions_app.access import Actor, Role
from sessions_app.catalog.lookup import find_sessions
from sessions_app.dsh.bridge.sidebar import place, workspace_id_at
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.workspaces import NOWHERE, Registry, read_registry
from sessions_app.mirror.sync import sync_touched
from trash_app.trash.changing import changing
from trash_app.trash.known import known_ids


def find_ghosts(registry: Registry, known: set[str]) -> list[str]:
    grouped = {session_id for workspace in registry.workspaces for session_id in workspace.session_ids}
    return sorted((grouped | registry.archived | registry.pinned) - known)


def remove_ghosts(actor: Actor, home: Home) -> list[str]:
    with changing(actor, Role.OPERATOR, home):
        known = known_ids(home)
        if ghosts := [] if known is None else find_ghosts(read_registry(home), known):
            place(home, dsh_state(home, fresh=True), dict.fromkeys(ghosts, NOWHERE))
            append_audit(home, "ghost-ids-removed", actor.name, sessionIds=ghosts)
            sync_touched(home, ())
    return ghosts


def doubly_grouped(registry: Registry) -> list[str]:
    counts = Counter(session_id for workspace in registry.workspaces for session_id in set(workspace.session_ids))
    return sorted(session_id for session_id, count in counts.items() if count > 1)


def regroup(actor: Actor, home: Home) -> list[str]:
    """Leave each such session in the workspace at its own folder, or in none."""
    with changing(actor, Role.OPERATOR, home):
        registry = read_registry(home)
        if ids := doubly_grouped(registry):
            sessions, placements = find_sessions(ids), registry.placements(ids)
            for session_id, placement in placements.items():
                session = sessions.get(session_id)
                placement["workspaceId"] = workspace_id_at(registry, session.cwd) if session else None
            place(home, dsh_state(home, fresh=True), placements)
            append_audit(home, "sessions-regrouped", actor.name, sessionIds=ids)
            sync_touched(home, ())
    return ids
