"""Which sessions a sync has to think about again: those whose rows changed, and their kin.

All that is derived for a session follows from its kin: the sessions that are tied to it, at any remove, by an id, a
parent's id or a shared beginning, within one home. Triggers note the ties of every row that changes, before and after.
So a note is committed with its change, whichever process makes it, and outlasts a kill.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import homes_in_scope, in_scope
from sessions_app.sql import execute, execute_many

Tie = str | int | None
# A fork's copy keeps the original times, so sessions that share a beginning share their first time.
_TIES = """{row}.session_id, nullif({row}.parent_session, ''),
    CASE WHEN {row}.message_count THEN {row}.first_message_time END"""
_RECORD_TIES = "{row}.session_id, NULL, NULL"
_TIED_TO = f"""
    SELECT id, {_TIES.format(row="session")} FROM sessions_app_session AS session
    WHERE +home_key = {{home_key}} AND (session_id IN ({{ties}}) OR parent_session IN ({{ties}})
        OR (first_message_time IN ({{ties}}) AND message_count))"""
_TIES_PER_QUERY = 500


def _triggers(table: str, ties: str) -> Iterator[str]:
    for event, rows in {"insert": ["NEW"], "delete": ["OLD"], "update": ["OLD", "NEW"]}.items():
        values = ", ".join(f"({row}.home_key, {ties.format(row=row)})" for row in rows)
        yield (
            f"CREATE TRIGGER note_{table}_{event} AFTER {event} ON sessions_app_{table}"
            f" BEGIN INSERT INTO changed_ties VALUES {values}; END"
        )


SCHEMA = [
    "CREATE TABLE changed_ties (home_key INTEGER, session_id TEXT NOT NULL, parent_session TEXT, beginning INTEGER)",
    *_triggers("session", _TIES),
    *_triggers("projection", _RECORD_TIES),
]


@contextmanager
def catching_up() -> Iterator[None]:
    """Drop the notes if the block gets to its end. What it changes itself stays noted, for the next sync to look at."""
    (last,) = execute(f"SELECT max(rowid) FROM changed_ties WHERE {in_scope()}").fetchone()
    yield
    if last:
        execute(f"DELETE FROM changed_ties WHERE rowid <= ? AND {in_scope()}", [last])


def drop_notes(home_keys: Iterable[int]) -> None:
    execute_many("DELETE FROM changed_ties WHERE home_key = ?", ([key] for key in home_keys))


def changed_ids() -> str:
    """A query for their ids, with those that sessions had before they changed or went."""
    return f"SELECT session_id FROM changed_ties WHERE {in_scope()}"


def has_changes() -> bool:
    return bool(execute(f"{changed_ids()} LIMIT 1").fetchall())


def of_changed(home: Home) -> list[int]:
    """The keys of the changed sessions and their kin."""
    query = "SELECT DISTINCT session_id, parent_session, beginning FROM changed_ties WHERE home_key = ?"
    return _tied_to(home.key, execute(query, [home.key]))


def of_session(*session_ids: str) -> list[int]:
    """In each home that is in scope."""
    return sorted(pk for home in homes_in_scope() for pk in _tied_to(home.key, [session_ids]))


def rows_of(pks: list[int], columns: Iterable[str]) -> Iterable[tuple[Any, ...]]:
    """Oldest first, and a source before its forks. Keys follow the order of reading, so they settle no tie."""
    query = f"""SELECT {", ".join(columns)} FROM sessions_app_session
        WHERE id IN (SELECT value FROM json_each(?))
        ORDER BY created_at, inherited_count, session_id, directory"""
    return execute(query, [json.dumps(pks)])


def _tied_to(home_key: int, rows: Iterable[Iterable[Tie]]) -> list[int]:
    seen = {tie for row in rows for tie in row} | {None}
    waiting, found = list(seen), set()
    while waiting:
        # As parameters, because SQLite's JSON cuts a text short at a NUL, which an id may hold.
        ties = waiting[-_TIES_PER_QUERY:]
        del waiting[-_TIES_PER_QUERY:]
        slots = ", ".join(f"?{number}" for number in range(1, len(ties) + 1))
        for pk, *own in execute(_TIED_TO.format(ties=slots, home_key=home_key), ties):
            found.add(pk)
            waiting += set(own) - seen
            seen.update(own)
    return sorted(found)
