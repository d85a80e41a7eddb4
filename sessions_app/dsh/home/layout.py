"""Where things are in a DSH home, how DSH spells names there, and which places no workspace file may overlap."""

import os
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from sessions_app.lib.refusals import ReadOnly, gettext_noop

from .paths import is_windows, is_within, path_key

_UNSAFE = re.compile(r"[^A-Za-z0-9._-]+")
_ESCAPES = re.compile(r"(?:~[0-9A-F]{4})+")
# File systems round their times, the coarsest to two seconds. A change within that could leave them as they were.
_SETTLED_NS = 3 * 10**9

_remembered: dict[str, tuple[tuple[int, int, int], list[str]]] = {}


@dataclass(frozen=True)
class Home:
    FIRST: ClassVar[int] = 0

    root: Path
    sessions: Path
    projections: Path
    trash: Path
    key: int = FIRST  # by which mirrored rows name it
    name: str = "main"
    read_only: bool = False

    @classmethod
    def at(cls, root: Path) -> "Home":
        return cls.from_environment({"DSH_HOME": str(root)})

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Home":
        def folder(variable: str, default: Path) -> Path:
            value = environment.get(variable, "").strip()
            return expand(value) if value else default

        root = folder("DSH_HOME", expand("~/.dsh"))
        return cls(
            root=root,
            sessions=folder("DSHADMIN_SESSIONS_ROOT", root / "sessions"),
            projections=folder("DSHADMIN_TITLES_ROOT", root / "storages" / "session_projcache" / "sessions"),
            trash=folder("DSHADMIN_TRASH_DIR", root / "trash" / "session-manager"),
        )

    def require_writable(self) -> None:
        if self.read_only:
            raise ReadOnly(gettext_noop("The home %(name)s is read-only, so nothing is changed there."), name=self.name)

    @property
    def folders(self) -> list[Path]:
        """Any of them may lie outside the root, or be a link."""
        return [self.root, self.sessions, self.projections, self.trash, self.recordings]

    @property
    def recordings(self) -> Path:
        """What the bridge has recorded of workspaces."""
        return self.root / "dshadmin" / "recordings"

    @property
    def workspace_file(self) -> Path:
        return self.root / "storages" / "workspace.json"

    @property
    def monitor_file(self) -> Path:
        """The index of the dsh-session-monitor plugin."""
        return self.root / "storages" / "session-manager-context.json"

    @property
    def archaeologist_folder(self) -> Path:
        """The search index of the dsh-session-archaeologist plugin, which has the text of every session."""
        return self.root / "session-archaeologist"

    @property
    def shared_projection_file(self) -> Path:
        """Releases up to 0.1.1 keep every projection record in this one file."""
        return self.root / "storages" / "session_projcache.json"

    @property
    def attachments(self) -> Path:
        return self.root / "attachments" / "v1"

    @property
    def audit_file(self) -> Path:
        return self.trash / "audit.jsonl"

    def projection_file(self, session_id: str) -> Path:
        return self.projections / f"{escape(session_id)}.json"


def expand(value: str) -> Path:
    """Make a path absolute as DSH does: `~` is expanded and links are left alone."""
    if value == "~" or value.startswith(("~/", "~\\")):
        value = os.path.join(Path.home(), value[2:])
    return Path(os.path.abspath(value))


def escape(name: str) -> str:
    """The folder name for a session id."""
    if name in (".", ".."):
        return "~002E" * len(name)
    return _UNSAFE.sub(lambda run: "~" + run[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper(), name)


def unescape(name: str) -> str:
    return _ESCAPES.sub(lambda run: bytes.fromhex(run[0].replace("~", "")).decode("utf-16-be", "replace"), name)


def slug(cwd: str) -> str:
    """The folder that holds the sessions started in `cwd`."""
    if not cwd:
        return "_no-cwd"
    inner = escape(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-")
    return f"--{inner[:251] or 'root'}--"


def protected_folders(home: Home, data_folder: Path) -> list[str]:
    """DSH's and our own, each as it is configured and with its links resolved."""
    folders = [*home.folders, data_folder]
    return [*map(str, folders), *map(os.path.realpath, folders)]


def overlapped_folder(path: str, folders: Iterable[str]) -> str | None:
    """The first of `folders` that `path` is in or contains."""
    return next((folder for folder in folders if is_within(path, folder) or is_within(folder, path)), None)


def is_git_data(path: str) -> bool:
    # Volumes made for Windows ignore letter case and trailing dots, wherever they are mounted.
    steps = [step.rstrip(". ") for step in path_key(path).lower().split("/")]
    # On Windows, `.git::$INDEX_ALLOCATION` and `GIT~1` are other names for `.git`.
    return ".git" in steps or (is_windows(path) and any(step.split(":")[0] in (".git", "git~1") for step in steps))


def names_in(folder: str) -> list[str]:
    """What `os.listdir` would return now. Listing costs twice as much as a look at the times, and more under a watch.

    POSIX changes a folder's `ctime` with every name that comes or goes, and no program can set it back.
    Windows has no such time, so there every folder is listed.
    """
    if os.name != "posix":
        return os.listdir(folder)
    status = os.stat(folder)
    stamp = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    if (known := _remembered.get(folder)) and known[0] == stamp:
        return known[1]
    is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    names = os.listdir(folder)
    if is_settled:
        _remembered[folder] = (stamp, names)
    return names


def forget_listings() -> None:
    _remembered.clear()
