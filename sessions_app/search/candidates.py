"""Rank sessions by the clues that they hold, in whatever spelling and in whichever of their messages."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from math import expm1, log
from typing import NamedTuple

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.fold.harvest import Source
from sessions_app.lib.message_ids import SOURCE_SHIFT, session_of
from sessions_app.models import Session

from .clues import Spelling, clues_of
from .matches import Matcher, most_matches
from .query import Query

# What people remember is what was said, more than what a tool printed.
_WEIGHTS = {
    Source.TITLE: 1.0,
    Source.USER: 1.0,
    Source.ASSISTANT: 0.9,
    Source.ERROR: 0.8,
    Source.COMMAND: 0.65,
    Source.REASONING: 0.6,
    Source.FILE: 0.45,
    Source.TOOL: 0.45,
}
# How many matches are fetched to choose candidates. The clues that are too common for it only judge those.
_MOST_MATCHES = 8000
_FEWEST_PER_CLUE = 300
_MOST_CANDIDATES = 50
_MOST_HITS_PER_SESSION = 5
# A session that lacks some of the words must have most of them, or else so many words and such a share of them.
_FEWEST_WORDS, _LEAST_COVERAGE = 2, 0.4
_LEAST_SHARE_OF_BEST_SCORE = 0.4


class _Sighting(NamedTuple):
    strength: float
    spelling: Spelling


@dataclass
class Candidate:
    pk: int
    # By index key, then by the clue's number.
    messages: dict[int, dict[int, _Sighting]] = field(default_factory=lambda: defaultdict(dict))
    strongest: dict[int, float] = field(default_factory=dict)  # by the clue's number
    surest: dict[int, float] = field(default_factory=dict)  # the same, whatever the source
    score: float = 0
    coverage: float = 0  # the share of the query that it accounts for
    # The same, with each word counted by how rare it is and how sure its spelling is.
    weighted_coverage: float = 0
    keys: list[int] = field(default_factory=list)  # its hits, best first
    whole_keys: list[int] = field(default_factory=list)  # the best that account for the query by themselves
    is_spread: bool = False  # no one message has all that the session has

    def spellings(self, key: int) -> list[Spelling]:
        return [sighting.spelling for sighting in self.messages[key].values()]


def widen(query: Query, matcher: Matcher, exact_sessions: Collection[int]) -> list[Candidate]:
    """Best first. The sessions with exact hits are judged too, so that much weaker ones can be left out."""
    search = _Search(query, matcher)
    candidates = search.candidates(exact_sessions) if search.words else []
    best = max((candidate.score for candidate in candidates), default=0)

    def is_close(candidate: Candidate) -> bool:
        has_several = candidate.coverage >= max(_LEAST_COVERAGE, _FEWEST_WORDS / search.words)
        has_most = max(candidate.coverage, candidate.weighted_coverage) > 1 / 2
        return (has_most or has_several) and candidate.score >= best * _LEAST_SHARE_OF_BEST_SCORE

    return [candidate for candidate in candidates if candidate.coverage == 1 or is_close(candidate)]


class _Search:
    def __init__(self, query: Query, matcher: Matcher) -> None:
        self._matcher, self._unwanted = matcher, query.unwanted
        # How rare a word is does not depend on the scope.
        self._count = cache(lambda term: most_matches(Query.of([term])))
        self._clues, self._sizes = clues_of(query, self._count)
        self.words = sum(self._sizes)
        self._clues_by_part = [
            [number for number, clue in enumerate(self._clues) if part in clue.parts]
            for part in range(len(self._sizes))
        ]
        self._documents = most_matches(Query.of([]))
        self._counts_with_guesses = [self._messages_with(clue.spellings) for clue in self._clues]
        # A rare word is no less rare for looking like a common one.
        self._counts = [
            self._messages_with([spelling for spelling in clue.spellings if not spelling.is_guess]) or count
            for clue, count in zip(self._clues, self._counts_with_guesses, strict=True)
        ]
        self._found: dict[int, Candidate] = {}

    def _messages_with(self, spellings: list[Spelling]) -> int:
        return sum(self._count(spelling.term) for spelling in spellings)

    def _rarity(self, count: int) -> float:
        return log((self._documents + 1) / min(max(count, 1), self._documents or 1))

    def _trust(self, number: int, spelling: Spelling) -> float:
        """A guess counts for less the commoner it is than the word that was typed."""
        if not spelling.is_guess:
            return spelling.likeness
        typed, guessed = self._rarity(self._counts[number]), self._rarity(self._counts_with_guesses[number])
        return spelling.likeness * (guessed / typed if typed else 1)

    def candidates(self, exact_sessions: Collection[int]) -> list[Candidate]:
        unfinished = self._gather_rarest()
        chosen = {*self._most_promising(), *(pk for pk in exact_sessions if pk in self._found)}
        for number, spelling in unfinished:
            self._gather(number, spelling, sessions=chosen)
        lengths = dict(Session.objects.filter(pk__in=any_of(chosen)).values_list("pk", "message_count"))
        judged = [self._judged(self._found[pk], length) for pk, length in lengths.items()]
        return sorted(judged, key=lambda candidate: (-candidate.score, -candidate.pk))

    def _gather_rarest(self) -> list[tuple[int, Spelling]]:
        """Returns the spellings that have more matches than were fetched, each with its clue's number."""
        unfinished, budget = [], _MOST_MATCHES
        rarest_first = sorted(range(len(self._clues)), key=self._counts.__getitem__)
        for done, number in enumerate(rarest_first):
            share = budget // (len(rarest_first) - done)
            held = [spelling for spelling in self._clues[number].spellings if self._count(spelling.term)]
            for spelling in sorted(held, key=lambda each: self._count(each.term)):
                most = max(share, _FEWEST_PER_CLUE)
                # Punctuation and short starts are slow to look for, so the candidates of rarer clues will do.
                is_slow = (spelling.term.literals or spelling.term.prefix) and self._count(spelling.term) > most
                is_put_off = is_slow and bool(self._found)
                fetched = 0 if is_put_off else self._gather(number, spelling, most=most)
                share, budget = share - fetched, budget - fetched
                if is_put_off or fetched == most:
                    unfinished.append((number, spelling))
        return unfinished

    def _gather(self, number: int, spelling: Spelling, most: int = -1, sessions: set[int] | None = None) -> int:
        """Titles, prompts and replies come first in the index, so those are what a limit leaves."""
        keys = self._matcher.matches(Query(((spelling.term,),), self._unwanted), sessions).keys(most)
        trust = self._trust(number, spelling)
        sightings = [_Sighting(trust * _WEIGHTS[source], spelling) for source in Source]
        for pk, own_keys in groupby(keys, session_of):
            candidate = self._found.get(pk) or self._found.setdefault(pk, Candidate(pk))
            run = list(own_keys)
            for key in run:
                seen, sighting = candidate.messages[key], sightings[key >> SOURCE_SHIFT]
                if number not in seen or seen[number].strength < sighting.strength:
                    seen[number] = sighting
            # The first has the weightiest source.
            strength = sightings[run[0] >> SOURCE_SHIFT].strength
            candidate.strongest[number] = max(strength, candidate.strongest.get(number, 0))
            candidate.surest[number] = max(trust, candidate.surest.get(number, 0))
        return len(keys)

    def _surprise(self, number: int, messages: int = 1) -> float:
        """How unlikely so many messages are to hold the clue by chance. A long session holds most words."""
        expected = messages * self._counts[number] / (self._documents + 1)
        return self._clues[number].weight * -log(-expm1(-expected)) if expected else 0

    def _most_promising(self) -> list[int]:
        worth = [self._surprise(number) for number in range(len(self._clues))]

        def promise(pk: int) -> float:
            return sum(worth[number] * strength for number, strength in self._found[pk].strongest.items())

        return sorted(self._found, key=promise, reverse=True)[:_MOST_CANDIDATES]

    def _judged(self, candidate: Candidate, length: int) -> Candidate:
        strongest = candidate.strongest
        lacks_required = any(clue.is_required and number not in strongest for number, clue in enumerate(self._clues))
        if lacks_required or not self._coverage(strongest):
            return candidate
        worth = {number: self._surprise(number) for number in strongest}
        scores = {
            key: sum(worth[number] * sighting.strength for number, sighting in seen.items())
            for key, seen in candidate.messages.items()
        }
        candidate.coverage = self._coverage(strongest)
        candidate.weighted_coverage = self._weighted_coverage(candidate.surest)
        best_first = sorted(scores, key=scores.__getitem__, reverse=True)
        best = best_first[:_MOST_HITS_PER_SESSION]
        candidate.whole_keys = [key for key in best if self._coverage(candidate.messages[key]) == 1]
        candidate.keys = list(dict.fromkeys(self._telling(candidate, best_first) + candidate.whole_keys))
        candidate.is_spread = self._coverage(candidate.messages[candidate.keys[0]]) < candidate.coverage
        overall = sum(self._surprise(number, max(length, 1)) * strength for number, strength in strongest.items())
        candidate.score = (overall + scores[candidate.keys[0]] / 2) * candidate.weighted_coverage
        return candidate

    def _telling(self, candidate: Candidate, best_first: list[int]) -> list[int]:
        """The messages that each show something more of the query."""
        keys: list[int] = []
        shown: set[int] = set()
        for key in best_first:
            seen = candidate.messages[key].keys()
            if not seen <= shown and (not keys or self._coverage(shown | seen) > self._coverage(shown)):
                keys.append(key)
                shown |= seen
                if self._coverage(shown) == candidate.coverage:
                    break
        return keys

    def _coverage(self, numbers: Collection[int]) -> float:
        parts = {part for number in numbers for part in self._clues[number].parts}
        return sum(self._sizes[part] for part in parts) / self.words

    def _weighted_coverage(self, trusts: dict[int, float]) -> float:
        """A word that no message has counts as the rarest."""
        whole = found = 0.0
        for size, numbers in zip(self._sizes, self._clues_by_part, strict=True):
            if numbers:
                worth = size * self._rarity(max(self._counts[number] for number in numbers))
                whole += worth
                found += worth * max(trusts.get(number, 0) for number in numbers)
        return found / whole if whole else 0
