"""Where the keeps are, what their ledgers say, and how they are set."""

import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from django.conf import settings

from sessions_app.catalog.copies import Copy, store
from sessions_app.dsh.home.layout import Home, escape, unescape
from sessions_app.lib.atomic import replace_file
from sessions_app.models.session import KEEP_FOLDER
from trash_app.copier import Copier, Entry
from trash_app.trash.copies import KEPT, LOST

Cause = Literal["gone", "damaged"]
Stored = TypeVar("Stored", bound=msgspec.Struct)


class KeptSession(Entry):
    """A copy that follows a session's folder, or one that is lost and no longer changes. Times are in milliseconds."""

    elsewhere: str = ""  # the folder that it follows, if a lost copy has that place
    since: int = 0
    edition: int = 0  # changes whenever its files do anything but grow
    inode: int = 0  # of the log that it follows
    cause: Cause | None = None
    noticed_at: int = 0

    @property
    def source(self) -> str:
        return self.elsewhere or self.place

    @property
    def session_id(self) -> str:
        return unescape(self.name)

    def but(self, **changes: Any) -> "KeptSession":
        return msgspec.structs.replace(self, **changes)

    def rewritten(self, **changes: Any) -> "KeptSession":
        return self.but(edition=max(self.edition + 1, time.time_ns()), **changes)


Keep = Copier[KeptSession]


class KeepSettings(msgspec.Struct):
    is_on: bool = True
    further: list[str] = []
    # Each further keep holds this too, so that no other machine's is taken for ours.
    token: str = ""


class KeepState(msgspec.Struct):
    """What one run on a home leaves for the next."""

    began: int = 0
    # How far the audit file has been read.
    audit_stamp: str = ""
    audit_lines: int = 0
    audit_checksum: int = 0
    # Of the home's root and of its sessions folder, when they were last in reach.
    inode: int = 0
    device: int = 0
    # Attachments that the home has lost, each with the copies that name it.
    needed: dict[str, list[str]] = {}
    # Copies that something else has deleted or emptied, until every further keep has been asked for them.
    ruined: list[str] = []


def now() -> int:
    return time.time_ns() // 10**6


def keeps_folder() -> Path:
    return Path(settings.DATA_DIR, KEEP_FOLDER)


def own_keep(home: Home) -> Keep:
    return Copier(keeps_folder() / str(home.key), KeptSession)


def further_keep(folder: str | Path, home: Home) -> Keep:
    return Copier(Path(folder) if home.key == Home.FIRST else Path(folder, "homes", escape(home.name)), KeptSession)


def load(path: Path, kind: type[Stored]) -> Stored:
    """Raises OSError if it is there and cannot be read."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return kind()


def read_settings() -> KeepSettings:
    return load(keeps_folder() / "settings.json", KeepSettings)


def write_settings(chosen: KeepSettings) -> None:
    replace_file(keeps_folder() / "settings.json", msgspec.json.encode(chosen))


def state_file(keep: Keep) -> Path:
    return keep.own / "state.json"


@store
def _in_the_keep(home: Home, session_ids: Collection[str]) -> Iterator[Copy]:
    """Further keeps are equal to this one, or are made so when they are next in reach."""
    keep, names = own_keep(home), set(map(escape, session_ids))
    for entry in keep.entries.values():
        if entry.name in names:
            place = LOST if entry.cause else KEPT
            yield Copy(entry.session_id, place, str(keep.directory(entry.place)), is_erasable=True, since=entry.since)
