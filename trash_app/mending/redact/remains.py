"""Where a secret stays after a redaction."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.utils.translation import gettext

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import LOCK_NAME
from sessions_app.dsh.log.frames import is_compressed
from sessions_app.dsh.log.generations import LOG_NAME
from sessions_app.dsh.secrets.logs import file_holds, search_log
from sessions_app.dsh.secrets.redactor import Redactor
from trash_app.models import TrashEntry

from .target import Target

Kind = Literal["session", "unread", "trash", "upload", "file"]


@dataclass(frozen=True)
class Remnant:
    kind: Kind
    name: str  # a title or a path
    id: str = ""  # of the session or the trash entry
    is_purgeable: bool = False  # it is in the trash, and belongs to a session that was chosen

    @property
    def sentence(self) -> str:
        sentences = {
            "session": gettext("A session that you did not choose holds it too: %(name)s"),
            "unread": gettext("Part of this log cannot be read, so it was not searched: %(name)s"),
            "trash": gettext("The trash holds it: %(name)s"),
            "upload": gettext("An uploaded file holds it: %(name)s"),
            "file": gettext("This file holds it: %(name)s"),
        }
        return sentences[self.kind] % {"name": self.name}


def find_remnants(home: Home, target: Target) -> Iterator[Remnant]:
    """In the trash, and in files that are not ours to change."""
    redactor = target.redactor

    def remnant(kind: Kind, name: object, entry_id: str = "", is_purgeable: bool = False) -> Remnant:
        return Remnant(kind, redactor.replace(str(name), cut_short=True)[0], entry_id, is_purgeable)

    for entry in TrashEntry.objects.defer("tree").order_by("-trashed_at"):
        if any(_holding(map(Path, entry.destinations), target.redactor_for(entry.session_id))):
            kind = gettext("Earlier version") if entry.is_replaced else entry.kind_label
            is_chosen = any(map(target.covers, [entry.session_id, *entry.members]))
            yield remnant("trash", f"{entry} ({kind})", entry.pk, is_chosen)
    yield from (remnant("upload", path) for path in _holding([home.attachments / "files"], redactor))
    # Copies that were set aside after damage. The databases in use are named otherwise.
    copies = sorted(settings.DATA_DIR.glob("*-*.sqlite3*"))
    others = [home.workspace_file, home.monitor_file, home.audit_file, home.root / "logs", *copies]
    others.append(home.archaeologist_folder)
    # Such as the copy that someone made of a log before mending it by hand.
    others += sorted(path for path in home.sessions.glob("*/*/*") if not _is_dshs_own(path))
    yield from (remnant("file", path) for path in _holding(others, redactor))


def _is_dshs_own(path: Path) -> bool:
    return path.name == LOCK_NAME or bool(LOG_NAME.fullmatch(path.name))


def _holding(paths: Iterable[Path], redactor: Redactor) -> Iterator[Path]:
    for top in paths:
        for path in sorted(top.rglob("*")) if top.is_dir() and not top.is_symlink() else [top]:
            with suppress(OSError):
                if path.is_file() and not path.is_symlink() and _holds(path, redactor):
                    yield path


def _holds(path: Path, redactor: Redactor) -> bool:
    """A log may bear a longer name: a copy of one, or one that was trashed by itself."""
    is_log = LOG_NAME.match(path.name) or is_compressed(path)
    return bool(search_log(path, redactor).places) if is_log else file_holds(path, redactor)
