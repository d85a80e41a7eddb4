"""`storages/workspace.json`: DSH's sidebar groups, archive and pins."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypedDict
from uuid import uuid4

import msgspec

from sessions_app.lib.atomic import replace_file
from sessions_app.lib.fences import read_file
from sessions_app.lib.refusals import Unreadable, Unsupported, cannot_read, gettext_noop
from sessions_app.lib.times import iso

from .layout import Home

EDITABLE_VERSION = 2


class Placement(TypedDict):
    """Where a session stands in the sidebar.

    `position` counts from the top of its workspace, and `rank` from the top of the pins or the archive.
    """

    workspaceId: str | None
    position: int
    pinned: bool
    archived: bool
    rank: int


NOWHERE = Placement(workspaceId=None, position=0, pinned=False, archived=False, rank=0)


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
    ranks: dict[str, int] = field(default_factory=dict)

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
                rank=self.ranks.get(session_id, 0),
            )
        return found


class _Workspace(msgspec.Struct, rename="camel"):
    path: str
    title: str = ""
    session_ids: tuple[str, ...] = ()


class _Lists(msgspec.Struct, rename="camel"):
    workspace_ids: tuple[str, ...] = ()
    archived_session_ids: tuple[str, ...] = ()
    pinned_session_ids: tuple[str, ...] = ()


class _Tables(msgspec.Struct):
    workspaces: dict[str, _Workspace] = {}


class _Document(msgspec.Struct):
    tables: _Tables
    lists: _Lists | None = msgspec.field(name="global", default=None)


def read_registry(home: Home) -> Registry:
    return _load(home)[1]


def arrange(workspace: WorkspaceRecord, placements: Mapping[str, Placement]) -> list[str]:
    """The workspace's session ids once the placements hold."""
    slots = {name: at["position"] if at["workspaceId"] == workspace.id else None for name, at in placements.items()}
    return _slot_in(workspace.session_ids, slots)


def _slot_in(ids: Sequence[str], slots: Mapping[str, int | None]) -> list[str]:
    """Drop the ids whose slot is None and insert the others. One that is already listed stays where it is."""
    kept = [name for name in ids if slots.get(name, 0) is not None]
    present = set(kept)
    for slot, name in sorted((slot, name) for name, slot in slots.items() if slot is not None and name not in present):
        kept.insert(min(slot, len(kept)), name)
    return kept


def write_placements(home: Home, placements: Mapping[str, Placement]) -> None:
    """Edit the file in one atomic write. A running DSH would overwrite it, so the caller makes sure there is none."""
    document, registry = _load(home)
    lists = document.get("global") or {}
    edits = [
        (document["tables"]["workspaces"][workspace.id], "sessionIds", arrange(workspace, placements))
        for workspace in registry.workspaces
    ]
    for key, slots in (
        ("archivedSessionIds", {name: at["rank"] if at["archived"] else None for name, at in placements.items()}),
        ("pinnedSessionIds", {name: at["rank"] if at["pinned"] else None for name, at in placements.items()}),
    ):
        edits.append((lists, key, _slot_in(lists.get(key, []), slots)))
    edits = [(owner, key, ids) for owner, key, ids in edits if ids != owner.get(key, [])]
    if not edits:
        return
    _require_editable(home, document)
    for owner, key, ids in edits:
        owner[key] = ids
    _save(home, document)


def write_workspace(home: Home, path: str, title: str) -> None:
    """Add an empty workspace at the top, as DSH does. The caller makes sure that there is none at this real path."""
    document, _ = _load(home)
    _require_editable(home, document)
    workspace_id, now = str(uuid4()), iso(datetime.now(UTC))
    row = {"path": path, "title": title, "sessionIds": [], "createdAt": now, "updatedAt": now}
    document["tables"].setdefault("workspaces", {})[workspace_id] = row
    document["global"].setdefault("workspaceIds", []).insert(0, workspace_id)
    _save(home, document)


def _require_editable(home: Home, document: dict[str, Any]) -> None:
    # DSH regroups every session when it finds a registry that is not initialized.
    lists, unit = document.get("global") or {}, document.get("unit")
    if not lists.get("initialized") or not isinstance(unit, dict) or unit.get("version") != EDITABLE_VERSION:
        raise Unsupported(
            gettext_noop(
                "%(path)s is missing or has a layout that dshadmin does not know, so workspaces and the archive "
                "were not changed. For that, start DSH's web interface once, with the bridge installed."
            ),
            path=home.workspace_file,
        )


def _save(home: Home, document: dict[str, Any]) -> None:
    replace_file(home.workspace_file, registry_bytes(document))


def registry_bytes(document: dict[str, Any]) -> bytes:
    text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    # JavaScript strings may hold lone surrogates, which go back out as the escapes they came in as.
    return text.encode("utf-8", "backslashreplace")


def _load(home: Home) -> tuple[dict[str, Any], Registry]:
    try:
        document = json.loads(read_file(home.workspace_file).decode("utf-8-sig"))
        parsed = msgspec.convert(document, _Document)
    except FileNotFoundError:
        return {}, Registry()
    except (OSError, UnicodeError) as error:
        raise cannot_read(home.workspace_file, error) from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise _damaged(home) from error
    lists, table = parsed.lists or _Lists(), parsed.tables.workspaces
    # To take either for a sidebar with fewer groups would lose the last record of them.
    if "unit" not in document or not table.keys() >= set(lists.workspace_ids):
        raise _damaged(home)
    workspaces = tuple(
        WorkspaceRecord(workspace_id, row.path, row.title, row.session_ids)
        for workspace_id in dict.fromkeys([*lists.workspace_ids, *table])
        if (row := table.get(workspace_id))
    )
    archived, pinned = lists.archived_session_ids, lists.pinned_session_ids
    ranks = {session_id: rank for ids in (archived, pinned) for rank, session_id in enumerate(ids)}
    return document, Registry(workspaces, frozenset(archived), frozenset(pinned), ranks)


def _damaged(home: Home) -> Unreadable:
    message = gettext_noop("%(path)s is damaged, so DSH cannot open any session. The doctor can rebuild it.")
    return Unreadable(message, path=home.workspace_file)
