"""Ask git which files it tracks, and what they held."""

import io
import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress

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


def committed_texts(folder: str, names: Sequence[str], before_ms: int) -> dict[str, list[str]]:
    """For each name below `folder`, its text in the last commit before that time and in the index, if it has any."""
    commit = (_git(folder, "rev-list", "-1", f"--before={before_ms // 1000} +0000", "HEAD") or b"").decode().strip()
    wanted = [(name, source) for name in names if name.isprintable() for source in dict.fromkeys([commit, ""])]
    request = b"".join(os.fsencode(f"{source}:./{name}\n") for name, source in wanted)
    reply = io.BytesIO(_git(folder, "cat-file", "--batch=%(objecttype) %(objectsize)", given=request) or b"")
    texts: dict[str, list[str]] = {name: [] for name in names}
    for name, _ in wanted:
        kind, _, size = reply.readline().strip().rpartition(b" ")
        if size.isdigit():
            content = reply.read(int(size) + 1)[:-1]
            with suppress(UnicodeDecodeError):
                if kind == b"blob" and content.decode() not in texts[name]:
                    texts[name].append(content.decode())
    return texts


def place_in_repository(folder: str) -> str:
    """The way from the top of its repository, such as `packages/app/`. Empty at the top, or outside any."""
    return os.fsdecode(_git(folder, "rev-parse", "--show-prefix") or b"").rstrip("\n")


def _list_tracked(root: str) -> frozenset[str] | None:
    if (listing := _git(root, "ls-files", "-z")) is None:
        return None
    return frozenset(path_key(os.path.join(root, os.fsdecode(name))) for name in listing.split(b"\0") if name)


def _git(folder: str, *arguments: str, given: bytes = b"") -> bytes | None:
    if not (git := shutil.which("git")):
        return None
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # A repository's own configuration could otherwise name a program to run, or a server to fetch a file from.
    environment["GIT_ALLOW_PROTOCOL"] = "none"
    command = [git, "-C", folder, "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments]
    try:
        return subprocess.run(
            command, env=environment, input=given, capture_output=True, check=True, timeout=_TIMEOUT_SECONDS
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
