"""Make a backup. Nothing in the DSH home changes."""

import hashlib
import os
import stat
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import msgspec
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.tags import stored_tags
from sessions_app.dsh.home.attachments import references_in, stored_paths
from sessions_app.dsh.home.layout import Home, escape, slug
from sessions_app.dsh.log.folder_moves import read_moves
from sessions_app.dsh.log.generations import LOG_NAME
from sessions_app.export.files import Export
from sessions_app.export.targets import require_harmless
from sessions_app.homes import home_with
from sessions_app.lib.atomic import drafting
from sessions_app.lib.refusals import ProtectedPath, Refusal
from sessions_app.lib.times import to_millis
from sessions_app.models import Note, Session
from sessions_app.sight import sees_all
from trash_app.journal.moves import occupied
from trash_app.journal.rename import rename_new
from trash_app.trash.change import changing

from .additions import exclusions_over, masks_by_session
from .archive import Archive
from .manifest import (
    ATTACHMENTS,
    FORMAT,
    LOGS,
    MANIFEST_NAME,
    RECORDS,
    VERSION,
    File,
    Manifest,
    SavedNote,
    SavedSession,
    attachment_digest,
    check_limits,
)
from .source import CHUNK_BYTES

_ONLY_AN_ADMIN = gettext_noop("Only an admin can back up the fork %(id)s, so it is left out.")


@dataclass
class Written:
    sessions: int = 0
    missing_attachments: list[str] = field(default_factory=list)
    withheld_forks: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        template = gettext("The attachment %(path)s is missing or damaged, and is not in the backup.")
        withheld = gettext(_ONLY_AN_ADMIN)
        return [
            *(template % {"path": path} for path in self.missing_attachments),
            *(withheld % {"id": session_id} for session_id in self.withheld_forks),
        ]


def default_name() -> str:
    return f"dsh-backup-{timezone.localtime():%Y-%m-%d-%H%M%S}.zip"


def backup_for_download(actor: Actor, sessions: list[Session]) -> tuple[Export, Written]:
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile(dir=settings.DATA_DIR))
        written = write_backup(actor, sessions, file)
        on_failure.pop_all()
    file.seek(0)
    return Export(file, default_name(), "application/zip"), written


def backup_to_path(actor: Actor, sessions: list[Session], target: Path) -> Written:
    """The file appears whole or not at all, readable by its owner alone, and replaces nothing."""
    require_harmless(target)
    if os.path.lexists(target):
        raise occupied(str(target))
    if not target.parent.is_dir():
        raise Refusal(gettext_noop("There is no folder at %(path)s."), path=target.parent)
    with drafting(target, rename_new, prefix=".dsh-backup-") as file:
        return write_backup(actor, sessions, file)


def write_backup(actor: Actor, chosen: list[Session], file: IO[bytes]) -> Written:
    require(actor, Role.OPERATOR)
    written, sessions = Written(), list[Session]()
    files: dict[str, File] = {}
    with zipfile.ZipFile(file, "w") as archive:
        for home in map(home_with, sorted({session.home_key for session in chosen})):
            # It changes nothing, but no session may go to the trash halfway through.
            with changing(actor, Role.OPERATOR, home):
                own = _without_withheld(_whole_trees([each for each in chosen if each.home_key == home.key]), written)
                _require_one_folder_each(sessions := sessions + own)
                sources = {path: source for session in own for path, source in _own_files(home, session)}
                sources |= {path: each for path, each in _attachments(home, own, written).items() if path not in files}
                sizes = [each.size for each in files.values()] + [source.stat().st_size for source in sources.values()]
                check_limits(len(sizes), sum(sizes))
                files |= {path: _store(archive, path, source) for path, source in sources.items()}
        if written.withheld_forks and not sessions:
            raise Refusal(_ONLY_AN_ADMIN, id=written.withheld_forks[0])
        if not sessions:
            raise Refusal(gettext_noop("No session matches, so there is nothing to back up."))
        written.sessions = len(sessions)
        manifest = Manifest(FORMAT, VERSION, to_millis(timezone.now()), _saved(sessions), list(files.values()))
        archive.writestr(_entry(MANIFEST_NAME), msgspec.json.format(msgspec.json.encode(manifest)))
    # A backup that the import would refuse is worse than none.
    Archive(file)
    return written


