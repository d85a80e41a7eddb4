"""A session that is in several homes has a row in each. One stands for all, and the others are its twins."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db import transaction

from sessions_app.dsh.secrets.redactor import MARK
from sessions_app.homes import homes_by_preference
from sessions_app.lib.message_ids import LAST_POSITION, message_key
from sessions_app.models import TextReader
from sessions_app.sql import execute, execute_many

from . import kin

_COPIES = """SELECT id, session_id, home_key, trashed, twin_of, twin_shared FROM sessions_app_session
    WHERE session_id IN ({ids}) ORDER BY id"""
_MESSAGES = "SELECT id, time, kind FROM sessions_app_message WHERE id BETWEEN ? AND ? ORDER BY id"


class _Copy(NamedTuple):
    id: int
    session_id: str
    home_key: int
    trashed: bool
    twin_of: int | None
    twin_shared: int


def link_changed_twins() -> None:
    """Of the sessions that changed in the home that is being synced."""
    if len(homes_by_preference()) > 1:
        _link(kin.changed_ids(), [])


def link_all_twins() -> None:
    """After a home has gone."""
    twins = execute("SELECT session_id FROM sessions_app_session WHERE twin_of IS NOT NULL")
    _link("SELECT value FROM json_each(?)", [json.dumps([session_id for (session_id,) in twins])])


def _link(ids: str, values: list[str]) -> None:
    ranks = {home.key: rank for rank, home in enumerate(homes_by_preference())}
    by_id = defaultdict(list)
    for copy in map(_Copy._make, execute(_COPIES.format(ids=ids), values)):
        by_id[copy.session_id].append(copy)
    changes = []
    for copies in by_id.values():
        present = [copy for copy in copies if not copy.trashed and copy.home_key in ranks]
        present.sort(key=lambda copy: ranks[copy.home_key])
        for copy in copies:
            better = [other for other in present if copy in present and ranks[other.home_key] < ranks[copy.home_key]]
            shared = [(other.id, shared_length(copy.id, other.id)) for other in better]
            if (link := max(shared, key=lambda pair: pair[1], default=(None, 0))) != (copy.twin_of, copy.twin_shared):
                changes.append((*link, copy.id))
    if changes:
        with transaction.atomic():
            execute_many("UPDATE sessions_app_session SET twin_of = ?, twin_shared = ? WHERE id = ?", changes)


def shared_length(pk: int, other_pk: int) -> int:
    """How many messages two sessions start with alike. A secret that was removed from one makes no difference."""
    length = 0
    for (*own, text), (*other, other_text) in zip(_messages(pk), _messages(other_pk), strict=False):
        if own != other or (text != other_text and MARK.encode() not in text + other_text):
            break
        length += 1
    return length


def _messages(pk: int) -> Iterator[tuple[int, str, bytes]]:
    texts = TextReader()
    for key, time, kind in execute(_MESSAGES, [message_key(pk, 1), message_key(pk, LAST_POSITION)]).fetchall():
        yield time, kind, texts.whole(key)
