"""Which home a data folder belongs to. Reading must not change a home, so the home itself carries no mark.

The folder remembers where its home was and a few of the names in it, by which the home is known again elsewhere.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import Refusal

from .sqlite_files import PEOPLE_NAME, connect

OWNER_FILE = "home.json"
_LANDMARKS = 20


class Owner(msgspec.Struct):
    """A home as it was last seen."""

    root: str  # with links resolved
    # Landmarks: folders under its sessions root, and under its trash.
    sessions: list[str] = []
    trashed: list[str] = []
    inode: int = 0
    # Where the data folder itself was, to tell a copy of it that was made along with a copy of the home.
    folder: str = ""

    def is_at(self, home: Home) -> bool:
        return real_key(self.root) == real_key(home.root)

    def recognises(self, home: Home) -> bool:
        landmarks = [home.sessions / name for name in self.sessions] + [home.trash / name for name in self.trashed]
        if landmarks:
            return any(map(os.path.isdir, landmarks))
        return bool(self.inode) and self.inode == _inode(home.root)

    def has_left(self) -> bool:
        return not self.recognises(Home.at(Path(self.root)))

    def was_renamed(self) -> bool:
        """Whether it lives on beside its old place, as after `mv ~/.dsh ~/.dsh-old`."""
        return any(self.recognises(Home.at(Path(other.path))) for other in _folders(Path(self.root).parent))


def real_key(path: str | Path) -> str:
    return path_key(os.path.realpath(path))


def owner_of(folder: Path) -> Owner | None:
    try:
        # The standard library's JSON can hold a path that is not Unicode.
        return msgspec.convert(json.loads((folder / OWNER_FILE).read_bytes()), Owner)
    except (OSError, ValueError):
        return None


def released_owner_of(folder: Path) -> Owner | None:
    """Release 0.1 kept no record, but its database names the home's session folders."""
    if not (folder / PEOPLE_NAME).is_file():
        return None
    query = "SELECT directory FROM sessions_app_session WHERE NOT trashed AND directory IS NOT NULL LIMIT ?"
    with suppress(sqlite3.Error, IndexError), connect(folder / PEOPLE_NAME) as database:
        directories = [Path(directory) for (directory,) in database.execute(query, [_LANDMARKS])]
        return Owner(str(directories[0].parents[2]), ["/".join(directory.parts[-2:]) for directory in directories])
    return None


def record_owner(folder: Path, home: Home) -> None:
    """Note the home as it is now. A full or read-only disk only leaves the older record in place."""
    if not home.root.is_dir():
        return
    known = owner_of(folder)
    sessions = (f"{space.name}/{session.name}" for space in _folders(home.sessions) for session in _folders(space))
    trashed = (moment.name for moment in _folders(home.trash))
    owner = Owner(
        root=os.path.realpath(home.root),
        sessions=list(islice(sessions, _LANDMARKS)),
        trashed=list(islice((name for name in trashed if not name.startswith(".")), _LANDMARKS)),
        inode=_inode(home.root),
        folder=os.path.realpath(folder),
    )
    if known and not owner.sessions and not owner.trashed and owner.inode != known.inode:
        # DSH makes an empty home where one was moved away. That one may yet turn up.
        owner.sessions, owner.trashed = known.sessions, known.trashed
    if owner != known:
        with suppress(Refusal):
            replace_file(folder / OWNER_FILE, json.dumps(msgspec.structs.asdict(owner), indent=2).encode())


def _folders(parent: os.PathLike[str]) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(parent) as entries:
        yield from (entry for entry in entries if entry.is_dir())


def _inode(path: Path) -> int:
    try:
        return path.stat().st_ino
    except OSError:
        return 0
