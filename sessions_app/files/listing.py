"""A session tree's files, checked against the disk as it is now."""

import os
from collections.abc import Iterator

from django.utils.translation import gettext_noop

from sessions_app.dsh.fold.mentions.names import is_surely_a_file
from sessions_app.dsh.home.paths import is_local, path_key, resolve
from sessions_app.dsh.home.plugins import read_monitor_index
from sessions_app.dsh.log.folder_moves import forwards, read_moves
from sessions_app.homes import answering
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.lib.text import storable
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.models import HiddenPath, Message, Session
from sessions_app.screen import is_private

from . import claims
from .claims import attachment_name
from .entries import Claim, FileEntry, Reason, WorkspaceFolder, look_up, names_in
from .verdicts import Judge

FOLDER_PAGE = 100


class Listing:
    """`entries` holds what the tree touched or named, and the folders that hold nothing else."""

    def __init__(self, session: Session, with_mentions: bool = True) -> None:
        self.session = session
        self.workspace = WorkspaceFolder(session.cwd, is_here=not session.home.read_only)
        tree = session.tree()
        self._judge = Judge(tree, self.workspace)
        self._by_key: dict[str, FileEntry] = {}
        for path, claim in claims.touches(tree):
            self._add(path, claim)
        if recorded := list(claims.recorded(tree)):
            secrets = secrets_of(session.session_id)
            for path, claim in recorded:
                self._add(storable(secrets.mask(path)), claim)
        if with_mentions:
            self._add_mentions(claims.mentions(tree))
        self._judge.judge(list(self._by_key.values()))
        self._settle_folders()
        hidden = hidden_paths(session)
        ordered = sorted(self._by_key.values(), key=lambda entry: (entry.relative is None, path_key(entry.path)))
        self.hidden = [entry for entry in ordered if not entry.exists and path_key(entry.path) in hidden]
        self.entries = [entry for entry in ordered if entry.exists or path_key(entry.path) not in hidden]

    def _key(self, path: str) -> str:
        relative = self.workspace.relative(path)
        return path_key(path if relative is None else self.workspace.join(relative))

    def _entry(self, path: str, session_id: str, contained: bool = False) -> FileEntry:
        entry = FileEntry(path, self.workspace.relative(path), session_id, contained=contained)
        return look_up(entry) if self.workspace.is_here else entry

    def _add(self, path: str, claim: Claim) -> None:
        key = self._key(path)
        entry = self._by_key.get(key) or self._entry(path, claim.session.session_id)
        if entry.relative == ():
            return
        self._by_key[key] = entry
        entry.claims.append(claim)
        if claim.role == "created":
            entry.session_id = claim.session.session_id
        elif claim.role == "uploaded":
            entry.display_name = _attachment_name(path, claim)

    def _add_mentions(self, mentions: Iterator[claims.Mention]) -> None:
        named: dict[str, tuple[FileEntry, list[claims.Mention]]] = {}
        for mention in mentions:
            if entry := self._meant_by(mention):
                named.setdefault(self._key(entry.path), (entry, []))[1].append(mention)
        real = [*self._by_key.values(), *(entry for entry, _ in named.values() if entry.exists)]
        real_names = {entry.name for entry in real}
        for key, (entry, found) in named.items():
            # A missing file with the name of a real one is that one, spelt from some other directory.
            is_misplaced = not (entry.claims or entry.exists) and entry.name in real_names
            if not is_misplaced:
                self._by_key[key] = entry
                entry.claims.append(claims.best_claim(found, entry.modified))

    def _meant_by(self, mention: claims.Mention) -> FileEntry | None:
        """None for a word that is no file, and for a missing one whose directory cannot be told."""
        session_id = mention.session.session_id
        entries = [self._by_key.get(self._key(path)) or self._entry(path, session_id) for path in mention.paths]
        if len(entries) > 1:
            entries = [entry for entry in entries if entry.claims or entry.exists]
        is_listed = entries and (entries[0].claims or _is_worth_a_row(entries[0], mention.name.spelling))
        return entries[0] if is_listed else None

    def _settle_folders(self) -> None:
        """A folder is deletable, and listed even if never named, when all that it holds is deletable."""
        made = [entry for entry in self._by_key.values() if entry.deletable and entry.relative]
        above = {e.relative[:depth]: e for e in made if e.relative for depth in range(1, len(e.relative))}
        for relative in sorted(above, key=len, reverse=True):
            path = self.workspace.join(relative)
            folder = self._by_key.get(path_key(path)) or self._entry(path, above[relative].session_id)
            if folder.kind != "directory" or self._judge.place_reasons(folder):
                continue
            try:
                inside = [self._by_key.get(path_key(os.path.join(path, name))) for name in names_in(path)]
            except OSError:
                continue
            if inside and all(entry and entry.deletable for entry in inside):
                folder.reasons, folder.size = [], sum(entry.size or 0 for entry in inside if entry)
                self._by_key[path_key(path)] = folder

    def find(self, path: str) -> FileEntry | None:
        """The entry for a path in any spelling, hidden or inside a listed folder. None if it is not listed."""
        absolute = resolve(path, self.session.cwd)
        relative = self.workspace.relative(absolute)
        if entry := self._by_key.get(self._key(absolute)):
            return entry
        if not relative:
            return None
        # Walk down from the outermost listed folder, so that no link is followed.
        parent: FileEntry | None = None
        for depth in range(1, len(relative) + 1):
            step = self.workspace.join(relative[:depth])
            is_open = parent is not None and _can_open(parent) and not is_private(step)
            parent = self._by_key.get(path_key(step)) or (self._contained(step) if is_open else None)
        return parent if parent and parent.exists else None

    def _contained(self, path: str) -> FileEntry:
        entry = self._entry(path, self.session.session_id, contained=True)
        is_folder = entry.kind == "directory"
        entry.reasons = self._judge.place_reasons(entry) or [Reason.MIXED_FOLDER if is_folder else Reason.NOT_CREATED]
        return entry

    def inside(self, folder: FileEntry) -> list[str]:
        """The paths directly inside a listed folder. Raises OSError."""
        names = sorted(names_in(folder.path)) if _can_open(folder) else []
        return [path for name in names if not is_private(path := os.path.join(folder.path, name))]

    def entry_inside(self, path: str) -> FileEntry:
        return self._by_key.get(self._key(path)) or self._contained(path)


