"""Which documents of the index match a query within a scope, as SQL."""

import json
import re
from collections.abc import Collection, Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sessions_app.dsh.fold.harvest import Source
from sessions_app.lib.message_ids import KEY_MASK, LAST_POSITION, POSITION_BITS, SOURCE_SHIFT, index_key, session_of
from sessions_app.lib.times import datetime_column
from sessions_app.mirror.index import parts
from sessions_app.models import TextReader
from sessions_app.sql import database, execute

from .query import Query, Term, comparable
from .scope import Scope

_EVERY_KEY = {"low": 0, "high": index_key(KEY_MASK, max(Source))}
SOURCE = f"(hit.rowid >> {SOURCE_SHIFT})"
_SESSION = f"((hit.rowid & {KEY_MASK}) >> {POSITION_BITS})"
# A title is in the index but is no message, so its time comes from the session.
_TIME = f"""coalesce((SELECT time FROM sessions_app_message WHERE id = hit.rowid & {KEY_MASK}),
    (SELECT first_message_time FROM sessions_app_session WHERE id = {_SESSION}))"""
_IS_SHARED = f"hit.rowid & {LAST_POSITION} <= (SELECT twin_shared FROM sessions_app_session WHERE id = {_SESSION})"
# Stands in for the index when a query is all symbols that it does not know, such as `{}`.
_EVERY_DOCUMENT = f"""(
    SELECT m.source << {SOURCE_SHIFT} | m.id AS rowid
    FROM sessions_app_session AS s JOIN sessions_app_message AS m
        ON m.id > (s.id << {POSITION_BITS}) + s.indexed_from AND m.id < (s.id + 1 << {POSITION_BITS})
    WHERE m.source IS NOT NULL AND {parts.part_of_column("s.id")} = {{part}}
    UNION ALL SELECT id << {POSITION_BITS} FROM sessions_app_session
    WHERE indexed_title != '' AND {parts.part_of_column("id")} = {{part}})"""
# SQLite refuses an expression that is nested much deeper.
_MOST_SPANS = 500
# In UTF-8, accented Latin letters and full-width forms start with one of these bytes.
_MAY_FOLD_TO_ASCII = b"\xc3\xc4\xc5\xc6\xc7\xc8\xcc\xe1\xef"

_TITLE = "SELECT CAST(indexed_title AS BLOB) FROM sessions_app_session WHERE id = ?"


@dataclass
class Matches:
    """The rows, named `hit`, that a query matches. The table and conditions are templates for `parts.union`."""

    parts: set[int]
    table: str = _EVERY_DOCUMENT
    conditions: list[str] = field(default_factory=list)
    values: dict[str, str | bytes] = field(default_factory=dict)

    def among(self, sessions: Collection[int]) -> str:
        """A test of the hit's session. A list in the statement would be parsed and sorted again for every part."""
        marks = bytearray(max(sessions, default=0) + 1)
        for pk in sessions:
            marks[pk] = 1
        return f"substr({self.parameter(bytes(marks))}, {_SESSION} + 1, 1) IS x'01'"

    def parameter(self, value: str | bytes) -> str:
        name = f"value{len(self.values)}"
        self.values[name] = value
        return f":{name}"

    def _select(self, columns: str) -> str:
        conditions = " AND ".join(["hit.rowid BETWEEN :low AND :high", "{shown}", *self.conditions])
        # With no part to ask, the conditions let nothing through from the first either.
        return parts.union(f"SELECT {columns} FROM {self.table} AS hit WHERE {conditions}", sorted(self.parts) or [0])

    def in_order(self, columns: str) -> str:
        """By the column `key`. Each part gives its rows in that order, so a limit stops all of them early."""
        is_indexed = self.table != _EVERY_DOCUMENT
        return self._select(columns) + (" ORDER BY key" if is_indexed else "")

    def column(self, statement: str, **values: int) -> list[Any]:
        """`low` and `high` narrow it to a range of index keys."""
        return [value for (value,) in database().execute(statement, {**self.values, **_EVERY_KEY, **values})]

    def count(self) -> int:
        return int(sum(self.column(self._select("count(*)"))))

    def keys(self, most: int = -1) -> list[int]:
        """In the index's order. One JSON array leaves SQLite several times faster than as many rows."""
        query = f"SELECT json_group_array(key) FROM ({self.in_order('hit.rowid AS key')} LIMIT :most)"
        return list(json.loads(self.column(query, most=most)[0]))


