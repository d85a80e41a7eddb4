"""Cut a transcript into pages, and fold runs of calls into single rows. A page costs the same anywhere in the log."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.dsh.fold.harvest import Kind
from sessions_app.lib.refusals import NotFound, Unreadable
from sessions_app.models import Message, Session

from .items import LONG_BYTES, TranscriptItem, pair
from .stored import entries

_PROSE = frozenset({Kind.PROMPT, Kind.COMMAND, Kind.DELEGATION, Kind.REPLY, Kind.COMPACTION})
_CONVERSATION = (
    Q(kind__in=[*_PROSE, Kind.UPLOAD, Kind.SUBAGENT])
    | Q(kind=Kind.NOTICE, name__in=["error", "rewound"])
    | Q(kind__in=[Kind.TOOL_CALL, Kind.TOOL_RESULT], name__in=["ask_user_question", "exit_plan_mode"])
)
_PROSE_CLIP = 12_000
_OUTPUT_CLIP = 1500
# Markdown costs far more to render than plain output does, so it counts in full and output at a quarter.
_PAGE_WEIGHT = 30_000
_LEAD_IN = 12
_PAIRING_REACH = 400
_PORTION = 100
_OUTLINE_WIDTH = 80
OUTLINE_PAGE = 100

_FEWEST_CALLS = 3
_FEWEST_CONTEXTS = 2


@dataclass(frozen=True)
class Reading:
    """A session, and how someone has chosen to see it."""

    session: Session
    reveal: bool = False
    conversation_only: bool = False

    def messages(self, first: int, last: int) -> QuerySet[Message]:
        # A sync may be adding messages, and what the page says of the session must match what it shows.
        messages = Message.objects.of(self.session, first, min(last, self.session.message_count))
        return messages.filter(_CONVERSATION) if self.conversation_only else messages


@dataclass
class ItemRun:
    """Neighbouring items. One that is not folded is simply shown item by item."""

    items: list[TranscriptItem]
    is_folded: bool

    @property
    def calls(self) -> list[TranscriptItem]:
        return [item for item in self.items if item.is_tool]

    @property
    def heading(self) -> str:
        if count := len(self.calls):
            return ngettext("%(count)s tool call", "%(count)s tool calls", count) % {"count": count}
        return f"{gettext('Injected context')} ×{len(self.items)}"

    @property
    def names(self) -> str:
        counts = Counter(item.message.name for item in self.calls or self.items)
        return ", ".join(f"{name} ×{count}" if count > 1 else name for name, count in counts.most_common())

    @property
    def failures(self) -> int:
        return sum(item.outcome.message.failed for item in self.items if item.outcome)

    @property
    def positions(self) -> list[int]:
        return [position for item in self.items for position in item.positions]


@dataclass
class Page:
    session: Session
    items: list[TranscriptItem]
    first: int
    last: int

    @property
    def has_earlier(self) -> bool:
        return self.first > 1

    @property
    def has_later(self) -> bool:
        return self.last < self.session.message_count

    @property
    def unsettled_from(self) -> int:
        """Where a refresh of the end must start: at the first item that a later sync may still change."""
        return next((item.position for item in self.items if self._may_change(item)), self.last + 1)

    def _may_change(self, item: TranscriptItem) -> bool:
        is_in_open_turn = self.session.turn_open and item.message.turn == self.items[-1].message.turn
        awaits_result = is_in_open_turn and item.kind == Kind.TOOL_CALL and not item.result
        return awaits_result or "provisional" in item.detail

    @property
    def runs(self) -> list[ItemRun]:
        return runs_of(self.items)

    @property
    def settled(self) -> list[ItemRun]:
        start = self.unsettled_from
        return runs_of([item for item in self.items if item.position < start])

    @property
    def unsettled(self) -> list[ItemRun]:
        start = self.unsettled_from
        return [ItemRun([item for item in self.items if item.position >= start], is_folded=False)]


def require_readable(session: Session) -> None:
    if session.problems and not (session.message_count or session.cwd):
        message = gettext_noop("Nothing in this log can be read. %(problems)s")
        raise Unreadable(message, problems=" ".join(session.problem_sentences))


def page_from(reading: Reading, first: int) -> Page:
    end = reading.session.message_count
    items, is_full = _fill(reading, reading.messages(first, end), Kind.TOOL_RESULT)
    return Page(reading.session, pair(items), first, items[-1].position if is_full else end)


def page_until(reading: Reading, last: int) -> Page:
    items, is_full = _fill(reading, reading.messages(1, last).reverse(), Kind.TOOL_CALL)
    first = items[-1].position if is_full else 1
    return Page(reading.session, pair(items[::-1]), first, min(last, reading.session.message_count))


def page_around(reading: Reading, position: int, uncut: bool) -> Page:
    """A little of what led up to a message, and the message itself. Prose there is cut only if it is megabytes long."""
    target = whole_item(reading.session, position, reading.reveal)
    openers = Message.objects.of(reading.session, target.position - _LEAD_IN, target.position).filter(opens_turn=True)
    opener = openers.only("id").last()
    page = page_from(reading, opener.position if opener else max(1, target.position - _LEAD_IN // 2))
    if page.last < target.position:
        page = page_from(reading, target.position)
    if (uncut or target.kind in _PROSE) and not target.has_long_part:
        page.items = [
            target if item.position == target.position else item
            for item in page.items
            if not (target.result and item.position == target.result.position)
        ]
    return page


def _fill(reading: Reading, messages: QuerySet[Message], companion: Kind) -> tuple[list[TranscriptItem], bool]:
    """Take messages until the page is full, and then those that complete its last calls. Say if any are left."""
    most = settings.MESSAGES_PER_PAGE
    items: list[TranscriptItem] = []
    weight = 0
    for message, text in entries(messages, reading.reveal):
        is_full = len(items) >= most or weight >= _PAGE_WEIGHT
        if is_full and (message.kind != companion or len(items) >= most + _LEAD_IN):
            return items, True
        item = TranscriptItem(reading.session, message, text)
        limit, share = (_PROSE_CLIP, 1) if message.kind in _PROSE else (_OUTPUT_CLIP, 4)
        item.cut(limit)
        items.append(item)
        weight += len(item.shown) // share
    return items, False


def whole_item(session: Session, position: int, reveal: bool, even_if_long: bool = False) -> TranscriptItem:
    """One message uncut. A call comes with its result, and a result with its call."""

    def first_of(messages: QuerySet[Message]) -> TranscriptItem | None:
        return next(
            (TranscriptItem(session, *entry, uncut=even_if_long) for entry in entries(messages[:1], reveal)), None
        )

    item = first_of(Message.objects.of(session, position, position))
    if item is None:
        raise NotFound(gettext_noop("This session has no message %(position)s."), position=position)
    if item.kind == Kind.TOOL_CALL:
        following = Message.objects.of(session, position, position + _PAIRING_REACH)
        item.result = first_of(following.filter(kind=Kind.TOOL_RESULT, detail__call=position))
    called_at = item.detail.get("call") if item.kind == Kind.TOOL_RESULT else None
    call = first_of(Message.objects.of(session, called_at, called_at)) if called_at else None
    return pair([call, item])[0] if call else item


def every_item(session: Session, reveal: bool) -> Iterator[list[TranscriptItem]]:
    """The whole transcript, a few messages at a time. A portion waits for its calls' results, within reason."""
    portion: list[TranscriptItem] = []
    unanswered: set[int] = set()
    size = 0
    for message, text in entries(Message.objects.of(session), reveal):
        is_full = len(portion) >= _PORTION or size > LONG_BYTES
        is_waiting = unanswered and not message.opens_turn and len(portion) < _PAIRING_REACH
        if is_full and not is_waiting:
            yield pair(portion)
            portion, unanswered, size = [], set(), 0
        if message.kind == Kind.TOOL_CALL:
            unanswered.add(message.position)
        elif message.kind == Kind.TOOL_RESULT:
            unanswered.discard(message.detail.get("call", 0))
        portion.append(TranscriptItem(session, message, text))
        size += len(text)
    yield pair(portion)


