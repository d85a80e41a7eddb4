"""Bring a share's folder up to date. What must go goes first, so that a full disk never keeps it there."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import filelock
import msgspec
from django.utils.translation import gettext_noop

from sessions_app.catalog.copies import Copy, CopyPlace, store
from sessions_app.dsh.home.attachments import references_in, stored_paths
from sessions_app.dsh.home.layout import Home, escape
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.home.workspaces import EDITABLE_VERSION, registry_bytes
from sessions_app.dsh.secrets.logs import search_log
from sessions_app.homes import home_names
from sessions_app.lib.refusals import FileSystemRefusal, Refusal, Unreadable
from sessions_app.models import Exclusion, Share, Workspace
from trash_app.copier import Copier, Entry, attachments_of

from .scrubbing import Credentials, Scan, holds_credential, scan
from .selection import SharedSession, trees_for

SHARE = CopyPlace("share", gettext_noop("A shared copy, which follows the session"))
# A log is written afresh each time, which is too much work for every step of a turn.
_SECONDS_BETWEEN_COPIES = 30
_DAMAGED = gettext_noop("Part of its log cannot be read. Repair it first.")


class ShareEntry(Entry, kw_only=True):
    credentials: str = ""  # the mark of the values that the copy is known to be without
    gives_values: bool = False
    inode: int = 0  # of the source
    attachments: list[str] = []  # digests
    refusal: str = ""  # why there is no copy


def copier_of(share: Share) -> Copier[ShareEntry]:
    return Copier(Path(share.path), ShareEntry, group_reads=True)


def marker_of(copier: Copier[ShareEntry]) -> Path:
    """Without it the folder is somebody else's, or the empty place of a disk that is unplugged."""
    return copier.own / "share"


def update_shares(home: Home, warnings: list[Refusal], waits: bool, **signal: object) -> None:
    for share in Share.objects.all():
        # The first home empties the share of one that has been removed.
        if share.home_key == home.key or (home.key == Home.FIRST and share.home_key not in home_names()):
            try:
                update_share(share, home, waits)
            except Refusal as refusal:
                warnings.append(refusal)


def update_share(share: Share, home: Home, waits: bool = True) -> None:
    """Inside `within(home)`."""
    copier = copier_of(share)
    try:
        marker_of(copier).stat()
        with suppress(filelock.Timeout), copier.working(waits):
            # Whoever had the lock may have changed or removed it.
            if current := Share.objects.filter(pk=share.pk).first():
                _Update(copier, home, current.folders if current.home_key == home.key else []).run()
    except OSError as error:
        message = gettext_noop("The share %(path)s is out of date until it can be written again: %(cause)s.")
        raise FileSystemRefusal(message, path=share.path, cause=error.strerror) from error


def _marks() -> set[int]:
    return set(Exclusion.of_both_kinds.values_list("pk", flat=True))


