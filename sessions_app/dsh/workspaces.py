"""`storages/workspace.json`: DSH's sidebar groups, archive and pins."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypedDict

import msgspec

from sessions_app.dsh.atomic import replace_file
from sessions_app.dsh.errors import Unreadable, Unsupported, gettext_noop
from sessions_app.dsh.home import Home

EDITABLE_VERSION = 2


class Placement(TypedDict):
    """Where a session stands in the sidebar. `position` counts from the top of its workspace."""

    workspaceId: str | None
    position: int
    pinned: bool
    archived: bool


NOWHERE = Placement(workspaceId=None, position=0, pinned=False, archived=False)


@dataclass(frozen=True)
class WorkspaceRecord:
    id: str
    path: str
    title: str
    session_ids: tuple[str, ...]


@dataclass(frozen=True)
class Registry:
    workspaces: tuple[WorkspaceRecord, ...] = ()
    archived: frozenset[str] = frozenset()
    pinned: frozenset[str] = frozenset()

    def placements(self, session_ids: Sequence[str]) -> dict[str, Placement]:
        slots: dict[str, tuple[str | None, int]] = {
            session_id: (workspace.id, position)
            for workspace in self.workspaces
            for position, session_id in enumerate(workspace.session_ids)
        }
        found = {}
        for session_id in session_ids:
            workspace_id, position = slots.get(session_id, (None, 0))
            found[session_id] = Placement(
                workspaceId=workspace_id,
                position=position,
                pinned=session_id in self.pinned,
                archived=session_id in self.archived,
            )
        return found


class _Workspace(msgspec.Struct, rename="camel"):
    path: str
    title: str = ""
    session_ids: tuple[str, ...] = ()


class _Lists(msgspec.Struct, rename="camel"):
    workspace_ids: tuple[str, ...] = ()
    archived_session_ids: frozenset[str] = frozenset()
    pinned_session_ids: frozenset[str] = frozenset()


class _Tables(msgspec.Struct):
    workspaces: dict[str, _Workspace] = {}


class _Document(msgspec.Struct):
    tables: _Tables
    lists: _Lists | None = msgspec.field(name="global", default=None)


def read_registry(home: Home) -> Registry:
    return _load(home)[1]


def arrange(workspace: WorkspaceRecord, placements: Mapping[str, Placement]) -> list[str]:
    """The workspace's session ids once the placements hold. A session that is already in it keeps its slot."""
    ids = [
        session_id
        for session_id in workspace.session_ids
        if session_id not in placements or placements[session_id]["workspaceId"] == workspace.id
    ]
    present = set(ids)
    arriving = [
        (placement["position"], session_id)
        for session_id, placement in placements.items()
        if placement["workspaceId"] == workspace.id and session_id not in present
    ]
    for position, session_id in sorted(arriving):
        ids.insert(position, session_id)
    return ids


def write_placements(home: Home, placements: Mapping[str, Placement]) -> None:
    """Edit the file in one atomic write. A running DSH would overwrite it, so the caller makes sure there is none."""
    document, registry = _load(home)
    archived = {session_id: placement["archived"] for session_id, placement in placements.items()}
    pinned = {session_id: placement["pinned"] for session_id, placement in placements.items()}
    changed_lists = {
        key: wanted
        for key, current, wanted in (
            ("archivedSessionIds", registry.archived, archived),
            ("pinnedSessionIds", registry.pinned, pinned),
        )
        if any((session_id in current) != member for session_id, member in wanted.items())
    }
    changed_workspaces = {
        workspace.id: ids
        for workspace in registry.workspaces
        if (ids := arrange(workspace, placements)) != list(workspace.session_ids)
    }
    if not changed_lists and not changed_workspaces:
        return
    if document.get("unit") != {"name": "workspace", "version": EDITABLE_VERSION} or not document.get("global"):
        raise Unsupported(
            gettext_noop(
                "%(path)s is missing or has a layout that dshadmin does not know. "
                "Start DSH's web interface with the bridge installed, and try again."
            ),
            path=home.workspace_file,
        )
    for key, wanted in changed_lists.items():
        kept = [session_id for session_id in document["global"].get(key, []) if wanted.get(session_id, True)]
        document["global"][key] = list(dict.fromkeys(kept + [name for name, member in wanted.items() if member]))
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    for workspace_id, ids in changed_workspaces.items():
        document["tables"]["workspaces"][workspace_id].update(sessionIds=ids, updatedAt=now)
    text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    # JavaScript strings may hold lone surrogates, which go back out as the escapes they came in as.
    replace_file(home.workspace_file, text.encode("utf-8", "backslashreplace"))


def _load(home: Home) -> tuple[dict[str, Any], Registry]:
    try:
        document = json.loads(home.workspace_file.read_text(encoding="utf-8-sig"))
        parsed = msgspec.convert(document, _Document)
    except FileNotFoundError:
        return {}, Registry()
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Unreadable(
            gettext_noop("Cannot read %(path)s: %(cause)s."), path=home.workspace_file, cause=error
        ) from error
    lists, table = parsed.lists or _Lists(), parsed.tables.workspaces
    workspaces = tuple(
        WorkspaceRecord(workspace_id, row.path, row.title, row.session_ids)
        for workspace_id in dict.fromkeys([*lists.workspace_ids, *table])
        if (row := table.get(workspace_id))
    )
    return document, Registry(workspaces, lists.archived_session_ids, lists.pinned_session_ids)
