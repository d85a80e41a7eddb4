"""Make the database ready for any command, and find a way back when it is corrupt."""

import sqlite3
import sys
import zlib
from contextlib import closing, suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection
from django.utils import timezone
from django.utils.translation import gettext
from filelock import FileLock

from sessions_app.sql import execute

from .datadir import DATABASE_NAME, make_private_database

# Everything else is rebuilt from the disk.
_KEPT_TABLES = [
    "auth_user",
    "auth_user_groups",
    "dshadmin_apitoken",
    *(f"sessions_app_{name}" for name in ("favourite", "tag", "note", "hiddenpath", "exclusion")),
]


def prepare() -> None:
    """Migrate when needed. The check costs one query, where asking Django would cost a tenth of a second."""
    if not _corruption_marker().exists() and _is_current():
        return
    with FileLock(settings.DATA_DIR / "setup.lock"):
        corrupt = _set_aside() if _corruption_marker().exists() else None
        if not _is_current():
            _migrate()
        if corrupt:
            _salvage(corrupt)


def _schema_fingerprint() -> int:
    names = [file.name for app in apps.get_app_configs() for file in Path(app.path).glob("migrations/0*.py")]
    return zlib.crc32(" ".join(sorted(names)).encode()) >> 1


def _is_current() -> bool:
    make_private_database(settings.DATA_DIR)
    try:
        return bool(execute("PRAGMA user_version").fetchone()[0] == _schema_fingerprint())
    except (DatabaseError, sqlite3.DatabaseError) as error:
        if not is_corruption(error):
            raise
        note_corruption()
        return False


def _migrate() -> None:
    from django.db.migrations.executor import MigrationExecutor

    # The page size can only be chosen before the first table. Large pages make the index quicker to build.
    execute("PRAGMA page_size = 16384")
    execute("PRAGMA journal_mode = WAL")
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())
    execute(f"PRAGMA user_version = {_schema_fingerprint()}")


def is_corruption(error: BaseException) -> bool:
    code = getattr(error.__cause__ or error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _corruption_marker() -> Path:
    folder: Path = settings.DATA_DIR
    return folder / "database-is-corrupt"


def note_corruption() -> None:
    """Have the next command set the database aside."""
    _corruption_marker().touch()


def _set_aside() -> Path:
    folder: Path = settings.DATA_DIR
    target = folder / f"corrupt-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"
    connection.close()
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            (folder / f"{DATABASE_NAME}{suffix}").rename(f"{target}{suffix}")
    _corruption_marker().unlink()
    message = gettext(
        "The database was corrupt and is kept as %(path)s. A new one is built from the logs, "
        "with the accounts, favourites, tags and notes that could still be read."
    )
    print(message % {"path": target}, file=sys.stderr)
    return target


def _salvage(corrupt: Path) -> None:
    with closing(sqlite3.connect(f"{corrupt.as_uri()}?mode=ro", uri=True)) as old:
        for table in _KEPT_TABLES:
            with suppress(sqlite3.DatabaseError):
                rows = old.execute(f"SELECT * FROM {table}")
                columns = [column[0] for column in rows.description]
                for row in rows:
                    execute(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(row))})", row)