class Matcher:
    """One search's scope, worked out once for any number of queries."""

    def __init__(self, scope: Scope) -> None:
        self._in_scope = _in_scope(scope)
        self._literal_terms: list[Term] = []
        reader = TextReader()
        # Counting and ranking ask about the same messages, and each is read once.
        self._holds = cache(lambda key, number: _holds(indexed_text(reader, key), self._literal_terms[number]))

    def matches(self, query: Query, sessions: Collection[int] | None = None) -> Matches:
        found = deepcopy(self._in_scope)
        if sessions is not None:
            found.parts &= set(map(parts.part_of, sessions))
            found.conditions.insert(0, found.among(sessions))
        unwanted = list(query.unwanted)
        if wanted := _expression(query):
            plainly_unwanted = [term for term in unwanted if term.phrase and not term.literals]
            unwanted = [term for term in unwanted if term not in plainly_unwanted]
            expression = " NOT ".join([f"({wanted})", *(f"({term.phrase})" for term in plainly_unwanted)])
            found.table = f"{{index}}({found.parameter(expression)})"
        # These come last because they may read the text.
        for term in unwanted:
            found.conditions.append(f"NOT {self._has(term, found)}")
        for choice in query.choices:
            if any(term.literals for term in choice):
                tests = [self._has(term, found) for term in choice] if len(choice) > 1 else [self._spells(choice[0])]
                found.conditions.append(f"({' OR '.join(tests)})")
        return found

    def admitted(self, keys: Iterable[int]) -> set[int]:
        """Those of these index keys that lie in the scope."""
        found = deepcopy(self._in_scope)
        found.table = f"(SELECT value AS rowid FROM json_each({found.parameter(json.dumps(list(keys)))}))"
        # The index is not asked, so once is enough.
        found.parts = {0}
        return set(found.keys())

    def _has(self, term: Term, found: Matches) -> str:
        tests = [self._spells(term)] if term.literals else []
        if term.phrase:
            tests.insert(0, f"+hit.rowid IN (SELECT rowid FROM {{index}}({found.parameter(term.phrase)}))")
        return f"({' AND '.join(tests)})"

    def _spells(self, term: Term) -> str:
        if not self._literal_terms:
            database().create_function("spells", 2, self._holds)
        if term not in self._literal_terms:
            self._literal_terms.append(term)
        return f"spells(hit.rowid & {KEY_MASK}, {self._literal_terms.index(term)})"


def most_matches(query: Query) -> int:
    """By the index alone: whatever the scope, the punctuation and the unwanted words."""
    if wanted := _expression(query):
        return parts.total("SELECT count(*) FROM {index}(?1) AS hit WHERE {shown}", [wanted])
    return parts.total("SELECT count(*) FROM {index}_docsize")


def _expression(query: Query) -> str:
    indexed = [choice for choice in query.choices if all(term.phrase for term in choice)]
    return " AND ".join(f"({' OR '.join(term.phrase for term in choice)})" for choice in indexed)


def _in_scope(scope: Scope) -> Matches:
    found = Matches(set(parts.existing()))
    if sources := scope.sources():
        found.conditions.append(f"{SOURCE} IN ({', '.join(str(int(source)) for source in sources)})")
    if (keys := scope.session_keys()) is not None:
        spans = scope.inherited_spans(keys)[:_MOST_SPANS]
        inherited = "".join(f" OR hit.rowid & {KEY_MASK} BETWEEN {low} AND {high}" for low, high in spans)
        found.conditions.append(f"({found.among(keys)}{inherited})")
        found.parts &= set(map(parts.part_of, [*keys, *(session_of(low) for low, _ in spans)]))
    elif trashed := [pk for (pk,) in execute("SELECT id FROM sessions_app_session WHERE trashed")]:
        found.conditions.append(f"NOT {found.among(trashed)}")
    if twins := _twins_among(keys):
        found.conditions.append(f"NOT ({found.among(twins)} AND {_IS_SHARED})")
    if period := scope.period():
        found.conditions.append(_during(found, *period.millis))
    return found


def _twins_among(keys: list[int] | None) -> list[int]:
    """Those whose beginning the search finds in another home's copy."""
    query = """SELECT twin.id, other.id FROM sessions_app_session AS twin
        CROSS JOIN sessions_app_session AS other ON other.id = twin.twin_of WHERE twin.twin_of IS NOT NULL"""
    pairs = execute(query).fetchall()
    searched = set(keys) if pairs and keys is not None else None
    return [pk for pk, other in pairs if searched is None or other in searched]


def _during(found: Matches, first: int, last: int) -> str:
    """Only in a session that straddles an end of the period do the messages have to be read."""
    start, end = datetime_column(first), datetime_column(last)
    query = """SELECT id, first_message_time >= ?1 AND updated_at <= ?4 FROM sessions_app_session
        WHERE first_message_time <= ?2 AND updated_at >= ?3"""
    overlapping = execute(query, [first, last, start, end]).fetchall()
    inside = found.among([pk for pk, is_inside in overlapping if is_inside])
    straddling = found.among([pk for pk, is_inside in overlapping if not is_inside])
    return f"({inside} OR {straddling} AND {_TIME} BETWEEN {first} AND {last})"


def _holds(text: bytes, term: Term) -> bool:
    """Most texts can be judged on their bytes, which is ten times quicker than folding them."""
    if _has_literals(text.lower().replace(b"\\", b"/"), term):
        return True
    if term.text.isascii() and not any(byte in text for byte in _MAY_FOLD_TO_ASCII):
        return False
    return _has_literals(comparable(text.decode()).encode(), term)


def _has_literals(text: bytes, term: Term) -> bool:
    needles = [literal.encode() for literal in term.literals]
    if not all(needle in text for needle in needles):
        return False
    ending = b"" if term.prefix else rb"(?![0-9a-z])"
    return not term.is_flag or bool(re.search(rb"(?<![0-9a-z])" + re.escape(needles[0]) + ending, text))


def indexed_text(reader: TextReader, key: int) -> bytes:
    """A message's masked text in UTF-8. Position 0 is the session's title, as the index has it."""
    if key & LAST_POSITION:
        return reader.whole(key & KEY_MASK)
    row = execute(_TITLE, [session_of(key)]).fetchone()
    return row[0] if row else b""
