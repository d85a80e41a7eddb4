"""Move sessions and files to the trash. Callers hold `exclusive(home)`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sessions_app.dsh.bridge.handover import Handover, SessionTree, take_away
from sessions_app.dsh.home.audit import audit_line
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import NotFound, gettext_noop
from trash_app.journal.files import kind_of
from trash_app.journal.intent import Unit
from trash_app.journal.moves import Move
from trash_app.journal.operation import Operation

from .entries import FILES_TRASH, SESSION_TRASH, entry_id
from .layout import destination_for, fresh_folder, outermost
from .result import MoveResult
from .verbs import TRASH


@dataclass(frozen=True)
class Cargo:
    """A session tree and the workspace files that go with it, all past the guards."""

    tree: SessionTree
    workspace: str
    files: dict[str, str] = field(default_factory=dict)  # who in the tree touched each path
    key: str = ""  # in the result, if not the root's id


def trash_trees(home: Home, actor: str, cargoes: Sequence[Cargo]) -> MoveResult:
    result, folder = MoveResult(), fresh_folder(home)
    with Operation(home, TRASH) as operation, take_away(home, [cargo.tree for cargo in cargoes]) as handover:
        units = []
        for cargo in cargoes:
            key = cargo.key or cargo.tree.root_id
            if refusal := handover.refused.get(cargo.tree.root_id):
                result.refused[key] = refusal
            elif (unit := _tree_unit(home, actor, key, cargo, folder, handover)).moves:
                units.append(unit)
            else:
                message = gettext_noop("Session %(id)s has nothing of its own on disk to move.")
                result.refused[key] = NotFound(message, id=cargo.tree.root_id)
        result.run(operation, units, handover.created_locks)
    for unit in operation.done:
        first = (unit.line["sessions"] + unit.line["projections"])[:1]
        result.entry_ids += [entry_id(item["destination"]) for item in first + unit.line["files"]]
    result.add(handover)
    result.warnings += operation.warnings
    return result


def _tree_unit(home: Home, actor: str, key: str, cargo: Cargo, folder: str, handover: Handover) -> Unit:
    root, members = cargo.tree.root_id, cargo.tree.directories

    def item(session_id: str, path: Path) -> dict[str, object]:
        return {
            "sessionId": session_id,
            "source": str(path),
            "destination": destination_for(folder, "sessions", root, str(path)),
            "placement": handover.placements[session_id],
        }

    order = sorted(members, key=lambda session_id: session_id != root)
    sessions = [item(name, directory) for name in order if (directory := members[name])]
    # Looked up only now, because DSH writes a session's record when it closes it.
    leaving = [] if cargo.tree.is_copy else order
    records = [
        item(name, home.projection_file(name)) for name in leaving if os.path.lexists(home.projection_file(name))
    ]
    files = [
        {
            "path": path,
            "sessionId": session_id,
            "kind": kind_of(path),
            "destination": destination_for(folder, "files", root, path),
        }
        for path, session_id in cargo.files.items()
    ]
    line = audit_line(
        SESSION_TRASH,
        actor,
        sessionId=root,
        cwd=cargo.workspace,
        childSessionCount=len(members) - 1,
        projectionSessionCount=len(members) - len(sessions),
        files=files,
        sessions=sessions,
        projections=records,
    )
    moves = [Move(file["path"], file["destination"]) for file in files]
    # The root goes last: while it is in place, DSH takes the whole tree to be.
    moves += [Move(str(moved["source"]), str(moved["destination"])) for moved in reversed(sessions + records)]
    return Unit(key, moves, line, placements={name: handover.placements[name] for name in leaving})


def trash_paths(
    home: Home, actor: str, session_id: str, workspace: str, paths: Sequence[str], hidden: Sequence[str] = ()
) -> MoveResult:
    """Move all of `paths`, which are past the guards, or none."""
    result, folder = MoveResult(), fresh_folder(home)
    moves = [Move(path, destination_for(folder, "files", session_id, path)) for path in outermost(paths)]
    files = [{"path": move.source, "movedTo": move.target} for move in moves]
    line = audit_line(FILES_TRASH, actor, sessionId=session_id, cwd=workspace, files=files, hiddenEntries=list(hidden))
    with Operation(home, TRASH) as operation:
        result.run(operation, [Unit(session_id, moves, line)])
    result.entry_ids = [entry_id(move.target) for move in moves if operation.done]
    result.warnings += operation.warnings
    return result
