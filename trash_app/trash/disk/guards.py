"""What may be moved. No option lifts these rules."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sessions_app.dsh.home.layout import Home, is_git_data, overlapped_folder, protected_folders
from sessions_app.dsh.home.paths import base_name, is_local, is_within, path_key
from sessions_app.dsh.home.tolerance import is_named_like_a_log
from sessions_app.dsh.log.generations import generations
from sessions_app.lib.refusals import FileSystemRefusal, PathOccupied, ProtectedPath, gettext_noop
from trash_app.journal.files import is_link, walk
from trash_app.journal.moves import occupied

from .layout import session_directories

_SESSION_DEPTH = 2


@dataclass(frozen=True)
class Bounds:
    """The protected places, looked up once for one action."""

    home: Home
    data_folder: Path
    other_homes: Sequence[str] = ()  # their folders

    @cached_property
    def protected(self) -> list[str]:
        return [*protected_folders(self.home, self.data_folder), *self.other_homes]

    @cached_property
    def real_sessions(self) -> str:
        return os.path.realpath(self.home.sessions)

    @cached_property
    def session_directories(self) -> dict[str, str]:
        return session_directories(self.home)


def check_names(path: str, workspace: str, protected: list[str]) -> None:
    """The rules that need no disk, for any system's spelling of a path."""
    if path_key(path) == path_key(workspace):
        raise ProtectedPath(gettext_noop("%(path)s is the workspace itself."), path=path)
    if not is_within(path, workspace):
        raise ProtectedPath(gettext_noop("%(path)s is outside the session's workspace."), path=path)
    check_unprotected(path, protected)


def check_unprotected(path: str, protected: list[str]) -> None:
    if is_git_data(path):
        raise _in_git(path)
    if folder := overlapped_folder(path, protected):
        message = gettext_noop("%(path)s is in or contains %(folder)s, which belongs to DSH or dshadmin.")
        raise ProtectedPath(message, path=path, folder=folder)


def _in_git(path: str) -> ProtectedPath:
    return ProtectedPath(gettext_noop("%(path)s is or contains a git repository's own data (.git)."), path=path)


def real_location(path: str) -> str:
    """Where `path` itself is: links above it are followed, and a link at its end is not."""
    if os.path.lexists(path) and not is_link(os.lstat(path)):
        return os.path.realpath(path)
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def check_place(bounds: Bounds, path: str, workspace: str) -> None:
    """Refuse what can be refused without looking at `path` itself."""
    if not is_local(path) or not is_local(workspace):
        raise foreign(path)
    real_workspace = os.path.realpath(workspace)
    # Recent logs record paths with their links resolved, but the workspace as it was typed.
    check_names(path, real_workspace if is_within(path, real_workspace) else workspace, bounds.protected)


def movable_path(bounds: Bounds, path: str, workspace: str) -> str:
    """The one spelling under which a workspace file or folder may go to the trash."""
    return workspace_path(bounds, path, workspace, is_leaving=True)


def workspace_path(bounds: Bounds, path: str, workspace: str, is_leaving: bool = False) -> str:
    """The one spelling of a place in a workspace that may be changed. There may be nothing there."""
    check_place(bounds, path, workspace)
    real_workspace = os.path.realpath(workspace)
    try:
        real = check_links(bounds, os.path.normpath(path), real_workspace)
        if is_leaving and any(os.path.basename(inner).lower() == ".git" for inner, _ in walk(real)):
            raise _in_git(path)
    except OSError as error:
        message = gettext_noop("Cannot read %(path)s: %(cause)s.")
        raise FileSystemRefusal(message, path=error.filename, cause=error.strerror) from error
    return os.path.join(os.path.normpath(workspace), os.path.relpath(real, real_workspace))


def check_links(bounds: Bounds, path: str, real_workspace: str) -> str:
    real = real_location(path)
    if not is_within(real, real_workspace):
        raise ProtectedPath(gettext_noop("%(path)s leads out of the workspace through a link."), path=path)
    check_names(real, real_workspace, bounds.protected)
    return real


def foreign(path: str) -> ProtectedPath:
    return ProtectedPath(gettext_noop("%(path)s is not a full path on this system."), path=path)


def session_directory(bounds: Bounds, directory: str) -> str:
    """The one spelling of a session's directory, which must really be two levels under the sessions root."""
    if is_local(directory):
        folder, name = os.path.split(os.path.realpath(directory))
        root, workspace = os.path.split(folder)
        if path_key(root) == path_key(bounds.real_sessions) and path_key(name) == path_key(base_name(directory)):
            return os.path.join(bounds.home.sessions, workspace, name)
    message = gettext_noop("%(path)s is not a session directory inside %(root)s.")
    raise ProtectedPath(message, path=directory, root=bounds.home.sessions)


def check_vacant_session(bounds: Bounds, target: str, leaving: str = "") -> None:
    """Refuse a place for a session's directory if it, or the session's id, is taken by any but `leaving`."""
    twin = bounds.session_directories.get(path_key(base_name(target)), target)
    if twin not in (target, leaving):
        message = gettext_noop("A session with this id exists at %(path)s, and DSH does not start with two.")
        raise PathOccupied(message, path=twin)
    if target != leaving and os.path.lexists(target):
        raise occupied(target)


def check_dsh_file(bounds: Bounds, path: str) -> str:
    """The one spelling of a file or folder that DSH keeps, other than a session's directory and what is above one."""
    home, path = bounds.home, os.path.normpath(path)
    real = real_location(path) if is_local(path) else ""
    sessions, ours = bounds.real_sessions, [os.path.realpath(folder) for folder in (home.trash, bounds.data_folder)]
    if is_within(real, sessions):
        depth = len(Path(real).parts) - len(Path(sessions).parts)
        is_stray_log = depth == _SESSION_DEPTH and is_named_like_a_log(real) and not os.path.isdir(real)
        is_emptied = (
            depth == _SESSION_DEPTH
            and not os.path.isfile(real)
            and not generations(file.name for file in Path(real).glob("*"))
        )
        is_allowed = depth > _SESSION_DEPTH or is_stray_log or is_emptied
    else:
        is_inside = any(
            is_within(real, os.path.realpath(top)) for top in (home.root, home.projections, home.attachments)
        )
        is_allowed = is_inside and not any(is_within(folder, real) for folder in bounds.protected)
    if not is_allowed or any(is_within(real, folder) for folder in ours):
        raise ProtectedPath(gettext_noop("%(path)s is not one of DSH’s own files."), path=path)
    return path
