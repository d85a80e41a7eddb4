"""Put entries of the trash back. Callers hold `exclusive(home)`."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from sessions_app.dsh.bridge.handover import SessionTree, bring_back
from sessions_app.dsh.home.audit import audit_line
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.refusals import Refusal
from trash_app.journal.intent import Unit
from trash_app.journal.moves import Move
from trash_app.journal.operation import Operation

from .drafts import Drafts, Swap
from .entries import DiskEntry, Part
from .guards import Bounds
from .layout import lineage
from .replacing import Rewrite, replace
from .result import MoveResult
from .targets import replacement_directory, way_back
from .verbs import RESTORE

_ACTION = "trash-restore"


def restore(
    bounds: Bounds, actor: str, entries: Sequence[DiskEntry], workspace_of: Callable[[DiskEntry], str]
) -> MoveResult:
    """Put each entry back whole, or leave it whole. Of two from one path, the newer is restored."""
    result = MoveResult()
    waiting = sorted(entries, key=_turn)
    while waiting:
        ready, waiting = _independent(waiting)
        # The disk has changed since the last round, so what Bounds remembers of it is void.
        current, units, rewrites = dataclasses.replace(bounds), [], []
        for entry in ready:
            try:
                if entry.is_replaced:
                    rewrites.append(_swap_back(current, entry, workspace_of(entry)))
                else:
                    units.append(_restore_unit(current, actor, entry, workspace_of(entry)))
            except Refusal as refusal:
                result.refused[entry.id] = refusal
        with Operation(bounds.home, RESTORE) as operation:
            result.run(operation, units)
            if placements := {name: place for unit in operation.done for name, place in unit.placements.items()}:
                result.add(bring_back(bounds.home, placements))
        result.warnings += operation.warnings
        if rewrites:
            replace(current, actor, rewrites, result)
    return result


def _turn(entry: DiskEntry) -> tuple[int, int]:
    """Sessions come back newest first, which unwinds what was done to them. A folder comes before what was in it."""
    return 0 if entry.kind == "session" else len(entry.source), -entry.line_number


def _independent(entries: list[DiskEntry]) -> tuple[list[DiskEntry], list[DiskEntry]]:
    """Split off those that can be judged only once an earlier one is back, such as a file in a trashed folder."""
    ready: list[DiskEntry] = []
    later: list[DiskEntry] = []
    places: set[str] = set()
    sessions: set[str] = set()
    for entry in entries:
        nested = not places.isdisjoint(lineage(entry.source))
        (later if nested or not sessions.isdisjoint(entry.placements) else ready).append(entry)
        places.add(path_key(entry.source))
        sessions |= entry.placements.keys()
    return ready, later


def _restore_unit(bounds: Bounds, actor: str, entry: DiskEntry, known_workspace: str) -> Unit:
    line = audit_line(_ACTION, actor, **entry.described, sessionId=entry.session_id)
    unit = Unit(entry.id, [], line, placements=entry.placements)
    # The root comes last, so that DSH cannot open a session whose restore may yet be undone.
    for piece in reversed(entry.pieces):
        target, standing = way_back(bounds, entry, piece, known_workspace)
        if standing:
            # DSH has written a newer record into its cache since.
            unit.erase.append(piece.destination)
        else:
            unit.moves.append(Move(piece.destination, target, target_is_ours=False))
    return unit


def _swap_back(bounds: Bounds, entry: DiskEntry, known_workspace: str) -> Rewrite:
    """The same unit that made the entry, with the entry as its drafts."""

    def write(drafts: Drafts) -> None:
        for piece in entry.pieces:
            target, standing = way_back(bounds, entry, piece, known_workspace)
            drafts.add(Swap(piece.part, piece.session_id, standing, piece.destination, target))
            recorded, now = entry.placements.get(piece.session_id), drafts.placements.get(piece.session_id)
            if piece.part == Part.LOG and isinstance(recorded, dict) and now:
                # The group goes with the folder. A pin or an archiving since then stays.
                group = {name: recorded.get(name) for name in ("workspaceId", "position")}
                drafts.placements[piece.session_id] = {**now, **group} if standing else recorded
        drafts.details |= entry.described

    directories: dict[str, Path | None] = dict.fromkeys(entry.placements)
    for piece in entry.pieces:
        if piece.part == Part.LOG:
            directories[piece.session_id] = Path(replacement_directory(bounds, piece))
    tree = SessionTree(entry.pieces[0].session_id, directories) if directories else None
    return Rewrite(entry.id, _ACTION, entry.session_id, entry.workspace, write, tree)
