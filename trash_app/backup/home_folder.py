"""A folder in DSH's layout as the source of an import. It may be half copied, or from another system.

Nothing is written there, and no link in it is followed.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.fold.reader import LogFile, read_stretch, scan_sessions
from sessions_app.dsh.home.attachments import references_in, stored_paths
from sessions_app.dsh.home.layout import Home, escape, slug, unescape
from sessions_app.dsh.home.workspaces import Registry, read_registry
from sessions_app.dsh.log.folder_moves import read_moves
from sessions_app.dsh.log.generations import generations
from sessions_app.lib.fences import fenced, list_folder, open_file, read_file
from sessions_app.lib.refusals import FileSystemRefusal, Refusal, cannot_read

from .manifest import (
    ATTACHMENTS,
    FORMAT,
    LOGS,
    RECORDS,
    VERSION,
    File,
    Manifest,
    SavedSession,
    attachment_digest,
)
from .source import BackupSource


class HomeFolder(BackupSource):
    """All the sessions of `home`, or those in `directories`.

    `logless` has the folder, by id, of each subagent that only the cache knows. A session that cannot be taken
    is in `left_out`, and stops no other.
    """

    def __init__(self, home: Home, directories: Collection[str] | None = None, logless: Mapping[str, str] = {}) -> None:
        self.home = home
        self._unreadable: dict[str, Refusal] = {}  # by folder
        self._places: dict[str, Path] = {}  # by the path in the manifest
        self._files: list[File] = []
        self._registry = Registry()
        self._latest = 0  # the time of any event, by the clock that wrote it
        with fenced(home.root):
            with suppress(Refusal):
                self._registry = read_registry(home)
            taken = self._take_sessions(directories)
            lacking = self._take_attachments(taken)
            for session_id, cwd in logless.items():
                if records := self._record_of(session_id):
                    self._files += records
                    taken[session_id] = SavedSession(session_id, cwd=cwd)
        manifest = Manifest(FORMAT, VERSION, self._latest, list(taken.values()), self._files)
        super().__init__(manifest, hashlib.sha256(msgspec.json.encode(manifest)).hexdigest())
        self.left_out |= self._unreadable
        template = gettext("The attachment %(path)s is missing or damaged there, and is not imported.")
        self.warnings += [template % {"path": path} for path in lacking]
        for directory, packed in zip(taken, list(self.sessions), strict=True):
            if obstacle := self.obstacle(packed):
                self.left_out[directory] = obstacle
                self.sessions.remove(packed)
        manifest.sessions = [packed.saved for packed in self.sessions]

    @contextmanager
    def open(self, file: File) -> Iterator[BinaryIO]:
        try:
            with fenced(self.home.root):
                stream = open_file(self._places[file.path])
        except OSError as error:
            raise cannot_read(self._places[file.path], error.strerror) from error
        with stream:
            yield stream

    def altered(self, path: str) -> Refusal:
        message = gettext_noop("%(path)s changed meanwhile, so nothing was done.")
        return FileSystemRefusal(message, path=self._places[path])

    def fork_title(self, title: str) -> str:
        return gettext("From another home: %(title)s") % {"title": title}

    def _take_sessions(self, directories: Collection[str] | None) -> dict[str, SavedSession]:
        """By folder. Of two that have one name, the later written is taken."""
        scan = scan_sessions(self.home.sessions)
        logs = {log.directory: log for log in sorted(scan.logs, key=lambda log: -log.modified_ns)}
        taken, names = {}, set()
        for directory in [*logs, *scan.unreadable] if directories is None else directories:
            if directory not in logs:
                self._unreadable[directory] = cannot_read(directory, scan.unreadable.get(directory, "it holds no log"))
            elif (name := escape(unescape(os.path.basename(directory)))) in names:
                self._unreadable[directory] = Refusal(gettext_noop("Another folder there holds the same session."))
            else:
                try:
                    taken[directory] = self._take_session(logs[directory], name)
                    names.add(name)
                except OSError as error:
                    self._unreadable[directory] = cannot_read(directory, error.strerror)
        return taken

    def _take_session(self, log: LogFile, name: str) -> SavedSession:
        session_id, directory = unescape(name), Path(log.directory)
        stretch = read_stretch(log, None)
        while not stretch.is_last:
            stretch = read_stretch(log, stretch.cursor)
        summary = stretch.summary
        cwd = summary.header.cwd or "" if summary.header else ""
        # The record comes first, so that it is never ahead of a log that is still growing.
        files = self._record_of(session_id)
        for _, generation in generations(list_folder(directory)):
            files.append(self._measured(f"{LOGS}{slug(cwd)}/{name}/{generation}", directory / generation))
        self._files += files
        self._latest = max(self._latest, summary.last_time)
        return SavedSession(
            session_id,
            title=summary.label or summary.title or summary.opening,
            cwd=cwd,
            archived=session_id in self._registry.archived,
            grouped=any(session_id in space.session_ids for space in self._registry.workspaces),
            moves=read_moves(directory),
        )

    def _record_of(self, session_id: str) -> list[File]:
        """None if it is missing or torn. DSH makes it again."""
        with suppress(OSError, ValueError, RecursionError):
            msgspec.json.decode(read_file(record := self.home.projection_file(session_id)), type=msgspec.Raw)
            return [self._measured(RECORDS + record.name, record)]
        return []

    def _take_attachments(self, directories: Collection[str]) -> list[str]:
        """Returns those that are missing or damaged."""
        references, lacking = references_in(directories), []
        for digest in sorted(references.digests):
            whole = []
            for place in stored_paths(self.home, digest):
                path = ATTACHMENTS + place.relative_to(self.home.attachments).as_posix()
                with suppress(OSError):
                    if attachment_digest(path) == (file := self._measured(path, place)).sha256:
                        whole.append(file)
            self._files += whole
            if not whole and digest in references.attached:
                lacking.append(f"sha256:{digest}")
        return lacking

    def _measured(self, path: str, place: Path) -> File:
        self._places[path] = place
        with open_file(place) as file:
            digest, modified = hashlib.file_digest(file, "sha256"), os.fstat(file.fileno()).st_mtime_ns // 10**6  # type: ignore[arg-type]
            return File(path, file.tell(), digest.hexdigest(), max(0, modified))