def _without_withheld(sessions: list[Session], written: Written) -> list[Session]:
    """A fork's log holds what it inherited."""
    if sees_all():
        return sessions
    written.withheld_forks += [session.session_id for session in sessions if session.private_until]
    return [session for session in sessions if not session.private_until]


def _whole_trees(chosen: list[Session]) -> list[Session]:
    """As they are now, each parent before its subagents."""
    fresh = Session.objects.in_bulk([session.pk for session in chosen])
    for session in chosen:
        if session.pk not in fresh:
            raise Refusal(gettext_noop("There is no session with the id %(id)s."), id=session.session_id)
    largest_first = sorted(fresh.values(), key=lambda session: -session.child_count)
    return list({member.pk: member for session in largest_first for member in session.tree()}.values())


def _require_one_folder_each(sessions: list[Session]) -> None:
    """A backup has one place for each id."""
    firsts: dict[str, Session] = {}
    for session in sessions:
        if (first := firsts.setdefault(session.session_id, session)).home_key != session.home_key:
            message = gettext_noop("The session %(id)s is in two of these homes. Back up one home at a time.")
            raise Refusal(message, id=session.session_id)
        if first.directory != session.directory:
            message = gettext_noop(
                "%(first)s and %(second)s hold the same session, and DSH does not start with two. "
                "Move the copy to the trash, and back up again."
            )
            raise ProtectedPath(message, first=first.directory, second=session.directory)


def _own_files(home: Home, session: Session) -> Iterator[tuple[str, Path]]:
    # The record is copied first, so that it is never ahead of a log that is still growing.
    if os.path.isfile(record := home.projection_file(session.session_id)):
        yield RECORDS + record.name, record
    if session.directory:
        directory = Path(session.directory)
        folder = slug(session.cwd) if session.cwd else directory.parent.name
        for name in sorted(filter(LOG_NAME.fullmatch, os.listdir(directory))):
            yield f"{LOGS}{folder}/{escape(session.session_id)}/{name}", directory / name


def _attachments(home: Home, sessions: list[Session], written: Written) -> dict[str, Path]:
    """Those of a fork's inherited history too, since its log is complete without its parent's."""
    references = references_in(session.directory for session in sessions if session.directory)
    sources = {}
    for digest in sorted(references.digests):
        stored = stored_paths(home, digest)
        if not stored and digest in references.attached:
            written.missing_attachments.append(f"sha256:{digest}")
        for source in stored:
            path = ATTACHMENTS + source.relative_to(home.attachments).as_posix()
            if _digest(source) == attachment_digest(path):
                sources[path] = source
            else:
                written.missing_attachments.append(str(source))
    return sources


def _digest(path: Path) -> str:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _entry(path: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(path, timezone.localtime().timetuple()[:6])
    entry.external_attr = (stat.S_IFREG | 0o600) << 16
    return entry


def _store(archive: zipfile.ZipFile, path: str, source: Path) -> File:
    digest, entry = hashlib.sha256(), _entry(path)
    with open(source, "rb") as original:
        status = os.fstat(original.fileno())
        entry.file_size = status.st_size  # tells zipfile whether it needs 64-bit sizes
        with archive.open(entry, "w") as stream:
            while chunk := original.read(CHUNK_BYTES):
                digest.update(chunk)
                stream.write(chunk)
    return File(path, entry.file_size, digest.hexdigest(), max(0, status.st_mtime_ns // 10**6))


def _saved(sessions: list[Session]) -> list[SavedSession]:
    tags, masks = stored_tags(), masks_by_session()
    notes = {n.session_id: SavedNote(n.text, n.author, to_millis(n.updated_at)) for n in Note.objects.all()}
    exclusions = exclusions_over(session.session_id for session in sessions)
    return [
        SavedSession(
            session.session_id,
            title=session.label or session.title,
            cwd=session.cwd,
            tags=tags.get(session.session_id, []),
            note=notes.get(session.session_id),
            favourite=session.pinned,
            archived=session.archived,
            grouped=session.is_primary and bool(session.workspace_id),
            moves=read_moves(session.directory),
            masks=masks.get(session.session_id, []),
            exclusions=exclusions.get(session.session_id, []),
        )
        for session in sessions
    ]