class Opener(NamedTuple):
    position: int
    turn: int
    words: str
    is_spoken: bool
    withdrawn: bool


def outline(session: Session, first: int) -> list[Opener]:
    """The message that opens each turn from `first` on; one more than a page, to show that there are more."""
    openers = []
    for message in Message.objects.of(session, first).filter(opens_turn=True).defer("unmasked")[: OUTLINE_PAGE + 1]:
        words = "" if message.kind == Kind.TOOL_CALL else message.opening(_OUTLINE_WIDTH)
        is_spoken = message.kind in (Kind.PROMPT, Kind.DELEGATION)
        openers.append(Opener(message.position, message.turn, words or message.name, is_spoken, message.withdrawn))
    return openers


def origin_of(child: Session, parent: Session) -> int:
    """The position in the parent at which a subagent was started or a fork made, or 0."""
    if child.kind == Session.FORK:
        return child.inherited_count
    messages = Message.objects.of(parent).only("id")
    start = messages.filter(kind=Kind.SUBAGENT, detail__child=child.session_id).first()
    # Older logs do not name their subagents, which leaves the last call before this one began.
    start = start or messages.filter(kind=Kind.TOOL_CALL, time__lte=child.created_at.timestamp() * 1000).last()
    return start.position if start else 0


def runs_of(items: list[TranscriptItem]) -> list[ItemRun]:
    runs = []
    for (is_work, _), group in groupby(items, lambda item: (_is_work(item), item.message.withdrawn)):
        stretch = list(group)
        if is_work and sum(item.is_tool for item in stretch) >= _FEWEST_CALLS:
            runs.append(ItemRun(stretch, is_folded=True))
            continue
        for is_context, inner in groupby(stretch, lambda item: item.kind == Kind.CONTEXT):
            part = list(inner)
            runs.append(ItemRun(part, is_folded=is_work and is_context and len(part) >= _FEWEST_CONTEXTS))
    return runs


def _is_work(item: TranscriptItem) -> bool:
    is_between_words = (item.is_tool and not item.card) or item.kind in (Kind.CONTEXT, Kind.REASONING)
    # The lines that mark off an inherited part must stay in sight.
    return is_between_words and not (item.opens_inherited or item.ends_inherited)
