"""The forgiving search: exact hits first, by session, and when they are few, whatever widening finds."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sessions_app.lib.message_ids import session_of

from . import ranking
from .candidates import Candidate, widen
from .clues import Spelling
from .matches import Matcher, most_matches
from .query import Query, Term, parse_as_pasted, parse_with_or
from .ranking import Ranking, Widening, rank, tier_of
from .scope import Scope

# Sessions are ranked by the best so many hits. The others follow in their own order.
_MOST_REGROUPED = 600
_MOST_INSIDE_NAMES = 200
_FEW_SESSIONS, _FEW_HITS = 10, 30
# So many hits of each session come before any session's further ones.
_LEADING_HITS = 3
_SHORTEST_PASTED_PHRASE = 3
_MOST_READ = 3000
_MOST_WORDS_TOLD = 8


class SessionHits(NamedTuple):
    pk: int
    keys: list[int]  # index keys, best first
    is_exact: bool


@dataclass
class ForgivingHits:
    sessions: list[SessionHits]  # best first
    terms: list[Term]
    without: list[Term]
    widened: list[Widening] = field(default_factory=list)
    looser: list[int] = field(default_factory=list)  # the widened hits of sessions that have exact ones
    # The exact hits that were too many to rank by session: how many, and a page of them by limit and offset.
    further: int = 0
    further_keys: Callable[[int, int], list[int]] = lambda limit, offset: []

    def page(self, limit: int, offset: int) -> Ranking:
        """Each session's best hits come before any session's further ones. A few exact hits are all best."""
        is_short = sum(len(session.keys) for session in self.sessions if session.is_exact) < _FEW_HITS
        leading, trailing = [], []
        for session in self.sessions:
            shown = len(session.keys) if is_short and session.is_exact else _LEADING_HITS
            leading += session.keys[:shown]
            trailing += session.keys[shown:]
        listed = list(dict.fromkeys(leading + trailing + self.looser))
        keys = listed[offset : offset + limit]
        if self.further and len(keys) < limit:
            keys += self.further_keys(limit - len(keys), max(0, offset - len(listed)))
        return Ranking(len(listed) + self.further, keys, self.terms, self.widened, self.without)


def find(text: str, scope: Scope, may_widen: bool = True) -> ForgivingHits:
    query, pasted, matcher = parse_with_or(text), parse_as_pasted(text), Matcher(scope)
    total, keys = rank(query, matcher, _MOST_REGROUPED)
    literal_keys = _literal_hits(query, pasted, matcher)
    name_terms, name_keys = _hits_inside_names(query, matcher) if may_widen else ([], [])
    sessions = _by_session(sorted(keys + name_keys, key=tier_of), favoured=_phrase_hits(query, matcher, keys))
    findings = ForgivingHits(sessions, query.wanted + name_terms, list(query.unwanted), further=total - len(keys))
    if name_keys:
        findings.widened.append(Widening(ranking.NAMES, [term.text for term in name_terms]))
    findings.further_keys = lambda limit, offset: rank(query, matcher, limit, offset + len(keys))[1]
    if literal_keys:
        findings = _with_literal_hits(findings, [t for t in pasted.wanted if t not in query.wanted], literal_keys)
    is_few = len(findings.sessions) < _FEW_SESSIONS and total + len(literal_keys) < _FEW_HITS
    if may_widen and is_few and query.wanted:
        candidates = widen(pasted if literal_keys else query, matcher, [session.pk for session in findings.sessions])
        findings = _with_candidates(findings, candidates)
    return findings


def _hits_inside_names(query: Query, matcher: Matcher) -> tuple[list[Term], list[int]]:
    """The messages that would be exact hits if their camelCase names were in snake_case, and the terms for them."""
    plain = [term for term in query.wanted if term.words == [term.text] and not (term.quoted or term.prefix)]
    inside = {term: inner for term in plain if most_matches(Query.of([inner := Term.inside_name(term.text)]))}
    if not inside:
        return [], []
    choices = [(*choice, *(inside[term] for term in choice if term in inside)) for choice in query.choices]
    _, keys = rank(replace(query, choices=(tuple(inside.values()), *choices)), matcher, _MOST_INSIDE_NAMES)
    exact = set(matcher.matches(query, set(map(session_of, keys))).keys()) if keys else set()
    keys = [key for key in keys if key not in exact]
    return list(inside.values()) if keys else [], keys


def _literal_hits(query: Query, pasted: Query, matcher: Matcher) -> list[int]:
    """The messages that reading a minus as "without" would hide, although they hold just what was typed."""
    if pasted.unwanted == query.unwanted:
        return []
    keys = matcher.matches(Query.of([*_in_a_row(pasted), *pasted.terms])).keys(_MOST_REGROUPED)
    # Only the text shows a minus, so the words may stand apart only if few messages have to be read.
    if len(keys) < _MOST_REGROUPED and most_matches(pasted) <= _MOST_READ:
        keys += rank(pasted, matcher, _MOST_REGROUPED)[1]
    return list(dict.fromkeys(keys))


def _in_a_row(query: Query) -> list[Term]:
    words = [term.text for term in query.wanted if term.words and not term.prefix]
    return [Term(" ".join(words))] if words else []


def _phrase_hits(query: Query, matcher: Matcher, keys: list[int]) -> set[int]:
    """Those with the words in the order typed, as the message has from which they were pasted."""
    if len(keys) < 2 or len(query.choices) < _SHORTEST_PASTED_PHRASE or not (phrase := _in_a_row(query)):
        return set()
    return set(matcher.matches(Query.of(phrase), set(map(session_of, keys))).keys())


def _by_session(keys: list[int], favoured: set[int]) -> list[SessionHits]:
    """A session's best hit counts most, and its next two add something."""
    hits: dict[int, list[int]] = defaultdict(list)
    scores: dict[int, float] = defaultdict(float)
    for place, key in enumerate(sorted(keys, key=lambda key: key not in favoured)):
        pk = session_of(key)
        if len(hits[pk]) < _LEADING_HITS:
            scores[pk] += (1 + (key in favoured)) / (place + 5) / 2 ** len(hits[pk])
        hits[pk].append(key)
    return [SessionHits(pk, hits[pk], True) for pk in sorted(hits, key=lambda pk: -scores[pk])]


