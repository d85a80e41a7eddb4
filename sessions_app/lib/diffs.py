"""Compare two texts line by line."""

from collections.abc import Container
from itertools import groupby, takewhile

import msgspec
from rapidfuzz.distance import Indel, Postfix, Prefix

KEPT, REMOVED, ADDED = " ", "-", "+"
# Stands in for a missing final newline, so that the last line differs from the same line with one.
UNENDED = "\ufdd0"
# The comparison needs one bit for each pair of lines that lie between the first change and the last.
_MOST_PAIRS = 20_000**2


class DiffLine(msgspec.Struct, frozen=True, gc=False):
    sign: str
    text: str
    old_number: int | None
    new_number: int | None

    def __str__(self) -> str:
        return self.sign + self.text


def compare(old: str, new: str) -> list[DiffLine]:
    """Every line of both texts, with as few changed as can be. Only LF ends a line, so a lost CR is a change."""
    before, after = _split(old, new)
    lines: list[DiffLine] = []
    old_at = new_at = 0
    for old_start, new_start, size in common_runs(before, after):
        lines += [DiffLine(REMOVED, before[at], at + 1, None) for at in range(old_at, old_start)]
        lines += [DiffLine(ADDED, after[at], None, at + 1) for at in range(new_at, new_start)]
        lines += [DiffLine(KEPT, before[old_start + at], old_start + at + 1, new_start + at + 1) for at in range(size)]
        old_at, new_at = old_start + size, new_start + size
    return lines


def hunks(lines: list[DiffLine], context: int = 3, barred: Container[int] = ()) -> list[list[DiffLine]]:
    """The changed lines with `context` lines around them, short of any `barred` place. Close changes share a hunk."""
    shown = {at for at, line in enumerate(lines) if line.sign != KEPT}
    for direction in (-1, 1):
        for edge in [at for at in shown if lines[at].sign != KEPT and at + direction not in shown]:
            outwards = range(edge + direction, edge + direction * (context + 1), direction)
            shown.update(takewhile(lambda at: 0 <= at < len(lines) and at not in barred, outwards))
    runs = groupby(enumerate(lines), key=lambda numbered: numbered[0] in shown)
    return [[line for _, line in run] for is_shown, run in runs if is_shown]


def with_end_marked(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}{UNENDED}\n"


def _split(old: str, new: str) -> tuple[list[str], list[str]]:
    """A final newline counts as an empty last line only if the other text lacks it."""
    both_ended = all(text.endswith("\n") for text in (old, new) if text)
    before, after = (text.split("\n")[: -1 if both_ended else None] if text else [] for text in (old, new))
    return before, after


def common_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters two texts share at their start, and how many others at their end."""
    head = Prefix.similarity(old, new)
    return head, min(Postfix.similarity(old, new), len(old) - head, len(new) - head)


def common_runs(before: list[str], after: list[str]) -> list[tuple[int, int, int]]:
    """Where each run of equal lines starts on either side, and its length. The last run reaches both ends."""
    numbers = {text: number for number, text in enumerate({*before, *after})}
    old, new = [numbers[text] for text in before], [numbers[text] for text in after]
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    if (len(old) - head - tail) * (len(new) - head - tail) > _MOST_PAIRS:
        return [(0, 0, head), (len(old) - tail, len(new) - tail, tail)]
    return [(run.a, run.b, run.size) for run in Indel.editops(old, new).as_matching_blocks()]
