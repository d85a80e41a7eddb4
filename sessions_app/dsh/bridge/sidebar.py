"""Change where sessions stand in DSH's sidebar, by whichever route its state allows."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from filelock import FileLock

from sessions_app.dsh.home.audit import make_own_folder
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import base_name, is_local, path_key
from sessions_app.dsh.home.workspaces import (
    Placement,
    Registry,
    WorkspaceRecord,
    arrange,
    read_registry,
    write_placements,
    write_workspace,
)
from sessions_app.lib.atomic import writing_to
from sessions_app.lib.refusals import DshUnavailable, Refusal, gettext_noop

from .client import unsupported
from .state import DshState, needs_bridge


def place(home: Home, state: DshState, placements: Mapping[str, Placement]) -> None:
    """Make the placements hold. A step that DSH refuses is raised once all the others are done."""
    if state.mode == "running":
        raise needs_bridge()
    if state.mode == "stopped":
        with _editing(home):
            write_placements(home, placements)
        return
    if not state.offering("registry"):
        raise unsupported("registry")
    refusals = []
    # Each DSH process keeps its own copy of the registry and writes all of it back, so each one is told.
    for bridge in state.offering("registry"):
        registry = msgspec.convert(bridge.pairing.call("registry"), Registry)
        for method, arguments in _steps(registry, placements):
            try:
                bridge.pairing.call(method, **arguments)
            except DshUnavailable:
                raise
            except Refusal as refusal:
                refusals.append(refusal)
    if refusals:
        raise refusals[0]


def can_add_workspace(state: DshState) -> bool:
    return state.mode == "stopped" or bool(state.offering("addWorkspace"))


def follow_workspace(home: Home, state: DshState, old: str, new: str, title: str = "") -> None:
    """See that there is a workspace at the real path of `new`. A title that a person gave the one at `old` is kept."""
    registry, path = read_registry(home), os.path.realpath(new)
    if workspace_id_at(registry, new):
        return
    former = next((space for space in registry.workspaces if path_key(space.path) == path_key(old)), None)
    title = former.title if former else title
    if title in ("", base_name(old)):
        title = base_name(path)
    if not can_add_workspace(state):
        raise needs_bridge() if state.mode == "running" else unsupported("addWorkspace")
    if state.mode == "stopped":
        with _editing(home):
            write_workspace(home, path, title)
    else:
        # One only: each would make up an id of its own.
        state.offering("addWorkspace")[0].pairing.call("addWorkspace", path=path, title=title)


@contextmanager
def _editing(home: Home) -> Iterator[None]:
    with writing_to(home.trash), FileLock(make_own_folder(home) / "workspaces.lock"):
        yield


def own_workspace(registry: Registry, cwd: str) -> WorkspaceRecord:
    """The one workspace that DSH lets a session join: the one at its real starting directory."""
    if not os.path.isdir(cwd):
        raise Refusal(
            gettext_noop("The session's directory, %(cwd)s, is gone, so DSH will not put it in a workspace."),
            cwd=cwd or "?",
        )
    # Python's real path keeps the letter case that was typed on macOS, where DSH stores the one on disk.
    real = os.path.realpath(cwd).casefold()
    for workspace in registry.workspaces:
        with suppress(OSError):
            if workspace.path.casefold() == real and os.path.samefile(workspace.path, cwd):
                return workspace
    raise Refusal(
        gettext_noop("A session can only join the workspace at its own directory. Add %(cwd)s in DSH first."), cwd=cwd
    )


def workspace_id_at(registry: Registry, cwd: str) -> str | None:
    """That of `own_workspace`, or None if a session at `cwd` can join none."""
    with suppress(Refusal):
        return own_workspace(registry, cwd).id if is_local(cwd) else None
    return None


def _steps(registry: Registry, placements: Mapping[str, Placement]) -> Iterator[tuple[str, dict[str, Any]]]:
    for workspace in registry.workspaces:
        wanted, present = arrange(workspace, placements), set(workspace.session_ids)
        for session_id in present.difference(wanted):
            yield "detach", {"workspaceId": workspace.id, "sessionId": session_id}
        # From the bottom up, so that the row to stand before is always there already.
        following = None
        for session_id in reversed(wanted):
            if session_id not in present:
                yield "attach", {"workspaceId": workspace.id, "sessionId": session_id, "before": following}
            following = session_id
    for session_id, placement in sorted(placements.items(), key=lambda item: -item[1]["rank"]):
        if placement["archived"] != (session_id in registry.archived):
            yield "archive" if placement["archived"] else "unarchive", {"sessionId": session_id}
        if placement["pinned"] != (session_id in registry.pinned):
            yield "pin" if placement["pinned"] else "unpin", {"sessionId": session_id}
