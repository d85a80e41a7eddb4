"""The private folder that holds one home's databases and secret key, and which home it belongs to.

Reading must not change a home, so the home itself carries no mark. The folder remembers where its home was and a few
of the names in it, by which the home is known again elsewhere.
"""

import hashlib
import json
import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path

import msgspec
from filelock import FileLock
from platformdirs import user_data_path

from sessions_app.dsh.home.layout import Home, expand
from sessions_app.dsh.home.paths import is_within, path_key
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import FileSystemRefusal, ProtectedPath, Refusal, gettext_noop

from .sqlite_files import MIRROR_NAME, PEOPLE_NAME, connect, duplicate, reset

OWNER_FILE = "home.json"
_KEY_FILE = "secret-key"
_LANDMARKS = 20


class Owner(msgspec.Struct):
    """A home as it was last seen."""

    root: str  # with links resolved
    # Landmarks: folders under its sessions root, and under its trash.
    sessions: list[str] = []
    trashed: list[str] = []
    inode: int = 0
    device: int = 0
    # How many times the folder has been copied for a home that may have moved. The highest is the one in use.
    succession: int = 0
    # Where the data folder itself was, to tell a copy of it that was made along with a copy of the home.
    folder: str = ""

    def is_at(self, home: Home) -> bool:
        return real_key(self.root) == real_key(home.root)

    def recognises(self, home: Home) -> bool:
        landmarks = [home.sessions / name for name in self.sessions] + [home.trash / name for name in self.trashed]
        if landmarks:
            return any(map(os.path.isdir, landmarks))
        return bool(self.inode) and self.inode == _identity(home.root)[0]

    def is_same_directory(self, home: Home) -> bool:
        """Renamed, as against copied. Earlier releases noted no device."""
        inode, device = _identity(home.root)
        return self.inode == inode and self.device in (0, device)

    def has_left(self) -> bool:
        return not self.recognises(Home.at(Path(self.root)))

    def was_renamed(self) -> bool:
        """Whether it lives on beside its old place, as after `mv ~/.dsh ~/.dsh-old`."""
        return any(self.recognises(Home.at(Path(other.path))) for other in _folders(Path(self.root).parent))


def fingerprint(path: Path) -> str:
    return hashlib.sha256(os.fsencode(real_key(path))).hexdigest()[:12]


def locate(home: Home) -> Path:
    """The home's folder, made if it has none. A chosen folder is its first home's, and holds those of later ones."""
    setting = os.environ.get("DSHADMIN_DATA_DIR", "").strip()
    chosen = expand(setting) if setting else None
    base = chosen or user_data_path("dshadmin", appauthor=False)
    _refuse_inside_sessions(home, DSHADMIN_TRASH_DIR=home.trash, DSHADMIN_DATA_DIR=base)
    parent = chosen / "homes" if chosen else base
    usual = parent / fingerprint(home.root)
    first_choices = [chosen, usual] if chosen else [usual]
    for folder in first_choices:
        owner = owner_of(folder)
        if owner and owner.is_at(home) and owner.recognises(home) and owner.is_same_directory(home):
            return folder
    with _setting_up(base):
        candidates = dict.fromkeys([*first_choices, *sorted(parent.glob("*/"))])
        owners = {folder: owner for folder in candidates if (owner := owner_of(folder) or released_owner_of(folder))}
        known = _known_folder(home, owners)
        folder = (
            known if known and _is_surely_its_own(home, known, owners[known]) else _free_folder(home, first_choices)
        )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if known and known != folder:
            _hand_down(known, folder)
        record_owner(folder, home, owners[known].succession + (known != folder) if known else 0)
    return folder


def _refuse_inside_sessions(home: Home, **folders: Path) -> None:
    for variable, path in folders.items():
        if is_within(os.path.realpath(path), os.path.realpath(home.sessions)):
            message = gettext_noop("%(variable)s is inside the sessions folder, where it would stop DSH from starting.")
            raise ProtectedPath(message, variable=variable)


