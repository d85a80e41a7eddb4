"""What a keep holds beside the logs: DSH's sidebar, and the stars, tags, notes and marks that people added."""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from sessions_app.catalog.payloads import tags_by_session
from sessions_app.dsh.bridge.sidebar import follow_workspace
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home, escape
from sessions_app.dsh.home.salvage import defects_of
from sessions_app.dsh.home.workspaces import read_registry, registry_bytes
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.fences import read_file
from sessions_app.lib.refusals import Refusal, cannot_read
from sessions_app.lib.times import to_millis
from sessions_app.models import Exclusion, Favourite, Note, Withheld
from trash_app.backup.additions import exclusions_over, masks_by_session
from trash_app.backup.manifest import SavedNote, SavedSession

from .store import Keep

_MARKED = ("archivedSessionIds", "pinnedSessionIds")


def notes_file(root: Path) -> Path:
    return root / "dshadmin-notes.json"


def keep_notes(keep: Keep) -> None:
    tags, masks = tags_by_session(), masks_by_session()
    notes = {n.session_id: SavedNote(n.text, n.author, to_millis(n.updated_at)) for n in Note.objects.all()}
    stars = set(Favourite.objects.filter(pinned=True).values_list("session_id", flat=True))
    marked = {*Exclusion.of_both_kinds.values_list("value", flat=True)}
    exclusions = exclusions_over(marked.union(Withheld.objects.values_list("session_id", flat=True)))
    annotated = {*tags, *masks, *notes, *stars, *exclusions}
    kept = {entry.name for entry in keep.entries.values()} if annotated else set()
    saved = [
        SavedSession(
            name,
            tags=tags.get(name, []),
            note=notes.get(name),
            favourite=name in stars,
            masks=masks.get(name, []),
            exclusions=exclusions.get(name, []),
        )
        for name in sorted(annotated)
        if escape(name) in kept
    ]
    keep.put_file(notes_file(keep.root), msgspec.json.encode(saved))


def read_notes(root: Path) -> dict[str, SavedSession]:
    """A file that is damaged is refused, since sessions would arrive without their private marks."""
    try:
        saved = msgspec.json.decode(read_file(notes_file(root)), type=list[SavedSession])
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise cannot_read(notes_file(root), error) from error
    return {session.session_id: session for session in saved}


def _sound_sidebar(home: Home) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        if not defects_of(content := read_file(home.workspace_file)):
            document: dict[str, Any] = json.loads(content)
            return document if document.get("global") else None
    return None


def keep_sidebar(home: Home, keep: Keep) -> None:
    """As the home has it, but lost sessions stay where they stood. A damaged file replaces nothing."""
    with suppress(OSError):
        if home.workspace_file.read_bytes() == keep.home.workspace_file.read_bytes():
            return
    if not (document := _sound_sidebar(home)):
        return
    lost = {entry.session_id for entry in keep.entries.values() if entry.cause}
    if lost and (former := _sound_sidebar(keep.home)):
        _carry_over(former, document, lost)
    keep.put_file(keep.home.workspace_file, registry_bytes(document))


def _carry_over(former: dict[str, Any], document: dict[str, Any], lost: set[str]) -> None:
    table, lists = document["tables"].setdefault("workspaces", {}), document["global"]
    by_path = {row["path"]: row for row in table.values()}
    unplaced = lost.difference(name for row in table.values() for name in row["sessionIds"])
    for key, row in former["tables"].get("workspaces", {}).items():
        if names := [name for name in row["sessionIds"] if name in unplaced]:
            if row["path"] in by_path:
                by_path[row["path"]]["sessionIds"] += names
            elif key not in table:
                table[key] = row | {"sessionIds": names}
                lists.setdefault("workspaceIds", []).append(key)
    for key in _MARKED:
        if names := [name for name in former["global"].get(key, []) if name in lost and name not in lists.get(key, [])]:
            lists[key] = lists.get(key, []) + names


def restore_sidebar(home: Home, kept: Home, folders: Mapping[str, str], present: Collection[str]) -> None:
    """See that the workspaces are there for the sessions that arrive. `folders` has each one's folder here, by id."""
    state = dsh_state(home, fresh=True)
    with suppress(Refusal):
        spaces = read_registry(kept).workspaces
        paths = {space.id: folders[name] for space in spaces for name in space.session_ids if name in folders}
        paths = {key: os.path.realpath(path) for key, path in paths.items() if os.path.isdir(path)}
        if state.mode == "stopped" and not os.path.lexists(home.workspace_file) and (document := _sound_sidebar(kept)):
            replace_file(home.workspace_file, registry_bytes(_narrowed(document, paths, {*folders, *present})))
        for space in (space for space in spaces if space.id in paths):
            follow_workspace(home, state, space.path, paths[space.id], space.title)


def _narrowed(document: dict[str, Any], paths: Mapping[str, str], session_ids: set[str]) -> dict[str, Any]:
    """To the sessions and folders that there are here. DSH refuses two workspaces with one folder."""
    rows: dict[str, tuple[str, dict[str, Any]]] = {}
    for key, row in document["tables"].get("workspaces", {}).items():
        if os.path.isdir(path := paths.get(key, row["path"])):
            _, merged = rows.setdefault(path, (key, row | {"path": path, "sessionIds": []}))
            merged["sessionIds"] += [name for name in row["sessionIds"] if name in session_ids]
    table = document["tables"]["workspaces"] = dict(rows.values())
    lists = document["global"]
    lists["workspaceIds"] = [key for key in lists.get("workspaceIds", []) if key in table]
    for key in (key for key in _MARKED if key in lists):
        lists[key] = [name for name in lists[key] if name in session_ids]
    return document
