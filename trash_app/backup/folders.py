"""Bring a backup's sessions into other folders than they were in, and tell how DSH will take them."""

import os
from collections.abc import Mapping

from django.utils.translation import gettext, gettext_noop

from sessions_app.catalog.paths import typed_path
from sessions_app.dsh.home.paths import flavour, is_absolute, is_local, is_within, path_key
from sessions_app.dsh.log.folder_moves import Destination, FolderMove
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import is_storable

from .manifest import PackedSession


class FolderMap:
    """Either side may be a path of another kind of system. The deepest old folder that holds a session counts."""

    def __init__(self, typed: Mapping[str, str], time: int) -> None:
        self.time = time
        moves = [FolderMove(_absolute(old), _real(_absolute(new)), time) for old, new in typed.items()]
        self._moves = sorted(moves, key=lambda move: -len(path_key(move.old)))
        targets: dict[str, str] = {}
        for move in moves:
            if targets.setdefault(path_key(move.old), move.new) != move.new:
                raise mapped_twice(move.old)

    def destination(self, cwd: str) -> Destination | None:
        move = next((move for move in self._moves if is_within(cwd, move.old)), None)
        return Destination.of(move, cwd) if move and move.carry(cwd) != cwd else None

    def carry(self, folder: str) -> str:
        destination = self.destination(folder)
        return destination.cwd if destination else folder

    def warnings(self, sessions: list[PackedSession]) -> list[str]:
        folders = {packed.saved.cwd for packed in sessions}
        unused = [move.old for move in self._moves if not any(is_within(cwd, move.old) for cwd in folders)]
        return [gettext("None of these sessions was under %(path)s.") % {"path": old} for old in unused]


def mapped_twice(old: str) -> Refusal:
    return Refusal(gettext_noop("%(path)s is mapped to two folders."), path=old)


def as_map(pairs: list[tuple[str, str]]) -> dict[str, str]:
    typed: dict[str, str] = {}
    for old, new in pairs:
        if typed.setdefault(old, new) != new:
            raise mapped_twice(old)
    return typed


def _absolute(typed: str) -> str:
    path = typed_path(typed)
    if not is_absolute(path) or "\0" in path or not is_storable(path):
        raise Refusal(gettext_noop("Give an absolute path, not %(path)s."), path=repr(typed))
    return str(flavour(path).normpath(path))


def _real(path: str) -> str:
    """As DSH names a workspace."""
    return os.path.realpath(path) if is_local(path) else path


def folder_warning(cwd: str) -> str:
    """What will go wrong in DSH for a session in this folder, if anything."""
    if cwd and not is_local(cwd):
        template = gettext(
            "DSH will not list what is in %(path)s, which is not a full path on this system. Map it to a folder here."
        )
    elif cwd and not os.path.isdir(cwd):
        template = gettext("DSH cannot work in %(path)s, which does not exist. Create it, or map it to another folder.")
    else:
        return ""
    return template % {"path": cwd}