def _known_folder(home: Home, owners: dict[Path, Owner]) -> Path | None:
    """The folder of this home, or of one that is out of sight and that this may be."""

    def stayed(folder: Path, owner: Owner) -> bool:
        # A disk may get another device number each time that it is plugged in.
        return owner.is_at(home) and owner.recognises(home) and owner.inode == _identity(home.root)[0]

    def was_renamed(folder: Path, owner: Owner) -> bool:
        return owner.recognises(home) and owner.has_left() and owner.is_same_directory(home)

    def was_carried_here(folder: Path, owner: Owner) -> bool:
        return owner.recognises(home) and (owner.is_at(home) or owner.has_left() or _is_a_copy(folder, owner))

    def was_emptied(folder: Path, owner: Owner) -> bool:
        return owner.is_at(home) and not owner.was_renamed()

    latest_first = sorted(owners, key=lambda folder: (-owners[folder].succession, not owners[folder].is_at(home)))
    for claim in (stayed, was_renamed, was_carried_here, was_emptied):
        for folder in latest_first:
            if claim(folder, owners[folder]):
                return folder
    return None


def _is_a_copy(folder: Path, owner: Owner) -> bool:
    return bool(owner.folder) and real_key(owner.folder) != real_key(folder)


def _is_surely_its_own(home: Home, folder: Path, owner: Owner) -> bool:
    """A move to another disk looks just like a copy whose original is unplugged, and will be back."""
    is_of_release_0_1 = not owner.folder
    return is_of_release_0_1 or owner.is_at(home) or owner.is_same_directory(home) or _is_a_copy(folder, owner)


def _hand_down(former: Path, folder: Path) -> None:
    """Both homes get what people added. The former's keep moves and its mirror goes: no purge would reach them."""
    if (former / PEOPLE_NAME).exists():
        duplicate(former / PEOPLE_NAME, folder / PEOPLE_NAME)
    for file in [*former.glob(_KEY_FILE), *former.glob("damaged-*.sqlite3")]:
        shutil.copy(file, folder)
    for model in former.glob("meaning"):
        shutil.copytree(model, folder / model.name, dirs_exist_ok=True)
    for keep in former.glob("keep"):
        if not (folder / keep.name).exists():
            shutil.move(keep, folder / keep.name)
    if (former / MIRROR_NAME).exists():
        reset(former / MIRROR_NAME, [])


def _free_folder(home: Home, first_choices: list[Path]) -> Path:
    def is_free(folder: Path) -> bool:
        if owner_of(folder):
            return False
        # Release 0.1 let any home use the folder, so it is only kept from this one for another that is still there.
        earlier = released_owner_of(folder)
        return not earlier or earlier.recognises(home) or (earlier.has_left() and not earlier.was_renamed())

    numbered = (Path(f"{first_choices[-1]}-{number}") for number in count(2))
    return next(filter(is_free, first_choices), None) or next(filter(is_free, numbered))


def secret_key(folder: Path) -> str:
    key_file = folder / _KEY_FILE
    with suppress(OSError):
        if key := key_file.read_text("ascii").strip():
            return key
    with _setting_up(folder):
        if not key_file.exists() or not key_file.stat().st_size:
            replace_file(key_file, secrets.token_urlsafe(48).encode())
        return key_file.read_text("ascii").strip()


@contextmanager
def _setting_up(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "setup.lock"):
            yield
    except OSError as error:
        message = gettext_noop("The data folder %(path)s cannot be used: %(cause)s. Set DSHADMIN_DATA_DIR to another.")
        raise FileSystemRefusal(message, path=folder, cause=error.strerror) from None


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


def record_owner(folder: Path, home: Home, succession: int) -> None:
    """Note the home as it is now. A full or read-only disk only leaves the older record in place."""
    if not home.root.is_dir():
        return
    known = owner_of(folder)
    sessions = (f"{space.name}/{session.name}" for space in _folders(home.sessions) for session in _folders(space))
    trashed = (moment.name for moment in _folders(home.trash))
    inode, device = _identity(home.root)
    owner = Owner(
        root=os.path.realpath(home.root),
        sessions=list(islice(sessions, _LANDMARKS)),
        trashed=list(islice((name for name in trashed if not name.startswith(".")), _LANDMARKS)),
        inode=inode,
        device=device,
        succession=succession,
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


def _identity(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_ino, status.st_dev
