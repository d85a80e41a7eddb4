"""Our part after a sync: bring each keep up to date, and have the mirror show the lost sessions."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from django.db import DatabaseError
from django.db.models import QuerySet
from django.utils.translation import gettext_noop
from filelock import Timeout

from sessions_app.dsh.fold.reader import current_log
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import in_scope, within
from sessions_app.lib.refusals import FileSystemRefusal, Refusal
from sessions_app.lib.sqlite_errors import is_disk_full
from sessions_app.mirror import store
from sessions_app.mirror.lock import mirror_lock
from sessions_app.mirror.sync import read_trashed, sync_touched
from sessions_app.models import Session
from sessions_app.sight import seeing_all
from sessions_app.sql import execute

from .follower import Follower
from .further import replicate, require_ours
from .sidecars import keep_notes, keep_sidebar
from .store import Keep, KeepSettings, KeepState, keeps_folder, load, now, own_keep, read_settings, state_file

# What the last run here could not even write down.
_unwritten: dict[Path, list[Refusal]] = {}


def update_keeps(home: Home, warnings: list[Refusal], waits: bool, **_: Any) -> None:
    """Nothing that goes wrong here stops anything else."""
    keep, troubles = own_keep(home), list[Refusal]()
    with _reporting(keep.root, troubles):
        if not (chosen := read_settings()).is_on:
            return
        keep.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with keep.working(waits):
            _update(home, keep, chosen, troubles, waits)
    with _reporting(keep.root, troubles):
        # The mirror's lock is taken only if there is anything to do.
        if any(_differences(home, keep)):
            mirror_lost(home)
    _note(keep, troubles)
    warnings += troubles


def _update(home: Home, keep: Keep, chosen: KeepSettings, troubles: list[Refusal], waits: bool) -> None:
    state = load(state_file(keep), KeepState)
    state.began = state.began or min([now(), *(entry.since for entry in keep.entries.values())])
    with _reporting(keep.root, troubles):
        follower = Follower(home, keep, state, _stamps(home))
        follower.run()
        keep_notes(keep)
        keep_sidebar(home, keep)
        keep.put_file(state_file(keep), msgspec.json.encode(state))
        for failure in follower.failures:
            raise failure
    behind = set(chosen.further)
    for folder in chosen.further:
        with _reporting(Path(folder), troubles):
            require_ours(folder, chosen.token)
            replicate(home, keep, state, folder, waits)
            behind.remove(folder)
    if state.ruined and not behind:
        state.ruined = []
        keep.put_file(state_file(keep), msgspec.json.encode(state))


def _stamps(home: Home) -> dict[str, str]:
    query = (
        f"SELECT directory, stamp FROM sessions_app_session WHERE directory NOTNULL AND NOT trashed AND {in_scope()}"
    )
    prefix = f"{home.sessions}{os.sep}"
    rows = ((directory, stamp) for directory, stamp in execute(query) if directory.startswith(prefix))
    return {directory[len(prefix) :].replace(os.sep, "/"): stamp for directory, stamp in rows}


@contextmanager
def _reporting(folder: Path, troubles: list[Refusal]) -> Iterator[None]:
    try:
        yield
    except Timeout:
        return
    except Refusal as refusal:
        troubles.append(refusal)
    except (OSError, DatabaseError, sqlite3.DatabaseError) as error:
        if is_disk_full(error):
            message = gettext_noop("The disk is nearly full, so the keep in %(path)s is paused until there is room.")
            trouble = FileSystemRefusal(message, path=folder)
        else:
            message = gettext_noop("The keep in %(path)s is not up to date: %(cause)s.")
            trouble = FileSystemRefusal(message, path=folder, cause=getattr(error, "strerror", None) or error)
        troubles += [trouble] * (str(trouble) not in map(str, troubles))


def _troubles_file(keep: Keep) -> Path:
    return keep.own / "troubles.json"


def _note(keep: Keep, troubles: list[Refusal]) -> None:
    _unwritten[keep.root] = troubles
    with suppress(OSError):
        if troubles:
            _troubles_file(keep).write_text(json.dumps([trouble.stored() for trouble in troubles]), "ascii")
        elif _troubles_file(keep).exists():
            _troubles_file(keep).unlink()
        del _unwritten[keep.root]


def troubles_of(home: Home) -> list[Refusal]:
    """As of the last run."""
    keep = own_keep(home)
    if keep.root not in _unwritten:
        with suppress(OSError, ValueError):
            return list(map(Refusal.from_stored, json.loads(_troubles_file(keep).read_bytes())))
    return _unwritten.get(keep.root, [])


def lost_rows() -> QuerySet[Session]:
    """The mirror holds a lost session as it holds a trashed one: it can be read, and is in no list and no search."""
    return Session.with_trashed.filter(trashed=True, directory__startswith=f"{keeps_folder()}{os.sep}")


def _differences(home: Home, keep: Keep) -> tuple[list[int], dict[str, str], list[str]]:
    """The rows that are stale, the lost copies that have none, and the home's folders that have one and are gone."""
    lost = {str(keep.directory(entry.place)): entry for entry in keep.entries.values() if entry.cause}
    rows = {directory: (pk, stamp) for directory, pk, stamp in lost_rows().values_list("directory", "pk", "stamp")}
    stamps: dict[str, str] = {}
    for directory in lost:
        with suppress(OSError):
            stamps |= {directory: log.stamp} if (log := current_log(directory)) else {}
    stale = {directory: pk for directory, (pk, stamp) in rows.items() if stamps.get(str(directory)) != stamp}
    unread = {
        directory: lost[directory].session_id for directory in stamps if directory in stale or directory not in rows
    }
    return list(stale.values()), unread, [str(home.sessions / lost[directory].source) for directory in unread]


@seeing_all()
def mirror_lost(home: Home) -> None:
    with mirror_lock(), within(home):
        stale, unread, sources = _differences(home, own_keep(home))
        store.forget(stale)
        read_trashed(home, unread)
        # A sync that finds no sessions folder leaves its rows alone.
        sync_touched(home, sources)
