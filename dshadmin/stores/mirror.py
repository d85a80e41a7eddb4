"""The mirror has no migrations. Its tables are made from the models, and made anew when those or the reader change."""

import zlib
from functools import cache
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connection

from sessions_app.mirror import kin, rows
from sessions_app.mirror.index import parts
from sessions_app.models import Session
from sessions_app.sql import execute

from . import sqlite_files

_APPS = ("sessions_app", "trash_app")


def path() -> Path:
    folder: Path = settings.DATA_DIR
    return folder / sqlite_files.MIRROR_NAME


@cache
def _schema() -> list[str]:
    editor = connection.schema_editor(collect_sql=True)
    # Entering the editor would open the database, which may be corrupt.
    editor.deferred_sql = []
    for label in _APPS:
        for model in apps.get_app_config(label).get_models():
            editor.create_model(model)
    return [*editor.collected_sql, *map(str, editor.deferred_sql), *parts.SCHEMA, *kin.SCHEMA]


def _fingerprint(schema: list[str]) -> int:
    return zlib.crc32(repr([rows.READER_VERSION, schema]).encode()) >> 1


def is_current() -> bool:
    return bool(execute("PRAGMA mirror.user_version").fetchone()[0] == _fingerprint(_schema()))


def has_sessions() -> bool:
    has_tables = execute("PRAGMA mirror.user_version").fetchone()[0]
    return bool(has_tables) and Session.with_trashed.exists()


def erase() -> None:
    """The next sync reads every log again."""
    schema = _schema()
    connection.close()
    sqlite_files.reset(path(), [*schema, f"PRAGMA user_version = {_fingerprint(schema)}"])
