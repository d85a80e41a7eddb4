"""DSH's hunks: whole lines before and after, with three lines of context and no line numbers.

Runs of lines are searched as blocks, which have a newline before and after each line, so only whole lines match.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel, LCSseq, Postfix, Prefix

from sessions_app.lib.diffs import common_ends

CONTEXT = 3
_MOST_PLACEMENTS = 256
_LOOKALIKE_SHARE = 0.7


class Hunk(NamedTuple):
    old: list[str]
    new: list[str]

    @property
    def leading(self) -> int:
        return Prefix.similarity(self.old, self.new)

    @property
    def trailing(self) -> int:
        return Postfix.similarity(self.old, self.new)


class Reversal(NamedTuple):
    """One way of putting the old lines back."""

    text: str
    places: tuple[int, ...]  # where each hunk starts in the block of the text that was reversed


def hunks_in(diffs: Any) -> tuple[Hunk, ...] | None:
    """From a result's `meta.diffs`. None unless all of it has the expected shape."""
    hunks = []
    for item in diffs if isinstance(diffs, list) else [None]:
        match item:
            case {"oldText": str() | None as old, "newText": str(new)}:
                hunks.append(Hunk([] if old is None else old.split("\n"), new.removeprefix("\ufeff").split("\n")))
            case _:
                return None
    return tuple(hunks)


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def text_of(lines: Sequence[str], ended: bool = True) -> str:
    """An empty last line exists only through its newline."""
    return _text(_block(lines), ended)


def explains(hunks: Sequence[Hunk], before: str, after: str) -> bool:
    """Whether these hunks are exactly what lies between the two texts, apart from a final newline."""
    head, tail = common_ends(before, after)
    reach = sum(len(_block(hunk.old)) + len(_block(hunk.new)) for hunk in hunks) + 1
    start, end = before.rfind("\n", 0, max(head - reach, 0)) + 1, before.find("\n", len(before) - tail + reach) + 1
    # The lines around the change mostly settle it, and a long text is costly to search.
    near = (
        (before[start:end], after[start : end + len(after) - len(before)]) if end else (before[start:], after[start:])
    )
    return any(places_of(hunks, *texts) is not None for texts in (near, (before, after)))


def places_of(hunks: Sequence[Hunk], before: str, after: str) -> list[range] | None:
    """The lines of `before` that each hunk shows, counted from nought. None unless the hunks explain the change."""
    old_block, new_block = _block_of(before), _block_of(after)
    sides = _blocks(hunks, after)

    def places_after(old: str, new: str, old_at: int, new_at: int) -> Iterator[tuple[int, int]]:
        """Where both texts go on, for each place of a hunk up to which they are equal."""
        shift = old_at - new_at
        for place in _finds(new_block, new, new_at):
            if old_block[new_at + shift : place + shift] != new_block[new_at:place]:
                return
            new_at = place
            if old_block.startswith(old, place + shift):
                yield place + shift + len(old) - 1, place + len(new) - 1

    # Among repeated lines a hunk can fit too early, which shows only further on. It is then moved on.
    choices: list[Iterator[tuple[int, int]]] = [iter([(0, 0)])]
    old_ends: list[int] = []
    for _ in range(_MOST_PLACEMENTS * (len(sides) + 1)):
        if not choices:
            break
        placed = len(choices) - 1
        if (ends := next(choices[-1], None)) is None:
            choices.pop()
            continue
        old_ends[placed:] = [ends[0]]
        if placed < len(sides):
            choices.append(places_after(*sides[placed], *ends))
        elif old_block[ends[0] :] == new_block[ends[1] :]:
            lasts = accumulate(old_block.count("\n", start, end) for start, end in pairwise(old_ends))
            return [range(last - len(hunk.old), last) for hunk, last in zip(hunks, lasts, strict=True)]
    return None


