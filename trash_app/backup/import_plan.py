"""What an import would add to the home, and where."""

import os
import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.dsh.fold.reader import Scan, scan_sessions
from sessions_app.dsh.home.layout import Home, slug
from sessions_app.dsh.log.moves import Destination
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.figures import size
from sessions_app.lib.masking import mask
from sessions_app.lib.refusals import (
    TooLarge,
    Unsupported,
    cannot_read,
)
from sessions_app.lib.text import join_sentences
from trash_app.trash.disk.result import MoveResult

from .archive import Archive
from .manifest import ATTACHMENTS, File, Member
from .mapping import FolderMap, folder_warning, is_too_new


@dataclass
class Item:
    member: Member
    obstacle: str  # what is already there; empty if the session will be imported
    destination: Destination | None = None  # if it arrives in another folder than it was in
    warnings: list[str] = field(default_factory=list)

    @property
    def cwd(self) -> str:
        return self.destination.cwd if self.destination else self.member.session.cwd

    def directory(self, home: Home) -> Path:
        return home.sessions / (slug(self.cwd) if self.destination else self.member.folder) / self.member.name

    @property
    def title(self) -> str:
        return mask(self.member.session.title[:300]) or gettext("Untitled session")


@dataclass
class ImportPlan:
    items: list[Item]
    attachments: list[File]  # those that the home lacks
    created_at: int
    warnings: list[str]
    result: MoveResult | None = None  # None for a dry run
    caught_up: int = 0  # sessions that an earlier import brought, and this one placed

    @property
    def outcome(self) -> str:
        sentences = [gettext("Sessions imported: %(count)s.") % {"count": len(self.arriving)}]
        if self.caught_up:
            template = gettext("Sessions that got their workspace and archive state back: %(count)s.")
            sentences.append(template % {"count": self.caught_up})
        return join_sentences(sentences)

    @property
    def arriving(self) -> list[Member]:
        return [item.member for item in self.items if not item.obstacle]

    @property
    def mapped(self) -> list[Item]:
        return [item for item in self.items if item.destination]

    @property
    def missing_folders(self) -> list[str]:
        """Those of arriving sessions that are neither here nor mapped."""
        folders = {item.cwd for item in self.items if not item.obstacle and not item.destination}
        return sorted(filter(folder_warning, folders))

    @property
    def size(self) -> int:
        return sum(member.size for member in self.arriving) + sum(file.size for file in self.attachments)

    @property
    def confirmation(self) -> str:
        return Confirm.IMPORT_SESSIONS.of(len(self.arriving))


def plan_import(home: Home, archive: Archive, folder_map: FolderMap) -> ImportPlan:
    scan = scan_sessions(home.sessions) if home.sessions.exists() else Scan([], {})
    for folder, cause in scan.unreadable.items():
        # It may hold one of these sessions, and DSH does not start with two.
        raise cannot_read(folder, cause)
    present = {os.path.normcase(os.path.basename(log.directory)): log.directory for log in scan.logs}
    items = [Item(member, present.get(os.path.normcase(member.name), "")) for member in archive.members if member.files]
    for item in items:
        if not item.obstacle:
            _settle(home, archive, item, folder_map)
    lacking = [file for file in archive.attachments if not os.path.lexists(attachment_path(home, file))]
    plan = ImportPlan(
        items, lacking, archive.manifest.created_at, folder_map.warnings(archive.members) + _summary(items)
    )
    if any(member.logs for member in plan.arriving):
        _check_encoding(archive, scan)
    volume = next(folder for folder in (home.sessions, *home.sessions.parents) if folder.exists())
    if plan.size > (free := shutil.disk_usage(volume).free):
        message = gettext_noop("The import needs %(needed)s, but the disk has only %(free)s free.")
        raise TooLarge(message, needed=size(plan.size), free=size(free))
    return plan


def _settle(home: Home, archive: Archive, item: Item, folder_map: FolderMap) -> None:
    """Work out where a session that the home lacks arrives, and what DSH will make of it."""
    member, warnings = item.member, []
    destination = folder_map.destination(member.session.cwd)
    if is_too_new(member):
        warnings.append(
            gettext("The log is in a newer format, so it keeps its folder, and an older DSH will not list it.")
        )
    elif destination and not archive.can_be_copied(member):
        warnings.append(
            gettext("The log is damaged, so it keeps its folder. Repair it after the import, then move it.")
        )
    else:
        item.destination = destination
    target = item.directory(home) if member.logs else home.projection_file(member.session.session_id)
    if os.path.lexists(target):
        item.obstacle, item.destination = str(target), None
    elif member.logs:
        item.warnings = [*warnings, *filter(None, [folder_warning(item.cwd)])]


def _summary(items: list[Item]) -> list[str]:
    counts = Counter(warning for item in items for warning in item.warnings)
    return [
        ngettext("%(n)s session: %(warning)s", "%(n)s sessions: %(warning)s", count) % {"n": count, "warning": warning}
        for warning, count in counts.items()
    ]


def _check_encoding(archive: Archive, scan: Scan) -> None:
    """DSH does not start with a log of the kind that it is not set to write, which by default is compressed."""
    if archive.compressed in ({log.compressed for log in scan.logs} or {True}):
        return
    if archive.compressed:
        raise Unsupported(gettext_noop("This home’s logs are uncompressed, and DSH would not start with these."))
    raise Unsupported(
        gettext_noop(
            "These logs are uncompressed, and would stop DSH from starting. Use a home in which DSH is set to "
            "compression: none and has saved a session."
        )
    )


def attachment_path(home: Home, file: File) -> Path:
    return home.attachments / file.path.removeprefix(ATTACHMENTS)
