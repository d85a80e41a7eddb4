"""Look recorded paths up on the disk, without following links or leaving this machine."""

import os
import stat
from collections.abc import Iterator

from sessions_app.dsh.home.paths import flavour, folder_prefix, is_local, is_windows, path_key
from sessions_app.lib.text import storable

from .entries import FileEntry


class WorkspaceFolder:
    """A session's starting directory. DSH records some paths through its links and others with them resolved."""

    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self.real = os.path.realpath(cwd) if is_local(cwd) else cwd
        self._prefixes = [folder_prefix(root) for root in (self.cwd, self.real) if root]

    def relative(self, path: str) -> tuple[str, ...] | None:
        """The parts of `path` below the workspace, or None if it is outside."""
        key = folder_prefix(path)
        for root in self._prefixes:
            if path and key.startswith(root):
                depth = key.count("/") - root.count("/")
                parts = (path.replace("\\", "/") if is_windows(path) else path).rstrip("/").split("/")
                return tuple(parts[len(parts) - depth :])
        return None

    def spellings(self, entry: FileEntry) -> set[str]:
        """The keys that other sessions may have recorded for the same file."""
        joined = [self.join(entry.relative, root) for root in (self.cwd, self.real)] if entry.relative else []
        return {path_key(path) for path in [entry.path, *joined]}

    def join(self, relative: tuple[str, ...], root: str = "") -> str:
        joined: str = flavour(self.cwd).join(root or self.cwd, *relative)
        return joined


def real_place(path: str) -> str:
    """Where the entry itself is: links above it are followed, and it is not."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def look_up(entry: FileEntry) -> FileEntry:
    """Fill in what the disk says."""
    # Merely asking about \\host\share sends the user's Windows credentials to that host.
    is_remote = entry.relative is None and path_key(entry.path).startswith("//")
    if is_local(entry.path) and not is_remote:
        try:
            status = os.lstat(entry.path)
        except (OSError, ValueError):
            return entry
        entry.exists, entry.kind, entry.modified = True, _kind(status), status.st_mtime_ns / 1e6
        entry.size = None if entry.kind == "directory" else status.st_size
    return entry


def _kind(status: os.stat_result) -> str:
    # A Windows junction calls itself a directory.
    if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == 0xA0000003:
        return "link"
    return "directory" if stat.S_ISDIR(status.st_mode) else "file" if stat.S_ISREG(status.st_mode) else "special"


def names_in(folder: str) -> Iterator[str]:
    """Raises OSError. A name that is not valid text is shown as best it can be, and so matches no file."""
    with os.scandir(folder) as items:
        for item in items:
            yield storable(item.name)
