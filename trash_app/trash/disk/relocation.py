"""Audit lines hold absolute paths and are never rewritten. These say where such a path is once the home has moved."""

import os
import re

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_local, is_windows

ENTRY_DEPTH = 3
_SESSION_DEPTH = 2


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
    steps = _steps(recorded)[-_SESSION_DEPTH:]
    former_root = os.path.dirname(os.path.dirname(recorded))
    # A trash that is kept outside the home stays where it is when the home moves.
    has_moved = trash_has_moved or (is_local(former_root) and not os.path.isdir(former_root))
    return os.path.join(home.sessions, *steps) if has_moved and _are_plain(steps) else recorded


def home_file_now(home: Home, recorded: str, recorded_destination: str) -> str:
    """Any other file of DSH's. The trash's place in the home tells where the home was."""
    if not home.trash.is_relative_to(home.root):
        return recorded
    former_root = _steps(recorded_destination)[: -ENTRY_DEPTH - len(home.trash.relative_to(home.root).parts)]
    steps = _steps(recorded)
    inside = steps[len(former_root) :]
    was_in_home = former_root + inside == steps
    return os.path.join(home.root, *inside) if was_in_home and _are_plain(inside) else recorded
