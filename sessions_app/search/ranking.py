"""Count a query's matches, pick one page of them, best first, and say how the search was widened."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext, gettext_noop, pgettext

from sessions_app.dsh.fold.harvest import Source
from sessions_app.lib.message_ids import KEY_MASK, SOURCE_SHIFT, index_key

from .matches import SOURCE, Matcher, Matches
from .query import Query, Term

# Every match in one tier ranks above every match in the next, and each tier is one range of the index.
_TIERS = [(Source.TITLE, Source.ASSISTANT), (Source.ERROR, Source.REASONING), (Source.TOOL, Source.TOOL)]
_WEIGHTS = {Source.TITLE: 1.5, Source.USER: 1.25, Source.ERROR: 1.25, Source.COMMAND: 1.25}
_WEIGHT = f"CASE {SOURCE} {' '.join(f'WHEN {int(s)} THEN {w}' for s, w in _WEIGHTS.items())} ELSE 1 END"
_BM25 = "bm25(hit.{index})"
# Each part of the index has its own idea of how rare a word is, so plain scores would favour the parts that say least
# of it. With a huge weight, bm25 gives the most that these words can score in a part, and the share of that compares.
_SHARE_OF_BEST_BM25 = f"{_BM25} / -bm25(hit.{{index}}, 1e12)"
# Scoring is the slow part, and says little of a word that is everywhere. A tier is scored in blocks of this many.
SCORED_TOGETHER = 2000
_SHORTEST_SCORED_PREFIX = 3

LITERAL, FORMS, SCRIPT, SPELLING = "literal", "forms", "script", "spelling"
NAMES, WORDS, SESSION, PARTIAL = "names", "words", "session", "partial"
MEANING, UNEMBEDDED = "meaning", "unembedded"
# In the order in which they are told.
SENTENCES = {
    LITERAL: gettext_noop("Also as pasted, with %(words)s."),
    FORMS: gettext_noop("Also other forms: %(words)s."),
    NAMES: gettext_noop("Also inside camelCase names: %(words)s."),
    SCRIPT: gettext_noop("Also in Simplified or Traditional Chinese: %(words)s."),
    SPELLING: gettext_noop("Also near spellings: %(words)s."),
    WORDS: gettext_noop("Also the main words by themselves, in any order."),
    SESSION: gettext_noop("Also the words anywhere in one session."),
    PARTIAL: gettext_noop("Also sessions with most of the words."),
    MEANING: gettext_noop("Also what is close in meaning."),
    UNEMBEDDED: gettext_noop("Sessions that are not embedded yet, and were searched by words alone: %(words)s."),
}


@dataclass(frozen=True)
class Widening:
    """A step that found something, with the words that it found."""

    step: str
    words: Sequence[str] = ()

    @property
    def sentence(self) -> str:
        return gettext(SENTENCES[self.step]) % {"words": listed(self.words)}


@dataclass
class Ranking:
    """What a mode answers."""

    total: int
    keys: list[int]  # the index keys of the hits on the page
    terms: list[Term]  # what to highlight
    widened: list[Widening] = field(default_factory=list)
    without: list[Term] = field(default_factory=list)  # what was read as "without"
    plain_snippets: bool = True  # with no Markdown marks
    # For a hit by meaning alone, by its index key: where in the message the close passage starts.
    starts: dict[int, int] = field(default_factory=dict)


def rank(query: Query, matcher: Matcher, limit: int, offset: int = 0) -> tuple[int, list[int]]:
    """How many documents match, and the index keys of those on the page."""
    if not query.wanted:
        return 0, []
    matches = matcher.matches(query)
    if not _is_worth_scoring(query):
        keys = sorted(matches.keys())
        return len(keys), keys[offset : offset + limit]
    total = matches.count()
    needed = min(total, offset + limit) if limit and offset < total else 0
    # Among alternatives, it does count which of them a message has, and how rare those are.
    score = _BM25 if any(len(choice) > 1 for choice in query.choices) else _SHARE_OF_BEST_BM25
    keys = []
    for first, last in _TIERS:
        keys += _best(matches, score, index_key(0, first), index_key(KEY_MASK, last), needed - len(keys))
    return total, keys[offset:]


def tier_of(key: int) -> int:
    return next(number for number, (_, last) in enumerate(_TIERS) if key >> SOURCE_SHIFT <= last)


def _is_worth_scoring(query: Query) -> bool:
    """Symbols have no score. For `a*`, every pass over the index merges the lists of thousands of words."""
    is_broad = any(
        term.prefix and term.words and len(term.words[-1]) < _SHORTEST_SCORED_PREFIX for term in query.wanted
    )
    return not is_broad and any(all(term.words for term in choice) for choice in query.choices)


def _best(matches: Matches, score: str, low: int, high: int, most: int) -> list[int]:
    scored = matches.in_order(f"hit.rowid AS key, {score} * {_WEIGHT} AS score")
    query = f"SELECT key FROM ({scored} LIMIT {SCORED_TOGETHER}) ORDER BY score, key LIMIT :most"
    keys: list[int] = []
    while len(keys) < most:
        block = matches.column(query, low=low, high=high, most=most - len(keys))
        keys += block
        if len(block) < SCORED_TOGETHER:
            break
        low = max(block) + 1
    return keys


def listed(words: Sequence[str]) -> str:
    return pgettext("between the words of a list", ", ").join(words)
