"""The ways to search. Each takes the typed text, a scope, a limit and an offset."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import sqrt
from typing import Final, Literal

from sessions_app.lib.figures import thousands
from sessions_app.lib.message_ids import session_of
from sessions_app.lib.text import storable
from sessions_app.meaning.queries import ready_card, resemblance_to, unembedded_count

from . import ranking
from .forgiving import SessionHits, find, joined
from .matches import Matcher
from .query import Query, Term, parse, parse_with_or
from .ranking import Ranking, Widening, rank
from .scope import Scope

Mode = Callable[[str, Scope, int, int], Ranking]
ModeName = Literal["exact", "forgiving", "meaning"]
EXACT: Final = "exact"
FORGIVING: Final = "forgiving"
MEANING: Final = "meaning"

_MOST_CLOSE_SESSIONS = 20
# So many sessions with exact hits stay first, whatever the model makes of a name or an error code.
_LEADING_EXACT = 5
# What the first place by words adds to a session's score by meaning, which is about 1 for a good match.
_WORD_BONUS = 0.8
_HALVED_AT_PLACE = 3


def exact(text: str, scope: Scope, limit: int, offset: int) -> Ranking:
    """For scripts: messages in their own order, and snippets as they are stored."""
    query = parse(text)
    total, keys = rank(query, Matcher(scope), limit, offset)
    return Ranking(total, keys, query.wanted, without=list(query.unwanted), plain_snippets=False)


def forgiving(text: str, scope: Scope, limit: int, offset: int) -> Ranking:
    return find(text, scope).page(limit, offset)


def unwidened(text: str, scope: Scope, limit: int, offset: int) -> Ranking:
    """The page's "only exactly this". It is read by a person, so `OR` and the order by session stay."""
    return find(text, scope, may_widen=False).page(limit, offset)


def by_meaning(text: str, scope: Scope, limit: int, offset: int) -> Ranking:
    """What the forgiving search finds, merged with what is close in meaning."""
    card, findings = ready_card(), find(text, scope)
    if not parse(text).wanted:
        return findings.page(limit, offset)
    resemblance = resemblance_to(_without_operators(text, findings.without), card)
    barred = [Query.of([replace(term, excluded=False)]) for term in findings.without]
    if findings.further:
        # These are listed anyway, after the ranked sessions.
        barred.append(parse_with_or(text))
    close = resemblance.closest(partial(_admitted, Matcher(scope), barred), _MOST_CLOSE_SESSIONS)
    by_words = {key for session in findings.sessions for key in session.keys}.union(findings.looser)
    starts = {key: start for session in close for key, start in session.starts.items() if key not in by_words}

    scores = resemblance.scores() | {session.pk: session.score for session in close}
    for place, session in enumerate(findings.sessions):
        # Widening that lets in many sessions says little of any one of them.
        bonus = _WORD_BONUS if session.is_exact else _WORD_BONUS / sqrt(len(findings.sessions))
        scores[session.pk] = max(scores.get(session.pk, 0), 0) + bonus / (1 + place / _HALVED_AT_PLACE)
    leading = [session.pk for session in findings.sessions[:_LEADING_EXACT] if session.is_exact]
    sessions = joined(findings.sessions, [SessionHits(session.pk, list(session.starts), False) for session in close])
    sessions[len(leading) :] = sorted(sessions[len(leading) :], key=lambda session: -scores[session.pk])

    widened = [*findings.widened, *[Widening(ranking.MEANING)] * bool(starts)]
    if waiting := unembedded_count(card):
        widened.append(Widening(ranking.UNEMBEDDED, [thousands(waiting)]))
    return replace(replace(findings, sessions=sessions, widened=widened).page(limit, offset), starts=starts)


MODES: dict[str, Mode] = {EXACT: exact, FORGIVING: forgiving, MEANING: by_meaning}


def _without_operators(text: str, unwanted: list[Term]) -> str:
    """The model reads the words as they were typed, with their capitals and punctuation."""
    for term in unwanted:
        text = re.sub(rf"(?<!\S){re.escape(term.typed)}(?!\S)", " ", text, flags=re.IGNORECASE)
    return storable(text)


def _admitted(matcher: Matcher, barred: list[Query], keys: list[int]) -> set[int]:
    admitted = matcher.admitted(keys)
    for query in barred:
        admitted -= set(matcher.matches(query, set(map(session_of, admitted))).keys())
    return admitted
