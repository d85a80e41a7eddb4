"""A session's usage as it is remembered: by quarter hour, and never less than any copy of its log has shown."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from sessions_app.catalog.lookup import any_of
from sessions_app.lib.tokens import Tokens
from sessions_app.models import Spending
from sessions_app.sql import execute_many

_SAVE = """
    INSERT INTO people_spending (session_id, workspace, usage) VALUES (?, ?, ?)
    ON CONFLICT (session_id) DO UPDATE SET workspace = excluded.workspace, usage = excluded.usage"""


class SlotUsage(msgspec.Struct, array_like=True, gc=False):
    """Stored in this order for good. A new field goes last, with a default."""

    slot: int
    provider: str
    model: str
    tokens: Tokens


class History(msgspec.Struct):
    workspace: str = ""
    uses: list[SlotUsage] = []


_decode = msgspec.json.Decoder(list[SlotUsage]).decode


def load(session_ids: Iterable[str] | None = None) -> dict[str, History]:
    rows = Spending.objects.all()
    if session_ids is not None:
        rows = rows.filter(session_id__in=any_of(session_ids))
    return {
        session_id: History(workspace, _decode(usage))
        for session_id, workspace, usage in rows.values_list("session_id", "workspace", "usage")
    }


def save(histories: dict[str, History]) -> None:
    rows = [(key, history.workspace, msgspec.json.encode(history.uses).decode()) for key, history in histories.items()]
    execute_many(_SAVE, rows)


def total_tokens(uses: list[SlotUsage]) -> int:
    return sum(use.tokens.total for use in uses)


def merged(remembered: list[SlotUsage], read: list[SlotUsage]) -> list[SlotUsage]:
    """Each quarter hour from whichever saw more of it. A copy of a log then adds nothing, and a cut takes nothing."""
    if not remembered:
        return read
    slots = _by_slot(remembered)
    for slot, uses in _by_slot(read).items():
        if total_tokens(uses) >= total_tokens(slots[slot]):
            slots[slot] = uses
    return [use for slot in sorted(slots) for use in slots[slot]]


def _by_slot(uses: list[SlotUsage]) -> defaultdict[int, list[SlotUsage]]:
    slots = defaultdict(list)
    for use in uses:
        slots[use.slot].append(use)
    return slots
