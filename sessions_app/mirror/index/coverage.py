"""Decide what the index should hold, and make it so."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from django.db import transaction

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import all_homes, within
from sessions_app.lib.message_ids import message_key
from sessions_app.models import MirrorState, Session, TextReader
from sessions_app.sql import execute, execute_many

from .. import kin
from . import table as index
from .exclusions import Exclusions

_MESSAGES_PER_TRANSACTION = 10_000
# A fork that was only given a number still bears its source's title.
_NUMBERED = re.compile(r"[(（]\d+[)）]$")


class _IndexedSession(NamedTuple):
    id: int
    session_id: str
    parent_session: str
    home_key: int
    kind: str
    cwd: str
    trashed: bool
    title: str
    title_origin: str
    label: str
    inherited_count: int
    message_count: int
    first_message_time: int
    searchable_from: int | None
    private_until: int
    indexed_from: int | None
    indexed_title: str


def reconcile(home: Home, on_progress: Callable[[int, int], None]) -> None:
    """For the sessions that changed and their kin, or for all if the exclusions have changed.

    Exclusions hold in every home, also in one that cannot be read just now.
    """
    exclusions, former_mark = Exclusions(), MirrorState.load().exclusions_mark
    homes, covered_mark = all_homes(), former_mark
    if exclusions.mark() == former_mark:
        _cover(_rows(kin.of_changed(home)), exclusions, on_progress)
        covered_mark = exclusions.mark() if len(homes) == 1 else former_mark
    # How far an exclusion reaches can be learnt in one home, and then holds for that session's copy in another.
    while (mark := exclusions.mark()) != covered_mark:
        for each in homes:
            with within(each):
                _cover(_rows(list(Session.with_trashed.values_list("pk", flat=True))), exclusions, on_progress)
        covered_mark = exclusions.mark() if len(homes) == 1 else mark
    if mark != former_mark:
        MirrorState.record(exclusions_mark=mark)


def _rows(pks: list[int]) -> list[_IndexedSession]:
    return list(map(_IndexedSession._make, kin.rows_of(pks, _IndexedSession._fields)))


def _cover(rows: list[_IndexedSession], exclusions: Exclusions, on_progress: Callable[[int, int], None]) -> None:
    # A fork's copy keeps the original times, so sessions that share a beginning share their first time.
    elders: dict[int, list[_IndexedSession]] = defaultdict(list)
    changes, withdrawn = [], []
    for row in _with_exclusions(rows, exclusions):
        is_overexposed = _holds_withheld_text(row)
        if row.trashed and not is_overexposed:
            # Queries leave it out, and its restore then costs nothing.
            continue
        if is_overexposed:
            withdrawn.append(row.id)
        wanted = index.Coverage()
        if not row.trashed:
            if exclusions.index_enabled:
                wanted = _coverage(row, elders[row.first_message_time])
            elders[row.first_message_time].append(row)
        if wanted != (row.indexed_from, row.indexed_title):
            # A new title alone is next to no work.
            changes.append((row.id, wanted, row.message_count * (wanted.after != row.indexed_from)))
    index.drop_deleted_words(withdrawn)
    portion, work = {}, 0
    for done, (pk, wanted, messages) in enumerate(changes, 1):
        portion[pk] = wanted
        work += messages
        if work >= _MESSAGES_PER_TRANSACTION or done == len(changes):
            index.set_coverage(portion)
            portion, work = {}, 0
            if done < len(changes):
                on_progress(done, len(changes))


def _with_exclusions(rows: list[_IndexedSession], exclusions: Exclusions) -> list[_IndexedSession]:
    """Bring `private_until` and `searchable_from` up to date. The rows that are returned have the latter."""
    exclusions.follow(rows)
    if hidden := [(row.id, last) for row in rows if (last := exclusions.private_until(row)) != row.private_until]:
        with transaction.atomic():
            execute_many("UPDATE sessions_app_session SET private_until = ?2 WHERE id = ?1", hidden)
    changed = {row.id: first for row in rows if (first := exclusions.searchable_from(row)) != row.searchable_from}
    if changed:
        with transaction.atomic():
            update = "UPDATE sessions_app_session SET searchable_from = ?2 WHERE id = ?1"
            execute_many(update, changed.items())
    return [row._replace(searchable_from=changed[row.id]) if row.id in changed else row for row in rows]


def _holds_withheld_text(row: _IndexedSession) -> bool:
    return row.indexed_from is not None and (row.searchable_from is None or row.indexed_from < row.searchable_from)


def _coverage(row: _IndexedSession, elders: list[_IndexedSession]) -> index.Coverage:
    if (first := row.searchable_from) is None:
        return index.Coverage()
    if first < row.inherited_count:
        first = max(first, _covered_by(row, elders))
    title = "" if _is_title_borrowed(row, first) else row.title
    return index.Coverage(first, "\n".join(dict.fromkeys(filter(None, [row.label, title]))))


def _is_title_borrowed(row: _IndexedSession, first: int) -> bool:
    """Whether it repeats text that is indexed elsewhere, or may repeat text that is withheld."""
    if row.searchable_from:
        return row.title_origin != "own" or bool(_NUMBERED.search(row.title))
    return row.title_origin == Session.OPENING_TITLE or (row.title_origin == Session.INHERITED_TITLE and first > 0)


def _covered_by(row: _IndexedSession, elders: list[_IndexedSession]) -> int:
    """How much of the session's inherited beginning an older session already accounts for."""
    if not row.inherited_count:
        return 0
    if any(elder.session_id == row.parent_session and elder.message_count >= row.inherited_count for elder in elders):
        return row.inherited_count
    if row.indexed_from is not None and _still_parts_at(row, elders, row.indexed_from):
        return row.indexed_from
    own = _outline(row.id, row.inherited_count) if elders else []
    longest = 0
    for elder in reversed(elders):
        if longest < len(own) and _shares_message(row, [elder], longest + 1):
            pairs = zip(own, _outline(elder.id, len(own)), strict=False)
            longest = max(longest, sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return longest


def _still_parts_at(row: _IndexedSession, elders: list[_IndexedSession], position: int) -> bool:
    """Whether an earlier answer holds. Two look-ups spare every later sync the comparison of whole beginnings."""
    if position > row.inherited_count or (position and not _shares_message(row, elders, position)):
        return False
    return position == row.inherited_count or not _shares_message(row, elders, position + 1)


def _shares_message(row: _IndexedSession, others: list[_IndexedSession], position: int) -> bool:
    query = """SELECT other.id FROM sessions_app_message own, json_each(?) keys CROSS JOIN sessions_app_message other
        WHERE own.id = ? AND other.id = keys.value AND other.time = own.time"""
    own, keys = message_key(row.id, position), json.dumps([message_key(other.id, position) for other in others])
    ours, theirs = TextReader(), TextReader()
    return any(ours.whole(own) == theirs.whole(key) for (key,) in execute(query, [keys, own]).fetchall())


def _outline(pk: int, length: int) -> list[tuple[int, str, str]]:
    query = "SELECT id, time, kind FROM sessions_app_message WHERE id BETWEEN ? AND ? ORDER BY id"
    rows = execute(query, [message_key(pk, 1), message_key(pk, length)])
    texts = TextReader()
    return [(time, kind, texts.opening(key, 200)) for key, time, kind in rows]
