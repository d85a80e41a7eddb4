"""Move sessions and files to the trash, and erase its entries for good. Callers hold `exclusive(home)`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sessions_app.dsh.bridge.handover import Handover, SessionTree, take_away
from sessions_app.dsh.home.audit import audit_line
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import NotFound, Refusal, gettext_noop
from sessions_app.lib.sqlite_errors import is_disk_full
from trash_app.journal.files import kind_of
from trash_app.journal.intent import Unit
from trash_app.journal.moves import Move
from trash_app.journal.operation import Operation

from .entries import FILES_TRASH, SESSION_TRASH, DiskEntry, entry_id
from .layout import destination_for, fresh_folder, outermost
from .result import MoveResult
from .verbs import PURGE, TRASH, erase_records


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
                message = gettext_noop("Session %(session)s has nothing of its own on disk to move.")
                result.refused[key] = NotFound(message, session=cargo.tree.root_id)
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


def purge(home: Home, actor: str, batches: Sequence[Sequence[DiskEntry]], as_single: bool = False) -> MoveResult:
    """Erase each batch wholly or not at all. It is set aside first, so that no entry is ever listed half erased."""
    result = MoveResult()
    with Operation(home, PURGE) as operation:
        aside = {
            entry.id: [Move(piece.destination, operation.new_aside()) for piece in entry.pieces]
            for batch in batches
            for entry in batch
        }
        units = [_purge_unit(actor, batch, aside, as_single) for batch in batches]
        failures = _run_even_when_full(operation, units)
        for unit, batch in zip(units, batches, strict=True):
            if unit.key in failures:
                result.refused |= {entry.id: failures[unit.key] for entry in batch}
            else:
                result.moved |= {entry.id: aside[entry.id] for entry in batch}
        with result.noting_refusals():
            erase_records(home, {session_id for unit in operation.done for session_id in unit.placements})
    result.warnings += operation.warnings
    return result


def _purge_unit(actor: str, batch: Sequence[DiskEntry], aside: dict[str, list[Move]], as_single: bool) -> Unit:
    if as_single:
        line = audit_line("trash-permanent-delete", actor, **batch[0].described)
    else:
        line = audit_line("trash-permanent-delete-batch", actor, entries=[entry.described for entry in batch])
    moves = [move for entry in batch for move in aside[entry.id]]
    # The sessions of a replaced entry live on, and the cache records are now theirs.
    members = dict.fromkeys(name for entry in batch if not entry.is_replaced for name in entry.placements)
    return Unit(batch[0].id, moves, line, [move.target for move in moves], placements=members)


def _run_even_when_full(operation: Operation, units: list[Unit]) -> dict[str, Refusal]:
    """Purging is how people make room, so it must not need any."""
    try:
        failures = operation.run(units)
    except Refusal as refusal:
        failures = {unit.key: refusal for unit in units}
    for_lack_of_room = {key for key, refusal in failures.items() if is_disk_full(refusal.__cause__)}
    if blocked := [unit for unit in units if unit.key in for_lack_of_room]:
        operation.erase_unjournalled(blocked)
    return {key: refusal for key, refusal in failures.items() if key not in for_lack_of_room}
