"""One excerpt from hits in several sessions, within a budget of characters and of tokens."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from django.db.models import QuerySet
from django.utils.translation import gettext, gettext_noop
from typing_extensions import TypedDict

from sessions_app.catalog.lookup import find_sessions
from sessions_app.dsh.fold.harvest import Kind, Source
from sessions_app.homes import home_with, within
from sessions_app.lib.figures import when
from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.lib.text import one_line, printable
from sessions_app.lib.times import from_millis, iso, to_millis
from sessions_app.models import Message, Session
from sessions_app.transcript.items import readable

from .scope import find_searchable

MOST_HITS = 500
MOST_RADIUS = 10
_HIT_ID = re.compile(r"(?:(.*):)?(\d{1,9})(?:@(\d{1,9}))?(?:~(\d{1,9}))?", re.ASCII | re.DOTALL)
# A piece cut shorter than this says nothing.
_SHORTEST_PIECE = 12
# A turn's last reply may only say "Done", after one that said how.
_CLOSING_REPLIES = 3
Part = TypeVar("Part")

DEFAULT_CHARS = 8000
DEFAULT_TOKENS = 2000
MOST_CHARS = 200_000
MOST_TOKENS = 50_000


class Budget(NamedTuple):
    chars: int = DEFAULT_CHARS
    tokens: int = DEFAULT_TOKENS

    def fits(self, text: str) -> bool:
        return len(text) <= self.chars and estimate_tokens(text) <= self.tokens

    def less(self, text: str) -> "Budget":
        return Budget(self.chars - len(text), self.tokens - estimate_tokens(text))

    def load(self, text: str) -> float:
        """How much of the budget the text would take, by whichever measure is tighter."""
        return max(len(text) / max(self.chars, 1), estimate_tokens(text) / max(self.tokens, 1))


class _Hit(NamedTuple):
    message: Message | None  # None for the title of a session without messages
    match: int  # where in the message it is


@dataclass
class _Piece:
    label: str
    text: str
    matches: Sequence[int] = (0,)  # where in the text they are, in order
    position: int = 0
    is_essential: bool = True  # a hit, or the reply that ends its turn

    @property
    def whole(self) -> str:
        return f"{self.label}{self.text}\n"

    def fitted(self, budget: Budget) -> str:
        """As much as fits, from around each match."""
        if budget.fits(self.whole):
            return self.whole
        lengths = range(min(len(self.text), max(budget.chars, 0)))
        length = bisect_left(lengths, True, key=lambda size: not budget.fits(self._windows(size))) - 1
        return self._windows(length) if length >= _SHORTEST_PIECE else ""

    def _windows(self, length: int) -> str:
        """So many characters at each match, with an ellipsis for whatever lies outside them."""
        shown, end = [self.label], 0
        for match in self.matches:
            start = max(0, min(match - length // 3, len(self.text) - length))
            shown += ["…" * (start > end), self.text[max(start, end) : start + length]]
            end = start + length
        return "".join([*shown, "…" * (end < len(self.text)), "\n"])


@dataclass
class _Passage:
    """What is taken from one session."""

    session: Session
    time: int
    hit_ids: list[str]
    pieces: list[_Piece]

    @property
    def heading(self) -> _Piece:
        session = self.session
        facts = [session.session_id, when(self.time), session.cwd, str(session)[:80]]
        return _Piece("\n## ", one_line(" · ".join(filter(None, facts))))

    @property
    def whole(self) -> str:
        return self.heading.whole + "".join(piece.whole for piece in self.pieces)

    def fitted(self, budget: Budget) -> str:
        """The heading first, then what is essential, and the surroundings with what is left."""
        heading = self.heading.fitted(budget)
        budget = budget.less(heading)
        texts: dict[int, str] = {}
        for is_essential in (True, False) if heading else ():
            chosen = [piece for piece in self.pieces if piece.is_essential == is_essential]
            fitted = _share(chosen, budget, lambda piece: piece.whole, _Piece.fitted)
            texts |= {piece.position: text for piece, text in zip(chosen, fitted, strict=True)}
            budget = budget.less("".join(fitted))
        return heading + "".join(texts[position] for position in sorted(texts))


def _share(
    parts: Sequence[Part], budget: Budget, whole: Callable[[Part], str], fit: Callable[[Part, Budget], str]
) -> list[str]:
    """Give each part an equal share. The smallest go first, so what they leave passes to the others."""
    texts = [""] * len(parts)
    order = sorted(range(len(parts)), key=lambda index: budget.load(whole(parts[index])))
    for done, index in enumerate(order):
        waiting = len(parts) - done
        texts[index] = fit(parts[index], Budget(budget.chars // waiting, budget.tokens // waiting))
        budget = budget.less(texts[index])
    return texts


class ExcerptSource(TypedDict):
    sessionId: str
    title: str | None
    workspace: str | None
    date: str
    hitIds: list[str]
    charCount: int
    truncated: bool


class Excerpt(TypedDict):
    text: str
    charCount: int
    tokenEstimate: int
    sources: list[ExcerptSource]
    truncated: bool


def selections_of(hit_ids: list[str]) -> dict[str, list[str]]:
    """Group hit ids by the session that each one names."""
    selections: dict[str, list[str]] = {}
    for hit_id in hit_ids:
        match = _HIT_ID.fullmatch(hit_id)
        selections.setdefault((match and match[1]) or hit_id, []).append(hit_id)
    return selections


def _twin_home(hit_id: str) -> int | None:
    """For a hit in what only another home's copy of its session has."""
    match = _HIT_ID.fullmatch(hit_id)
    return int(match[4]) if match and match[4] else None


