"""Giving a session another folder, as a move does and a repair may."""

import os
from collections.abc import Iterable

from django.utils import timezone
from django.utils.translation import gettext_noop

from sessions_app.catalog.paths import typed_path
from sessions_app.dsh.home.paths import is_local
from sessions_app.dsh.log.folder_moves import FolderMove
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.lib.text import is_storable
from sessions_app.lib.times import to_millis
from sessions_app.models import Session


def existing_folder(typed: str) -> str:
    """Its real path, which is how DSH names a workspace."""
    path = typed_path(typed)
    if not is_local(path) or not is_storable(path):
        raise Refusal(gettext_noop("Give the full path of a folder on this computer, not “%(path)s”."), path=path)
    require_folder(path)
    return os.path.realpath(path)


def require_folder(path: str) -> None:
    if not os.path.isdir(path):
        message = gettext_noop("There is no folder at %(path)s. Move or create it first: DSH cannot work without it.")
        raise NotFound(message, path=path)


def move_now(old: str, new: str, sessions: Iterable[Session]) -> FolderMove:
    # A clock that was ahead must not make an old event seem to follow the move.
    return FolderMove(old, new, to_millis(max([timezone.now(), *(session.updated_at for session in sessions)])))
