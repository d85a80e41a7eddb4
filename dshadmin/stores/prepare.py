"""Make both databases ready for a command, a connection or a sync. After a kill, the next command goes on."""

import sqlite3
import sys
from typing import Any

from django.conf import settings
from django.core.signals import got_request_exception
from django.db import DatabaseError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.utils.translation import gettext

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.sqlite_errors import is_disk_full
from sessions_app.mirror import corruption
from sessions_app.mirror.corruption import note_if_corrupt
from sessions_app.mirror.lock import mirror_lock
from sessions_app.mirror.signals import sessions_synced, sync_starting
from sessions_app.sight import seeing_all

from . import mirror, people, rescue
from .folder import owner_of, record_owner
from .rescue import report_loss
from .sqlite_files import create_private

_DATABASE_ERRORS = (DatabaseError, sqlite3.DatabaseError)
_PRAGMAS = (
    "secure_delete = ON",
    "temp_store = MEMORY",
    "main.synchronous = FULL",
    # A commit of the mirror's that a power cut undoes is read from the logs again.
    "mirror.synchronous = NORMAL",
    "mirror.cache_size = -16000",
    "mirror.journal_size_limit = 67108864",
)


@seeing_all()
def prepare(long_running: bool = False) -> None:
    create_private(people.path())
    try:
        _prepare()
    except _DATABASE_ERRORS as error:
        if corruption.note_if_corrupt(error):
            _prepare()
        elif is_disk_full(error) and not long_running:
            _do_without_sharing()
            _prepare()
        else:
            raise


def _prepare() -> None:
    if not corruption.note().exists() and people.is_current() and mirror.is_current():
        return
    with mirror_lock():
        _recover()
        if people.is_blank() and mirror.has_sessions():
            rescue.replace_missing()
        if not mirror.is_current():
            mirror.erase()
        if not people.is_current():
            people.migrate()


def before_sync(**signal: object) -> None:
    """A server outlives its start: the files may have been damaged since, or rebuilt by another version."""
    _recover()
    if not mirror.is_current():
        mirror.erase()


def _recover() -> None:
    """Act on a note of corruption. The caller holds the mirror's lock."""
    if not corruption.note().exists():
        return
    connection.close()
    # SQLite does not say which file is corrupt. The mirror is too large to examine, and costs nothing to lose.
    mirror.erase()
    if rescue.is_due():
        rescue.rebuild_people()
    corruption.note().unlink()
    print(gettext("The database was corrupt, so every log is read again."), file=sys.stderr)


def connect_receivers() -> None:
    connection_created.connect(_set_up)
    got_request_exception.connect(_note_corruption)
    sync_starting.connect(before_sync)
    sessions_synced.connect(report_loss)
    sessions_synced.connect(_refresh_landmarks)


def _note_corruption(**signal: object) -> None:
    note_if_corrupt(sys.exception())


def _refresh_landmarks(home: Home, **signal: object) -> None:
    if home.key != Home.FIRST:
        return
    owner = owner_of(settings.DATA_DIR)
    # A server may outlive the move of its home, and must not take the folder back for what is now in its place.
    if not owner or owner.is_at(home):
        record_owner(settings.DATA_DIR, home, owner.succession if owner else 0)


def _set_up(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    """Attach the mirror, so that a query can join the two.

    Django's `init_command` would leave the file open and locked when it fails.
    """
    try:
        create_private(mirror.path())
        connection.connection.execute("ATTACH DATABASE ? AS mirror", [str(mirror.path())])
        for pragma in _PRAGMAS:
            connection.connection.execute(f"PRAGMA {pragma}")
    except BaseException:
        connection.close()
        raise


def _do_without_sharing() -> None:
    """Sharing a database takes a side file, for which a full disk has no room. One connection alone needs none."""
    connection.close()
    connection.settings_dict["OPTIONS"]["init_command"] = "PRAGMA locking_mode = EXCLUSIVE"
