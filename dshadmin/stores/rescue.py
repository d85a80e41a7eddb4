"""Rebuild a damaged people's database from the rows that can still be read, and say what was lost.

A lost exclusion would put private text back into the index. So after any loss the index is off, and with it MCP,
until an admin rebuilds it. Until then viewers and operators see nothing, since private marks may be lost too.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop, override

from dshadmin.models import ApiToken
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.atomic import rename_patiently
from sessions_app.lib.refusals import Refusal, Unreadable
from sessions_app.lib.sqlite_errors import is_corruption, is_disk_full
from sessions_app.models import Exclusion, Favourite, HiddenPath, Note, Preferences, Tag
from sessions_app.sql import execute

from . import people, sqlite_files

_NAMES: dict[type[Model], Any] = {
    User: _("accounts"),
    User.groups.through: _("roles"),
    ApiToken: _("API tokens"),
    Favourite: _("favourites"),
    Tag: _("tags"),
    Note: _("notes"),
    HiddenPath: _("hidden files"),
    Exclusion: _("exclusions from search and private marks"),
    Preferences: _("settings"),
}


def _named_tables() -> dict[str, Any]:
    """The tables whose loss people must hear of. Losing the others costs a login at most."""
    models: list[type[Model]] = [*_NAMES, *apps.get_app_config("people").get_models()]
    return {model._meta.db_table: _NAMES.get(model, model._meta.verbose_name_plural) for model in models}


def _source() -> Path:
    """A copy of the damaged file. It has this name for as long as a rescue is unfinished."""
    return people.path().with_name("rescuing.sqlite3")


def is_due() -> bool:
    if _source().exists():
        return True
    with sqlite_files.connect(people.path()) as database:
        try:
            return bool(database.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok")
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            return True


def rebuild_people() -> None:
    if not _source().exists():
        sqlite_files.copy(people.path(), _source())
    people.erase()
    with sqlite_files.connect(_source()) as damaged, people.migrating():
        # Otherwise a file that was cut short is refused whole.
        damaged.execute("PRAGMA writable_schema = ON")
        tables = set(connection.introspection.table_names()) - {"django_migrations"}
        incomplete = {table for table in tables if not _copy_table(damaged, table)}
        _drop_orphans()
        with suppress(sqlite3.DatabaseError):
            # This is where release 0.1 kept the choice.
            if damaged.execute("SELECT 1 FROM sessions_app_mirrorstate WHERE NOT index_enabled").fetchall():
                Preferences.record(index_enabled=False)
        lost = [table for table in _named_tables() if table in incomplete]
        _record_loss(lost)
    people.finish()
    if lost:
        kept = people.path().with_name(f"damaged-{timezone.now():%Y%m%d-%H%M%S}.sqlite3")
        rename_patiently(os.replace, str(_source()), str(kept))
    for leftover in _source().parent.glob(f"{_source().name}*"):
        leftover.unlink()


def replace_missing() -> None:
    """The file was deleted or emptied."""
    people.erase()
    with people.migrating():
        _record_loss(list(_named_tables()))
    people.finish()


def _record_loss(tables: list[str]) -> None:
    if tables:
        Preferences.record(index_enabled=False, lost_tables=tables)


def _copy_table(damaged: sqlite3.Connection, table: str) -> bool:
    """Returns whether it was read whole. Reading from both ends also saves the rows behind a bad page."""
    for direction in ("ASC", "DESC"):
        try:
            if _is_newer_than(damaged, table):
                return True
            rows = damaged.execute(f"SELECT * FROM {table} ORDER BY rowid {direction}")
            columns = ", ".join(f'"{column[0]}"' for column in rows.description)
            for row in rows:
                execute(f"REPLACE INTO main.{table} ({columns}) VALUES ({', '.join('?' * len(row))})", row)
        except sqlite3.DatabaseError as error:
            if is_disk_full(error):
                raise
        else:
            return True
    return False


def _is_newer_than(damaged: sqlite3.Connection, table: str) -> bool:
    """Whether the file is of a version that did not have the table yet."""
    names = {name for (name,) in damaged.execute("SELECT name FROM sqlite_master")}
    return table not in names and "django_migrations" in names


def _drop_orphans() -> None:
    """The token or role of a lost account would pass to the next account that gets its number."""
    for table, rowid, *_parent in execute("PRAGMA main.foreign_key_check").fetchall():
        execute(f"DELETE FROM main.{table} WHERE rowid = ?", [rowid])


def report_loss(home: Home, warnings: list[Refusal], **signal: object) -> None:
    """A sync's warnings reach every page, every command and the doctor."""
    if home.key != Home.FIRST:
        return
    folder, lost = people.path().parent, Preferences.load().lost_tables
    if not lost:
        for copy in folder.glob("damaged-*.sqlite3"):
            copy.unlink()
        return
    message = gettext_noop(
        "The database in %(path)s was damaged, and some or all of these were lost: %(lost)s. Search and MCP are off. "
        "Exclude again what must stay private, then rebuild the index under Settings or with: dshadmin index rebuild. "
        "That also deletes any damaged-*.sqlite3 kept in that folder."
    )
    names = _named_tables()
    with override(None):
        untranslated = [str(names.get(table, table)) for table in lost]
    warnings.append(Unreadable(message, path=folder, lost=untranslated))
    message = gettext_noop(
        "Viewers and operators see nothing meanwhile. Before you rebuild the index, "
        "check what is private under Settings."
    )
    if User.objects.count() > 1:
        warnings.append(Unreadable(message))
