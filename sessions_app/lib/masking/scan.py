"""Run the rules over a text.

Every byte that a sync stores comes this way. One pass of RE2 tells which rules have a cue in the text, and mostly
none has. RE2 takes linear time, and Python's `re` only ever sees a bounded piece. Patterns are compiled
when first used, which keeps them out of the start of every command.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import re2

from . import prefixes
from .named import NAME_RULES, TABLE_RULES
from .rules import Detection, options
from .shapes import KEY_RULES, SHAPE_RULES
from .syntax import CALL_RULES, SYNTAX_RULES

# Where two rules find the same value, the earlier one names its kind.
_RULES = (*KEY_RULES, *SHAPE_RULES, *SYNTAX_RULES, *CALL_RULES, *NAME_RULES, *TABLE_RULES)
_BEHIND_PREFIXES = len(_RULES)
_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,40}[A-Za-z]")


@cache
def _cues() -> Any:
    cues = re2.Set.SearchSet(options())
    for cue in (*(rule.cue for rule in _RULES), prefixes.CUE):
        cues.Add(cue.encode())
    cues.Compile()
    return cues


def without_colours(data: bytes) -> bytes:
    """A terminal's colour codes end in a letter, which would join the next word and hide it."""
    return _COLOUR.sub(b"", data) if b"\x1b" in data else data


def find(data: bytes) -> list[Detection]:
    """The credentials that UTF-8 text gives away by itself, in order."""
    if not (cued := _cues().Match(data)):
        return []
    found = list(_by_rules(data, cued))
    if _BEHIND_PREFIXES in cued:
        found += _behind_prefixes(data)
    return merged(found)


def _by_rules(data: bytes, cued: list[int], first: int = 0) -> Iterator[Detection]:
    for index in sorted(cued):
        if first <= index < len(_RULES):
            yield from _RULES[index].find(data)


def _behind_prefixes(data: bytes) -> Iterator[Detection]:
    for passage in prefixes.passages(data):
        text = passage.text
        # The rules for private keys know prefixes, and need more lines than these.
        for start, end, kind in _by_rules(text, _cues().Match(text) or [], first=len(KEY_RULES)):
            yield Detection(passage.place_of(start), passage.place_of(end), kind)


def merged(findings: Iterable[Detection]) -> list[Detection]:
    result: list[Detection] = []
    for finding in sorted(findings, key=lambda finding: finding.start):
        if result and finding.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(result[-1].end, finding.end))
        else:
            result.append(finding)
    return result
