"""The turns where money went for nothing. Only a session that is still in the home has turns to show."""

import heapq
from collections.abc import Callable
from functools import cache

from django.db.models import Exists, OuterRef, QuerySet
from typing_extensions import TypedDict

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.fold.harvest import Purpose
from sessions_app.homes import scope
from sessions_app.lib.money import Amount, rounded
from sessions_app.lib.times import from_millis, iso
from sessions_app.models import ModelRequest, Session

from .charges import total
from .prices.rates import Cost
from .report import Report, amount_of
from .turns import Turn, TurnLinks, turns_of

TOP_TURNS = 8
_SESSIONS_AT_ONCE = 50
Figure = Callable[[Cost], float]


class WastefulTurn(Amount):
    sessionId: str
    title: str
    turn: int
    time: str
    url: str
    requests: int


class Failures(Amount):
    requests: int
    retried: int
    turns: list[WastefulTurn]


class Waste(TypedDict):
    currency: str
    cacheMisses: list[WastefulTurn]
    peakHours: list[WastefulTurn]
    failures: Failures


def waste_in(report: Report, with_urls: bool = True) -> Waste:
    """A turn's amount is what its list is about: its misses, what the peak added, or its failed requests.

    The first URL loads every page and route, which would take most of a command's time.
    """

    def dearest(figure: Figure) -> list[WastefulTurn]:
        return _described(_dearest(report, spenders, figure), figure, with_urls)

    spenders = {spender: cost for (spender,), cost in report.by("spender").items()}
    failed = _requests(report).filter(purpose=Purpose.FAILED.value)
    failed_turns = turns_of(failed, report.pricer.prices, report.currency)
    worst = heapq.nlargest(TOP_TURNS, failed_turns, lambda turn: (turn.cost.amount, turn.failed, turn.time))
    later = ModelRequest.objects.filter(session=OuterRef("session"), turn=OuterRef("turn"), pk__gt=OuterRef("pk"))
    return {
        "currency": report.currency,
        "cacheMisses": dearest(lambda cost: cost.cache_misses),
        "peakHours": dearest(lambda cost: cost.peak_extra),
        "failures": {
            **amount_of(total(turn.cost for turn in failed_turns)),
            "requests": sum(turn.failed for turn in failed_turns),
            "retried": failed.filter(Exists(later)).count(),
            "turns": _described(worst, lambda cost: cost.amount, with_urls),
        },
    }


def _requests(report: Report) -> QuerySet[ModelRequest]:
    trashed = Session.with_trashed.filter(trashed=True).values("pk")
    requests = ModelRequest.objects.filter(time__range=report.period.millis).exclude(session__in=trashed)
    return requests.filter(session__home_key=home.key) if (home := scope()) else requests


def _dearest(report: Report, spenders: dict[str, Cost], figure: Figure) -> list[Turn]:
    """No turn exceeds its session, so sessions are opened dearest first until the rest cannot reach the list."""
    queue = sorted(((figure(cost), spender) for spender, cost in spenders.items() if figure(cost)), reverse=True)
    top: list[Turn] = []
    for start in range(0, len(queue), _SESSIONS_AT_ONCE):
        if len(top) == TOP_TURNS and queue[start][0] <= figure(top[-1].cost):
            break
        session_ids = [spender for _, spender in queue[start : start + _SESSIONS_AT_ONCE]]
        sessions = Session.objects.filter(session_id__in=any_of(session_ids)).values("pk")
        turns = turns_of(_requests(report).filter(session__in=sessions), report.pricer.prices, report.currency)
        top = heapq.nlargest(TOP_TURNS, top + [turn for turn in turns if figure(turn.cost)], lambda t: figure(t.cost))
    return top


def _described(turns: list[Turn], figure: Figure, with_urls: bool) -> list[WastefulTurn]:
    sessions = Session.objects.in_bulk([turn.session_pk for turn in turns])
    links = cache(TurnLinks)
    return [
        {
            **amount_of(turn.cost),
            "amount": rounded(figure(turn.cost)),
            "sessionId": session.session_id,
            "title": str(session),
            "turn": turn.number,
            "time": iso(from_millis(turn.time)),
            "url": links(session).to(turn.number) if with_urls else "",
            "requests": turn.requests,
        }
        for turn in turns
        if (session := sessions.get(turn.session_pk))
    ]
