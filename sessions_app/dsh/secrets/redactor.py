"""Replace secrets in a text, however they are spelt there, and also where the text was cut in the middle of one."""

import base64
import html
import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from copy import copy
from functools import cache

from ahocorasick_rs import BytesAhoCorasick

from sessions_app.lib.masking import find
from sessions_app.lib.masking.rules import PRIVATE_KEY, Detection, decoded
from sessions_app.lib.masking.scan import merged
from sessions_app.lib.masking.secrets import url_spellings
from sessions_app.lib.masking.values import Appearance, judge_value

MARK = "[redacted]"
# Stands for any private key in a tally. No secret has a NUL in it.
PRIVATE_KEYS = "\0private keys"
# This much of either end of a secret tells it from other text. In a title, less is taken on trust.
_TELLING_PART, _SHORTEST_STUMP = 12, 4
_CUT_AFTER = re.compile(r"\s*\Z|\s*[\[(]?(?:…|\.\.\.)|\n\n[\[(]".encode())
_CUT_BEFORE = re.compile(r"(?:\A|(?:…|\.\.\.)[\])]?\s*|[\])]\n\n)\Z".encode())
_LONGEST_CUT_MARK = 8
# A string in code, inside JSON, inside a call's arguments.
_DEEPEST_ESCAPING = 3


class Redactor:
    """With `detects`, also replaces whatever a text gives away by itself. A spared value is counted, and stays."""

    def __init__(
        self, values: Iterable[str], detects: bool = False, is_spared: Callable[[str], bool] = lambda _: False
    ) -> None:
        self.detects = detects
        self.tally: Counter[str] = Counter()  # how often `replace` has met each value
        self._is_spared = cache(is_spared)
        self._ignored: Container[str] = ()
        self._value_of: dict[bytes, str] = {}
        in_files: dict[bytes, str] = {}
        # In order, so that where two values share a spelling, every run gives it to the same one.
        for value in sorted(values):
            spellings = _spellings(value)
            self._value_of |= dict.fromkeys(map(_encoded, spellings), value)
            in_files |= dict.fromkeys(map(_encoded, spellings | _escaped(spellings)), value)
        self._spellings = sorted(self._value_of)
        self._by_end: dict[bytes, list[bytes]] = {}
        for spelling in self._spellings:
            for end in _ends(spelling):
                self._by_end.setdefault(end, []).append(spelling)
        self._end_finder = BytesAhoCorasick(list(self._by_end))
        self._whole_finder, self._whole_values = BytesAhoCorasick(list(in_files)), list(in_files.values())
        hints = list({(end, value) for spelling, value in in_files.items() for end in _ends(spelling)})
        self._hint_finder, self._hint_values = BytesAhoCorasick([end for end, _ in hints]), [each for _, each in hints]
        self.longest = max(map(len, in_files), default=0)

    def narrowed(self, ignored: Container[str], detects: bool = False) -> "Redactor":
        """One that does not look for those values, and has a tally of its own. It is quick to make."""
        narrow = copy(self)
        narrow._ignored, narrow.detects, narrow.tally = ignored, detects, Counter()
        return narrow

    def is_in(self, data: bytes) -> bool:
        """Whether raw text or JSON holds one of the values whole."""
        matches = self._whole_finder.find_matches_as_indexes(data, overlapping=True)
        values = (self._whole_values[index] for index, _, _ in matches)
        return any(value not in self._ignored and not self._is_spared(value) for value in values)

    def may_be_in(self, data: bytes) -> bool:
        """False only if `replace` would find nothing in any string of this JSON."""
        if self.detects:
            return True
        matches = self._hint_finder.find_matches_as_indexes(data, overlapping=True)
        return bool(matches) and any(self._hint_values[index] not in self._ignored for index, _, _ in matches)

    def replace(self, text: str, cut_short: bool = False, label: str = "") -> tuple[str, int]:
        """The new text, and how often it was changed. `label` stood before it, and may be what gives it away."""
        data = _encoded(text)
        # Here a finding's kind is the value that it is, or is a part of.
        found = [*self._occurrences(data), *(self._stumps(data) if cut_short else ())]
        found = [finding for finding in found if finding.kind not in self._ignored]
        if self.detects:
            found += self._detected(data, label, found)
        if not found:
            return text, 0
        self.tally.update(value for value, _ in {(value, end) for _, end, value in found})
        pieces, kept = [], 0
        for start, end, _ in merged(finding for finding in found if not self._is_spared(finding.kind)):
            pieces.append(data[kept:start])
            kept = end
        return MARK.encode().join([*pieces, data[kept:]]).decode("utf-8", "surrogatepass"), len(pieces)

    def _detected(self, data: bytes, label: str, known: list[Detection]) -> list[Detection]:
        """What the text gives away, beside the `known` values and their parts."""
        spans = {(start, end) for start, end, _ in known}
        return [
            Detection(start, end, PRIVATE_KEYS if kind == PRIVATE_KEY else decoded(data[start:end]))
            for start, end, kind in find(data) + (_found_behind(_encoded(label), data) if label else [])
            if (start, end) not in spans
        ]

    def _occurrences(self, data: bytes) -> Iterator[Detection]:
        for _, start, end in self._end_finder.find_matches_as_indexes(data, overlapping=True):
            for spelling in self._by_end[data[start:end]]:
                if data.startswith(spelling, start):
                    yield Detection(start, start + len(spelling), self._value_of[spelling])
                else:
                    yield from _parts(data, start, end, spelling, self._value_of[spelling])

    def _stumps(self, data: bytes) -> Iterator[Detection]:
        text = data.removesuffix("…".encode()).removesuffix(b"...")
        for length in range(_SHORTEST_STUMP, min(len(text), self.longest) + 1):
            index = bisect_left(self._spellings, stump := text[-length:])
            if index < len(self._spellings) and self._spellings[index].startswith(stump):
                yield Detection(len(text) - length, len(text), self._value_of[self._spellings[index]])