def _can_open(entry: FileEntry) -> bool:
    closed = {Reason.OUTSIDE, Reason.THROUGH_LINK, Reason.PROTECTED}
    return entry.exists and entry.kind == "directory" and closed.isdisjoint(entry.reasons)


def _is_worth_a_row(entry: FileEntry, spelling: str) -> bool:
    if entry.exists:
        # Outside the workspace, commands name programs, devices and system folders all the time.
        return bool(entry.relative) or (entry.kind == "file" and is_surely_a_file(spelling))
    # A bare name that is missing may be any file anywhere. On another system nothing can be checked, so it stays.
    is_specific = len(entry.relative or ()) > (1 if is_local(entry.path) else 0)
    return is_specific and is_surely_a_file(spelling)


def _attachment_name(path: str, claim: Claim) -> str:
    detail = Message.objects.of(claim.session, claim.position, claim.position).values_list("detail", flat=True).first()
    return attachment_name(path, detail)


def hidden_paths(session: Session) -> set[str]:
    try:
        plugin = read_monitor_index(session.home).sessions if answering([session.home]) else []
    except Refusal:
        plugin = []  # The sync has reported it.
    made = [(path, True) for item in plugin if item.session_id == session.session_id for path in item.hidden_paths]
    made += HiddenPath.objects.filter(session_id=session.session_id).order_by("pk").values_list("path", "hidden")
    # A choice follows its file through the session's moves, unless another was made at the new place.
    moves = read_moves(session.directory)
    choices = {path_key(forwards(path, moves)): hidden for path, hidden in made}
    choices |= {path_key(path): hidden for path, hidden in made}
    return {key for key, hidden in choices.items() if hidden}


def set_hidden(session: Session, paths: list[str], hidden: bool) -> None:
    """The caller checks the role and writes the audit line."""
    for key in map(path_key, paths):
        HiddenPath.objects.update_or_create(session_id=session.session_id, path=key, defaults={"hidden": hidden})


def require_listed(listing: Listing, path: str) -> FileEntry:
    if entry := listing.find(path):
        return entry
    raise NotFound(gettext_noop("This session does not list %(path)s."), path=path)


def flat_files(session: Session) -> list[FileEntry]:
    """The listing, with the contents of each named folder that is small. Others say `contents_omitted`."""
    listing = Listing(session)
    found = {path_key(entry.path): entry for entry in listing.entries}
    for folder in listing.entries:
        contents = _small_contents(listing, folder)
        folder.contents_omitted = contents is None
        for entry in contents or ():
            found.setdefault(path_key(entry.path), entry)
    return sorted(found.values(), key=lambda entry: (entry.relative is None, path_key(entry.path)))


def _small_contents(listing: Listing, folder: FileEntry) -> list[FileEntry] | None:
    found = [folder]
    try:
        for entry in found:
            paths = listing.inside(entry)
            if len(found) + len(paths) > FOLDER_PAGE + 1:
                return None
            found += map(listing.entry_inside, paths)
    except OSError:
        return None
    return found[1:]


def folder_contents(session: Session, path: str, offset: int = 0) -> tuple[list[FileEntry], int]:
    """One page of what is directly inside a listed folder, and how much there is in all."""
    listing = Listing(session)
    paths = listing.inside(require_listed(listing, path))
    return [listing.entry_inside(inner) for inner in paths[offset : offset + FOLDER_PAGE]], len(paths)
