"""Count a query's matches and pick one page of them, best first."""

from dataclasses import dataclass, field
from typing import Any

from sessions_app.dsh.records import Source
from sessions_app.message_ids import KEY_MASK, POSITION_BITS, SOURCE_SHIFT, index_key
from sessions_app.sql import database, execute

from .query import Query, comparable
from .scope import Scope

# Every match in one tier ranks above every match in the next, and each tier is one range of the index.
_TIERS = [(Source.TITLE, Source.ASSISTANT), (Source.ERROR, Source.REASONING), (Source.TOOL, Source.TOOL)]
_WEIGHTS = {Source.TITLE: 1.5, Source.USER: 1.25, Source.ERROR: 1.25, Source.COMMAND: 1.25}

_SOURCE = f"(hit.rowid >> {SOURCE_SHIFT})"
_SESSION = f"((hit.rowid & {KEY_MASK}) >> {POSITION_BITS})"
_WEIGHT = f"CASE {_SOURCE} {' '.join(f'WHEN {int(s)} THEN {w}' for s, w in _WEIGHTS.items())} ELSE 1 END"
# A title is in the index but is no message, so its text and time come from the session.
_MESSAGE_JOIN = f"LEFT JOIN sessions_app_message AS message ON message.id = hit.rowid & {KEY_MASK}"
_TEXT = f"coalesce(message.text, (SELECT indexed_title FROM sessions_app_session WHERE id = {_SESSION}))"
_TIME = f"coalesce(message.time, (SELECT first_message_time FROM sessions_app_session WHERE id = {_SESSION}))"
# Stands in for the index when a query is all symbols, such as `=>` or an emoji, and the text must be scanned.
_EVERY_DOCUMENT = f"""(
    SELECT m.source << {SOURCE_SHIFT} | m.id AS rowid
    FROM sessions_app_session AS s JOIN sessions_app_message AS m
        ON m.id > (s.id << {POSITION_BITS}) + s.indexed_from AND m.id < (s.id + 1 << {POSITION_BITS})
    WHERE m.source IS NOT NULL AND m.source BETWEEN :first_source AND :last_source
    UNION ALL SELECT id << {POSITION_BITS} FROM sessions_app_session WHERE indexed_title != '')"""


@dataclass
class _Selection:
    table: str
    order: str
    join: str = ""
    conditions: list[str] = field(default_factory=lambda: ["hit.rowid BETWEEN :low AND :high"])
    values: dict[str, Any] = field(default_factory=dict)

    def run(self, columns: str, tier: tuple[Source, Source], ending: str = "") -> list[int]:
        bounds = {"low": index_key(0, tier[0]), "high": index_key(KEY_MASK, tier[1])}
        values = self.values | bounds | {"first_source": int(tier[0]), "last_source": int(tier[1])}
        statement = (
            f"SELECT {columns} FROM {self.table} AS hit {self.join} WHERE {' AND '.join(self.conditions)} {ending}"
        )
        return [value for (value,) in database().execute(statement, values)]


def rank(query: Query, scope: Scope, limit: int, offset: int) -> tuple[int, list[int]]:
    """How many documents match, and the index keys of those on the page."""
    selection = _select(query, scope)
    if not query.wanted:
        return 0, []
    total = 0
    keys: list[int] = []
    for tier in _TIERS:
        (count,) = selection.run("count(*)", tier)
        skip, room = max(0, offset - total), limit - len(keys)
        if room and skip < count:
            keys += selection.run("hit.rowid", tier, f"ORDER BY {selection.order} LIMIT {room} OFFSET {skip}")
        total += count
    return total, keys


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
        selection.join = _MESSAGE_JOIN
        selection.conditions.append(f"{_TIME} BETWEEN {period[0]} AND {period[1]}")
    if query.literals:
        selection.join = _MESSAGE_JOIN
        selection.conditions.append(f"holds_all({_TEXT}, :literals)")
        selection.values["literals"] = "\n".join(query.literals)
        database().create_function("holds_all", 2, _holds_all, deterministic=True)
    return selection


def _numbers(values: list[int] | list[Source]) -> str:
    return ", ".join(str(int(value)) for value in values)


def _holds_all(text: str | None, literals: str) -> bool:
    folded = comparable(text or "")
    return all(literal in folded for literal in literals.split("\n"))
