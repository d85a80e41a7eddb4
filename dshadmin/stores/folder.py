"""The private folder that holds one home's databases and secret key."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from sessions_app.dsh.home.layout import Home, expand
from sessions_app.dsh.home.paths import is_within
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import FileSystemRefusal, ProtectedPath, gettext_noop

from .homes import Owner, owner_of, real_key, record_owner, released_owner_of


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
        if (owner := owner_of(folder)) and owner.is_at(home) and owner.recognises(home):
            return folder
    with _setting_up(base):
        candidates = dict.fromkeys([*first_choices, *sorted(parent.glob("*/"))])
        folder = _owned_folder(home, list(candidates)) or _free_folder(home, first_choices)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        record_owner(folder, home)
    return folder


def _refuse_inside_sessions(home: Home, **folders: Path) -> None:
    for variable, path in folders.items():
        if is_within(os.path.realpath(path), os.path.realpath(home.sessions)):
            message = gettext_noop("%(variable)s is inside the sessions folder, where it would stop DSH from starting.")
            raise ProtectedPath(message, variable=variable)


def _owned_folder(home: Home, candidates: list[Path]) -> Path | None:
    owners = {folder: owner for folder in candidates if (owner := owner_of(folder) or released_owner_of(folder))}

    def stayed(folder: Path, owner: Owner) -> bool:
        return owner.is_at(home) and owner.recognises(home)

    def moved_here(folder: Path, owner: Owner) -> bool:
        folder_is_a_copy = bool(owner.folder) and real_key(owner.folder) != real_key(folder)
        return owner.recognises(home) and (owner.has_left() or folder_is_a_copy)

    def was_emptied(folder: Path, owner: Owner) -> bool:
        return owner.is_at(home) and not owner.was_renamed()

    for claim in (stayed, moved_here, was_emptied):
        for folder, owner in owners.items():
            if claim(folder, owner):
                return folder
    return None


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
    key_file = folder / "secret-key"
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
