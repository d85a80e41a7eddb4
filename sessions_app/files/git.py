"""Ask git which files it tracks."""

import os
import shutil
import subprocess

from sessions_app.dsh.home.paths import path_key

from .entries import real_place

_TIMEOUT_SECONDS = 20


class Repositories:
    """Remembers its answers, so use a new one for each look at the disk."""

    def __init__(self) -> None:
        self._roots: dict[str, list[str]] = {}
        self._tracked: dict[str, frozenset[str] | None] = {}

    def tracks(self, path: str) -> bool | None:
        """None when the file is in a repository that git cannot read."""
        place = real_place(path)
        folder, key = os.path.dirname(place), path_key(place)
        listings = [self._listing(root) for root in self._roots_above(folder)]
        if any(listing and key in listing for listing in listings):
            return True
        return None if None in listings else False

    def _roots_above(self, folder: str) -> list[str]:
        if folder not in self._roots:
            parent = os.path.dirname(folder)
            here = [folder] if os.path.lexists(os.path.join(folder, ".git")) else []
            self._roots[folder] = here + (self._roots_above(parent) if parent != folder else [])
        return self._roots[folder]

    def _listing(self, root: str) -> frozenset[str] | None:
        if root not in self._tracked:
            self._tracked[root] = _list_tracked(root)
        return self._tracked[root]


def _list_tracked(root: str) -> frozenset[str] | None:
    if not (git := shutil.which("git")):
        return None
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # A repository's own configuration could otherwise name a program to run.
    command = [git, "-C", root, "-c", "core.fsmonitor=false", "--no-optional-locks", "ls-files", "-z"]
    try:
        listing = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_TIMEOUT_SECONDS,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return frozenset(path_key(os.path.join(root, os.fsdecode(name))) for name in listing.split(b"\0") if name)