def _with_literal_hits(findings: ForgivingHits, with_minus: list[Term], keys: list[int]) -> ForgivingHits:
    return replace(
        findings,
        sessions=joined(_by_session(keys, set()), findings.sessions),
        terms=[*findings.terms, *with_minus],
        widened=[
            Widening(ranking.LITERAL, [term.text for term in with_minus if term.text.startswith("-")]),
            *findings.widened,
        ],
    )


def joined(first: list[SessionHits], then: list[SessionHits]) -> list[SessionHits]:
    """A session in both keeps its first place."""
    sessions = {session.pk: session for session in first}
    for session in then:
        earlier = sessions.get(session.pk, session)
        sessions[session.pk] = earlier._replace(keys=list(dict.fromkeys(earlier.keys + session.keys)))
    return list(sessions.values())


def _with_candidates(findings: ForgivingHits, candidates: list[Candidate]) -> ForgivingHits:
    exact = {session.pk: session.keys for session in findings.sessions}
    added = [candidate for candidate in candidates if candidate.pk not in exact]
    shown = {key: candidate for candidate in added for key in candidate.keys}
    looser = {
        key: candidate
        for candidate in candidates
        for key in candidate.whole_keys
        if candidate.pk in exact and key not in exact[candidate.pk]
    }
    spellings = [spelling for key, candidate in (shown | looser).items() for spelling in candidate.spellings(key)]
    taken = {spelling.step for spelling in spellings}
    taken |= {ranking.SESSION for candidate in added if candidate.is_spread}
    taken |= {ranking.PARTIAL for candidate in added if candidate.coverage < 1}
    if taken == {""}:
        # They differ only in fillers, in punctuation, or in the order of words that were run together.
        taken = {ranking.WORDS}
    taken -= {widening.step for widening in findings.widened}
    widened = [Widening(step, _words_of_step(step, spellings)) for step in ranking.SENTENCES if step in taken]
    return replace(
        findings,
        sessions=findings.sessions + [SessionHits(candidate.pk, candidate.keys, False) for candidate in added],
        looser=list(looser),
        # With no exact hit, the fillers that were typed are not what was found.
        terms=list(dict.fromkeys([*(findings.terms if exact else []), *(spelling.term for spelling in spellings)])),
        widened=findings.widened + widened,
    )


def _words_of_step(step: str, spellings: list[Spelling]) -> list[str]:
    words = dict.fromkeys(spelling.part_of or spelling.term.typed for spelling in spellings if spelling.step == step)
    return list(words)[:_MOST_WORDS_TOLD]