def reversals(hunks: Sequence[Hunk], text: str, is_untouched: bool) -> list[Reversal] | None:
    """Each way that the hunks fit `text` in their order, or None if there are too many to try.

    If nothing has changed the text since, a hunk that is short of context must lie at that end of it.
    """
    block, sides = _block_of(text), _blocks(hunks, text)
    options = _options(block, [new for _, new in sides])
    if is_untouched and hunks:
        if hunks[0].leading < CONTEXT:
            options[0] = [at for at in options[0] if at == 0]
        if hunks[-1].trailing < CONTEXT:
            options[-1] = [at for at in options[-1] if at + len(sides[-1][1]) == len(block)]
    if math.prod(map(len, options)) > _MOST_PLACEMENTS:
        return None
    found = []
    for places in product(*options):
        spans = [(0, 0), *((at, at + len(new) - 1) for at, (_, new) in zip(places, sides, strict=True))]
        if all(end <= start for (_, end), (start, _) in pairwise(spans)):
            pieces = [
                block[end:start] + old[:-1]
                for ((_, end), (start, _)), (old, _) in zip(pairwise(spans), sides, strict=True)
            ]
            found.append(Reversal(_text("".join(pieces) + block[spans[-1][1] :], text.endswith("\n")), places))
    return found


def has_lookalike(hunks: Sequence[Hunk], text: str, places: Sequence[int]) -> bool:
    """Whether lines elsewhere could be what a later edit left of a hunk. Its exact match may then be a mere twin."""
    lines = lines_of(text)
    block, taken = _block(lines), set(places)
    for hunk in hunks:
        size = len(hunk.new)
        half = max(1, (size - 1) // 2)
        for part, lines_above in ((hunk.new[:half], 0), (hunk.new[-half:], size - half)):
            distance = len(_block(hunk.new[:lines_above])) - 1
            start, counted = -lines_above, 0
            for at in _finds(block, _block(part)):
                start, counted = start + block.count("\n", counted, at), at
                window = lines[max(0, start - bool(lines_above)) : start + size + (not lines_above)]
                if at - distance not in taken and LCSseq.similarity(window, hunk.new) >= _LOOKALIKE_SHARE * size:
                    return True
    return False


def reaches_end(hunks: Sequence[Hunk], after: str) -> bool:
    """A final newline that came or went puts the last line in a hunk, which does not say so."""
    return bool(hunks) and _block_of(after).endswith(_blocks(hunks, after)[-1][1])


def flips_final_newline(last: Hunk) -> bool:
    """Whether the hunk ends with more equal lines than context accounts for, so that its last line was a change."""
    if last.old == last.new or last.trailing <= CONTEXT:
        return last.old == last.new
    old, new, distance = last.old[:-CONTEXT], last.new[:-CONTEXT], Indel.distance(last.old, last.new)
    return min(Indel.distance(old[:-1], new), Indel.distance(old, new[:-1])) >= distance


def _block(lines: Sequence[str]) -> str:
    return "\n".join(["", *lines, ""])


def _block_of(text: str) -> str:
    return "".join(["\n", text, "\n" * (bool(text) and not text.endswith("\n"))])


def _text(block: str, ended: bool) -> str:
    return block[1:] if ended or block.endswith("\n\n") else block[1:-1]


def _blocks(hunks: Sequence[Hunk], after: str) -> list[tuple[str, str]]:
    """DSH writes the same for a new side with no lines as for one with an empty line."""
    return [(_block(old), _block(new if after or new != [""] else [])) for old, new in hunks]


def _finds(block: str, part: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    while (start := block.find(part, start, end)) >= 0:
        yield start
        start += 1


def _options(block: str, parts: list[str]) -> list[list[int]]:
    """The places of each part that leave room for the parts before and after it."""
    ends, end = [], len(block)
    for part in reversed(parts):
        ends.append(end)
        end = block.rfind(part, 0, end) + 1
    options, start = [], 0
    for part, end in zip(parts, reversed(ends), strict=True):
        options.append(places := list(_finds(block, part, start, end)))
        start = places[0] + len(part) - 1 if places else len(block)
    return options
