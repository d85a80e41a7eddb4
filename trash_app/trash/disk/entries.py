"""What is in the trash: whatever a line of audit.jsonl put there and is still there.

Anyone can edit that file, so a line counts only for content at an entry's depth inside the trash root.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Annotated, Any

import msgspec

from sessions_app.dsh.home.audit import Audit, AuditLine, own_folder
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_local, path_key
from sessions_app.lib.refusals import Refusal, Unreadable, gettext_noop
from trash_app.journal.files import kind_of

from .layout import path_hash
from .moved_home import ENTRY_DEPTH, destination_now, home_file_now, session_directory_now

SESSION_TRASH, FILES_TRASH = "session-tree-trash", "files-trash-or-hide"
LEFTOVERS_TRASH = "leftovers-trashed"
ABSENT = "absent"
# File managers leave these in any folder that they show.
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Part(StrEnum):
    LOG = "log"  # a session's whole directory
    RECORD = "record"  # its projection record
    FILE = "file"  # in a workspace
    DSH_FILE = "dsh-file"  # any other file or folder of DSH's


# The list of an audit line in which each part is recorded.
LISTED_UNDER = {Part.LOG: "sessions", Part.RECORD: "projections", Part.FILE: "files", Part.DSH_FILE: "dshFiles"}


@dataclass(frozen=True)
class Piece:
    part: Part
    session_id: str
    source: str
    destination: str
    # The source as its line has it. The home may have moved since.
    former_source: str = ""
    # If it is only an empty note: ABSENT where nothing stood, or the mode that a folder had, in octal.
    noted: str = ""
    # If something took its place: the digest of that, and for a session its folder, from the sessions root.
    replacement_digest: str = ""
    replacement_folder: str = ""

    @property
    def is_vouched_for(self) -> bool:
        """Whether the name in the trash, which editing the line does not change, agrees about the source."""
        return self.destination.endswith(f"-{path_hash(self.former_source or self.source)}")


@dataclass
class DiskEntry:
    id: str
    kind: str  # session, file or directory
    session_id: str
    pieces: list[Piece]  # the root session's come first
    trashed_at: datetime
    actor: str
    workspace: str = ""
    title: str = ""  # only the plugin records one
    placements: dict[str, Any] = field(default_factory=dict)  # for every member of a session tree
    action: str = ""  # of its audit line
    # Lines are only appended, so this tells the later of two even within a millisecond, or if the clock was set back.
    line_number: int = 0
    batch: str = ""  # shared by all that one action put here

    @property
    def is_replaced(self) -> bool:
        return any(piece.replacement_digest for piece in self.pieces)

    @property
    def described(self) -> dict[str, str]:
        """As the lines of a restore and a purge name it."""
        return {"id": self.id, "source": self.source, "destination": self.destination}

    @property
    def source(self) -> str:
        return self.pieces[0].source

    @property
    def destination(self) -> str:
        return self.pieces[0].destination

    @property
    def destinations(self) -> list[str]:
        return [piece.destination for piece in self.pieces]


@dataclass
class Contents:
    entries: dict[str, DiskEntry]
    problems: dict[int, Refusal]  # by line number


class _Replacement(msgspec.Struct):
    sha256: str = ""
    folder: str = ""


class _Item(msgspec.Struct, rename="camel"):
    """An element of a line's `sessions`, `projections`, `files` or `dshFiles`."""

    session_id: str | None = None
    source: str | None = None
    path: str | None = None
    destination: str | None = None
    moved_to: str | None = None
    title: Any = None
    placement: Any = None
    noted: Annotated[str, msgspec.Meta(pattern=r"\A(absent|[0-7]{4})?\Z")] = ""
    replacement: _Replacement = msgspec.field(default_factory=_Replacement)


class _Line(msgspec.Struct, rename="camel"):
    session_id: str
    cwd: str | None = None
    sessions: list[_Item] = []
    projections: list[_Item] = []
    files: list[_Item] = []
    dsh_files: list[_Item] = []


def entry_id(destination: str) -> str:
    return path_hash(destination, 16)


