"""Turn the keep on and off, add and remove further ones, and say how they stand."""

import os
import secrets
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext, gettext_noop
from typing_extensions import TypedDict

from sessions_app.access import Actor, Role, require
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home, overlapped_folder
from sessions_app.dsh.home.paths import path_key
from sessions_app.homes import all_homes, first_home, real_folders
from sessions_app.lib.atomic import replace_file, writing_to
from sessions_app.lib.refusals import NotDeletable, NotFound, PathOccupied, ProtectedPath, Refusal
from sessions_app.models import Share
from trash_app.copier import OWN_FOLDER
from trash_app.journal.files import remove, size_of
from trash_app.trash.mirror import sync_with_trash

from .further import take_over, token_file
from .store import KeepSettings, further_keep, own_keep, read_settings, write_settings
from .upkeep import troubles_of

# What systems and sync programs put into a folder that is empty to its owner.
_CLUTTER = {"lost+found", "desktop.ini", "Thumbs.db", "System Volume Information", "$RECYCLE.BIN"}


class FurtherKeep(TypedDict):
    path: str
    reachable: bool


class KeepStatus(TypedDict):
    enabled: bool
    path: str
    sessions: int
    lost: int
    bytes: int
    further: list[FurtherKeep]
    warnings: list[str]


def kept_homes() -> list[Home]:
    return [home for home in all_homes() if not home.read_only]


def keep_status(actor: Actor) -> KeepStatus:
    require(actor, Role.ADMIN)
    chosen, homes = read_settings(), kept_homes()
    keeps = list(map(own_keep, homes))
    entries = [(keep.root, entry) for keep in keeps for entry in keep.entries.values()]
    return {
        "enabled": chosen.is_on,
        "path": str(keeps[0].root),
        "sessions": len({(root, entry.name) for root, entry in entries}),
        "lost": len({(root, entry.name) for root, entry in entries if entry.cause}),
        "bytes": sum(size_of(str(keep.root)) for keep in keeps if keep.root.is_dir()),
        "further": [{"path": path, "reachable": os.path.exists(token_file(path))} for path in chosen.further],
        "warnings": warnings_of_keeps(),
    }


def warnings_of_keeps() -> list[str]:
    return list(dict.fromkeys(each.sentence(gettext) for home in kept_homes() for each in troubles_of(home)))


def update_all() -> None:
    for home in kept_homes():
        sync_with_trash(home)


def turn_on(actor: Actor) -> None:
    require(actor, Role.ADMIN)
    if not read_settings().is_on:
        write_settings(KeepSettings(is_on=True))
        _audit(actor, "keep-started")
    update_all()


def turn_off(actor: Actor) -> None:
    """Its copies are erased, since no purge would reach them any more."""
    require(actor, Role.ADMIN)
    if not (chosen := read_settings()).is_on and not any(own_keep(home).root.exists() for home in kept_homes()):
        return
    for folder in chosen.further:
        message = gettext_noop("First remove the further keep in %(path)s, with: dshadmin keep remove")
        raise Refusal(message, path=folder)
    update_all()
    for home in kept_homes():
        require_nothing_lost(home)
    write_settings(KeepSettings(is_on=False))
    for home in kept_homes():
        erase_keep(home)
    _audit(actor, "keep-stopped")


def require_nothing_lost(home: Home) -> None:
    if count := sum(bool(entry.cause) for entry in own_keep(home).entries.values()):
        message = gettext_noop("The keep has the last copy of lost sessions: %(count)s. Recover or forget them first.")
        raise NotDeletable(message, count=count)


def erase_keep(home: Home) -> None:
    keep = own_keep(home)
    with writing_to(keep.root):
        if keep.root.is_dir():
            # A run that is under way finishes first.
            with keep.working():
                keep.drop(list(keep.entries))
            remove(str(keep.root))


def add_keep(actor: Actor, folder: Path) -> None:
    require(actor, Role.ADMIN)
    if not (chosen := read_settings()).is_on:
        raise Refusal(gettext_noop("The keep is off. Turn it on first, with: dshadmin keep on"))
    others = [path for path in chosen.further if not _is_same(path, folder)]
    _require_free(folder, others)
    update_all()
    chosen.token, chosen.further = chosen.token or secrets.token_hex(16), [*others, str(folder)]
    with writing_to(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        for home in kept_homes():
            take_over(own_keep(home), further_keep(folder, home))
    replace_file(token_file(folder), chosen.token.encode())
    write_settings(chosen)
    _audit(actor, "keep-added", path=str(folder))
    update_all()


def _require_free(folder: Path, others: list[str]) -> None:
    # A share is carried to the team whole, and a keep is neither masked nor chosen.
    shares = Share.objects.values_list("path", flat=True)
    taken = [*real_folders(all_homes()), *map(os.path.realpath, [str(settings.DATA_DIR), *others, *shares])]
    if overlapped := overlapped_folder(os.path.realpath(folder), taken):
        message = gettext_noop("%(path)s overlaps %(other)s. A further keep needs a folder of its own.")
        raise ProtectedPath(message, path=folder, other=overlapped)
    if not folder.parent.is_dir() or (os.path.lexists(folder) and not folder.is_dir()):
        path = folder if folder.parent.is_dir() else folder.parent
        raise NotFound(gettext_noop("There is no folder at %(path)s."), path=path)
    with writing_to(folder):
        names = set(os.listdir(folder)) - _CLUTTER if folder.is_dir() else set()
    is_in_use = OWN_FOLDER in names or any(not name.startswith(".") for name in names)
    if is_in_use and not token_file(folder).exists():
        message = gettext_noop("%(path)s is neither empty nor a keep. A further keep needs a folder of its own.")
        raise PathOccupied(message, path=folder)


def remove_keep(actor: Actor, folder: Path) -> None:
    """Its files stay, and `recover --from` can still read them."""
    require(actor, Role.ADMIN)
    chosen = read_settings()
    others = [path for path in chosen.further if not _is_same(path, folder)]
    if others == chosen.further:
        raise NotFound(gettext_noop("There is no further keep in %(path)s."), path=folder)
    chosen.further = others
    write_settings(chosen)
    _audit(actor, "keep-removed", path=str(folder))
    update_all()


def _is_same(one: str | Path, other: str | Path) -> bool:
    return path_key(os.path.realpath(one)) == path_key(os.path.realpath(other))


def _audit(actor: Actor, action: str, **fields: object) -> None:
    # A line would make a home where there is none, as on a disk that is unplugged.
    if (home := first_home()).root.is_dir():
        append_audit(home, action, actor.name, **fields)
