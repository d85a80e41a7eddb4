"""A session's usage as it is remembered: by quarter hour, and never less than any copy of its log has shown."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.fold.harvest import SLOT_SECONDS, Purpose
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import scope
from sessions_app.lib.message_ids import message_key
from sessions_app.lib.tokens import Tokens
from sessions_app.models import Message, Spending
from sessions_app.sql import execute, execute_many

from .prices.rates import REQUEST_SIZES

# The largest of `REQUEST_SIZES` that a row of the requests' table is over.
OVER_TOKENS = "CASE {} ELSE {} END".format(
    " ".join(
        f"WHEN input + cache_read + cache_write <= {larger} THEN {size}" for size, larger in pairwise(REQUEST_SIZES)
    ),
    REQUEST_SIZES[-1],
)
_ALWAYS = -1
# The last copy has the last word: it is outside the trash, and no twin of another.
_COPIES = """
    SELECT session.id, session.session_id, session.stamp, session.trashed, session.root_pk,
        coalesce(root.cwd, session.cwd), session.inherited_count, was.tokens, session.home_key
    FROM sessions_app_session AS session
    LEFT JOIN sessions_app_session AS root ON root.id = session.root_pk
    LEFT JOIN sessions_app_pricedsession AS was ON was.id = session.id
    WHERE session.session_id IN (SELECT value FROM json_each(?))
    ORDER BY session.trashed DESC, session.twin_of IS NULL, session.home_key DESC, session.id"""
_USAGE_SINCE = f"""
    SELECT session_id, time / {SLOT_SECONDS * 1000} * {SLOT_SECONDS} AS slot, provider, model, {OVER_TOKENS} AS size,
        iif(max(purpose = '{Purpose.FAILED}'), 0, max(time)), sum(input), sum(cache_read), sum(cache_write), sum(output)
    FROM json_each(?) AS since CROSS JOIN sessions_app_modelrequest ON session_id = CAST(since.key AS INTEGER)
    WHERE time > since.value AND input + cache_read + cache_write + output > 0
    GROUP BY session_id, slot, provider, model, size"""
_SAVE = """
    INSERT INTO people_spending (session_id, workspace, usage, inherited_until, home_key) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (session_id) DO UPDATE SET workspace = excluded.workspace, usage = excluded.usage,
        inherited_until = excluded.inherited_until, home_key = excluded.home_key"""


class SlotUsage(msgspec.Struct, array_like=True, gc=False):
    """Requests of one quarter hour that have one price.

    It is stored in this order for good. A new field goes last, with a default.
    """

    slot: int
    provider: str
    model: str
    tokens: Tokens
    over_tokens: int = 0  # each request sent more than this
    # When the last one ended, in epoch milliseconds. It is nought if any gave no whole reply, since a request that is
    # still streaming looks the same, and will be logged again with a later time.
    last_time: int = 0


class UsageHistory(msgspec.Struct):
    workspace: str = ""
    uses: list[SlotUsage] = []
    inherited_until: int | None = 0  # see `Spending`
    home_key: int = Home.FIRST


@dataclass
class LogCopy:
    """One folder with a session's id. Repair, move and redact leave a second one in the trash."""

    pk: int
    session_id: str
    stamp: str
    trashed: bool
    root_pk: int
    workspace: str
    inherited_count: int
    priced_tokens: int | None  # what it showed when it was last priced
    home_key: int
    uses: list[SlotUsage] = field(default_factory=list)
    inherited_until: int = 0


_decode = msgspec.json.Decoder(list[SlotUsage]).decode


def load(session_ids: Iterable[str] | None = None) -> dict[str, UsageHistory]:
    rows = Spending.objects.values_list("session_id", "workspace", "usage", "inherited_until", "home_key")
    if home := scope():
        rows = rows.filter(home_key=home.key)
    if session_ids is not None:
        rows = rows.filter(session_id__in=any_of(session_ids))
    return {
        session_id: UsageHistory(workspace, _decode(usage), until, home_key)
        for session_id, workspace, usage, until, home_key in rows
    }


def save(histories: dict[str, UsageHistory]) -> None:
    rows = [
        (session_id, spent.workspace, msgspec.json.encode(spent.uses).decode(), spent.inherited_until, spent.home_key)
        for session_id, spent in histories.items()
    ]
    execute_many(_SAVE, rows)


def total_tokens(uses: list[SlotUsage]) -> int:
    return sum(use.tokens.total for use in uses)


