"""What one session cost, turn by turn, and how its context grew."""

import msgspec
from django.db.models import F
from typing_extensions import TypedDict

from sessions_app.catalog.costs import charges_of, total_amount
from sessions_app.catalog.payloads import TokensPayload, tokens_payload
from sessions_app.dsh.fold.harvest import Purpose
from sessions_app.lib.money import Amount, Currency, rounded
from sessions_app.lib.times import from_millis, iso
from sessions_app.models import Session

from .charges import price_list, total
from .prices.deepseek import CHECKED_ON
from .summary import amount_of
from .turns import TurnLinks, turns_of


class TurnCost(Amount):
    turn: int
    time: str
    url: str
    usage: TokensPayload
    cacheMisses: float
    peakExtra: float
    requests: int
    failedRequests: int
    compactions: int


class ContextSize(TypedDict):
    time: str
    turn: int
    tokens: int
    compaction: bool


class CostsByTurn(Amount):
    sessionId: str
    currency: str
    withSubagents: Amount
    cacheSaving: float
    peakExtra: float
    failedRequests: int
    turns: list[TurnCost]
    pricesCheckedOn: str


class SessionCosts(CostsByTurn):
    context: list[ContextSize]


class SentContext(msgspec.Struct, gc=False):
    time: int
    turn: int
    tokens: int
    is_compaction: bool


def session_costs(session: Session, currency: Currency) -> SessionCosts:
    context: list[ContextSize] = [
        {
            "time": iso(from_millis(sent.time)),
            "turn": sent.turn,
            "tokens": sent.tokens,
            "compaction": sent.is_compaction,
        }
        for sent in sent_contexts(session)
    ]
    return {**costs_by_turn(session, currency), "context": context}


def costs_by_turn(session: Session, currency: Currency) -> CostsByTurn:
    turns = sorted(turns_of(session.requests.all(), price_list(), currency), key=lambda turn: turn.number)
    links = TurnLinks(session)
    own = total(turn.cost for turn in turns)
    return {
        "sessionId": session.session_id,
        "currency": currency,
        **amount_of(own),
        "withSubagents": total_amount(charges_of(session.tree(), currency), currency),
        "cacheSaving": rounded(own.cache_saving),
        "peakExtra": rounded(own.peak_extra),
        "failedRequests": sum(turn.failed for turn in turns),
        "turns": [
            {
                "turn": turn.number,
                "time": iso(from_millis(turn.time)),
                "url": links.to(turn.number),
                **amount_of(turn.cost),
                "usage": tokens_payload(turn.tokens),
                "cacheMisses": rounded(turn.cost.cache_misses),
                "peakExtra": rounded(turn.cost.peak_extra),
                "requests": turn.requests,
                "failedRequests": turn.failed,
                "compactions": turn.compactions,
            }
            for turn in turns
        ],
        "pricesCheckedOn": CHECKED_ON.isoformat(),
    }


def sent_contexts(session: Session) -> list[SentContext]:
    """What each request sent. One with no usage tells nothing, but a compaction is worth marking all the same."""
    requests = session.requests.annotate(sent=F("input") + F("cache_read") + F("cache_write")).order_by("pk")
    return [
        SentContext(time, turn, sent, purpose == Purpose.COMPACTION)
        for time, turn, purpose, sent in requests.values_list("time", "turn", "purpose", "sent")
        if sent or purpose == Purpose.COMPACTION
    ]
