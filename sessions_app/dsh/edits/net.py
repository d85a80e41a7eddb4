"""What a run of changes comes to, for reading: two whole texts where the log proves them, and else pieces."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sessions_app.lib.refusals import NotReversible

from .endings import is_crlf, model_after, model_before, with_endings
from .file_changes import Create, Look, Overwrite, Replace
from .history import Link
from .hunks import CONTEXT, Hunk, lines_of, text_of
from .reversal import undo

# Joining hunks compares each with all before it.
_MOST_JOINED = 300


@dataclass(frozen=True)
class NetPiece:
    old: str
    new: str
    line: int | None = None  # the number that its first line had before the changes, where that is known
    meets_earlier: bool = False  # it may share lines with a piece before it


@dataclass
class Net:
    """Pieces are in the order in which they must be applied."""

    pieces: list[NetPiece] = field(default_factory=list)
    is_created: bool = False
    has_gaps: bool = False  # some of the changes are not in the log, or not with the lines around them
    includes_others: bool = False  # what someone else changed in between could not be told apart


def net_change(links: Sequence[Link]) -> Net:
    first = links[0]
    is_created = isinstance(first.edit.change, Create)
    if (after := _last_text(links[-1])) is not None:
        with suppress(NotReversible):
            return _whole(links, undo(links, after, is_untouched=True) or "", after, is_created)
        if is_created or first.texts:
            net = _whole(links, "" if is_created else first.texts[0].before, after, is_created)
            return replace(net, includes_others=True)
    return _in_pieces(links, is_created)


def _last_text(link: Link) -> str | None:
    if isinstance(link.edit.change, Create | Overwrite):
        return link.edit.change.content
    return link.texts[0].after if link.texts else None


def _whole(links: Sequence[Link], before: str, after: str, is_created: bool) -> Net:
    old = with_endings(before, is_crlf(model_before(links) or ""))
    new = links[-1].edit.written or with_endings(after, is_crlf(model_after(links) or ""))
    return Net([NetPiece(old, new, line=1)], is_created)


def _in_pieces(links: Sequence[Link], is_created: bool) -> Net:
    net = Net(is_created=is_created)
    joined: list[Hunk] = []
    makers: list[Link] = []  # the call that began each
    loose: list[NetPiece] = []
    for link in links:
        change = link.edit.change
        if link.edit.hunks:
            joined = _with_hunks(joined, link.edit.hunks)
        elif isinstance(change, Create) and link is links[0]:
            joined = [Hunk([], lines_of(change.content))]
        elif link.texts:
            joined = _with_hunks(joined, [Hunk(*map(lines_of, link.texts[0]))])
        else:
            net.has_gaps = True
            if isinstance(change, Replace):
                loose.append(NetPiece(f"{change.old}\n", f"{change.new}\n"))
            elif isinstance(change, Create | Overwrite):
                loose.append(NetPiece("", text_of(lines_of(change.content))))
        makers += [link] * (len(joined) - len(makers))
    for index, hunk in enumerate(joined):
        if hunk.old == hunk.new:
            continue
        if len(links) == 1 or len(joined) > _MOST_JOINED:
            # The hunks of one call never share a line.
            meets_earlier = index > 0 and makers[index] is not makers[index - 1]
        else:
            meets_earlier = any(_meet(earlier, hunk) for earlier in joined[:index])
        line = _first_line(hunk, links[0].look)
        net.pieces.append(NetPiece(text_of(hunk.old), text_of(hunk.new), line, meets_earlier))
    net.pieces += loose
    return net


def _with_hunks(earlier: list[Hunk], hunks: Sequence[Hunk]) -> list[Hunk]:
    """A hunk that changes an earlier one's lines again becomes one with it. Any other follows on."""
    if len(earlier) + len(hunks) > _MOST_JOINED:
        return [*earlier, *hunks]
    joined, following = list(earlier), []
    for hunk in hunks:
        own_lines = set(hunk.old)
        near = [index for index, other in enumerate(joined) if not own_lines.isdisjoint(other.new)]
        ways = [(index, shift) for index in near for shift in _overlaps(joined[index], hunk)]
        if len(ways) == 1 and not any(_meet(joined[index], hunk) for index in near if index > ways[0][0]):
            index, shift = ways[0]
            joined[index] = _join(joined[index], hunk, shift)
        else:
            following.append(hunk)
    return joined + following


def _shared(earlier: Hunk, later: Hunk, shift: int) -> list[str]:
    """The lines that they have in common if `later` starts `shift` lines into `earlier`. None if any differ."""
    ours, theirs = earlier.new[max(shift, 0) :], later.old[max(-shift, 0) :]
    size = min(len(ours), len(theirs))
    return ours[:size] if ours[:size] == theirs[:size] else []


def _shifts(earlier: Hunk, later: Hunk) -> list[int]:
    inside = [at for at, line in enumerate(earlier.new) if later.old[:1] == [line]]
    return inside + [-at for at, line in enumerate(later.old) if at and earlier.new[:1] == [line]]


def _meet(earlier: Hunk, later: Hunk) -> bool:
    return any(_shared(earlier, later, shift) for shift in _shifts(earlier, later))


def _overlaps(earlier: Hunk, later: Hunk) -> list[int]:
    """Equal context proves little, since lines repeat. The shared lines must hold one that `earlier` brought."""
    brought = {line for line in set(earlier.new) - set(earlier.old) if line.strip()}
    return [shift for shift in _shifts(earlier, later) if not brought.isdisjoint(_shared(earlier, later, shift))]


def _join(earlier: Hunk, later: Hunk, shift: int) -> Hunk:
    above, below = later.old[: max(-shift, 0)], later.old[len(earlier.new) - shift :]
    new = earlier.new[: max(shift, 0)] + later.new + earlier.new[shift + len(later.old) :]
    return Hunk(above + earlier.old + below, new)


def _first_line(hunk: Hunk, look: Look | None) -> int | None:
    """By a read, or because only the top of a file is short of context."""
    if hunk.leading < CONTEXT:
        return 1
    seen = look.lines if look else {}
    starts = [start for start, line in seen.items() if line == hunk.old[0]]
    starts = [start for start in starts if all(seen.get(at) == line for at, line in enumerate(hunk.old, start))]
    return starts[0] if len(starts) == 1 else None
