"""Take a query apart into clues, each of which can be looked for by itself and in several spellings."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from math import ceil
from unicodedata import east_asian_width

from sessions_app.mirror.index.tokens import inner_words, is_unspaced, words_of

from . import vocabulary
from .query import Query, Term
from .ranking import FORMS, NAMES, SCRIPT, SPELLING
from .vocabulary import filler_places, is_aside, is_filler

# A word in fewer messages than this may be misspelt.
_RARE = 5
# Pasted text has many words that are in no session, and each costs a hundred look-ups.
_MOST_RESPELT = 4
# Of a long text, the beginning is enough.
_MOST_WORDS = 16
_ASIDE = 0.3
_FEWEST_WORDS_WITH_ASIDES = 4
_SURE, _FORM, _NEAR, _RELATIVE, _DOUBTFUL = 1.0, 0.9, 0.8, 0.6, 0.4
_NAME = re.compile(r"[A-Za-z0-9]+(?:_[A-Za-z0-9]+)*")
_WORD_OF_NAME = re.compile("[A-Z]?[a-z]+[0-9]*|[A-Z0-9]+(?![a-z])")


@dataclass(frozen=True)
class Spelling:
    term: Term
    likeness: float = _SURE
    step: str = ""  # the widening that gave it, if it is not what was typed
    part_of: str = ""  # how to name it, if it is only a pair of characters

    @property
    def is_guess(self) -> bool:
        """It may well be another word altogether."""
        return self.likeness < _FORM


@dataclass
class Clue:
    spellings: list[Spelling]
    parts: range  # which parts of the query it accounts for
    weight: float = 1
    is_required: bool = False


@dataclass
class _Gathering:
    """A part is a word, or a character of a script without spaces."""

    count: Callable[[Term], int]
    has_fillers: bool  # a query of nothing else means them
    has_asides: bool
    clues: list[Clue] = field(default_factory=list)
    sizes: list[float] = field(default_factory=list)  # of each part, in words; a filler has none
    respelt: int = 0

    def _parts(self, sizes: list[float]) -> range:
        self.sizes += sizes
        return range(len(self.sizes) - len(sizes), len(self.sizes))

    @property
    def _is_full(self) -> bool:
        return sum(self.sizes) >= _MOST_WORDS

    def _messages_with(self, spellings: list[Spelling]) -> int:
        return sum(self.count(spelling.term) for spelling in spellings)

    def add_choice(self, choice: tuple[Term, ...]) -> None:
        term = choice[0]
        if len(choice) > 1:
            spellings = [spelling for each in choice for spelling in self._spellings_of_whole(each)]
            self.clues.append(Clue(spellings, self._parts([1]), is_required=True))
        elif _is_meant_exactly(term):
            self.clues.append(Clue(self._spellings_of_whole(term), self._parts([1]), is_required=term.quoted))
        else:
            first = len(self.sizes)
            for is_run, characters in groupby(term.text, is_unspaced):
                if not self._is_full:
                    (self._add_run if is_run else self._add_words)("".join(characters))
            if (parts := range(first, len(self.sizes))) and self._messages_with(restyled := _in_other_styles(term)):
                self.clues.append(Clue(restyled, parts, weight=len(parts)))

    def _spellings_of_whole(self, term: Term) -> list[Spelling]:
        if any(map(is_unspaced, term.text)):
            others = vocabulary.other_scripts(term.text)
            return [Spelling(term), *(Spelling(Term(other), _SURE, SCRIPT) for other in others)]
        return [Spelling(term)] if _is_meant_exactly(term) or term.literals else self._spellings_of_word(term.text)

    def _add_words(self, text: str) -> None:
        words = words_of(text)
        if len(words) > 1:
            # A name such as `max_retries` stays whole if any message has it so.
            whole = [Spelling(Term(" ".join(words))), Spelling(Term("".join(words)), _FORM, FORMS)]
            if not self._messages_with(whole) and len(words[-1]) > 1:
                whole.append(_unfinished(" ".join(words)))
            if self._messages_with(whole):
                self.clues.append(Clue(whole, self._parts([1])))
                return
        for word in words:
            if self._is_full:
                return
            if self.has_fillers and is_filler(word):
                self._parts([0])
            elif self.has_asides and is_aside(word):
                self.clues.append(Clue([Spelling(Term(word))], self._parts([0]), weight=_ASIDE))
            else:
                self.clues.append(Clue(self._spellings_of_word(word), self._parts([1])))

    def _spellings_of_word(self, word: str) -> list[Spelling]:
        same, related = vocabulary.forms(word)
        spellings = [Spelling(Term(word)), *(Spelling(Term(other), _FORM, FORMS) for other in same)]
        spellings += _inside_names(spellings)
        messages = self._messages_with(spellings)
        spellings += [Spelling(Term(other), _RELATIVE, FORMS) for other in related]
        if not (messages or related) and len(word) > 1:
            spellings.append(_unfinished(word))
        if messages < _RARE and self.respelt < _MOST_RESPELT:
            self.respelt += 1
            spellings += [Spelling(Term(pair), _FORM, FORMS) for pair in vocabulary.splits(word)]
            likeness = _DOUBTFUL if messages else _NEAR
            nearest = [other for other in vocabulary.near_spellings(word) if other not in same + related]
            their_forms = [] if messages or not nearest else vocabulary.forms(nearest[0])[0]
            respelt = [Spelling(Term(other), likeness, SPELLING) for other in nearest]
            spellings += respelt + _inside_names(respelt)
            spellings += [Spelling(Term(other), likeness * _FORM, SPELLING) for other in their_forms]
        return spellings

    def _add_run(self, run: str) -> None:
        """With no spaces to show where words end, every two neighbouring characters are a clue."""
        if east_asian_width(run[0]) != "W":
            # In an alphabet such as Thai, two letters mean nothing.
            self.clues.append(Clue([Spelling(Term(run))], self._parts([1])))
            return
        run = run[: 2 * _MOST_WORDS]
        fillers = filler_places(run) if self.has_fillers else set()
        parts = self._parts([0 if at in fillers else 0.5 for at in range(len(run))])
        found: dict[range, dict[str, Spelling]] = {}
        for text in [run, *vocabulary.other_scripts(run)]:
            for start, end, pair in _pairs(text, len(run)):
                spelling = Spelling(Term(pair), _SURE, "" if text is run else SCRIPT, text)
                found.setdefault(parts[start:end], {}).setdefault(pair, spelling)
        for covered, spellings in found.items():
            if size := sum(self.sizes[part] for part in covered):
                # Pairs overlap, so each counts for less than a word.
                weight = min(size, 1) * (0.7 if len(run) > 2 else 1)
                self.clues.append(Clue(list(spellings.values()), covered, weight))

    def add_compounds(self, query: Query) -> None:
        """`web socket` may be written `websocket`."""
        places = {clue.spellings[0].term.text: clue.parts for clue in self.clues if not clue.is_required}
        for first, second in pairwise(term.text for term in query.wanted):
            if first in places and second in places and (first + second).isascii() and (first + second).isalnum():
                joined = [Spelling(Term(first + second + ending), _FORM, FORMS) for ending in ("", "s")]
                self.clues.append(Clue(joined, range(places[first].start, places[second].stop), weight=1.5))


def _inside_names(spellings: list[Spelling]) -> list[Spelling]:
    return [
        replace(
            each, term=Term.inside_name(each.term.text), likeness=min(each.likeness, _FORM), step=each.step or NAMES
        )
        for each in spellings
        if each.term.text.isascii()
    ]


def _in_other_styles(term: Term) -> list[Spelling]:
    """`fromWarehouse` may be `from_warehouse`, and either may be part of `loadInvoiceFromWarehouse`."""
    name = _NAME.search(term.capitalised)
    words = _WORD_OF_NAME.findall(name[0]) if name and name[0].lower() == term.text else []
    if len(words) < 2:
        return []
    spellings = [Spelling(Term(" ".join(words).lower()), _FORM, FORMS)] * (len(term.words) == 1)
    if inner := inner_words("".join(word.capitalize() for word in words).encode()):
        inside = Term("".join(term.words), inner=tuple(word.decode().lower() for word in inner))
        spellings.append(Spelling(inside, _FORM, NAMES))
    return spellings


def _unfinished(text: str) -> Spelling:
    return Spelling(Term(text, prefix=True), _RELATIVE, FORMS)


def _is_meant_exactly(term: Term) -> bool:
    is_mostly_symbols = bool(term.literals) and len("".join(term.words)) < 2  # C++, C#
    return term.quoted or term.prefix or term.is_flag or not term.words or is_mostly_symbols


def _pairs(text: str, typed_length: int) -> Iterator[tuple[int, int, str]]:
    """Each pair, with where it stands in what was typed. A regional term can be longer or shorter than that."""
    scale = typed_length / len(text)
    for at in range(max(1, len(text) - 1)):
        yield int(at * scale), min(typed_length, ceil((at + 2) * scale)), text[at : at + 2]


def clues_of(query: Query, count: Callable[[Term], int]) -> tuple[list[Clue], list[float]]:
    """The clues, and the size of each part. `count` says how many messages have a term."""
    has_subject = not all(is_filler(term.text) or is_aside(term.text) for term in query.wanted)
    found = _Gathering(count, has_subject, has_subject and len(query.choices) >= _FEWEST_WORDS_WITH_ASIDES)
    for choice in query.choices:
        found.add_choice(choice)
    found.add_compounds(query)
    return found.clues, found.sizes
