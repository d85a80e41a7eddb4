"""Attachments are shared by content, and DSH counts no references. Without an image, every turn of a session fails."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from django.utils.translation import gettext, gettext_noop

from sessions_app.dsh.home.attachments import references_anywhere, references_in, stored_digest, stored_paths
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_within
from sessions_app.dsh.home.profiles import other_sessions
from sessions_app.lib.refusals import NotDeletable, Refusal, Unreadable
from sessions_app.models import Session
from sessions_app.screen import is_private
from sessions_app.sight import seeing_all
from trash_app.models import TrashEntry

from .disk.entries import LEFTOVERS_TRASH, DiskEntry

STORES = ("objects", "file-objects", "files")

Entries = Sequence[TrashEntry] | Sequence[DiskEntry]


@dataclass(frozen=True)
class StoredAttachment:
    digest: str
    name: str  # an upload's; an image has none but its digest
    paths: list[str]  # what moves: its object, and the folder of an upload's names
    size: int
    modified: float


class Naming:
    """What the logs of every profile and the trash name, or will once the `purged` entries are gone."""

    @seeing_all()
    def __init__(self, home: Home, purged: Entries = ()) -> None:
        gone = {destination for entry in purged for destination in entry.destinations}
        elsewhere = other_sessions(home)
        found = references_anywhere(home, elsewhere.roots, leave_out=gone)
        # The reader also knows of logs whose bytes are whole but are not text as DSH writes it.
        damaged = Session.with_trashed.filter(problems__isnull=False, log_size__gt=0)
        staying = [path for folder, path in damaged.values_list("directory", "log_path") if folder not in gone]
        unreadable = [*found.unreadable, *filter(os.path.lexists, staying)]
        self.digests, self.children = found.digests, found.children
        self._unreadable, self._doubt_elsewhere = unreadable, elsewhere.doubt

    @cached_property
    def doubt(self) -> Refusal | None:
        """Why any attachment may still be needed, as far as the asker may know."""
        return _unreadable_log(self._unreadable[0]) if self._unreadable else self._doubt_elsewhere


def _unreadable_log(path: str) -> Unreadable:
    """Only a stray log, or one of another profile, has no title to go by."""
    session = Session.with_trashed.filter(directory__in=[path, os.path.dirname(path)]).first()
    if not session and is_private(path):
        return Unreadable(gettext_noop("A log cannot be read in full, and may name any attachment. Ask an admin."))
    if not session:
        message = gettext_noop(
            "%(path)s cannot be read in full, and may name any attachment. Repair that log, or trash and purge it."
        )
        return Unreadable(message, path=path)
    if session.trashed:
        message = gettext_noop(
            "The log of %(name)s, in the trash, cannot be read in full, and may name any attachment. "
            "Purge it, or restore and repair it."
        )
    else:
        message = gettext_noop(
            "The log of %(name)s cannot be read in full, and may name any attachment. Repair it, or trash and purge it."
        )
    return Unreadable(message, name=gettext("“%(title)s” (%(id)s)") % {"title": session, "id": session.session_id})


def stored_digests(home: Home) -> set[str]:
    return {stored_digest(str(path)) for store in STORES for path in home.attachments.glob(f"{store}/*/*")} - {""}


def stored_attachments(home: Home, digests: Collection[str]) -> list[StoredAttachment]:
    """Those of them that the home holds."""
    found = []
    for digest in sorted(digests):
        with suppress(OSError):
            if files := stored_paths(home, digest):
                found.append(_attachment(digest, files))
    return found


def _attachment(digest: str, files: list[Path]) -> StoredAttachment:
    named = [file for file in files if file.parent.name == digest]
    paths = list(dict.fromkeys(file.parent if file in named else file for file in files))
    # An upload's names are hard links to its object, and take no space of their own.
    sizes = {(status := file.stat()).st_ino or file: status.st_size for file in files}
    # The folder is newer than the object if the same bytes came again under another name.
    modified = max(os.stat(path).st_mtime for path in [*files, *(paths if len(named) > 1 else [])])
    return StoredAttachment(
        digest, named[0].name if named else digest, list(map(str, paths)), sum(sizes.values()), modified
    )


def attachments_named_by(home: Home, entries: Entries) -> list[StoredAttachment]:
    directories = [folder for entry in entries if entry.kind == "session" for folder in entry.destinations]
    return stored_attachments(home, references_in(filter(os.path.isdir, directories)).digests)


def unreferenced(home: Home, attachments: list[StoredAttachment], purged: Entries = ()) -> list[StoredAttachment]:
    """None while any log is unreadable."""
    if not attachments or (naming := Naming(home, purged)).doubt:
        return []
    return [attachment for attachment in attachments if attachment.digest not in naming.digests]


def still_needed(home: Home, purged: Entries) -> dict[str, Refusal]:
    """Why attachments among these entries must stay in the trash, by entry id."""
    # One that was attached again has been stored again, so the copy in the trash is spare.
    swept = [entry for entry in purged if entry.action == LEFTOVERS_TRASH]
    missed = [entry for entry in swept if stored_digest(entry.source) and not os.path.exists(entry.source)]
    naming, refusals = cache(lambda: Naming(home, purged)), dict[str, Refusal]()
    for entry in missed:
        # DSH makes an empty home where one was moved away, and its logs say nothing of what that one needs.
        if not is_within(entry.source, str(home.attachments)) or not home.attachments.is_dir():
            message = gettext_noop("%(path)s is an attachment of another home. Restore or delete it from there.")
            refusals[entry.id] = NotDeletable(message, path=entry.source)
        elif stored_digest(entry.source) in naming().digests:
            message = gettext_noop("A log now names the attachment %(path)s, and needs it. Restore it instead.")
            refusals[entry.id] = NotDeletable(message, path=entry.source)
        elif doubt := naming().doubt:
            refusals[entry.id] = doubt
    return refusals
