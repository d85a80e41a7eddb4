"""Count a query's matches and pick one page of them, best first."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from sessions_app.dsh.records import Source
from sessions_app.message_ids import KEY_MASK, POSITION_BITS, SOURCE_SHIFT, index_key
from sessions_app.sql import database, execute
from sessions_app.times import from_millis

from .query import Query, comparable
from .scope import Scope

Span = tuple[Source, Source]
# Every match in one tier ranks above every match in the next, and each tier is one range of the index.
_TIERS = [(Source.TITLE, Source.ASSISTANT), (Source.ERROR, Source.REASONING), (Source.TOOL, Source.TOOL)]
_WEIGHTS = {Source.TITLE: 1.5, Source.USER: 1.25, Source.ERROR: 1.25, Source.COMMAND: 1.25}

_SOURCE = f"(hit.rowid >> {SOURCE_SHIFT})"
_SESSION = f"((hit.rowid & {KEY_MASK}) >> {POSITION_BITS})"
_WEIGHT = f"CASE {_SOURCE} {' '.join(f'WHEN {int(s)} THEN {w}' for s, w in _WEIGHTS.items())} ELSE 1 END"
# A title is in the index but is no message, so its text and time come from the session.
_COLUMN = f"""coalesce((SELECT {{}} FROM sessions_app_message WHERE id = hit.rowid & {KEY_MASK}),
    (SELECT {{}} FROM sessions_app_session WHERE id = {_SESSION}))"""
_TEXT = _COLUMN.format("CAST(text AS BLOB)", "CAST(indexed_title AS BLOB)")
_TIME = _COLUMN.format("time", "first_message_time")
# Stands in for the index when a query is all symbols, such as `=>` or an emoji, and the text must be scanned.
_EVERY_DOCUMENT = f"""(
    SELECT m.source << {SOURCE_SHIFT} | m.id AS rowid
    FROM sessions_app_session AS s JOIN sessions_app_message AS m
        ON m.id > (s.id << {POSITION_BITS}) + s.indexed_from AND m.id < (s.id + 1 << {POSITION_BITS})
    WHERE m.source IS NOT NULL
    UNION ALL SELECT id << {POSITION_BITS} FROM sessions_app_session WHERE indexed_title != '')"""
# In UTF-8, every full-width form starts with this byte.
_WIDE_FORMS = b"\xef"


@dataclass
class _Selection:
    table: str
    order: str
    conditions: list[str] = field(default_factory=lambda: ["hit.rowid BETWEEN :low AND :high"])
    values: dict[str, Any] = field(default_factory=dict)

    def run(self, column: str, span: Span, ending: str = "") -> list[int]:
        values = self.values | {"low": index_key(0, span[0]), "high": index_key(KEY_MASK, span[1])}
        statement = f"SELECT {column} FROM {self.table} AS hit WHERE {' AND '.join(self.conditions)} {ending}"
        return [value for (value,) in database().execute(statement, values)]


def rank(query: Query, scope: Scope, limit: int, offset: int) -> tuple[int, list[int]]:
    """How many documents match, and the index keys of those on the page."""
    selection = _select(query, scope)
    if not query.wanted:
        return 0, []
    (total,) = selection.run("count(*)", (min(Source), max(Source)))
    needed = min(total, offset + limit) if limit and offset < total else 0
    keys: list[int] = []
    for tier in _TIERS:
        if len(keys) < needed:
            keys += selection.run("hit.rowid", tier, f"ORDER BY {selection.order} LIMIT {needed - len(keys)}")
    return total, keys[offset:]


def _select(query: Query, scope: Scope) -> _Selection:
    wanted, unwanted = " AND ".join(query.phrases(False)), " OR ".join(query.phrases(True))
    if wanted:
        selection = _Selection("search_index", f"bm25(hit.search_index) * {_WEIGHT}")
        selection.conditions.append("hit.search_index MATCH :match")
        selection.values["match"] = f"({wanted}) NOT ({unwanted})" if unwanted else wanted
    else:
        selection = _Selection(_EVERY_DOCUMENT, "hit.rowid")
        if unwanted:
            selection.conditions.append("hit.rowid NOT IN (SELECT rowid FROM search_index(:match))")
            selection.values["match"] = unwanted
    if sources := scope.sources():
        selection.conditions.append(f"{_SOURCE} IN ({_numbers(sources)})")
    if (keys := scope.session_keys()) is not None:
        selection.conditions.append(f"{_SESSION} IN ({_numbers(keys)})")
    elif trashed := [pk for (pk,) in execute("SELECT id FROM sessions_app_session WHERE trashed")]:
        selection.conditions.append(f"{_SESSION} NOT IN ({_numbers(trashed)})")
    if period := scope.period():
        selection.conditions.append(_during(*period))
    if query.literals:
        selection.conditions.append(f"holds_literals({_TEXT})")
        database().create_function("holds_literals", 1, _checker(query.literals))
    return selection


def _numbers(values: Iterable[int]) -> str:
    return ", ".join(str(int(value)) for value in values)


def _during(first: int, last: int) -> str:
    """Only in a session that straddles an end of the period do the messages have to be read."""
    start, end = (str(from_millis(moment).replace(tzinfo=None)) for moment in (first, last))
    query = """SELECT id, first_message_time >= ?1 AND updated_at <= ?4 FROM sessions_app_session
        WHERE first_message_time <= ?2 AND updated_at >= ?3"""
    overlapping = execute(query, [first, last, start, end]).fetchall()
    inside, straddling = (_numbers(pk for pk, whole in overlapping if whole == wanted) for wanted in (True, False))
    return f"({_SESSION} IN ({inside}) OR {_SESSION} IN ({straddling}) AND {_TIME} BETWEEN {first} AND {last})"


def _checker(literals: list[str]) -> Callable[[bytes | None], bool]:
    needles = [literal.encode() for literal in literals]
    plain = all(needle.isascii() for needle in needles)

    def holds(text: bytes | None) -> bool:
        if text is None:
            return False
        if plain and _WIDE_FORMS not in text:
            folded = text.lower().replace(b"\\", b"/")
        else:
            folded = comparable(text.decode()).encode()
        return all(needle in folded for needle in needles)

    return holds
