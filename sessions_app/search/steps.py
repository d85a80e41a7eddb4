"""The ways in which a search can be widened, and how each is told."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext, gettext_noop, pgettext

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


def listed(words: Sequence[str]) -> str:
    return pgettext("between the words of a list", ", ").join(words)
