"""Direct access to SQLite, for the paths where building model instances would cost more than the work."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from django.db import connections

from .sight import reading_alias


def database() -> sqlite3.Connection:
    """The connection that shows what the running code may see. A screened one cannot write."""
    # Each use of `django.db.connection` looks this up again, which costs more than a small query.
    connection = connections[reading_alias()]
    if connection.connection is None:
        connection.ensure_connection()
    raw: sqlite3.Connection = connection.connection
    return raw


def execute(statement: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
    return database().execute(statement, parameters)


def execute_many(statement: str, rows: Iterable[Sequence[Any]]) -> None:
    database().executemany(statement, rows)


@contextmanager
def mirror_as_it_stands() -> Iterator[None]:
    """Queries in the block see nothing that a sync commits meanwhile. Only for reading.

    SQLite keeps its view while any query is unfinished. `atomic` would take the write lock.
    """
    with closing(execute("SELECT 1 FROM mirror.sqlite_master")):
        yield
