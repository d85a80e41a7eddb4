"""What trashing would do, from the disk as it is now. A preview shows a plan, and the action makes it afresh."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from django.utils.translation import gettext

from sessions_app.catalog.lookup import any_of, find_session, find_sessions, require_unambiguous
from sessions_app.dsh.bridge.handover import MustStopFirst, SessionTree, obstacles
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.lock import LOCK_NAME, hold_writer_locks
from sessions_app.dsh.home.paths import resolve
from sessions_app.files.entries import FileEntry
from sessions_app.files.listing import Listing
from sessions_app.lib.refusals import NotFound, ProtectedPath, Refusal, SessionRunning, gettext_noop
from sessions_app.models import Session
from sessions_app.screen import encloses_private, is_private
from sessions_app.sight import seeing_all
from trash_app.journal.files import size_of

from .change import Change
from .disk.guards import Bounds, check_place, movable_path, session_directory
from .disk.removal import Cargo


@dataclass
class TargetFile:
    """One workspace path. `source` is the spelling that moves; a missing or refused path has none."""

    path: str
    entry: FileEntry | None = None
    source: str = ""
    size: int = 0
    refusal: Refusal | None = None

    @property
    def needs_force(self) -> bool:
        return bool(self.source and self.entry and not self.entry.deletable)

    @property
    def is_missing(self) -> bool:
        return not self.source and not self.refusal

    @property
    def name(self) -> str:
        name = "/".join(self.entry.relative) if self.entry and self.entry.relative else self.path
        return f"{name}/" if self.entry and self.entry.kind == "directory" else name

    @property
    def reasons(self) -> list[str]:
        if self.refusal:
            return [self.refusal.sentence(gettext)]
        return self.entry.reason_sentences if self.entry else []


@dataclass
class TargetTree:
    reference: str  # the id or the folder that was asked for; results are filed under it
    session: Session | None = None
    members: list[Session] = field(default_factory=list)
    directories: dict[str, Path | None] = field(default_factory=dict)
    records: list[str] = field(default_factory=list)
    size: int = 0
    files: list[TargetFile] = field(default_factory=list)  # the deletable ones, which move only if asked for
    kept_files: list[TargetFile] = field(default_factory=list)
    forks: list[Session] = field(default_factory=list)
    is_open: bool = False
    covered_by: str = ""  # an ancestor in the same batch, which takes this session along
    refusal: Refusal | None = None

    @property
    def session_id(self) -> str:
        return self.session.session_id if self.session else self.reference

    @property
    def is_copy(self) -> bool:
        """Another folder holds the same id, and keeps its subagents, files, cache record and place in the sidebar."""
        return bool(self.session and self.session.shares_id)

    @property
    def tree(self) -> SessionTree:
        return SessionTree(self.session_id, self.directories, self.is_copy)

    @property
    def moves_itself(self) -> bool:
        return not self.refusal and not self.covered_by

    @property
    def must_stop_first(self) -> bool:
        return isinstance(self.refusal, MustStopFirst)

    @property
    def subagents(self) -> list[Session]:
        return self.members[1:]

    @property
    def files_size(self) -> int:
        return sum(file.size for file in self.files)

    def require_session(self) -> Session:
        return self.session or find_session(self.reference)

    def cargo(self, include_files: bool) -> Cargo:
        files = {file.source: file.entry.session_id for file in self.files if include_files and file.entry}
        return Cargo(self.tree, self.members[0].cwd, files, self.reference)


def plan_sessions(change: Change, session_ids: Iterable[str], with_files: bool = False) -> list[TargetTree]:
    """One plan for each distinct id or folder. Workspaces are only looked at `with_files`."""
    bounds = change.bounds
    ids = list(dict.fromkeys(session_ids))
    found = find_sessions(ids)
    plans = [_plan_tree(bounds, session_id, found.get(session_id)) for session_id in ids]
    _note_covered(plans)
    candidates = [plan for plan in plans if plan.moves_itself]
    note_obstacles(change, candidates)
    forks = defaultdict(list)
    sources = any_of(member for plan in candidates for member in plan.directories)
    made_from_them = Session.objects.filter(kind=Session.FORK, parent_session__in=sources)
    for fork in made_from_them.only("session_id", "parent_session", "title", "label").order_by("pk"):
        forks[fork.parent_session].append(fork)
    for plan in candidates:
        plan.forks = [fork for member in plan.directories for fork in forks[member]]
        records = (str(bounds.home.projection_file(member)) for member in plan.directories if not plan.is_copy)
        plan.records = list(filter(os.path.lexists, records))
        plan.size = sum(size_of(str(path)) for path in [*plan.directories.values(), *plan.records] if path)
        if with_files and not plan.is_copy:
            _note_files(bounds, plan, with_mentions=len(plans) == 1)
    return plans


def _plan_tree(bounds: Bounds, session_id: str, session: Session | None) -> TargetTree:
    plan = TargetTree(session_id)
    try:
        plan.session = session or find_session(session_id)
        require_unambiguous(plan.session, session_id)
        for member in [plan.session] if plan.is_copy else plan.session.tree():
            # Where a broken home holds an id twice, one copy goes at a time.
            if member.session_id not in plan.directories:
                directory = Path(session_directory(bounds, member.directory)) if member.directory else None
                plan.directories[member.session_id] = directory
                plan.members.append(member)
    except Refusal as refusal:
        plan.refusal = refusal
    return plan


def _note_covered(plans: list[TargetTree]) -> None:
    by_id: dict[str, TargetTree] = {}
    for plan in (plan for plan in plans if not plan.refusal):
        if (first := by_id.setdefault(plan.session_id, plan)).session != plan.session:
            plan.refusal = Refusal(
                gettext_noop("Another copy of this session goes with this request. Trash this one afterwards.")
            )
        elif first is not plan:
            plan.covered_by = first.reference
    for plan in sorted(plans, key=lambda plan: -len(plan.members)):
        for member in plan.subagents if plan.moves_itself else ():
            if member.session_id in by_id:
                by_id[member.session_id].covered_by = plan.reference


def note_obstacles(change: Change, plans: list[TargetTree]) -> None:
    if not plans:
        return
    found = obstacles(change.home, [plan.tree for plan in plans])
    open_ids = dsh_state(change.home).open_ids
    for plan in plans:
        plan.is_open = not open_ids.isdisjoint(plan.directories)
        plan.refusal = found.get(plan.session_id)
        if change.is_alone and not plan.is_open and not plan.refusal:
            plan.refusal = probe_locks(plan.directories.values())
            plan.is_open = isinstance(plan.refusal, SessionRunning)


def probe_locks(directories: Iterable[Path | None]) -> Refusal | None:
    """Creates no lock file, so that a preview changes nothing."""
    try:
        with hold_writer_locks(
            path for path in directories if path and (os.name == "nt" or (path / LOCK_NAME).exists())
        ):
            return None
    except Refusal as refusal:
        return refusal


def _note_files(bounds: Bounds, plan: TargetTree, with_mentions: bool) -> None:
    session = plan.members[0]
    for entry in Listing(session, with_mentions).entries:
        if entry.deletable and entry.kind == "file":
            file = _plan_file(bounds, session, entry)
            (plan.kept_files if file.refusal else plan.files).append(file)
        elif entry.exists and not entry.deletable:
            plan.kept_files.append(TargetFile(entry.path, entry, size=entry.size or 0))


def _plan_file(bounds: Bounds, session: Session, entry: FileEntry) -> TargetFile:
    file = TargetFile(entry.path, entry)
    if entry.exists:
        try:
            if is_private(entry.path) or encloses_private(entry.path):
                raise ProtectedPath(gettext_noop("Only an admin can move %(path)s."), path=entry.path)
            file.source = movable_path(bounds, entry.path, session.cwd)
            file.size = size_of(file.source)
        except Refusal as refusal:
            file.refusal = refusal
    return file


def plan_files(change: Change, session_id: str, paths: Sequence[str]) -> tuple[Session, list[TargetFile]]:
    """Paths may be in any spelling, or relative to the workspace. Raises if the session is open and any would move."""
    if not paths:
        raise Refusal(gettext_noop("Select at least one file."))
    bounds, files = change.bounds, {}
    session = find_session(session_id)
    listing = Listing(session)
    for path in dict.fromkeys(paths):
        entry = None if "\0" in path else listing.find(path)
        file = _plan_file(bounds, session, entry) if entry else _plan_unlisted(bounds, session, path)
        files[file.path] = file
    if any(file.source for file in files.values()):
        _require_closed(change, session)
    return session, list(files.values())


def _plan_unlisted(bounds: Bounds, session: Session, path: str) -> TargetFile:
    try:
        check_place(bounds, resolve(path, session.cwd) or path, session.cwd)
    except Refusal as refusal:
        return TargetFile(path, refusal=refusal)
    return TargetFile(path, refusal=NotFound(gettext_noop("This session does not list %(path)s."), path=path))


@seeing_all()
def family_directories(session: Session) -> dict[str, Path | None]:
    """Of the whole tree that `session` is in: a parent that is open may be using its subagent's files."""
    family = Session.objects.filter(root_pk=session.root_pk).values_list("session_id", "directory")
    return {session_id: Path(directory) if directory else None for session_id, directory in family}


def _require_closed(change: Change, session: Session) -> None:
    family = TargetTree(session.session_id, directories=family_directories(session))
    note_obstacles(change, [family])
    if family.is_open or isinstance(family.refusal, SessionRunning):
        message = gettext_noop(
            "Session %(session)s is open in DSH, so its files stay. "
            "Quit DSH first, or trash the session with its files."
        )
        raise SessionRunning(message, session=session.session_id)
