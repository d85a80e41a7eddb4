"""The end of a sync: remember what changed sessions have used, and price it.

History is written first and on its own. If the process dies before the mirror follows, the next sync does it again.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.db import transaction
from msgspec.structs import astuple

from sessions_app.catalog.lookup import any_of
from sessions_app.lib.message_ids import message_key
from sessions_app.lib.money import Currency
from sessions_app.lib.tokens import Tokens
from sessions_app.mirror import kin
from sessions_app.models import Charge, Message, MirrorState, SettledSession, Spending
from sessions_app.sql import execute, execute_many

from . import history
from .charges import Pricer
from .daily import sum_by_day
from .history import History, Use

Row = tuple[object, ...]
_CHANGED = f"""
    SELECT session.session_id FROM sessions_app_session AS session
    LEFT JOIN sessions_app_settledsession AS was ON was.id = session.id
    WHERE session.session_id IN ({kin.CHANGED_IDS})
        AND (was.stamp, was.trashed, was.root_pk) IS NOT (session.stamp, session.trashed, session.root_pk)
    UNION SELECT was.spender FROM sessions_app_settledsession AS was
    LEFT JOIN sessions_app_session AS session ON session.id = was.id
    WHERE was.spender IN ({kin.CHANGED_IDS}) AND session.session_id IS NOT was.spender"""
# The copy that is in the home comes last, and so has the last word.
_COPIES = """
    SELECT session.id, session.session_id, session.stamp, session.trashed, session.root_pk,
        coalesce(root.cwd, session.cwd), session.inherited_count, was.tokens
    FROM sessions_app_session AS session
    LEFT JOIN sessions_app_session AS root ON root.id = session.root_pk
    LEFT JOIN sessions_app_settledsession AS was ON was.id = session.id
    WHERE session.session_id IN (SELECT value FROM json_each(?)) ORDER BY session.trashed DESC, session.id"""
_USAGE = """
    SELECT session_id, slot, provider, model, sum(input), sum(cache_read), sum(cache_write), sum(output)
    FROM sessions_app_usage WHERE session_id IN (SELECT value FROM json_each(?))
    GROUP BY session_id, slot, provider, model"""
_ADD_CHARGE = """
    INSERT INTO sessions_app_charge (spender, root_pk, removed, workspace, currency, day, provider, model,
        amount, tokens, unpriced_tokens, cache_misses, cache_saving, peak_extra)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_ADD_SETTLED = """
    INSERT INTO sessions_app_settledsession (id, spender, stamp, trashed, root_pk, tokens) VALUES (?, ?, ?, ?, ?, ?)"""


@dataclass
class _Copy:
    """One folder with a session's id. Repair, move and redact leave a second one in the trash."""

    pk: int
    session_id: str
    stamp: str
    trashed: bool
    root_pk: int
    workspace: str
    inherited_count: int
    settled_tokens: int | None
    uses: list[Use] = field(default_factory=list)
    inherited_until: int = -1  # in epoch seconds

    def as_settled(self) -> Row:
        return self.pk, self.session_id, self.stamp, self.trashed, self.root_pk, history.total_tokens(self.uses)


def settle(full: bool = False, **signal: object) -> None:
    """Call it with the mirror's lock held."""
    pricer = Pricer()
    session_ids = {session_id for (session_id,) in execute(_CHANGED)}
    if reprices_all := full or not pricer.made_the_charges:
        session_ids.update(SettledSession.objects.values_list("spender", flat=True))
        session_ids.update(Spending.objects.values_list("session_id", flat=True))
    elif not session_ids:
        return
    copies, histories = _copies(session_ids), history.load(session_ids)
    changed = {}
    for session_id, folders in copies.items():
        known = histories.get(session_id, History())
        if (now := _brought_up_to_date(known, folders)) != known and (now.uses or known.uses):
            changed[session_id] = histories[session_id] = now
    with transaction.atomic():
        history.save(changed)
    with transaction.atomic():
        stale = {} if reprices_all else {"spender__in": any_of(session_ids)}
        stale_pks = list(SettledSession.objects.filter(**stale).values_list("pk", flat=True))
        sum_by_day(stale_pks, [copy.pk for folders in copies.values() for copy in folders])
        Charge.objects.filter(**stale).delete()
        SettledSession.objects.filter(**stale).delete()
        execute_many(_ADD_CHARGE, _charge_rows(pricer, histories, copies))
        execute_many(_ADD_SETTLED, (copy.as_settled() for folders in copies.values() for copy in folders))
        MirrorState.record(priced_mark=pricer.mark())


def _copies(session_ids: set[str]) -> dict[str, list[_Copy]]:
    by_pk = {row[0]: _Copy(*row) for row in execute(_COPIES, [json.dumps(list(session_ids))])}
    for pk, slot, provider, model, *figures in execute(_USAGE, [json.dumps(list(by_pk))]):
        by_pk[pk].uses.append(Use(slot, provider, model, Tokens(*figures)))
    forks = {message_key(copy.pk, copy.inherited_count): copy for copy in by_pk.values() if copy.inherited_count}
    for key, time in Message.objects.filter(pk__in=any_of(forks)).values_list("pk", "time"):
        forks[key].inherited_until = time // 1000
    by_id = defaultdict(list)
    for copy in by_pk.values():
        by_id[copy.session_id].append(copy)
    return by_id


def _brought_up_to_date(known: History, copies: list[_Copy]) -> History:
    uses, remembered = known.uses, history.total_tokens(known.uses)
    # If all that is remembered came from a log that has since grown, the log knows better: a request that was
    # still streaming then may have ended in the next quarter hour.
    if any(copy.settled_tokens == remembered <= history.total_tokens(copy.uses) for copy in copies):
        uses = []
    for copy in copies:
        uses = history.merged(uses, copy.uses)
    # A damaged copy of a fork may have passed its source's requests off as its own.
    latest = copies[-1]
    early = [use for use in latest.uses if use.slot <= latest.inherited_until]
    later = [use for use in uses if use.slot > latest.inherited_until]
    return History(latest.workspace or known.workspace, early + later)


def _charge_rows(pricer: Pricer, histories: dict[str, History], copies: dict[str, list[_Copy]]) -> Iterator[Row]:
    for session_id, spent in histories.items():
        root_pk = next((copy.root_pk for copy in copies.get(session_id, []) if not copy.trashed), None)
        for currency in Currency:
            whose = (session_id, root_pk, root_pk is None, spent.workspace, str(currency))
            for key, cost in pricer.charges(spent.uses, currency).items():
                yield (*whose, *key, *astuple(cost))
