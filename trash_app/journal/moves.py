"""One move, forwards and backwards, such that the disk alone tells how far it got.

On one volume a move is one rename. Across volumes it is a copy and two renames:

    copy source to incoming;  rename source to outgoing;  rename incoming to target

So `outgoing` exists only beside a whole, verified copy. It is erased last, once the move is in the audit file.
"""

import errno
import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sessions_app.dsh.home.paths import is_within
from sessions_app.lib.refusals import FileSystemRefusal, PathOccupied, gettext_noop

from .files import copy_verified, exists, remove, snapshot
from .rename import rename_new


@dataclass
class Move:
    source: str
    target: str
    # Others can create an original path at any time. A path in the trash is ours alone.
    target_is_ours: bool = True
    outgoing: str = ""
    incoming: str = ""


def has_arrived(move: Move) -> bool:
    return exists(move.target) and not exists(move.incoming) and (move.target_is_ours or not exists(move.source))


def advance(move: Move, leave_out: Container[str] = ()) -> None:
    """Move the source to the target, whose folder exists. After a refusal, `retreat` clears up."""
    with naming_failures(move.source, move.target):
        try:
            rename_new(move.source, move.target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            _cross_volumes(move, leave_out)


def _cross_volumes(move: Move, leave_out: Container[str]) -> None:
    before = snapshot(move.source)
    copy_verified(move.source, move.incoming, leave_out)
    try:
        # This fails if the source is held open or protected, while nothing of it is gone yet.
        rename_new(move.source, move.outgoing)
        if snapshot(move.outgoing) != before:
            raise FileSystemRefusal(gettext_noop("%(path)s changed while it was being copied."), path=move.source)
        rename_new(move.incoming, move.target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        message = gettext_noop(
            "Cannot move %(path)s safely: it or the sessions folder is a mount point. Mount the folder above instead."
        )
        raise FileSystemRefusal(message, path=move.source) from error


def retreat(move: Move) -> None:
    """Undo a move from any point. If its way back is taken, it ends at the target and PathOccupied is raised."""
    with naming_failures(move.target, move.source):
        if has_arrived(move):
            _rename_back(move.target, move.incoming if exists(move.outgoing) else move.source)
        if exists(move.outgoing):
            try:
                _rename_back(move.outgoing, move.source)
            except FileExistsError:
                rename_new(move.incoming, move.target)
                raise
        remove(move.incoming)


def _rename_back(source: str, target: str) -> None:
    try:
        rename_new(source, target)
    except OSError as error:
        # The folder it came from is gone, or is now something else.
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EXDEV):
            raise FileExistsError from error
        raise


def drop_original(move: Move) -> None:
    """Erase what a finished move across volumes left behind."""
    if exists(move.outgoing) and not exists(move.incoming):
        remove(move.outgoing)


def occupied(path: str) -> PathOccupied:
    return PathOccupied(gettext_noop("%(path)s already exists. Nothing is overwritten: move it away first."), path=path)


@contextmanager
def naming_failures(source: str, target: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError as error:
        raise occupied(target) from error
    except OSError as error:
        inner = isinstance(error.filename, str) and is_within(error.filename, source)
        raise FileSystemRefusal(
            gettext_noop("Cannot move %(path)s to %(folder)s: %(cause)s."),
            path=error.filename if inner else source,
            folder=os.path.dirname(target),
            cause=error.strerror,
        ) from error
