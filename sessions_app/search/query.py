"""What people type, as terms to look up. No input is a syntax error."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property

from django.utils.translation import gettext_noop

from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import fold
from sessions_app.mirror.index.tokens import (
    LONGEST_OPERATOR,
    NAME_MARK,
    OPERATORS,
    is_word,
    symbols_of,
    unaccented,
    words_of,
)

MOST_CHARACTERS = 2000
MOST_TERMS = 64
_TERM = re.compile(r'(-(?=[^\s-]))?(?:"([^"]*)"?(\*?)|(\S+))')
_NOT_TEXT = re.compile("[\0-\x1f\ud800-\udfff]")
# At the end of a word, these belong to the sentence.
_SENTENCE_MARKS = ",.;:!?。、।॥။၊។་།،؟"


def comparable(text: str) -> str:
    """The form in which typed punctuation is compared. Either slash stands for the other."""
    return unaccented(fold(text)).replace("\\", "/")


@dataclass(frozen=True)
class Term:
    text: str
    excluded: bool = False
    prefix: bool = False
    quoted: bool = False
    # Its minus is part of it, as in `-lssl`, and may not be the hyphen of a longer word.
    is_flag: bool = False
    # If it is to be found inside a camelCase name: those of its words that the index knows there.
    inner: tuple[str, ...] = ()
    capitalised: str = field(default="", compare=False)  # as it was typed

    @classmethod
    def inside_name(cls, word: str) -> "Term":
        return cls(word, inner=(word,))

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def phrase(self) -> str:
        """What to ask the index. Empty for symbols of which it knows nothing."""
        if self.inner:
            return " ".join(f'"{NAME_MARK}{word}"' for word in self.inner)
        if self.words:
            return f'"{" ".join(self.words)}"{"*" * self.prefix}'
        return " ".join(f'"{token}"' for token in symbols_of(self.text))

    @cached_property
    def literals(self) -> list[str]:
        """The index ignores most punctuation, so these parts are checked against the text itself."""
        if self.inner:
            return [] if self.inner == (self.text,) else [self.text]
        is_indexed_operator = 1 < len(self.text) <= LONGEST_OPERATOR and not self.text.strip(OPERATORS)
        if is_indexed_operator:
            return []
        return [comparable(part) for part in self.text.split() if not is_word(part)]

    @property
    def typed(self) -> str:
        return "-" * self.excluded + (f'"{self.text}"' if self.quoted else self.text) + "*" * self.prefix


@dataclass(frozen=True)
class Query:
    """A message matches if it has a term of each choice, and none of the unwanted ones."""

    choices: tuple[tuple[Term, ...], ...]
    unwanted: tuple[Term, ...] = ()

    @classmethod
    def of(cls, terms: list[Term]) -> "Query":
        distinct = dict.fromkeys(terms)
        return cls(tuple((term,) for term in distinct if not term.excluded), tuple(t for t in distinct if t.excluded))

    @property
    def wanted(self) -> list[Term]:
        return [term for choice in self.choices for term in choice]

    @property
    def terms(self) -> list[Term]:
        return [*self.wanted, *self.unwanted]


def parse(text: str) -> Query:
    """`OR` is a word like any other."""
    return Query.of([term for _, term in _terms(text)])


def parse_with_or(text: str) -> Query:
    """`OR` in capitals joins the two terms beside it."""
    found = _terms(text, keep_arrows=True)
    terms = [term for _, term in found]
    choices: list[tuple[Term, ...]] = []
    joins = False
    for at, (spelling, term) in enumerate(found):
        is_between_wanted = 0 < at < len(terms) - 1 and not (terms[at - 1].excluded or terms[at + 1].excluded)
        if spelling == "OR" and is_between_wanted and not joins:
            joins = True
        elif not term.excluded:
            choices.append((*choices.pop(), term) if joins else (term,))
            joins = False
    distinct = (tuple(dict.fromkeys(choice)) for choice in choices)
    return Query(tuple(dict.fromkeys(distinct)), Query.of(terms).unwanted)


def parse_as_pasted(text: str) -> Query:
    """Nothing is an operator: `cannot find -lssl` asks for `-lssl`."""
    terms = [term for _, term in _terms(text, keep_arrows=True)]
    return Query.of([_as_flag(term) if term.excluded else term for term in terms])


def _as_flag(term: Term) -> Term:
    return term if term.quoted else replace(term, text=f"-{term.text}", excluded=False, is_flag=bool(term.words))


def _terms(text: str, keep_arrows: bool = False) -> list[tuple[str, Term]]:
    """Each term, after its spelling with the capitals kept. In an arrow such as `->`, the minus is no operator."""
    if len(text) > MOST_CHARACTERS:
        raise Refusal(gettext_noop("A search can have at most %(most)s characters."), most=MOST_CHARACTERS)
    terms = []
    for match in _TERM.finditer(re.sub("[“”]", '"', unicodedata.normalize("NFKC", _NOT_TEXT.sub(" ", text)))):
        minus, phrase, star, word = map(fold, match.groups(""))
        if keep_arrows and minus and word and not word.strip(OPERATORS):
            minus, word = "", minus + word
        prefix = bool(star) or (word or phrase).endswith("*")
        body = (word.rstrip(_SENTENCE_MARKS) or word) if word else phrase.strip()
        body = body.rstrip("*")
        # One mark alone is an operator that is still being typed.
        if len(body) > 1 or body.isalnum() or not body.isascii():
            terms.append((match[0], Term(body, bool(minus), prefix, quoted=not word, capitalised=match[0])))
    if len({term for _, term in terms}) > MOST_TERMS:
        raise Refusal(gettext_noop("A search can have at most %(most)s words."), most=MOST_TERMS)
    return terms