def tokens_in(stored_usage: str) -> int:
    return total_tokens(_decode(stored_usage))


def copies_of(session_ids: set[str]) -> dict[str, list[LogCopy]]:
    by_pk = {row[0]: LogCopy(*row) for row in execute(_COPIES, [json.dumps(list(session_ids))])}
    for pk, uses in _usage_since(dict.fromkeys(by_pk, _ALWAYS)).items():
        by_pk[pk].uses = uses
    forks = {message_key(copy.pk, copy.inherited_count): copy for copy in by_pk.values() if copy.inherited_count}
    for key, time in Message.objects.filter(pk__in=any_of(forks)).values_list("pk", "time"):
        forks[key].inherited_until = time
    by_id = defaultdict(list)
    for copy in by_pk.values():
        by_id[copy.session_id].append(copy)
    return by_id


def _usage_since(times: dict[int, int]) -> defaultdict[int, list[SlotUsage]]:
    """For each session's key, the usage of its requests after the given time."""
    uses = defaultdict(list)
    for pk, slot, provider, model, size, last_time, *figures in execute(_USAGE_SINCE, [json.dumps(times)]):
        uses[pk].append(SlotUsage(slot, provider, model, Tokens(*figures), size, last_time))
    return uses


def brought_up_to_date(known: UsageHistory, copies: list[LogCopy]) -> UsageHistory:
    inherited_until = max(known.inherited_until or 0, *(copy.inherited_until for copy in copies))
    uses = _without_inherited(_without_streaming(known.uses, copies), known.inherited_until, inherited_until)
    for copy in copies:
        # A damaged copy of a fork passes its source's requests off as its own.
        is_unaware = copy.inherited_until < inherited_until
        uses = _merged(uses, _usage_since({copy.pk: inherited_until})[copy.pk] if is_unaware else copy.uses, copy.pk)
    return UsageHistory(copies[-1].workspace or known.workspace, uses, inherited_until, copies[-1].home_key)


def _without_streaming(uses: list[SlotUsage], copies: list[LogCopy]) -> list[SlotUsage]:
    """A request that was still streaming may have ended in the next quarter hour. A log that has since grown knows."""
    remembered = total_tokens(uses)
    if not uses or not any(copy.priced_tokens == remembered <= total_tokens(copy.uses) for copy in copies):
        return uses
    last_slot = max(use.slot for use in uses)
    return [use for use in uses if use.last_time or use.slot != last_slot]


def _without_inherited(uses: list[SlotUsage], supposed: int | None, until: int) -> list[SlotUsage]:
    """Forget what was booked before any copy could tell that it was inherited. The copies bring the rest back."""
    if until == supposed:
        return uses
    last_slot = until // 1000 // SLOT_SECONDS * SLOT_SECONDS
    # Release 0.2.0 had taken the inherited requests out of that quarter hour already.
    first_kept = last_slot if supposed is None else last_slot + SLOT_SECONDS
    return [use for use in uses if use.slot >= first_kept]


def _merged(remembered: list[SlotUsage], read: list[SlotUsage], pk: int) -> list[SlotUsage]:
    """Each quarter hour from whichever saw more of it. A copy of a log then adds nothing, and a cut takes nothing."""
    if not remembered:
        return read
    slots = _by_slot(remembered)
    for slot, uses in _by_slot(read).items():
        known = _with_later_requests(slots[slot], uses, pk)
        slots[slot] = uses if total_tokens(uses) >= total_tokens(known) else known
    return [use for slot in sorted(slots) for use in slots[slot]]


def _with_later_requests(known: list[SlotUsage], read: list[SlotUsage], pk: int) -> list[SlotUsage]:
    """A log may lose requests and go on within one quarter hour. What ended after the last known one is new."""
    times = [use.last_time for use in known]
    if not times or not all(times) or all(0 < use.last_time <= max(times) for use in read):
        return known
    alike = {(use.provider, use.model, use.over_tokens): use for use in known}
    for use in _usage_since({pk: max(times)})[pk]:
        if use.slot == known[0].slot:
            key = (use.provider, use.model, use.over_tokens)
            alike[key] = replace(use, tokens=use.tokens + alike[key].tokens) if key in alike else use
    return list(alike.values())


def _by_slot(uses: list[SlotUsage]) -> defaultdict[int, list[SlotUsage]]:
    slots = defaultdict(list)
    for use in uses:
        slots[use.slot].append(use)
    return slots
