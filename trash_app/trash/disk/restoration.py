"""Put entries of the trash back. Anyone can edit the audit file, so its word alone is never taken for where.

Callers hold `exclusive(home)`.
"""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sessions_app.dsh.bridge.handover import SessionTree, bring_back
from sessions_app.dsh.home.audit import audit_line
from sessions_app.dsh.home.layout import escape, slug
from sessions_app.dsh.home.paths import base_name, is_local, is_within, path_key
from sessions_app.dsh.log.folder_moves import forwards, read_moves, since
from sessions_app.lib.refusals import NotFound, PathOccupied, ProtectedPath, Refusal, cannot_read, gettext_noop
from sessions_app.lib.times import to_millis
from trash_app.journal.files import kind_of
from trash_app.journal.intent import Unit
from trash_app.journal.moves import Move, occupied
from trash_app.journal.operation import Operation

from .drafts import Drafts, Swap, octal_mode
from .entries import ABSENT, DiskEntry, Part, Piece
from .guards import (
    Bounds,
    check_dsh_file,
    check_links,
    check_unprotected,
    check_vacant_session,
    foreign,
    real_location,
    session_directory,
)
from .layout import lineage, shortened
from .replacement import Rewrite, content_digest, replace
from .result import MoveResult
from .verbs import RESTORE

_ACTION = "trash-restore"


def restore(
    bounds: Bounds,
    actor: str,
    entries: Sequence[DiskEntry],
    workspace_of: Callable[[DiskEntry], str],
    trash: Iterable[DiskEntry] = (),
) -> MoveResult:
    """Put each entry back whole, or leave it whole. Of two from one path, the newer is restored.

    `trash` is where to look for the rest of a tree; see `_with_rest_of_tree`.
    """
    result, holders = MoveResult(), _trees_by_member(trash)
    waiting = sorted(entries, key=_turn)
    while waiting:
        # The disk has changed since the last round, so what Bounds remembers of it is void.
        current, units, rewrites = dataclasses.replace(bounds), [], []
        ready, waiting = _independent(waiting, partial(_with_rest_of_tree, current, holders))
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


def foremost(bounds: Bounds, entries: Sequence[DiskEntry], trash: Iterable[DiskEntry]) -> list[DiskEntry]:
    """Those that `restore` tries first, each with the rest of its tree. The others can be judged only afterwards."""
    return _independent(sorted(entries, key=_turn), partial(_with_rest_of_tree, bounds, _trees_by_member(trash)))[0]


def obstacle(bounds: Bounds, entry: DiskEntry, known_workspace: str) -> Refusal | None:
    try:
        for piece in entry.pieces:
            way_back(bounds, entry, piece, known_workspace)
    except Refusal as refusal:
        return refusal
    return None


def _trees_by_member(entries: Iterable[DiskEntry]) -> dict[str, list[DiskEntry]]:
    """The trashed trees that hold each session's folder, newest first."""
    holders = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: -entry.line_number):
        for piece in entry.pieces:
            if piece.part == Part.LOG and not entry.is_replaced:
                holders[piece.session_id].append(entry)
    return holders


def _with_rest_of_tree(bounds: Bounds, holders: Mapping[str, list[DiskEntry]], entry: DiskEntry) -> DiskEntry:
    """The entry, and those members of its tree that were trashed with another version of one of its sessions.

    Once this version is back, that other entry cannot be restored, and they would be stranded in it.
    """
    logged = [piece.session_id for piece in entry.pieces if piece.part == Part.LOG]
    pieces, placements = list(entry.pieces), dict(entry.placements)
    for other in {other.id: other for name in logged for other in holders.get(name, [])}.values():
        taken = {piece.session_id for piece in pieces}
        for piece in other.pieces:
            name = piece.session_id
            is_missing = name not in taken and path_key(escape(name)) not in bounds.session_directories
            if is_missing and os.path.lexists(piece.destination):
                pieces.append(piece)
                placements[name] = other.placements.get(name)
    return dataclasses.replace(entry, pieces=pieces, placements=placements)


def _turn(entry: DiskEntry) -> tuple[int, int]:
    """Sessions come back newest first, which unwinds what was done to them. A folder comes before what was in it."""
    return 0 if entry.kind == "session" else len(entry.source), -entry.line_number


def _independent(
    entries: list[DiskEntry], complete: Callable[[DiskEntry], DiskEntry]
) -> tuple[list[DiskEntry], list[DiskEntry]]:
    """Split off those that can be judged only once an earlier one is back, such as a file in a trashed folder."""
    ready: list[DiskEntry] = []
    later: list[DiskEntry] = []
    places: set[str] = set()
    sessions: set[str] = set()
    for entry in entries:
        nested = not places.isdisjoint(lineage(entry.source))
        whole = complete(entry)
        if nested or not sessions.isdisjoint(whole.placements):
            later.append(entry)
        else:
            ready.append(whole)
        places.add(path_key(entry.source))
        sessions |= whole.placements.keys()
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
            if not piece.noted:
                drafts.add(Swap(piece.part, piece.session_id, standing, piece.destination, target))
            elif piece.noted == ABSENT:
                drafts.add(Swap(piece.part, piece.session_id, standing))
            else:
                drafts.folder_mode(target, int(piece.noted, 8))
            drafts.spent_notes += [piece.destination] if piece.noted else []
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


