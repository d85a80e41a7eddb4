"""What a rule is, and what it finds."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import re2

PASSWORD, TOKEN, API_KEY, PRIVATE_KEY = "password", "token", "api-key", "private-key"
# U+001E parts the arguments of a stored tool call, so it ends a line as a newline does.
IN_LINE = r"[^\n\x1e]"
# A word also starts after an escaped newline, or after an escape in a URL.
WORD_START = r"(?:\b|\\[nrt]|%[0-9A-F]{2})"


class Detection(NamedTuple):
    """Where a credential lies in UTF-8 text."""

    start: int
    end: int
    kind: str


class Rule(NamedTuple):
    cue: str  # an RE2 pattern; `find` is only called for text that holds it
    find: Callable[[bytes], Iterator[Detection]]


def options() -> Any:
    roomy = re2.Options()
    # A ceiling, not an allocation. At the default, RE2 keeps dropping the states that make it fast.
    roomy.max_mem = 256 * 2**20
    # When even that is not enough, RE2 goes on more slowly, and need not say so on the terminal.
    roomy.log_errors = False
    return roomy


@cache
def compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), options())


def decoded(data: bytes) -> str:
    """Text that `byte_length` measures truly, even when `data` was cut inside a character."""
    return data.decode("utf-8", "surrogateescape")


def byte_length(text: str) -> int:
    return len(text.encode("utf-8", "surrogateescape"))


def pattern_rule(kind: str, pattern: str, accept: Callable[[str], bool], cue: str = "") -> Rule:
    """The credential is the last group of `pattern` that took part in the match, if `accept` agrees.

    `cue` is a telling part of a pattern that would be slow to look for in every text.
    """

    def find(data: bytes) -> Iterator[Detection]:
        for match in compiled(pattern).finditer(data):
            start, end = match.span(match.lastindex)
            if accept(decoded(data[start:end])):
                yield Detection(start, end, kind)

    return Rule(cue or pattern, find)
