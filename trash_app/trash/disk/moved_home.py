"""Audit lines hold absolute paths and are never rewritten. These say where such a path is once the home has moved."""

import os
import re
from pathlib import Path

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_local, is_windows

ENTRY_DEPTH = 3
_SESSION_DEPTH = 2
# How a path goes on below the home, and below the sessions root.
_IN_HOME = re.compile(r".*/(attachments/v1/.+)|.*/(cache/attachments)|.*/(storages/.+)", re.DOTALL)
_IN_SESSIONS = re.compile(r".*/((?:--[^/]*--|_no-cwd)(?:/[^/]+){1,2})", re.DOTALL)


def _steps(path: str) -> list[str]:
    """The home may have come from another system."""
    return re.split(r"[\\/]", path) if is_windows(path) else path.split("/")


def _are_plain(steps: list[str]) -> bool:
    return all(step.strip(". ") and os.path.basename(step) == step for step in steps)


def destination_now(home: Home, recorded: str) -> str:
    """The same entry in this trash, if it is there."""
    steps = _steps(recorded)
    if len(steps) <= ENTRY_DEPTH:
        return recorded
    here = os.path.join(home.trash, *steps[-ENTRY_DEPTH:])
    return here if here != recorded and _are_plain(steps[-ENTRY_DEPTH:]) and os.path.lexists(here) else recorded


def session_directory_now(home: Home, recorded: str, trash_has_moved: bool) -> str:
    return _followed(recorded, home.sessions, _steps(recorded)[-_SESSION_DEPTH:], trash_has_moved)


def home_file_now(home: Home, recorded: str, trash_has_moved: bool) -> str:
    """Any other file of DSH's. Its own path tells where in a home it belongs."""
    for root, pattern in ((home.sessions, _IN_SESSIONS), (home.root, _IN_HOME)):
        if match := pattern.fullmatch("/".join(_steps(recorded))):
            return _followed(recorded, root, "".join(match.groups("")).split("/"), trash_has_moved)
    return recorded


def _followed(recorded: str, root: Path, inside: list[str], trash_has_moved: bool) -> str:
    """`inside` are the last steps of `recorded`, which lead on from `root`."""
    here = os.path.join(root, *inside)
    if here == recorded or not _are_plain(inside):
        return recorded
    return here if trash_has_moved or _has_left(recorded, here, len(inside)) else recorded


def _has_left(recorded: str, here: str, depth: int) -> bool:
    """A trash that is kept outside the home stays where it is when the home moves, and may serve two homes."""
    if not is_local(recorded) or len(above := Path(recorded).parents) < depth:
        return False
    if not os.path.isdir(above[depth - 1]) or os.path.realpath(recorded) == os.path.realpath(here):
        return True
    # DSH makes a new home in the old place as soon as it is started, but not the folder that this was taken from.
    return not os.path.isdir(above[0]) and os.path.isdir(os.path.dirname(here))
