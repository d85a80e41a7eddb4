"""Where an entry goes back to. Anyone can edit the audit file, so its word alone is never taken."""

import os
from pathlib import Path
from typing import NamedTuple

from sessions_app.dsh.home.layout import escape, slug
from sessions_app.dsh.home.lock import LOCK_NAME
from sessions_app.dsh.home.paths import base_name, is_local, is_within
from sessions_app.lib.refusals import NotFound, PathOccupied, ProtectedPath, cannot_read, gettext_noop
from trash_app.journal.files import fingerprint
from trash_app.journal.moves import occupied

from .entries import DiskEntry, Part, Piece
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
from .layout import shortened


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
    nearest = next((folder for folder in Path(target).parents if os.path.lexists(folder)), None)
    if nearest and not os.path.isdir(nearest):
        raise occupied(str(nearest))
    return Way(target, standing)


def replacement_directory(bounds: Bounds, piece: Piece) -> str:
    if not piece.replacement_folder:
        return session_directory(bounds, piece.source)
    return session_directory(bounds, os.path.join(bounds.home.sessions, *piece.replacement_folder.split("/")))


def content_digest(path: str) -> str:
    """DSH leaves its lock file in a session that was merely looked at."""
    return fingerprint(path, leave_out={os.path.join(path, LOCK_NAME)})


def _unchanged_replacement(piece: Piece, path: str) -> str:
    if not piece.replacement_digest or not os.path.lexists(path):
        return ""
    try:
        is_unchanged = content_digest(path) == piece.replacement_digest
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
    for workspace in (known_workspace, entry.workspace):
        if is_local(workspace) and is_within(target, workspace):
            check_links(bounds, target, os.path.realpath(workspace))
    return target


def _check_believable(piece: Piece, target: str, plausible: bool) -> None:
    same_name = base_name(piece.destination).rpartition("-")[0] == shortened(base_name(target))
    if not piece.is_vouched_for and not (plausible and same_name):
        raise _edited(piece)


def _edited(piece: Piece) -> ProtectedPath:
    message = gettext_noop("%(destination)s did not come from %(path)s: its audit line seems to have been edited.")
    return ProtectedPath(message, destination=piece.destination, path=piece.source)
