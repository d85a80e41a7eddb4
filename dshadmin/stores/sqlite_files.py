"""The two database files, as files."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from sessions_app.lib.atomic import rename_patiently
from sessions_app.lib.refusals import FileSystemRefusal, gettext_noop
from sessions_app.lib.sqlite_errors import is_corruption

PEOPLE_NAME = "dshadmin.sqlite3"
MIRROR_NAME = "mirror.sqlite3"
WAIT_SECONDS = 60
# Larger pages would waste more around each block of text.
_PAGE_BYTES = 4096
# This lets a purge give space back without a copy of the file.
_VACUUM_MODE = "PRAGMA auto_vacuum = INCREMENTAL"
_JOURNAL_MODE_BYTES, _WAL_MODE = slice(18, 20), b"\2\2"  # in the header of the file
_PAGE_COUNT_BYTES = slice(28, 32)
_WAL_PAGE_SIZE_BYTES = slice(8, 12)  # in the header of its WAL
# On POSIX, closing any handle of a file drops the locks that SQLite holds on it for every thread of the process.
_never_closed: list[BinaryIO] = []


def create_private(path: Path) -> None:
    """SQLite would make a file that anyone can read; its side files take this one's mode."""
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)


def connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None))


def reset(path: Path, statements: list[str]) -> None:
    """Make the file hold only what `statements` create, however damaged it is.

    It is overwritten through SQLite, in one transaction, and never renamed or deleted. Windows allows neither
    while another process has it open, and elsewhere that process would go on with a file that nobody else sees.
    """
    create_private(path)
    # A file in WAL mode cannot change the size of its pages.
    stated = _stated_page_size(path)
    page_size = stated or _page_size_in_wal(path) or _PAGE_BYTES
    layout = [f"PRAGMA page_size = {page_size}", _VACUUM_MODE, "PRAGMA user_version = 0"]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as blank:
        for statement in [*layout, *statements]:
            blank.execute(statement)
        if not stated:
            _overwrite_start(path, blank)
        with connect(path) as target:
            blank.backup(target, progress=_give_up_if_busy)
            target.execute("PRAGMA journal_mode = WAL")
            target.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _stated_page_size(path: Path) -> int | None:
    """None if SQLite cannot make sense of the file's first page. It does not write to such a file."""
    if not path.stat().st_size:
        return None
    with connect(path) as database:
        try:
            database.execute("PRAGMA user_version")
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            return None
        return int(database.execute("PRAGMA page_size").fetchone()[0])


def _page_size_in_wal(path: Path) -> int | None:
    """SQLite ignores a `page_size` that is none, so a damaged figure does no harm."""
    with suppress(FileNotFoundError), open(f"{path}-wal", "rb") as wal:
        return int.from_bytes(wal.read(_WAL_PAGE_SIZE_BYTES.stop)[_WAL_PAGE_SIZE_BYTES])
    return None


def _overwrite_start(path: Path, database: sqlite3.Connection) -> None:
    content = _bytes_of(database, path.with_suffix(".blank"))
    # In any other mode, a writer would wait for every process that has the file open.
    content[_JOURNAL_MODE_BYTES] = _WAL_MODE
    # A WAL that was left behind has its own idea of the file's length, and nought agrees with any.
    content[_PAGE_COUNT_BYTES] = bytes(4)
    file = path.open("r+b")
    file.write(content)
    file.flush()
    _release(file)


def _bytes_of(database: sqlite3.Connection, scratch: Path) -> bytearray:
    """By way of a file, because not every SQLite has `serialize`."""
    scratch.unlink(missing_ok=True)
    try:
        with connect(scratch) as target:
            target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            database.backup(target)
        return bytearray(scratch.read_bytes())
    finally:
        scratch.unlink(missing_ok=True)


def _give_up_if_busy(status: int, remaining: int, total: int) -> None:
    """The copy has waited its time by now, and Python would try again for ever."""
    if status == sqlite3.SQLITE_BUSY:
        raise FileSystemRefusal(gettext_noop("Another program keeps the database locked. Close it and try again."))


def duplicate(path: Path, target: Path) -> None:
    """Copy a database that another process may be writing."""
    create_private(target)
    try:
        with connect(path) as source, connect(target) as written:
            source.backup(written, progress=_give_up_if_busy)
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            raise
        copy(path, target)


def copy(path: Path, target: Path) -> None:
    """Copy the bytes of a database that SQLite may refuse. The copy appears whole or not at all."""
    draft = target.with_suffix(".draft")
    for source, written in ((Path(f"{path}-wal"), Path(f"{target}-wal")), (path, draft)):
        with suppress(FileNotFoundError):
            file = source.open("rb")
            create_private(written)
            with written.open("wb") as output:
                shutil.copyfileobj(file, output)
                output.flush()
                os.fsync(output.fileno())
            _release(file)
    rename_patiently(os.replace, str(draft), str(target))


def _release(file: BinaryIO) -> None:
    if os.name == "posix":
        _never_closed.append(file)
    else:
        file.close()
