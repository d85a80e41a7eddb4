"""What one session cost, turn by turn, and how its context grew."""

from dataclasses import dataclass, field
from functools import cached_property

import msgspec
from django.db.models import Count, F, IntegerField, Min, QuerySet, Sum
from django.db.models.expressions import RawSQL
from typing_extensions import TypedDict

from sessions_app.catalog.activity import charges_of, total_amount
from sessions_app.catalog.payloads import TokensPayload, tokens_payload
from sessions_app.dsh.fold.harvest import SLOT_SECONDS, Purpose
from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.lib.money import Amount, Currency, rounded
from sessions_app.lib.times import from_millis, iso
from sessions_app.lib.tokens import Tokens
from sessions_app.models import Message, ModelRequest, Preferences, Session

from .charges import price_list, total
from .history import OVER_TOKENS
from .prices.deepseek import CHECKED_ON
from .prices.price_list import Occasion, PriceList
from .prices.rates import Cost
from .report import amount_of

_TURNS_AT_ONCE = 100


@dataclass
class Turn:
    session_pk: int
    number: int
    time: int
    cost: Cost = field(default_factory=Cost)
    tokens: Tokens = field(default_factory=Tokens)
    requests: int = 0
    failed: int = 0
    compactions: int = 0


def turns_of(requests: QuerySet[ModelRequest], prices: PriceList, currency: Currency) -> list[Turn]:
    """In no particular order. The database sums what has one price, which leaves a fraction of the rows."""
    slot, size = F("time") / (SLOT_SECONDS * 1000), RawSQL(OVER_TOKENS, [], IntegerField())
    alike = requests.annotate(slot=slot, size=size).values_list(
        "session_id", "turn", "slot", "size", "purpose", "provider", "model"
    )
    sums = alike.annotate(Min("time"), Count("pk"), *map(Sum, Tokens.__struct_fields__))
    turns: dict[tuple[int, int], Turn] = {}
    for pk, number, _, over_tokens, purpose, provider, model, time, count, *figures in sums:
        turn = turns.get((pk, number)) or turns.setdefault((pk, number), Turn(pk, number, time))
        tokens = Tokens(*figures)
        turn.cost.add(prices.cost(tokens, Occasion.of(provider, model, time // 1000, over_tokens, currency)))
        turn.time = min(turn.time, time)
        turn.tokens += tokens
        turn.requests += count
        turn.failed += count if purpose == Purpose.FAILED else 0
        turn.compactions += count if purpose == Purpose.COMPACTION else 0
    return list(turns.values())


class TurnLinks:
    """Where each turn begins in a session's transcript."""

    def __init__(self, session: Session) -> None:
        self.address = session.get_absolute_url()
        openers = Message.objects.of(session).filter(opens_turn=True).values_list("turn", "id")
        self.positions = {turn: key & LAST_POSITION for turn, key in openers}

    def to(self, turn: int) -> str:
        position = self.positions.get(turn)
        return f"{self.address}?at={position}#m{position}" if position else self.address


class TurnCosts:
    """For a transcript, which asks turn after turn. Nothing is read until it does."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._costs: dict[int, Cost] = {}

    @cached_property
    def currency(self) -> Currency:
        return Preferences.shown_currency()

    @cached_property
    def running(self) -> int | None:
        """The turn that may yet cost more."""
        last = self.session.turn_open and Message.objects.of(self.session).values_list("turn", flat=True).last()
        return last or None

    def of(self, number: int) -> Cost:
        if number not in self._costs:
            following = range(number, number + _TURNS_AT_ONCE)
            requests = self.session.requests.filter(turn__range=(number, following[-1]))
            self._costs |= {later: Cost() for later in following}
            self._costs |= {turn.number: turn.cost for turn in turns_of(requests, price_list(), self.currency)}
        return self._costs[number]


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