def _parts(data: bytes, start: int, end: int, spelling: bytes, value: str) -> Iterator[Detection]:
    """The head or tail of a secret counts only at a cut. Elsewhere it is another key from the same provider."""
    head_end = start + _shared_length(data[start : start + len(spelling)], spelling)
    tail_start = end - _shared_length(data[max(0, end - len(spelling)) : end][::-1], spelling[::-1])
    if head_end >= end and _CUT_AFTER.match(data, head_end) and _is_telling(data[start:head_end]):
        yield Detection(start, head_end, value)
    before = data[max(0, tail_start - _LONGEST_CUT_MARK) : tail_start]
    if tail_start <= start and _CUT_BEFORE.search(before) and _is_telling(data[tail_start:end]):
        yield Detection(tail_start, end, value)


def _shared_length(part: bytes, whole: bytes) -> int:
    return next((index for index, byte in enumerate(part) if byte != whole[index]), len(part))


def _is_telling(part: bytes) -> bool:
    return judge_value(decoded(part)) >= Appearance.MIXED


def _found_behind(label: bytes, data: bytes) -> list[Detection]:
    found = find(label + data + b'"')
    shifted = [
        Detection(max(0, start - len(label)), min(len(data), end - len(label)), kind) for start, end, kind in found
    ]
    return [finding for finding in shifted if finding.start < finding.end]


def _ends(spelling: bytes) -> set[bytes]:
    return {spelling[:_TELLING_PART], spelling[-_TELLING_PART:]}


def _spellings(value: str) -> set[str]:
    data = _encoded(value)
    in_shells = {value.replace("'", "'\\''"), value.replace("'", "''"), re.sub(r"""[\\"'$`!]""", r"\\\g<0>", value)}
    in_markup = {html.escape(value), html.escape(value, quote=False)}
    spellings = {value, base64.b64encode(data).decode().rstrip("=")} | url_spellings(value) | in_shells | in_markup
    for _ in range(_DEEPEST_ESCAPING):
        spellings |= _escaped(spellings)
    # PHP escapes slashes too, and Go what HTML would read.
    as_json = json.dumps(value)[1:-1]
    return spellings | {as_json.replace("/", "\\/"), re.sub("[<>&]", lambda char: f"\\u{ord(char[0]):04x}", as_json)}


def _escaped(texts: set[str]) -> set[str]:
    return {json.dumps(text, ensure_ascii=only_ascii)[1:-1] for text in texts for only_ascii in (False, True)}


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