def build_excerpt(selections: dict[str, list[str]], budget: Budget, radius: int = 1) -> Excerpt:
    """`selections` has hit ids by session id. `radius` adds that many messages on either side of each hit."""
    if not 0 < sum(map(len, selections.values())) <= MOST_HITS:
        raise Refusal(gettext_noop("Choose between 1 and %(most)s hits."), most=MOST_HITS)
    passages = []
    for key, ids in selections.items():
        for home_key in dict.fromkeys(map(_twin_home, ids)):
            with within(None if home_key is None else home_with(home_key)):
                own = [hit_id for hit_id in ids if _twin_home(hit_id) == home_key]
                passages.append(_passage(find_searchable(key), own, radius, budget))
    texts = [passage.whole for passage in passages]
    notice = ""
    if truncated := not budget.fits("".join(texts).strip()):
        notice = f"\n[{gettext('Cut to fit the budget.')}]"
        notice = notice if budget.fits(notice * 3) else ""
        texts = _share(passages, budget.less(notice), lambda passage: passage.whole, _Passage.fitted)
    text = ("".join(texts) + notice).strip()
    sources: list[ExcerptSource] = [
        {
            "sessionId": passage.session.session_id,
            "title": passage.session.api_title,
            "workspace": passage.session.cwd or None,
            "date": iso(from_millis(passage.time)),
            "hitIds": passage.hit_ids,
            "charCount": len(share),
            "truncated": share != passage.whole,
        }
        for passage, share in zip(passages, texts, strict=True)
    ]
    tokens = estimate_tokens(text)
    return {"text": text, "charCount": len(text), "tokenEstimate": tokens, "sources": sources, "truncated": truncated}


def lost_hits(hit_ids: list[str]) -> list[str]:
    """Those that no excerpt can hold any longer. The others need not be refused for their sake."""
    selections = selections_of(hit_ids)
    sessions = find_sessions(selections)
    return [
        hit_id
        for session_id, ids in selections.items()
        for hit_id in ids
        if session_id not in sessions or _is_lost(sessions[session_id], hit_id)
    ]


