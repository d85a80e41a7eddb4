"""The rows of a session's file list: what the log and the disk say of each, and the tree that the page shows."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.edits.steps import Step
from sessions_app.dsh.fold.mentions.occurrences import COMMAND_ROLE
from sessions_app.dsh.home.paths import base_name, flavour, folder_prefix, is_local, is_windows, path_key
from sessions_app.lib.fences import is_link
from sessions_app.lib.text import storable
from sessions_app.models import Session, SessionFile

ROLES = {
    "created": gettext_noop("created"),
    "modified": gettext_noop("changed"),
    "deleted": gettext_noop("deleted"),
    COMMAND_ROLE: gettext_noop("may have changed by a command"),
    "read": gettext_noop("read"),
    "uploaded": gettext_noop("uploaded"),
    "mentioned": gettext_noop("named"),
    "contained": gettext_noop("in folder"),
}


class Reason(StrEnum):
    MISSING = "missing"
    FOREIGN = "other-system"
    READ_ONLY = "read-only"
    OUTSIDE = "outside-workspace"
    THROUGH_LINK = "through-link"
    PROTECTED = "protected"
    SHARED = "shared-attachment"
    NOT_CREATED = "not-created"
    PROBABLE = "probably-created"
    REPLACED = "replaced"
    CHANGED = "changed-since"
    UNACCOUNTED = "unaccounted-content"
    OTHER_SESSION = "other-session"
    TRACKED = "git-tracked"
    GIT_UNKNOWN = "git-unknown"
    MIXED_FOLDER = "mixed-folder"


_SENTENCES = {
    Reason.MISSING: gettext_noop("It is not on the disk."),
    Reason.FOREIGN: gettext_noop("It was recorded on another system."),
    Reason.READ_ONLY: gettext_noop("Its session is in a read-only home, so it is not looked for on this machine."),
    Reason.OUTSIDE: gettext_noop("It is outside the workspace."),
    Reason.THROUGH_LINK: gettext_noop("A link leads it out of the workspace."),
    Reason.PROTECTED: gettext_noop("It belongs to git, DSH or dshadmin."),
    Reason.SHARED: gettext_noop("DSH shares attachments among sessions."),
    Reason.NOT_CREATED: gettext_noop("This session did not create it."),
    Reason.PROBABLE: gettext_noop("A command probably made it, but it may only have changed it."),
    Reason.REPLACED: gettext_noop("It is no longer an ordinary file."),
    Reason.CHANGED: gettext_noop("It has changed since this session last wrote it."),
    Reason.UNACCOUNTED: gettext_noop("The log does not account for all that it now holds."),
    Reason.OTHER_SESSION: gettext_noop("Another session has since changed it or uploaded it too."),
    Reason.TRACKED: gettext_noop("Git tracks it."),
    Reason.GIT_UNKNOWN: gettext_noop("It is in a git repository, and git could not say whether it tracks it."),
    Reason.MIXED_FOLDER: gettext_noop("Not everything in this folder is deletable."),
}


class LoggedCall(NamedTuple):
    """A successful write or edit, by the keys of its messages."""

    time: int
    call_key: int
    result_key: int
    created: bool


@dataclass(frozen=True)
class Claim:
    """One piece of evidence. `position` is 0 when it comes from the projection cache and not from a message."""

    session: Session
    role: str
    position: int
    touch: SessionFile | None = None  # None for a mention
    existed_at: int | None = None  # the earliest time at which it shows the file to have been there
    fits_time: bool = False  # a mention in the turn during which the file was last written
    step: Step | None = None  # what was recorded of a call

    @property
    def role_label(self) -> str:
        return gettext(ROLES[self.role])


@dataclass
class FileEntry:
    path: str
    relative: tuple[str, ...] | None  # its parts below the workspace; None when it is outside
    session_id: str
    claims: list[Claim] = field(default_factory=list)
    kind: str = "file"  # or directory, or link
    exists: bool = False
    size: int | None = None
    modified: float = 0  # epoch milliseconds
    probable: bool = False
    contained: bool = False
    others: list[Session] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)
    contents_omitted: bool = False
    display_name: str = ""

    @property
    def name(self) -> str:
        return self.display_name or base_name(self.path)

    @property
    def roles(self) -> list[str]:
        claimed = {claim.role for claim in self.claims}
        return [role for role in ROLES if role in claimed] or (["contained"] if self.contained else [])

    @property
    def steps(self) -> list[Step]:
        """Empty unless a recorded command changed it."""
        return [claim.step for claim in self.claims if claim.step]

    @property
    def first_claims(self) -> list[Claim]:
        """The first evidence for each role. A mere mention adds nothing to what a tool call proves."""
        first = {claim.role: claim for claim in reversed(self.claims)}
        return [
            first[role] for role in ROLES if role in first and (role != "mentioned" or self.probable or len(first) == 1)
        ]

    @property
    def source(self) -> str:
        roles = self.roles
        if "created" in roles or not roles:
            return "session-context"
        if "uploaded" in roles:
            return "dsh-upload"
        if self.probable:
            return "session-projection-created"
        if "modified" in roles or "read" in roles:
            return "workspace-reference"
        return "session-projection" if "mentioned" in roles else "session-tree"

    @property
    def deletable(self) -> bool:
        return self.exists and not self.reasons

    @property
    def reason_sentences(self) -> list[str]:
        return [gettext(_SENTENCES[reason]) for reason in self.reasons]


class WorkspaceFolder:
    """A session's starting directory. DSH records some paths through its links and others with them resolved."""

    def __init__(self, cwd: str, is_here: bool = True) -> None:
        self.cwd = cwd
        self.is_here = is_here  # whether what its session names may be looked up on this machine
        self.real = os.path.realpath(cwd) if is_here and is_local(cwd) else cwd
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
    if is_link(status):
        return "link"
    return "directory" if stat.S_ISDIR(status.st_mode) else "file" if stat.S_ISREG(status.st_mode) else "special"


def names_in(folder: str) -> Iterator[str]:
    """Raises OSError. A name that is not valid text is shown as best it can be, and so matches no file."""
    with os.scandir(folder) as items:
        for item in items:
            yield storable(item.name)


@dataclass
class Node:
    name: str
    relative: tuple[str, ...]
    entry: FileEntry | None = None  # None for a folder that is only on the way to others
    children: dict[str, "Node"] = field(default_factory=dict)
    count: int = 0  # of the entries at and below it

    @property
    def ordered(self) -> list["Node"]:
        return sorted(self.children.values(), key=lambda node: (not node.is_folder, node.name.lower()))

    @property
    def is_folder(self) -> bool:
        return bool(self.children) or bool(self.entry and self.entry.kind == "directory")

    @property
    def has_unlisted_contents(self) -> bool:
        return bool(self.entry and Reason.MIXED_FOLDER in self.entry.reasons)

    @property
    def key(self) -> str:
        return "/".join(self.relative)


def build_tree(entries: list[FileEntry]) -> Node:
    """The workspace as a node. Entries outside it are left out."""
    root = Node("", ())
    for entry in entries:
        if not entry.relative:
            continue
        node = root
        root.count += 1
        for depth, name in enumerate(entry.relative, 1):
            node = node.children.setdefault(name, Node(name, entry.relative[:depth]))
            node.count += 1
        node.entry = entry
    return root


def descend(root: Node, key: str) -> Node | None:
    node: Node | None = root
    for name in filter(None, key.split("/")):
        node = node.children.get(name) if node else None
    return node