class _Update:
    def __init__(self, copier: Copier[ShareEntry], home: Home, folders: list[str] | None) -> None:
        self.copier, self.home, self.marks = copier, home, _marks()
        trees = [tree for tree in trees_for(folders) if not tree.refusal]
        self.sessions = {member.place: member for tree in trees for member in tree.members}
        self.scans: dict[str, Scan] = {}

    def run(self) -> None:
        self._drop(self.copier.entries.keys() - self.sessions.keys())
        due = [place for place in self.sessions if self._is_due(place)]
        # All are searched before any is written: one may give away a value that another holds bare.
        credentials = Credentials(self._scan(due))
        self._take_out(credentials)
        self._tidy(credentials)
        if not (places := self._to_write(due)):
            return
        try:
            for place in places:
                # Whoever set the new mark updates the share next.
                if not _marks() <= self.marks:
                    break
                self._write(self.sessions[place], credentials)
        finally:
            self._tidy(credentials)

    def _tidy(self, credentials: Credentials) -> None:
        self._drop_attachments()
        self._write_workspaces(credentials)

    def _drop(self, places: Collection[str]) -> None:
        if not places:
            return
        try:
            self.copier.drop(places)
            # The ledger's earlier lines would go on naming their ids and workspaces.
            self.copier.put_file(self.copier.ledger, msgspec.json.Encoder().encode_lines(self.copier.entries.values()))
        except OSError:
            # If only the ledger could not be written, more may have to go.
            if not self.copier.entries.keys().isdisjoint(places):
                raise

    def _copy_of(self, session: SharedSession) -> Path:
        return self.copier.directory(session.place) / os.path.basename(session.log_path)

    def _is_due(self, place: str) -> bool:
        session, entry = self.sessions[place], self.copier.entries.get(place)
        if not entry or (entry.stamp == session.stamp and entry.refusal):
            return not entry
        try:
            age = time.time() - os.stat(self._copy_of(session)).st_mtime
            if entry.stamp == session.stamp:
                return False
            has_only_grown = os.stat(session.log_path).st_ino == entry.inode
        except OSError:
            return True
        return not (session.turn_open and has_only_grown and 0 <= age < _SECONDS_BETWEEN_COPIES)

    def _to_write(self, due: Collection[str]) -> list[str]:
        """With those that were taken out. The latest work comes first."""
        wanted = self.scans.keys() & {*due, *(self.sessions.keys() - self.copier.entries.keys())}
        return [place for place in reversed(self.sessions) if place in wanted]

    def _scan(self, due: Collection[str]) -> dict[str, dict[str, str]]:
        for place in {*due, *(place for place, entry in self.copier.entries.items() if entry.gives_values)}:
            self._scanned(self.sessions[place])
        return {self.sessions[place].session_id: found.values for place, found in self.scans.items()}

    def _scanned(self, session: SharedSession) -> None:
        try:
            self.scans[session.place] = scan(session.log_path, session.stamp)
        except Unreadable:
            self._refuse(session, _DAMAGED)
        except OSError:
            # It has just been moved or deleted, and the next sync says which.
            return

    def _refuse(self, session: SharedSession, reason: str) -> None:
        self._drop({session.place} & self.copier.entries.keys())
        self.copier.note([ShareEntry(place=session.place, stamp=session.stamp, refusal=reason)])

    def _take_out(self, credentials: Credentials) -> None:
        """Remove each copy that holds a value which has been found since it was written."""
        clean, unclean = [], []
        for place, entry in self.copier.entries.items():
            session = self.sessions[place]
            if not entry.refusal and entry.credentials != (mark := credentials.mark_for(session)):
                if self._is_clean(entry, session, credentials):
                    clean.append(msgspec.structs.replace(entry, credentials=mark))
                else:
                    unclean.append(place)
        self._drop(unclean)
        # Unnoted, they are only searched again.
        with suppress(OSError):
            self.copier.note(clean)
        for place in unclean:
            self._scanned(self.sessions[place])

    def _is_clean(self, entry: ShareEntry, session: SharedSession, credentials: Credentials) -> bool:
        redactor = credentials.redactor_for(session)
        try:
            found = search_log(self._copy_of(session), redactor)
            files = (path for digest in entry.attachments for path in stored_paths(self.copier.home, digest))
            return not (found.places or found.is_in_structure or any(holds_credential(f, redactor) for f in files))
        except OSError:
            return False

    def _write(self, session: SharedSession, credentials: Credentials) -> None:
        copier, place, found = self.copier, session.place, self.scans[session.place]
        source, write = Path(session.log_path), partial(credentials.write_log, session, found.line_count)
        try:
            inode, draft = source.stat().st_ino, copier.draft(source.parent, write, [source.name])
        except FileNotFoundError:
            return
        except Refusal as refusal:
            self._refuse(session, _DAMAGED if isinstance(refusal, Unreadable) else refusal.template)
            return
        # An upload is copied without its names, one of which only another session may know.
        files = {
            path.relative_to(self.home.attachments).as_posix(): digest
            for digest in references_in([draft]).attached
            for path in stored_paths(self.home, digest)
            if path.name == digest and self._may_share(path, session, credentials)
        }
        entry = ShareEntry(place=place, attachments=sorted(set(files.values())))
        copier.note([entry])
        copier.copy_attachments(self.home, [path for path in files if not (copier.home.attachments / path).exists()])
        copier.publish(place, draft)
        entry.stamp, entry.credentials = session.stamp, credentials.mark_for(session)
        entry.inode, entry.gives_values = inode, bool(found.values)
        copier.note([entry])

    def _may_share(self, path: Path, session: SharedSession, credentials: Credentials) -> bool:
        try:
            return not holds_credential(path, credentials.redactor_for(session))
        except OSError:
            return False

    def _drop_attachments(self) -> None:
        named = {digest for entry in self.copier.entries.values() for digest in entry.attachments}
        stored = attachments_of(self.copier.home)
        self.copier.drop_attachments(path for path, digest in stored.items() if digest not in named)

    def _write_workspaces(self, credentials: Credentials) -> None:
        """Made afresh, since the home's own file names every workspace and session."""
        shared = [self.sessions[place] for place, entry in self.copier.entries.items() if not entry.refusal]
        grouped = defaultdict(list)
        for session in sorted(shared):
            grouped[session.workspace_id, session.cwd_key].append(session)
        table = {
            workspace.workspace_id: {
                "path": members[0].cwd,
                "title": credentials.redactor_for(members[0], detects=True).replace(workspace.title)[0],
                "sessionIds": [member.session_id for member in members],
            }
            for workspace in Workspace.objects.all()
            if (members := grouped.get((workspace.workspace_id, path_key(workspace.path))))
        }
        archived = sorted(session.session_id for session in shared if session.archived)
        document = {
            "unit": {"name": "workspace", "version": EDITABLE_VERSION},
            "global": {"initialized": True, "workspaceIds": list(table), "archivedSessionIds": archived},
            "tables": {"workspaces": table},
        }
        try:
            self.copier.put_file(self.copier.home.workspace_file, registry_bytes(document))
        except OSError:
            self.copier.home.workspace_file.unlink(missing_ok=True)
            raise


@store
def _in_shares(home: Home, session_ids: Collection[str]) -> Iterator[Copy]:
    """None is erasable: it leaves by itself, with its session or with the secret."""
    names = {escape(session_id): session_id for session_id in session_ids}
    for copier in map(copier_of, Share.objects.filter(home_key=home.key)):
        with suppress(OSError):
            for place, entry in copier.entries.items():
                if entry.name in names and not entry.refusal:
                    yield Copy(names[entry.name], SHARE, str(copier.directory(place)), is_erasable=False)