def _is_lost(session: Session, hit_id: str) -> bool:
    if (home_key := _twin_home(hit_id)) is None:
        return _find_hit(session, hit_id) is None
    twin = Session.objects.filter(session_id=session.session_id, home_key=home_key).first()
    return twin is None or _find_hit(twin, hit_id) is None


def _readable(session: Session, first: int = 1, last: int = LAST_POSITION) -> QuerySet[Message]:
    if session.searchable_from is None:
        return Message.objects.none()
    return Message.objects.of(session, max(first, session.searchable_from + 1), last).filter(source__isnull=False)


def _find_hit(session: Session, hit_id: str) -> _Hit | None:
    match = _HIT_ID.fullmatch(hit_id)
    if not match or match[1] not in (None, session.session_id):
        return None
    position = int(match[2])
    # A title is already in the heading, so its hit stands for the session's first message.
    message = _readable(session, position, position or LAST_POSITION).first()
    is_title = position == 0 and session.searchable_from is not None
    return _Hit(message, int(match[3] or 0)) if message or is_title else None


def _passage(session: Session, hit_ids: list[str], radius: int, budget: Budget) -> _Passage:
    matches: dict[Message, list[int]] = {}
    for hit_id in hit_ids:
        if (found := _find_hit(session, hit_id)) is None:
            # A slot named `session` would be filled with the title, which an exclusion may cover.
            sentence = gettext_noop("The session %(name)s has no hit %(id)s.")
            raise NotFound(sentence, name=session.session_id, id=hit_id)
        if found.message:
            matches.setdefault(found.message, []).append(found.match)
    pieces = {hit.position: _piece(hit, sorted(places), budget) for hit, places in matches.items()}
    for hit in matches if radius else ():
        before, after = _readable(session, last=hit.position - 1).reverse(), _readable(session, hit.position + 1)
        answer = _answer_to(hit, session)
        for neighbour in [*before[:radius], *after[:radius], *answer]:
            pieces.setdefault(neighbour.position, _piece(neighbour, [], budget))
        if answer:
            pieces[answer[-1].position].is_essential = True
    time = min((hit.time for hit in matches), default=to_millis(session.created_at))
    return _Passage(session, time, hit_ids, [pieces[position] for position in sorted(pieces)])


def _answer_to(hit: Message, session: Session) -> list[Message]:
    """The replies that end the hit's turn, however many tool calls come first.

    If that turn broke off, they are those of the next one that has any, after the prompt that it began with.
    """
    later = _readable(session, hit.position).filter(withdrawn=hit.withdrawn)
    first = later.filter(kind=Kind.REPLY).first()
    if not first:
        return []
    following = Message.objects.of(session, first.position + 1).filter(opens_turn=True).only("id").first()
    turn = later.filter(id__lt=following.id) if following else later
    replies = list(turn.filter(kind=Kind.REPLY).reverse()[:_CLOSING_REPLIES])[::-1]
    if first.turn == hit.turn:
        return replies
    return [*turn.filter(kind=Kind.PROMPT, turn=first.turn)[:1], *replies]


def _piece(message: Message, matches: list[int], budget: Budget) -> _Piece:
    """A neighbour has no matches, and is shown from its start."""
    places = [min(match, len(message.text)) for match in matches] or [0]
    # More than the whole budget before the first match, or after the last, can never be shown.
    start, end = max(0, places[0] - budget.chars - 1), places[-1] + budget.chars + 1
    text = printable(readable(message.text[start:end]).replace("\r", " "))
    label = Source(message.source or 0).name.lower() + ", withdrawn" * message.withdrawn
    return _Piece(f"[{label}] ", text, [place - start for place in places], message.position, bool(matches))


def estimate_tokens(text: str) -> int:
    """A token for each character outside ASCII, and 0.3 for each inside. It errs on the high side for Chinese."""
    narrow = len(text.encode("ascii", "ignore"))
    return math.ceil(narrow * 3 / 10) + len(text) - narrow