class Way(NamedTuple):
    target: str
    # What must first go to the trash: the piece's replacement, or a newer cache record.
    standing: str = ""


def way_back(bounds: Bounds, entry: DiskEntry, piece: Piece, known_workspace: str) -> Way:
    """Where `piece` goes back to, if its audit line can be believed and the place is free or holds its replacement.

    `known_workspace` is the one in the session's log. It speaks for a source that the hash in the trash does not.
    """
    if not is_local(piece.source):
        raise foreign(piece.source)
    if piece.part == Part.RECORD:
        return _record_way(bounds, piece)
    if piece.part == Part.LOG:
        target = _session_target(bounds, piece, known_workspace)
        standing = _unchanged_replacement(piece, replacement_directory(bounds, piece))
        check_vacant_session(bounds, target, leaving=standing)
    else:
        is_own = piece.part == Part.DSH_FILE
        target = _dsh_file_target(bounds, piece) if is_own else _file_target(bounds, piece, entry, known_workspace)
        standing = _unchanged_replacement(piece, target)
        if not standing and os.path.lexists(target):
            raise occupied(target)
        if piece.noted and not standing:
            raise NotFound(gettext_noop("%(path)s is gone, so there is nothing to undo."), path=target)
    nearest = next((folder for folder in Path(target).parents if os.path.lexists(folder)), None)
    if nearest and not os.path.isdir(nearest):
        raise occupied(str(nearest))
    return Way(target, standing)


def replacement_directory(bounds: Bounds, piece: Piece) -> str:
    if not piece.replacement_folder:
        return session_directory(bounds, piece.source)
    return session_directory(bounds, os.path.join(bounds.home.sessions, *piece.replacement_folder.split("/")))


def _unchanged_replacement(piece: Piece, path: str) -> str:
    if not piece.replacement_digest or not os.path.lexists(path):
        return ""
    try:
        is_about_mode = piece.noted not in ("", ABSENT) and kind_of(path) == "directory"
        is_unchanged = (octal_mode if is_about_mode else content_digest)(path) == piece.replacement_digest
    except OSError as error:
        raise cannot_read(path, error.strerror) from error
    if not is_unchanged:
        message = gettext_noop(
            "%(path)s has changed since it replaced this, so it is not swapped back. To restore this anyway, "
            "move that to the trash first."
        )
        raise PathOccupied(message, path=path)
    return path


def _record_way(bounds: Bounds, piece: Piece) -> Way:
    target = str(bounds.home.projection_file(piece.session_id))
    if base_name(piece.source) != base_name(target):
        raise _edited(piece)
    _check_believable(piece, target, plausible=False)
    return Way(target, target if os.path.lexists(target) else "")


def _session_target(bounds: Bounds, piece: Piece, known_workspace: str) -> str:
    target = session_directory(bounds, piece.source)
    folder, name = Path(target).parts[-2:]
    # A directory under any other name than DSH would give it stops DSH from starting.
    _check_believable(piece, target, plausible=(folder, name) == (slug(known_workspace), escape(piece.session_id)))
    return target


def _dsh_file_target(bounds: Bounds, piece: Piece) -> str:
    target = check_dsh_file(bounds, piece.source)
    _check_believable(piece, target, plausible=False)
    # An older log alone would bring back a session that has been trashed or moved since.
    if is_within(target, str(bounds.home.sessions)) and not os.path.isdir(folder := os.path.dirname(target)):
        raise NotFound(gettext_noop("There is no folder at %(path)s."), path=folder)
    return target


def _file_target(bounds: Bounds, piece: Piece, entry: DiskEntry, known_workspace: str) -> str:
    target = os.path.normpath(piece.source)
    check_unprotected(target, bounds.protected)
    check_unprotected(real_location(target), bounds.protected)
    _check_believable(piece, target, plausible=is_within(target, known_workspace))
    if is_within(moved := _after_moves(bounds, piece, entry, target), known_workspace):
        target = moved
        # `check_links` does the same below for where it really is.
        check_unprotected(target, bounds.protected)
    for workspace in (known_workspace, entry.workspace):
        if is_local(workspace) and is_within(target, workspace):
            check_links(bounds, target, os.path.realpath(workspace))
    return target


def _after_moves(bounds: Bounds, piece: Piece, entry: DiskEntry, path: str) -> str:
    """A file follows its session to another folder if what stood in its place, or around it, has gone there."""
    directory = bounds.session_directories.get(path_key(escape(entry.session_id)))
    moved = forwards(path, since(read_moves(directory), to_millis(entry.trashed_at)))
    if moved == path or not is_local(moved):
        return path
    is_folder_gone = not os.path.isdir(entry.workspace or os.path.dirname(path))
    old, new = (path, moved) if piece.replacement_digest else (os.path.dirname(path), os.path.dirname(moved))
    return moved if is_folder_gone or (os.path.lexists(new) and not os.path.lexists(old)) else path


def _check_believable(piece: Piece, target: str, plausible: bool) -> None:
    same_name = base_name(piece.destination).rpartition("-")[0] == shortened(base_name(target))
    if not piece.is_vouched_for and not (plausible and same_name):
        raise _edited(piece)


def _edited(piece: Piece) -> ProtectedPath:
    message = gettext_noop("%(destination)s did not come from %(path)s: its audit line seems to have been edited.")
    return ProtectedPath(message, destination=piece.destination, path=piece.source)