def find_entries(home: Home, audit: Audit) -> Contents:
    problems = dict(audit.problems)
    trash = path_key(os.path.realpath(home.trash))
    real_folder = cache(os.path.realpath)
    candidates: list[DiskEntry] = []
    owners: dict[str, Piece] = {}
    # An id comes from the recorded destination, so that it is the same by whatever path the home is reached.
    ids: dict[str, str] = {}
    for line in audit.lines:
        if line.action not in (SESSION_TRASH, FILES_TRASH) and not isinstance(line.fields.get("replaced"), dict):
            continue
        try:
            entries = list(_entries_of(line))
        except ValueError as error:
            problems[line.number] = Unreadable(gettext_noop("The line is incomplete: %(cause)s."), cause=error)
            continue
        candidates += entries
        for entry in entries:
            recorded, entry.pieces = entry.pieces, [_as_it_lies(home, piece) for piece in entry.pieces]
            for then, now in zip(recorded, entry.pieces, strict=True):
                ids.setdefault(now.destination, entry_id(then.destination))
        for piece in (piece for entry in entries for piece in entry.pieces):
            if not is_local(piece.destination) or not os.path.lexists(piece.destination):
                continue
            folder, name = os.path.split(piece.destination)
            place = path_key(os.path.join(real_folder(folder), name))
            if not name.strip(". ") or not _is_entry_place(place, trash):
                message = gettext_noop("The line names %(path)s, which is not an entry of this trash.")
                problems[line.number] = Unreadable(message, path=piece.destination)
            elif place not in owners or (piece.is_vouched_for and not owners[place].is_vouched_for):
                owners[place] = piece
    present = set(map(id, owners.values()))
    found = {}
    for entry in candidates:
        gone = {piece.session_id for piece in entry.pieces if piece.part == Part.LOG and id(piece) not in present}
        entry.pieces = [piece for piece in entry.pieces if id(piece) in present]
        # A member may have been restored with another version of its parent.
        for session_id in gone - {piece.session_id for piece in entry.pieces}:
            del entry.placements[session_id]
        if entry.pieces:
            entry.id = ids[entry.destination]
            entry.kind = entry.kind or kind_of(entry.destination)
            found[entry.id] = entry
    return Contents(found, problems)


def _as_it_lies(home: Home, piece: Piece) -> Piece:
    """The piece with its paths in the home's present place. Only a source that is vouched for is carried along."""
    destination, source = destination_now(home, piece.destination), piece.source
    has_moved = destination != piece.destination
    if piece.is_vouched_for:
        if piece.part == Part.LOG:
            source = session_directory_now(home, source, has_moved)
        elif piece.part != Part.FILE:
            source = home_file_now(home, source, has_moved)
    return replace(piece, destination=destination, source=source, former_source=piece.source)


def _is_entry_place(place: str, trash: str) -> bool:
    steps = place.removeprefix(f"{trash}/").split("/")
    return place.startswith(f"{trash}/") and len(steps) == ENTRY_DEPTH and not steps[0].startswith(".")


def _entries_of(line: AuditLine) -> Iterator[DiskEntry]:
    # The lists of a replace are a level down, where the plugin does not look: it would restore a moved session twice.
    replaced = line.fields.get("replaced")
    fields = msgspec.convert(line.fields | (replaced if isinstance(replaced, dict) else {}), _Line)

    def pieces(part: Part, items: list[_Item]) -> list[Piece]:
        return [
            Piece(
                part,
                item.session_id or fields.session_id,
                item.source or item.path or "",
                destination,
                noted=item.noted if part == Part.FILE else "",
                replacement_digest=item.replacement.sha256,
                replacement_folder=item.replacement.folder,
            )
            for item in items
            if (destination := item.destination or item.moved_to)
        ]

    def entry(kind: str, content: list[Piece]) -> DiskEntry:
        recorded = (line.at, line.actor, fields.cwd or "")
        # The journal gives each line of an operation its token and a number. The plugin's lines have neither.
        batch = str(line.fields.get("operation", "")).partition("-")[0] or f"line{line.number}"
        about_line: dict[str, Any] = {"action": line.action, "line_number": line.number, "batch": batch}
        return DiskEntry("", kind, fields.session_id, content, *recorded, **about_line)

    if tree := pieces(Part.LOG, fields.sessions) + pieces(Part.RECORD, fields.projections):
        session = entry("session", sorted(tree, key=lambda piece: piece.session_id != fields.session_id))
        for item in fields.projections + fields.sessions:
            session.placements[item.session_id or fields.session_id] = item.placement
            if item.session_id == fields.session_id and isinstance(item.title, str):
                session.title = item.title
        yield session
    own_files = pieces(Part.DSH_FILE, fields.dsh_files)
    # An upload is its content and a folder of its names, and neither is of use alone.
    if own_files and line.action == LEFTOVERS_TRASH:
        yield entry("", own_files)
        return
    for piece in pieces(Part.FILE, fields.files) + own_files:
        yield entry("", [piece])


def find_unaccounted(home: Home, contents: Contents) -> list[str]:
    """Content in the trash that belongs to no entry."""
    accounted = {
        tuple(path_key(piece.destination).split("/")[-ENTRY_DEPTH:])
        for entry in contents.entries.values()
        for piece in entry.pieces
    }
    ours = {str(home.audit_file), str(own_folder(home))}
    strays = []
    pending = [(str(home.trash), 0)] if home.trash.is_dir() else []
    while pending:
        folder, depth = pending.pop()
        try:
            with os.scandir(folder) as listing:
                children = [child for child in listing if child.path not in ours and child.name not in _CLUTTER]
        except OSError:
            strays.append(folder)
            continue
        for child in children:
            if depth + 1 < ENTRY_DEPTH and child.is_dir(follow_symlinks=False):
                pending.append((child.path, depth + 1))
            elif tuple(path_key(child.path).split("/")[-ENTRY_DEPTH:]) not in accounted:
                strays.append(child.path)
    return sorted(strays)
