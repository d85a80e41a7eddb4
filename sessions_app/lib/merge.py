"""Bring together two sets of changes to one text, only where there is one way to do it."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from .diffs import common_runs

Match = tuple[int, int]


class _Edit(NamedTuple):
    """What takes the place of the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]
    is_ours: bool


def merged(base: str, ours: str, theirs: str) -> str | None:
    """None if changes from the two sides overlap or touch, or could be taken to."""
    if ours == base:
        return theirs
    lines = base.split("\n")
    ends = (0, len(lines) - base.endswith("\n"))
    edits = _edits(lines, ours.split("\n"), is_ours=True) + _edits(lines, theirs.split("\n"), is_ours=False)
    result: list[str] = []
    previous = None
    for edit in sorted(edits):
        if previous and _clash(previous, edit, ends):
            return None
        result += lines[previous.end if previous else 0 : edit.start] + edit.lines
        previous = edit
    return "\n".join(result + lines[previous.end if previous else 0 :])


def _clash(first: _Edit, second: _Edit, ends: tuple[int, int]) -> bool:
    if first.end != second.start:
        return first.end > second.start
    # Lines that we put above or below everything else have a clear place, even next to a change.
    insertions = [edit for edit in (first, second) if edit.start == edit.end]
    return len(insertions) != 1 or not insertions[0].is_ours or insertions[0].start not in ends


def _edits(base: list[str], changed: list[str], is_ours: bool) -> list[_Edit]:
    matches = _firm_matches(base, changed)
    loose = {at for edit in _between(matches, base, changed, is_ours) for at in _repeats_beside(edit, base)}
    return _between({(old, new) for old, new in matches if old not in loose}, base, changed, is_ours)


def _repeats_beside(edit: _Edit, base: list[str]) -> Iterator[int]:
    """Where the lines next to a change repeat its own, it may as well have been made among those."""
    own = {*base[edit.start : edit.end], *edit.lines}
    for outwards in (range(edit.start - 1, -1, -1), range(edit.end, len(base) - 1)):
        yield from takewhile(lambda at: base[at] in own, outwards)


def _between(matches: set[Match], base: list[str], changed: list[str], is_ours: bool) -> list[_Edit]:
    edits, base_at, changed_at = [], 0, 0
    for old, new in [*sorted(matches), (len(base), len(changed))]:
        if (old, new) != (base_at, changed_at):
            edits.append(_Edit(base_at, old, changed[changed_at:new], is_ours))
        base_at, changed_at = old + 1, new + 1
    return edits


def _firm_matches(base: list[str], changed: list[str]) -> set[Match]:
    """Repeated lines can be paired in several ways. Keep the pairs that are found from either end and either side."""
    backwards = _matches(base[::-1], changed[::-1])
    return _matches(base, changed) & {(len(base) - 1 - old, len(changed) - 1 - new) for old, new in backwards}


def _matches(base: list[str], changed: list[str]) -> set[Match]:
    one_way = {(old + at, new + at) for old, new, size in common_runs(base, changed) for at in range(size)}
    return one_way & {(old + at, new + at) for new, old, size in common_runs(changed, base) for at in range(size)}
