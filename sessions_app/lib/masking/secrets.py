"""Values that were recognised once, and are from then on masked wherever they stand."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from sessions_app.lib.text import is_inside_character

from .rules import PRIVATE_KEY, Detection
from .scan import find, merged, without_colours
from .shapes import key_lines
from .values import could_be_ordinary

_LONGEST_VALUE = 4096
# Of a value that was cut short, fewer characters than this give nothing away and are too common to tell.
_SHORTEST_STUMP, _LONGEST_STUMP = 4, 256
# By Python with and without slashes, by `encodeURIComponent`, by `encodeURI`, and by JavaScript's `URL` in a password.
_LEFT_IN_URLS = ("", "/", "!'()*", "!'()*;/?:@&=+$,#", "!'()*$&+,%")


class Masked(NamedTuple):
    data: bytes
    kinds: Counter[str]

    @property
    def text(self) -> str:
        return self.data.decode()


def prepared(text: str) -> bytes:
    return without_colours(text.encode("utf-8", "replace"))


def values_in(data: bytes, findings: list[Detection]) -> dict[str, str]:
    """The kind of each found value that could not be an ordinary word."""
    values = {}
    for start, end, kind in findings:
        for piece in key_lines(data[start:end]) if kind == PRIVATE_KEY else [data[start:end]]:
            value = piece[:_LONGEST_VALUE].decode("utf-8", "ignore")
            if not could_be_ordinary(value):
                values[value] = kind
    return values


class Secrets:
    """Masks what a text gives away by itself, and the given values too. `values` holds the kind of each."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self.values = dict(values or {})
        self._kinds = {form.encode(): kind for value, kind in self.values.items() for form in _spellings(value)}

    def mask(self, text: str, cut_short: bool = False) -> str:
        masked = self.apply(prepared(text), cut_short=cut_short)
        return masked.text if masked else text

    def apply(self, data: bytes, findings: list[Detection] | None = None, cut_short: bool = False) -> Masked | None:
        """The text with `[masked <kind>]` for each credential, or None when it holds none.

        `findings` spares a second scan. `cut_short` is for a title, which may end in the middle of a value.
        """
        findings = find(data) if findings is None else findings
        if self._kinds:
            findings = merged([*findings, *self._occurrences(data), *(self._stump(data) if cut_short else ())])
        if not findings:
            return None
        pieces, kept = [], 0
        for start, end, kind in findings:
            pieces += [data[kept : _character_edge(data, start, -1)], f"[masked {kind}]".encode()]
            kept = _character_edge(data, end, 1)
        return Masked(b"".join([*pieces, data[kept:]]), Counter(finding.kind for finding in findings))

    def covers(self, spelling: str) -> bool:
        """Whether it is one of the given values, however it is spelt."""
        return spelling.encode() in self._kinds

    def present_in(self, data: bytes) -> dict[str, str]:
        """Those of the given values that the text holds."""
        return {data[start:end].decode(): kind for start, end, kind in self._occurrences(data)}

    def _occurrences(self, data: bytes) -> Iterator[Detection]:
        for index, start, end in self._finder.find_matches_as_indexes(data):
            value = self._ordered[index]
            is_in_number = value.isdigit() and (data[start - 1 : start].isdigit() or data[end : end + 1].isdigit())
            if not is_in_number:
                yield Detection(start, end, self._kinds[value])

    def _stump(self, data: bytes) -> Iterator[Detection]:
        end = len(data.removesuffix("…".encode()).removesuffix(b"..."))
        for start in range(max(0, end - _LONGEST_STUMP), end - _SHORTEST_STUMP + 1):
            stump = data[start:end]
            index = bisect_left(self._ordered, stump)
            is_in_word = data[start - 1 : start].isalnum() and len(stump) < 2 * _SHORTEST_STUMP
            if index < len(self._ordered) and self._ordered[index].startswith(stump) and not is_in_word:
                yield Detection(start, end, self._kinds[self._ordered[index]])
                return

    @cached_property
    def _ordered(self) -> list[bytes]:
        return sorted(self._kinds)

    @cached_property
    def _finder(self) -> BytesAhoCorasick:
        """One pass for any number of values. A DFA would be faster, but its size has no bound."""
        return BytesAhoCorasick(self._ordered, MatchKind.LeftmostLongest, Implementation.ContiguousNFA)


def _character_edge(data: bytes, position: int, step: int) -> int:
    """A rule that counts bytes may stop inside a character, which is then hidden whole."""
    while is_inside_character(data, position):
        position += step
    return position


def url_spellings(value: str) -> set[str]:
    """Each language leaves other characters as they are, and .NET writes the digits in lower case."""
    data = value.encode("utf-8", "surrogatepass")
    spellings = {quote(data, safe) for safe in _LEFT_IN_URLS}
    spellings |= {quote_plus(data), quote_plus(data, "!*()"), quote_plus(data, "*").replace("~", "%7E")}
    return spellings | {re.sub("%[0-9A-F]{2}", lambda escape: escape[0].lower(), each) for each in spellings}


def _spellings(value: str) -> set[str]:
    """As it is, and as a URL or a JSON string would hold it."""
    if value.isascii() and value.replace("-", "").replace("_", "").isalnum():
        return {value}
    plain, escaped = unquote(value), value.replace("\\", "\\\\").replace('"', '\\"')
    forms = {plain, escaped, *url_spellings(value), *url_spellings(plain)}
    return {value} | {form for form in forms if not could_be_ordinary(form)}
